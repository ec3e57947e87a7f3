//! `cm-agent enrol`: all that a host needs after its package.

use std::path::Path;
use std::sync::Arc;
use std::time::{Duration, Instant};

use cm_api::Code;
use cm_diagnostic::Diagnostic;
use cm_system::command::Command;

use super::tell;
use crate::host::systemd;
use crate::session::{Result, ServerLink, Settings};
use crate::state::StateDir;

const UNIT: &str = "cm-agent.service";
const PACKAGED_UNIT: &str = "/usr/lib/systemd/system/cm-agent.service";
const ASK_AGAIN: Duration = Duration::from_secs(2);

/// On a host that is enrolled, the command only checks that the server agrees, so it can be
/// repeated.
pub fn run(settings: &Settings, start_service: bool, wait: Duration) -> Result<()> {
    let state = StateDir::lock_within(&settings.state_dir, settings.request_timeout)?;
    let link = admitted_within(settings, wait)?;
    tell(format_args!("enrolled as {}", link.identity.name));
    drop(state);
    if !start_service || !Path::new(PACKAGED_UNIT).exists() {
        return Ok(());
    }
    let mut enable = Command::new("systemctl").args(["enable", UNIT]);
    // In an image that is being built, the service starts with the first boot.
    if systemd::is_booted() {
        enable = enable.arg("--now");
    }
    enable.run_checked().map_err(|error| {
        Diagnostic::error(error.to_string()).hint(format!("`journalctl -u {UNIT}` may say why"))
    })?;
    tell(format_args!("{UNIT} is enabled; `journalctl -fu cm-agent` follows its runs"));
    Ok(())
}

fn admitted_within(settings: &Settings, wait: Duration) -> Result<ServerLink<'_>> {
    let (started, mut has_told) = (Instant::now(), false);
    loop {
        let link = ServerLink::open(settings, Arc::default());
        match link.and_then(|mut link| link.confirm().map(|()| link)) {
            Err(failure)
                if failure.code() == Some(Code::AwaitingSignature) && started.elapsed() < wait =>
            {
                if !std::mem::replace(&mut has_told, true) {
                    for waiting in &failure.diagnostics {
                        std::iter::once(&waiting.message).chain(&waiting.hint).for_each(tell);
                    }
                }
                std::thread::sleep(ASK_AGAIN);
            }
            done => return done,
        }
    }
}
