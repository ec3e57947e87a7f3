//! `certificate`: a key made here, a certificate for it from a named CA, and that CA's own.
//!
//! Invariant: nothing is written until the server has signed. A renewal keeps the key, so it is one
//! rename, and a program that reads both files at any moment finds a pair.

mod existing;
mod signing;

use std::path::{Path, PathBuf};

use cm_catalog::attribute::Mode;
use cm_catalog::report::Step;
use cm_catalog::types::{Attributes, Certificate, ResourceType};
use existing::{ExistingCertificate, listed};
use jiff::Timestamp;
use rcgen::{KeyPair, PublicKeyData};

use crate::change::{Applied, Description, Sign};
use crate::converge::{Change, Converge, Declared};
use crate::error::{Error, Result};
use crate::host::{Body, FileChange, FileState, ManagedFile, Reader, Shape, SimulatedHost, Writer};

pub struct Found {
    issue: Option<Issue>,
    /// The key, the certificate and the CA's files, as far as they are known before signing.
    files: Vec<FileState>,
}

struct Issue {
    is_first: bool,
    reasons: Vec<Step>,
    /// The key to keep, or `None` to make a new one.
    key: Option<KeyPair>,
}

pub struct Plan {
    sign: Sign,
    issue: Option<Issue>,
    files: Vec<FileChange>,
}

impl Change for Plan {
    fn describe(&self) -> Description {
        let mut steps = self.issue.as_ref().map(|it| it.reasons.clone()).unwrap_or_default();
        // The files of a new certificate are not listed.
        if self.sign != Sign::Create {
            for change in &self.files {
                let name = change.path().file_name().unwrap_or_default().display();
                let named = |step: Step| Step { what: format!("{name}: {}", step.what), ..step };
                steps.extend(change.describe().steps.into_iter().map(named));
            }
        }
        Description::new(self.sign, steps)
    }
}

impl Converge for Certificate {
    type State = Found;
    type Change = Plan;

    fn observe(&self, it: &Declared, host: &Reader) -> Result<Found> {
        check_sole_writer(self, it, host)?;
        let mut files = vec![key_file(self, None), certificate_file(self, it, None)];
        let (mut issue, mut rotation) = (None, None);
        let ca = self.ca.as_deref().unwrap_or_default();
        if self.is_absent() {
            files.iter_mut().for_each(|file| file.shape = Shape::Absent);
        } else {
            let trust = signing::trust(host, ca)?;
            rotation = trust.clone().filter(|trust| trust.rotating);
            let signer = trust.as_ref().map(|trust| trust.signer.as_deref());
            let now = trust.as_ref().map(|trust| trust.now);
            issue = needed_issue(self, it, host, signer, now)?;
            // A refusal is then seen by noop, and before a rollout takes a member down for it.
            if issue.is_some() && (trust.is_some() || host.context.is_noop()) {
                signing::request(host, it.title, None)?;
            }
            let trusted = trust.map(|trust| trust.trusted).filter(|pem| !pem.is_empty());
            files.extend(ca_files(self, trusted.as_deref()));
            // The CA's files cannot be made without their content.
            if trusted.is_none() && issue.is_none() {
                files.truncate(2);
                if let Some(lost) = first_missing(self, host)? {
                    return Err(Error::new(format!(
                        "{lost} is missing, and only the server has it"
                    )));
                }
            }
        }
        let files =
            files.into_iter().map(|file| host.files().inspect(file)).collect::<Result<Vec<_>>>()?;
        if let Some(trust) = rotation
            && issue.is_none()
            && files.iter().all(FileState::is_in_sync)
        {
            signing::confirm(host, it, ca, &trust);
        }
        Ok(Found { issue, files })
    }

    fn diff(&self, _: &Declared, Found { issue, files }: Found) -> Result<Option<Plan>> {
        let files = files.into_iter().filter_map(|state| state.diff().transpose());
        let files = files.collect::<Result<Vec<_>>>()?;
        let sign = match &issue {
            None if files.is_empty() => return Ok(None),
            None if self.is_absent() => Sign::Remove,
            Some(issue) if issue.is_first => Sign::Create,
            _ => Sign::Update,
        };
        Ok(Some(Plan { sign, issue, files }))
    }

    fn apply(&self, it: &Declared, plan: &Plan, host: &mut Writer) -> Result<Applied> {
        let Some(issue) = &plan.issue else {
            plan.files.iter().try_for_each(|change| host.change_file(change))?;
            return Ok(Applied::Done);
        };
        let made = KeyPair::generate_for(&rcgen::PKCS_ECDSA_P256_SHA256)?;
        let key = issue.key.as_ref().unwrap_or(&made);
        let signed = signing::request(host, it.title, Some(key))?;
        let pem = signed.certificate.unwrap_or_default();
        let found = ExistingCertificate::read(pem.as_bytes(), None)
            .filter(|found| found.public_key == key.subject_public_key_info())
            .ok_or_else(|| Error::new("the server's answer is no certificate for this key"))?;

        let new_key = if issue.key.is_none() { Some(made.serialize_pem()) } else { None };
        let pair = [key_file(self, new_key.as_deref()), certificate_file(self, it, Some(&pem))];
        let mut changes = Vec::new();
        for file in ca_files(self, Some(&signed.trusted)).chain(pair) {
            changes.extend(host.files().inspect(file)?.diff()?);
        }
        changes.iter().try_for_each(|change| host.change_file(change))?;
        host.also(Step::set("valid until", found.expires().strftime("%F")));
        Ok(Applied::Done)
    }

    fn simulate(&self, _: &Declared, plan: &Plan, host: &mut SimulatedHost) {
        plan.files.iter().for_each(|change| host.change_file(change));
        // What the new files would hold, and so what they would open, cannot be known.
        if plan.issue.as_ref().is_some_and(|issue| issue.key.is_none()) {
            host.anything();
        }
    }

    fn paths(&self, title: &str) -> Vec<PathBuf> {
        let others = self.key.iter().chain(self.ca_files()).map(|path| &**path);
        [title].into_iter().chain(others).map(PathBuf::from).collect()
    }
}

/// Decides whether a certificate must be issued. `signer` and `now` come from the server, if there
/// is one.
fn needed_issue(
    declared: &Certificate,
    it: &Declared,
    host: &Reader,
    signer: Option<Option<&str>>,
    now: Option<Timestamp>,
) -> Result<Option<Issue>> {
    let node = &host.context.catalog().node;
    let terms = declared.terms(node);
    let file = host.files().text_file(it.title)?;
    if !file.exists() {
        let ca = declared.ca.as_deref().unwrap_or_default();
        let step = Step::set("issue for", listed(&terms.names)).note(format!("by the CA {ca}"));
        return Ok(Some(Issue { is_first: true, reasons: vec![step], key: None }));
    }
    let anew = |why: &str| {
        let reasons = vec![Step::action("reissue with a new key").note(why)];
        Ok(Some(Issue { is_first: false, reasons, key: None }))
    };
    if it.refresh.is_some() {
        return anew("for --replace");
    }
    let Some(found) = ExistingCertificate::read(file.bytes(), signer) else {
        return anew("the file is no certificate");
    };
    if !found.was_made_for(node) {
        return anew("it was not made for this node");
    }
    let key = host.files().text_file(declared.key.as_deref().unwrap_or_default())?;
    let key = key.text().ok().and_then(|pem| KeyPair::from_pem(pem).ok());
    let Some(key) = key.filter(|key| key.subject_public_key_info() == found.public_key) else {
        return anew("its key is lost");
    };
    let mut reasons = found.differences(&terms);
    if reasons.is_empty() && found.is_due(now.unwrap_or_else(Timestamp::now)) {
        let end = format!("it expires on {}", found.expires().strftime("%F"));
        match now {
            None => {
                host.messages.warn_of_resource(format!("{end}, and there is no server to renew it"))
            }
            Some(_) if found.ends_with_its_ca() => host.messages.warn_of_resource(format!(
                "{end}, as its CA does: see `cm certificate ca rotate --help`"
            )),
            Some(_) => reasons.push(Step::action("renew").note(end)),
        }
    }
    Ok(if reasons.is_empty() {
        None
    } else {
        Some(Issue { is_first: false, reasons, key: Some(key) })
    })
}

fn first_missing<'a>(declared: &'a Certificate, host: &Reader) -> Result<Option<&'a str>> {
    for path in declared.ca_files() {
        if !host.files().exists(path)? {
            return Ok(Some(path));
        }
    }
    Ok(None)
}

/// Two writers of one file would undo each other, and restart its readers, on every run.
fn check_sole_writer(own: &Certificate, it: &Declared, host: &Reader) -> Result<()> {
    let paths = own.paths(it.title);
    let is_trust =
        |of: &Certificate, path: &Path| of.ca_files().iter().any(|file| Path::new(&**file) == path);
    for other in
        host.context.catalog().resources.iter().filter(|other| !std::ptr::eq(*other, it.resource))
    {
        let shared = match &other.attributes {
            Attributes::File(_) => paths.iter().find(|path| *path == Path::new(&*other.title)),
            Attributes::Certificate(theirs) => {
                let their_paths = theirs.paths(&other.title);
                let agree = |path: &Path| {
                    own.ca == theirs.ca && is_trust(own, path) && is_trust(theirs, path)
                };
                paths.iter().find(|path| their_paths.contains(path) && !agree(path))
            }
            _ => None,
        };
        if let Some(path) = shared {
            let (path, position) = (path.display(), &other.position);
            return Err(Error::new(format!("{path} is also managed by {other}, at {position}")));
        }
    }
    Ok(())
}

/// A file that everybody may read. Without `pem`, its content is left as it is.
fn public_file(path: &str, pem: Option<&str>) -> ManagedFile {
    ManagedFile {
        mode: Some(Mode::Octal(0o644)),
        show_diff: Some(false),
        ..ManagedFile::new(path, Shape::File(pem.map(Body::text)))
    }
}

fn certificate_file(declared: &Certificate, it: &Declared, pem: Option<&str>) -> ManagedFile {
    let (owner, group) = (declared.owner.clone(), declared.group.clone());
    ManagedFile { owner, group, ..public_file(it.title, pem) }
}

fn key_file(declared: &Certificate, pem: Option<&str>) -> ManagedFile {
    ManagedFile {
        owner: declared.owner.clone(),
        group: declared.group.clone(),
        mode: declared.key_mode.clone().or(Some(Mode::Octal(0o600))),
        new_mode: Some(0o600),
        secret: true,
        ..public_file(declared.key.as_deref().unwrap_or_default(), pem)
    }
}

fn ca_files(declared: &Certificate, pem: Option<&str>) -> impl Iterator<Item = ManagedFile> {
    declared.ca_files().iter().map(move |path| public_file(path, pem))
}
