//! Turns a value as it is written into the value for one node: decrypted, then interpolated.
//!
//! Invariants: text from the node is inserted but never acted on, however many lookups it passes
//! through; and a string that takes in a secret is one.

use cm_diagnostic::Diagnostic;
use cm_value::limits::{NESTING, NODE_WEIGHT, WEIGHT};
use cm_value::{Kind, Map, Secrets, Value};

use super::Session;
use crate::errors::{Gap, partial_alias, unknown_function};
use crate::eyaml;
use crate::hierarchy::Level;
use crate::scope::Origin;
use crate::token::{Piece, pieces};

const TOKEN_MARKS: [char; 3] = ['%', '{', '}'];

type Expanded = Result<Value, Diagnostic>;

impl Session {
    /// `eyaml` is the level whose key decrypts the value. What needs no change is shared.
    pub(super) fn expand(&mut self, value: &Value, eyaml: Option<&Level>) -> Expanded {
        let eyaml = if value.has_ciphertext() { eyaml } else { None };
        if !value.has_token() && eyaml.is_none() {
            return Ok(value.clone());
        }
        // The nesting is counted across lookups, as they all share one stack.
        if self.nesting == NESTING {
            return Err(too_deep().at(value.position()).masked());
        }
        self.nesting += 1;
        let expanded = self.expand_members(value, eyaml);
        self.nesting -= 1;
        expanded.map_err(|error| match error.location {
            None if value.is_secret() => error.at(value.position()).masked(),
            _ => error.at(value.position()),
        })
    }

    fn expand_members(&mut self, value: &Value, eyaml: Option<&Level>) -> Expanded {
        let expanded: Value = match (value.kind(), eyaml) {
            (Kind::Array(items), _) => {
                self.spend(items.len() * NODE_WEIGHT as usize)?;
                items.iter().map(|item| self.expand(item, eyaml)).collect::<Expanded>()?
            }
            (Kind::Hash(map), _) => {
                self.spend(map.len() * NODE_WEIGHT as usize)?;
                let mut expanded = Map::with_capacity(map.len());
                for (key, item) in map.iter() {
                    expanded.insert(self.expand(key, None)?, self.expand(item, eyaml)?);
                }
                expanded.into()
            }
            (Kind::Str(text), Some(level)) => {
                let plain = self.decrypt(value, text, level)?;
                return self.expand(&plain, None);
            }
            (Kind::Str(text), None) => return self.interpolate(value, text),
            _ => return Ok(value.clone()),
        };
        check_size(&expanded)?;
        Ok(expanded.at(value.position()).secret_if(value.is_secret()))
    }

    fn decrypt(&mut self, value: &Value, text: &str, level: &Level) -> Expanded {
        let tree = self.hiera.tree();
        if *tree.keys() == crate::Keys::Withheld {
            return Ok(Value::from(text.replace("ENC[", "withheld["))
                .at(value.position())
                .into_secret());
        }
        let key = eyaml::KeySource::of(level, tree, |name| self.variables.text(name))?;
        let decrypt = |token: &eyaml::Token| self.hiera.keyring().decrypt(&key, token);
        let Some(plain) = eyaml::decrypt_all(text, decrypt)? else { return Ok(value.clone()) };
        let Some(plain) = std::str::from_utf8(&plain).ok().filter(|it| !it.contains('\0')) else {
            return binary(text, plain).map(|it| it.at(value.position()).into_secret());
        };
        // Puppet drops one line end, as a folded block leaves one after the ciphertext.
        let plain = plain.strip_suffix('\n').unwrap_or(plain);
        let plain = plain.strip_suffix('\r').unwrap_or(plain);
        Ok(Value::from(plain).at(value.position()).into_secret())
    }

    fn interpolate(&mut self, subject: &Value, text: &str) -> Expanded {
        let mut result = String::with_capacity(text.len());
        let (mut secret, mut claimed, mut inert) =
            (subject.is_secret(), subject.has_claim(), false);
        let mut open = OpenToken::default();
        for piece in pieces(text) {
            self.spend(NODE_WEIGHT as usize)?;
            let (inserted, is_claim) = match piece {
                Piece::Empty => continue,
                Piece::Text(text) => {
                    result.push_str(text);
                    continue;
                }
                Piece::Call { function: "alias", argument } => {
                    return self.alias(subject, text, argument);
                }
                Piece::Call { function: "literal", argument } => (argument.into(), false),
                Piece::Call { function: "lookup" | "hiera", argument } => {
                    let found = self.referred(subject, argument)?;
                    (self.expand_again(argument, subject, found)?, false)
                }
                Piece::Variable(name) | Piece::Call { function: "scope", argument: name } => {
                    self.variable(subject, name)?
                }
                Piece::Call { function, .. } => {
                    return Err(unknown_function(function, self.hides(subject)));
                }
            };
            if matches!(inserted.kind(), Kind::Binary(_)) {
                return Err(Diagnostic::error("binary data cannot be a part of a text")
                    .hint("write `%{alias('…')}` as the whole value"));
            }
            let text = inserted.to_text(Secrets::Show);
            if inserted.has_secret() {
                self.inserted_secrets.push(inserted.clone());
            }
            self.spend(text.len())?;
            secret |= inserted.has_secret();
            // A node may neither write a token, nor finish one that the data leaves open.
            if is_claim || inserted.has_claim() {
                claimed = true;
                inert |= text.contains(TOKEN_MARKS) || open.at_end_of(&result);
            }
            result.push_str(&text);
        }
        Ok(Value::from(result)
            .at(subject.position())
            .secret_if(secret)
            .claimed_if(claimed)
            .inert_if(inert))
    }

    fn alias(&mut self, subject: &Value, text: &str, key: &str) -> Expanded {
        if pieces(text).nth(1).is_some() {
            return Err(partial_alias());
        }
        Ok(self.referred(subject, key)?.secret_if(subject.is_secret()))
    }

    /// The value of a key that `subject` names. One that is not found is empty.
    fn referred(&mut self, subject: &Value, key: &str) -> Expanded {
        if let Some(found) = self.lookup_once(key, self.hides(subject))? {
            self.note_insertion(subject, &found);
            return Ok(found);
        }
        self.warn_empty(subject, Gap::MissingKey, key);
        Ok(Value::from("").at(subject.position()))
    }

    /// A variable's value, and whether its text is to be treated as the node's own claim.
    fn variable(&mut self, subject: &Value, name: &str) -> Result<(Value, bool), Diagnostic> {
        let (value, origin) = self.variables.get(name, self.hides(subject))?;
        self.note_insertion(subject, &value);
        self.note_variable(name, &value, origin);
        if value.is_null() {
            self.warn_empty(subject, Gap::UnsetVariable, name);
        } else if value.as_str() == Some("") && !matches!(origin, Origin::Site | Origin::Code) {
            self.warn_empty(subject, Gap::EmptyVariable, name);
        }
        match origin {
            Origin::Site if value.has_token() => {
                Ok((self.expand_again(&format!("%{{{name}}}"), subject, value)?, false))
            }
            Origin::Site => Ok((value, false)),
            Origin::Fact | Origin::Code => Ok((value, true)),
            // A label is not written in the repo either, but it is no node's choice.
            Origin::Identity => {
                let has_marks = value.to_text(Secrets::Show).contains(TOKEN_MARKS);
                Ok((value, has_marks))
            }
        }
    }

    /// Hiera interpolates what it inserts, too.
    fn expand_again(&mut self, name: &str, subject: &Value, value: Value) -> Expanded {
        if !value.has_token() {
            return Ok(value);
        }
        self.guarded(name, self.hides(subject), |session| session.expand(&value, None))
    }

    /// Whether the names written in `subject` are part of a secret, so no message may quote them.
    fn hides(&self, subject: &Value) -> bool {
        subject.is_secret() || self.sensitive
    }

    fn note_insertion(&mut self, subject: &Value, inserted: &Value) {
        if let Some(insertions) = &mut self.insertions {
            insertions.extend(subject.position().map(|position| (position, inserted.clone())));
        }
    }

    fn warn_empty(&mut self, subject: &Value, gap: Gap, name: &str) {
        self.variables.warn(gap.warning(subject, name, self.hides(subject)));
    }

    pub(super) fn has_room_for(&self, work: usize) -> bool {
        self.work.saturating_add(work) <= WEIGHT as usize
    }

    pub(super) fn spend(&mut self, work: usize) -> Result<(), Diagnostic> {
        self.work = self.work.saturating_add(work);
        if work > 4096 {
            (self.may_go_on)()?;
        }
        if self.work > WEIGHT as usize { Err(too_large()) } else { Ok(()) }
    }
}

/// Follows a growing string, and says whether it ends inside a token.
#[derive(Default)]
struct OpenToken {
    seen: usize,
    is_open: bool,
}

impl OpenToken {
    fn at_end_of(&mut self, text: &str) -> bool {
        for index in self.seen..text.len() {
            match text.as_bytes()[..=index] {
                [.., b'%', b'{'] => self.is_open = true,
                [.., b'}'] => self.is_open = false,
                _ => {}
            }
        }
        self.seen = text.len();
        self.is_open
    }
}

pub(super) fn check_size(value: &Value) -> Result<(), Diagnostic> {
    match value {
        _ if value.depth() > NESTING => Err(too_deep()),
        _ if value.weight() > WEIGHT => Err(too_large()),
        _ => Ok(()),
    }
}

fn too_deep() -> Diagnostic {
    Diagnostic::error(format!("with its lookups followed, this nests more than {NESTING} deep"))
}

fn too_large() -> Diagnostic {
    Diagnostic::error(format!(
        "with its lookups followed, this holds more than a million values or {} MiB",
        WEIGHT >> 20
    ))
}

/// What `text` has decrypted to, if it is one token. White space around that is not data.
fn binary(text: &str, plain: Vec<u8>) -> Expanded {
    let mut tokens = eyaml::tokens(text);
    match (tokens.next(), tokens.next()) {
        (Some(token), None) if text[token.range.clone()] == *text.trim() => {
            let end = plain.len() - (text.len() - token.range.end);
            Ok(Value::new(Kind::Binary(plain[token.range.start..end].into())))
        }
        _ => Err(Diagnostic::error("this value decrypts to bytes that are not UTF-8 text")
            .hint("binary data must be one `ENC[…]`, with nothing around it")),
    }
}
