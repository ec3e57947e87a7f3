//! Publishing a version of a module, and yanking it.

use base64::Engine;
use base64::prelude::BASE64_STANDARD;
use cm_api::{Code, Role};
use cm_diagnostic::Diagnostic;
use cm_registry::api::{PublishRequest, Published, Release, YankRequest};
use cm_registry::{Name, Package, Version};
use jiff::Timestamp;
use tokio::sync::Mutex;

use crate::context::Context;
use crate::error::ApiError;
use crate::operator::CallingOperator;
use crate::store::{self, Store, Transaction};

const MAX_REASON_BYTES: usize = 500;

/// Publishing the same files again succeeds, and changes nothing.
pub async fn publish(
    store: &Store,
    caller: &CallingOperator,
    request: PublishRequest,
) -> Result<Published, ApiError> {
    // A package is unpacked in memory, so they take turns. The thread keeps the lock even if the
    // sender hangs up.
    static UNPACKING: Mutex<()> = Mutex::const_new(());
    let turn = UNPACKING.lock().await;
    let publisher = caller.name.clone();
    let repacked = tokio::task::spawn_blocking(move || {
        let _turn = turn;
        repack(&request, publisher)
    });
    let (release, archive) = repacked
        .await
        .map_err(ApiError::internal)?
        .map_err(|error| ApiError::bad_request("the archive is refused").because(vec![error]))?;
    let created = add(store, &release, archive).await?;
    let (name, version) = (&release.about.name, &release.about.version);
    let stored = super::release(store, name, version).await?;
    if stored.sha256 != release.sha256 {
        let message = format!("{name} {version} is already published, with other files");
        return Err(ApiError::new(Code::VersionTaken, message)
            .hint("a version never changes: raise `version` in module.yaml"));
    }
    Ok(Published { release: stored, created })
}

pub async fn yank(
    store: &Store,
    caller: &CallingOperator,
    name: &Name,
    version: &Version,
    request: YankRequest,
) -> Result<Release, ApiError> {
    let mut release = super::release(store, name, version).await?;
    if caller.role != Role::Admin && request.undo {
        return Err(ApiError::new(Code::Forbidden, "only an admin may undo a yank"));
    }
    if caller.role != Role::Admin && release.publisher != caller.name {
        let message = format!("only an admin or its publisher may yank {name} {version}");
        return Err(ApiError::new(Code::Forbidden, message));
    }
    if request.reason.len() > MAX_REASON_BYTES || request.reason.contains(char::is_control) {
        return Err(ApiError::bad_request(format!(
            "a reason is one line of up to {MAX_REASON_BYTES} bytes"
        )));
    }
    release.yanked = if request.undo { None } else { Some(request.reason) };
    let action = if request.undo { "module.restore" } else { "module.yank" };
    let mut transaction = store.begin().await?;
    transaction.save_yank(&release).await?;
    audit(&mut transaction, &caller.name, action, &release).await?;
    transaction.commit().await?;
    Ok(release)
}

/// Checks the archive and makes it anew, so that nothing but what was checked is ever handed out.
fn repack(request: &PublishRequest, publisher: String) -> Result<(Release, Vec<u8>), Diagnostic> {
    let sent = BASE64_STANDARD.decode(&request.archive).context("`archive` is not base64")?;
    let package = Package::from_archive(&sent)?;
    let (about, archive) = (package.about()?, package.to_archive()?);
    let (sha256, size, published) = (package.checksum(), archive.len() as u64, Timestamp::now());
    Ok((Release { about, sha256, size, published, publisher, yanked: None }, archive))
}

/// Gives false, and changes nothing, if the version exists.
async fn add(store: &Store, release: &Release, archive: Vec<u8>) -> store::Result<bool> {
    let mut transaction = store.begin().await?;
    if !transaction.add_release(release, archive).await? {
        return Ok(false);
    }
    audit(&mut transaction, &release.publisher, "module.publish", release).await?;
    transaction.commit().await?;
    Ok(true)
}

async fn audit(
    transaction: &mut Transaction,
    actor: &str,
    action: &str,
    release: &Release,
) -> store::Result<()> {
    let (name, version) = (release.about.name.as_str(), release.about.version.to_string());
    transaction.audit(actor, action, name, &version).await
}
