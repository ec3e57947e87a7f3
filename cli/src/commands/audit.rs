//! `cm audit`: who did what.

use cm_api::{AuditEntry, AuditQuery, Period};
use jiff::Timestamp;

use crate::failure::Outcome;
use crate::listing;
use crate::server::ServerArgs;

/// Show who deployed, signed, revoked, ran and resumed what, newest first
#[derive(clap::Args)]
pub struct Args {
    /// Only what this operator did
    #[arg(long, value_name = "NAME")]
    actor: Option<String>,
    /// Only this action, such as node.revoke, or all of one kind, such as node
    #[arg(long)]
    action: Option<String>,
    /// Only what was done to this node, environment, module or operator
    #[arg(long, value_name = "NAME")]
    subject: Option<String>,
    /// Only this far back, such as 12h or 7d
    #[arg(long, value_name = "TIME")]
    since: Option<Period>,
    /// At most this many entries
    #[arg(long, value_name = "N", default_value_t = 100)]
    limit: usize,
    /// Print JSON
    #[arg(long)]
    json: bool,
    #[command(flatten)]
    server: ServerArgs,
}

pub fn run(args: Args) -> Outcome {
    let Args { actor, action, subject, since, limit, json, server } = args;
    let since = since.and_then(|period| Timestamp::now().checked_sub(period.0).ok());
    let query = AuditQuery { actor, action, subject, since, ..AuditQuery::default() };
    let entries = server.connect()?.audit(&query, limit)?;
    if json {
        return listing::print_json(&entries);
    }
    let rows =
        entries.into_iter().map(|AuditEntry { time, actor, action, subject, detail, .. }| {
            [format!("{time:.0}"), actor, action, subject, detail]
        });
    listing::print(&listing::table(["TIME", "ACTOR", "ACTION", "SUBJECT", "DETAIL"], rows))
}
