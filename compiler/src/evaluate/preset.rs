//! Reads once, for all nodes, the attributes that an entry spells out.

use cm_catalog::types::Kind;

use super::resource::CONTENT_KEYS;
use super::{Evaluator, to_input};
use crate::manifest::{Entry, Preset, Setting};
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
        let (mut attributes, mut template) = (kind.no_attributes(), None);
        let mut is_preset = |Setting { name, position, value }: &Setting| {
            let Some(value) = value.literal().filter(|it| !it.is_null() && !it.has_secret()) else {
                return false;
            };
            match &**name {
                name if contents > 1 && CONTENT_KEYS.contains(&name) => false,
                "template" if kind.spec("content").is_some() => {
                    let library = self.repo.engine.library();
                    let found = value.as_str().and_then(|name| library.find(name, module).ok());
                    template = found.map(|program| (program.clone(), *position));
                    template.is_some()
                }
                // It keeps its numbers, and its kind can make it secret.
                "object" => false,
                name => {
                    kind.spec(name).is_some_and(|spec| !spec.names_module_file)
                        && kind.named_by() != Some(name)
                        && attributes.set(name, &to_input(value)).is_ok()
                }
            }
        };
        let rest = (0..settings.len()).filter(|index| !is_preset(&settings[*index])).collect();
        Preset { attributes, template, rest }
    }
}
