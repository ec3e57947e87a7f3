//! Applies neighbouring packages in one transaction, and falls back to one each.
//!
//! Invariant: a package has succeeded if and only if the database says so afterwards, whatever
//! the package manager's exit status was.

use std::cell::{Cell, OnceCell};
use std::path::{Path, PathBuf};

use cm_catalog::attribute::Line;
use cm_catalog::report::Step;
use cm_catalog::types::{
    ConfigFiles, Kind, Package, PackageEnsure, PackageMark, PackageProvider, ResourceType,
};

use super::bounds::Bounds;
use super::diff::{self, Action, PackageChange};
use super::find;
use super::review::{self, Removals};
use crate::change::Applied;
use crate::converge::Declared;
use crate::error::{Error, Result};
use crate::host::packages::{HoldBack, ManagerSession, Plan, Target, Transaction, Verb, manager};
use crate::host::{Body, Reader, Writer};

const STALE_LISTS: &str = "not all package lists could be refreshed";

#[derive(Clone, Copy)]
pub struct PackageRequest<'a> {
    pub package: &'a Package,
    pub it: &'a Declared<'a>,
    pub change: &'a PackageChange,
}

/// What a run does at most once.
#[derive(Default)]
struct Once {
    /// How refreshing the package lists went.
    refreshed: OnceCell<Result<()>>,
    repaired: Cell<bool>,
}

/// The package's further arguments for the package manager.
pub fn options(package: &Package) -> &[Line] {
    let Package { install_options, uninstall_options, .. } = package;
    let options = if package.is_absent() { uninstall_options } else { install_options };
    options.as_deref().unwrap_or_default()
}

impl PackageRequest<'_> {
    pub fn can_share_with(&self, other: &Self) -> bool {
        let terms = |it: &Self| (it.change.found.provider, it.verb(), it.package.allow_removals);
        terms(self) == terms(other)
            && self.package.configfiles == other.package.configfiles
            && options(self.package) == options(other.package)
    }

    fn verb(&self) -> Verb {
        match self.package.ensure {
            Some(PackageEnsure::Absent) => Verb::Remove,
            Some(PackageEnsure::Purged) => Verb::Purge,
            _ => Verb::Install,
        }
    }

    /// What is still to do, by the database as it is now.
    fn remaining(&self, host: &Reader) -> Result<Option<PackageChange>> {
        diff::diff(self.package, find::observe(self.package, self.it.title, host)?)
    }

    /// Whether a managed service has the package's name, or an edge from it.
    fn has_service(&self, host: &Reader) -> bool {
        let catalog = host.context.catalog();
        let resource = |index: &usize| &catalog.resources[*index];
        let is_own = |index: &usize| std::ptr::eq(resource(index), self.it.resource);
        let is_service = |index: &usize| resource(index).kind() == Kind::Service;
        catalog.edges.iter().any(|it| it.from.iter().any(is_own) && it.to.iter().any(is_service))
            || host.context.managed_services().contains(&format!("{}.service", self.it.title))
    }
}

/// One member on its way through a transaction.
struct PackageJob<'a> {
    member: PackageRequest<'a>,
    file: Option<PathBuf>,
    /// Why the package has dropped out, or the last error of a transaction that it was part of.
    error: Option<Error>,
}

/// Gives a result for each of `group`, whose members can all share a transaction.
pub fn apply(group: &[PackageRequest], host: &mut Writer) -> Vec<Result<Applied>> {
    let Some(first) = group.first() else { return Vec::new() };
    let with_service = group.iter().find(|member| member.has_service(host));
    let installs = first.verb() == Verb::Install;
    let lock_wait = group.iter().filter_map(|it| it.package.lock_wait).max();
    let timeout = group.iter().filter_map(|it| it.package.timeout).max();
    let mut session =
        ManagerSession::new(host, manager(first.change.found.provider), lock_wait, timeout);
    session.hold_back = HoldBack {
        stops: installs,
        all_direct_calls: installs && with_service.is_some(),
        cause: with_service.unwrap_or(first).it.resource.to_string(),
    };
    let changes_packages = group.iter().any(|member| member.change.action.is_some());
    let turn = session.take_turn();
    let repaired =
        turn.and_then(|()| if changes_packages { repair(&mut session, group) } else { Ok(()) });
    if let Err(error) = repaired {
        return vec![Err(error); group.len()];
    }

    let mut jobs: Vec<PackageJob> =
        group.iter().map(|member| start(&mut session, *member)).collect();
    let mut ready: Vec<&mut PackageJob> =
        jobs.iter_mut().filter(|job| job.error.is_none()).collect();
    let together = attempt(&mut session, &ready.iter().map(|job| &**job).collect::<Vec<_>>());
    match (&together, &mut ready[..]) {
        (Ok(()), _) => {}
        (Err(error), [only]) => only.error = Some(error.clone()),
        (Err(_), all) => {
            all.iter_mut().for_each(|job| job.error = attempt(&mut session, &[job]).err())
        }
    }
    mark_manual(&mut session, &mut jobs);
    let results: Vec<_> = jobs.into_iter().map(|job| finish(&mut session, job)).collect();
    if let Err(error) = together
        && error.output().is_some()
        && results.iter().all(Result::is_ok)
    {
        let error = error.with_its_output();
        session.host.messages.warn_of_resource(format!("it is as declared now, although {error}"));
    }
    results
}

/// Keeps from `autoremove`, with one command, those packages that are otherwise as declared.
fn mark_manual(session: &mut ManagerSession, jobs: &mut [PackageJob]) {
    if session.timed_out.is_some() {
        return;
    }
    let (mut names, mut marked) = (Vec::new(), Vec::new());
    for job in jobs {
        if let Ok(Some(PackageChange { action: None, found, .. })) =
            job.member.remaining(session.host)
            && found.is_automatic
        {
            names.push(found.name);
            marked.push(job);
        }
    }
    let Some(provider) = marked.first().map(|job| job.member.change.found.provider) else { return };
    let result = session.manager.mark_manual(session, &names);
    if let Err(error) = session.host.packages().forget_automatic(provider).and(result) {
        marked.into_iter().for_each(|job| job.error = Some(error.clone()));
    }
}

/// apt refuses every change while an earlier one is unfinished.
fn repair(session: &mut ManagerSession, group: &[PackageRequest]) -> Result<()> {
    let Some(provider) = group.first().map(|it| it.change.found.provider) else { return Ok(()) };
    let is_needed = |session: &ManagerSession| {
        session.host.packages().inventory(provider).map(|it| it.needs_repair())
    };
    // The transaction may yet put it right, and says what is wrong if it cannot.
    let stops = std::mem::replace(&mut session.hold_back.stops, true);
    if is_needed(session)? && !session.host.kept::<Once>().repaired.replace(true) {
        let step = Step::action("dpkg --configure --pending");
        let note = match session.manager.repair(session) {
            Ok(()) => "finished what an earlier dpkg had left undone",
            Err(_) => "could not finish what an earlier dpkg had left undone",
        };
        session.host.also(step.note(note));
    }
    // Only a declared package is a reason to install more.
    let is_declared =
        group.iter().any(|it| matches!(it.change.action, Some(Action::Repair { .. })));
    let completed = match is_declared && is_needed(session)? {
        true => install_missing_dependencies(session, provider),
        false => Ok(()),
    };
    session.hold_back.stops = stops;
    completed
}

/// `dpkg --install` leaves a package unpacked if it lacks dependencies. This fails only if they go
/// against the catalog: any other failure is the package's own, in its transaction.
fn install_missing_dependencies(
    session: &mut ManagerSession,
    provider: PackageProvider,
) -> Result<()> {
    let work = Transaction {
        verb: Verb::Install,
        targets: Vec::new(),
        options: &[],
        kept_out: Vec::new(),
        reinstall: false,
        ignore_holds: false,
        replaces_configuration: false,
    };
    let helps = |plan: &Plan| plan.removals.is_empty() && !plan.installs.is_empty();
    let Some(plan) = session.plan(&work).ok().filter(helps) else { return Ok(()) };
    Bounds::of(&work, provider, session.host)?.check(&plan)?;
    if session.manager.commit(session, &work, &plan).is_ok() {
        let names: Vec<&str> = plan.installs.iter().map(|it| it.name.as_str()).collect();
        session.host.also(Step::set("install", names.join(", ")).note("missing dependencies"));
    }
    Ok(())
}

fn start<'a>(session: &mut ManagerSession, member: PackageRequest<'a>) -> PackageJob<'a> {
    let mut job = PackageJob { member, file: None, error: None };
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
        if let Some(answers) = &member.package.responsefile
            && session.host.files().exists(answers)?
        {
            session.manager.preseed(session, answers.as_ref())?;
        }
        if found.is_held() {
            // The hold is lifted for this package alone: a flag would let the transaction change
            // every held one.
            session.manager.hold(session, &found.name, false)?;
        }
        Ok(())
    };
    job.error = prepare().err();
    job
}

/// Copies the package's file to where nobody can swap it, and checks that it is the declared one.
fn fetch(
    session: &mut ManagerSession,
    member: &PackageRequest,
    body: &Body,
    file: &Path,
) -> Result<()> {
    let mut staged = session.host.begin_file(file)?;
    session.host.content().stream_checked(body, member.package.checksum.as_ref(), &mut staged)?;
    staged.commit()?;
    let found = session.manager.inspect(file)?;
    review::check_source(session.manager, member.package, member.it.title, &found)
}

/// If the package lists may be to blame for a failure, refreshes them and tries again.
fn attempt(session: &mut ManagerSession, jobs: &[&PackageJob]) -> Result<()> {
    let once = session.host.kept::<Once>();
    let mut result = transact(session, jobs);
    if matches!(result, Err(Failure::Unresolved(_))) && once.refreshed.get().is_none() {
        let refreshed = once.refreshed.get_or_init(|| session.manager.refresh(session, None));
        // One broken repository need not keep the others from being used.
        result = transact(session, jobs);
        if let (Ok(()), Err(error)) = (&result, refreshed) {
            let error = error.with_its_output();
            session.host.messages.warn_of_resource(format!("{STALE_LISTS}: {error}"));
        }
    }
    result.map_err(|failure| match (failure, once.refreshed.get()) {
        // The reason why a list is stale is likely to be the reason for this failure too.
        (Failure::Unresolved(error), Some(Err(stale))) => {
            let own = error.output().unwrap_or_default();
            let output = format!("{own}\n{STALE_LISTS}: {}", stale.with_its_output());
            error.with_output(output)
        }
        (Failure::Unresolved(error) | Failure::Other(error), _) => error,
    })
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

fn transact(session: &mut ManagerSession, jobs: &[&PackageJob]) -> Result<(), Failure> {
    let Some(PackageJob { member: first, .. }) = jobs.first() else { return Ok(()) };
    let mut transaction = Transaction {
        verb: first.verb(),
        targets: Vec::new(),
        options: options(first.package),
        kept_out: Vec::new(),
        reinstall: false,
        ignore_holds: false,
        replaces_configuration: first.package.configfiles == Some(ConfigFiles::Replace),
    };
    for PackageJob { member, file, .. } in jobs {
        let Some(PackageChange { action: Some(action), found, .. }) =
            member.remaining(session.host)?
        else {
            continue;
        };
        transaction.reinstall |= matches!(action, Action::Repair { unpack_again: true, .. });
        let (version, file) = (action.version().cloned(), file.as_deref());
        transaction.targets.push(Target { name: found.name, version, file });
    }
    if transaction.targets.is_empty() {
        return Ok(());
    }
    session.take_turn()?;
    let installs = transaction.verb == Verb::Install;
    let blame = |error| if installs { Failure::Unresolved(error) } else { Failure::Other(error) };
    let provider = first.change.found.provider;
    let bounds = Bounds::of(&transaction, provider, session.host)?;
    let plan = bounds.solve(&mut transaction, |work| session.plan(work)).map_err(blame)?;
    review::check_names(session.manager, &transaction, &plan)?;
    bounds.check(&plan)?;
    let removals = Removals::of(&plan, &transaction, provider, session.host)?;
    removals.check(first.package)?;
    session.manager.commit(session, &transaction, &plan).map_err(|error| {
        let said = |words| error.output().is_some_and(|output| output.contains(words));
        let not_fetched = ["to fetch", "Error downloading", "Failed to download", "not open"];
        if not_fetched.into_iter().any(said) { blame(error) } else { Failure::Other(error) }
    })?;
    removals.steps().into_iter().for_each(|step| session.host.also(step));
    Ok(())
}

fn finish(
    session: &mut ManagerSession,
    PackageJob { member, file, error }: PackageJob,
) -> Result<Applied> {
    if let Some(timed_out) = &session.timed_out {
        return Err(timed_out.clone());
    }
    let concluded = conclude(session, &member, error);
    let now =
        find::installed(member.package, member.it.title, session.host).map(|found| found.instances);
    if concluded.is_err() && now.as_ref() != Ok(&member.change.found.instances) {
        session.host.touched();
    }
    if let Some(file) = file {
        session.host.delete_file(&file)?;
    }
    concluded
}

fn conclude(
    session: &mut ManagerSession,
    member: &PackageRequest,
    error: Option<Error>,
) -> Result<Applied> {
    let Some(left) = member.remaining(session.host)? else { return Ok(Applied::Done) };
    // After a failure, a hold that was lifted for the change goes back all the same.
    let was_lifted =
        member.change.found.is_held() && member.package.mark == Some(PackageMark::Hold);
    if let Some(held) = left.hold
        && (left.action.is_none() || was_lifted)
    {
        session.manager.hold(session, &left.found.name, held)?;
    }
    let Some(left) = member.remaining(session.host)? else { return Ok(Applied::Done) };
    let Some(error) = error else {
        let steps = crate::converge::Change::describe(&left).steps;
        let steps: Vec<String> = steps.iter().map(Step::to_string).collect();
        let error = Error::new(format!(
            "the package manager reported success, but `{}` is still to do",
            steps.join(", ")
        ));
        return Err(error.with_output(&session.last_output));
    };
    let pin = if member.package.source.is_none() {
        left.action.as_ref().and_then(Action::version)
    } else {
        None
    };
    let options = session.manager.source_options(options(member.package));
    let offered = pin.and_then(|_| session.manager.versions(&left.found.name, &options).ok());
    let offered = offered.unwrap_or_default();
    if offered.is_empty() || !error.output().is_some_and(is_about_a_version) {
        return Err(error);
    }
    Err(error.context(format_args!("the versions on offer are {}", offered.join(", "))))
}

fn is_about_a_version(output: &str) -> bool {
    output.contains("was not found") || output.contains("No match for argument")
}
