//! Makes the catalog of what was evaluated, and checks it as a whole.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use cm_catalog::{Catalog, CatalogFormat, Resource, SecretTexts};
use cm_diagnostic::Diagnostic;
use cm_lookup::Reads;
use cm_value::Secrets;
use foldhash::HashMap;

use super::Compilation;
use crate::facts::{FactsRead, missing};
use crate::limits::{CATALOG_BYTES, ERRORS};
use crate::{Node, Publication, link, meter};

/// The most that JSON's escapes make of one byte.
const ESCAPED_BYTES: usize = 6;

pub struct Compiled {
    pub catalog: Catalog,
    pub warnings: Vec<Diagnostic>,
    /// What the compile's lookups read.
    pub reads: Reads,
    pub facts_read: FactsRead,
    pub publication: Publication,
    /// The catalog may differ although the snapshot and the node do not, as the compile asked about
    /// other nodes, or for the time or a random number.
    pub is_volatile: bool,
}

impl Compilation {
    pub(super) fn finish(
        &self,
        node: &Node,
        revision: &str,
        publication: Publication,
    ) -> Result<Compiled, Vec<Diagnostic>> {
        let session = self.session.borrow();
        let reads = session.reads();
        // This comes first, as it explains the errors that a missing fact leads to.
        if node.facts_incomplete {
            missing::check(&reads, node.facts).map_err(|error| vec![error])?;
        }
        let mut warnings = self.take_findings()?;
        let class_tags = self.class_tags();
        let linked = link::link(self.draft.take()).map_err(|mut errors| {
            let mut seen = foldhash::HashSet::default();
            errors.retain(|error| seen.insert((error.message.clone(), error.location.clone())));
            errors.truncate(ERRORS);
            errors
        })?;
        let mut catalog = Catalog {
            format: CatalogFormat,
            node: node.name.clone(),
            environment: node.environment.to_owned(),
            revision: revision.to_owned(),
            classes: publication.classes.clone(),
            class_tags,
            resources: linked.resources,
            edges: linked.edges,
            secrets: SecretTexts::default(),
            warnings: Vec::new(),
        };
        self.check_size(&catalog, &publication).map_err(|error| vec![error])?;
        warnings.extend(linked.warnings.into_iter().take(ERRORS));
        warnings.extend(session.warnings());
        refuse_ciphertext(&catalog, session.left_encrypted())?;
        let mut secrets = self.secrets.take();
        for inserted in session.inserted_secrets() {
            secrets.insert(inserted.to_text(Secrets::Show).into());
        }
        catalog.secrets = secrets_in(&catalog.resources, secrets);
        meter::check().map_err(|error| vec![error])?;

        self.fact_log.add_lookups(&reads.facts);
        let facts_read = self.fact_log.finish();
        let is_volatile = self.others.was_asked() || self.is_volatile.get();
        Ok(Compiled { catalog, warnings, facts_read, reads, publication, is_volatile })
    }

    /// Gives the errors if there are any, and else the warnings.
    pub(super) fn take_findings(&self) -> Result<Vec<Diagnostic>, Vec<Diagnostic>> {
        let (errors, warnings): (Vec<_>, Vec<_>) =
            self.findings.take().into_iter().partition(Diagnostic::is_error);
        if errors.is_empty() { Ok(warnings) } else { Err(errors) }
    }

    /// As in Puppet, a class has the names and tags of the one that first included it.
    fn class_tags(&self) -> BTreeMap<Arc<str>, Vec<Arc<str>>> {
        let (classes, draft) = (self.classes.borrow(), self.draft.borrow());
        let names: HashMap<_, _> = classes.iter().map(|(name, it)| (it.container, name)).collect();
        let mut written = None;
        let mut inherited = |class: usize| {
            let mut tags = BTreeSet::new();
            for outer in draft.declarers_of(class).take_while(|_| !meter::has_run_out()) {
                let written = written.get_or_insert_with(|| draft.container_tags());
                tags.extend(names.get(&outer).copied().cloned());
                tags.extend(written.get(&outer).into_iter().flatten().cloned());
            }
            Vec::from_iter(tags)
        };
        let all = classes.iter().map(|(name, class)| (name.clone(), inherited(class.container)));
        all.filter(|(_, tags)| !tags.is_empty()).collect()
    }

    /// Many resources can share one text in memory, and each has a copy of it in the JSON.
    fn check_size(&self, catalog: &Catalog, publication: &Publication) -> Result<(), Diagnostic> {
        let names = |it: &Resource| {
            let names = it.tags.iter().chain([&it.title]).chain(&it.instance);
            names.map(|name| name.len() + 1).sum::<usize>() + it.origins.len() * 64
        };
        let class_tags = catalog.class_tags.values().flatten().map(|tag| tag.len() + 1);
        let names: usize = catalog.resources.iter().map(names).chain(class_tags).sum();
        let at_most = (self.budget.declared_bytes() + names).saturating_mul(ESCAPED_BYTES);
        let whole = (catalog, &publication.exports);
        if at_most <= CATALOG_BYTES / 2 && publication.exports.is_empty()
            || serde_json::to_writer(Room(CATALOG_BYTES), &whole).is_ok()
        {
            return Ok(());
        }
        meter::check()?;
        let message =
            format!("the catalog is larger than its limit of {} MiB", CATALOG_BYTES >> 20);
        Err(Diagnostic::error(message).hint("give large content as a `source`"))
    }
}

/// A writer that takes this many bytes, and keeps none.
struct Room(usize);

impl std::io::Write for Room {
    fn write(&mut self, bytes: &[u8]) -> std::io::Result<usize> {
        let left = if meter::has_run_out() { None } else { self.0.checked_sub(bytes.len()) };
        self.0 = left.ok_or(std::io::ErrorKind::FileTooLarge)?;
        Ok(bytes.len())
    }

    fn flush(&mut self) -> std::io::Result<()> {
        Ok(())
    }
}

/// The `read` secrets that stand in an attribute. A node must not learn the others, of
/// which it may have only a hash.
fn secrets_in(resources: &[Resource], read: foldhash::HashSet<Arc<str>>) -> SecretTexts {
    // The lines between a secret's first and last are whole lines of the attribute, which the agent hides anyway.
    let ends = read.iter().flat_map(|text| [text.lines().next(), text.trim_end().lines().last()]);
    let ends: BTreeSet<&str> = ends.flatten().map(str::trim).filter(|it| !it.is_empty()).collect();
    if ends.is_empty() {
        return SecretTexts::default();
    }
    let sent = resources.iter().flat_map(|it| [it.secret_values(), it.keys_of_secret_values()]);
    let sent = sent.flatten().collect::<Vec<_>>().join("\n");
    let found =
        ends.into_iter().take_while(|_| !meter::has_run_out()).filter(|it| sent.contains(it));
    SecretTexts(found.map(str::to_owned).collect())
}

/// Hiera hands on what it did not decrypt, as Puppet does. That must not reach a node as a password.
fn refuse_ciphertext(catalog: &Catalog, causes: Vec<Diagnostic>) -> Result<(), Vec<Diagnostic>> {
    let has_ciphertext = |resource: &&Resource| {
        serde_json::to_string(resource).is_ok_and(|json| json.contains("ENC["))
    };
    let Some(resource) = causes.first().and_then(|_| catalog.resources.iter().find(has_ciphertext))
    else {
        return Ok(());
    };
    let error = Diagnostic::error(format!("{resource} would get a value that is still encrypted"));
    Err(causes
        .into_iter()
        .chain([error.note(format!("it is declared at {}", resource.position))])
        .collect())
}
