//! `cm-load`: many agents' requests from one process, for bench/run. Each command prints its result
//! as JSON, and fails if a single answer is wrong.

mod fleet;
mod idle;
mod load;
mod visit;

use std::path::{Path, PathBuf};

use clap::Parser;
use fleet::Fleet;
use visit::Visit;

type Result<T> = std::result::Result<T, Box<dyn std::error::Error>>;

#[derive(Parser)]
enum Command {
    /// Enrol each node with cm-server, and keep its identity
    Enrol {
        #[command(flatten)]
        fleet: fleet::Args,
        #[arg(long)]
        token: String,
    },
    /// Visit the server as one node after another, each on a new connection
    Run {
        #[command(flatten)]
        fleet: fleet::Args,
        visit: Visit,
        #[arg(long)]
        visits: usize,
        /// How many visits are under way at once
        #[arg(long)]
        at_once: usize,
    },
    /// Wait for an order as each node's daemon, and answer it
    Idle {
        #[command(flatten)]
        fleet: fleet::Args,
    },
    /// Only stat and read a tree and dpkg's status file: the least that a run could do
    Floor { root: PathBuf },
}

fn main() -> Result<()> {
    let runtime = || tokio::runtime::Builder::new_current_thread().enable_all().build();
    let result = match Command::parse() {
        Command::Enrol { fleet, token } => runtime()?.block_on(fleet.enrol(&token))?.into(),
        Command::Run { fleet, visit, visits, at_once } => {
            runtime()?.block_on(load::run(&Fleet::read(fleet)?, visit, visits, at_once))?
        }
        Command::Idle { fleet } => runtime()?.block_on(idle::run(&Fleet::read(fleet)?))?.into(),
        Command::Floor { root } => (read(&root)? + read("/var/lib/dpkg/status".as_ref())?).into(),
    };
    println!("{result}");
    Ok(())
}

fn read(path: &Path) -> Result<usize> {
    let found = path.symlink_metadata()?;
    if found.is_dir() {
        return path.read_dir()?.map(|entry| read(&entry?.path())).sum();
    }
    Ok(if found.is_file() { std::fs::read(path)?.len() } else { 0 })
}
