//! `cron`: one job of a user's crontab.

mod crontab;
mod plan;

use std::path::Path;

use cm_catalog::types::{Cron, ResourceType};

use super::accounts::AccountDatabase;
use super::entries::EntryChange;
use crate::change::Applied;
use crate::converge::{Converge, Declared};
use crate::error::{Error, Result};
use crate::host::{Reader, SharedFile, SimulatedHost, Writer};

/// This file exists where the `cron` package of Debian and Ubuntu is installed. The two limits
/// below are those of that cron alone.
const DEBIANS_CRON: &str = "/var/lib/dpkg/info/cron.list";
const DEBIANS_LONGEST_COMMAND: usize = 998;
const DEBIANS_MOST_LINES: usize = 10_000;

impl Converge for Cron {
    /// The state is `None` if there can be no job to remove.
    type State = Option<SharedFile>;
    type Change = EntryChange;

    const EDITS_SHARED_FILE: bool = true;

    fn observe(&self, it: &Declared, host: &Reader) -> Result<Option<SharedFile>> {
        let user = self.user();
        let crontab = || match AccountDatabase::of(host).user(user)? {
            Some(_) => host.shared_files().crontab(user),
            None => Err(Error::missing(format!("there is no user `{user}`: declare it"))),
        };
        if self.is_absent() {
            return match crontab() {
                Err(error) if error.is_missing() => Ok(None),
                crontab => crontab.map(Some),
            };
        }
        check_command(self.command.as_deref().unwrap_or_default().trim(), host)?;
        warn_of_other_users(user, it, host);
        crontab().map(Some)
    }

    fn diff(&self, it: &Declared, crontab: Option<SharedFile>) -> Result<Option<EntryChange>> {
        let Some(crontab) = crontab else { return Ok(None) };
        let plan = plan::plan(self, it.title, &crontab.lines())?;
        Ok(plan.map(|plan| plan.for_file(crontab)))
    }

    fn apply(&self, _: &Declared, change: &EntryChange, host: &mut Writer) -> Result<Applied> {
        host.edit_file(&change.edit).map(|()| Applied::Done)
    }

    fn simulate(&self, _: &Declared, change: &EntryChange, host: &mut SimulatedHost) {
        if change.edit.lines_after() > DEBIANS_MOST_LINES && Path::new(DEBIANS_CRON).exists() {
            return host.fail(Error::new(format!(
                "this cron takes a crontab of at most {DEBIANS_MOST_LINES} lines"
            )));
        }
        host.edit_file(&change.edit);
    }
}

fn check_command(command: &str, host: &Reader) -> Result<()> {
    // A real run leaves this check to `crontab` itself.
    if host.context.is_noop()
        && command.len() > DEBIANS_LONGEST_COMMAND
        && Path::new(DEBIANS_CRON).exists()
    {
        return Err(Error::new(format!(
            "this cron takes a command of at most {DEBIANS_LONGEST_COMMAND} bytes: put it in a script"
        )));
    }
    // A `%` may well start the command's input, but not in a format such as that of `date +%F`.
    if ["+%", "\"%", "'%"].iter().any(|format| command.contains(format)) {
        host.messages
            .warn_of_resource("cron cuts its command off at a `%`: write `\\%` instead".into());
    }
    Ok(())
}

/// A job whose `user` has changed goes on running for the old one too, until it is removed there.
fn warn_of_other_users(user: &str, it: &Declared, host: &Reader) {
    if it.resource.is_sensitive("user") {
        return;
    }
    let still_has_job = |other: &String| {
        let has_job = |crontab: SharedFile| !crontab::named(&crontab.lines(), it.title).is_empty();
        other != user && host.shared_files().crontab(other).is_ok_and(has_job)
    };
    let mut users = host.context.declared_earlier(it.resource).values().to_vec();
    users.retain(still_has_job);
    for other in &users {
        host.messages.warn_of_resource(format!(
            "it is still in the crontab of `{other}` too: remove it with `crontab -u {other} -e`"
        ));
    }
    users.push(user.to_owned());
    host.context.remember_declared(it.resource, users);
}
