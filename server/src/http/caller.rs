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

impl FromRequestParts<Arc<Server>> for Node {
    type Rejection = Refusal;

    async fn from_request_parts(parts: &mut Parts, server: &Arc<Server>) -> Result<Self, Refusal> {
        let certificate = admit(parts, server, Role::Node)?;
        Ok(Self { name: certificate.name.parse().map_err(Refusal::bad_request)?, certificate })
    }
}

impl FromRequestParts<Arc<Server>> for Admin {
    type Rejection = Refusal;

    async fn from_request_parts(parts: &mut Parts, server: &Arc<Server>) -> Result<Self, Refusal> {
        admit(parts, server, Role::Admin).map(|_| Self)
    }
}

/// A connection can outlast its certificate, and a resumed session skips verification.
fn admit(parts: &Parts, server: &Server, role: Role) -> Result<Arc<Certificate>, Refusal> {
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
    if certificate.role != Some(role) {
        let message =
            format!("only {} certificates may do this, and {name} has none", role.as_str());
        return Err(Refusal::new(Code::Forbidden, message));
    }
    Ok(certificate.clone())
}
