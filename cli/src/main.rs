//! `cm`: the commands of operators and module authors. Data goes to stdout and talk to stderr.

#[macro_use]
mod talk;

mod commands;
mod embedded;
mod failure;
mod help;
mod listing;
mod modules;
mod puppet_repo;
mod pushing;
mod remote_nodes;
mod selection;
mod server;
mod snippet;
mod target;

use std::process::ExitCode;

use clap::{CommandFactory, FromArgMatches, Parser};

/// Configuration management: Hiera data and modules in, hosts in a declared state out.
#[derive(Parser)]
#[command(name = "cm", version)]
struct Cli {
    #[command(subcommand)]
    command: commands::Command,
}

fn main() -> ExitCode {
    // In a run, the usual exit code of a usage error would mean "there were changes".
    let is_a_run =
        std::env::args_os().nth(1).is_some_and(|name| name == "agent" || name == "apply")
            || std::env::args_os().any(|flag| flag == "--detailed-exitcodes");
    let matches = help::with_groups(Cli::command()).try_get_matches();
    match matches.and_then(|matches| Cli::from_arg_matches(&matches)) {
        Ok(cli) => cli.command.run().unwrap_or_else(|failure| failure.report()),
        Err(error) if is_a_run => cm_agent::program::usage(&error),
        Err(error) => error.exit(),
    }
}
