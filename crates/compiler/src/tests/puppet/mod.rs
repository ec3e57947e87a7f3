//! Compiles small repos of Puppet code.

mod agent_facts;
mod limits;
mod lowering;
mod mixed;
mod ruby;
mod stdlib;

use super::{HIERA, Repo};

impl Repo {
    /// A repo that is Puppet's, with this main manifest.
    fn puppet(site: &str) -> Self {
        Self(tempfile::tempdir().unwrap(), None)
            .file("hiera.yaml", HIERA)
            .file("manifests/site.pp", site)
    }
}
