//! `cm module`: one file for each subcommand, with its `Args` and a `run` that takes them.

mod add;
mod doc;
mod install;
mod local;
mod new;
mod outdated;
mod pack;
mod publish;
mod remove;
mod search;
mod show;
mod test;
mod update;
mod yank;

use crate::failure::Outcome;

/// Write, test, publish and install modules
#[derive(clap::Args)]
pub struct Args {
    #[command(subcommand)]
    command: Command,
}

#[derive(clap::Subcommand)]
enum Command {
    New(new::Args),
    Test(test::Args),
    Doc(doc::Args),
    Pack(pack::Args),
    Publish(publish::Args),
    Yank(yank::Args),
    Search(search::Args),
    Show(show::Args),
    Add(add::Args),
    Remove(remove::Args),
    Install(install::Args),
    Update(update::Args),
    Outdated(outdated::Args),
}

pub fn run(args: Args) -> Outcome {
    match args.command {
        Command::New(args) => new::run(args),
        Command::Test(args) => test::run(args),
        Command::Doc(args) => doc::run(args),
        Command::Pack(args) => pack::run(args),
        Command::Publish(args) => publish::run(args),
        Command::Yank(args) => yank::run(args),
        Command::Search(args) => search::run(args),
        Command::Show(args) => show::run(args),
        Command::Add(args) => add::run(args),
        Command::Remove(args) => remove::run(args),
        Command::Install(args) => install::run(args),
        Command::Update(args) => update::run(args),
        Command::Outdated(args) => outdated::run(args),
    }
}
