//! One revision of one environment, ready to be served.

use std::collections::HashSet;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use cm_api::{FactFiles, Labels, PRODUCTION, Served};
use cm_catalog::{Digest, Facts, NodeName};
use cm_compiler::{Node, OtherNodes, Snapshot};
use cm_diagnostic::Diagnostic;
use cm_git::Commit;
use cm_lookup::{Access, Tree};
use cm_registry::Project;

use super::catalogs::Catalogs;
use super::{ChangeTurn, Environments, Refused, blocking, images};
use crate::registry;
use crate::store::FileId;

pub struct Deployment {
    pub catalogs: Catalogs,
    pub snapshot: Snapshot,
    pub served: Served,
    pub(super) content: HashSet<Digest>,
    pub fact_files: FactFiles,
    pub fact_files_digest: Digest,
}

pub(super) enum LoadError {
    /// The revision fails validation, and would again.
    Invalid(Refused),
    /// Something that the revision needs could not be had. A later try may work.
    Unavailable(Refused),
}

impl From<Diagnostic> for LoadError {
    fn from(error: Diagnostic) -> Self {
        Self::Unavailable(vec![error])
    }
}

impl Deployment {
    /// Gives the warnings too. `commit` is the one that `dir` holds, if any.
    pub(super) async fn load(
        turn: &ChangeTurn<'_>,
        environment: &str,
        dir: PathBuf,
        commit: Option<&Commit>,
    ) -> Result<(Self, Vec<Diagnostic>), LoadError> {
        let environments = turn.environments;
        let access = environments.settings.grants.of(environment).access(environment);
        let shared = environments.clone();
        let snapshot = blocking(move || Ok(Self::snapshot(&shared, &dir, &access))).await??;
        Self::of(turn, environment, snapshot, commit).await
    }

    /// Loads the files that another server has put in the store. `root` stands for the repo's
    /// directory.
    pub(super) async fn load_shared(
        turn: &ChangeTurn<'_>,
        environment: &str,
        image: FileId,
        root: PathBuf,
        commit: Option<&Commit>,
    ) -> Result<Self, LoadError> {
        let environments = turn.environments;
        let access = environments.settings.grants.of(environment).access(environment);
        let similar = [environment, PRODUCTION].map(|it| environments.get(it)?.deployment);
        let shared = environments.clone();
        let snapshot = blocking(move || {
            let at_hand = similar.iter().flatten().map(|it| it.snapshot.tree());
            Ok(Snapshot::of_tree(images::get(&shared, &image, at_hand, &root, &access)?, &root))
        });
        let snapshot = snapshot.await?.map_err(LoadError::Unavailable)?;
        Ok(Self::of(turn, environment, snapshot, commit).await?.0)
    }

    async fn of(
        turn: &ChangeTurn<'_>,
        environment: &str,
        snapshot: Snapshot,
        commit: Option<&Commit>,
    ) -> Result<(Self, Vec<Diagnostic>), LoadError> {
        let environments = turn.environments;
        let revision =
            commit.map_or_else(|| name_revision(environments, &snapshot), Commit::to_string);
        let served = Served { environment: environment.to_owned(), revision };
        let shared = environments.clone();
        let (deployment, warnings) =
            blocking(move || Ok(Self::prepare(&shared, snapshot, served))).await??;
        turn.mark_used(&deployment.content);
        Ok((deployment, warnings))
    }

    fn snapshot(
        environments: &Environments,
        dir: &Path,
        access: &Access,
    ) -> Result<Snapshot, LoadError> {
        let invalid = |error| match Tree::lazy(dir, access) {
            Ok(tree) => LoadError::Invalid(quoted(vec![error], &tree)),
            Err(_) => LoadError::Invalid(vec![error]),
        };
        let project = Project::read(dir, access).map_err(invalid)?;
        project.check().map_err(invalid)?;
        let mounts = registry::locked_modules(
            &environments.settings,
            &environments.store,
            &project,
            &environments.git,
        )?;
        Snapshot::load_with(dir, access, mounts).map_err(LoadError::Unavailable)
    }

    fn prepare(
        environments: &Environments,
        mut snapshot: Snapshot,
        served: Served,
    ) -> Result<(Self, Vec<Diagnostic>), LoadError> {
        let findings = quoted(snapshot.validate(), snapshot.tree());
        if findings.iter().any(Diagnostic::is_error) {
            return Err(LoadError::Invalid(findings));
        }
        // Most branches are never compiled from, and those that are use a part of their modules.
        if served.environment != PRODUCTION {
            snapshot.forget_parsed();
        }
        let mut content = HashSet::new();
        for file in snapshot.blobs() {
            environments.content.add(file.name(), file.blob.sha256, || file.open())?;
            content.insert(file.blob.sha256);
        }
        let fact_files = FactFiles(snapshot.fact_files().iter().cloned().collect());
        let deployment = Self {
            fact_files_digest: fact_files.digest(),
            catalogs: Catalogs::new(snapshot.clone(), served.revision.clone()),
            fact_files,
            snapshot,
            served,
            content,
        };
        Ok((deployment, findings))
    }

    pub fn revision(&self) -> &str {
        &self.served.revision
    }

    pub fn has_fact_file(&self, digest: Digest) -> bool {
        self.fact_files.0.iter().any(|file| file.digest == digest)
    }

    pub fn node<'a>(
        &'a self,
        name: &'a NodeName,
        (facts, facts_incomplete): (&'a Facts, bool),
        labels: &'a Labels,
        others: &'a Arc<dyn OtherNodes>,
    ) -> Node<'a> {
        let environment = &self.served.environment;
        Node { name, facts, facts_incomplete, labels, environment, others: Some(others) }
    }
}

/// Adds the findings' source lines, as the operator who deploys may not have this revision at hand.
fn quoted(findings: Vec<Diagnostic>, tree: &Tree) -> Vec<Diagnostic> {
    let quote = |finding: Diagnostic| {
        let file = finding.location.as_ref().and_then(|at| tree.file(&at.file).ok()?);
        match file.as_ref().and_then(|file| file.text().ok()) {
            Some(text) => finding.quoting(text),
            None => finding,
        }
    };
    findings.into_iter().map(quote).collect()
}

/// The name under which a directory's revision is shown and stored. Its plain digest covers its
/// secrets, and so would confirm a guess at one.
fn name_revision(environments: &Environments, snapshot: &Snapshot) -> String {
    let digest = environments.store.keyed_digest("revision", snapshot.revision().as_bytes());
    digest.iter().take(6).map(|byte| format!("{byte:02x}")).collect()
}
