//! `cm run`: has daemons run now.

use cm_api::{NameGlob, NodeFilter};
use cm_catalog::NodeName;
use cm_client::Admin;

use crate::failure::{Failure, Outcome};
use crate::listing;
use crate::pushing::{self, PushArgs};
use crate::selection::Selection;
use crate::server::ServerArgs;

/// Have nodes' daemons run now, and wait for them; exits 0 if every run succeeded, and 1 if not
#[derive(clap::Args)]
pub struct Args {
    /// Names, or patterns such as 'web*'. Nodes run in this order, and then by name
    #[arg(value_name = "NODE")]
    names: Vec<NameGlob>,
    /// Print the results as JSON, once all are in
    #[arg(long)]
    json: bool,
    #[command(flatten)]
    selection: Selection,
    #[command(flatten)]
    pace: PushArgs,
    #[command(flatten)]
    server: ServerArgs,
}

pub fn run(args: Args) -> Outcome {
    let filter = args.selection.filter(Vec::new());
    if filter.is_empty() && args.names.is_empty() {
        let hint = "give names, a flag such as --class, or '*' for every node";
        return Err(Failure::new("no nodes are named").hint(hint));
    }
    let admin = args.server.connect()?;
    let push = args.pace.push(&admin, select(&admin, &args.names, &filter)?, args.json)?;
    if args.json {
        listing::print_json(&push)?;
    }
    Ok(pushing::exit_code(&push))
}

/// Finds the nodes to run. A name that matches no node is an error, so that a typing mistake starts
/// no run.
fn select(admin: &Admin, names: &[NameGlob], filter: &NodeFilter) -> Outcome<Vec<NodeName>> {
    /// A query takes only so many conditions.
    const NAMES_AT_ONCE: usize = 100;
    let matching = |filter: &NodeFilter| -> Outcome<Vec<NodeName>> {
        let nodes = admin.nodes_matching(filter)?.into_iter();
        Ok(nodes.filter(|node| !node.revoked).map(|node| node.name).collect())
    };
    let mut named = Vec::new();
    for names in names.chunks(NAMES_AT_ONCE) {
        let found = matching(&NodeFilter { names: names.to_vec(), ..NodeFilter::default() })?;
        for name in names {
            let before = named.len();
            named.extend(found.iter().filter(|node| name.matches(node)).cloned());
            if named.len() == before {
                let message = format!("no node is enrolled as {}, or it is revoked", name.as_str());
                return Err(Failure::new(message).hint("`cm nodes` lists them"));
            }
        }
    }
    if filter.is_empty() {
        return Ok(named);
    }
    let mut selected = matching(filter)?;
    if !names.is_empty() {
        named.retain(|node| selected.binary_search(node).is_ok());
        selected = named;
    }
    if selected.is_empty() {
        let hint =
            "`cm nodes` takes the same flags, and knows a node's classes and facts once it has run";
        return Err(Failure::new("no node fits the selection").hint(hint));
    }
    Ok(selected)
}
