//! `cm operator`: credentials that may do less than admin.yaml.

use std::path::PathBuf;
use std::process::ExitCode;

use cm_catalog::api::{AdminConfig, Operator, OperatorRequest};
use jiff::Timestamp;

use crate::admin::{Admin, ServerArgs};
use crate::failure::{Failure, Outcome};
use crate::listing;

/// Make, list and revoke credentials that may do less than admin.yaml
#[derive(clap::Args)]
pub struct Args {
    #[command(subcommand)]
    command: Command,
    #[command(flatten)]
    server: ServerArgs,
}

#[derive(clap::Subcommand)]
enum Command {
    /// Make a credential, which lasts a year and is used like admin.yaml
    Create {
        /// Who it is for
        name: String,
        /// What it may do: a publisher may publish modules and read the registry
        #[arg(long, value_parser = ["publisher"])]
        role: String,
        /// Write it to this new file, for its owner alone [default: print it]
        #[arg(long, short, value_name = "FILE")]
        output: Option<PathBuf>,
    },
    /// List the credentials that were made
    List {
        /// Print JSON
        #[arg(long)]
        json: bool,
    },
    /// Lock a credential out at once
    Revoke {
        /// The name that it was made with
        name: String,
    },
}

pub fn run(args: Args) -> Outcome {
    let admin = Admin::connect(&args.server)?;
    match args.command {
        Command::Create { name, role, output } => {
            create(&admin, &args.server, &OperatorRequest { name, role }, output)
        }
        Command::List { json: true } => listing::print_json(&admin.operators()?),
        Command::List { json: false } => {
            let rows = admin.operators()?.into_iter().map(row);
            listing::print(&listing::table(["NAME", "ROLE", "STATE", "EXPIRES"], rows))
        }
        Command::Revoke { name } => {
            match admin.revoke_operator(&name)?.serials[..] {
                [] => eprintln!("{name} was already revoked"),
                _ => eprintln!("revoked {name}"),
            }
            Ok(ExitCode::SUCCESS)
        }
    }
}

fn create(
    admin: &Admin,
    server: &ServerArgs,
    request: &OperatorRequest,
    output: Option<PathBuf>,
) -> Outcome {
    if let Some(taken) = output.as_ref().filter(|path| path.symlink_metadata().is_ok()) {
        return Err(Failure::new(format!("{} already exists", taken.display())));
    }
    // First, as the key cannot be had a second time.
    let file = output.map(cm_system::fs::stage).transpose()?;
    let (own, url) = server.read()?;
    let created = admin.create_operator(request)?;
    let (certificate, key) = (created.certificate, created.key);
    let text =
        serde_yaml::to_string(&AdminConfig { server: url.to_string(), certificate, key, ..own })?;
    eprintln!("{} may publish to {url} until {}", request.name, created.expires.strftime("%F"));
    let Some(mut file) = file else { return listing::print(&text) };
    file.append(text.as_bytes())?;
    file.commit_new()?;
    Ok(ExitCode::SUCCESS)
}

fn row(operator: Operator) -> [String; 4] {
    let state = match operator.revoked {
        true => "revoked",
        false if operator.expires < Timestamp::now() => "expired",
        false => "valid",
    };
    [operator.name, operator.role, state.to_owned(), operator.expires.strftime("%F").to_string()]
}
