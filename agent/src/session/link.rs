//! An enrolled node's connection to its server.

use std::cell::Cell;
use std::io::{self, Write};
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::{Duration, Instant};

use cm_api::{CatalogRequest, CatalogText, Code, Disabling, FactFiles, Unchanged};
use cm_catalog::attribute::Blob;
use cm_catalog::{Catalog, Digest, Facts, NodeName};
use cm_client::{Client, Credentials, Servers, Trust};
use cm_diagnostic::Diagnostic;

use super::records::{Disabled, Enrolment, Record};
use super::{Cache, Cause, EnrolMethod, Failure, NodeIdentity, Result, Settings, fact_files};
use crate::facts;
use crate::host::ContentSource;
use crate::options::Coordination;

/// One attempt learns that the fact files changed, and the others allow for deploys that land
/// meanwhile.
const CATALOG_ATTEMPTS: usize = 4;
/// A longer answer is a catalog, and need not be read twice to find that out.
const LONGEST_UNCHANGED: usize = 4096;
const GET_A_TOKEN: &str = "make a token with `cm token create`, and run here \
                           `cm-agent enrol --server URL --token TOKEN`";

pub struct ServerLink<'a> {
    pub identity: NodeIdentity,
    pub client: Client,
    /// The time that facts have taken.
    pub gathering: Cell<Duration>,
    connection: ConnectionSettings<'a>,
}

/// What it takes to make a client.
#[derive(Clone)]
struct ConnectionSettings<'a> {
    settings: &'a Settings,
    server: Servers,
    stop: Arc<AtomicBool>,
}

pub struct Fetched {
    pub catalog: Catalog,
    pub text: CatalogText,
}

impl<'a> ServerLink<'a> {
    /// Enrols the node if it has no certificate. Otherwise nothing is sent yet.
    pub fn open(settings: &'a Settings, stop: Arc<AtomicBool>) -> Result<Self> {
        let not_enrolled = || Diagnostic::error("this host is not enrolled").hint(GET_A_TOKEN);
        let identity = NodeIdentity::load(&settings.state_dir)?;
        let server = match server_of(settings) {
            Some(server) => server,
            None if identity.is_none() && EnrolMethod::of(settings).is_none() => {
                Err(not_enrolled())?
            }
            None => {
                // The record of its enrolment would have said, unless that cannot be read.
                Enrolment::read(&settings.state_dir)?;
                Err(Diagnostic::error("no server is given").hint("add --server URL"))?
            }
        };
        let connection = ConnectionSettings { settings, server, stop };
        let Some(identity) = identity else {
            let admission = EnrolMethod::of(settings).ok_or_else(not_enrolled)?;
            return connection
                .enrol(admission, &settings.certname.clone().map_or_else(host_name, Ok)?);
        };
        if let Some(other) = settings.certname.as_ref().filter(|name| **name != identity.name) {
            let message = format!("this host is enrolled as {}, and not as {other}", identity.name);
            let ssl = settings.state_dir.join("ssl");
            let hint = format!("to rename it, remove {} and enrol again", ssl.display());
            return Err(Diagnostic::error(message).hint(hint).into());
        }
        connection.connect(identity)
    }

    /// Makes sure that the server accepts this node, and remembers that server.
    pub fn confirm(&mut self) -> Result<()> {
        let renewed = self.admitted(|link| link.identity.renew(&link.client))?;
        if self.adopt(renewed)?.is_some() {
            // A rotation waits until the server has seen the new certificate in use.
            self.identity.renew(&self.client)?;
        }
        self.connection.remember()
    }

    /// Renews a certificate that is due, and follows a rotation of the CA. Gives what has changed
    /// about the CA, if anything has.
    pub fn renew_if_due(&mut self) -> Result<Option<String>> {
        if !self.identity.is_outdated(self.client.server_ca_digest()) {
            return Ok(None);
        }
        self.adopt(self.identity.renew(&self.client)?)
    }

    fn adopt(&mut self, renewed: NodeIdentity) -> Result<Option<String>> {
        let news = renewed.news_since(&self.identity);
        if news.is_some() {
            self.client = self.connection.client(renewed.trust(), Some(renewed.credentials()))?;
        }
        self.identity = renewed;
        Ok(news)
    }

    /// Whether the server is there, and of this node's CA.
    pub fn probe(&self) -> Result<()> {
        Ok(self.client.get_bytes("/healthz").map(drop)?)
    }

    /// How rollouts are coordinated for a catalog that the server has just given. That client may
    /// outlive the run.
    pub fn coordination(&self, catalog: &Catalog) -> Coordination {
        let client = catalog.memberships().next().and_then(|_| {
            let connection = ConnectionSettings { stop: Arc::default(), ..self.connection.clone() };
            connection.client(self.identity.trust(), Some(self.identity.credentials())).ok()
        });
        client.map_or(Coordination::Unreachable, |client| Coordination::Server(client.into()))
    }

    /// Fetches the catalog. The facts' warnings go into `warnings` also if that fails, as they may
    /// be the reason.
    pub fn catalog(&mut self, warnings: &mut Vec<String>) -> Result<Fetched> {
        self.admitted(|link| link.ask_for_catalog(warnings))
    }

    /// Makes a request. A node whose certificate is revoked or expired enrols again, if its
    /// settings have a token or fingerprint.
    fn admitted<T>(&mut self, mut request: impl FnMut(&Self) -> Result<T>) -> Result<T> {
        let failure = match request(self) {
            Err(failure) => failure,
            done => return done,
        };
        let failure = match self.identity.out_of_time() {
            _ if failure.code() == Some(Code::CertificateRevoked) => failure,
            Some(window)
                if failure.cause == Cause::Away
                    || failure.code() == Some(Code::CertificateExpired) =>
            {
                failure.amend(|error| error.note(window))
            }
            _ => return Err(failure),
        };
        let admission = EnrolMethod::of(self.connection.settings);
        match admission.map(|it| self.connection.clone().enrol(it, &self.identity.name)) {
            Some(Ok(link)) => {
                *self = link;
                request(self)
            }
            // The old certificate is gone by now, or of no use, and this says what to do next.
            Some(Err(waiting)) if waiting.code() == Some(Code::AwaitingSignature) => {
                Cache::of(&self.connection.settings.state_dir).forget()?;
                Err(waiting)
            }
            refused => Err(failure.amend(|mut error| {
                if let Some(Err(refusal)) = refused {
                    error = error.note(format!("enrolling again failed: {}", refusal.summary()));
                }
                error.hint(format!("to let this node back in, {GET_A_TOKEN}"))
            })),
        }
    }

    fn ask_for_catalog(&self, warnings: &mut Vec<String>) -> Result<Fetched> {
        let settings = self.connection.settings;
        let mut fact_files = fact_files::LocalFactFiles::read(&settings.state_dir);
        let cached = Cache::of(&settings.state_dir).text();
        for _ in 0..CATALOG_ATTEMPTS {
            let started = Instant::now();
            let gathered = facts::gather(&fact_files.module_dirs())?;
            self.gathering.update(|so_far| so_far + started.elapsed());
            *warnings = gathered.warnings;
            let request = CatalogRequest {
                facts: gathered.facts,
                facts_incomplete: !warnings.is_empty(),
                noop: settings.run.noop,
                environment: settings.environment.clone(),
                fact_files: Some(fact_files.digest()),
                cached_catalog: cached.as_ref().map(CatalogText::digest),
            };
            let body = serde_json::to_vec(&request).map_err(|e| Failure::new(e.to_string()))?;
            match self.client.post_bytes("/v1/catalog", body) {
                Ok(json) => return self.checked(json, cached),
                Err(cm_client::Error::Refused(problem))
                    if problem.code == Code::FactFilesOutdated =>
                {
                    fact_files.update(problem.fact_files.unwrap_or_default(), &self.client)?;
                }
                // The server has not read as far as the digest, and may have fact files that
                // correct this.
                Err(cm_client::Error::Refused(problem))
                    if matches!(problem.code, Code::TooLarge | Code::BadRequest) =>
                {
                    match self.fact_files_on_server()? {
                        files if files.digest() != fact_files.digest() => {
                            fact_files.update(files, &self.client)?;
                        }
                        _ => return Err(refused_facts(&problem.message, &request.facts).into()),
                    }
                }
                Err(error) => return Err(error.into()),
            }
        }
        Err(Failure::new("the modules' fact files keep changing on the server"))
    }

    /// No list of files has this digest, so the server answers with its own and compiles nothing.
    fn fact_files_on_server(&self) -> Result<FactFiles> {
        let request = CatalogRequest {
            facts: Facts::new(),
            facts_incomplete: true,
            noop: true,
            environment: self.connection.settings.environment.clone(),
            fact_files: Some(Digest([0; 32])),
            cached_catalog: None,
        };
        match self.client.post::<serde::de::IgnoredAny>("/v1/catalog", &request) {
            Err(cm_client::Error::Refused(problem)) if problem.code == Code::FactFilesOutdated => {
                Ok(problem.fact_files.unwrap_or_default())
            }
            Err(error) => Err(error.into()),
            Ok(_) => Err(self.client.invalid("it did not list its fact files").into()),
        }
    }

    /// Says why this agent makes no runs, or that it does again.
    pub fn tell_disabled(&self, disabled: Option<&Disabled>) -> Result<()> {
        let body = Disabling { reason: disabled.map(ToString::to_string) };
        let body = serde_json::to_vec(&body).map_err(|error| Failure::new(error.to_string()))?;
        Ok(self.client.post_bytes("/v1/disabled", body).map(drop)?)
    }

    fn checked(&self, answer: Vec<u8>, cached: Option<CatalogText>) -> Result<Fetched> {
        let short = Some(&answer).filter(|answer| answer.len() < LONGEST_UNCHANGED);
        let text = match (short.and_then(|it| serde_json::from_slice(it).ok()), cached) {
            (Some(Unchanged { unchanged: true, revision }), Some(mut cached)) => {
                cached.set_revision(&revision);
                cached
            }
            _ => CatalogText::from_bytes(answer),
        };
        let catalog: Catalog = self.client.parse(text.as_bytes())?;
        if catalog.node != self.identity.name {
            return Err(self
                .client
                .invalid(format!("it is the catalog of {}", catalog.node))
                .into());
        }
        Ok(Fetched { catalog, text })
    }
}

impl ContentSource for ServerLink<'_> {
    fn fetch(&self, blob: &Blob, into: &mut dyn Write) -> io::Result<()> {
        let path = format!("/v1/content/{}", blob.sha256);
        self.client.download(&path, blob.size, into).map_err(io::Error::other)
    }

    fn server(&self) -> Option<&Client> {
        Some(&self.client)
    }
}

impl<'a> ConnectionSettings<'a> {
    fn client(&self, trust: Trust, credentials: Option<Credentials>) -> Result<Client> {
        let stop = self.stop.clone();
        let client = Client::new(&self.server, trust, credentials, self.settings.request_timeout)?;
        Ok(client.stopping_when(move || stop.load(Ordering::Relaxed)))
    }

    fn connect(self, identity: NodeIdentity) -> Result<ServerLink<'a>> {
        let client = self.client(identity.trust(), Some(identity.credentials()))?;
        Ok(ServerLink { identity, client, gathering: Cell::default(), connection: self })
    }

    fn enrol(self, admission: EnrolMethod, name: &NodeName) -> Result<ServerLink<'a>> {
        let client = self.client(Trust::Fingerprint(admission.ca()), None)?;
        let identity = NodeIdentity::enrol(&self.settings.state_dir, &client, admission, name)?;
        self.remember()?;
        self.connect(identity)
    }

    fn remember(&self) -> Result<()> {
        Enrolment { server: self.server.clone() }.write(&self.settings.state_dir)
    }
}

fn refused_facts(why: &str, facts: &Facts) -> Diagnostic {
    let size = |value| serde_json::to_vec(value).map_or(0, |json| json.len());
    let largest = facts.iter().map(|(name, value)| (size(value), name)).max();
    let note =
        largest.map(|(bytes, name)| format!("the largest is `{name}`, with {} KiB", bytes >> 10));
    note.into_iter()
        .fold(
            Diagnostic::error(format!("the server refuses this node's facts: {why}")),
            Diagnostic::note,
        )
        .hint("make that fact smaller; a deploy that mends a module's facts.d reaches this node")
}

pub fn server_of(settings: &Settings) -> Option<Servers> {
    let remembered = || Enrolment::read(&settings.state_dir).ok().flatten();
    settings.server.clone().or_else(|| remembered().map(|enrolment| enrolment.server))
}

fn host_name() -> Result<NodeName> {
    let facts = facts::gather(&[])?.facts;
    let name = facts.get("fqdn").and_then(|name| name.as_str()).unwrap_or_default();
    name.parse().map_err(|error| {
        Diagnostic::error(format!("the host's name will not do: {error}"))
            .hint("give one with --certname")
            .into()
    })
}
