//! Who is calling, from the certificate that the handshake verified and from nothing else.

use std::sync::Arc;

use axum::extract::FromRequestParts;
use axum::http::Extensions;
use axum::http::request::Parts;
use cm_api::{Certificate, Code, Role};
use cm_catalog::NodeName;
use jiff::Timestamp;

use crate::ca::Authorities;
use crate::error::ApiError;
use crate::http::Server;
use crate::operator::CallingOperator;

/// The certificate that a connection showed. The listener puts it on each of its requests.
#[derive(Clone)]
pub(super) struct Verified(pub Arc<Certificate>);

/// An admitted caller. Only [`admit`] makes one, so a route that is open to anyone cannot learn of
/// a caller.
#[derive(Clone)]
pub(super) struct Holder(pub Arc<Certificate>, pub Role);

pub struct CallingNode {
    pub name: NodeName,
    pub certificate: Arc<Certificate>,
}

impl<S: Sync> FromRequestParts<S> for Holder {
    type Rejection = ApiError;

    async fn from_request_parts(parts: &mut Parts, _: &S) -> Result<Self, ApiError> {
        let holder = parts.extensions.get().cloned();
        holder.ok_or_else(|| ApiError::internal("a holder's handler is on a route for anyone"))
    }
}

impl<S: Sync> FromRequestParts<S> for CallingNode {
    type Rejection = ApiError;

    async fn from_request_parts(parts: &mut Parts, _: &S) -> Result<Self, ApiError> {
        match parts.extensions.get() {
            Some(Holder(certificate, Role::Node)) => Ok(Self {
                name: certificate.name.parse().map_err(ApiError::bad_request)?,
                certificate: certificate.clone(),
            }),
            _ => Err(ApiError::internal("a node's handler is on a route for others")),
        }
    }
}

impl<S: Sync> FromRequestParts<S> for CallingOperator {
    type Rejection = ApiError;

    async fn from_request_parts(parts: &mut Parts, _: &S) -> Result<Self, ApiError> {
        match parts.extensions.get() {
            Some(Holder(certificate, role)) if role.is_operators() => Ok(Self {
                name: certificate.name.clone(),
                role: *role,
                certificate: certificate.clone(),
            }),
            _ => Err(ApiError::internal("an operator's handler is on a route for others")),
        }
    }
}

/// A connection can outlast its certificate, so this is done for every request.
pub(super) async fn admit(
    request: &mut Extensions,
    server: &Server,
    authorities: &Authorities,
    roles: &[Role],
) -> Result<Arc<Certificate>, ApiError> {
    let Some(Verified(certificate)) = request.remove() else {
        return Err(ApiError::new(Code::CertificateRequired, "this needs a client certificate"));
    };
    let Certificate { name, not_after, .. } = &*certificate;
    if server.agent_ca.revocations.covers(&certificate) {
        return Err(ApiError::revoked(&certificate));
    }
    if certificate.is_expired(Timestamp::now()) {
        let message = format!("the certificate of {name} expired at {not_after}");
        return Err(ApiError::new(Code::CertificateExpired, message));
    }
    if !authorities.include_issuer_of(&certificate) {
        let message = format!("the certificate of {name} is from a CA that has been replaced");
        return Err(ApiError::new(Code::CertificateExpired, message));
    }
    let Some(role) = certificate.role.filter(|role| roles.contains(role)) else {
        let needed: Vec<_> = roles.iter().map(|role| role.as_str()).collect();
        let has = certificate.role.map_or("none", Role::as_str);
        let message = format!("this needs the role {}, and {name} has {has}", needed.join(" or "));
        return Err(ApiError::new(Code::Forbidden, message));
    };
    if !server.agent_ca.revocations.is_on_record(&server.store, role, &certificate).await? {
        let message = format!("the server's database does not know the certificate of {name}");
        return Err(ApiError::new(Code::Forbidden, message).hint(match role {
            Role::Node => "if it was restored, delete the node's ssl/cert.pem and enrol it again",
            _ => "if it was restored, have the credential made again",
        }));
    }
    request.insert(Holder(certificate.clone(), role));
    Ok(certificate)
}
