//! Tokens, enrolment and renewal. Each decision is made and recorded in one transaction, so two
//! requests can never both take a token's last use or a name.

use std::time::Duration;

use cm_catalog::NodeName;
use cm_catalog::api::{
    Certificate, Code, EnrolRequest, Issued, Role, Scope, Token, TokenCreated, TokenRequest,
};
use jiff::Timestamp;
use rcgen::{PublicKeyData, SubjectPublicKeyInfo};
use x509_parser::certification_request::X509CertificationRequest;
use x509_parser::prelude::FromDer;

use super::random;
use crate::Server;
use crate::http::{Operator, Refusal};
use crate::store::{IssuedCertificate, StoredToken};

const NEW_TOKEN: &str = "`cm token create` makes a new one";

pub async fn create_token(
    server: &Server,
    caller: &Operator,
    mut request: TokenRequest,
) -> Result<TokenCreated, Refusal> {
    if let Some(scope) = caller.scope(server).await? {
        confine(&mut request, scope)?;
    }
    let created = Timestamp::now();
    let expires = created.checked_add(Duration::from_secs(request.ttl_seconds)).ok();
    let Some(expires) = expires.filter(|expires| *expires > created && request.uses > 0) else {
        let message = "a token needs at least one use, and an expiry in the future";
        return Err(Refusal::new(Code::BadRequest, message));
    };
    let token = Token::new(random()?, server.authority.certificate.fingerprint());
    let TokenRequest { uses, certname, labels, .. } = request;
    let stored = StoredToken { uses_left: uses.into(), certname, labels, created, expires };
    server.store.record_token(token.id(), &stored).await?;
    let names = stored.certname.as_ref().map_or("*", |glob| glob.as_str());
    caller.audit(server, "token.create", names, "").await;
    Ok(TokenCreated { token: token.expose(), expires })
}

/// A label of its own choosing could give a node another's classes, and so another's secrets.
fn confine(request: &mut TokenRequest, scope: Scope) -> Result<(), Refusal> {
    let certname = request.certname.get_or_insert_with(|| scope.certname.clone());
    let is_fixed = |(key, value): (&String, &String)| scope.labels.get(key) == Some(value);
    if !scope.certname.covers(certname) || !request.labels.iter().all(is_fixed) {
        let message = format!("this provisioner may make tokens only for {scope}");
        return Err(Refusal::new(Code::Forbidden, message));
    }
    request.labels = scope.labels;
    Ok(())
}

pub async fn enrol(server: &Server, request: EnrolRequest) -> Result<Issued, Refusal> {
    let name: NodeName = request.name.parse().map_err(Refusal::bad_request)?;
    let id = request.token.parse::<Token>().map_err(Refusal::bad_request)?.id();
    let key = requested_key(&request.csr).ok_or_else(|| {
        Refusal::bad_request(
            "`csr` is not a PEM signing request, signed with an ECDSA, Ed25519 or RSA key",
        )
    })?;
    let key_der = key.subject_public_key_info();

    let mut transaction = server.store.begin().await?;
    let now = Timestamp::now();
    let Some(token) = transaction.token(id).await? else {
        return Err(Refusal::new(Code::TokenRefused, "the token is unknown").hint(NEW_TOKEN));
    };
    let history = transaction.certificates(Role::Node, name.as_str()).await?;
    let holder = history.iter().find(|issued| issued.revoked.is_none());
    // The same key asking again never got its answer, and must not need a second use.
    if let Some(issued) = holder
        && issued.certificate.public_key == key_der
        && !issued.certificate.is_expired(now)
    {
        return Ok(answer(server, issued.pem.clone()));
    }
    check_token(&token, &name, now)?;
    check_name(server, &token, &name, &key_der, &history)?;

    let pem = server.authority.issue_client(Role::Node, name.as_str(), &key)?;
    transaction.spend_token(id).await?;
    transaction.record_certificate(Role::Node, &pem).await?;
    transaction.record_node(&name, &token.labels).await?;
    transaction.commit().await?;
    tracing::info!("enrolled {name}");
    Ok(answer(server, pem))
}

/// Certifies the caller's key again. A newer certificate that is not yet due is given instead, so
/// asking twice is harmless.
pub async fn renew(server: &Server, presented: &Certificate) -> Result<Issued, Refusal> {
    let mut transaction = server.store.begin().await?;
    let history = transaction.certificates(Role::Node, &presented.name).await?;
    let mut of_this_key =
        history.into_iter().filter(|issued| issued.certificate.public_key == presented.public_key);
    // Checked again here, as a revocation may have been committed since the request was let in.
    let Some(newest) = of_this_key.next().filter(|issued| issued.revoked.is_none()) else {
        return Err(Refusal::revoked(presented));
    };
    if !newest.certificate.is_due_for_renewal(Timestamp::now()) {
        return Ok(answer(server, newest.pem));
    }
    let key = SubjectPublicKeyInfo::from_der(&presented.public_key)?;
    let pem = server.authority.issue_client(Role::Node, &presented.name, &key)?;
    transaction.record_certificate(Role::Node, &pem).await?;
    transaction.commit().await?;
    tracing::info!("renewed the certificate of {}", presented.name);
    Ok(answer(server, pem))
}

fn answer(server: &Server, certificate: String) -> Issued {
    Issued { certificate, ca: server.authority.pem.clone() }
}

/// The key of a signing request, if the request proves that its sender holds it.
fn requested_key(csr: &str) -> Option<SubjectPublicKeyInfo> {
    let (_, block) = x509_parser::pem::parse_x509_pem(csr.as_bytes()).ok()?;
    let (_, request) = X509CertificationRequest::from_der(&block.contents).ok()?;
    request.verify_signature().ok()?;
    SubjectPublicKeyInfo::from_der(request.certification_request_info.subject_pki.raw).ok()
}

fn check_token(token: &StoredToken, name: &NodeName, now: Timestamp) -> Result<(), Refusal> {
    let reason = match &token.certname {
        _ if token.uses_left <= 0 => "the token is spent".to_owned(),
        _ if token.expires <= now => format!("the token expired at {:.0}", token.expires),
        Some(glob) if !glob.matches(name) => format!("the token is for `{glob}`, not for {name}"),
        _ => return Ok(()),
    };
    Err(Refusal::new(Code::TokenRefused, reason).hint(NEW_TOKEN))
}

fn check_name(
    server: &Server,
    token: &StoredToken,
    name: &NodeName,
    key: &[u8],
    history: &[IssuedCertificate],
) -> Result<(), Refusal> {
    let is_servers = name.as_str() == "localhost" || server.settings.names.contains(name.as_str());
    if is_servers && token.certname.as_ref().is_none_or(|glob| glob.as_str() != name.as_str()) {
        let hint = format!("to manage the server's own host: `cm token create --certname {name}`");
        return Err(
            Refusal::new(Code::NameTaken, format!("{name} is the server's name")).hint(hint)
        );
    }
    for issued in history {
        let same_key = issued.certificate.public_key == key;
        return Err(match issued.revoked {
            None if !same_key => {
                tracing::warn!("refused a second key for {name}");
                Refusal::new(
                    Code::NameTaken,
                    format!("{name} is already enrolled with another key"),
                )
                .hint(format!(
                    "if the host was rebuilt, run `cm ca revoke {name}`, then make a new token"
                ))
            }
            // Or a revoked host could let itself back in with the token that it still has.
            Some(revoked) if token.created < revoked => {
                let message = format!("{name} was revoked after this token was made");
                Refusal::new(Code::TokenRefused, message).hint(NEW_TOKEN)
            }
            Some(_) if same_key => Refusal::revoked(&issued.certificate),
            _ => continue,
        });
    }
    Ok(())
}
