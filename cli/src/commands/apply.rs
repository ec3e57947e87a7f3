//! `cm apply`: compiles a catalog and applies it to this host, with no server.

use std::io::{self, Write};
use std::path::PathBuf;
use std::process::ExitCode;

use cm_agent::change::Sign;
use cm_agent::engine;
use cm_agent::engine::{Finished, Observer};
use cm_agent::host::ContentSource;
use cm_agent::options::{Coordination, RunArgs};
use cm_agent::output::{self, Console};
use cm_agent::state::{self, StateDir};
use cm_catalog::NodeName;
use cm_catalog::attribute::Blob;
use cm_catalog::report::Event;
use cm_compiler::Snapshot;

use crate::failure::{Failure, Outcome};
use crate::target::{NodeArgs, RepoArgs};

/// The exit code of an error. Other commands use 2, which with `--detailed-exitcodes` would mean
/// "changed".
const NO_RUN: u8 = 1;

/// Bring this host to the state that a control repo declares, without a server
#[derive(clap::Args)]
#[command(mut_arg("facts", |it| it.help("The node's facts, as JSON or YAML [default: this host's]")))]
pub struct Args {
    #[command(flatten)]
    repo: RepoArgs,
    /// The certificate name to compile for [default: this host's full name]
    #[arg(long = "node", value_name = "NAME")]
    name: Option<NodeName>,
    #[command(flatten)]
    node: NodeArgs,
    /// Where the run lock, owed restarts and backups are kept
    #[arg(long, value_name = "DIR", default_value = state::DEFAULT_DIR)]
    state_dir: PathBuf,
    #[command(flatten)]
    run: RunArgs,
    /// Print the run's report as JSON, in place of the lines of changes
    #[arg(long)]
    json: bool,
}

pub fn run(args: Args) -> Outcome {
    apply(args).map_err(|failure| failure.exit_code(NO_RUN))
}

fn apply(args: Args) -> Outcome {
    let snapshot = args.repo.load()?;
    let target = args.node.target(args.name, &args.repo, None)?;
    let is_enrolled = args.state_dir.join("ssl/cert.pem").exists();
    if is_enrolled && target.labels.is_empty() && snapshot.mentions_labels() {
        let hint = "give those that the server has for it with `--label`";
        crate::snippet::print(&[crate::target::labels_unknown("this host", hint)], None);
    }
    let compiled = snapshot.compile(&target.node()).map_err(|errors| args.repo.failure(errors))?;
    let catalog = cm_catalog::Catalog { warnings: compiled.warnings, ..compiled.catalog };
    let state = StateDir::lock(&args.state_dir)?;
    let mut options = args.run.options(cm_agent::options::stop_on_signals()?);
    options.coordination = Coordination::Alone;
    let observer: &mut dyn Observer = if args.json { &mut Silent } else { &mut Console };
    let Finished { report, own_restart, .. } =
        engine::apply(&catalog, &Modules(&snapshot), &state, &options, observer);
    Console.finish(&report);
    if args.json {
        crate::listing::print_json(&report)?;
    }
    if !report.errors.is_empty() {
        return Err(Failure::all(report.errors));
    }
    if let Some(restart) = own_restart {
        restart.request(&state).map_err(|error| Failure::new(error.to_string()))?;
    }
    Ok(ExitCode::from(output::exit_code(&report, args.run.detailed_exitcodes)))
}

struct Silent;

impl Observer for Silent {
    fn event(&mut self, _: &Event, _: Sign, _: Option<&str>) {}
}

struct Modules<'a>(&'a Snapshot);

impl ContentSource for Modules<'_> {
    fn fetch(&self, blob: &Blob, into: &mut dyn Write) -> io::Result<()> {
        let file = self.0.blobs().find(|file| file.blob == *blob);
        let file = file.ok_or_else(|| io::Error::other("no module has it"))?;
        io::copy(&mut file.open()?, into).map(drop)
    }
}
