//! Giving a named CA another key, without a moment at which one node distrusts another.
//!
//! All must trust the new key before it signs, and hold its certificates before the old one goes.
//! So each step waits for the nodes to have followed the one before.

use cm_api::NamedCaKeyState::{Next, Previous, Signing};
use cm_api::{CaImport, CaRotation, CaRotationStep, Code, NamedCa};

use super::key::CaKey;
use super::{NamedCas, certificate_of, describe, in_state};
use crate::error::ApiError;
use crate::operator::CallingOperator;
use crate::store::StoredCaKey;

const NAMED_NODES: usize = 10;

/// A CA that has no key yet signs with the imported one at once. For any other CA the import starts
/// a rotation.
pub async fn import(
    named_cas: &NamedCas,
    caller: &CallingOperator,
    ca: &str,
    given: &CaImport,
) -> Result<NamedCa, ApiError> {
    let key = CaKey::import(given).map_err(ApiError::bad_request)?;
    let agents = named_cas.agent_ca.authorities.load_full();
    if agents.all().any(|ca| ca.certificate.public_key == key.certificate.public_key) {
        let message = "that is the agents' CA, whose certificates may call the server's API";
        return Err(ApiError::bad_request(message));
    }
    let mut transaction = named_cas.store.begin().await?;
    let keys = transaction.named_ca_keys(ca).await?;
    let is_known = |it| certificate_of(it).is_ok_and(|it| it == key.certificate);
    if !keys.iter().any(is_known) {
        let state =
            if keys.is_empty() { Signing } else { check_settled(ca, &keys).map(|()| Next)? };
        transaction.add_named_ca_key(ca, &key.seal(&named_cas.store, state)?).await?;
        transaction.drop_confirmations(ca).await?;
        let detail = format!("{}, as its {state} key", key.certificate.fingerprint());
        transaction.audit(&caller.name, "certificate-ca.import", ca, &detail).await?;
    }
    transaction.commit().await?;
    describe(named_cas, ca).await
}

pub async fn rotate(
    named_cas: &NamedCas,
    caller: &CallingOperator,
    ca: &str,
    CaRotation { step, force }: CaRotation,
) -> Result<NamedCa, ApiError> {
    let mut transaction = named_cas.store.begin().await?;
    let keys = transaction.named_ca_keys(ca).await?;
    let signer = in_state(&keys, Signing).ok_or_else(|| {
        ApiError::new(Code::NotFound, format!("there is no CA {ca} that has a key"))
            .hint("`cm certificate ca list` shows them")
    })?;
    let signer = certificate_of(signer)?.fingerprint().to_string();
    let needs = |state| {
        let message = format!("the CA {ca} has no {state} key");
        let refusal = || ApiError::bad_request(message).hint("the steps are start, switch, finish");
        in_state(&keys, state).map(drop).ok_or_else(refusal)
    };
    // A refusal further down undoes these moves with the transaction.
    let (done, behind, what) = match step {
        CaRotationStep::Start => {
            check_settled(ca, &keys)?;
            let made = CaKey::generate(ca)?.seal(&named_cas.store, Next)?;
            transaction.add_named_ca_key(ca, &made).await?;
            ("start", Vec::new(), "")
        }
        CaRotationStep::Switch => {
            needs(Next)?;
            transaction.move_named_ca_key(ca, Signing, Some(Previous)).await?;
            transaction.move_named_ca_key(ca, Next, Some(Signing)).await?;
            ("switch", transaction.nodes_behind_ca(ca).await?, "trust the new key")
        }
        CaRotationStep::Finish => {
            needs(Previous)?;
            transaction.move_named_ca_key(ca, Previous, None).await?;
            ("finish", transaction.nodes_behind_ca(ca).await?, "use the new key's certificates")
        }
        CaRotationStep::Undo if in_state(&keys, Previous).is_some() => {
            transaction.move_named_ca_key(ca, Signing, Some(Next)).await?;
            transaction.move_named_ca_key(ca, Previous, Some(Signing)).await?;
            ("undo the switch", Vec::new(), "")
        }
        CaRotationStep::Undo => {
            needs(Next)?;
            transaction.move_named_ca_key(ca, Next, None).await?;
            let behind = transaction.nodes_of_other_signers(ca, &signer).await?;
            ("undo the start", behind, "use the old key's certificates")
        }
    };
    if !force {
        check_followed(behind, what)?;
    }
    transaction.drop_confirmations(ca).await?;
    let detail = format!("{done}{}", if force { ", forced" } else { "" });
    transaction.audit(&caller.name, "certificate-ca.rotate", ca, &detail).await?;
    transaction.commit().await?;
    describe(named_cas, ca).await
}

fn check_settled(ca: &str, keys: &[StoredCaKey]) -> Result<(), ApiError> {
    let step = match keys.iter().find(|key| key.state != Signing) {
        None => return Ok(()),
        Some(key) if key.state == Next => "switch",
        Some(_) => "finish",
    };
    Err(ApiError::bad_request(format!("the CA {ca} is in the middle of a rotation"))
        .hint(format!("go on with `cm certificate ca rotate {ca} {step}`")))
}

fn check_followed(mut behind: Vec<String>, what: &str) -> Result<(), ApiError> {
    behind.sort();
    behind.dedup();
    if behind.is_empty() {
        return Ok(());
    }
    let mut names = behind[..behind.len().min(NAMED_NODES)].join(", ");
    if let more @ 1.. = behind.len().saturating_sub(NAMED_NODES) {
        names += &format!(" and {more} more");
    }
    Err(ApiError::bad_request(format!("not all nodes are known to {what} yet: {names}")).hint(
        "run each until a run leaves its certificates alone and does not fail, or give --force",
    ))
}
