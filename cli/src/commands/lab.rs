//! `cm lab`: rehearse a control repo on throwaway hosts.

use std::ffi::OsString;
use std::io::{IsTerminal, Read};
use std::os::unix::process::CommandExt;
use std::path::{Path, PathBuf};
use std::process::{ExitCode, Stdio};

use cm_catalog::NodeName;
use cm_lab::{Config, Error, Lab, Node, Programs, Site, System};
use cm_system::command::Status;

use crate::failure::{Failure, Outcome};
use crate::{listing, modules, talk};

/// Rehearse a control repo on the throwaway hosts of its lab.yaml (needs root)
#[derive(clap::Args)]
pub struct Args {
    /// The control repo
    #[arg(long, value_name = "DIR", default_value = ".", global = true)]
    repo: PathBuf,
    #[command(subcommand)]
    action: Action,
}

#[derive(clap::Subcommand)]
enum Action {
    /// Boot the nodes, and a node `server` that serves the repo
    Up,
    /// Deploy the repo as it is now, and run the agents side by side
    Run(RunArgs),
    /// Run a command as root in a node, with its input, output and exit code; 125 is cm's own failure
    Exec {
        node: String,
        /// The command and its arguments [default: a shell]
        #[arg(trailing_var_arg = true, allow_hyphen_values = true)]
        command: Vec<OsString>,
    },
    /// Run a command of this machine on the lab's network, where the server is `localhost`
    Connect {
        /// The command and its arguments
        #[arg(required = true, trailing_var_arg = true, allow_hyphen_values = true)]
        command: Vec<OsString>,
    },
    /// Boot a blank node that lab.yaml does not have. Nothing enrols it
    Add {
        node: NodeName,
        /// debian-11, debian-12, debian-13 or debian-sid [default: the lab's system]
        #[arg(long)]
        system: Option<System>,
    },
    /// Destroy one node
    Remove { node: String },
    /// List the nodes
    Status,
    /// Silently drop all traffic to and from a node
    Cut { node: String },
    /// Undo `cut`
    Heal { node: String },
    /// Reboot a node, and wait until it is back
    Reboot { node: String },
    /// Destroy the nodes. Their image is kept
    Down,
}

#[derive(clap::Args)]
struct RunArgs {
    /// Only these nodes
    #[arg(value_name = "NODE")]
    nodes: Vec<String>,
    /// Change nothing, and show what would change
    #[arg(long)]
    noop: bool,
    /// Exit 0 for no change, 2 for changes, 4 for failures, 6 for both, 1 if a node had no run
    #[arg(long)]
    detailed_exitcodes: bool,
    /// Run one node after another
    #[arg(long)]
    serial: bool,
    /// Afterwards enable and start cm-agent.service, so that `cm run` reaches the nodes
    #[arg(long, conflicts_with = "noop")]
    start_daemons: bool,
    /// More flags for cm-agent
    #[arg(last = true, value_name = "AGENT-FLAG")]
    flags: Vec<OsString>,
}

pub fn run(args: Args) -> Outcome {
    let code = match args.action {
        // The agent fails with 1 too, as its exit code 2 means changes.
        Action::Run(_) => 1,
        // `env` and `timeout` fail with 125 too, so that it is not taken for the command's own.
        Action::Exec { .. } | Action::Connect { .. } => 125,
        _ => 2,
    };
    act(&args.repo, args.action).map_err(|failure| failure.exit_code(code))
}

fn act(repo: &Path, action: Action) -> Outcome {
    // Only `up` and `run` read lab.yaml, so the other commands work even if it has a mistake.
    let known_as = repo.canonicalize().or_else(|_| std::path::absolute(repo))?;
    let find = || Lab::find(&known_as);
    let lab = || find()?.ok_or(Error::Down);
    match action {
        Action::Up => {
            let programs = Programs::beside_current_exe()?;
            let site = Site::up(config(repo)?, &programs, &talk::line)?;
            list(site.lab())?;
            say!("the lab is up: `cm lab run --noop` shows what the agents would do");
        }
        Action::Run(args) => return run_agents(&Site::find(config(repo)?)?, &args),
        Action::Exec { node, command } => return Err(exec(&lab()?.node(&node)?, command)),
        Action::Connect { command } => {
            return Err(lab()?.node(cm_lab::SERVER)?.connected(&command)?.exec().into());
        }
        Action::Add { node, system } => {
            lab()?.add(node, system, &talk::line)?;
            list(&lab()?)?;
        }
        Action::Remove { node } => {
            if !lab()?.remove(&node)? {
                say!("the lab has no node `{node}`");
            }
        }
        Action::Status => list(&lab()?)?,
        Action::Cut { node } => lab()?.node(&node)?.cut()?,
        Action::Heal { node } => lab()?.node(&node)?.heal()?,
        Action::Reboot { node } => lab()?.node(&node)?.reboot()?,
        Action::Down => match find()? {
            Some(lab) => lab.down().map(|()| say!("the lab is down"))?,
            None => say!("the lab was not up"),
        },
    }
    Ok(ExitCode::SUCCESS)
}

/// The lab's server can fetch nothing, so it takes the modules that are installed in the repo.
fn config(repo: &Path) -> Outcome<Config> {
    let mut config = Config::read(repo)?;
    modules::installed(repo)?;
    for (path, dir) in modules::project(repo)?.paths_outside() {
        config.share_with_server(path, &dir);
    }
    Ok(config)
}

fn list(lab: &Lab) -> Outcome<()> {
    let row = |node: &Node| {
        let state = match node.is_running() {
            true if node.is_cut() => "cut",
            true => "running",
            false => "stopped",
        };
        [
            node.name().to_string(),
            node.address().to_string(),
            state.to_owned(),
            node.system().to_string(),
        ]
    };
    let table =
        listing::table(["NODE", "ADDRESS", "STATE", "SYSTEM"], lab.nodes()?.iter().map(row));
    listing::print(&table).map(drop)
}

/// Returns only if the command cannot take this process's place.
fn exec(node: &Node, mut command: Vec<OsString>) -> Failure {
    if command.first().is_some_and(|first| first == "--") {
        command.remove(0);
    }
    if command.is_empty() {
        command.push("bash".into());
    }
    if std::io::stdin().is_terminal()
        && let Ok(terminal) = std::env::var("TERM")
    {
        command.splice(..0, ["env".into(), format!("TERM={terminal}").into()]);
    }
    node.command(&command).map_or_else(Failure::from, |mut command| command.exec().into())
}

fn run_agents(site: &Site, args: &RunArgs) -> Outcome {
    let nodes = site.agents(&args.nodes)?;
    if !site.server()?.command(&["cm", "deploy"])?.stdin(Stdio::null()).status()?.success() {
        return Ok(ExitCode::FAILURE);
    }
    let mut codes = Vec::new();
    for batch in nodes.chunks(if args.serial { 1 } else { nodes.len().max(1) }) {
        std::thread::scope(|scope| {
            let runs: Vec<_> =
                batch.iter().map(|node| scope.spawn(|| run_agent(site, node, args))).collect();
            for (node, run) in batch.iter().zip(runs) {
                let (code, output) =
                    run.join().unwrap_or_else(|panic| std::panic::resume_unwind(panic))?;
                let lines: String = output.lines().map(|line| format!("  {line}\n")).collect();
                listing::print(&format!("{}\n{lines}", node.name()))?;
                codes.push(code);
            }
            Outcome::Ok(())
        })?;
    }
    let no_run = codes.iter().any(|code| !matches!(code, 0 | 2 | 4 | 6));
    Ok(if no_run { 1 } else { codes.into_iter().fold(0, |all, code| all | code) }.into())
}

/// Returns the agent's exit code, and both of its streams in the order that it wrote them.
fn run_agent(site: &Site, node: &Node, args: &RunArgs) -> Outcome<(u8, String)> {
    site.wait_for_daemon(node)?;
    let mut line = site.agent_line(node)?;
    if args.noop {
        line.push("--noop".into());
    }
    if args.detailed_exitcodes {
        line.push("--detailed-exitcodes".into());
    }
    line.extend(args.flags.iter().cloned());
    let (mut reader, writer) = std::io::pipe()?;
    let mut child = node
        .command(&line)?
        .stdin(Stdio::null())
        .stdout(writer.try_clone()?)
        .stderr(writer)
        .spawn()?;
    let mut output = Vec::new();
    reader.read_to_end(&mut output)?;
    let code = Status::from(child.wait()?).exit_code();
    let mut output = String::from_utf8_lossy(&output).into_owned();
    if args.start_daemons && site.is_enrolled(node)? {
        site.start_daemon(node)?;
        output.push_str("cm-agent.service is running\n");
    }
    Ok((code, output))
}
