//! apt and dpkg.

use std::cmp::Ordering;
use std::collections::HashMap;
use std::ffi::OsString;
use std::path::Path;

use cm_system::command::Output;

use super::inventory::{Instance, Inventory};
use super::locks::{self, Holder};
use super::manager::{Manager, Plan, Transaction, Verb, ask};
use super::session::Session;
use super::{dpkg, version};
use crate::host::{Error, Result};

pub struct Apt;

/// Without this, an unknown name that has a `.` or `+` is tried as a regular expression.
const NAMES_ONLY: &str = "-oAPT::Cmd::Pattern-Only=true";
/// A changed configuration file stays, and nobody is asked about it.
const KEEP_CONFIGURATION: [&str; 2] = ["--force-confdef", "--force-confold"];

impl Apt {
    pub fn sources_file(repository: &str) -> String {
        format!("/etc/apt/sources.list.d/{repository}.sources")
    }

    fn arguments(transaction: &Transaction, flags: &[&str]) -> Vec<OsString> {
        let mut words = vec![NAMES_ONLY, "-q", "-y"];
        words.extend(flags);
        words.extend(transaction.options.iter().map(|option| &**option));
        words.extend(transaction.reinstall.then_some("--reinstall"));
        let is_exact = transaction.targets.iter().any(|it| it.version.is_some());
        words.extend(is_exact.then_some("--allow-downgrades"));
        words.push(match transaction.verb {
            Verb::Install => "install",
            Verb::Remove => "remove",
            Verb::Purge => "purge",
        });
        let targets = transaction.targets.iter().map(|it| match (it.file, &it.version) {
            (Some(file), _) => file.into(),
            (None, Some(version)) => {
                format!("{}={}", it.title, version.strip_prefix("0:").unwrap_or(version)).into()
            }
            (None, None) => it.title.into(),
        });
        words.into_iter().map(OsString::from).chain(targets).collect()
    }

    fn policy(titles: &[&str]) -> Result<String> {
        ask("apt-cache", &[&[NAMES_ONLY, "policy"], titles].concat())
    }
}

impl Manager for Apt {
    fn extension(&self) -> &'static str {
        "deb"
    }

    fn inventory(&self) -> Result<Inventory> {
        Ok(dpkg::read()?)
    }

    fn split<'a>(&self, title: &'a str) -> (&'a str, Option<&'a str>) {
        title.split_once(':').map_or((title, None), |(name, arch)| (name, Some(arch)))
    }

    fn select(&self, inventory: &Inventory, title: &str) -> Vec<Instance> {
        let native = inventory.named("dpkg").iter().find(|it| it.has_files());
        let native = native.map_or("", |dpkg| &dpkg.architecture);
        let (name, wanted) = self.split(title);
        let wanted = wanted.unwrap_or(native);
        let fits = |found: &str| found == wanted || found == "all" && wanted == native;
        inventory.named(name).iter().filter(|it| fits(&it.architecture)).cloned().collect()
    }

    fn compare(&self, a: &str, b: &str) -> Ordering {
        version::compare_deb(a, b)
    }

    fn matches(&self, pin: &str, instance: &Instance) -> bool {
        self.compare(pin, &instance.version).is_eq()
    }

    fn candidates(&self, titles: &[&str]) -> Result<HashMap<String, String>> {
        let policy = Self::policy(titles)?;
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
        let candidate = |title| found.get(title).or_else(|| found.get(self.split(title).0));
        Ok(titles.iter().filter_map(|it| Some(((*it).into(), (*candidate(it)?).into()))).collect())
    }

    fn versions(&self, title: &str) -> Result<Vec<String>> {
        let policy = Self::policy(&[title])?;
        let rows = policy.lines().filter_map(|line| {
            let row = line.strip_prefix(" *** ").or_else(|| line.strip_prefix("     "))?;
            row.split(' ').next().filter(|version| !version.is_empty())
        });
        Ok(rows.map(String::from).collect())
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

    fn plan(&self, session: &mut Session, transaction: &Transaction) -> Result<Plan> {
        let arguments = Self::arguments(transaction, &["--simulate"]);
        let output = session.run("apt-get", &arguments)?;
        let mut plan = Plan::default();
        for line in output.stdout_text().lines() {
            match line.split(' ').collect::<Vec<_>>()[..] {
                ["Inst", name, ..] => plan.installs.push(name.into()),
                ["Remv" | "Purg", name, ..] => plan.removals.push(name.into()),
                _ => {}
            }
        }
        Ok(plan)
    }

    fn commit(&self, session: &mut Session, work: &Transaction, plan: &Plan) -> Result<()> {
        let keep = KEEP_CONFIGURATION.map(|flag| format!("-oDPkg::Options::={flag}"));
        session.run_scripts("apt-get", |path| {
            let path = format!("-oDPkg::Path={path}");
            let mut flags = vec!["-oDPkg::Use-Pty=0", &path, &keep[0], &keep[1]];
            // Another program may have changed what is installed since the plan was made.
            flags.extend(plan.removals.is_empty().then_some("--no-remove"));
            Self::arguments(work, &flags)
        })
    }

    fn refresh(&self, session: &mut Session, repository: Option<&str>) -> Result<()> {
        // On its own, apt-get reports success when it reaches no mirror.
        let mut arguments = vec!["-q".to_owned(), "-oAPT::Update::Error-Mode=any".into()];
        if let Some(repository) = repository {
            arguments.extend([
                format!("-oDir::Etc::SourceList={}", Self::sources_file(repository)),
                "-oDir::Etc::SourceParts=-".into(),
                "-oAPT::Get::List-Cleanup=0".into(),
            ]);
        }
        arguments.push("update".into());
        session.run("apt-get", &arguments).map(drop)
    }

    fn hold(&self, session: &mut Session, title: &str, held: bool) -> Result<()> {
        session.run("apt-mark", &[if held { "hold" } else { "unhold" }, title]).map(drop)
    }

    fn repair(&self, session: &mut Session) -> Result<()> {
        let [default, old] = KEEP_CONFIGURATION;
        session.run_scripts("dpkg", |_| vec![default, old, "--configure", "--pending"])
    }
}
