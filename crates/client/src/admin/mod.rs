//! The operator's connection to a server.

mod access;
mod certificates;
mod published;
mod pushes;
mod queries;
mod registry;
mod rollouts;

use std::path::{Path, PathBuf};
use std::time::Duration;

use cm_api::{
    AdminConfig, DeployRequest, Deployed, EnvironmentSummary, MAX_REPORTS_PER_PAGE, NodeDetail,
    NodeSummary, Operator, OperatorCreated, OperatorRequest, Pin, Revoked, SourceFile, Sources,
    StoredReport, TokenCreated, TokenRequest,
};
use cm_catalog::NodeName;
use cm_client::{Client, Credentials, Servers, Trust, percent_encoded};
use cm_diagnostic::Diagnostic;
pub use published::ServersNodes;
pub use queries::Paging;

use crate::failure::{Failure, Outcome};

/// Where the packaged server writes it.
const SERVERS_OWN: &str = "/var/lib/cm-server/admin.yaml";
/// A deploy copies new content before it answers.
const TIMEOUT: Duration = Duration::from_secs(600);

#[derive(Debug, Default, clap::Args)]
#[command(next_help_heading = "Server")]
pub struct ServerArgs {
    /// The server's admin.yaml [default: ~/.config/cm/admin.yaml, or the one of this host's server]
    #[arg(long, env = "CM_CONFIG", value_name = "FILE", global = true)]
    pub config: Option<PathBuf>,
    /// Reach the server at this address instead of the one in admin.yaml
    #[arg(long, env = "CM_SERVER", value_name = "URL", global = true)]
    pub server: Option<Servers>,
}

impl ServerArgs {
    /// The admin.yaml that would be used, if there is one.
    pub fn config_file(&self) -> Option<PathBuf> {
        let own = std::env::var_os("XDG_CONFIG_HOME")
            .map(PathBuf::from)
            .or_else(|| std::env::home_dir().map(|home| home.join(".config")))
            .map(|dir| dir.join("cm/admin.yaml"));
        let mut defaults = own.into_iter().chain([SERVERS_OWN.into()]);
        self.config.clone().or_else(|| defaults.find(|path| path.exists()))
    }

    /// The credential, and the address at which it is used.
    pub fn read(&self) -> Outcome<(AdminConfig, Servers)> {
        let path = self.config_file().ok_or_else(|| {
            Diagnostic::error("no server is configured").hint(
                "set CM_CONFIG or --config to the admin.yaml in the server's state directory, \
                 which on the server's own host needs root",
            )
        })?;
        let config = read(&path)?;
        let server = match &self.server {
            Some(server) => server.clone(),
            None => config.server.parse().map_err(|problem| {
                Failure::new(format!("`server` in {} is not valid: {problem}", path.display()))
            })?,
        };
        Ok((config, server))
    }
}

pub struct Admin(Client, AdminConfig);

impl Admin {
    pub fn connect(args: &ServerArgs) -> Outcome<Self> {
        let (config, server) = args.read()?;
        let credentials = Credentials { certificate: &config.certificate, key: &config.key };
        let client = Client::new(&server, Trust::Pinned(&config.ca), Some(credentials), TIMEOUT)?;
        Ok(Self(client.telling(crate::talk::line), config))
    }

    pub fn create_token(&self, request: &TokenRequest) -> Outcome<TokenCreated> {
        self.0.post("/v1/tokens", request).map_err(failure)
    }

    /// With its labels and its latest facts.
    pub fn node(&self, name: &NodeName) -> Outcome<NodeDetail> {
        self.0.get(&format!("/v1/nodes/{name}")).map_err(failure)
    }

    /// The newest `count`, newest first.
    pub fn reports(&self, name: &NodeName, count: usize) -> Outcome<Vec<StoredReport>> {
        let mut reports: Vec<StoredReport> = Vec::new();
        while reports.len() < count {
            let limit = (count - reports.len()).min(MAX_REPORTS_PER_PAGE as usize);
            let after = reports.last().map(|last| format!("&after={}", last.number));
            let path =
                format!("/v1/nodes/{name}/reports?limit={limit}{}", after.unwrap_or_default());
            let page: Vec<StoredReport> = self.0.get(&path).map_err(failure)?;
            let is_last = page.len() < limit;
            reports.extend(page);
            if is_last {
                break;
            }
        }
        Ok(reports)
    }

    pub fn revoke(&self, name: &NodeName) -> Outcome<Revoked> {
        self.0.post(&format!("/v1/nodes/{name}/revoke"), &()).map_err(failure)
    }

    pub fn replace_admin(&self) -> Outcome<Revoked> {
        self.0.post("/v1/admin/replace", &()).map_err(failure)
    }

    pub fn operators(&self) -> Outcome<Vec<Operator>> {
        self.0.get("/v1/operators").map_err(failure)
    }

    pub fn create_operator(&self, request: &OperatorRequest) -> Outcome<OperatorCreated> {
        self.0.post("/v1/operators", request).map_err(failure)
    }

    pub fn revoke_operator(&self, name: &str) -> Outcome<Revoked> {
        self.0
            .post(&format!("/v1/operators/{}/revoke", percent_encoded(name)), &())
            .map_err(failure)
    }

    pub fn deploy(&self, request: &DeployRequest) -> Outcome<Deployed> {
        self.0.post("/v1/deploy", request).map_err(failure)
    }

    pub fn environments(&self) -> Outcome<Vec<EnvironmentSummary>> {
        self.0.get("/v1/environments").map_err(failure)
    }

    pub fn pin(&self, name: &NodeName, pin: &Pin) -> Outcome<NodeSummary> {
        self.0.post(&format!("/v1/nodes/{name}/environment"), pin).map_err(failure)
    }

    pub fn sources(&self, environment: &str) -> Outcome<Sources> {
        self.0
            .get(&format!("/v1/sources?environment={}", percent_encoded(environment)))
            .map_err(failure)
    }

    pub fn source_file(
        &self,
        environment: &str,
        file: &SourceFile,
        into: &mut dyn std::io::Write,
    ) -> Outcome<()> {
        let path = format!(
            "/v1/sources/file?environment={}&digest={}",
            percent_encoded(environment),
            file.digest
        );
        self.0.download(&path, file.size, into).map_err(failure)
    }
}

fn read(path: &Path) -> Outcome<AdminConfig> {
    #[derive(serde::Deserialize)]
    struct Head {
        version: u32,
    }

    // First, as a newer version may have other keys.
    if cm_system::settings::read(path).is_ok_and(|it: Head| it.version > AdminConfig::VERSION) {
        let message = format!("{} is from a newer cm-server: upgrade cm", path.display());
        return Err(Failure::new(message));
    }
    cm_system::settings::read(path).map_err(|error| match error.kind() {
        // The parser would quote the file, which may be a key.
        std::io::ErrorKind::InvalidData => {
            Failure::new(format!("{} is not an admin.yaml of cm-server", path.display()))
        }
        _ => error.into(),
    })
}

/// The causes of a refusal, and then what it means.
fn failure(error: cm_client::Error) -> Failure {
    let outcome = match &error {
        cm_client::Error::Refused(problem) if !problem.diagnostics.is_empty() => {
            Some(Diagnostic::error(&problem.message))
        }
        _ => None,
    };
    Failure::all(error.into_diagnostics().into_iter().chain(outcome).collect())
}
