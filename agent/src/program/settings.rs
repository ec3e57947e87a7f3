//! The settings file, and the flags that override it.

use std::path::PathBuf;
use std::time::Duration;

use cm_api::{InvalidToken, Period};
use cm_catalog::{Digest, NodeName};
use cm_client::Servers;
use serde::Deserialize;

use super::Args;
use crate::options::RunArgs;
use crate::session::{CachePolicy, Failure, Result, Settings};
use crate::state::DEFAULT_DIR;

const DEFAULT_FILE: &str = "/etc/cm/agent.yaml";

#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
struct File {
    state_dir: Option<PathBuf>,
    server: Option<Servers>,
    token: Option<String>,
    ca_fingerprint: Option<Digest>,
    puppet_ssl_dir: Option<PathBuf>,
    certname: Option<NodeName>,
    environment: Option<String>,
    noop: bool,
    prune: bool,
    push: Option<bool>,
    repair_drift: bool,
    report_diffs: bool,
    cached_catalog: Option<CachePolicy>,
    interval: Option<Period>,
    splay: Option<Period<0>>,
    request_timeout: Option<Period>,
    run_timeout: Option<Period>,
}

impl Args {
    /// Reads the file anew each time.
    pub(super) fn settings(&self) -> Result<Settings> {
        let file: File = match &self.config {
            Some(path) => cm_system::settings::read(path)?,
            None => cm_system::settings::read_if_present(DEFAULT_FILE)?.unwrap_or_default(),
        };
        let flags = self.clone();
        let or_minutes = |given: Option<Period>, minutes: u64| {
            given.map_or(Duration::from_secs(minutes * 60), |period| period.0)
        };
        let interval = or_minutes(flags.interval.or(file.interval), 30);
        // The token is not parsed by clap or serde, whose errors would repeat it.
        let token = flags.token.or(file.token).filter(|text| !text.is_empty());
        let token = token.map(|text| text.parse()).transpose();
        let ca_fingerprint = flags.ca_fingerprint.or(file.ca_fingerprint);
        let puppet_ssl_dir = flags.puppet_ssl_dir.or(file.puppet_ssl_dir);
        if puppet_ssl_dir.is_some() && ca_fingerprint.is_none() {
            let message =
                "--puppet-ssl-dir needs --ca-fingerprint, which `cm ca fingerprint` prints";
            return Err(Failure::new(message));
        }
        let usual_policy = if flags.daemon { CachePolicy::ServerAway } else { CachePolicy::Never };
        Ok(Settings {
            state_dir: flags.state_dir.or(file.state_dir).unwrap_or(DEFAULT_DIR.into()),
            server: flags.server.or(file.server),
            token: token.map_err(|error: InvalidToken| Failure::new(error.to_string()))?,
            ca_fingerprint,
            puppet_ssl_dir,
            certname: flags.certname.or(file.certname),
            is_one_off: !flags.daemon
                && flags.environment.is_some()
                && flags.environment != file.environment
                && flags.cached_catalog.is_none_or(|policy| policy == CachePolicy::Never),
            push: file.push.unwrap_or(true),
            repair_drift: file.repair_drift,
            environment: flags.environment.or(file.environment),
            run: RunArgs {
                noop: flags.run.noop || file.noop,
                prune: flags.run.prune || file.prune,
                diff: flags.run.diff || flags.test || file.report_diffs,
                report_diffs: file.report_diffs,
                detailed_exitcodes: flags.run.detailed_exitcodes || flags.test,
                ..flags.run
            },
            cached_catalog: match flags.test {
                true => CachePolicy::Never,
                false => flags.cached_catalog.or(file.cached_catalog).unwrap_or(usual_policy),
            },
            interval,
            splay: file.splay.map_or(interval, |period| period.0),
            request_timeout: or_minutes(file.request_timeout, 2),
            run_timeout: or_minutes(file.run_timeout, 120),
        })
    }
}
