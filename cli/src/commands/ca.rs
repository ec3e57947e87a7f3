//! `cm ca`: the certificates of nodes, and the CA itself.

use std::process::ExitCode;

use cm_api::{Approval, CaStatus, Expiring, KeyState, NodeKey};
use cm_catalog::{Digest, NodeName};
use cm_client::Admin;

use crate::failure::{Failure, Outcome};
use crate::listing;
use crate::server::ServerArgs;

/// Sign and revoke the certificates of nodes, and look after the CA
#[derive(clap::Args)]
pub struct Args {
    #[command(subcommand)]
    command: Command,
    #[command(flatten)]
    server: ServerArgs,
}

#[derive(clap::Subcommand)]
enum Command {
    /// List the hosts that wait to be signed
    List {
        /// Also list the nodes that have a certificate
        #[arg(long)]
        all: bool,
        /// Print JSON
        #[arg(long)]
        json: bool,
    },
    /// Sign the certificate request of a host
    Sign {
        /// The name that the host asks for
        #[arg(required_unless_present = "all")]
        node: Option<NodeName>,
        /// Sign only if the host's key has this fingerprint, which `cm-agent enrol` prints there
        #[arg(long, value_name = "SHA256")]
        fingerprint: Option<Digest>,
        /// Sign every host that waits, unless its name is in conflict
        #[arg(long, conflicts_with_all = ["node", "fingerprint"])]
        all: bool,
        /// Give the node a label, which becomes trusted.extensions.K; may be repeated
        #[arg(long = "label", value_name = "K=V", value_parser = super::token::label)]
        labels: Vec<(String, String)>,
    },
    /// Drop the requests for a name, and revoke its certificate
    Clean {
        /// The node's name
        node: NodeName,
        /// Drop only the request with this key, and revoke nothing
        #[arg(long, value_name = "SHA256")]
        fingerprint: Option<Digest>,
    },
    /// Lock a node out at once, and free its name
    Revoke {
        /// The node's name
        node: NodeName,
    },
    /// Show the CA, what its rotation waits for, and what is about to expire
    Status {
        /// Print JSON
        #[arg(long)]
        json: bool,
    },
    /// Print the CA's fingerprint, for `cm-agent --ca-fingerprint`
    Fingerprint,
    /// Print the certificate revocation list, in PEM
    Crl,
    /// Replace the CA, without enrolling any node again
    #[command(subcommand)]
    Rotate(Rotate),
    /// Revoke every copy of admin.yaml, and have each server write a new one in its state directory
    ReplaceAdmin,
}

#[derive(clap::Subcommand)]
enum Rotate {
    /// Make the next CA, and trust both
    Start,
    /// Drop the old CA, if everyone has moved to the new one
    Finish {
        /// Finish anyway, and lock out the nodes and operators that have not moved
        #[arg(long)]
        force: bool,
    },
}

pub fn run(args: Args) -> Outcome {
    let admin = args.server.connect()?;
    match args.command {
        Command::List { all, json } => return list(&admin, all, json),
        Command::Status { json: true } => return listing::print_json(&admin.ca_status()?),
        Command::Status { json: false } => return listing::print(&describe(admin.ca_status()?)),
        Command::Crl => return listing::print(&admin.crl()?),
        Command::Fingerprint => {
            let newest = admin.ca_status()?.authorities.pop();
            let newest = newest.ok_or_else(|| Failure::new("the server names no CA"))?;
            return listing::print(&format!("{}\n", newest.fingerprint));
        }
        Command::Sign { node, fingerprint, all: _, labels } => {
            let chosen = match node {
                Some(node) => vec![(node, fingerprint)],
                None => waiting(&admin)?,
            };
            for (node, fingerprint) in chosen {
                let approval = Approval { fingerprint, labels: labels.iter().cloned().collect() };
                say!("signed {node}, with the key {}", admin.sign(&node, &approval)?.fingerprint);
            }
        }
        Command::Clean { node, fingerprint } => {
            let cleaned = admin.clean(&node, fingerprint)?;
            match cleaned.requests {
                0 => {}
                1 => say!("dropped the request for {node}"),
                count => say!("dropped {count} requests for {node}"),
            }
            if !cleaned.serials.is_empty() {
                say!("revoked {node}");
            }
        }
        Command::Revoke { node } => match admin.revoke(&node)?.serials[..] {
            [] => say!("{node} was already revoked"),
            _ => say!("revoked {node}"),
        },
        Command::Rotate(Rotate::Start) => {
            listing::print(&describe(admin.start_rotation()?))?;
        }
        Command::Rotate(Rotate::Finish { force }) => {
            listing::print(&describe(admin.finish_rotation(force)?))?;
            say!("the old CA is no longer trusted; take a backup, as older ones do not fit now");
        }
        Command::ReplaceAdmin => {
            admin.replace_admin()?;
            say!("the server wrote a new admin.yaml, and no copy of an old one works now");
        }
    }
    Ok(ExitCode::SUCCESS)
}

fn waiting(admin: &Admin) -> Outcome<Vec<(NodeName, Option<Digest>)>> {
    let (waiting, conflicts): (Vec<_>, Vec<_>) =
        admin.signing_requests()?.into_iter().partition(|it| it.state == KeyState::Waiting);
    for NodeKey { name, fingerprint, .. } in conflicts {
        say!("warning: {name} has several keys, so {fingerprint} is left alone");
    }
    if waiting.is_empty() {
        say!("nothing waits to be signed");
    }
    Ok(waiting.into_iter().map(|it| (it.name, Some(it.fingerprint))).collect())
}

fn list(admin: &Admin, all: bool, json: bool) -> Outcome {
    let mut keys = admin.signing_requests()?;
    if all {
        keys.extend(admin.node_keys()?);
    }
    if json {
        return listing::print_json(&keys);
    }
    if keys.iter().any(|key| key.state == KeyState::Conflict) {
        say!("note: in a conflict, another key has that name or asks for it too");
    }
    let rows = keys.into_iter().map(|NodeKey { name, state, fingerprint, since, .. }| {
        [name.to_string(), state.to_string(), listing::ago(since), fingerprint.to_string()]
    });
    listing::print(&listing::table(["NAME", "STATE", "SINCE", "FINGERPRINT"], rows))
}

fn describe(status: CaStatus) -> String {
    let CaStatus { authorities, waiting_for, expiring, shared } = status;
    let count = authorities.len();
    let rows = authorities.into_iter().zip(1..).map(|(ca, number)| {
        let state = if number == count { "current" } else { "outgoing" };
        [ca.name, state.into(), ca.expires.strftime("%F").to_string(), ca.fingerprint.to_string()]
    });
    let mut text = listing::table(["CA", "STATE", "EXPIRES", "FINGERPRINT"], rows);
    if count > 1 && waiting_for.is_empty() {
        text += "\nEveryone has moved to the new CA: `cm ca rotate finish` drops the old one.\n";
    }
    text += &section("The rotation waits for:", waiting_for);
    text += &section("Expired, or about to:", expiring);
    if !shared.is_empty() {
        text += "\nSeveral machines use the certificate of:\n";
        text.extend(shared.iter().map(|node| format!("{node}\n")));
    }
    text
}

fn section(title: &str, holders: Vec<Expiring>) -> String {
    if holders.is_empty() {
        return String::new();
    }
    let rows = holders.into_iter().map(|it| [it.kind, it.name, format!("{:.0}", it.expires)]);
    format!("\n{title}\n{}", listing::table(["KIND", "NAME", "EXPIRES"], rows))
}
