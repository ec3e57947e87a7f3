//! Ruby's symbols as values.

use std::any::Any;
use std::hash::Hasher;
use std::sync::Arc;

use cm_value::{Kind, Rich, Secrets, Value};

use crate::{text, unicode};

/// The methods whose names are not words, and so need no quotes after the colon.
const OPERATORS: [&str; 28] = [
    "[]", "[]=", "+", "-", "*", "/", "%", "**", "+@", "-@", "==", "===", "=~", "!", "!=", "!~",
    "<", "<=", "<=>", "<<", ">", ">=", ">>", "&", "|", "^", "~", "`",
];

#[derive(Debug, Clone, PartialEq, Eq, Hash)]
pub struct Symbol(pub Arc<str>);

impl Symbol {
    pub fn new(name: impl Into<Arc<str>>) -> Self {
        Self(name.into())
    }

    pub fn name(&self) -> &str {
        &self.0
    }

    /// `:name`, or `:"two words"`.
    pub fn inspect(&self) -> String {
        let name = self.name();
        if is_plain(name) && name.chars().all(unicode::is_printable) {
            format!(":{name}")
        } else if name.is_ascii() {
            format!(":{}", text::inspect_bytes(name.as_bytes()))
        } else {
            format!(":{}", text::inspect(name))
        }
    }
}

fn is_plain(name: &str) -> bool {
    if is_odd_setter(name) {
        return true;
    }

    if let Some(global) = name.strip_prefix('$') {
        return match global.as_bytes() {
            [single] if b"~*$?!@/\\;,.=:<>\"&`'+0".contains(single) => true,
            [b'1'..=b'9', digits @ ..] => digits.iter().all(u8::is_ascii_digit),
            [b'-', ..] => global.chars().count() == 2 && global.ends_with(is_name_character),
            _ => is_word(global),
        };
    }
    match name.strip_prefix("@@").or_else(|| name.strip_prefix('@')) {
        Some(variable) => is_word(variable),
        None => {
            is_word(name.strip_suffix(['?', '!', '=']).unwrap_or(name)) || OPERATORS.contains(&name)
        }
    }
}

/// Ruby takes `1=` or `?=` for the name of a setter, as it starts like no word and no operator.
fn is_odd_setter(name: &str) -> bool {
    let bare = name.trim_start_matches(['$', '@']);
    name.strip_suffix('=').is_some_and(|stem| !stem.ends_with('='))
        && !name.starts_with('=')
        && !bare.starts_with(|first: char| is_name_character(first) && !first.is_ascii_digit())
        && !OPERATORS.iter().any(|operator| name.starts_with(operator))
}

fn is_word(name: &str) -> bool {
    name.starts_with(|first: char| !first.is_ascii_digit()) && name.chars().all(is_name_character)
}

fn is_name_character(character: char) -> bool {
    character.is_ascii_alphanumeric() || character == '_' || !character.is_ascii()
}

impl Rich for Symbol {
    fn type_name(&self) -> &'static str {
        "symbol"
    }

    fn equals(&self, other: &dyn Rich) -> bool {
        (other as &dyn Any).downcast_ref() == Some(self)
    }

    fn write_hash(&self, state: &mut dyn Hasher) {
        state.write(self.0.as_bytes());
    }

    fn text(&self, _: Secrets) -> String {
        self.0.to_string()
    }

    fn members(&self) -> &[Value] {
        &[]
    }
}

impl From<Symbol> for Value {
    fn from(symbol: Symbol) -> Self {
        Self::new(Kind::Rich(Arc::new(symbol)))
    }
}
