//! What the operator asks of one run.

use std::sync::Arc;
use std::sync::atomic::AtomicBool;

use cm_catalog::{Catalog, Resource, ResourceRef};
use cm_client::Client;
use cm_diagnostic::did_you_mean;
use signal_hook::consts::{SIGINT, SIGTERM};

use crate::error::{Error, Result};

#[derive(Debug, Clone, Default)]
pub struct Options {
    pub noop: bool,
    /// Show diffs in a real run too. A noop run always does.
    pub diff: bool,
    /// Put the diffs that are shown into the report as well.
    pub report_diffs: bool,
    /// If any tags are given, only the resources with one of them are applied.
    pub tags: Vec<String>,
    pub skip_tags: Vec<String>,
    pub ignore_schedules: bool,
    /// The resources to replace, as references such as `Service[etcd]`.
    pub replace: Vec<String>,
    /// Remove the files and units that cm created, once they have left the catalog.
    pub prune: bool,
    /// If this is given, only these resources are applied, and those that their changes refresh.
    pub only: Option<std::collections::BTreeSet<String>>,
    /// Once this flag is set, the run ends after the current resource.
    pub stop: Arc<AtomicBool>,
    pub coordination: Coordination,
}

/// The flags that `cm apply` and `cm-agent` share.
#[derive(Debug, Clone, Default, clap::Args)]
pub struct RunArgs {
    /// Show what would change, and change nothing
    #[arg(long)]
    pub noop: bool,
    /// Exit with 0 for no change, 2 for changes, 4 for failures, 6 for both, and 1 if no run was made
    #[arg(long)]
    pub detailed_exitcodes: bool,
    /// Show the diff of each changed file, as --noop does
    #[arg(long)]
    pub diff: bool,
    /// There is no flag for this: only the settings file can ask for it.
    #[arg(skip)]
    pub report_diffs: bool,
    /// Apply only the resources that have one of these tags, classes or types
    #[arg(long, value_name = "A,B", value_delimiter = ',')]
    pub tags: Vec<String>,
    /// Leave out the resources that have one of these tags, classes or types
    #[arg(long, value_name = "A,B", value_delimiter = ',')]
    pub skip_tags: Vec<String>,
    /// Apply resources also outside their schedules
    #[arg(long)]
    pub ignore_schedules: bool,
    /// Restart this service, reissue this certificate, or delete and create this Kubernetes object
    #[arg(long, value_name = "TYPE[TITLE]")]
    pub replace: Vec<String>,
    /// Remove the files and units that cm created, once they have left the catalog
    #[arg(long)]
    pub prune: bool,
}

impl RunArgs {
    pub fn options(&self, stop: Arc<AtomicBool>) -> Options {
        let Self { noop, diff, report_diffs, tags, skip_tags, replace, prune, .. } = self.clone();
        Options {
            noop,
            diff,
            report_diffs,
            tags,
            skip_tags,
            ignore_schedules: self.ignore_schedules,
            replace,
            prune,
            stop,
            ..Options::default()
        }
    }
}

/// A flag for [`Options::stop`] that SIGTERM and SIGINT set. A second Ctrl-C ends the process.
pub fn stop_on_signals() -> std::io::Result<Arc<AtomicBool>> {
    let stop = Arc::<AtomicBool>::default();
    signal_hook::flag::register_conditional_default(SIGINT, stop.clone())?;
    for signal in [SIGTERM, SIGINT] {
        signal_hook::flag::register(signal, stop.clone())?;
    }
    Ok(stop)
}

impl Options {
    pub(crate) fn selects(&self, catalog: &Catalog, resource: &Resource) -> bool {
        let has_any = |tags: &[String]| tags.iter().any(|tag| catalog.has_tag(resource, tag));
        (self.tags.is_empty() || has_any(&self.tags)) && !has_any(&self.skip_tags)
    }

    /// The run's `--tags` and `--skip-tags`, written as on a command line.
    pub(super) fn selection(&self) -> String {
        let given = [("--tags", &self.tags), ("--skip-tags", &self.skip_tags)].into_iter();
        let flags = given.filter(|(_, tags)| !tags.is_empty());
        Vec::from_iter(flags.map(|(flag, tags)| format!("{flag} {}", tags.join(",")))).join(" ")
    }

    /// A warning for each tag that matches nothing, which is most often a typing mistake.
    pub(super) fn idle_tags(&self, catalog: &Catalog) -> impl Iterator<Item = String> {
        let is_idle = |tag: &&String| !catalog.resources.iter().any(|it| catalog.has_tag(it, tag));
        let tags = self.tags.iter().chain(&self.skip_tags);
        tags.filter(is_idle).map(|tag| format!("no resource has the tag `{tag}`"))
    }

    /// The indexes of the resources that `replace` names.
    pub(super) fn replaced(&self, catalog: &Catalog) -> Result<Vec<usize>> {
        let find = |reference: &String| {
            self.replaceable(reference, catalog)
                .map_err(|why| Error::new(format!("cannot replace {reference}: {why}")))
        };
        self.replace.iter().map(find).collect()
    }

    fn replaceable(&self, reference: &str, catalog: &Catalog) -> Result<usize, String> {
        let reference = ResourceRef::parse(reference)
            .ok_or("write it as `Type[title]`, such as 'Service[etcd]'")?;
        let kind = reference
            .kind()
            .filter(|kind| kind.is_replaceable())
            .ok_or("only a service, a certificate or a Kubernetes object can be replaced")?;
        let title = kind.title(&reference.title.trim_matches(['\'', '"']).into())?;
        let candidates =
            || catalog.resources.iter().enumerate().filter(|(_, it)| it.kind() == kind);
        match candidates().find(|(_, it)| it.title == title) {
            Some((index, it)) if self.selects(catalog, it) => Ok(index),
            Some(_) => Err("`--tags` or `--skip-tags` leaves it out of this run".into()),
            None => {
                let hint = did_you_mean(&title, candidates().map(|(_, it)| &*it.title));
                let hint = hint.map(|hint| format!("; {hint}")).unwrap_or_default();
                Err(format!("this node's catalog has no such {}{hint}", kind.name()))
            }
        }
    }
}

/// Who lets a member of a rollout group change.
#[derive(Clone, Default)]
pub enum Coordination {
    /// The catalog is a cached one, so nobody grants slots, and whatever would restart a member
    /// waits.
    #[default]
    Unreachable,
    Server(Arc<Client>),
    /// There is no server, and the operator is warned that members do not take turns.
    Alone,
}

impl std::fmt::Debug for Coordination {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.write_str(match self {
            Self::Unreachable => "Unreachable",
            Self::Server(_) => "Server",
            Self::Alone => "Alone",
        })
    }
}
