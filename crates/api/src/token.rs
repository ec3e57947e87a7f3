//! Enrolment tokens, and the names that one may claim.

use std::fmt;
use std::str::FromStr;

use cm_catalog::{Digest, NodeName};
use serde::{Deserialize, Serialize};

const PREFIX: &str = "cm1";

/// `cm1.SECRET.FINGERPRINT`. The secret proves the node to the server, and the fingerprint of the
/// CA's certificate proves the server to the node.
#[derive(Clone, PartialEq, Eq)]
pub struct Token {
    secret: [u8; 20],
    pub ca: Digest,
}

#[derive(Debug, thiserror::Error)]
#[error("the token is not whole: it should be one word of 109 characters that starts with `cm1.`")]
pub struct InvalidToken;

impl Token {
    pub fn new(secret: [u8; 20], ca: Digest) -> Self {
        Self { secret, ca }
    }

    /// What the server stores, so that its database holds no usable token.
    pub fn id(&self) -> Digest {
        Digest::of(self.secret)
    }

    pub fn expose(&self) -> String {
        format!("{PREFIX}.{}.{}", hex::encode(self.secret), self.ca)
    }
}

impl FromStr for Token {
    type Err = InvalidToken;

    fn from_str(text: &str) -> Result<Self, InvalidToken> {
        let parts: Vec<&str> = text.trim().split('.').collect();
        let [PREFIX, secret_hex, ca] = parts[..] else { return Err(InvalidToken) };
        let mut secret = [0; 20];
        hex::decode_to_slice(secret_hex, &mut secret).map_err(|_| InvalidToken)?;
        Ok(Self { secret, ca: ca.parse().map_err(|_| InvalidToken)? })
    }
}

impl fmt::Debug for Token {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Token").field("ca", &self.ca).finish_non_exhaustive()
    }
}

/// A pattern of node names: `*` is any run of characters, and `?` is any one.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize, derive_more::Display)]
#[serde(try_from = "String")]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
#[cfg_attr(feature = "schema", schemars(inline))]
pub struct NameGlob(String);

impl NameGlob {
    pub fn as_str(&self) -> &str {
        &self.0
    }

    pub fn matches(&self, name: &NodeName) -> bool {
        self.spans(name.as_str().as_bytes())
    }

    /// Gives true only if this pattern matches every name that `other` does.
    pub fn covers(&self, other: &Self) -> bool {
        self.spans(other.0.as_bytes())
    }

    /// `name` may be a pattern itself. A `*` in it is matched only by a `*`.
    fn spans(&self, name: &[u8]) -> bool {
        // reachable[n]: the pattern so far can match the first n bytes of the name.
        let mut reachable: Vec<bool> = (0..=name.len()).map(|length| length == 0).collect();
        for symbol in self.0.bytes() {
            reachable = if symbol == b'*' {
                let first = reachable.iter().position(|&yes| yes).unwrap_or(usize::MAX);
                (0..=name.len()).map(|length| length >= first).collect()
            } else {
                let steps = reachable.iter().zip(name);
                let steps = steps
                    .map(|(&yes, &byte)| yes && (symbol == byte || symbol == b'?' && byte != b'*'));
                std::iter::once(false).chain(steps).collect()
            };
        }
        reachable.last() == Some(&true)
    }
}

impl TryFrom<String> for NameGlob {
    type Error = String;

    fn try_from(text: String) -> Result<Self, String> {
        let allowed = |c: char| c.is_ascii_alphanumeric() || "-._*?".contains(c);
        if text.is_empty() || text.len() > 253 || !text.chars().all(allowed) {
            return Err(format!(
                "{text:?} is not a pattern of node names: write a DNS name, \
                 with `*` for any characters and `?` for any one"
            ));
        }
        Ok(Self(text.to_ascii_lowercase()))
    }
}

impl FromStr for NameGlob {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        text.to_owned().try_into()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_token_round_trips_and_no_part_of_one_parses() {
        let token = Token::new([7; 20], Digest::of(b"ca"));
        let text = token.expose();
        assert_eq!(text.len(), 109);
        assert_eq!(format!("{text}\n").parse::<Token>().unwrap(), token);
        assert!((0..text.len()).all(|end| text[..end].parse::<Token>().is_err()));
        assert!(!format!("{token:?}").contains("0707"));
    }

    #[test]
    fn a_glob_that_covers_another_matches_all_of_its_names() {
        let words = |alphabet: &str, longest: usize| {
            let mut all = vec![String::new()];
            for length in 0..longest {
                let stems = all.iter().filter(|word| word.len() == length);
                let longer =
                    stems.flat_map(|stem| alphabet.chars().map(move |c| format!("{stem}{c}")));
                all.extend(longer.collect::<Vec<_>>());
            }
            all.split_off(1)
        };
        let globs: Vec<NameGlob> = words("ab*?", 3).iter().map(|it| it.parse().unwrap()).collect();
        let names: Vec<NodeName> = words("ab", 5).iter().map(|it| it.parse().unwrap()).collect();
        for outer in &globs {
            assert!(outer.covers(outer));
            for inner in globs.iter().filter(|inner| outer.covers(inner)) {
                let escapes = |name: &NodeName| inner.matches(name) && !outer.matches(name);
                assert!(!names.iter().any(escapes), "{outer} over {inner}");
            }
        }
    }

    #[test]
    fn globs_match_whole_names() {
        for (glob, name, expected) in [
            ("web1", "web1", true),
            ("web1", "web10", false),
            ("WEB?", "web1", true),
            ("web?", "web", false),
            ("web*", "web", true),
            ("*.example.com", "a.b.example.com", true),
            ("*.example.com", "a.example.com.other", false),
            ("a*b*c", "aabbcb", false),
            ("a*b*c", "abcbc", true),
        ] {
            let matched = glob.parse::<NameGlob>().unwrap().matches(&name.parse().unwrap());
            assert_eq!(matched, expected, "{glob} against {name}");
        }
        assert!("web[12]".parse::<NameGlob>().is_err());
    }
}
