//! Which environment a node gets.

use cm_api::PRODUCTION;
use cm_catalog::NodeName;

use super::{Environments, current};
use crate::error::ApiError;
use crate::operator::CallingOperator;
use crate::settings::Settings;

/// An operator's pin comes first. Otherwise a node gets what it `asked` for, if that is open to it,
/// and else `production`.
pub fn assign<'a>(
    settings: &Settings,
    node: &NodeName,
    pinned: Option<&'a str>,
    asked: Option<&'a str>,
) -> &'a str {
    let chosen = || asked.filter(|name| settings.grants.of(name).is_open_to(node));
    pinned.or_else(chosen).unwrap_or(PRODUCTION)
}

/// Pins the node to an environment that is served. Without an `environment` it lifts the pin.
pub async fn pin(
    environments: &Environments,
    caller: &CallingOperator,
    node: &NodeName,
    environment: Option<&str>,
) -> Result<(), ApiError> {
    if let Some(environment) = environment {
        current(environments, environment).await?;
    }
    let action = if environment.is_some() { "node.pin" } else { "node.unpin" };
    let mut transaction = environments.store.begin().await?;
    transaction.pin(node, environment).await?;
    let detail = environment.unwrap_or(PRODUCTION);
    transaction.audit(&caller.name, action, node.as_str(), detail).await?;
    Ok(transaction.commit().await?)
}
