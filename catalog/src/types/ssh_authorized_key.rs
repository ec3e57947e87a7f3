use std::sync::Arc;

use super::{AccountName, Implied, Kind, Presence, ResourceType};
use crate::attribute::{AbsolutePath, Line, List, attributes, checked_text};

attributes! {
    /// One key that may log in as a user. The title is its comment. The line with this key is the
    /// managed one, and a new `key` replaces the one that the resource had before. Other keys stay,
    /// whatever their comment, and so do lines that grant this key to another `from`.
    pub struct SshAuthorizedKey {
        /// Whether the key is in the file. Defaults to `present`. Without a `key`, `absent` removes
        /// every key that has the comment, and the `type` if that is given.
        ensure: Presence,
        /// The comment, for when one key is given to several users under different titles.
        comment: Line,
        /// The user that the key logs in as.
        user: AccountName,
        /// The first word of the public key's file, such as `ssh-ed25519`.
        r#type: KeyType,
        /// The second word of the public key's file.
        key: PublicKey,
        /// Restrictions, such as `restrict` or `from="10.0.0.0/8"`. `[]` removes them all.
        options: List<KeyOption>,
        /// The file. Defaults to `.ssh/authorized_keys` in the user's home. A missing file and
        /// `.ssh` are made, private to the user. cm works as the user in a home that is closed to root,
        /// and behind the user's links, which must lead to something of the user's own.
        target: AbsolutePath,
        /// Whether the managed line is the last one with this comment, whatever its key, and no other.
        /// Defaults to `false`.
        by_comment: bool,
        /// With `ensure: absent`, whether every key goes that the catalog does not declare: neither
        /// its comment for any user, nor the key for this file. Defaults to `false`.
        purge: bool,
    }
}

checked_text! {
    KeyType: "a key type, such as `ssh-ed25519` or `ssh-rsa`", |text| KeyType::is_one(KeyType::in_full(text));
    PublicKey: "the base64 part of a public key, without its type and comment",
        |text| text.starts_with("AAAA") && text.bytes().all(|b| b.is_ascii_alphanumeric() || b"+/=".contains(&b));
    KeyOption: "an option, with its value in double quotes",
        |text| text.starts_with(|c: char| c.is_ascii_alphabetic()) && KeyOption::end(text.as_bytes(), b" \t") == Some(text.len());
}

impl KeyType {
    pub fn is_one(word: &str) -> bool {
        ["ssh-", "ecdsa-sha2-", "sk-"].iter().any(|start| word.starts_with(start))
            && word.bytes().all(|b| b.is_ascii_alphanumeric() || b"-@.".contains(&b))
    }

    /// What the file calls a type, for Puppet's short names.
    pub fn in_full(word: &str) -> &str {
        match word {
            "rsa" => "ssh-rsa",
            "dsa" => "ssh-dss",
            "ed25519" => "ssh-ed25519",
            "ecdsa-sk" => "sk-ecdsa-sha2-nistp256@openssh.com",
            "ed25519-sk" => "sk-ssh-ed25519@openssh.com",
            full => full,
        }
    }
}

impl KeyOption {
    /// Where the first of the `separators` is outside quotes, as sshd reads them, or else the length.
    /// `None` if a quote stays open.
    pub fn end(text: &[u8], separators: &[u8]) -> Option<usize> {
        let (mut quoted, mut after_backslash) = (false, false);
        for (at, byte) in text.iter().enumerate() {
            match byte {
                b'"' if !after_backslash => quoted = !quoted,
                _ if !quoted && separators.contains(byte) => return Some(at),
                _ => {}
            }
            after_backslash = *byte == b'\\';
        }
        if quoted { None } else { Some(text.len()) }
    }
}

impl SshAuthorizedKey {
    pub fn comment<'a>(&'a self, title: &'a str) -> &'a str {
        self.comment.as_deref().unwrap_or(title).trim()
    }
}

impl ResourceType for SshAuthorizedKey {
    fn check(&self, title: &str) -> Result<(), String> {
        let comment = self.comment(title);
        let problem = if self.user.is_none() {
            "it needs a `user`"
        } else if !self.is_absent() && (self.key.is_none() || self.r#type.is_none()) {
            "it needs a `type` and a `key`"
        } else if self.purge == Some(true) && (!self.is_absent() || self.key.is_some()) {
            "`purge` needs `ensure: absent`, and no `key`"
        } else if comment.is_empty() || comment.contains(char::is_control) {
            "its comment must be one line of text"
        } else {
            return Ok(());
        };
        Err(problem.into())
    }

    fn implied(&self, _title: &Arc<str>, edges: &mut Vec<Implied>) {
        edges.extend(self.user.as_deref().map(|user| Implied::Resource(Kind::User, user.into())));
        if let Some(target) = self.target.clone().map(Arc::<str>::from) {
            edges.extend([Implied::Parent(target.clone()), Implied::Resource(Kind::File, target)]);
        }
    }

    fn is_absent(&self) -> bool {
        self.ensure == Some(Presence::Absent)
    }
}
