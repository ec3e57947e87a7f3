//! The definition of a script type: `types/NAME.yaml`.

use std::sync::Arc;

use cm_catalog::types::{SCRIPT_PROTOCOL, ScriptName};
use cm_diagnostic::{Diagnostic, Position};
use cm_value::yaml::Node;

use super::{Fields, ManifestParser, Term, text};

pub(super) const KEYS: [&str; 7] =
    ["summary", "protocol", "program", "timeout", "refresh", "types", "params"];

/// What a script type has in the place of a define's entries.
pub struct ScriptType {
    pub name: ScriptName,
    /// The program, as a path in the repo.
    pub program: String,
    /// Where the program is named.
    pub position: Position,
    pub timeout: Option<Term>,
    pub refresh: bool,
}

impl ManifestParser<'_> {
    pub(super) fn script_type(&mut self, root: &Node, fields: &Fields) -> ScriptType {
        self.keep(check_protocol(root, fields.get("protocol")));
        let written = fields.get("program");
        let own_name = || Arc::from(self.name.split_once("::").unwrap_or_default().1);
        let program = written.map_or_else(|| Ok(own_name()), |node| text(node, "program"));
        let program = self.keep(program).unwrap_or_default().replace("::", "/");
        let refresh = fields.get("refresh").and_then(|node| {
            let wrong = || Diagnostic::error("`refresh` must be true or false").at(node.position);
            self.keep(node.to_value().as_bool().ok_or_else(wrong))
        });
        ScriptType {
            name: ScriptName::new(self.name),
            program: format!("modules/{}/types/{program}", self.module),
            position: written.unwrap_or(root).position,
            timeout: fields.get("timeout").and_then(|node| self.term(node)),
            refresh: refresh.unwrap_or(false),
        }
    }
}

fn check_protocol(root: &Node, node: Option<&Node>) -> Result<(), Diagnostic> {
    match node {
        Some(node) if node.as_text() == Some(&SCRIPT_PROTOCOL.to_string()) => Ok(()),
        Some(node) => {
            Err(Diagnostic::error(format!("this cm speaks only `protocol: {SCRIPT_PROTOCOL}`"))
                .at(node.position)
                .hint("upgrade cm, or use an older version of the module"))
        }
        None => Err(Diagnostic::error("a script type must say which protocol its program speaks")
            .at(root.position)
            .hint(format!("add `protocol: {SCRIPT_PROTOCOL}`"))),
    }
}
