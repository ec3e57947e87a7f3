//! Applies neighbouring packages in one transaction, and falls back to one each.
//!
//! Invariant: a package has succeeded if and only if the database says so afterwards, whatever
//! the package manager's exit status was.

use std::cell::Cell;
use std::path::{Path, PathBuf};

use cm_catalog::attribute::Line;
use cm_catalog::report::Step;
use cm_catalog::types::{Kind, Package, PackageEnsure, PackageMark, ResourceType};

use super::diff::{Action, PackageChange};
use crate::engine::{Applied, Converge, Declared};
use crate::host::packages::{HoldBack, Plan, Session, Target, Transaction, Verb, manager};
use crate::host::{Body, Error, Reader, Result, Writer};

#[derive(Clone, Copy)]
pub struct Member<'a> {
    pub package: &'a Package,
    pub it: &'a Declared<'a>,
    pub change: &'a PackageChange,
}

/// What a run does at most once.
#[derive(Default)]
struct Once {
    refreshed: Cell<bool>,
    repaired: Cell<bool>,
}

impl Member<'_> {
    pub fn can_share_with(&self, other: &Self) -> bool {
        let terms = |it: &Self| (it.change.found.provider, it.verb(), it.package.allow_removals);
        terms(self) == terms(other) && self.options() == other.options()
    }

    fn verb(&self) -> Verb {
        match self.package.ensure {
            Some(PackageEnsure::Absent) => Verb::Remove,
            Some(PackageEnsure::Purged) => Verb::Purge,
            _ => Verb::Install,
        }
    }

    fn options(&self) -> &[Line] {
        let Package { install_options, uninstall_options, .. } = self.package;
        let options =
            if self.verb() == Verb::Install { install_options } else { uninstall_options };
        options.as_deref().unwrap_or_default()
    }

    /// What is still to do, by the database as it is now.
    fn remaining(&self, host: &Reader) -> Result<Option<PackageChange>> {
        self.package.diff(self.it, self.package.observe(self.it, host)?)
    }

    fn action(&self, host: &Reader) -> Result<Option<Action>> {
        Ok(self.remaining(host)?.and_then(|change| change.action))
    }

    /// Whether a managed service has its name, or an edge from it.
    fn has_service(&self, host: &Reader) -> bool {
        let catalog = host.catalog();
        let resource = |index: &usize| &catalog.resources[*index];
        let is_own = |index: &usize| std::ptr::eq(resource(index), self.it.resource);
        let is_service = |index: &usize| resource(index).kind() == Kind::Service;
        catalog.edges.iter().any(|it| it.from.iter().any(is_own) && it.to.iter().any(is_service))
            || host.managed_services().contains(&format!("{}.service", self.it.title))
    }
}

/// One member on its way through a transaction.
struct Job<'a> {
    member: Member<'a>,
    file: Option<PathBuf>,
    /// Why it has dropped out, or the last error of a transaction that it was part of.
    error: Option<Error>,
}

/// Gives a result for each of `group`, whose members can all share a transaction.
pub fn apply(group: &[Member], host: &mut Writer) -> Vec<Result<Applied>> {
    let Some(first) = group.first() else { return Vec::new() };
    let with_service = group.iter().find(|member| member.has_service(host));
    let installs = first.verb() == Verb::Install;
    let lock_wait = group.iter().filter_map(|it| it.package.lock_wait).max();
    let timeout = group.iter().filter_map(|it| it.package.timeout).max();
    let mut session = Session::new(host, manager(first.change.found.provider), lock_wait, timeout);
    session.hold_back = HoldBack {
        stops: installs,
        all_direct_calls: installs && with_service.is_some(),
        cause: with_service.unwrap_or(first).it.resource.to_string(),
    };
    if let Err(error) = session.take_turn().and_then(|()| repair(&mut session, first)) {
        return vec![Err(error); group.len()];
    }

    let mut jobs: Vec<Job> = group.iter().map(|member| start(&mut session, *member)).collect();
    let mut ready: Vec<&mut Job> = jobs.iter_mut().filter(|job| job.error.is_none()).collect();
    let together = attempt(&mut session, &ready.iter().map(|job| &**job).collect::<Vec<_>>());
    match (together, &mut ready[..]) {
        (Ok(()), _) => {}
        (Err(error), [only]) => only.error = Some(error),
        (Err(_), all) => {
            all.iter_mut().for_each(|job| job.error = attempt(&mut session, &[job]).err())
        }
    }
    jobs.into_iter().map(|job| finish(&mut session, job)).collect()
}

/// apt refuses every change while an earlier one is unfinished.
fn repair(session: &mut Session, first: &Member) -> Result<()> {
    let is_needed = session.host.packages(first.change.found.provider)?.needs_repair();
    if is_needed && !session.host.kept::<Once>().repaired.replace(true) {
        let step = Step::action("dpkg --configure --pending");
        // The transaction may yet put it right, and says what is wrong if it cannot.
        let stops = std::mem::replace(&mut session.hold_back.stops, true);
        let note = match session.manager.repair(session) {
            Ok(()) => "finished what an earlier dpkg had left undone",
            Err(_) => "could not finish what an earlier dpkg had left undone",
        };
        session.hold_back.stops = stops;
        session.host.also(step.note(note));
    }
    Ok(())
}

fn start<'a>(session: &mut Session, member: Member<'a>) -> Job<'a> {
    let mut job = Job { member, file: None, error: None };
    let mut prepare = || {
        let Some(PackageChange { action: Some(action), found, .. }) =
            member.remaining(session.host)?
        else {
            return Ok(());
        };
        if let Some(source) = &member.package.source
            && action.verb() == Verb::Install
        {
            let name = format!("{}.{}", member.it.title, session.manager.extension());
            let file = job.file.insert(session.home()?.join(name.replace(':', "_")));
            fetch(session, &member, &Body::of(source)?, file)?;
        }
        if found.is_held() {
            // Only for this package: a flag would let the transaction change every held one.
            session.manager.hold(session, member.it.title, false)?;
        }
        Ok(())
    };
    job.error = prepare().err();
    job
}

/// Copies the package's file to where nobody can swap it, and checks that it is the declared one.
fn fetch(session: &mut Session, member: &Member, body: &Body, file: &Path) -> Result<()> {
    let mut staged = cm_system::fs::stage(file)?;
    session.host.stream_checked(body, member.package.checksum.as_ref(), &mut staged)?;
    staged.commit()?;
    let (manager, found) = (session.manager, session.manager.inspect(file)?);
    let is_other_version = matches!(
        &member.package.ensure,
        Some(PackageEnsure::Version(pin)) if !manager.matches(pin, &found)
    );
    if found.name != manager.split(member.it.title).0 || is_other_version {
        return Err(Error::new(format!(
            "its `source` holds {} {}: make the title and `ensure` agree with that",
            found.name, found.version
        )));
    }
    Ok(())
}

/// If the package lists may be to blame for a failure, refreshes them and tries again.
fn attempt(session: &mut Session, jobs: &[&Job]) -> Result<()> {
    match transact(session, jobs) {
        Err(Failure::Unresolved(_)) if !session.host.kept::<Once>().refreshed.replace(true) => {
            if let Err(error) = session.manager.refresh(session, None) {
                // One broken repository need not keep the others from being used.
                session.host.warn(format!(
                    "not all package lists could be refreshed ({error}): see that every \
                     repository can be reached"
                ));
            }
            transact(session, jobs)
        }
        result => result,
    }
    .map_err(|(Failure::Unresolved(error) | Failure::Other(error))| error)
}

enum Failure {
    /// A package could not be found or fetched.
    Unresolved(Error),
    Other(Error),
}

impl From<Error> for Failure {
    fn from(error: Error) -> Self {
        Self::Other(error)
    }
}

fn transact(session: &mut Session, jobs: &[&Job]) -> Result<(), Failure> {
    let Some(Job { member: first, .. }) = jobs.first() else { return Ok(()) };
    let mut transaction = Transaction {
        verb: first.verb(),
        targets: Vec::new(),
        options: first.options(),
        reinstall: false,
        erase_conflicts: first.verb() == Verb::Install,
    };
    for Job { member, file, .. } in jobs {
        let Some(action) = member.action(session.host)? else { continue };
        transaction.reinstall |= matches!(action, Action::Repair { unpack_again: true, .. });
        let (version, file) = (action.version().cloned(), file.as_deref());
        transaction.targets.push(Target { title: member.it.title, version, file });
    }
    if transaction.targets.is_empty() {
        return Ok(());
    }
    session.take_turn()?;
    let installs = transaction.verb == Verb::Install;
    let blame = |error| if installs { Failure::Unresolved(error) } else { Failure::Other(error) };
    let plan = session.manager.plan(session, &transaction).map_err(blame)?;
    check_names(&transaction, &plan)?;
    let losses = undeclared_removals(session, first, &plan);
    if !losses.is_empty() && first.package.allow_removals != Some(true) {
        return Err(Failure::Other(Error::new(format!(
            "that would remove {losses}: declare what is to go as absent, or give \
             `allow_removals: true`"
        ))));
    }
    session.manager.commit(session, &transaction, &plan).map_err(|error| {
        let said = |words| error.output().is_some_and(|output| output.contains(words));
        let not_fetched = ["to fetch", "Error downloading", "Failed to download", "not open"];
        if not_fetched.into_iter().any(said) { blame(error) } else { Failure::Other(error) }
    })?;
    if !losses.is_empty() {
        session.host.also(Step::set("remove", losses).note("allow_removals"));
    }
    Ok(())
}

/// To apt an unknown `name+` means `name`, and to dnf `name-1.2` is a version of it.
fn check_names(transaction: &Transaction, plan: &Plan) -> Result<()> {
    let titles = transaction.targets.iter().map(|target| target.title);
    for title in titles.filter(|title| !plan.installs.iter().any(|name| name == title)) {
        let is_misread = |name: &&String| {
            let rest = title.strip_prefix(name.as_str()).map(str::as_bytes);
            matches!(rest, Some([b'+'] | [b'-', b'0'..=b'9', ..]))
        };
        if let Some(name) = plan.installs.iter().find(is_misread) {
            return Err(Error::new(format!(
                "there is no package of that name, only `{name}`: a version goes in `ensure`"
            )));
        }
    }
    Ok(())
}

/// The packages that `plan` removes and the catalog does not declare absent, as a list in words.
fn undeclared_removals(session: &Session, member: &Member, plan: &Plan) -> String {
    let manager = session.manager;
    let mut declared = super::declared(session.host, member.change.found.provider);
    declared.retain(|(resource, package)| package.is_absent() && !resource.noop);
    let is_declared = |name: &str| {
        let (name, architecture) = manager.split(name);
        declared
            .iter()
            .map(|(it, _)| manager.split(&it.title))
            .any(|(absent, of)| absent == name && (architecture.is_none() || architecture == of))
    };
    let losses = plan.removals.iter().map(String::as_str).filter(|name| !is_declared(name));
    losses.collect::<Vec<_>>().join(", ")
}

fn finish(session: &mut Session, Job { member, file, error }: Job) -> Result<Applied> {
    if let Some(timed_out) = &session.timed_out {
        return Err(timed_out.clone());
    }
    let concluded = conclude(session, &member, error);
    let now = member.package.observe(member.it, session.host).map(|found| found.instances);
    if concluded.is_err() && now.as_ref() != Ok(&member.change.found.instances) {
        session.host.touched();
    }
    file.map(cm_system::fs::remove).transpose()?;
    concluded
}

fn conclude(session: &mut Session, member: &Member, error: Option<Error>) -> Result<Applied> {
    let title = member.it.title;
    let Some(left) = member.remaining(session.host)? else { return Ok(Applied::Done) };
    // After a failure, a hold that was lifted for the change goes back all the same.
    let was_lifted =
        member.change.found.is_held() && member.package.mark == Some(PackageMark::Hold);
    if let Some(held) = left.hold.filter(|_| left.action.is_none() || was_lifted) {
        session.manager.hold(session, title, held)?;
    }
    let Some(left) = member.remaining(session.host)? else { return Ok(Applied::Done) };
    let Some(error) = error else {
        let steps = crate::engine::Change::describe(&left).steps;
        let steps: Vec<String> = steps.iter().map(Step::to_string).collect();
        return Err(Error::new(format!(
            "the package manager reported success, but `{}` is still to do",
            steps.join(", ")
        )));
    };
    let pin =
        left.action.as_ref().and_then(Action::version).filter(|_| member.package.source.is_none());
    let offered = pin.and_then(|_| session.manager.versions(title).ok()).unwrap_or_default();
    if offered.is_empty() || !error.output().is_some_and(is_about_a_version) {
        return Err(error);
    }
    Err(error.context(format_args!("the versions on offer are {}", offered.join(", "))))
}

fn is_about_a_version(output: &str) -> bool {
    output.contains("was not found") || output.contains("No match for argument")
}
