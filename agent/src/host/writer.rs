//! What only a real run may do.

use std::collections::BTreeSet;
use std::ops::Deref;

use cm_catalog::report::Step;
use cm_system::command::{Command, Output};

use super::{Reader, checked};
use crate::error::Result;
use crate::state::RefreshKind;

/// Access that may change the host. It is also a [`Reader`]. Work for which it has no method, such
/// as unpacking an archive, goes through `cm_system::fs` in a function that takes a `Writer` as its
/// permit.
pub struct Writer<'a> {
    reader: &'a Reader<'a>,
    touched: bool,
    /// The resources of a batch, by index, that are known to have changed nothing.
    untouched: BTreeSet<usize>,
}

impl<'a> Deref for Writer<'a> {
    type Target = Reader<'a>;

    fn deref(&self) -> &Reader<'a> {
        self.reader
    }
}

impl<'a> Writer<'a> {
    /// Gives `None` under noop.
    pub(crate) fn new(reader: &'a Reader<'a>) -> Option<Self> {
        if reader.context.is_noop() {
            None
        } else {
            Some(Self { reader, touched: false, untouched: BTreeSet::new() })
        }
    }

    /// Runs a program that may change anything. Only a failure to start it is an error.
    pub fn run(&mut self, command: Command) -> Result<Output> {
        self.forget_all();
        self.run_noted(command)
    }

    /// Like [`Writer::run`], but it must succeed. `what` names it in the error.
    pub fn run_checked(&mut self, what: &str, command: Command) -> Result<Output> {
        checked(what, self.run(command)?)
    }

    /// Says that the host has changed, so the refreshes stay owed even if the rest of this change
    /// fails. [`Writer::change_file`] says so itself.
    pub fn touched(&mut self) {
        self.touched = true;
    }

    /// Says that this member of a batch has changed nothing, whatever the others have.
    pub(super) fn left_untouched(&mut self, resource: usize) {
        self.untouched.insert(resource);
    }

    /// Does `work`, and also gives whether that by itself has changed the host.
    pub(super) fn noting_touch<T>(&mut self, work: impl FnOnce(&mut Self) -> T) -> (T, bool) {
        let before = std::mem::take(&mut self.touched);
        let (result, by_work) = (work(self), self.touched);
        self.touched |= before;
        (result, by_work)
    }

    pub(crate) fn has_touched(&self, resource: usize) -> bool {
        self.touched && !self.untouched.contains(&resource)
    }

    /// Adds a step that could not be known beforehand to the resource's event.
    pub fn also(&mut self, step: Step) {
        self.messages.add_step(step);
    }

    /// Durably owes a refresh to a service (`etcd` or `etcd.service`), if the catalog manages it.
    /// It is delivered in this run, also when the service has had its turn. `cause` is a reference.
    pub fn owe_refresh(&mut self, service: &str, kind: RefreshKind, cause: &str) -> Result<()> {
        self.context.note_refresh(service, kind, cause);
        Ok(self.context.owed().save()?)
    }

    /// Does what was deferred until the end of the run. The error is that of reloading systemd.
    pub(crate) fn finish(&mut self) -> Result<()> {
        let reloaded = self.reload_systemd_if_owed();
        let saved = [self.context.owed().save(), self.context.ledger().save()];
        saved
            .into_iter()
            .filter_map(Result::err)
            .for_each(|error| self.messages.warn(error.to_string()));
        reloaded
    }
}
