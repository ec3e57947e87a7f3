//! `cm`: the commands of operators and module authors. Data goes to stdout and talk to stderr.

mod admin;
mod commands;
mod failure;
mod listing;
mod snippet;

use std::process::ExitCode;

use clap::Parser;

/// Configuration management: Hiera data and modules in, hosts in a declared state out.
#[derive(Parser)]
#[command(name = "cm", version)]
struct Cli {
    #[command(subcommand)]
    command: commands::Command,
}

fn main() -> ExitCode {
    Cli::parse().command.run().unwrap_or_else(|failure| failure.report())
}
