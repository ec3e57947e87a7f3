//! One file for each command: its `Args`, and a `run` that takes them.

mod apply;
mod audit;
mod ca;
mod certificate;
mod compile;
mod dashboard;
mod deploy;
mod environments;
mod facts;
mod init;
mod lab;
mod lookup;
mod module;
mod nodes;
mod operator;
mod plan;
mod reports;
mod resources;
mod rollout;
mod run;
mod secret;
mod token;
mod types;
mod validate;
mod write_manual;

use crate::failure::Outcome;

#[derive(clap::Subcommand)]
pub enum Command {
    Facts(facts::Args),
    Agent(Box<cm_agent::program::Args>),
    Audit(audit::Args),
    Ca(ca::Args),
    Certificate(certificate::Args),
    Dashboard(dashboard::Args),
    Deploy(deploy::Args),
    Environments(environments::Args),
    Plan(plan::Args),
    Lab(lab::Args),
    Lookup(lookup::Args),
    Module(module::Args),
    Nodes(nodes::Args),
    Operator(operator::Args),
    Reports(reports::Args),
    Resources(resources::Args),
    Run(run::Args),
    Rollout(rollout::Args),
    Secret(secret::Args),
    Token(token::Args),
    Init(init::Args),
    Compile(compile::Args),
    Apply(apply::Args),
    Validate(validate::Args),
    Types(types::Args),
    #[command(hide = true)]
    WriteManual(write_manual::Args),
}

impl Command {
    pub fn run(self) -> Outcome {
        match self {
            Self::Facts(args) => facts::run(args),
            Self::Agent(args) => Ok(cm_agent::program::run(&args)),
            Self::Audit(args) => audit::run(args),
            Self::Ca(args) => ca::run(args),
            Self::Certificate(args) => certificate::run(args),
            Self::Dashboard(args) => dashboard::run(args),
            Self::Deploy(args) => deploy::run(args),
            Self::Environments(args) => environments::run(args),
            Self::Plan(args) => plan::run(args),
            Self::Lab(args) => lab::run(args),
            Self::Lookup(args) => lookup::run(args),
            Self::Module(args) => module::run(args),
            Self::Operator(args) => operator::run(args),
            Self::Nodes(args) => nodes::run(args),
            Self::Reports(args) => reports::run(args),
            Self::Resources(args) => resources::run(args),
            Self::Run(args) => run::run(args),
            Self::Rollout(args) => rollout::run(args),
            Self::Secret(args) => secret::run(args),
            Self::Token(args) => token::run(args),
            Self::Init(args) => init::run(args),
            Self::Apply(args) => apply::run(args),
            Self::Compile(args) => compile::run(args),
            Self::Validate(args) => validate::run(args),
            Self::Types(args) => types::run(args),
            Self::WriteManual(args) => write_manual::run(args),
        }
    }
}
