//! The thread that listens to the kernel and to systemd.

use std::io;
use std::path::Path;
use std::sync::Arc;
use std::sync::mpsc::Sender;

use cm_catalog::Resource;
use cm_catalog::types::{Attributes, Service, ServiceEnsure};
use tokio::sync::oneshot;

use super::files::{FileWatcher, WatchedPath};
use crate::daemon::Wake;
use crate::daemon::journal::Priority;
use crate::daemon::log::Log;
use crate::host::systemd::{WatchedUnit, watch_units};
use crate::runtime::Runtime;
use crate::session::Settled;
use crate::session::records::Record;

#[derive(PartialEq)]
pub struct Targets {
    paths: Vec<WatchedPath>,
    units: Vec<WatchedUnit>,
}

impl Targets {
    pub fn of(settled: Option<&Settled>, state_dir: &Path) -> Self {
        // A run by hand may change what there is to watch. This name is that of no resource.
        let record = std::path::absolute(state_dir.join(Settled::FILE)).unwrap_or_default();
        let own = WatchedPath { resource: String::new(), path: record, content: true, tree: false };
        let mut targets = Self { paths: vec![own], units: Vec::new() };
        if let Some(settled) = settled
            && let Some(catalog) = settled.catalog(state_dir)
        {
            let is_settled = |it: &&Resource| settled.resources.contains(&it.to_string());
            catalog.resources.iter().filter(is_settled).for_each(|it| targets.add(it));
        }
        targets
    }

    fn add(&mut self, it: &Resource) {
        let (content, tree) = match &it.attributes {
            Attributes::Service(service) => {
                // With its own `status`, the unit's state does not say whether the service runs.
                let ensure = service.ensure.filter(|_| service.status.is_none());
                return self.units.push(WatchedUnit {
                    resource: it.to_string(),
                    name: Service::unit_name(&it.title),
                    running: ensure.map(|ensure| ensure == ServiceEnsure::Running),
                    has_enable: service.enable.is_some(),
                });
            }
            Attributes::File(file) => {
                let has_content =
                    file.bytes().is_some() || file.source.is_some() || file.reads_files();
                (has_content && file.replace != Some(false), file.recurses())
            }
            _ => (true, false),
        };
        let watched = |path| WatchedPath { resource: it.to_string(), path, content, tree };
        self.paths.extend(crate::types::paths(it).into_iter().map(watched));
    }
}

/// The watching thread, which ends when this is dropped.
pub struct DriftWatch {
    pub targets: Arc<Targets>,
    _alive: oneshot::Sender<()>,
}

impl DriftWatch {
    /// Starts the thread. At first it suspects every target, as one may have drifted before it was
    /// watched.
    pub(in crate::daemon) fn start(targets: Targets, daemon: Sender<Wake>) -> io::Result<Self> {
        let (targets, (_alive, dropped)) = (Arc::new(targets), oneshot::channel());
        let runtime = Runtime::new()?;
        let shared = targets.clone();
        let watch = move || async move {
            let suspect = |resources: Vec<String>| drop(daemon.send(Wake::Drift(resources)));
            let warn = |message: String| Log::open().say(Priority::Warning, &message);
            let files = async {
                let Err(error) = FileWatcher::watch(&shared.paths, &suspect, &warn).await;
                warn(format!("files are not watched for drift: {error}"));
            };
            let both = async { tokio::join!(files, watch_units(&shared.units, &suspect, &warn)) };
            tokio::select! {
                _ = both => {}
                _ = dropped => {}
            }
        };
        std::thread::Builder::new().spawn(move || runtime.block_on(watch()))?;
        Ok(Self { targets, _alive })
    }
}
