//! The declared parts of SELinux labels. They are left alone where SELinux is off, and on a file
//! system that has no labels.

use std::path::{Path, PathBuf};

use cm_catalog::report::Step;
use cm_catalog::types::File;
use cm_system::command::Command;

use crate::error::Result;
use crate::host::{FileState, Shape, Writer};

/// How many paths one `chcon` gets.
const PATHS_PER_COMMAND: usize = 200;

pub(super) struct Relabel {
    path: PathBuf,
    /// The label that the path has and the one that it should have. A new entry has none yet.
    change: Option<(String, String)>,
}

/// The parts in the order of a label, each with its option of `chcon`.
fn parts(file: &File) -> [(&'static str, Option<&str>); 4] {
    [("-u", &file.seluser), ("-r", &file.selrole), ("-t", &file.seltype), ("-l", &file.selrange)]
        .map(|(option, part)| (option, part.as_deref()))
}

pub(super) fn observe(file: &File, states: &[FileState]) -> Vec<Relabel> {
    if parts(file).iter().all(|(_, part)| part.is_none())
        || !Path::new("/sys/fs/selinux/enforce").exists()
    {
        return Vec::new();
    }
    let relabel = |state: &FileState| {
        let path = state.managed().path.clone();
        if !state.keeps_entry() {
            // The directory may be new too, so the nearest one that exists speaks for the file system.
            path.ancestors().find_map(read)?;
            return Some(Relabel { path, change: None });
        }
        let old = read(&path)?;
        let new = with_declared_parts(file, &old);
        if new == old { None } else { Some(Relabel { path, change: Some((old, new)) }) }
    };
    states.iter().filter(|it| it.managed().shape != Shape::Absent).filter_map(relabel).collect()
}

fn read(path: &Path) -> Option<String> {
    let mut buffer = [0; 4096];
    let length = rustix::fs::lgetxattr(path, "security.selinux", &mut buffer[..]).ok()?;
    Some(String::from_utf8_lossy(buffer.get(..length)?).trim_end_matches('\0').to_owned())
}

fn with_declared_parts(file: &File, label: &str) -> String {
    let mut old = label.splitn(4, ':');
    let new = parts(file).map(|(_, part)| part.or(old.next()));
    new.into_iter().flatten().collect::<Vec<_>>().join(":")
}

pub(super) fn steps(labels: &[Relabel], root: &Path) -> Vec<Step> {
    let changed = labels.iter().filter_map(|it| Some((&it.path, it.change.as_ref()?)));
    let (own, below): (Vec<_>, Vec<_>) = changed.partition(|(path, _)| *path == root);
    let mut steps = Vec::from_iter(own.iter().map(|(_, it)| Step::update("label", &it.0, &it.1)));
    if !below.is_empty() {
        steps.push(Step::action(format!("label {} paths below it", below.len())));
    }
    steps
}

pub(super) fn apply(file: &File, labels: &[Relabel], host: &mut Writer) -> Result<()> {
    for some in labels.chunks(PATHS_PER_COMMAND) {
        let options = parts(file).into_iter().filter_map(|(option, part)| Some([option, part?]));
        let command = Command::new("chcon").arg("-h").args(options.flatten()).arg("--");
        host.run_checked("chcon", command.args(some.iter().map(|it| &it.path)))?;
        host.touched();
    }
    Ok(())
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::types::entries::testing::declared;

    #[test]
    fn only_the_declared_parts_of_a_label_change() {
        for (attributes, expected) in [
            ("seltype: cert_t", "system_u:object_r:cert_t:s0:c1,c2"),
            ("seluser: staff_u, selrange: s1", "staff_u:object_r:etc_t:s1"),
        ] {
            let old = "system_u:object_r:etc_t:s0:c1,c2";
            assert_eq!(with_declared_parts(&declared(attributes), old), expected);
        }
    }
}
