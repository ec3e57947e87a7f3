//! The flags that choose a server, and the admin.yaml with which `cm` reaches it.

use std::path::{Path, PathBuf};

use cm_api::AdminConfig;
use cm_client::{Admin, Servers};
use cm_diagnostic::Diagnostic;

use crate::failure::{Failure, Outcome};

/// Where the packaged server writes its admin.yaml.
const LOCAL_SERVER_CONFIG: &str = "/var/lib/cm-server/admin.yaml";

#[derive(Debug, Clone, Default, clap::Args)]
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
        let mut defaults = own.into_iter().chain([LOCAL_SERVER_CONFIG.into()]);
        self.config.clone().or_else(|| defaults.find(|path| path.exists()))
    }

    /// Returns the credential, and the addresses at which it is used.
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

    pub fn connect(&self) -> Outcome<Admin> {
        let (config, servers) = self.read()?;
        Ok(Admin::new(&servers, config, crate::talk::line)?)
    }
}

fn read(path: &Path) -> Outcome<AdminConfig> {
    #[derive(serde::Deserialize)]
    struct Head {
        version: u32,
    }

    // The version is read first, as a newer file may have other keys.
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
