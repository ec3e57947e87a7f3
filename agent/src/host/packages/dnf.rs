//! The package manager of Red Hat's family: dnf 4 or dnf 5, and rpm.

use std::cmp::Ordering;
use std::collections::{HashMap, HashSet};
use std::ffi::OsString;
use std::path::Path;

use cm_catalog::attribute::Line;
use cm_system::command::{Output, Status};

use super::dnf_output::{self, split_architecture};
use super::inventory::{Instance, Inventory};
use super::locks::{self, Holder};
use super::manager::{
    Manager, ManagerSession, OneRepository, Plan, Transaction, Verb, ask, program, scratch_dir,
};
use super::output::failure;
use super::{options, rpm, version};
use crate::error::{Error, Result};

pub struct Dnf;

/// dnf 4 would wait for a lock without limit. dnf 5 takes the option, and waits all the same.
const NO_WAITING: &str = "--setopt=exit_on_lock=True";
/// Since 5.4, dnf holds one of these from its start to its end, also while it asks a question.
const SYSTEM_LOCKS: [&str; 2] =
    ["/var/lib/dnf/system-repo.lock", "/usr/lib/sysimage/libdnf5/system-repo.lock"];
const TRANSACTION_LOCK: &str = "/run/dnf/rpmtransaction.lock";
const LOCK_FAILURE: Status = Status::Exited(200);
const UPDATES_EXIST: Status = Status::Exited(100);
/// rpm gives scripts a PATH of its own. The variable is empty for every other user of rpm, so the
/// file does no harm if a crash leaves it behind.
const MACROS: &str = "/etc/rpm/macros.zz-cm";
const SCRIPT_PATH: &str = "%{getenv:CM_SCRIPT_PATH_PREFIX}";

/// Some systems have dnf 5 only under its own name.
fn dnf() -> &'static str {
    let has_only_dnf5 = !Path::new("/usr/bin/dnf").exists() && Path::new("/usr/bin/dnf5").exists();
    if has_only_dnf5 { "dnf5" } else { "dnf" }
}

fn is_dnf5() -> bool {
    Path::new("/usr/bin").join(dnf()).canonicalize().is_ok_and(|real| real.ends_with("dnf5"))
}

/// Lets a command that only reads go ahead while another dnf 5 is at work. The versions that have
/// no such lock refuse the option.
fn without_system_lock() -> Option<&'static str> {
    let has_lock = is_dnf5() && SYSTEM_LOCKS.iter().any(|lock| Path::new(lock).exists());
    if has_lock { Some("--setopt=skip_system_repo_lock=True") } else { None }
}

/// In dnf 5 holds are no plugin, and can only be set aside together with all other exclusions.
fn without_holds() -> &'static str {
    if is_dnf5() { "--setopt=disable_excludes=*" } else { "--disableplugin=versionlock" }
}

/// The arguments of a command that changes nothing.
fn query<'a>(parts: &[&[&'a str]]) -> Vec<&'a str> {
    ["-q"].into_iter().chain(without_system_lock()).chain(parts.concat()).collect()
}

/// The newest version that an upgrade would take, by the package's name. Unlike `repoquery`, this
/// obeys the repositories' priorities.
fn upgrades(names: &[&str], options: &[&str]) -> Result<HashMap<String, String>> {
    if names.is_empty() {
        return Ok(HashMap::new());
    }
    let output = program(dnf()).args(query(&[&["check-update"], options, names])).run()?;
    if !output.success() && output.status != UPDATES_EXIST {
        return Err(failure("dnf check-update", &output));
    }
    Ok(dnf_output::upgrades(&output.stdout_text()))
}

fn check_for_versionlock(output: &Output) -> Result<()> {
    if [output.stdout_text(), output.stderr_text()].iter().any(|it| it.contains("No such command"))
    {
        return Err(Error::missing(
            "dnf cannot hold packages without its versionlock plugin: install the package \
             `python3-dnf-plugin-versionlock` first",
        ));
    }
    Ok(())
}

fn arguments(transaction: &Transaction, answer: &str) -> Vec<OsString> {
    let mut words = vec![answer, NO_WAITING, "--setopt=clean_requirements_on_remove=False"];
    words.push(if transaction.verb == Verb::Install { "install" } else { "remove" });
    // dnf may then look for a solution that removes packages, as apt always does.
    if transaction.verb == Verb::Install {
        words.push("--allowerasing");
    }
    words.extend(transaction.options.iter().map(|option| &**option));
    let targets = transaction.targets.iter().map(|it| match (it.file, &it.version) {
        (Some(file), _) => file.into(),
        (None, Some(pin)) => {
            let ((name, titled), (version, pinned)) =
                (split_architecture(&it.name), split_architecture(pin));
            match pinned.or(titled) {
                Some(arch) if version.contains(['-', '*']) => {
                    format!("{name}-{version}.{arch}").into()
                }
                Some(arch) => format!("{name}-{version}-*.{arch}").into(),
                None => format!("{name}-{version}").into(),
            }
        }
        (None, None) => it.name.clone().into(),
    });
    let kept_out = transaction.kept_out.iter().map(|name| format!("--exclude={name}").into());
    kept_out.chain(words.into_iter().map(OsString::from)).chain(targets).collect()
}

/// The packages on offer that pass a filter of `repoquery`.
fn names_matching(filter: &str, options: &[&str]) -> Result<Vec<String>> {
    let arguments = query(&[&["repoquery", "--queryformat", "%{name}\\n", filter], options]);
    Ok(ask(dnf(), &arguments)?.split_whitespace().map(String::from).collect())
}

impl Manager for Dnf {
    fn extension(&self) -> &'static str {
        "rpm"
    }

    fn program(&self) -> &'static str {
        dnf()
    }

    fn inventory(&self) -> Result<Inventory> {
        rpm::read(is_dnf5())
    }

    fn automatic(&self, _: &Inventory) -> Result<HashSet<String>> {
        // With a cache of its own, dnf 4 does not wait for another that is fetching lists.
        let scratch = scratch_dir()?;
        let [cache, log] =
            ["cachedir", "logdir"].map(|it| format!("--setopt={it}={}", scratch.path().display()));
        let alone = ["--noplugins", "--disablerepo=*", &cache, &log];
        let list = ["repoquery", "--installed", "--queryformat", "%{name}.%{arch} %{reason}\\n"];
        Ok(dnf_output::automatic(&ask(dnf(), &query(&[&alone, &list]))?))
    }

    fn full_name(&self, instance: &Instance) -> String {
        format!("{}.{}", instance.name, instance.architecture)
    }

    fn split<'a>(&self, title: &'a str) -> (&'a str, Option<&'a str>) {
        split_architecture(title)
    }

    fn select(&self, inventory: &Inventory, title: &str) -> Vec<Instance> {
        let (name, wanted) = split_architecture(title);
        let fits = |it: &&Instance| wanted.is_none_or(|wanted| wanted == it.architecture);
        if !inventory.named(name).is_empty() {
            return inventory.named(name).iter().filter(fits).cloned().collect();
        }
        // As in `kernel-5.14.0-1.el9`, the name may be followed by a version.
        let splits = name.match_indices('-').map(|(at, _)| (&name[..at], &name[at + 1..]));
        let splits = splits.filter(|(_, pin)| pin.starts_with(|it: char| it.is_ascii_digit()));
        let found = splits.flat_map(|(name, pin)| {
            inventory.named(name).iter().filter(move |it| version::rpm_matches(pin, &it.version))
        });
        found.filter(fits).cloned().collect()
    }

    fn compare(&self, a: &str, b: &str) -> Ordering {
        version::compare_rpm(a, b)
    }

    fn matches_version(&self, pin: &str, version: &str) -> bool {
        version::rpm_matches(split_architecture(pin).0, version)
    }

    fn matches(&self, pin: &str, instance: &Instance) -> bool {
        split_architecture(pin).1.is_none_or(|pinned| pinned == instance.architecture)
            && self.matches_version(pin, &instance.version)
    }

    fn source_options<'a>(&self, options: &'a [Line]) -> Vec<&'a str> {
        let with_value = [
            "--enablerepo",
            "--enable-repo",
            "--disablerepo",
            "--disable-repo",
            "--repo",
            "--repoid",
            "--repofrompath",
            "--releasever",
            "--setopt",
            "--setvar",
            "-x",
            "--exclude",
            "--excludepkgs",
            "--disableexcludes",
            "--disableexcludepkgs",
            "-c",
            "--config",
        ];
        options::pick(options, &with_value, &["--refresh", "--nogpgcheck", "--no-gpgchecks"])
    }

    fn candidates(
        &self,
        inventory: &Inventory,
        names: &[&str],
        options: &[&str],
    ) -> Result<HashMap<String, String>> {
        let is_held = |name: &&str| self.select(inventory, name).iter().any(|it| it.held);
        let (held, free): (Vec<&str>, Vec<&str>) = names.iter().copied().partition(is_held);
        let mut found = upgrades(&free, options)?;
        let mut unheld = upgrades(&held, &[options, &[without_holds()]].concat())?;
        for name in held {
            let Some(newest) = unheld.remove(name) else { continue };
            // The newest may be one that is excluded. `repoquery` knows, and ignores only holds.
            let allowed =
                if is_dnf5() { self.versions(name, options)? } else { vec![newest.clone()] };
            let allowed = allowed.into_iter().filter(|it| self.compare(it, &newest).is_le());
            found.extend(allowed.max_by(|a, b| self.compare(a, b)).map(|it| (name.into(), it)));
        }
        Ok(found)
    }

    fn versions(&self, name: &str, options: &[&str]) -> Result<Vec<String>> {
        let query = query(&[&["repoquery", "--queryformat", "%{evr}\\n"], options, &[name]]);
        Ok(ask(dnf(), &query)?.split_whitespace().map(String::from).collect())
    }

    fn providers(&self, name: &str, options: &[&str]) -> Result<Vec<String>> {
        names_matching(&format!("--whatprovides={name}"), options)
    }

    fn successors(&self, name: &str, options: &[&str]) -> Result<Vec<String>> {
        let mut replacing = names_matching(&format!("--whatobsoletes={name}"), options)?;
        if !replacing.is_empty() {
            let providing = self.providers(name, options)?;
            replacing.retain(|it| !providing.contains(it));
        }
        Ok(replacing)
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
        let mut of_dnf5 = SYSTEM_LOCKS.into_iter().chain([TRANSACTION_LOCK]);
        (pid_files.into_iter().find_map(locks::pid_file))
            .or_else(|| of_dnf5.find_map(locks::record_lock))
            .or_else(|| rpm::DIRECTORIES.into_iter().find_map(rpm_lock))
    }

    fn lost_lock(&self, output: &Output) -> bool {
        output.status == LOCK_FAILURE
            || output.stdout_text().contains("Failed to obtain rpm transaction lock")
    }

    fn simulation(&self, transaction: &Transaction) -> Vec<OsString> {
        let flags = if transaction.ignore_holds { Some(without_holds()) } else { None };
        let flags = flags.into_iter().chain(without_system_lock()).map(OsString::from);
        flags.chain(arguments(transaction, "--assumeno")).collect()
    }

    fn read_plan(&self, output: &Output) -> Result<Plan> {
        // dnf reports a failure when it is answered "no", so only the table shows that it found a
        // solution.
        match dnf_output::plan(&output.stdout_text()) {
            Some(plan) => Ok(plan),
            None if output.success() => Ok(Plan::default()),
            None => Err(failure("dnf", output)),
        }
    }

    fn commit(&self, session: &mut ManagerSession, work: &Transaction, _: &Plan) -> Result<()> {
        let usual = ask("rpm", &["--eval", "%{_install_script_path}"])?;
        let macros = format!("%_install_script_path {SCRIPT_PATH}{usual}");
        cm_system::fs::create_dirs("/etc/rpm", 0o755)?;
        cm_system::fs::write(MACROS, macros, 0o644)?;
        let result = session.run_scripts(dnf(), |_| arguments(work, "--assumeyes"));
        cm_system::fs::remove(MACROS)?;
        // rpm counts the package as installed all the same, so no later run would tell.
        if result?.stdout_text().contains("scriptlet failed") {
            let warning = format!("a package's script failed:\n{}", session.last_output);
            session.host.messages.warn_of_resource(warning);
        }
        Ok(())
    }

    fn refresh(&self, session: &mut ManagerSession, only: Option<OneRepository>) -> Result<()> {
        // Agreeing imports the key for a repository whose lists are signed.
        let mut arguments = ["--assumeyes", NO_WAITING, "--refresh"].map(String::from).to_vec();
        if let Some(OneRepository { title, .. }) = only {
            arguments.push(format!("--repo={title}"));
            arguments.push(format!("--setopt={title}.skip_if_unavailable=False"));
        }
        arguments.push("makecache".into());
        session.run(dnf(), &arguments).map(drop)
    }

    fn hold(&self, session: &mut ManagerSession, name: &str, held: bool) -> Result<()> {
        let verb = if held { "add" } else { "delete" };
        let name = split_architecture(name).0;
        let output = session.run_unchecked(dnf(), &[NO_WAITING, "versionlock", verb, name])?;
        check_for_versionlock(&output)?;
        if output.success() { Ok(()) } else { Err(failure("dnf", &output)) }
    }

    fn check_can_hold(&self) -> Result<()> {
        let list = query(&[&[NO_WAITING, "--disablerepo=*", "versionlock", "list"]]);
        check_for_versionlock(&program(dnf()).args(list).run()?)
    }

    fn mark_manual(&self, session: &mut ManagerSession, names: &[String]) -> Result<()> {
        let reason = if is_dnf5() { "user" } else { "install" };
        let command = ["--assumeyes", NO_WAITING, "--disablerepo=*", "mark", reason];
        session.run(dnf(), &[&command.map(String::from), names].concat()).map(drop)
    }
}
