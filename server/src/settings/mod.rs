//! Flags and the settings file. A flag beats the file.

mod grants;
mod puppet_ca;

use std::collections::BTreeSet;
use std::net::{IpAddr, Ipv4Addr, SocketAddr};
use std::num::{NonZeroU32, NonZeroUsize};
use std::path::{Path, PathBuf};
use std::time::Duration;

use cm_api::{DEFAULT_PORT, PRODUCTION, Period, is_environment_name};
use cm_catalog::NodeName;
use cm_diagnostic::Diagnostic;
use cm_git::Url;
use grants::AllGrants;
use jiff::Timestamp;
use puppet_ca::PuppetCa;
use serde::Deserialize;

use crate::context::Context;
use crate::log::{LogFormat, LogLevel};
use crate::maintenance;
use crate::storage::Storage;
use crate::store::{Location, ReportLimits};
use crate::webhook::{Webhook, WebhookSettings};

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
    #[command(subcommand)]
    pub(crate) command: Option<maintenance::Command>,
    /// The settings file [default: /etc/cm/server.yaml, if it exists]
    #[arg(long, value_name = "FILE", global = true)]
    config: Option<PathBuf>,
    /// The control repo: a directory is `production`, and from git each branch is an environment [default: .]
    #[arg(long, value_name = "DIR|GIT-URL")]
    repo: Option<PathBuf>,
    /// Where the store key, the embedded database and served content are kept [default: /var/lib/cm-server]
    #[arg(long, value_name = "DIR", global = true)]
    state_dir: Option<PathBuf>,
    /// The address to serve on; port 0 takes a free one [default: 0.0.0.0:8140]
    #[arg(long, value_name = "ADDR:PORT")]
    listen: Option<SocketAddr>,
    /// A name or address by which agents reach this server; may be repeated
    #[arg(long = "name", value_name = "DNS-OR-IP")]
    names: Vec<String>,
    /// The database, as postgres://USER@HOST/NAME or sqlite:PATH [default: STATE/cm.db]
    #[arg(long, value_name = "URL", global = true)]
    database: Option<String>,
    /// Deploy edits to the repo once they settle, for development
    #[arg(long)]
    watch: bool,
    /// How the log on stderr is written [default: text]
    #[arg(long, value_name = "FORMAT")]
    log_format: Option<LogFormat>,
    /// The least that is logged; debug adds every request [default: info]
    #[arg(long, value_name = "LEVEL")]
    log_level: Option<LogLevel>,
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
    store_key_file: Option<PathBuf>,
    watch: bool,
    stale_after: Option<Period>,
    keep_reports: Option<Period>,
    max_reports_per_node: Option<NonZeroU32>,
    max_report_mib_per_node: Option<NonZeroU32>,
    request_memory_mib: Option<NonZeroU32>,
    anonymous_calls_per_second: Option<u32>,
    certificate_lifetime: Option<Period>,
    ca_lifetime: Option<Period>,
    max_pending_requests: Option<u32>,
    puppet_ca: Option<PuppetCa>,
    compile_threads: Option<NonZeroUsize>,
    compile_queue: Option<u16>,
    poll: Option<Period<0>>,
    git_timeout: Option<Period>,
    webhook_secret_file: Option<PathBuf>,
    alert_webhook: Option<WebhookSettings>,
    log_format: LogFormat,
    log_level: LogLevel,
    metrics_listen: Option<SocketAddr>,
    shutdown_delay: Option<Period<0>>,
    shutdown_timeout: Option<Period>,
    environments: AllGrants,
}

pub enum Repo {
    Directory(PathBuf),
    Git(Url),
}

pub struct Settings {
    pub repo: Repo,
    pub state_dir: PathBuf,
    pub listen: SocketAddr,
    /// The server's names that the operator gave, in lower case.
    pub names: BTreeSet<String>,
    pub storage: Storage,
    pub watch: bool,
    stale_after: Duration,
    pub keep_reports: Duration,
    pub report_limits: ReportLimits,
    /// The limit on the memory of all requests under way, in bytes.
    pub request_memory: usize,
    /// The limit for one address. Zero is no limit.
    pub anonymous_calls_per_second: u32,
    pub certificate_lifetime: Duration,
    pub ca_lifetime: Duration,
    pub max_pending_requests: u32,
    pub puppet_ca: Option<PuppetCa>,
    pub compile_threads: usize,
    pub compile_queue: usize,
    /// The time between two polls of a git repo. Zero is never.
    pub poll: Duration,
    pub git_timeout: Duration,
    pub webhook_secret: Option<String>,
    pub alert_webhook: Option<Webhook>,
    pub log_format: LogFormat,
    pub log_level: LogLevel,
    pub metrics_listen: Option<SocketAddr>,
    pub shutdown_delay: Duration,
    pub shutdown_timeout: Duration,
    pub grants: AllGrants,
}

impl Args {
    /// All that the commands for a store need of the settings.
    pub(crate) fn storage(&self) -> Result<Storage, Diagnostic> {
        self.storage_with(&self.file()?)
    }

    fn file(&self) -> Result<File, Diagnostic> {
        let file = match &self.config {
            Some(path) => cm_system::settings::read(path),
            None => {
                cm_system::settings::read_if_present(DEFAULT_FILE).map(Option::unwrap_or_default)
            }
        };
        file.map_err(|error| Diagnostic::error(error.to_string()))
    }

    fn storage_with(&self, file: &File) -> Result<Storage, Diagnostic> {
        let state_dir = self.state_dir.as_deref().or(file.state_dir.as_deref());
        let state_dir = std::path::absolute(state_dir.unwrap_or(Path::new(DEFAULT_STATE_DIR)))
            .context("cannot use the state directory")?;
        Ok(Storage {
            database: match self.database.as_ref().or(file.database.as_ref()) {
                Some(url) => Location::parse(url)?,
                None => Location::Sqlite(state_dir.join(Storage::EMBEDDED)),
            },
            store_key_file: file.store_key_file.clone().unwrap_or(state_dir.join("store.key")),
            state_dir,
        })
    }
}

impl Settings {
    /// A node that has not reported since this time is stale.
    pub fn stale_before(&self) -> Timestamp {
        Timestamp::now() - self.stale_after
    }

    pub fn resolve(args: Args) -> Result<Self, Diagnostic> {
        let file = args.file()?;
        let repo = repo(
            args.repo.as_ref().or(file.repo.as_ref()).map_or(Path::new("."), PathBuf::as_path),
        )?;
        check_fit(&repo, &file, args.watch || file.watch)?;
        let storage = args.storage_with(&file)?;
        let names = if args.names.is_empty() { file.names } else { args.names };
        let period = |given: Option<Period>, default| given.unwrap_or(Period::seconds(default)).0;
        let threads = file.compile_threads.or(std::thread::available_parallelism().ok());
        Ok(Self {
            repo,
            listen: args
                .listen
                .or(file.listen)
                .unwrap_or((Ipv4Addr::UNSPECIFIED, DEFAULT_PORT).into()),
            names: names.iter().map(|text| name(text)).collect::<Result<_, _>>()?,
            state_dir: storage.state_dir.clone(),
            storage,
            watch: args.watch || file.watch,
            stale_after: period(file.stale_after, 2 * 3600),
            keep_reports: period(file.keep_reports, 30 * DAY),
            report_limits: ReportLimits {
                count: file
                    .max_reports_per_node
                    .map_or(ReportLimits::default().count, NonZeroU32::get),
                mib: file
                    .max_report_mib_per_node
                    .map_or(ReportLimits::default().mib, NonZeroU32::get),
            },
            request_memory: (file.request_memory_mib.map_or(512, NonZeroU32::get) as usize) << 20,
            anonymous_calls_per_second: file.anonymous_calls_per_second.unwrap_or(20),
            certificate_lifetime: period(file.certificate_lifetime, 365 * DAY),
            ca_lifetime: period(file.ca_lifetime, 20 * 365 * DAY),
            max_pending_requests: file.max_pending_requests.unwrap_or(1000),
            puppet_ca: file.puppet_ca.map(|ca| ca.verifier().map(|_| ca)).transpose()?,
            compile_threads: threads.map_or(1, NonZeroUsize::get),
            compile_queue: file.compile_queue.unwrap_or(256).into(),
            poll: file.poll.unwrap_or(Period::seconds(60)).0,
            git_timeout: file.git_timeout.map_or(cm_git::DEFAULT_TIMEOUT, |given| given.0),
            webhook_secret: file
                .webhook_secret_file
                .as_deref()
                .map(crate::webhook::read_secret)
                .transpose()?,
            alert_webhook: file.alert_webhook.map(Webhook::new).transpose()?,
            log_format: args.log_format.unwrap_or(file.log_format),
            log_level: args.log_level.unwrap_or(file.log_level),
            metrics_listen: file.metrics_listen,
            shutdown_delay: file.shutdown_delay.map_or(Duration::ZERO, |given| given.0),
            shutdown_timeout: period(file.shutdown_timeout, 30),
            grants: file.environments,
        })
    }
}

/// Refuses what would be without effect for this kind of repo.
fn check_fit(repo: &Repo, file: &File, watch: bool) -> Result<(), Diagnostic> {
    let is_git = matches!(repo, Repo::Git(_));
    let can_exist = |pattern: &str| match pattern.strip_suffix('*') {
        Some(start) => PRODUCTION.starts_with(start) || is_git && is_environment_name(start),
        None => pattern == PRODUCTION || is_git && is_environment_name(pattern),
    };
    if let Some(name) = file.environments.0.keys().find(|name| !can_exist(name)) {
        let hint = if is_git {
            "write a branch's name, or its start and `*`"
        } else {
            "a directory is served as `production`"
        };
        return Err(Diagnostic::error(format!(
            "the settings name the environment `{name}`, which does not exist"
        ))
        .hint(hint));
    }
    match is_git {
        true if watch => Err(Diagnostic::error("`watch` is for a directory")
            .hint("a git repo is polled: see the setting `poll`")),
        false if file.poll.is_some() || file.webhook_secret_file.is_some() => {
            Err(Diagnostic::error("`poll` and `webhook_secret_file` are for a git repo")
                .hint("give `repo` as a URL, such as file:///srv/cm.git"))
        }
        _ => Ok(()),
    }
}

// The URL is never repeated in a message, as it may hold a password.

fn repo(path: &Path) -> Result<Repo, Diagnostic> {
    let text = path.to_string_lossy();
    let is_bare = path.join("HEAD").is_file() && path.join("objects").is_dir();
    if is_bare || !path.is_dir() && Url::is_url(&text) {
        let here = std::env::current_dir().unwrap_or_default();
        return Url::or_path(&text, &here).map(Repo::Git).context("cannot use the repo");
    }
    if path.is_dir() {
        // Links stay unresolved, so that a deploy follows one that was switched to a new checkout.
        return std::path::absolute(path).map(Repo::Directory).context("cannot use the repo");
    }
    Err(Diagnostic::error(format!("the repo {} is not a directory", path.display()))
        .hint("`cm init DIR` makes a control repo"))
}

fn name(text: &str) -> Result<String, Diagnostic> {
    let address = text.parse::<IpAddr>().map(|address| address.to_string());
    address.or_else(|_| text.parse::<NodeName>().map(|name| name.to_string())).map_err(|_| {
        Diagnostic::error(format!("the server name {text:?} is not a DNS name or an IP address"))
    })
}
