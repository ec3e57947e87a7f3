//! The main manifest: its statements, its definitions, and the nodes that it knows.

use std::sync::Arc;

use cm_diagnostic::Diagnostic;
use cm_lookup::File;
use cm_puppet_syntax::parse_manifest;
use cm_ruby_library::regexp::Regexp;
use cm_value::Value;
use foldhash::HashMap;

use super::manifests::Definitions;
use crate::program::{Builder, Definition, DefinitionKind, Expression, Node, NodeMatch};

#[derive(Default)]
pub struct MainManifest {
    /// The statements of all its files, in the order of their names.
    pub body: Vec<Expression>,
    pub definitions: Definitions,
    /// Every node by its title, which is its name or is made from its regular expression.
    nodes: HashMap<Arc<str>, Arc<Definition>>,
    patterns: Vec<(Regexp, Arc<str>)>,
}

pub struct MatchedNode<'a> {
    pub title: &'a Arc<str>,
    pub definition: &'a Arc<Definition>,
    /// The groups of its regular expression, if it has one.
    pub captures: Option<Vec<Value>>,
}

impl MainManifest {
    pub fn read(files: &[Arc<File>]) -> Result<Self, Diagnostic> {
        let (mut main, module) = (Self::default(), Arc::from(""));
        for file in files {
            let (builder, parsed) =
                (Builder::new(file.name()), parse_manifest(file.text()?, file.name())?);
            main.body.extend(builder.all(parsed.body));
            for written in parsed.definitions {
                let Node { matches, definition } = builder.definition(written, &module)?;
                match definition.kind {
                    DefinitionKind::Node => {
                        matches.into_iter().try_for_each(|it| main.add_node(it, &definition))?
                    }
                    _ => main.definitions.add(definition)?,
                }
            }
        }
        Ok(main)
    }

    pub fn nodes(&self) -> impl Iterator<Item = &Arc<Definition>> {
        self.nodes.values()
    }

    /// Gives `None` if the manifest has no node at all.
    pub fn node(&self, name: &str) -> Result<Option<MatchedNode<'_>>, Diagnostic> {
        let titled = |title: &str, captures| {
            let (title, definition) = self.nodes.get_key_value(title)?;
            Some(MatchedNode { title, definition, captures })
        };
        for name in [name, "default"] {
            if let Some(node) = titled(name, None) {
                return Ok(Some(node));
            }
            for (pattern, title) in &self.patterns {
                let Some(found) = pattern.captures_at(name, 0)? else { continue };
                let group = |index| {
                    found.range(index).and_then(|it| name.get(it)).map_or(Value::NULL, Value::from)
                };
                return Ok(titled(title, Some((0..found.len()).map(group).collect())));
            }
        }
        if self.nodes.is_empty() {
            return Ok(None);
        }
        Err(Diagnostic::error(format!("no `node` of the main manifest matches {name}"))
            .hint("add one for it, or `node default { }`"))
    }

    fn add_node(
        &mut self,
        matching: NodeMatch,
        definition: &Arc<Definition>,
    ) -> Result<(), Diagnostic> {
        let title: Arc<str> = match matching {
            NodeMatch::Name(name) => name.into(),
            NodeMatch::Regex(pattern) => {
                let mut plain = pattern.source().to_lowercase();
                plain.retain(|letter| letter.is_ascii_alphanumeric() || "-_:.".contains(letter));
                let title: Arc<str> =
                    format!("__node_regexp__{}", plain.trim_start_matches('.')).into();
                self.patterns.push((pattern, title.clone()));
                title
            }
        };
        self.nodes.insert(title.clone(), definition.clone()).map_or(Ok(()), |first| {
            Err(Diagnostic::error(format!("the node `{title}` is defined twice"))
                .at(definition.callable.position)
                .note(format!("the first is at {}", first.callable.position)))
        })
    }
}
