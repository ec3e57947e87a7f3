//! `cm certificate`: the certificates of services, and the named CAs that sign them.

use std::path::{Path, PathBuf};
use std::process::ExitCode;

use cm_api::{
    CaImport, CaRotation, CaRotationStep, HeldCertificate, NamedCa, NamedCaKeyState, Period,
    ServiceCertificate,
};
use cm_catalog::NodeName;
use cm_catalog::types::CaName;
use cm_client::Admin;
use cm_diagnostic::Diagnostic;
use jiff::Timestamp;

use crate::failure::{Failure, Outcome};
use crate::listing;
use crate::server::ServerArgs;

/// Look after the certificates of services, and the named CAs that sign them
#[derive(clap::Args)]
pub struct Args {
    #[command(subcommand)]
    command: Command,
    #[command(flatten)]
    server: ServerArgs,
}

#[derive(clap::Subcommand)]
enum Command {
    /// List the latest certificate of each node and path, the first to expire first
    List {
        /// Only the certificates that expire within this time, such as 14d
        #[arg(long, value_name = "TIME")]
        expiring: Option<Period>,
        /// Print JSON
        #[arg(long)]
        json: bool,
    },
    /// Take a certificate that is no longer used off the list. This does not revoke it
    Forget {
        /// The node that has the certificate
        node: NodeName,
        /// The certificate's path on that node
        path: String,
    },
    /// List, show, import and rotate the named CAs
    #[command(subcommand)]
    Ca(CaCommand),
}

#[derive(clap::Subcommand)]
enum CaCommand {
    /// List the named CAs and their keys
    List {
        /// Print JSON
        #[arg(long)]
        json: bool,
    },
    /// Print the certificates to trust for a CA, in PEM
    Show {
        /// The CA's name
        name: CaName,
    },
    /// Have a CA use an existing key. If it has one already, this starts a rotation
    Import {
        /// The CA's name
        name: CaName,
        /// The CA's certificate in PEM, followed by any CAs above it that nodes are to trust too
        #[arg(long, value_name = "FILE")]
        certificate: PathBuf,
        /// The CA's key in PEM, with no passphrase
        #[arg(long, value_name = "FILE")]
        key: PathBuf,
    },
    /// Replace a CA's key, in three steps. Let its nodes run twice after each
    Rotate {
        /// The CA's name
        name: CaName,
        /// The step to take
        step: Step,
        /// Take the step even if some nodes have not followed the one before
        #[arg(long)]
        force: bool,
    },
}

#[derive(Clone, Copy, clap::ValueEnum)]
enum Step {
    /// Make a new key, which nodes trust beside the old one
    Start,
    /// Have the new key sign, so that nodes get new certificates
    Switch,
    /// Drop the old key, so that nodes stop trusting it
    Finish,
    /// Take back the last step: have the old key sign again, or drop the new one
    Undo,
}

pub fn run(args: Args) -> Outcome {
    let admin = args.server.connect()?;
    match args.command {
        Command::List { expiring, json } => {
            let mut all = admin.service_certificates()?;
            if let Some(Period(within)) = expiring {
                all.retain(|it| it.expires < Timestamp::now() + within);
            }
            if json {
                return listing::print_json(&all);
            }
            let header = ["NODE", "PATH", "CA", "EXPIRES", "NAMES"];
            listing::print(&listing::table(header, all.into_iter().map(certificate_row)))
        }
        Command::Forget { node, path } => {
            admin.forget_certificate(&HeldCertificate { node, path })?;
            say!("it is off the list, and stays valid until it expires");
            Ok(ExitCode::SUCCESS)
        }
        Command::Ca(command) => ca(&admin, command),
    }
}

fn ca(admin: &Admin, command: CaCommand) -> Outcome {
    let changed = match command {
        CaCommand::List { json: true } => return listing::print_json(&admin.named_cas()?),
        CaCommand::List { json: false } => {
            let rows = admin.named_cas()?.into_iter().flat_map(key_rows);
            let header = ["CA", "POLICY", "KEY", "EXPIRES", "FINGERPRINT"];
            return listing::print(&listing::table(header, rows));
        }
        CaCommand::Show { name } => return show(admin, &name),
        CaCommand::Import { name, certificate, key } => {
            let given = CaImport { certificate: read(&certificate)?, key: read(&key)? };
            admin.import_named_ca(&name, &given)?
        }
        CaCommand::Rotate { name, step, force } => {
            let step = match step {
                Step::Start => CaRotationStep::Start,
                Step::Switch => CaRotationStep::Switch,
                Step::Finish => CaRotationStep::Finish,
                Step::Undo => CaRotationStep::Undo,
            };
            admin.rotate_named_ca(&name, &CaRotation { step, force })?
        }
    };
    say_next_step(&changed);
    Ok(ExitCode::SUCCESS)
}

fn show(admin: &Admin, name: &CaName) -> Outcome {
    let keys = admin.named_cas()?.into_iter().filter(|ca| ca.name == **name).flat_map(|ca| ca.keys);
    let pem: String = keys.map(|key| key.certificate).collect();
    if pem.is_empty() {
        let error = Diagnostic::error(format!("there is no CA {name} that has a key"));
        return Err(error.hint("a CA gets its key when it first signs, or by an import").into());
    }
    listing::print(&pem)
}

fn say_next_step(NamedCa { name, has_policy, keys }: &NamedCa) {
    let has = |state| keys.iter().any(|key| key.state == state);
    let then = format!("once its nodes have run twice: cm certificate ca rotate {name}");
    if has(NamedCaKeyState::Next) {
        say!("{name} has a new key, which does not sign yet\n{then} switch");
    } else if has(NamedCaKeyState::Previous) {
        say!("{name} signs with its new key, and the old one is still trusted\n{then} finish");
    } else if *has_policy {
        say!("{name} has one key, and signs with it");
    } else {
        say!("{name} has its key, and signs once site.yaml has rules for it");
    }
}

fn read(path: &Path) -> Outcome<String> {
    std::fs::read_to_string(path)
        .map_err(|error| Failure::new(format!("cannot read {} as PEM: {error}", path.display())))
}

fn date(time: Timestamp) -> String {
    time.strftime("%F").to_string()
}

fn certificate_row(it: ServiceCertificate) -> [String; 5] {
    [it.node.to_string(), it.path, it.ca, date(it.expires), it.names.join(" ")]
}

fn key_rows(ca: NamedCa) -> Vec<[String; 5]> {
    let policy = if ca.has_policy { "site.yaml" } else { "none" };
    let row = |key: &str, expires, fingerprint| {
        [ca.name.clone(), policy.into(), key.into(), expires, listing::short(fingerprint)]
    };
    if ca.keys.is_empty() {
        return vec![row("not made yet", "-".into(), None)];
    }
    let keys = ca.keys.iter();
    keys.map(|it| row(&it.state.to_string(), date(it.expires), Some(&it.fingerprint))).collect()
}
