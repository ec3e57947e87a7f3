//! What the node asks of the server's named CAs. Only a public key is ever sent.

use std::cell::RefCell;
use std::collections::HashMap;

use cm_catalog::api::{CaTrust, Signed, SigningRequest};
use rcgen::{CertificateParams, KeyPair};

use crate::client;
use crate::host::{Error, Reader, Result};

/// By CA, so that a run asks once for each.
#[derive(Default)]
struct Asked(RefCell<HashMap<String, CaTrust>>);

/// None if there is no server to ask.
pub fn trust(host: &Reader, ca: &str) -> Result<Option<CaTrust>> {
    let Some(server) = host.server() else { return Ok(None) };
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
        Err(error @ client::Error::Away { .. }) => {
            host.warn(format!("certificates are not compared with their CA: {error}"));
            Ok(None)
        }
        Err(error) => Err(explained(error)),
    }
}

/// Without a key it only learns whether the server would sign.
pub fn request(host: &Reader, path: &str, key: Option<&KeyPair>) -> Result<Signed> {
    let server = host.server().ok_or_else(|| {
        Error::new("only a cm server can sign it, and this run has none: run cm-agent with one")
    })?;
    let csr = key.map(|key| CertificateParams::default().serialize_request(key)?.pem());
    let request = SigningRequest {
        path: path.to_owned(),
        environment: Some(host.catalog().environment.to_string()),
        csr: csr.transpose()?,
    };
    server.post("/v1/certificates", &request).map_err(explained)
}

fn explained(error: client::Error) -> Error {
    match &error {
        client::Error::Refused(problem) => {
            let hint = problem.hint.iter().map(|hint| format!("; {hint}"));
            Error::new(problem.message.clone() + &hint.collect::<String>())
        }
        _ => error.into(),
    }
}
