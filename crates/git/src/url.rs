//! Where a repository is.

use std::fmt;
use std::path::Path;
use std::str::FromStr;

/// The allowed schemes. `ext::` and other helpers are left out, as they would run a command that
/// the URL names.
pub(crate) const SCHEMES: [&str; 5] = ["https", "http", "ssh", "git", "file"];
const FORMS: &str = "a git URL is https://…, ssh://…, git://…, file://…, user@host:path or an \
                     absolute path";

/// A git URL. Both `Display` and `Debug` leave out its credentials.
#[derive(Clone, PartialEq, Eq)]
pub struct Url(String);

impl Url {
    /// Whether `text` is meant as a URL rather than as a path, by git's own rule.
    pub fn is_url(text: &str) -> bool {
        text.split_once(':').is_some_and(|(before, _)| !before.contains('/'))
    }

    /// A URL, or a path as seen from `base`.
    pub fn or_path(text: &str, base: &Path) -> Result<Self, &'static str> {
        if Self::is_url(text) || text.is_empty() || text.starts_with('-') {
            return text.parse();
        }
        std::path::absolute(base.join(text))
            .ok()
            .as_deref()
            .and_then(Path::to_str)
            .ok_or(FORMS)?
            .parse()
    }

    /// Whether it names a directory of this host.
    pub fn is_local(&self) -> bool {
        self.0.starts_with('/') || self.0.starts_with("file://")
    }

    /// Returns the URL with its credentials, for git alone.
    pub(crate) fn exposed(&self) -> &str {
        &self.0
    }

    /// A submodule's URL, which is relative to this one if it starts with `./` or `../`.
    pub(crate) fn join(&self, other: &str) -> Result<Self, &'static str> {
        if !other.starts_with("./") && !other.starts_with("../") {
            return other.parse();
        }
        let (site, path) = self.0.split_at(self.path_start());
        let mut parts: Vec<&str> = path.split('/').filter(|part| !part.is_empty()).collect();
        for part in other.split('/') {
            match part {
                "" | "." => {}
                ".." => drop(parts.pop().ok_or("the relative URL leads above its host")?),
                name => parts.push(name),
            }
        }
        let slash = if path.starts_with('/') { "/" } else { "" };
        format!("{site}{slash}{}", parts.join("/")).parse()
    }

    /// Removes this URL's credentials from `text`, which git printed.
    pub(crate) fn scrub(&self, text: &str) -> String {
        let Some(credentials) = self.credentials() else { return text.to_owned() };
        let secret = credentials.split_once(':').map_or(credentials, |(_, password)| password);
        let text = text.replace(&format!("{credentials}@"), "");
        if secret.is_empty() { text } else { text.replace(secret, "***") }
    }

    /// Over HTTP even a lone user name is often a token. Over SSH it is no secret.
    fn credentials(&self) -> Option<&str> {
        let (scheme, authority) = self.0[..self.path_start()].split_once("://")?;
        let (credentials, _) = authority.rsplit_once('@')?;
        if scheme == "ssh" && !credentials.contains(':') { None } else { Some(credentials) }
    }

    fn path_start(&self) -> usize {
        let text = &self.0;
        match text.find("://") {
            _ if text.starts_with('/') => 0,
            Some(end) => text[end + 3..].find('/').map_or(text.len(), |slash| end + 3 + slash),
            None => text.find(':').map_or(0, |colon| colon + 1),
        }
    }
}

impl FromStr for Url {
    type Err = &'static str;

    fn from_str(text: &str) -> Result<Self, Self::Err> {
        if text.contains(char::is_control) {
            return Err(FORMS);
        }
        if text.starts_with('/') {
            return Ok(Self(text.to_owned()));
        }
        let (authority, path) = match text.split_once("://") {
            Some(("file", path)) if path.starts_with('/') => return Ok(Self(text.to_owned())),
            Some((scheme, rest)) if SCHEMES.contains(&scheme) && scheme != "file" => {
                rest.split_once('/').ok_or(FORMS)?
            }
            None if Self::is_url(text) => text.split_once(':').ok_or(FORMS)?,
            _ => return Err(FORMS),
        };
        let host = authority.rsplit('@').next().unwrap_or_default();
        let is_host = |found: char| found.is_alphanumeric() || "._-:[]".contains(found);
        // What follows a password's unescaped `/` would be shown as the path.
        let port = host.rsplit(']').next().and_then(|end| end.split_once(':')).map(|it| it.1);
        let is_invalid = host.is_empty()
            || !host.chars().all(is_host)
            || port.is_some_and(|port| port.parse::<u16>().is_err())
            || [authority, host, path].iter().any(|part| part.starts_with(['-', ':']));
        if is_invalid { Err(FORMS) } else { Ok(Self(text.to_owned())) }
    }
}

impl fmt::Display for Url {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self.credentials() {
            Some(credentials) => f.pad(&self.0.replacen(&format!("{credentials}@"), "", 1)),
            None => f.pad(&self.0),
        }
    }
}

impl fmt::Debug for Url {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        fmt::Display::fmt(self, f)
    }
}
