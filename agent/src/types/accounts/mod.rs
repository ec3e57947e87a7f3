//! Users, groups and their keys. Accounts are read through NSS and changed only by the shadow
//! tools, which know the host's locks, caches and defaults.

mod authorized_key;
mod database;
mod group;
mod user;

use std::ffi::OsStr;

use cm_system::command::Command;
pub(super) use database::AccountDatabase;

use crate::error::{Error, Result};
use crate::host::Writer;

/// Runs a shadow tool. Its output is hidden if the resource has a secret, so `causes` gives the
/// meaning of its exit codes in cm's own words.
fn run_tool(
    host: &mut Writer,
    tool: &str,
    arguments: &[impl AsRef<OsStr>],
    causes: &[(i32, &str)],
) -> Result<()> {
    let output = host.run(Command::new(tool).args(arguments))?;
    if output.success() {
        host.touched();
        return Ok(());
    }
    let error = Error::command(tool, &output);
    Err(match causes.iter().find(|(code, _)| i32::from(output.status.exit_code()) == *code) {
        Some((_, cause)) => error.context(cause),
        None => error,
    })
}

/// `--name=value`, if there is a value.
fn option(name: &str, value: Option<impl ToString>) -> Option<String> {
    value.map(|value| format!("--{name}={}", value.to_string()))
}

fn switch(name: &str, on: bool) -> Option<String> {
    if on { Some(format!("--{name}")) } else { None }
}
