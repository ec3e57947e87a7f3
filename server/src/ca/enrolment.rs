//! A node's first certificate. Each decision is made and recorded in one transaction, so two
//! requests can never both take a token's last use or a name.

use cm_api::{AuditEntry, Code, EnrolRequest, Issued, Labels, Token};
use cm_catalog::{Digest, NodeName};
use jiff::Timestamp;
use rcgen::{PublicKeyData, SubjectPublicKeyInfo};
use x509_parser::certification_request::X509CertificationRequest;
use x509_parser::prelude::FromDer;

use super::claim::Claim;
use super::{AgentCa, describe, puppet, requests};
use crate::error::ApiError;
use crate::store::{IssuedCertificate, StoredToken};

const NEW_TOKEN: &str = "`cm token create` makes a new one";

/// Why a host should have the name that it asks for.
enum Proof {
    Token(Digest),
    /// A verified certificate of a Puppet site, with these extensions.
    Puppet(Labels),
    /// An operator is to decide.
    None,
}

pub async fn enrol(agent_ca: &AgentCa, request: EnrolRequest) -> Result<Issued, ApiError> {
    let name: NodeName = request.name.parse().map_err(ApiError::bad_request)?;
    let key = requested_key(&request.csr).ok_or_else(|| {
        ApiError::bad_request(
            "`csr` is not a PEM signing request, signed with an ECDSA, Ed25519 or RSA key",
        )
    })?;
    let proof = match (&request.token, &request.puppet) {
        (Some(token), _) => {
            Proof::Token(token.parse::<Token>().map_err(ApiError::bad_request)?.id())
        }
        (None, Some(proof)) => Proof::Puppet(puppet::verify(agent_ca, &name, &request.csr, proof)?),
        (None, None) => Proof::None,
    };

    let mut transaction = agent_ca.store.begin().await?;
    let claim = Claim::of(&mut transaction, name, key).await?;
    let authorities = super::authorities(agent_ca, &mut transaction).await?;
    let now = Timestamp::now();
    // The same key asking again never got its answer, or has been signed meanwhile.
    let granted =
        claim.history.iter().find(|IssuedCertificate { certificate, revoked, .. }| {
            revoked.is_none()
                && certificate.public_key == claim.key
                && !certificate.is_expired(now)
                && authorities.include_issuer_of(certificate)
        });
    if let Some(issued) = granted {
        return Ok(Issued { certificate: issued.pem.clone(), ca: authorities.pem.clone() });
    }
    let (labels, how) = match proof {
        Proof::Token(id) => {
            let unknown =
                || ApiError::new(Code::TokenRefused, "the token is unknown").hint(NEW_TOKEN);
            let token = transaction.token(id).await?.ok_or_else(unknown)?;
            check_token(agent_ca, &token, &claim, now)?;
            transaction.spend_token(id).await?;
            (token.labels, format!("with a token of {}", token.maker))
        }
        // Otherwise a revoked host could let itself back in with the certificate that it still has.
        Proof::Puppet(_) if claim.last_revoked().is_some() => {
            let message = format!("{} was revoked, so Puppet's word is not enough", claim.name);
            return Err(ApiError::new(Code::ProofRefused, message).hint("enrol it with a token"));
        }
        Proof::Puppet(labels) => (labels, "with its Puppet certificate".to_owned()),
        Proof::None => return Err(requests::queue(agent_ca, transaction, &claim).await?),
    };
    let issued = claim.grant(agent_ca, &mut transaction, &labels).await?;
    let (actor, detail) = (AuditEntry::by(&claim.name), how + &describe(&labels));
    transaction.audit(&actor, "node.enrol", claim.name.as_str(), &detail).await?;
    transaction.commit().await?;
    Ok(issued)
}

/// The key of a signing request, if the request proves that its sender holds it.
pub fn requested_key(csr: &str) -> Option<Vec<u8>> {
    let (_, block) = x509_parser::pem::parse_x509_pem(csr.as_bytes()).ok()?;
    let (_, request) = X509CertificationRequest::from_der(&block.contents).ok()?;
    request.verify_signature().ok()?;
    let key = SubjectPublicKeyInfo::from_der(request.certification_request_info.subject_pki.raw);
    Some(key.ok()?.subject_public_key_info())
}

fn check_token(
    agent_ca: &AgentCa,
    token: &StoredToken,
    claim: &Claim,
    now: Timestamp,
) -> Result<(), ApiError> {
    let name = &claim.name;
    let is_servers =
        name.as_str() == "localhost" || agent_ca.settings.names.contains(name.as_str());
    let is_exact = token.certname.as_ref().is_some_and(|glob| glob.as_str() == name.as_str());
    let reason = match &token.certname {
        _ if token.uses_left <= 0 => "the token is spent".to_owned(),
        _ if token.expires <= now => format!("the token expired at {:.0}", token.expires),
        Some(glob) if !glob.matches(name) => format!("the token is for `{glob}`, not for {name}"),
        // Otherwise a revoked host could let itself back in with the token that it still has.
        _ if claim.last_revoked().is_some_and(|revoked| token.created < revoked) => {
            format!("{name} was revoked after this token was made")
        }
        _ if is_servers && !is_exact => {
            let hint =
                format!("to manage the server's own host: `cm token create --certname {name}`");
            let message = format!("{name} is the server's name");
            return Err(ApiError::new(Code::NameTaken, message).hint(hint));
        }
        _ => return Ok(()),
    };
    Err(ApiError::new(Code::TokenRefused, reason).hint(NEW_TOKEN))
}
