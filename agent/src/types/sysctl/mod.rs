//! `sysctl`: a file of /etc/sysctl.d, and the running kernel's values.

mod boot;
mod value;

use std::collections::HashMap;
use std::io::ErrorKind;
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};

use cm_catalog::report::Step;
use cm_catalog::types::{Attributes, ResourceType, Sysctl};
use nix::errno::Errno;
use nix::unistd::{AccessFlags, access};

use self::value::{is_same, tidy};
use crate::change::{Applied, Description, Sign};
use crate::converge::{Change, Converge, Declared};
use crate::error::{Error, Result};
use crate::host::{Body, FileChange, FileState, ManagedFile, Reader, SimulatedHost, Writer};

const DIRECTORY: &str = "/etc/sysctl.d";
const DEFAULT_PRIORITY: u8 = 70;
const HEADER: &str = "# Managed by cm.\n";

pub struct State {
    /// The declared file, and then those that had another priority.
    files: Vec<FileState>,
    parameters: Vec<Parameter>,
}

struct Parameter {
    name: String,
    /// The kernel's value. It is `None` for a parameter that can only be written, such as
    /// `net.ipv4.route.flush`.
    live: Option<String>,
    wanted: String,
}

pub struct SysctlChange {
    files: Vec<FileChange>,
    parameters: Vec<Parameter>,
    is_secret: bool,
}

impl Change for SysctlChange {
    fn describe(&self) -> Description {
        let set = self.parameters.iter().map(|it| match &it.live {
            _ if self.is_secret => Step::action(&it.name),
            Some(live) => Step::update(&it.name, live, &it.wanted),
            None => Step::set(&it.name, &it.wanted),
        });
        let files = self.files.iter().map(|file| {
            let verb = if file.describe().sign == Sign::Remove { "remove" } else { "write" };
            Step::set(verb, file.path().display())
        });
        let first = self.files.first().map(Change::describe);
        let sign = first.as_ref().map_or(Sign::Update, |first| first.sign);
        Description::new(sign, set.chain(files)).with_diff(first.and_then(|first| first.diff))
    }
}

impl Converge for Sysctl {
    type State = State;
    type Change = SysctlChange;

    fn observe(&self, it: &Declared, host: &Reader) -> Result<State> {
        let (path, mut parameters) = (file_of(self, it.title), Vec::new());
        let mut file = ManagedFile::absent(&path);
        if !self.is_absent() {
            let mut text = HEADER.to_owned();
            for (name, value) in self.parameters(it.title) {
                check_interface(name)?;
                check_unanimous(name, host)?;
                boot::warn_if_overridden(name, value, it.title, &path, host)?;
                text.push_str(&format!("{name} = {value}\n"));
                if self.apply != Some(false) {
                    parameters.push(Parameter {
                        name: name.into(),
                        live: live(name)?,
                        wanted: tidy(value),
                    });
                }
            }
            file = ManagedFile { parents: true, ..ManagedFile::file(&path, Body::text(text)) };
        }
        let mut files = vec![host.files().inspect(file)?];
        for other in other_priorities(it.title, &path, host)? {
            files.push(host.files().inspect(ManagedFile::absent(other))?);
        }
        Ok(State { files, parameters })
    }

    fn diff(
        &self,
        it: &Declared,
        State { files, mut parameters }: State,
    ) -> Result<Option<SysctlChange>> {
        let files: Vec<_> =
            files.into_iter().filter_map(|file| file.diff().transpose()).collect::<Result<_>>()?;
        parameters.retain(|it| it.live.as_ref().is_none_or(|live| !is_same(live, &it.wanted)));
        // A parameter that can only be written is written along with any other change.
        let in_sync = files.is_empty() && parameters.iter().all(|it| it.live.is_none());
        let is_secret = !it.resource.sensitive.is_empty();
        Ok(if in_sync { None } else { Some(SysctlChange { files, parameters, is_secret }) })
    }

    /// The kernel goes first, so that a value which it refuses is not kept for the next boot.
    fn apply(&self, _: &Declared, change: &SysctlChange, host: &mut Writer) -> Result<Applied> {
        for parameter in &change.parameters {
            set(parameter, host)?;
        }
        change.files.iter().try_for_each(|file| host.change_file(file))?;
        Ok(Applied::Done)
    }

    fn simulate(&self, _: &Declared, change: &SysctlChange, host: &mut SimulatedHost) {
        for Parameter { name, .. } in &change.parameters {
            let path = proc_path(name);
            // A lack of permission does not count, so that anybody can try a catalog with noop.
            if access(&path, AccessFlags::W_OK) == Err(Errno::EROFS)
                || path.metadata().is_ok_and(|found| found.permissions().readonly())
            {
                host.fail(Error::new(format!("cannot set {name}: it is read-only on this host")));
            }
        }
        change.files.iter().for_each(|file| host.change_file(file));
    }

    fn paths(&self, title: &str) -> Vec<PathBuf> {
        vec![file_of(self, title)]
    }
}

fn file_of(sysctl: &Sysctl, title: &str) -> PathBuf {
    format!(
        "{DIRECTORY}/{:02}{}",
        sysctl.priority.map_or(DEFAULT_PRIORITY, |it| it.0),
        ending(title)
    )
    .into()
}

/// The files that cm wrote for this title when it had another priority than `own` has.
fn other_priorities(title: &str, own: &Path, host: &Reader) -> Result<Vec<PathBuf>> {
    let names = host.files().entry(DIRECTORY)?.map(|dir| host.files().names(&dir)).transpose()?;
    let (ending, mut others) = (ending(title), Vec::new());
    for name in names.iter().flatten().filter_map(|name| name.to_str()) {
        let other = Path::new(DIRECTORY).join(name);
        if other != own
            && name.get(2..) == Some(&ending)
            && host.files().text_file(&other)?.bytes().starts_with(HEADER.as_bytes())
        {
            others.push(other);
        }
    }
    Ok(others)
}

/// The end of a title's file name. No two titles share one.
fn ending(title: &str) -> String {
    let spelled = |byte: u8| match byte.is_ascii_alphanumeric() || b"._-".contains(&byte) {
        true => char::from(byte).to_string(),
        false => format!("%{byte:02x}"),
    };
    format!("-{}.conf", title.bytes().map(spelled).collect::<String>())
}

fn proc_path(name: &str) -> PathBuf {
    Path::new("/proc/sys").join(Sysctl::path_of(name))
}

/// No kernel has a parameter below `net.FAMILY.conf.INTERFACE.NAME`, and a boot would skip the line.
fn check_interface(name: &str) -> Result<()> {
    let parts: Vec<&str> = name.split('.').collect();
    match &parts[..] {
        ["net", family, table @ ("conf" | "neigh"), interface @ .., last]
            if interface.len() > 1 =>
        {
            Err(Error::new(format!(
                "a dot in an interface's name is written as a slash: net.{family}.{table}.{}.{last}",
                interface.join("/")
            )))
        }
        _ => Ok(()),
    }
}

fn live(name: &str) -> Result<Option<String>> {
    if proc_path(name).metadata().is_ok_and(|it| it.mode() & 0o444 == 0) {
        return Ok(None);
    }
    match std::fs::read(proc_path(name)) {
        Ok(bytes) => Ok(Some(tidy(&String::from_utf8_lossy(&bytes)))),
        Err(error) if error.kind() == ErrorKind::NotFound => Err(Error::missing(format!(
            "the kernel has no parameter {name}: load its module first, or give `apply: false`"
        ))),
        Err(error) => Err(cm_system::Error::new("read", proc_path(name), error).into()),
    }
}

fn set(Parameter { name, wanted, .. }: &Parameter, host: &mut Writer) -> Result<()> {
    host.write_to_kernel(proc_path(name).as_ref(), &format!("{wanted}\n"))
        .map_err(|error| cm_system::Error::new("set", name, error))?;
    host.touched();
    match live(name)? {
        // A value that reads back differently would be a change in every run.
        Some(now) if !is_same(&now, wanted) => {
            Err(Error::new(format!("the kernel reads {name} back in another form; declare it so"))
                .with_output(now))
        }
        _ => Ok(()),
    }
}

/// Two resources that disagree, for each parameter that the catalog gives different values.
struct Disputes(HashMap<String, String>);

fn check_unanimous(name: &str, host: &Reader) -> Result<()> {
    let disputes = host.cached(|| {
        let (mut first, mut disputes) = (HashMap::new(), HashMap::new());
        for resource in &host.context.catalog().resources {
            let Attributes::Sysctl(sysctl) = &resource.attributes else { continue };
            if sysctl.is_absent() || sysctl.apply == Some(false) {
                continue;
            }
            for (name, value) in sysctl.parameters(&resource.title) {
                let (earlier, its_value) =
                    first.entry(Sysctl::path_of(name)).or_insert((resource, tidy(value)));
                if !is_same(its_value, value) && !is_same(value, its_value) {
                    disputes.insert(Sysctl::path_of(name), format!("{earlier} and {resource}"));
                }
            }
        }
        Ok(Disputes(disputes))
    })?;
    match disputes.0.get(&Sysctl::path_of(name)) {
        Some(both) => Err(Error::new(format!("{both} give {name} different values"))),
        None => Ok(()),
    }
}
