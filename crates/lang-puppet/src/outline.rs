//! What classes and defines take, read from their text: for `cm module doc`, and to tell which keys
//! of Hiera are secret. What does not parse is left out, as validation tells of that.

use std::collections::BTreeSet;
use std::sync::Arc;

use cm_compiler_core::signature::module_of;

use crate::Puppet;
use crate::code::Code;
use crate::program::{Definition, DefinitionKind, Expression, Kind, Parameter, Variable};

pub struct Outline {
    pub name: Arc<str>,
    pub is_class: bool,
    /// The `@summary` of the comment above it, or else that comment's first paragraph.
    pub summary: Option<String>,
    pub parameters: Vec<ParameterOutline>,
}

pub struct ParameterOutline {
    pub name: String,
    /// The type and the default are as they are written.
    pub r#type: Option<String>,
    pub default: Option<String>,
    /// Its `@param` in the comment above the definition.
    pub doc: Option<String>,
}

impl Puppet {
    /// The classes and defines of a module, by name.
    pub fn outlines(&self, module: &str) -> Vec<Outline> {
        let definitions = self.0.manifests.of_module(module).flatten().flat_map(|all| all.iter());
        let definitions = definitions
            .filter(|it| matches!(it.kind, DefinitionKind::Class | DefinitionKind::Define));
        let mut outlines: Vec<_> = definitions.map(|it| outline(&self.0, it)).collect();
        outlines.sort_by(|a, b| a.name.cmp(&b.name));
        outlines
    }

    /// The names that the files of classes and defines stand for.
    pub fn class_names(&self) -> impl Iterator<Item = &str> {
        self.0.manifests.names(DefinitionKind::Class)
    }

    /// The modules that have manifests, functions or types in Puppet's language.
    pub fn modules(&self) -> BTreeSet<&str> {
        self.0.manifests.modules().collect()
    }

    /// The keys that the class's parameters read, of those that have `Sensitive` in their type.
    pub fn secret_keys(&self, class: &str) -> Vec<String> {
        let Ok(Some(definition)) = self.0.definition(DefinitionKind::Class, class) else {
            return Vec::new();
        };
        let is_secret =
            |it: &&Parameter| it.r#type.as_ref().is_some_and(|it| names_sensitive(&self.0, it));
        let parameters = definition.callable.parameters.iter().filter(is_secret);
        parameters.map(|parameter| format!("{class}::{}", parameter.name)).collect()
    }

    /// The variables that the main manifest sets for every node from `$trusted` alone, so that no
    /// node can choose their values.
    pub fn trusted_variables(&self) -> Vec<String> {
        let mut trusted = vec!["trusted".to_owned()];
        for statement in self.0.main().iter().flat_map(|main| &main.body) {
            let Kind::Assign { target, value } = &statement.kind else { continue };
            let may_read_facts = value.has(&mut |kind| match kind {
                Kind::Variable(Variable::Plain(name) | Variable::Top(name)) => {
                    trusted.iter().all(|it| **it != **name)
                }
                Kind::Variable(Variable::OfClass(_)) => true,
                Kind::Call(call) => call.core.is_none(),
                _ => false,
            });
            if let (Kind::Variable(Variable::Plain(name)), false) = (&target.kind, may_read_facts) {
                trusted.push(name.to_string());
            }
        }
        trusted.split_off(1)
    }
}

/// Whether a type has `Sensitive` in it, also by way of aliases.
fn names_sensitive(code: &Code, r#type: &Expression) -> bool {
    let (mut pending, mut seen) = (vec![r#type], BTreeSet::new());
    while let Some(r#type) = pending.pop() {
        let found = r#type.has(&mut |kind| {
            let Kind::TypeName(name) = kind else { return false };
            let name = name.trim_start_matches("::").to_lowercase();
            if module_of(&name) != name
                && let Ok(Some(alias)) = code.definition(DefinitionKind::TypeAlias, &name)
                && seen.insert(name.clone())
            {
                pending.extend(&alias.callable.body);
            }
            name == "sensitive"
        });
        if found {
            return true;
        }
    }
    false
}

fn outline(code: &Code, definition: &Definition) -> Outline {
    let position = definition.callable.position;
    let file = code.tree.file(position.file.as_str()).ok().flatten();
    let text = file.as_ref().and_then(|file| file.text().ok()).unwrap_or_default();
    let above: Vec<_> = text.lines().take((position.line as usize).saturating_sub(1)).collect();
    let comment = above.iter().rev().map_while(|line| line.trim_start().strip_prefix('#'));
    let mut comment: Vec<&str> = comment.map(str::trim).collect();
    comment.reverse();
    let written = |part: &Option<Box<Expression>>| {
        let bytes = &part.as_ref()?.bytes;
        text.get(bytes.start as usize..bytes.end as usize).map(str::to_owned)
    };
    let parameters = definition.callable.parameters.iter().map(|parameter| ParameterOutline {
        name: parameter.name.to_string(),
        r#type: written(&parameter.r#type),
        default: written(&parameter.default),
        doc: tagged(&comment, &format!("@param {}", parameter.name)),
    });
    Outline {
        name: definition.name.clone(),
        is_class: definition.kind == DefinitionKind::Class,
        summary: tagged(&comment, "@summary").or_else(|| paragraph("", &comment)),
        parameters: parameters.collect(),
    }
}

/// The paragraph that follows a tag of Puppet Strings.
fn tagged(comment: &[&str], tag: &str) -> Option<String> {
    comment.iter().enumerate().find_map(|(index, line)| {
        let rest = line.strip_prefix(tag).filter(|it| it.is_empty() || it.starts_with(' '))?;
        paragraph(rest, &comment[index + 1..])
    })
}

fn paragraph(start: &str, lines: &[&str]) -> Option<String> {
    let more = lines.iter().take_while(|line| !line.is_empty() && !line.starts_with('@'));
    let text = more.fold(start.to_owned(), |text, line| text + " " + line);
    Some(text.trim().to_owned()).filter(|text| !text.is_empty())
}
