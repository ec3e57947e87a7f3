//! `cm operator`: named credentials, each with one role.

use std::path::PathBuf;
use std::process::ExitCode;

use clap::builder::{PossibleValuesParser, TypedValueParser};
use cm_api::{AdminConfig, Certificate, NameGlob, Operator, OperatorRequest, Role, Scope};
use cm_client::Admin;
use jiff::Timestamp;

use crate::failure::{Failure, Outcome};
use crate::listing;
use crate::server::ServerArgs;

/// Manage operators' credentials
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
        /// Who the credential is for
        name: String,
        /// What the credential may do
        #[arg(long, value_parser = role())]
        role: Role,
        /// The names that a provisioner may make tokens for and retire
        #[arg(long, value_name = "GLOB", required_if_eq("role", "provisioner"))]
        certname: Option<NameGlob>,
        /// A label that all of a provisioner's nodes get; may be repeated
        #[arg(long = "label", value_name = "K=V", value_parser = super::token::label, requires = "certname")]
        labels: Vec<(String, String)>,
        /// Write the credential to this new file, which only its owner can read [default: print it]
        #[arg(long, short, value_name = "FILE")]
        output: Option<PathBuf>,
    },
    /// List the credentials that were made
    List {
        /// Print JSON
        #[arg(long)]
        json: bool,
    },
    /// Renew the credential in use, and take up a new CA. Its file is rewritten, and its key stays
    Renew,
    /// Lock a credential out at once, and void the tokens that it made
    Revoke {
        /// The name that the credential was made with
        name: String,
    },
}

pub fn run(args: Args) -> Outcome {
    let admin = args.server.connect()?;
    match args.command {
        Command::Create { name, role, certname, labels, output } => {
            let scope =
                certname.map(|certname| Scope { certname, labels: labels.into_iter().collect() });
            create(&admin, &args.server, &OperatorRequest { name, role, scope }, output)
        }
        Command::List { json: true } => listing::print_json(&admin.operators()?),
        Command::List { json: false } => {
            let rows = admin.operators()?.into_iter().map(row);
            listing::print(&listing::table(["NAME", "ROLE", "STATE", "EXPIRES", "SCOPE"], rows))
        }
        Command::Renew => renew(admin, &args.server),
        Command::Revoke { name } => {
            match admin.revoke_operator(&name)?.serials[..] {
                [] => say!("{name} was already revoked"),
                _ => say!("revoked {name}"),
            }
            Ok(ExitCode::SUCCESS)
        }
    }
}

fn role() -> impl TypedValueParser<Value = Role> {
    PossibleValuesParser::new(Role::OF_OPERATORS.map(Role::as_str)).try_map(|it| it.parse::<Role>())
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
    // The file is opened first, as the server gives the key only once.
    let file = output.map(cm_system::fs::stage).transpose()?;
    let (own, url) = server.read()?;
    let created = admin.create_operator(request)?;
    let (certificate, key) = (created.certificate, created.key);
    let text = serde_yaml::to_string(&AdminConfig {
        server: url.to_string(),
        ca: created.ca,
        certificate,
        key,
        ..own
    })?;
    let (role, until) = (request.role.as_str(), created.expires.strftime("%F"));
    say!("{} has the role {role} at {url} until {until}", request.name);
    let Some(mut file) = file else { return listing::print(&text) };
    file.append(text.as_bytes())?;
    file.commit_new()?;
    Ok(ExitCode::SUCCESS)
}

fn renew(mut admin: Admin, server: &ServerArgs) -> Outcome {
    let path = server.config_file().ok_or_else(|| Failure::new("no server is configured"))?;
    let before = server.read()?.0;
    let renewed = admin.renew()?;
    let expires = Certificate::from_pem(&renewed.certificate)?.not_after;
    // The file is rewritten only if it changed, as a server's own admin.yaml must keep its owner.
    if *renewed != before {
        cm_system::fs::write(path.canonicalize()?, serde_yaml::to_string(renewed)?, 0o600)?;
    }
    // A rotation waits until the server has seen the new certificate in use.
    server.connect()?.renew()?;
    say!("{} is valid until {}", path.display(), expires.strftime("%F"));
    Ok(ExitCode::SUCCESS)
}

fn row(operator: Operator) -> [String; 5] {
    let state = match operator.revoked {
        true => "revoked",
        false if operator.expires < Timestamp::now() => "expired",
        false => "valid",
    };
    [
        operator.name,
        operator.role.as_str().to_owned(),
        state.to_owned(),
        operator.expires.strftime("%F").to_string(),
        operator.scope.map(|scope| scope.to_string()).unwrap_or_default(),
    ]
}
