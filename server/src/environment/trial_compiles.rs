//! Compiles some catalogs after a deploy, to show their errors. Validation has no node, and so
//! cannot.

use std::sync::Arc;
use std::time::{Duration, Instant};

use cm_compiler::limits::ERRORS;
use cm_diagnostic::Diagnostic;

use super::{Environments, compile_stored};

/// The most nodes that are compiled. Each is of another kind.
const NODES: u32 = 25;
const TIME: Duration = Duration::from_secs(3);

/// Adds to `findings` the warnings of some of the environment's nodes, and their errors as warnings.
/// A server that is too busy for that has still deployed.
pub(super) async fn compile_samples(
    environments: &Arc<Environments>,
    environment: &str,
    findings: &mut Vec<Diagnostic>,
) {
    let Ok(deployment) = environments.serving(environment) else { return };
    let names =
        environments.store.one_node_of_each_kind(environment, NODES).await.unwrap_or_default();
    let (began, most) = (Instant::now(), findings.len() + ERRORS);
    for name in names.into_iter().take_while(|_| began.elapsed() < TIME) {
        let found = match compile_stored(environments, deployment.clone(), name.clone()).await {
            Ok(Some(Ok(catalog))) => catalog.warnings,
            Ok(Some(Err(errors))) => {
                let note = format!("the catalog of {name} does not compile, so its runs will fail");
                errors.into_iter().map(|error| error.into_warning().note(&note)).collect()
            }
            Ok(None) | Err(_) => continue,
        };
        for finding in found {
            let is_same =
                |it: &Diagnostic| it.location == finding.location && it.message == finding.message;
            if findings.len() < most && !findings.iter().any(is_same) {
                findings.push(finding);
            }
        }
    }
}
