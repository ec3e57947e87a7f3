//! The package manager of Debian and its derivatives: apt and dpkg.

use std::cmp::Ordering;
use std::collections::{HashMap, HashSet};
use std::ffi::OsString;
use std::path::Path;

use cm_catalog::attribute::Line;
use cm_system::command::Output;

use super::inventory::{Instance, Inventory, State};
use super::locks::{self, Holder};
use super::manager::{
    Incoming, Manager, ManagerSession, OneRepository, Plan, Transaction, Verb, ask, scratch_dir,
};
use super::output::failure;
use super::{dpkg, options, version};
use crate::error::{Error, Result};
use crate::host::files::Stamp;

pub struct Apt;

/// Without this option, an unknown name that has a `.` or `+` is tried as a regular expression.
const NAMES_ONLY: &str = "-oAPT::Cmd::Pattern-Only=true";
/// A host may be set up to autoremove with every command, which is no part of what was declared.
const NO_AUTOREMOVE: &str = "-oAPT::Get::AutomaticRemove=false";
/// A changed configuration file stays, and nobody is asked about it.
const KEEP_CONFIGURATION: [&str; 2] = ["--force-confdef", "--force-confold"];
const AUTOMATIC_MARKS: &str = "/var/lib/apt/extended_states";

/// The architecture of the system, which is that of dpkg itself.
fn native(inventory: &Inventory) -> &str {
    let dpkg = inventory.named("dpkg").iter().find(|it| it.has_files());
    dpkg.map_or("", |dpkg| &dpkg.architecture)
}

/// The name and architecture of each package that apt's file of marks calls automatic.
fn read_marks(text: &str) -> HashSet<(&str, &str)> {
    let marks = text.split("\n\n").filter_map(|paragraph| {
        let field = |name| paragraph.lines().find_map(|it| it.strip_prefix(name)).map(str::trim);
        let package = (field("Package:")?, field("Architecture:").unwrap_or_default());
        if field("Auto-Installed:") == Some("1") { Some(package) } else { None }
    });
    marks.collect()
}

impl Apt {
    fn arguments(transaction: &Transaction, flags: &[&str]) -> Vec<OsString> {
        let mut words = vec![NAMES_ONLY, NO_AUTOREMOVE, "-q", "-y"];
        words.extend(flags);
        words.extend(transaction.options.iter().map(|option| &**option));
        if transaction.reinstall {
            words.push("--reinstall");
        }
        if transaction.targets.is_empty() {
            words.push("--fix-broken");
        }
        let is_exact = transaction.targets.iter().any(|it| it.version.is_some());
        if is_exact {
            words.push("--allow-downgrades");
        }
        words.push(match transaction.verb {
            Verb::Install => "install",
            Verb::Remove => "remove",
            Verb::Purge => "purge",
        });
        let targets = transaction.targets.iter().map(|it| match (it.file, &it.version) {
            (Some(file), _) => file.into(),
            (None, Some(version)) => {
                format!("{}={}", it.name, version.strip_prefix("0:").unwrap_or(version)).into()
            }
            (None, None) => it.name.clone().into(),
        });
        let kept_out = transaction.kept_out.iter().map(|name| format!("{name}-").into());
        words.into_iter().map(OsString::from).chain(targets).chain(kept_out).collect()
    }

    fn policy(names: &[&str], options: &[&str]) -> Result<String> {
        ask("apt-cache", &[&[NAMES_ONLY], options, &["policy"], names].concat())
    }
}

impl Manager for Apt {
    fn extension(&self) -> &'static str {
        "deb"
    }

    fn program(&self) -> &'static str {
        "apt-get"
    }

    fn inventory(&self) -> Result<Inventory> {
        Ok(dpkg::read()?)
    }

    fn stamp(&self) -> Option<Stamp> {
        dpkg::stamp()
    }

    fn automatic(&self, inventory: &Inventory) -> Result<HashSet<String>> {
        let text = cm_system::fs::read(AUTOMATIC_MARKS)?.unwrap_or_default();
        let text = String::from_utf8_lossy(&text);
        // A package for all architectures is marked under the native one, as `select` takes it.
        let marks = read_marks(&text).into_iter();
        let marked = marks.flat_map(|(name, of)| self.select(inventory, &format!("{name}:{of}")));
        Ok(marked.map(|it| self.full_name(&it)).collect())
    }

    fn full_name(&self, instance: &Instance) -> String {
        format!("{}:{}", instance.name, instance.architecture)
    }

    fn foreign_names(&self, all: &Inventory, titles: &[&str]) -> Result<HashMap<String, String>> {
        let is_known = |instance: &Instance| instance.state != State::Missing;
        let mut open = titles.to_vec();
        open.retain(|title| {
            let (name, architecture) = self.split(title);
            architecture.is_none()
                && all.named(name).iter().any(is_known)
                && !self.select(all, title).iter().any(is_known)
        });
        if open.is_empty() {
            return Ok(HashMap::new());
        }
        // apt takes the native package if there is one, and otherwise heads its answer with the
        // architecture that it took instead.
        let policy = Self::policy(&open, &[])?;
        let headings = policy.lines().filter(|line| !line.starts_with(' '));
        let foreign: HashMap<&str, &str> =
            headings.filter_map(|line| line.strip_suffix(':')?.split_once(':')).collect();
        let names = open.into_iter().filter_map(|title| {
            let name = self.split(title).0;
            Some((title.to_owned(), format!("{name}:{}", foreign.get(name)?)))
        });
        Ok(names.collect())
    }

    /// apt's several ways to say "this system's" come back as `native`, and those to say
    /// "whichever" as none.
    fn split<'a>(&self, title: &'a str) -> (&'a str, Option<&'a str>) {
        let (name, written) = title.split_once(':').unwrap_or((title, ""));
        let without_kernel = written.strip_prefix("linux-").or(written.strip_prefix("any-"));
        match without_kernel.unwrap_or(written) {
            "" | "any" => (name, None),
            "all" => (name, Some("native")),
            architecture => (name, Some(architecture)),
        }
    }

    fn select(&self, inventory: &Inventory, title: &str) -> Vec<Instance> {
        let (native, (name, wanted)) = (native(inventory), self.split(title));
        let wanted = wanted.filter(|it| *it != "native").unwrap_or(native);
        let fits = |found: &str| found == wanted || found == "all" && wanted == native;
        inventory.named(name).iter().filter(|it| fits(&it.architecture)).cloned().collect()
    }

    fn compare(&self, a: &str, b: &str) -> Ordering {
        version::compare_deb(a, b)
    }

    fn matches_version(&self, pin: &str, version: &str) -> bool {
        version::deb_matches(pin, version)
    }

    fn source_options<'a>(&self, options: &'a [Line]) -> Vec<&'a str> {
        let names = [
            "-t",
            "--target-release",
            "--default-release",
            "-o",
            "--option",
            "-c",
            "--config-file",
        ];
        options::pick(options, &names, &[])
    }

    fn candidates(
        &self,
        _: &Inventory,
        names: &[&str],
        options: &[&str],
    ) -> Result<HashMap<String, String>> {
        let policy = Self::policy(names, options)?;
        let (mut heading, mut found) = ("", HashMap::new());
        for line in policy.lines() {
            match line.strip_prefix("  Candidate: ") {
                Some("(none)") => {}
                Some(version) => drop(found.insert(heading, version)),
                None if !line.starts_with(' ') => heading = line.trim_end_matches(':'),
                None => {}
            }
        }
        // A heading leaves out the native architecture.
        let candidate = |title| {
            let (name, architecture) = self.split(title);
            let foreign = architecture.and_then(|it| found.get(&*format!("{name}:{it}")));
            foreign.or_else(|| found.get(name))
        };
        Ok(names.iter().filter_map(|it| Some(((*it).into(), (*candidate(it)?).into()))).collect())
    }

    fn versions(&self, name: &str, options: &[&str]) -> Result<Vec<String>> {
        let policy = Self::policy(&[name], options)?;
        let rows = policy.lines().filter_map(|line| {
            let row = line.strip_prefix(" *** ").or_else(|| line.strip_prefix("     "))?;
            row.split(' ').next().filter(|version| !version.is_empty())
        });
        Ok(rows.map(String::from).collect())
    }

    fn providers(&self, name: &str, options: &[&str]) -> Result<Vec<String>> {
        let shown = ask("apt-cache", &[&[NAMES_ONLY], options, &["showpkg", name]].concat())?;
        let rows = shown.lines().skip_while(|line| !line.starts_with("Reverse Provides:")).skip(1);
        Ok(rows.filter_map(|row| row.split(' ').next()).map(String::from).collect())
    }

    fn inspect(&self, file: &Path) -> Result<Instance> {
        let control = ask("dpkg-deb", &["--field".as_ref(), file])?;
        let found = dpkg::records(&control).next();
        found.ok_or_else(|| Error::new(format!("{} names no package", file.display())))
    }

    fn lock_holder(&self) -> Option<Holder> {
        [
            "/var/lib/dpkg/lock-frontend",
            "/var/lib/dpkg/lock",
            "/var/lib/apt/lists/lock",
            "/var/cache/apt/archives/lock",
        ]
        .into_iter()
        .find_map(locks::record_lock)
    }

    fn lost_lock(&self, output: &Output) -> bool {
        let text = output.stdout_text();
        text.contains("E: Could not get lock") || text.contains("was locked by another process")
    }

    fn simulation(&self, transaction: &Transaction) -> Vec<OsString> {
        let mut flags = vec!["--simulate"];
        if transaction.ignore_holds {
            flags.push("--allow-change-held-packages");
        }
        Self::arguments(transaction, &flags)
    }

    fn read_plan(&self, output: &Output) -> Result<Plan> {
        if !output.success() {
            return Err(failure("apt-get", output));
        }
        let mut plan = Plan::default();
        for line in output.stdout_text().lines() {
            match line.split(' ').collect::<Vec<_>>()[..] {
                ["Inst", name, ref rest @ ..] => {
                    let version = rest.iter().find_map(|word| word.strip_prefix('('));
                    let version = version.unwrap_or_default().into();
                    plan.installs.push(Incoming { name: name.into(), version });
                }
                ["Remv" | "Purg", name, ..] => plan.removals.push(name.into()),
                _ => {}
            }
        }
        Ok(plan)
    }

    fn commit(&self, session: &mut ManagerSession, work: &Transaction, plan: &Plan) -> Result<()> {
        if work.verb == Verb::Purge && plan.removals.len() > work.targets.len() {
            // apt would also purge the packages that go along, whose configuration has to stay.
            self.commit(session, &Transaction { verb: Verb::Remove, ..work.clone() }, plan)?;
        }
        let choice: &[&str] =
            if work.replaces_configuration { &["--force-confnew"] } else { &KEEP_CONFIGURATION };
        let choice: Vec<_> =
            choice.iter().map(|flag| format!("-oDPkg::Options::={flag}")).collect();
        session.run_scripts("apt-get", |path| {
            let path = format!("-oDPkg::Path={path}");
            let mut flags = vec!["-oDPkg::Use-Pty=0", &path];
            flags.extend(choice.iter().map(String::as_str));
            // Another program may have changed what is installed since the plan was made.
            if plan.removals.is_empty() {
                flags.push("--no-remove");
            }
            Self::arguments(work, &flags)
        })?;
        Ok(())
    }

    fn refresh(&self, session: &mut ManagerSession, only: Option<OneRepository>) -> Result<()> {
        // On its own, apt-get reports success when it reaches no mirror.
        let mut arguments = vec!["-q".to_owned(), "-oAPT::Update::Error-Mode=any".into()];
        let scratch = scratch_dir()?;
        if let Some(OneRepository { title, entry }) = only {
            let file = scratch.path().join(format!("{title}.sources"));
            std::fs::write(&file, entry)?;
            arguments.extend([
                format!("-oDir::Etc::SourceList={}", file.display()),
                "-oDir::Etc::SourceParts=-".into(),
                "-oAPT::Get::List-Cleanup=0".into(),
                "-oAPT::Default-Release=".into(),
            ]);
        }
        arguments.push("update".into());
        session.run("apt-get", &arguments).map(drop).map_err(|error| {
            if error.output().is_some_and(|output| output.contains("' changed its '")) {
                error.context(
                    "a repository describes itself differently now, which has to be accepted on \
                     the node with `apt-get update --allow-releaseinfo-change`",
                )
            } else {
                error
            }
        })
    }

    fn hold(&self, session: &mut ManagerSession, name: &str, held: bool) -> Result<()> {
        session.run("apt-mark", &[if held { "hold" } else { "unhold" }, name]).map(drop)
    }

    fn mark_manual(&self, session: &mut ManagerSession, names: &[String]) -> Result<()> {
        session.run("apt-mark", &[&["manual".to_owned()], names].concat()).map(drop)
    }

    fn preseed(&self, session: &mut ManagerSession, answers: &Path) -> Result<()> {
        session.run("debconf-set-selections", &[answers]).map(drop)
    }

    fn repair(&self, session: &mut ManagerSession) -> Result<()> {
        let [default, old] = KEEP_CONFIGURATION;
        session.run_scripts("dpkg", |_| vec![default, old, "--configure", "--pending"]).map(drop)
    }
}
