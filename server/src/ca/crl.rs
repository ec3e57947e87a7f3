//! The revocations as CRLs, for programs that rely on cm's certificates. The server itself never
//! reads one.

use std::time::{Duration, SystemTime};

use jiff::Timestamp;
use rcgen::{CertificateRevocationListParams, KeyIdMethod, RevokedCertParams};
use tokio::sync::Mutex;

use super::{AgentCa, Authority, DAY};
use crate::error::ApiError;

const VALIDITY: Duration = DAY.saturating_mul(7);
const REUSE: Duration = Duration::from_secs(3600);
/// How far a CRL is backdated, for a reader whose clock is behind.
const BACKDATING: Duration = Duration::from_secs(3600);

/// The latest CRLs. They are kept because anyone may ask for them.
#[derive(Default)]
pub struct Crl(Mutex<Option<SignedCrls>>);

struct SignedCrls {
    /// What the CRLs were made from: the CAs, and the number of revocations.
    of: (String, usize),
    at: SystemTime,
    pem: String,
}

impl Crl {
    /// Gives one CRL for each CA.
    pub async fn pem(&self, agent_ca: &AgentCa) -> Result<String, ApiError> {
        let mut kept = self.0.lock().await;
        let authorities = agent_ca.authorities.load_full();
        let of = (authorities.pem.clone(), agent_ca.revocations.count());
        let is_fresh =
            |it: &&SignedCrls| it.of == of && it.at.elapsed().is_ok_and(|age| age < REUSE);
        if let Some(signed) = kept.as_ref().filter(is_fresh) {
            return Ok(signed.pem.clone());
        }
        let mut pem = String::new();
        for ca in Vec::from_iter(authorities.all()) {
            pem += &sign(ca, agent_ca.store.revoked_by(&ca.certificate.name).await?)?;
        }
        *kept = Some(SignedCrls { of, at: SystemTime::now(), pem: pem.clone() });
        Ok(pem)
    }
}

fn sign(ca: &Authority, revoked: Vec<(Vec<u8>, Timestamp)>) -> Result<String, rcgen::Error> {
    let now = Timestamp::now();
    let entries = revoked.into_iter().map(|(serial, when)| RevokedCertParams {
        serial_number: serial.into(),
        revocation_time: SystemTime::from(when).into(),
        reason_code: None,
        invalidity_date: None,
    });
    let params = CertificateRevocationListParams {
        this_update: SystemTime::from(now - BACKDATING).into(),
        next_update: SystemTime::from(now + VALIDITY).into(),
        // The number must rise, whichever server signs.
        crl_number: now.as_millisecond().unsigned_abs().into(),
        issuing_distribution_point: None,
        revoked_certs: entries.collect(),
        key_identifier_method: KeyIdMethod::Sha256,
    };
    params.signed_by(&ca.issuer)?.pem()
}
