//! Reads once, for all nodes, the attributes that an entry spells out.

use cm_catalog::types::Kind;

use super::resource::CONTENT_KEYS;
use super::{Evaluator, to_input};
use crate::manifest::{Entry, META_KEYS, Preset, Setting};
use crate::provenance::record;

impl Evaluator {
    /// None where each setting must be seen: by a trace, or by a hash that is merged under them.
    pub(super) fn preset<'e>(
        &self,
        kind: Kind,
        entry: &'e Entry,
        module: &str,
    ) -> Option<&'e Preset> {
        (entry.attributes.is_none() && !record::is_tracing())
            .then(|| entry.preset.get_or_init(|| self.read_preset(kind, &entry.settings, module)))
    }

    /// What would be an error is left among the rest, to be reported as any other.
    fn read_preset(&self, kind: Kind, settings: &[Setting], module: &str) -> Preset {
        let contents = settings.iter().filter(|it| CONTENT_KEYS.contains(&&*it.name)).count();
        let mut attributes = kind.no_attributes();
        let mut is_preset = |Setting { name, value, .. }: &Setting| {
            let Some(value) = value.literal().filter(|it| !it.is_null() && !it.has_secret()) else {
                return false;
            };
            match &**name {
                name if contents > 1 && CONTENT_KEYS.contains(&name) => false,
                // It keeps its numbers, and its kind can make it secret.
                "object" => false,
                name => {
                    kind.spec(name).is_some_and(|spec| !spec.names_module_file)
                        && kind.named_by() != Some(name)
                        && attributes.set(name, &to_input(value)).is_ok()
                }
            }
        };
        let mut rest: Vec<_> =
            (0..settings.len()).filter(|at| !is_preset(&settings[*at])).collect();
        // It is rendered after the other attributes, so it must have been written after them.
        let last = rest.iter().rposition(|at| !META_KEYS.contains(&&*settings[*at].name));
        let template =
            last.filter(|_| contents == 1 && kind.spec("content").is_some()).and_then(|last| {
                let Setting { name, position, value } = &settings[rest[last]];
                let file =
                    value.literal().filter(|it| &**name == "template" && !it.has_secret())?;
                let program = self.repo.engine.library().find(file.as_str()?, module).ok()?;
                rest.remove(last);
                Some((program.clone(), *position))
            });
        let literals = settings.iter().filter_map(|it| it.value.literal());
        let bytes = literals.map(|value| value.weight() as usize).sum();
        Preset { attributes, bytes, template, rest }
    }
}
