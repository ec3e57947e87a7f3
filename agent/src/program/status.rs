//! `cm-agent status`: what the state directory says. It takes no lock and asks no server.

use cm_catalog::NodeName;
use cm_client::Servers;
use cm_diagnostic::Diagnostic;
use jiff::Timestamp;

use super::{print, tell};
use crate::session::records::{Disabled, LastRun, Record};
use crate::session::{Cache, Failure, NodeIdentity, Result, Settings, Spool, server_of};

#[derive(serde::Serialize)]
struct Status {
    node: NodeName,
    server: Option<Servers>,
    certificate_expires: Timestamp,
    disabled: Option<Disabled>,
    last_run: Option<LastRun>,
    has_cached_catalog: bool,
    spooled_reports: usize,
}

pub fn show(settings: &Settings, json: bool) -> Result<()> {
    let dir = &settings.state_dir;
    let identity = NodeIdentity::load(dir)?.ok_or_else(|| {
        Diagnostic::error(format!(
            "this host is not enrolled: {} has no certificate",
            dir.display()
        ))
        .hint("`cm-agent enrol --server URL --token TOKEN` enrols it")
    })?;
    let status = Status {
        node: identity.name,
        server: server_of(settings),
        certificate_expires: identity.certificate.not_after,
        disabled: Disabled::read(dir)?,
        last_run: LastRun::read(dir).unwrap_or_else(|failure| {
            tell(format_args!("warning: {}", failure.summary()));
            None
        }),
        has_cached_catalog: Cache::of(dir).exists(),
        spooled_reports: Spool::of(dir).count(),
    };
    if json {
        print(serde_json::to_string_pretty(&status).map_err(|e| Failure::new(e.to_string()))?);
    } else {
        rows(status).iter().for_each(|(label, text)| print(format_args!("{label:<12} {text}")));
    }
    Ok(())
}

fn rows(status: Status) -> Vec<(&'static str, String)> {
    let mut rows = vec![("node", status.node.to_string())];
    rows.extend(status.server.map(|server| ("server", server.to_string())));
    rows.push(("certificate", format!("valid until {}", status.certificate_expires)));
    rows.extend(status.disabled.map(|disabled| ("disabled", disabled.to_string())));
    match status.last_run {
        None => rows.push(("last run", "never".into())),
        Some(run) => {
            let noop = if run.noop { " (noop)" } else { "" };
            rows.push(("last run", format!("{}{noop} at {:.0}", run.status, run.started)));
            rows.push(("", run.summary));
            rows.extend(
                run.cached_catalog.map(|why| ("", format!("from the cached catalog: {why}"))),
            );
            rows.extend(run.revision.map(|revision| ("revision", revision)));
        }
    }
    if status.spooled_reports > 0 {
        rows.push(("reports", format!("{} waiting for the server", status.spooled_reports)));
    }
    rows
}
