//! Calls the routes of a server's module registry.

use base64::Engine;
use base64::prelude::BASE64_STANDARD;
use cm_api::Code;
use cm_client::{Admin, Client, Result, percent_encoded};
use semver::Version;

use crate::Name;
use crate::api::{PublishRequest, Published, Release, YankRequest};
use crate::package::MAX_ARCHIVE_BYTES;

pub struct RemoteRegistry<'a> {
    client: &'a Client,
}

impl<'a> RemoteRegistry<'a> {
    pub fn new(admin: &'a Admin) -> Self {
        Self { client: admin.client() }
    }

    /// Returns the latest release of each module that has all the `words` in its name or summary.
    pub fn search(&self, words: &str) -> Result<Vec<Release>> {
        self.client.get(&format!("/v1/modules?q={}", percent_encoded(words)))
    }

    /// Returns the module's releases, oldest first. A module that does not exist has none.
    pub fn releases(&self, name: &Name) -> Result<Vec<Release>> {
        match self.client.get(&format!("/v1/modules/{name}")) {
            Err(error) if error.code() == Some(Code::NotFound) => Ok(Vec::new()),
            answer => answer,
        }
    }

    pub fn archive(&self, name: &Name, version: &Version) -> Result<Vec<u8>> {
        let (path, mut archive) = (format!("/v1/modules/{name}/{version}/archive"), Vec::new());
        self.client.download(&path, MAX_ARCHIVE_BYTES as u64, &mut archive)?;
        Ok(archive)
    }

    pub fn publish(&self, archive: &[u8]) -> Result<Published> {
        let request = PublishRequest { archive: BASE64_STANDARD.encode(archive) };
        self.client.post("/v1/modules", &request)
    }

    pub fn yank(&self, name: &Name, version: &Version, request: &YankRequest) -> Result<Release> {
        self.client.post(&format!("/v1/modules/{name}/{version}/yank"), request)
    }
}
