//! Checks the tokens and the ciphertext inside a value.

use cm_diagnostic::{Diagnostic, did_you_mean};
use cm_value::Value;

use super::Checker;
use crate::errors::{Gap, bad_name, partial_alias, unknown_function};
use crate::eyaml;
use crate::key::{Key, Segment};
use crate::token::{Piece, pieces};

impl Checker<'_> {
    pub(super) fn value(&mut self, value: &Value, in_secret: bool, is_decrypted: bool) {
        let has_ciphertext = is_decrypted && value.has_ciphertext();
        if !value.has_token() && !has_ciphertext {
            return;
        }
        let Some(text) = value.as_str() else {
            return value.parts().for_each(|part| self.value(part, in_secret, is_decrypted));
        };
        let in_secret = in_secret || value.is_secret();
        let faults = pieces(text).filter_map(|piece| self.piece(piece, value, in_secret));
        let mut found: Vec<_> = faults.collect();
        if has_ciphertext {
            found.extend(eyaml::tokens(text).filter_map(|token| token.check().err()));
        }
        for fault in found {
            self.report(if in_secret { fault.masked() } else { fault }.at(value.position()));
        }
    }

    fn piece(&self, piece: Piece, subject: &Value, in_secret: bool) -> Option<Diagnostic> {
        let is_alone = || pieces(subject.as_str().unwrap_or_default()).nth(1).is_none();
        match piece {
            Piece::Text(_) | Piece::Empty | Piece::Call { function: "literal", .. } => None,
            Piece::Call { function: "alias", .. } if !is_alone() => Some(partial_alias()),
            Piece::Call { function: "alias" | "lookup" | "hiera", argument } => {
                self.key(argument, subject, in_secret)
            }
            Piece::Variable(name) | Piece::Call { function: "scope", argument: name } => {
                self.variable(name, subject, in_secret)
            }
            Piece::Call { function, .. } => Some(unknown_function(function, in_secret)),
        }
    }

    fn key(&self, name: &str, subject: &Value, in_secret: bool) -> Option<Diagnostic> {
        let Some(key) = Key::parse(name) else { return Some(bad_name("key", name, in_secret)) };
        if self.incomplete || self.key_names.contains(key.root) {
            return None;
        }
        let hint = if in_secret { None } else { did_you_mean(key.root, &self.key_names) };
        Some(Gap::MissingKey.warning(subject, name, in_secret).maybe_hint(hint))
    }

    /// Most variables may be facts. A class's variable, or a member that `trusted` lacks, is unset on every node.
    fn variable(&self, name: &str, subject: &Value, in_secret: bool) -> Option<Diagnostic> {
        let Some(key) = Key::parse(name) else {
            return Some(bad_name("variable", name, in_secret));
        };
        let trusted = self.scope.trusted().as_hash()?;
        let hint = match (key.root.trim_start_matches("::"), key.rest.first()) {
            ("trusted", Some(Segment::Name(member))) if trusted.get(member).is_none() => {
                did_you_mean(member, trusted.keys().filter_map(Value::as_str))
            }
            (root, _)
                if root
                    .rsplit_once("::")
                    .is_some_and(|it| !self.puppet_classes.contains(&it.0)) =>
            {
                Some(format!("a class's variables are not in scope: use `%{{lookup('{root}')}}`"))
            }
            _ => return None,
        };
        let warning = Gap::UnsetVariable.warning(subject, name, in_secret);
        Some(if in_secret { warning } else { warning.maybe_hint(hint) })
    }
}
