//! What a run does about the command that a killed run left behind.

use cm_catalog::without_credentials;

use super::{Observer, writer};
use crate::error::{Error, Result};
use crate::host::Reader;

/// Waits for that command. An error means that it may still be running, so the run must not go on.
pub(super) fn settle(host: &Reader, observer: &mut dyn Observer) -> Result<()> {
    let Some(abandoned) = host.abandoned_command()? else { return Ok(()) };
    let command = format!("the command of {}", without_credentials(&abandoned.resource));
    let Some(mut writer) = writer(host) else {
        if abandoned.survivor.is_some() {
            host.messages
                .warn(format!("{command} is still running, and a real run would wait for it"));
        }
        return Ok(());
    };
    if let Some(survivor) = &abandoned.survivor {
        observer.waiting(&format!(
            "waiting for {command} (process {}), which an earlier run left behind",
            survivor.id()
        ));
        let context = |error: Error| error.context(format_args!("{command} is still running"));
        writer.wait_for_command(survivor).map_err(context)?;
        if host.context.is_stopping() {
            return Ok(());
        }
    }
    // The resource's guards or observer decide whether the command is run again.
    host.messages.warn(format!("an earlier run ended during {command}, whose result is not known"));
    writer.forget_abandoned();
    Ok(())
}
