//! Who is calling, from the certificate that the handshake verified and from nothing else.

use std::sync::Arc;

use axum::extract::FromRequestParts;
use axum::http::request::Parts;
use cm_catalog::NodeName;
use cm_catalog::api::{Certificate, Code, Role};
use jiff::Timestamp;

use super::Refusal;
use crate::Server;

/// The listener puts this on each request of a connection that showed a certificate.
#[derive(Clone)]
pub(super) struct Verified(pub Arc<Certificate>);

pub(super) struct Node {
    pub name: NodeName,
    pub certificate: Arc<Certificate>,
}

pub(super) struct Admin;

/// An admin or a publisher: who may use the registry.
pub(super) struct Publisher {
    pub name: String,
    pub is_admin: bool,
}

impl FromRequestParts<Arc<Server>> for Node {
    type Rejection = Refusal;

    async fn from_request_parts(parts: &mut Parts, server: &Arc<Server>) -> Result<Self, Refusal> {
        let certificate = admit(parts, server, &[Role::Node])?;
        Ok(Self { name: certificate.name.parse().map_err(Refusal::bad_request)?, certificate })
    }
}

impl FromRequestParts<Arc<Server>> for Admin {
    type Rejection = Refusal;

    async fn from_request_parts(parts: &mut Parts, server: &Arc<Server>) -> Result<Self, Refusal> {
        admit(parts, server, &[Role::Admin]).map(|_| Self)
    }
}

impl FromRequestParts<Arc<Server>> for Publisher {
    type Rejection = Refusal;

    async fn from_request_parts(parts: &mut Parts, server: &Arc<Server>) -> Result<Self, Refusal> {
        let certificate = admit(parts, server, &[Role::Admin, Role::Publisher])?;
        Ok(Self { name: certificate.name.clone(), is_admin: certificate.role == Some(Role::Admin) })
    }
}

/// A connection can outlast its certificate, and a resumed session skips verification.
fn admit(parts: &Parts, server: &Server, roles: &[Role]) -> Result<Arc<Certificate>, Refusal> {
    let Some(Verified(certificate)) = parts.extensions.get() else {
        return Err(Refusal::new(Code::CertificateRequired, "this needs a client certificate"));
    };
    let Certificate { name, serial, not_after, .. } = &**certificate;
    if server.revocations.contains(serial) {
        return Err(Refusal::revoked(certificate));
    }
    if certificate.is_expired(Timestamp::now()) {
        let message = format!("the certificate of {name} expired at {not_after}");
        return Err(Refusal::new(Code::CertificateExpired, message));
    }
    if !certificate.role.is_some_and(|role| roles.contains(&role)) {
        let roles: Vec<_> = roles.iter().map(|role| role.as_str()).collect();
        let message =
            format!("only {} certificates may do this, and {name} has none", roles.join(" and "));
        return Err(Refusal::new(Code::Forbidden, message));
    }
    Ok(certificate.clone())
}
