//! Lists what a file uses that is certainly outside the subset, without running it.
//!
//! A name counts only if it is known to be Ruby's own. Any other may be the host's, or be defined in
//! another file.

use cm_diagnostic::{Diagnostic, Position};
use foldhash::HashSet;
use lib_ruby_parser::Node as Syntax;

use super::lower::Lowering;
use crate::class::Class;
use crate::run::methods::{has_class_method, is_builtin_library, is_builtin_value, real};
use crate::stop::unsupported;
use crate::tree::Finding;

#[derive(Default)]
pub struct Findings {
    /// Each finding, and the name whose definition in this file would clear it.
    list: Vec<(Finding, Option<String>)>,
    defined: HashSet<String>,
}

impl Findings {
    pub fn add(&mut self, error: Diagnostic) {
        self.list.push((Finding { error, library: None }, None));
    }

    fn add_unless_defined(&mut self, name: &str, what: &str, position: Position) {
        let error = unsupported(format_args!("`{what}`")).at(position);
        self.list.push((Finding { error, library: None }, Some(name.to_owned())));
    }

    pub fn note_definition(&mut self, name: &str) {
        self.defined.insert(name.to_owned());
    }

    pub fn finish(self) -> Box<[Finding]> {
        let is_cleared =
            |name: &Option<String>| name.as_ref().is_some_and(|n| self.defined.contains(n));
        let mut list: Vec<_> = self
            .list
            .into_iter()
            .filter(|(_, name)| !is_cleared(name))
            .map(|(one, _)| one)
            .collect();
        list.sort_by(|a, b| a.error.location.cmp(&b.error.location));
        list.into()
    }
}

impl Lowering<'_> {
    pub fn note_constant(&mut self, syntax: &Syntax) {
        let Some((root, path)) = path_of(syntax) else { return };
        if real::has_constant(root) && Class::named(&path).is_none() && !is_builtin_value(&path) {
            self.findings.add_unless_defined(root, &path, self.position(syntax));
        }
    }

    pub fn note_call(
        &mut self,
        receiver: Option<&Syntax>,
        name: &str,
        list: &[Syntax],
        at: Position,
    ) {
        match (receiver, list) {
            (None, [Syntax::Str(library)]) if name == "require" => {
                let library = library.value.to_string_lossy();
                let library = library.trim_end_matches(".rb");
                if !is_builtin_library(library) {
                    let error = unsupported(format_args!("the library `{library}`")).at(at);
                    self.findings
                        .list
                        .push((Finding { error, library: Some(library.into()) }, None));
                }
            }
            (None, _) if real::has_function(name) && !has_class_method(Class::Kernel, name) => {
                self.findings.add_unless_defined(name, name, at);
            }
            (Some(receiver), _) => {
                if let Some((root, path)) = path_of(receiver)
                    && Class::named(&path).is_some_and(|class| !has_class_method(class, name))
                {
                    self.findings.add_unless_defined(root, &format!("{path}.{name}"), at);
                }
            }
            (None, _) => {}
        }
    }
}

/// The first name and the whole of a constant such as `A::B`.
fn path_of(mut syntax: &Syntax) -> Option<(&str, String)> {
    let mut names = Vec::new();
    loop {
        let Syntax::Const(constant) = syntax else { return None };
        names.push(constant.name.as_str());
        match constant.scope.as_deref() {
            None | Some(Syntax::Cbase(_)) => {
                names.reverse();
                return Some((&constant.name, names.join("::")));
            }
            Some(scope) => syntax = scope,
        }
    }
}
