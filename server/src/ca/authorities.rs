//! The CAs that are in force: one, or two during a rotation.

use std::collections::HashSet;
use std::sync::{Arc, Mutex};

use axum::http::HeaderValue;
use cm_api::{AuditEntry, Bundle, Certificate};
use cm_diagnostic::Diagnostic;

use super::Authority;
use crate::context::Context;
use crate::settings::Settings;
use crate::store::{Store, StoredAuthority};

const READING: &str = "cannot read the CA from the database";

pub struct Authorities {
    /// The CA that signs every node's and operator's certificate, and that new tokens name.
    pub current: Authority,
    /// The CA that is being replaced. It still signs the servers' certificates, as every client
    /// knows it.
    pub outgoing: Option<Authority>,
    /// Both certificates, oldest first: what a client trusts.
    pub pem: String,
    pub bundle: Bundle,
    /// The bundle's digest, as the value of a header.
    pub header: HeaderValue,
    /// The serials that the store knows to be in use, during a rotation.
    pub(super) seen: Mutex<HashSet<String>>,
}

impl Authorities {
    /// Makes a CA only for a database that has never issued a certificate. Of two first starts,
    /// the second finds the first's.
    pub async fn open(settings: &Settings, store: &Store) -> Result<Self, Diagnostic> {
        let mut transaction = store.begin().await.context(READING)?;
        let mut stored = transaction.authorities().await.context(READING)?;
        if stored.is_empty() {
            if transaction.has_issued().await.context(READING)? {
                return Err(Diagnostic::error("the database has certificates or nodes, but no CA")
                    .note("a new CA would lock out every enrolled node, so none was made")
                    .hint("restore the database from a backup"));
            }
            let first = Authority::create(store, settings.ca_lifetime)?;
            let name = Authority::open(store, &first)?.certificate.name;
            let recording = async {
                transaction.record_authority(&first).await?;
                transaction.audit(AuditEntry::SERVER, "ca.create", &name, "").await
            };
            recording.await.context("cannot record the CA")?;
            stored.push(first);
        }
        transaction.commit().await.context(READING)?;
        Self::of(store, &stored)
    }

    pub(super) fn updated(
        self: Arc<Self>,
        store: &Store,
        stored: &[StoredAuthority],
    ) -> Result<Arc<Self>, Diagnostic> {
        if stored.iter().map(|it| &it.pem).eq(self.all().map(|it| &it.pem)) {
            return Ok(self);
        }
        Self::of(store, stored).map(Arc::new)
    }

    fn of(store: &Store, stored: &[StoredAuthority]) -> Result<Self, Diagnostic> {
        let (outgoing, current) = match stored {
            [current] => (None, current),
            [outgoing, current] => (Some(Authority::open(store, outgoing)?), current),
            _ => return Err(Diagnostic::error(format!("{READING}: it has {}", stored.len()))),
        };
        let pem: String = stored.iter().map(|it| it.pem.as_str()).collect();
        let bundle = Bundle::from_pem(&pem).context(READING)?;
        Ok(Self {
            current: Authority::open(store, current)?,
            outgoing,
            pem,
            header: bundle.digest().to_string().try_into().context(READING)?,
            bundle,
            seen: Mutex::default(),
        })
    }

    /// Gives the CAs, oldest first.
    pub fn all(&self) -> impl Iterator<Item = &Authority> {
        self.outgoing.iter().chain([&self.current])
    }

    pub(super) fn of_servers(&self) -> &Authority {
        self.outgoing.as_ref().unwrap_or(&self.current)
    }

    /// Whether one of these CAs issued the certificate. Only the issuer's name is compared, so the
    /// caller must have verified the certificate.
    pub fn include_issuer_of(&self, certificate: &Certificate) -> bool {
        self.all().any(|ca| ca.certificate.name == certificate.issuer)
    }
}
