//! Reads and edits the lines of /etc/fstab for one mount point. An edit changes only the fields
//! that differ, so a line keeps its columns and its comment.

use std::ops::Range;
use std::path::{Path, PathBuf};

use cm_catalog::report::Step;
use cm_catalog::types::Mount;

use super::options;
use crate::change::Sign;
use crate::error::{Error, Result};
use crate::host::shared::{Edit, Index, Key, LineId, Lines, Position};
use crate::mount_table::{self, Entry};
use crate::types::entries::{Plan, differing, duplicates, words};

/// The fields of a line.
#[derive(Debug, Clone, PartialEq)]
pub struct Row {
    pub entry: Entry,
    dump: String,
    pass: String,
}

impl Row {
    /// Gives `None` for a comment, for swap, and for whatever else has no mount point.
    fn parse(line: &[u8]) -> Option<Self> {
        let mut fields = fields(line).into_iter().map(|field| mount_table::text(&line[field]));
        let entry = Entry {
            device: fields.next()?,
            path: fields.next().filter(|path| path.starts_with('/'))?,
            fstype: fields.next().filter(|fstype| fstype != "swap")?,
            options: fields.next().unwrap_or_else(|| "defaults".into()),
        };
        let mut number = || fields.next().unwrap_or_else(|| "0".into());
        Some(Self { entry, dump: number(), pass: number() })
    }

    fn values(&self) -> [&str; 6] {
        let Entry { device, path, fstype, options } = &self.entry;
        [device, path, fstype, options, &self.dump, &self.pass]
    }

    /// Whether the line only adds options to the mount of an earlier one, as is done for binds.
    fn is_remount(&self) -> bool {
        options::has(&self.entry, "remount")
    }

    /// The declared line, with what is not declared taken from `old`.
    pub fn declared(mount: &Mount, path: &str, old: Option<&Self>) -> Result<Self> {
        let old_entry = old.map(|old| &old.entry);
        let needed = |name: &str, given: Option<&str>, kept: Option<&String>| {
            let missing =
                || Error::new(format!("/etc/fstab has no line for it, so it needs a `{name}`"));
            given.map(String::from).or(kept.cloned()).ok_or_else(missing)
        };
        let mut options: Vec<&str> = match &mount.options {
            Some(given) => given.iter().flat_map(|it| options::split(it)).collect(),
            None => old_entry
                .into_iter()
                .flat_map(|old| options::split(&old.options))
                .filter(|it| mount.atboot != Some(true) || *it != "noauto")
                .collect(),
        };
        if mount.atboot == Some(false) && !options.contains(&"noauto") {
            options.push("noauto");
        }
        let number = |given: Option<u8>, kept: Option<&String>| {
            given.map(|it| it.to_string()).or(kept.cloned()).unwrap_or_else(|| "0".into())
        };
        Ok(Self {
            entry: Entry {
                device: needed("device", mount.device.as_deref(), old_entry.map(|it| &it.device))?,
                path: old_entry.map_or(path, |old| &old.path).into(),
                fstype: needed("fstype", mount.fstype.as_deref(), old_entry.map(|it| &it.fstype))?,
                options: if options.is_empty() { "defaults".into() } else { options.join(",") },
            },
            dump: number(mount.dump, old.map(|old| &old.dump)),
            pass: number(mount.pass, old.map(|old| &old.pass)),
        })
    }
}

/// Where the fields are, up to any comment.
fn fields(line: &[u8]) -> Vec<Range<usize>> {
    words(line).take_while(|word| line[word.start] != b'#').take(6).collect()
}

struct ByPath;

impl Index for ByPath {
    fn keys(lines: &Lines, line: LineId) -> Vec<Key> {
        Row::parse(lines.text(line)).iter().map(|row| Key::of(Path::new(&row.entry.path))).collect()
    }
}

/// The lines for one mount point.
pub struct Listed(Vec<(LineId, Row)>);

impl Listed {
    /// `real` is where `path` leads, and `resolve` gives that for the path of another line.
    pub fn find(
        lines: &Lines,
        path: &Path,
        real: &Path,
        resolve: impl Fn(&Path) -> PathBuf,
    ) -> Self {
        let row = |line| Some((line, Row::parse(lines.text(line))?));
        let mut found = [path, real].map(|path| lines.find::<ByPath>(Key::of(path))).concat();
        found.sort_unstable();
        found.dedup();
        let mut found: Vec<_> = found.into_iter().filter_map(row).collect();
        found.retain(|(_, row)| [path, real].contains(&Path::new(&row.entry.path)));
        if found.is_empty() {
            let all = lines.all().filter_map(row);
            found.extend(all.filter(|(_, row)| resolve(Path::new(&row.entry.path)) == real));
        }
        Self(found)
    }

    fn mounts(&self) -> impl Iterator<Item = &(LineId, Row)> {
        self.0.iter().filter(|(_, row)| !row.is_remount())
    }

    /// The line that counts at boot.
    pub fn row(&self) -> Option<&Row> {
        self.mounts().next().map(|(_, row)| row)
    }

    /// Makes `new` the one line, or with `None` removes all.
    pub fn plan(&self, lines: &Lines, new: Option<&Row>) -> Option<Plan> {
        let mut edit = Edit::default();
        let Some(new) = new else {
            self.0.iter().for_each(|(line, _)| edit.remove(*line));
            return Plan::new(Sign::Remove, [Step::action("remove from fstab")], edit);
        };
        let Some((line, old)) = self.mounts().next() else {
            let values = new.values().map(|value| mount_table::escape(value.as_bytes()));
            edit.insert(position_for(lines, Path::new(&new.entry.path)), values.join(&b' '));
            return Plan::new(Sign::Create, [Step::action("add to fstab")], edit);
        };
        if old != new {
            edit.replace(*line, rewritten(lines.text(*line), old, new));
        }
        self.mounts().skip(1).for_each(|(line, _)| edit.remove(*line));
        let steps = [
            differing("device", &old.entry.device, &new.entry.device),
            differing("fstype", &old.entry.fstype, &new.entry.fstype),
            // The old options are not shown: they may hold a password that the catalog no longer
            // has.
            if old.entry.options == new.entry.options {
                None
            } else {
                Some(Step::set("options", &new.entry.options))
            },
            differing("dump", &old.dump, &new.dump),
            differing("pass", &old.pass, &new.pass),
            duplicates(self.mounts().count() > 1),
        ];
        Plan::new(Sign::Update, steps.into_iter().flatten(), edit)
    }
}

/// `mount -a` goes by the order of the lines, so a new one must come before those that need it.
fn position_for(lines: &Lines, path: &Path) -> Position {
    let needs_it = |line: &LineId| {
        Row::parse(lines.text(*line)).is_some_and(|Row { entry, .. }| {
            [entry.path, entry.device].iter().any(|it| Path::new(it).starts_with(path))
        })
    };
    lines.all().find(needs_it).map_or(Position::End, Position::Before)
}

fn rewritten(line: &[u8], old: &Row, new: &Row) -> Vec<u8> {
    let (fields, old, new) = (fields(line), old.values(), new.values());
    // A line may leave out its last fields, which are added only as far as one of them changes.
    let count = (0..new.len()).rfind(|at| old[*at] != new[*at]).map_or(0, |at| at + 1);
    let (mut text, mut copied) = (Vec::new(), 0);
    for at in 0..count {
        let value = mount_table::escape(new[at].as_bytes());
        match fields.get(at) {
            Some(field) => {
                text.extend(&line[copied..field.start]);
                text.extend(if old[at] == new[at] { &line[field.clone()] } else { &value });
                copied = field.end;
            }
            None => text.extend([b" ", &value[..]].concat()),
        }
    }
    text.extend(&line[copied..]);
    text
}

#[cfg(test)]
mod tests {
    use cm_catalog::types::ResourceType;
    use proptest::prelude::*;

    use super::*;
    use crate::types::entries::shown;
    use crate::types::entries::testing::{converge, declared, seeded, used_file};

    const PATH: &str = "/srv/a b";

    fn edited(attributes: &str, before: &[u8]) -> Vec<u8> {
        let mount: Mount = declared(attributes);
        converge(Lines::parse, before, |lines| {
            let listed = Listed::find(lines, PATH.as_ref(), PATH.as_ref(), Path::to_owned);
            let new = if mount.is_absent() {
                None
            } else {
                Row::declared(&mount, PATH, listed.row()).ok()
            };
            listed.plan(lines, new.as_ref())
        })
    }

    #[test]
    fn a_line_keeps_its_columns_and_comes_before_those_that_need_it() {
        let new = "device: tmpfs, fstype: tmpfs";
        for (attributes, before, after) in [
            (
                "options: ro",
                "a\t/srv/a\\040b/  xfs  rw  0 2 # x",
                "a\t/srv/a\\040b/  xfs  ro  0 2 # x",
            ),
            ("pass: 2", "a /srv/a\\040b xfs # x", "a /srv/a\\040b xfs defaults 0 2 # x"),
            ("dump: 0", "a /srv/a\\040b xfs\n", "a /srv/a\\040b xfs\n"),
            (
                "pass: 0",
                "/a /srv/a\\040b none bind\n/a /srv/a\\040b none remount,ro,bind",
                "/a /srv/a\\040b none bind\n/a /srv/a\\040b none remount,ro,bind",
            ),
            (
                new,
                "a /srv xfs\nb /srv/a\\040b/c xfs\n",
                "a /srv xfs\ntmpfs /srv/a\\040b tmpfs defaults 0 0\nb /srv/a\\040b/c xfs\n",
            ),
        ] {
            assert_eq!(shown(&edited(attributes, before.as_bytes())), after, "{attributes}");
        }
    }

    proptest! {
        #![proptest_config(seeded())]

        #[test]
        fn the_fstab_editor_keeps_every_byte_that_is_not_its_own(
            file in used_file(
                &[br"own /srv/a\040b xfs", b" own\t/srv//a\\040b/  ext4 ro 1 2 # caf\xe9"],
                &[b"/swap none swap sw 0 0", b"/swap2 none swap", b"LABEL=\xe9 /srv/a xfs", br"#own /srv/a\040b xfs",
                  br"b /srv/a\040b/c xfs", br"/dev/b /srv/a\040b swap"],
            ),
            rest in "(, options: noexec)?(, atboot: false)?(, pass: 1)?(, ensure: absent)?",
        ) {
            let after = edited(&format!("device: own, fstype: xfs{rest}"), &file.bytes);
            let own = file.assert_kept(&after, |line| line.starts_with(b"own"));
            prop_assert_eq!(own.len(), usize::from(!rest.contains("absent")));
            prop_assert!(own.iter().all(|line| Row::parse(line).unwrap().entry.fstype == "xfs"));
        }
    }
}
