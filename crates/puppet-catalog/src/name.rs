//! The names of variables, parameters and attributes.

use std::fmt;

use smol_str::SmolStr;

/// A name that is quick to compare and to copy, as scopes and resources are searched in order.
#[derive(Clone, PartialEq, Eq)]
pub struct Name {
    hash: u64,
    text: SmolStr,
}

impl Name {
    pub fn new(text: &str) -> Self {
        Self { hash: hash(text), text: SmolStr::new(text) }
    }

    pub const fn fixed(text: &'static str) -> Self {
        Self { hash: hash(text), text: SmolStr::new_static(text) }
    }
}

/// FNV-1a, which can run in a constant. It only spares comparing the texts of unequal names.
const fn hash(text: &str) -> u64 {
    let (mut hash, mut rest) = (0xcbf2_9ce4_8422_2325_u64, text.as_bytes());
    while let [byte, others @ ..] = rest {
        (hash, rest) = ((hash ^ *byte as u64).wrapping_mul(0x100_0000_01b3), others);
    }
    hash
}

impl std::ops::Deref for Name {
    type Target = str;

    fn deref(&self) -> &str {
        &self.text
    }
}

impl fmt::Display for Name {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(self)
    }
}
