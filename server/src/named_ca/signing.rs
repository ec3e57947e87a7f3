//! What a node may have signed, and signing it.

use cm_api::{
    AuditEntry, CaTrust, Certificate, Code, Confirmation, NamedCaKeyState, PRODUCTION,
    ServiceCertificate, Signed, SigningRequest,
};
use cm_catalog::types::{Attributes, ResourceType, Terms};
use cm_catalog::{Catalog, NodeName};
use cm_compiler::SigningPolicy;
use jiff::Timestamp;
use rcgen::SubjectPublicKeyInfo;

use super::key::CaKey;
use super::{NamedCas, certificate_of, in_state, policy};
use crate::ca::{enrolment_of, requested_key};
use crate::environment::{Deployment, assign, compile_stored, current};
use crate::error::ApiError;
use crate::operator::CallingOperator;
use crate::store::StoredCaKey;

pub async fn trust(named_cas: &NamedCas, ca: &str) -> Result<CaTrust, ApiError> {
    policy_of(&*current(&named_cas.environments, PRODUCTION).await?, ca)?;
    Ok(trust_of(&named_cas.store.named_ca_keys(ca).await?))
}

/// A confirmation of an earlier step of the rotation counts for nothing.
pub async fn confirm(
    named_cas: &NamedCas,
    node: &NodeName,
    said: &Confirmation,
) -> Result<(), ApiError> {
    if said.path.contains('\0') {
        return Err(ApiError::bad_request("`path` is not a path"));
    }
    let mut transaction = named_cas.store.begin().await?;
    if trust_of(&transaction.named_ca_keys(&said.ca).await?).digest() == said.trust {
        transaction.confirm_service_certificate(node, said).await?;
    }
    Ok(transaction.commit().await?)
}

/// Takes a certificate off the list, so that no rotation and no warning waits for it.
pub async fn forget(
    named_cas: &NamedCas,
    caller: &CallingOperator,
    node: &NodeName,
    path: &str,
) -> Result<(), ApiError> {
    let mut transaction = named_cas.store.begin().await?;
    if path.contains('\0') || !transaction.forget_service_certificate(node, path).await? {
        let message = format!("no certificate of {node} is recorded at {path}");
        return Err(ApiError::new(Code::NotFound, message).hint("see `cm certificate list`"));
    }
    transaction.audit(&caller.name, "certificate.forget", node.as_str(), path).await?;
    Ok(transaction.commit().await?)
}

fn trust_of(keys: &[StoredCaKey]) -> CaTrust {
    let signer = in_state(keys, NamedCaKeyState::Signing).map(|key| key.certificate.clone());
    CaTrust { signer, trusted: trusted(keys), now: Timestamp::now(), rotating: keys.len() > 1 }
}

pub async fn sign(
    named_cas: &NamedCas,
    node: &NodeName,
    request: SigningRequest,
) -> Result<Signed, ApiError> {
    let catalog = catalog(named_cas, node, request.environment.as_deref()).await?;
    let production = current(&named_cas.environments, PRODUCTION).await?;
    let (ca, terms) = match approve(&production, &catalog, &request) {
        Ok(approved) => approved,
        Err(refusal) => {
            let why = &refusal.0.message;
            named_cas
                .store
                .audit(&AuditEntry::by(node), "certificate.refuse", node.as_str(), why)
                .await?;
            return Err(refusal);
        }
    };
    let Some(csr) = &request.csr else {
        let keys = named_cas.store.named_ca_keys(&ca).await?;
        if let Some(signer) = in_state(&keys, NamedCaKeyState::Signing) {
            check_unexpired(&ca, &certificate_of(signer)?)?;
        }
        return Ok(Signed { certificate: None, trusted: trusted(&keys) });
    };
    let public_key = requested_key(csr).ok_or_else(|| {
        ApiError::bad_request("`csr` is not a validly signed PEM signing request")
    })?;

    let mut transaction = named_cas.store.begin().await?;
    let mut keys = transaction.named_ca_keys(&ca).await?;
    let signer = match in_state(&keys, NamedCaKeyState::Signing) {
        Some(stored) => CaKey::open(&named_cas.store, stored)?,
        None => {
            let made = CaKey::generate(&ca)?;
            let stored = made.seal(&named_cas.store, NamedCaKeyState::Signing)?;
            transaction.add_named_ca_key(&ca, &stored).await?;
            let fingerprint = made.certificate.fingerprint().to_string();
            transaction
                .audit(&AuditEntry::by(node), "certificate-ca.create", &ca, &fingerprint)
                .await?;
            keys.push(stored);
            made
        }
    };
    check_unexpired(&ca, &signer.certificate)?;
    let pem = signer.issue(node, &terms, &SubjectPublicKeyInfo::from_der(&public_key)?)?;
    let issued = Certificate::from_pem(&pem).map_err(ApiError::internal)?;
    let record = ServiceCertificate {
        node: node.clone(),
        path: request.path,
        ca,
        signer: signer.certificate.fingerprint().to_string(),
        serial: issued.serial,
        names: terms.names.iter().map(ToString::to_string).collect(),
        issued: Timestamp::now(),
        expires: issued.not_after,
    };
    transaction.record_service_certificate(&record).await?;
    let detail = summary(&record, &terms);
    transaction.audit(&AuditEntry::by(node), "certificate.sign", node.as_str(), &detail).await?;
    transaction.commit().await?;
    Ok(Signed { certificate: Some(pem), trusted: trusted(&keys) })
}

/// The server keeps no catalog, so this one is compiled anew from the facts of the node's run.
async fn catalog(
    named_cas: &NamedCas,
    node: &NodeName,
    asked: Option<&str>,
) -> Result<Catalog, ApiError> {
    let pinned = enrolment_of(&named_cas.store, node).await?.pinned;
    let environment = assign(&named_cas.settings, node, pinned.as_deref(), asked);
    let deployment = current(&named_cas.environments, environment).await?;
    let compiled =
        compile_stored(&named_cas.environments, deployment, node.clone()).await?.ok_or_else(
            || ApiError::new(Code::Forbidden, format!("{node} has not asked for its catalog yet")),
        )?;
    compiled.map_err(|errors| {
        let message = format!("the catalog of {node} does not compile");
        ApiError::new(Code::CompileFailed, message).because(errors)
    })
}

/// Gives the CA's name, and what it is to certify.
fn approve(
    production: &Deployment,
    catalog: &Catalog,
    request: &SigningRequest,
) -> Result<(String, Terms), ApiError> {
    let (node, path) = (&catalog.node, &request.path);
    let declared = catalog.resources.iter().find_map(|resource| match &resource.attributes {
        Attributes::Certificate(it) if *resource.title == **path && !it.is_absent() => {
            if resource.noop && request.csr.is_some() { None } else { Some(it) }
        }
        _ => None,
    });
    let declared = declared.ok_or_else(|| {
        let message = format!("the catalog of {node} asks for no certificate at {path}");
        ApiError::new(Code::Forbidden, message).hint("if a deploy has just changed that, run again")
    })?;
    let (ca, terms) = (declared.ca.as_deref().unwrap_or_default(), declared.terms(node));
    policy::check(policy_of(production, ca)?, node, &terms).map_err(|why| {
        ApiError::new(Code::Forbidden, format!("the CA {ca} does not sign {path}: {why}"))
    })?;
    Ok((ca.to_owned(), terms))
}

fn policy_of<'a>(production: &'a Deployment, ca: &str) -> Result<&'a SigningPolicy, ApiError> {
    let policies = production.snapshot.signing_policies();
    policies.get(ca).ok_or_else(|| {
        let add = || "give it rules under `certificate_authorities` there, and deploy".to_owned();
        ApiError::new(Code::NotFound, format!("the site.yaml of {PRODUCTION} has no CA {ca}"))
            .hint(cm_diagnostic::did_you_mean(ca, policies.keys()).unwrap_or_else(add))
    })
}

fn check_unexpired(ca: &str, certificate: &Certificate) -> Result<(), ApiError> {
    if !certificate.is_expired(Timestamp::now()) {
        return Ok(());
    }
    let message = format!("the CA {ca} expired at {}", certificate.not_after);
    Err(ApiError::new(Code::Forbidden, message).hint("see `cm certificate ca rotate --help`"))
}

fn trusted(keys: &[StoredCaKey]) -> String {
    keys.iter().map(|key| key.certificate.as_str()).collect()
}

fn summary(record: &ServiceCertificate, terms: &Terms) -> String {
    let ServiceCertificate { path, ca, serial, names, expires, .. } = record;
    let usage: Vec<_> = terms.usage.iter().map(ToString::to_string).collect();
    let (names, usage) = (names.join(" "), usage.join(" and "));
    format!("{path} by {ca} for {names}, {usage} usage, serial {serial}, until {expires}")
}
