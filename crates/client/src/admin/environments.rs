//! The routes of environments: deploying them, and reading what they serve.

use cm_api::{DeployRequest, Deployed, EnvironmentSummary, SourceFile, Sources};

use super::Admin;
use crate::{Result, percent_encoded};

impl Admin {
    pub fn deploy(&self, request: &DeployRequest) -> Result<Deployed> {
        self.client.post("/v1/deploy", request)
    }

    pub fn environments(&self) -> Result<Vec<EnvironmentSummary>> {
        self.client.get("/v1/environments")
    }

    pub fn sources(&self, environment: &str) -> Result<Sources> {
        self.client.get(&format!("/v1/sources?environment={}", percent_encoded(environment)))
    }

    pub fn source_file(
        &self,
        environment: &str,
        file: &SourceFile,
        into: &mut dyn std::io::Write,
    ) -> Result<()> {
        let path = format!(
            "/v1/sources/file?environment={}&digest={}",
            percent_encoded(environment),
            file.digest
        );
        self.client.download(&path, file.size, into)
    }
}
