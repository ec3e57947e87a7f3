//! `cm facts`: what this host would tell a server about itself.

use std::path::PathBuf;

use cm_agent::facts::{self, Settings};
use cm_catalog::Facts;
use cm_diagnostic::{Diagnostic, did_you_mean};
use cm_lookup::Secrets;
use serde_json::Value;

use crate::failure::{Failure, Outcome};

/// Print this host's facts, in a form that `--facts` takes
///
/// Exits 1 if a named fact does not exist.
#[derive(clap::Args)]
pub struct Args {
    /// Only these facts, such as `os.release.major`. One alone prints just its value
    #[arg(value_name = "FACT")]
    names: Vec<String>,
    /// Print JSON instead of YAML
    #[arg(long, short)]
    json: bool,
    /// Also run the `facts.d` of this control repo's modules
    #[arg(long, value_name = "DIR")]
    repo: Option<PathBuf>,
    /// Read these settings instead of /etc/cm/facts.yaml
    #[arg(long, value_name = "FILE")]
    settings: Option<PathBuf>,
}

pub fn run(args: Args) -> Outcome {
    let settings = args.settings.map_or_else(Settings::of_host, cm_system::settings::read)?;
    if let Some(repo) = args.repo.as_ref().filter(|repo| !repo.is_dir()) {
        return Err(Failure::new(format!("--repo {} is not a directory", repo.display())));
    }
    let modules =
        args.repo.as_deref().map(crate::modules::fact_dirs).transpose()?.unwrap_or_default();
    let gathered = facts::gather_with(&settings, &modules);
    let warnings: Vec<_> = gathered.warnings.into_iter().map(Diagnostic::warning).collect();
    crate::snippet::print(&warnings, None);

    let all = Value::Object(gathered.facts);
    let shown = match &args.names[..] {
        [] => all,
        [name] => find(&all, name)?.clone(),
        names => {
            let named = names.iter().map(|name| Ok((name.clone(), find(&all, name)?.clone())));
            named.collect::<Outcome<Facts>>()?.into()
        }
    };
    let text = match &shown {
        _ if args.json => format!("{shown:#}\n"),
        Value::String(text) => format!("{text}\n"),
        Value::Array(_) | Value::Object(_) => {
            cm_lookup::yaml::to_yaml(&(&shown).into(), Secrets::Show)
        }
        scalar => format!("{scalar}\n"),
    };
    crate::listing::print(&text)
}

fn find<'a>(all: &'a Value, name: &str) -> Outcome<&'a Value> {
    let (mut value, mut rest) = (all, name);
    loop {
        // Keys have dots too, as in `mountpoints./srv/www.old`, so the longest that exists is meant.
        let ends = std::iter::once(rest.len()).chain(rest.rmatch_indices('.').map(|(at, _)| at));
        let child = |key: &str| value.get(key).or_else(|| value.get(key.parse::<usize>().ok()?));
        let mut splits = ends.map(|end| rest.split_at(end));
        match splits.find_map(|(key, tail)| Some((child(key)?, tail.strip_prefix('.')))) {
            Some((found, None)) => return Ok(found),
            Some((found, Some(tail))) => (value, rest) = (found, tail),
            None => break,
        }
    }
    let known = value.as_object().into_iter().flat_map(Facts::keys).map(String::as_str);
    let hint = did_you_mean(rest.split('.').next().unwrap_or(rest), known);
    let error = Diagnostic::error(format!("this host has no fact `{name}`"))
        .hint(hint.unwrap_or_else(|| "`cm facts` prints them all".into()));
    Err(Failure::from(error).exit_code(1))
}
