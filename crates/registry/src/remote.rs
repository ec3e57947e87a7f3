//! The routes of the server's module registry.

use base64::Engine;
use base64::prelude::BASE64_STANDARD;
use cm_api::Code;
use cm_registry::api::{PublishRequest, Published, Release, YankRequest};
use cm_registry::package::MAX_ARCHIVE_BYTES;
use cm_registry::{Name, Version};

use super::{Admin, failure, percent_encoded};
use crate::failure::Outcome;

impl Admin {
    /// The latest release of each module that has all the `words` in its name or summary.
    pub fn search_modules(&self, words: &str) -> Outcome<Vec<Release>> {
        self.0.get(&format!("/v1/modules?q={}", percent_encoded(words))).map_err(failure)
    }

    /// Oldest first, and empty if there is no such module.
    pub fn releases(&self, name: &Name) -> Outcome<Vec<Release>> {
        match self.0.get(&format!("/v1/modules/{name}")) {
            Err(error) if error.code() == Some(Code::NotFound) => Ok(Vec::new()),
            answer => answer.map_err(failure),
        }
    }

    pub fn module_archive(&self, name: &Name, version: &Version) -> Outcome<Vec<u8>> {
        let (path, mut archive) = (format!("/v1/modules/{name}/{version}/archive"), Vec::new());
        self.0.download(&path, MAX_ARCHIVE_BYTES as u64, &mut archive).map_err(failure)?;
        Ok(archive)
    }

    pub fn publish(&self, archive: &[u8]) -> Outcome<Published> {
        let request = PublishRequest { archive: BASE64_STANDARD.encode(archive) };
        self.0.post("/v1/modules", &request).map_err(failure)
    }

    pub fn yank(&self, name: &Name, version: &Version, request: &YankRequest) -> Outcome<Release> {
        self.0.post(&format!("/v1/modules/{name}/{version}/yank"), request).map_err(failure)
    }
}
