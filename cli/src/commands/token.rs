//! `cm token`: what lets a host enrol.

use cm_api::{NameGlob, Period, TokenRequest};

use crate::failure::Outcome;
use crate::listing;
use crate::server::ServerArgs;

/// Make tokens with which hosts enrol
#[derive(clap::Args)]
pub struct Args {
    #[command(subcommand)]
    command: Command,
    #[command(flatten)]
    server: ServerArgs,
}

#[derive(clap::Subcommand)]
enum Command {
    /// Print a new token
    Create {
        /// How many hosts may enrol with the token
        #[arg(long, value_name = "N", default_value_t = 1, value_parser = clap::value_parser!(u32).range(1..))]
        uses: u32,
        /// How long the token lasts, such as 90s, 30m, 12h or 7d
        #[arg(long, value_name = "TIME", default_value = "1h")]
        ttl: Period,
        /// The names that the token may claim: `*` is any characters and `?` any one [default: any]
        #[arg(long, value_name = "GLOB")]
        certname: Option<NameGlob>,
        /// Give the token's nodes a label, which becomes trusted.extensions.K; may be repeated
        #[arg(long = "label", value_name = "K=V", value_parser = label)]
        labels: Vec<(String, String)>,
    },
}

pub fn run(args: Args) -> Outcome {
    let Command::Create { uses, ttl, certname, labels } = args.command;
    let labels = labels.into_iter().collect();
    let request = TokenRequest { uses, ttl_seconds: ttl.0.as_secs(), certname, labels };
    let admin = args.server.connect()?;
    let created = admin.create_token(&request)?;
    if request.certname.is_none() && !admin.is_provisioner() {
        say!("note: this token may claim any unused name; --certname GLOB narrows that");
    }
    listing::print(&format!("{}\n", created.token))
}

pub(super) fn label(text: &str) -> Result<(String, String), &'static str> {
    match text.split_once('=') {
        Some((key, value)) if !key.is_empty() => Ok((key.into(), value.into())),
        _ => Err("a label is KEY=VALUE, such as role=web"),
    }
}
