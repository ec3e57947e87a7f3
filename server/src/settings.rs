//! Flags and the settings file. A flag beats the file.

use std::collections::{BTreeMap, BTreeSet};
use std::net::{IpAddr, Ipv4Addr, SocketAddr};
use std::num::NonZeroUsize;
use std::path::PathBuf;
use std::time::Duration;

use cm_catalog::NodeName;
use cm_catalog::api::{DEFAULT_PORT, Period};
use cm_diagnostic::Diagnostic;
use cm_lookup::{Access, Keys, Outside};
use serde::Deserialize;

use crate::Context;
use crate::environment::PRODUCTION;

const DEFAULT_FILE: &str = "/etc/cm/server.yaml";
const DEFAULT_STATE_DIR: &str = "/var/lib/cm-server";
const DAY: u64 = 86_400;

/// Compiles catalogs and serves them to enrolled nodes
///
/// The first start makes the CA, the server's certificate, the database and STATE/admin.yaml,
/// which `cm` reads through --config or CM_CONFIG.
#[derive(Debug, clap::Parser)]
#[command(name = "cm-server", version)]
pub struct Args {
    /// The settings file [default: /etc/cm/server.yaml, if it exists]
    #[arg(long, value_name = "FILE")]
    config: Option<PathBuf>,
    /// The control repo, served as the environment `production` [default: .]
    #[arg(long, value_name = "DIR")]
    repo: Option<PathBuf>,
    /// Where the CA, the database and served content are kept [default: /var/lib/cm-server]
    #[arg(long, value_name = "DIR")]
    state_dir: Option<PathBuf>,
    /// The address to serve on; port 0 takes a free one [default: 0.0.0.0:8140]
    #[arg(long, value_name = "ADDR:PORT")]
    listen: Option<SocketAddr>,
    /// A name or address by which agents reach this server; may be repeated
    #[arg(long = "name", value_name = "DNS-OR-IP")]
    names: Vec<String>,
    /// The database, as sqlite:PATH [default: STATE/cm.db]
    #[arg(long, value_name = "URL")]
    database: Option<String>,
    /// Deploy edits to the repo once they settle, for development
    #[arg(long)]
    watch: bool,
    /// Write the man page and completions below this directory, for packaging
    #[arg(long, value_name = "SHARE", hide = true)]
    pub(crate) write_manual: Option<PathBuf>,
}

#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
struct File {
    repo: Option<PathBuf>,
    state_dir: Option<PathBuf>,
    listen: Option<SocketAddr>,
    names: Vec<String>,
    database: Option<String>,
    watch: bool,
    stale_after: Option<Period>,
    keep_reports: Option<Period>,
    certificate_lifetime: Option<Period>,
    compile_threads: Option<NonZeroUsize>,
    compile_queue: Option<u16>,
    environments: BTreeMap<String, Grants>,
}

/// What an environment may read outside its repo.
#[derive(Debug, Default, Clone, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Grants {
    pub data_dirs: Vec<PathBuf>,
    /// Without a list, the keys are those that hiera.yaml names.
    eyaml_keys: Option<Vec<PathBuf>>,
}

impl Grants {
    pub fn access(&self) -> Access {
        Access {
            outside: Outside::Dirs(self.data_dirs.clone()),
            keys: self.eyaml_keys.clone().map_or(Keys::AsNamed, Keys::Granted),
        }
    }
}

pub struct Settings {
    pub repo: PathBuf,
    pub state_dir: PathBuf,
    pub listen: SocketAddr,
    /// Those that the operator gave, in lower case.
    pub names: BTreeSet<String>,
    pub database: PathBuf,
    pub watch: bool,
    pub stale_after: Duration,
    pub keep_reports: Duration,
    pub certificate_lifetime: Duration,
    pub compile_threads: usize,
    pub compile_queue: usize,
    pub grants: Grants,
}

impl Settings {
    pub fn resolve(args: Args) -> Result<Self, Diagnostic> {
        let file = match &args.config {
            Some(path) => cm_system::settings::read(path),
            None => {
                cm_system::settings::read_if_present(DEFAULT_FILE).map(Option::unwrap_or_default)
            }
        };
        let mut file: File = file.map_err(|error| Diagnostic::error(error.to_string()))?;
        let grants = file.environments.remove(PRODUCTION).unwrap_or_default();
        if let Some(name) = file.environments.keys().next() {
            let message =
                format!("the settings name the environment `{name}`, which does not exist");
            return Err(Diagnostic::error(message).hint("a directory is served as `production`"));
        }
        let state_dir = args.state_dir.or(file.state_dir).unwrap_or(DEFAULT_STATE_DIR.into());
        let state_dir = std::path::absolute(state_dir).context("cannot use the state directory")?;
        let names = if args.names.is_empty() { file.names } else { args.names };
        let period = |given: Option<Period>, default| given.unwrap_or(Period::seconds(default)).0;
        let threads = file.compile_threads.or(std::thread::available_parallelism().ok());
        Ok(Self {
            repo: repo(args.repo.or(file.repo).unwrap_or(".".into()))?,
            listen: args
                .listen
                .or(file.listen)
                .unwrap_or((Ipv4Addr::UNSPECIFIED, DEFAULT_PORT).into()),
            names: names.iter().map(|text| name(text)).collect::<Result<_, _>>()?,
            database: match args.database.or(file.database) {
                Some(url) => database(&url)?,
                None => state_dir.join("cm.db"),
            },
            state_dir,
            watch: args.watch || file.watch,
            stale_after: period(file.stale_after, 2 * 3600),
            keep_reports: period(file.keep_reports, 30 * DAY),
            certificate_lifetime: period(file.certificate_lifetime, 365 * DAY),
            compile_threads: threads.map_or(1, NonZeroUsize::get),
            compile_queue: file.compile_queue.unwrap_or(256).into(),
            grants,
        })
    }
}

// The URLs below are never repeated in a message, as they may hold a password.

fn repo(path: PathBuf) -> Result<PathBuf, Diagnostic> {
    if path.is_dir() {
        // Links stay unresolved, so that a deploy follows one that was switched to a new checkout.
        return std::path::absolute(path).context("cannot use the repo");
    }
    // Git's own rule: a colon before any slash makes a URL, in either of its two forms.
    if path.to_string_lossy().split('/').next().is_some_and(|start| start.contains(':')) {
        return Err(Diagnostic::error("a git URL as the repo is not supported")
            .hint("clone it, give the directory, and run `cm deploy` after each pull"));
    }
    Err(Diagnostic::error(format!("the repo {} is not a directory", path.display()))
        .hint("`cm init DIR` makes a control repo"))
}

fn database(url: &str) -> Result<PathBuf, Diagnostic> {
    match url.split_once(':') {
        Some(("sqlite", path)) => Ok(path.strip_prefix("//").unwrap_or(path).into()),
        Some(("postgres" | "postgresql", _)) => {
            Err(Diagnostic::error("PostgreSQL is not supported")
                .hint("leave `database` out to use the embedded SQLite store"))
        }
        _ => Err(Diagnostic::error("this kind of database is not supported")
            .hint("write sqlite:PATH, or leave `database` out")),
    }
}

fn name(text: &str) -> Result<String, Diagnostic> {
    let address = text.parse::<IpAddr>().map(|address| address.to_string());
    address.or_else(|_| text.parse::<NodeName>().map(|name| name.to_string())).map_err(|_| {
        Diagnostic::error(format!("the server name {text:?} is not a DNS name or an IP address"))
    })
}
