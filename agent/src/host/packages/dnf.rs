//! dnf and rpm.

use std::cmp::Ordering;
use std::collections::HashMap;
use std::ffi::OsString;
use std::path::Path;

use cm_system::command::{Output, Status};

use super::inventory::{Instance, Inventory};
use super::locks::{self, Holder};
use super::manager::{Manager, Plan, Transaction, Verb, ask, program};
use super::session::{Session, failure};
use super::{rpm, version};
use crate::host::{Error, Result};

pub struct Dnf;

/// A name may hold dots too, so only these are taken for an architecture.
const ARCHITECTURES: [&str; 9] =
    ["noarch", "x86_64", "i686", "i386", "aarch64", "armv7hl", "ppc64le", "s390x", "riscv64"];
/// dnf would wait for a lock without limit.
const NO_WAITING: &str = "--setopt=exit_on_lock=True";
const LOCK_FAILURE: Status = Status::Exited(200);
const UPDATES_EXIST: Status = Status::Exited(100);
/// rpm gives scripts a PATH of its own. The variable is empty for every other user of rpm, so the
/// file does no harm if a crash leaves it behind.
const MACROS: &str = "/etc/rpm/macros.zz-cm";
const SCRIPT_PATH: &str = "%{getenv:CM_SCRIPT_PATH_PREFIX}";

fn split_architecture(text: &str) -> (&str, Option<&str>) {
    let split = text.rsplit_once('.').filter(|(_, last)| ARCHITECTURES.contains(last));
    split.map_or((text, None), |(rest, architecture)| (rest, Some(architecture)))
}

fn arguments(transaction: &Transaction, answer: &str) -> Vec<OsString> {
    let mut words = vec![answer, NO_WAITING, "--setopt=clean_requirements_on_remove=False"];
    words.push(if transaction.verb == Verb::Install { "install" } else { "remove" });
    words.extend(transaction.erase_conflicts.then_some("--allowerasing"));
    words.extend(transaction.options.iter().map(|option| &**option));
    let targets = transaction.targets.iter().map(|it| match (it.file, &it.version) {
        (Some(file), _) => file.into(),
        (None, Some(pin)) => {
            let ((name, titled), (version, pinned)) =
                (split_architecture(it.title), split_architecture(pin));
            match pinned.or(titled) {
                Some(arch) if version.contains('-') => format!("{name}-{version}.{arch}").into(),
                Some(arch) => format!("{name}-{version}-*.{arch}").into(),
                None => format!("{name}-{version}").into(),
            }
        }
        (None, None) => it.title.into(),
    });
    words.into_iter().map(OsString::from).chain(targets).collect()
}

/// Reads the table that dnf shows before it asks. A row starts with one space; what does not fit
/// on it, and what it replaces, follows with more.
fn read_plan(text: &str) -> Option<Plan> {
    let (table, _) = text.split_once("\nTransaction Summary")?;
    let (mut plan, mut heading) = (Plan::default(), "");
    for line in table.lines() {
        let mut words = line.split_whitespace();
        match (line.len() - line.trim_start().len(), words.next(), words.next()) {
            (0, Some(first), _) => heading = first.trim_end_matches(':'),
            (1, Some(name), _) if heading == "Removing" => plan.removals.push(name.into()),
            (1, Some(name), _) if ["Installing", "Upgrading", "Downgrading"].contains(&heading) => {
                plan.installs.push(name.into());
            }
            (2.., Some("replacing"), Some(old)) => {
                plan.removals.push(split_architecture(old).0.into());
            }
            _ => {}
        }
    }
    // Another version of the same package, such as the oldest kernel, is no loss.
    plan.removals.retain(|name| !plan.installs.contains(name));
    Some(plan)
}

impl Manager for Dnf {
    fn extension(&self) -> &'static str {
        "rpm"
    }

    fn inventory(&self) -> Result<Inventory> {
        rpm::read()
    }

    fn split<'a>(&self, title: &'a str) -> (&'a str, Option<&'a str>) {
        split_architecture(title)
    }

    fn select(&self, inventory: &Inventory, title: &str) -> Vec<Instance> {
        let (name, wanted) = split_architecture(title);
        let fits = |it: &&Instance| wanted.is_none_or(|wanted| wanted == it.architecture);
        inventory.named(name).iter().filter(fits).cloned().collect()
    }

    fn compare(&self, a: &str, b: &str) -> Ordering {
        version::compare_rpm(a, b)
    }

    fn matches(&self, pin: &str, instance: &Instance) -> bool {
        let (pin, architecture) = split_architecture(pin);
        architecture.is_none_or(|pinned| pinned == instance.architecture)
            && version::rpm_matches(pin, &instance.version)
    }

    fn candidates(&self, titles: &[&str]) -> Result<HashMap<String, String>> {
        // Unlike repoquery, this obeys the repositories' priorities. A hold must not hide an update.
        let check = program("dnf").args(["-q", "--disableplugin=versionlock", "check-update"]);
        let output = check.args(titles).run()?;
        if !output.success() && output.status != UPDATES_EXIST {
            return Err(failure("dnf check-update", &output));
        }
        let text = output.stdout_text();
        let updates = text.split("\nObsoleting").next().unwrap_or_default();
        // A long name wraps its row, so rows are not lines.
        let words: Vec<&str> = updates.split_whitespace().collect();
        let candidate = |title: &str| {
            let rows = words.windows(2).filter(|row| {
                let (name, architecture) = split_architecture(row[0]);
                architecture.is_some() && (row[0] == title || name == title)
            });
            rows.map(|row| row[1]).max_by(|a, b| self.compare(a, b))
        };
        Ok(titles.iter().filter_map(|it| Some(((*it).into(), candidate(it)?.into()))).collect())
    }

    fn versions(&self, title: &str) -> Result<Vec<String>> {
        let query = ["-q", "repoquery", "--queryformat", "%{evr}\\n", title];
        Ok(ask("dnf", &query)?.split_whitespace().map(String::from).collect())
    }

    fn inspect(&self, file: &Path) -> Result<Instance> {
        let found = rpm::inspect(file)?;
        found.ok_or_else(|| Error::new(format!("{} names no package", file.display())))
    }

    fn lock_holder(&self) -> Option<Holder> {
        let pid_files = [
            "/var/lib/dnf/rpmdb_lock.pid",
            "/var/cache/dnf/metadata_lock.pid",
            "/var/cache/dnf/download_lock.pid",
        ];
        let rpm_lock = |dir| locks::record_lock(&format!("{dir}/.rpm.lock"));
        let holder = pid_files.into_iter().find_map(locks::pid_file);
        holder.or_else(|| rpm::DIRECTORIES.into_iter().find_map(rpm_lock))
    }

    fn lost_lock(&self, output: &Output) -> bool {
        output.status == LOCK_FAILURE
    }

    fn plan(&self, session: &mut Session, transaction: &Transaction) -> Result<Plan> {
        // Being told no is a failure to dnf, so only the table shows that it found a solution.
        let output = session.run_unchecked("dnf", &arguments(transaction, "--assumeno"))?;
        match read_plan(&output.stdout_text()) {
            Some(plan) => Ok(plan),
            None if output.success() => Ok(Plan::default()),
            None => Err(failure("dnf", &output)),
        }
    }

    fn commit(&self, session: &mut Session, work: &Transaction, _: &Plan) -> Result<()> {
        let usual = ask("rpm", &["--eval", "%{_install_script_path}"])?;
        let macros = format!("%_install_script_path {SCRIPT_PATH}{usual}");
        cm_system::fs::create_dirs("/etc/rpm", 0o755)?;
        cm_system::fs::write(MACROS, macros, 0o644)?;
        let result = session.run_scripts("dnf", |_| arguments(work, "--assumeyes"));
        cm_system::fs::remove(MACROS)?;
        result
    }

    fn refresh(&self, session: &mut Session, repository: Option<&str>) -> Result<()> {
        // Agreeing imports the key for a repository whose lists are signed.
        let mut arguments = ["--assumeyes", NO_WAITING, "--refresh"].map(String::from).to_vec();
        if let Some(repository) = repository {
            arguments.push(format!("--repo={repository}"));
            arguments.push(format!("--setopt={repository}.skip_if_unavailable=False"));
        }
        arguments.push("makecache".into());
        session.run("dnf", &arguments).map(drop)
    }

    fn hold(&self, session: &mut Session, title: &str, held: bool) -> Result<()> {
        let verb = if held { "add" } else { "delete" };
        let name = split_architecture(title).0;
        let output = session.run_unchecked("dnf", &[NO_WAITING, "versionlock", verb, name])?;
        if output.stdout_text().contains("No such command") {
            return Err(Error::new(
                "dnf cannot hold packages without its versionlock plugin: install the package \
                 `python3-dnf-plugin-versionlock` first",
            ));
        }
        if output.success() { Ok(()) } else { Err(failure("dnf", &output)) }
    }
}
