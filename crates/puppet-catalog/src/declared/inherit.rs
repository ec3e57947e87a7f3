//! Passes tags and metaparameters such as `noop` down from containers, as far as Puppet does.
//!
//! Puppet starts at the main manifest and follows containment. So nothing is passed down inside a
//! class that is only included.

use std::collections::VecDeque;

use cm_compiler_core::meter;
use cm_diagnostic::Diagnostic;
use foldhash::{HashMap, HashSet};

use super::{Attribute, Catalog, ResourceId};
use crate::schema::is_inherited;

impl Catalog {
    pub fn pass_down_metaparameters(&mut self) -> Result<(), Diagnostic> {
        if self.containment.iter().all(|(container, _)| *container != Self::MAIN_CLASS) {
            return Ok(());
        }
        let mut members = HashMap::<ResourceId, Vec<ResourceId>>::default();
        for (container, member) in &self.containment {
            members.entry(*container).or_default().push(*member);
        }
        let (mut pending, mut seen) = (VecDeque::from([Self::MAIN_CLASS]), HashSet::default());
        while let Some(container) = pending.pop_front() {
            let Some(members) = members.get(&container).filter(|_| seen.insert(container)) else {
                continue;
            };
            let is_passed = |it: &&Attribute| is_inherited(&it.name) && !it.value.is_null();
            let passed: Vec<_> =
                self[container].attributes.iter().filter(is_passed).cloned().collect();
            for member in members {
                meter::check()?;
                for attribute in &passed {
                    if self[*member].value(&attribute.name).is_none() {
                        self[*member].set(attribute.clone())?;
                    }
                }
                self[*member].tags.containers.push(container);
                pending.push_back(*member);
            }
        }
        Ok(())
    }
}
