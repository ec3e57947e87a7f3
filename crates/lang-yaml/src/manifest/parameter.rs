//! A manifest's `params` and `types`.

use std::sync::Arc;

use cm_compiler_core::keywords::is_entry_key;
use cm_compiler_core::signature::{DefaultValue, DefinitionKind, Parameter};
use cm_compiler_core::types::{Parser, Type};
use cm_diagnostic::Diagnostic;
use cm_lookup::Merge;
use cm_value::yaml;
use cm_value::yaml::Node;

use super::{Binding, Fields, ManifestParser, Term, check_variable, text};

impl ManifestParser<'_> {
    pub(super) fn parameters(
        &mut self,
        node: Option<&Node>,
        kind: DefinitionKind,
    ) -> (Vec<Parameter>, Vec<Binding>) {
        let fields = node.and_then(|node| self.keep(Fields::of(node, "`params`")));
        let parameter = |field| {
            let binding = self.parameter(field, kind);
            self.keep(binding)
        };
        fields.iter().flat_map(Fields::iter).filter_map(parameter).collect()
    }

    fn parameter(
        &mut self,
        field: &yaml::Entry,
        kind: DefinitionKind,
    ) -> Result<(Parameter, Binding), Diagnostic> {
        let (name, position) = (&field.key, field.key_position);
        check_variable(name, position)?;
        let own_key = if kind == DefinitionKind::Class { "contain" } else { "title" };
        if is_entry_key(name) || &**name == own_key {
            let message = format!("a parameter cannot be called `{name}`: entries use that name");
            return Err(Diagnostic::error(message).at(position));
        }
        let fields = Fields::of(&field.value, "a parameter")
            .map_err(|error| error.hint(format!("write `{name}: {{ type: String, default: … }}`")))?
            .only(&["type", "default", "doc", "key", "merge"])?;
        let full_name: Arc<str> = format!("{}::{name}", self.name).into();
        let key = match fields.get("key") {
            Some(node) => Some(text(node, "key")?),
            None if kind == DefinitionKind::Class => Some(full_name.clone()),
            None => None,
        };
        let merge =
            |node: &Node| Merge::from_value(&node.to_value()).map_err(|e| e.at(node.position));
        let r#type = fields.get("type").map_or(Ok(Type::Any), |node| self.r#type(node))?;
        let merge = fields.get("merge").map(merge).transpose()?;
        let value = field.value.get("default").and_then(|node| self.term(node));
        let default = |term: &Term| {
            term.literal().cloned().map_or(DefaultValue::Computed, DefaultValue::Literal)
        };
        let parameter = Parameter {
            name: name.clone(),
            full_name,
            position,
            is_sensitive: r#type.has_sensitive(),
            r#type,
            key,
            merge,
            default: value.as_ref().map(default),
        };
        Ok((parameter, Binding { name: name.clone(), position, value }))
    }

    fn r#type(&self, node: &Node) -> Result<Type, Diagnostic> {
        Parser::new(self.definitions).parse(&text(node, "type")?, self.name).map_err(|problem| {
            Diagnostic::error(format!("this type is not valid: {problem}")).at(node.position)
        })
    }

    pub(super) fn check_aliases(&mut self, node: Option<&Node>) {
        let fields = node.and_then(|node| self.keep(Fields::of(node, "`types`")));
        for yaml::Entry { key, key_position, value } in fields.iter().flat_map(Fields::iter) {
            let is_name = key.starts_with(|c: char| c.is_ascii_uppercase())
                && key.chars().all(|c| c.is_ascii_alphanumeric() || c == '_');
            if !is_name || Type::is_built_in(key) {
                let message =
                    format!("`{key}` cannot be an alias: it takes a new, capitalised name");
                self.errors.push(Diagnostic::error(message).at(*key_position));
            }
            self.keep(self.r#type(value));
        }
    }
}
