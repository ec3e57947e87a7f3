//! Collects the run's warnings, and what each resource adds to its own event.

use std::cell::{Cell, RefCell};
use std::collections::HashMap;

use cm_catalog::report::Step;

#[derive(Default)]
pub struct Messages {
    warnings: RefCell<Vec<String>>,
    remarks: RefCell<Remarks>,
    /// The index of the resource that `remarks` belong to.
    remarks_owner: Cell<usize>,
    /// The remarks of the other resources of its batch, by their indexes.
    other_remarks: RefCell<HashMap<usize, Remarks>>,
}

/// What a resource adds to its event while it is observed and applied.
#[derive(Default, PartialEq)]
pub(crate) struct Remarks {
    pub said: Option<String>,
    pub steps: Vec<Step>,
    pub warnings: Vec<String>,
    /// True if the resource's refresh is delivered after the run, and so stays owed.
    pub keeps_refresh: bool,
}

impl Messages {
    pub(super) fn new(warnings: Vec<String>) -> Self {
        Self { warnings: warnings.into(), ..Self::default() }
    }

    /// Adds a warning to the report. It must not quote a secret.
    pub fn warn(&self, text: impl Into<String>) {
        let (text, mut warnings) = (text.into(), self.warnings.borrow_mut());
        if !warnings.contains(&text) {
            warnings.push(text);
        }
    }

    /// Adds a warning about the present resource to the report, with any secret taken out.
    pub fn warn_of_resource(&self, text: String) {
        self.remarks.borrow_mut().warnings.push(text);
    }

    /// Gives the resource's event a message. It is hidden if the resource has a secret.
    pub fn say(&self, text: impl Into<String>) {
        self.remarks.borrow_mut().said = Some(text.into());
    }

    pub(crate) fn add_step(&self, step: Step) {
        self.remarks.borrow_mut().steps.push(step);
    }

    pub(crate) fn keep_refresh(&self) {
        self.remarks.borrow_mut().keeps_refresh = true;
    }

    /// Sets the present remarks aside, and takes up those of the resource at `next`.
    pub(super) fn set_current(&self, next: usize) {
        if next != self.remarks_owner.get() {
            let mut others = self.other_remarks.borrow_mut();
            let made = self.remarks.replace(others.remove(&next).unwrap_or_default());
            let previous = self.remarks_owner.replace(next);
            if made != Remarks::default() {
                others.insert(previous, made);
            }
        }
    }

    pub(crate) fn take_remarks(&self) -> Remarks {
        self.remarks.take()
    }

    pub(crate) fn take_warnings(&self) -> Vec<String> {
        self.warnings.take()
    }
}
