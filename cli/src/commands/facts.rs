//! `cm facts`: what this host would tell a server about itself, or what a node has told it.

use std::path::PathBuf;

use cm_agent::facts::{self, Settings};
use cm_api::{MissingFact, NodeFilter, find_fact};
use cm_catalog::{Facts, NodeName, printable, printable_lines};
use cm_client::Admin;
use cm_diagnostic::{Diagnostic, did_you_mean};
use cm_value::Secrets;
use serde_json::Value;

use crate::failure::{Failure, Outcome};
use crate::listing;
use crate::server::ServerArgs;
use crate::target::ServerRecord;

/// Print this host's facts, or those that the server has of a node, in a form that `--facts` takes
///
/// Exits 1 if a named fact does not exist.
#[derive(clap::Args)]
#[command(override_usage = "cm facts [OPTIONS] [NODE] [FACT]...")]
pub struct Args {
    /// Only these facts, such as `os.release.major`. For a single fact, just its value is printed.
    /// If this host has no fact of the first name, that name is taken for a node
    #[arg(value_name = "FACT")]
    names: Vec<String>,
    /// The node, for a name that could be taken for a fact
    #[arg(long, value_name = "NAME", conflicts_with_all = ["repo", "settings"])]
    node: Option<NodeName>,
    /// Print JSON instead of YAML
    #[arg(long, short)]
    json: bool,
    /// Also run the `facts.d` of this control repo's modules
    #[arg(long, value_name = "DIR")]
    repo: Option<PathBuf>,
    /// Read these settings instead of /etc/cm/facts.yaml
    #[arg(long, value_name = "FILE")]
    settings: Option<PathBuf>,
    #[command(flatten)]
    server: ServerArgs,
}

pub fn run(args: Args) -> Outcome {
    if let Some(node) = &args.node {
        let all = of_node(&args.server.connect()?, node)?;
        return show(node.as_str(), &all, &args.names, args.json);
    }
    let (all, warnings) = of_this_host(&args)?;
    if let Some((first, names)) = args.names.split_first()
        && let Err(missing) = find_fact(&all, first)
        && let Ok(node) = first.parse::<NodeName>()
        && args.repo.is_none()
        && args.settings.is_none()
    {
        let no_fact = no_such_fact("this host", first, &missing);
        let all = of_node(&server_of(&node, &args.server, no_fact)?, &node)?;
        return show(node.as_str(), &all, names, args.json);
    }
    crate::snippet::print(&warnings, None);
    show("this host", &all, &args.names, args.json)
}

fn of_this_host(args: &Args) -> Outcome<(Value, Vec<Diagnostic>)> {
    let settings =
        args.settings.clone().map_or_else(Settings::of_host, cm_system::settings::read)?;
    if let Some(repo) = args.repo.as_ref().filter(|repo| !repo.is_dir()) {
        return Err(Failure::new(format!("--repo {} is not a directory", repo.display())));
    }
    let modules =
        args.repo.as_deref().map(crate::modules::fact_dirs).transpose()?.unwrap_or_default();
    let gathered = facts::gather_with(&settings, &modules);
    Ok((gathered.facts.into(), gathered.warnings.into_iter().map(Diagnostic::warning).collect()))
}

/// Connects to the server, and fails unless it knows the node. The error then mentions both
/// meanings, since the name may be a mistyped fact.
fn server_of(node: &NodeName, server: &ServerArgs, no_fact: Diagnostic) -> Outcome<Admin> {
    let neither = |why: &str| Failure::from(no_fact.clone().note(why));
    if server.config_file().is_none() {
        let why = "for a node of that name, set CM_CONFIG or --config to a server's admin.yaml";
        return Err(neither(why).exit_code(1));
    }
    let mut filter = NodeFilter::default();
    filter.add("name", node.as_str()).map_err(Failure::new)?;
    match server.connect().and_then(|admin| Ok((admin.nodes_matching(&filter)?, admin))) {
        Ok((found, _)) if found.is_empty() => {
            Err(neither("and the server has no node of that name").exit_code(1))
        }
        Ok((_, admin)) => Ok(admin),
        Err(failure) => Err(neither(&format!(
            "and the server cannot be asked for a node of that name: {}",
            failure.into_first().message
        ))),
    }
}

fn of_node(admin: &Admin, node: &NodeName) -> Outcome<Value> {
    let mut detail = admin.node(node)?;
    let saved = Some(ServerRecord::of(&detail)).filter(|it| *it != ServerRecord::default());
    if let Some(facts) = &mut detail.facts {
        // A fact of that name is the node's own claim, and must not pass for the server's record.
        facts.shift_remove(ServerRecord::KEY);
        facts.extend(saved.map(|it| (ServerRecord::KEY.to_owned(), serde_json::json!(it))));
    }
    detail.facts.map(Value::Object).ok_or_else(|| {
        Failure::new(format!("{node} has sent no facts yet"))
            .hint("it sends them with each run, a noop one too")
            .exit_code(1)
    })
}

fn show(whose: &str, all: &Value, names: &[String], json: bool) -> Outcome {
    let find = |name: &String| match find_fact(all, name) {
        Ok(value) => Ok(value.clone()),
        Err(missing) => Err(Failure::from(no_such_fact(whose, name, &missing)).exit_code(1)),
    };
    let shown = match names {
        [] => all.clone(),
        [name] => find(name)?,
        names => {
            let named = names.iter().map(|name| Ok((name.clone(), find(name)?)));
            named.collect::<Outcome<Facts>>()?.into()
        }
    };
    let text = match &shown {
        _ if json => return listing::print_json(&shown),
        Value::String(text) => format!("{text}\n"),
        Value::Array(_) | Value::Object(_) => {
            cm_value::yaml::to_yaml(&(&shown).into(), Secrets::Show)
        }
        scalar => format!("{scalar}\n"),
    };
    listing::print(&printable_lines(&text))
}

fn no_such_fact(whose: &str, name: &str, missing: &MissingFact) -> Diagnostic {
    let known =
        missing.within.as_object().into_iter().flat_map(Facts::keys).map(|key| printable(key));
    let hint = did_you_mean(missing.rest.split('.').next().unwrap_or(missing.rest), known);
    Diagnostic::error(format!("{whose} has no fact `{name}`"))
        .hint(hint.unwrap_or_else(|| "leave the name out to see them all".into()))
}
