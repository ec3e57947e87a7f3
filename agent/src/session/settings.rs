//! All that a run is told, by flags and by the settings file.

use std::path::PathBuf;
use std::time::Duration;

use cm_api::Token;
use cm_catalog::{Digest, NodeName};
use cm_client::Servers;

use super::CachePolicy;
use crate::options::RunArgs;

#[derive(Clone)]
pub struct Settings {
    pub state_dir: PathBuf,
    /// The server. The default is the one that the node enrolled with.
    pub server: Option<Servers>,
    pub token: Option<Token>,
    /// The CA's fingerprint, for enrolling without a token.
    pub ca_fingerprint: Option<Digest>,
    pub puppet_ssl_dir: Option<PathBuf>,
    pub certname: Option<NodeName>,
    pub environment: Option<String>,
    /// True if `environment` is a flag of this one run, and not what the node usually asks for. A
    /// run that also has `--cached-catalog` means to come back to it.
    pub is_one_off: bool,
    pub push: bool,
    pub repair_drift: bool,
    pub run: RunArgs,
    pub cached_catalog: CachePolicy,
    pub interval: Duration,
    pub splay: Duration,
    pub request_timeout: Duration,
    pub run_timeout: Duration,
}
