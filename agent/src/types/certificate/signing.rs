//! What the node asks of the server's named CAs. Only a public key is ever sent.

use std::cell::RefCell;
use std::collections::HashMap;

use cm_api::{CaTrust, Confirmation, Signed, SigningRequest};
use rcgen::{CertificateParams, KeyPair};

use crate::converge::Declared;
use crate::error::{Error, Result};
use crate::host::Reader;

/// The server's answers by CA, so that a run asks once for each.
#[derive(Default)]
struct Asked(RefCell<HashMap<String, CaTrust>>);

/// Asks which certificates of `ca` to trust. Gives `None` if there is no server to ask.
pub fn trust(host: &Reader, ca: &str) -> Result<Option<CaTrust>> {
    let Some(server) = host.context.server() else { return Ok(None) };
    let asked = host.kept::<Asked>();
    if let Some(known) = asked.0.borrow().get(ca) {
        return Ok(Some(known.clone()));
    }
    match server.get::<CaTrust>(&format!("/v1/certificate-authorities/{ca}/trust")) {
        Ok(trust) => {
            // The first signing makes the CA.
            if trust.signer.is_some() {
                asked.0.borrow_mut().insert(ca.to_owned(), trust.clone());
            }
            Ok(Some(trust))
        }
        Err(error @ cm_client::Error::Unreachable { .. }) => {
            host.messages.warn(format!("certificates are not compared with their CA: {error}"));
            Ok(None)
        }
        Err(error) => Err(explained(error)),
    }
}

/// Has a certificate signed for `key`. Without a key, it only learns whether the server would sign.
pub fn request(host: &Reader, path: &str, key: Option<&KeyPair>) -> Result<Signed> {
    let server = host.context.server().ok_or_else(|| {
        Error::new("only a cm server can sign it, and this run has none: run cm-agent with one")
    })?;
    let csr = key.map(|key| CertificateParams::default().serialize_request(key)?.pem());
    let request = SigningRequest {
        path: path.to_owned(),
        environment: Some(host.context.catalog().environment.to_string()),
        csr: csr.transpose()?,
    };
    server.post("/v1/certificates", &request).map_err(explained)
}

/// Tells the server that the files match `trust`, once the services that read them have been
/// refreshed.
pub fn confirm(host: &Reader, it: &Declared, ca: &str, trust: &CaTrust) {
    let Some(server) = host.context.server() else { return };
    if host.context.is_noop() || host.context.owed().is_owed_for(&it.resource.to_string()) {
        return;
    }
    let said = Confirmation { path: it.title.into(), ca: ca.into(), trust: trust.digest() };
    let sent = serde_json::to_vec(&said)
        .map_err(Error::from)
        .and_then(|body| server.post_bytes("/v1/certificates/confirm", body).map_err(explained));
    if let Err(error) = sent {
        host.messages
            .warn_of_resource(format!("the rotation of its CA still waits for it: {error}"));
    }
}

fn explained(error: cm_client::Error) -> Error {
    match &error {
        cm_client::Error::Refused(problem) => {
            let hint = problem.hint.iter().map(|hint| format!("; {hint}"));
            Error::new(problem.message.clone() + &hint.collect::<String>())
        }
        _ => error.into(),
    }
}
