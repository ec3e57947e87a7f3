//! The parts of a URI by RFC 3986, with what Ruby does for the schemes that it knows.

use std::fmt;
use std::net::Ipv6Addr;

use super::escape::{has_only_whole_escapes, percent_encode};
use crate::error::{Error, Result};

/// The characters beside letters and digits that every part may have.
const COMMON: &str = "-._~!$&'()*+,;=";

#[derive(Debug, Clone, Default, PartialEq, Eq, Hash)]
pub struct Uri {
    /// The scheme, in lower case.
    pub scheme: Option<String>,
    pub user: Option<String>,
    pub password: Option<String>,
    /// The host. An IPv6 address keeps its brackets.
    pub host: Option<String>,
    /// The port that is written, or else the scheme's usual one.
    pub port: Option<i64>,
    /// The path, which only an opaque URI lacks. That of `ftp` has no slash at its start.
    pub path: Option<String>,
    /// What follows the scheme if it does not start with a slash, as in `urn:isbn:0`.
    pub opaque: Option<String>,
    pub query: Option<String>,
    pub fragment: Option<String>,
}

fn invalid() -> Error {
    Error::new("URI::InvalidURIError", "the text is not a valid URI")
}

fn cut(text: &str, separator: char) -> (&str, Option<&str>) {
    text.split_once(separator).map_or((text, None), |(before, after)| (before, Some(after)))
}

fn has_only(text: &str, others: &str) -> bool {
    text.chars().all(|it| it.is_ascii_alphanumeric() || COMMON.contains(it) || others.contains(it))
}

/// A part that has only the common characters, whole escapes and `others`.
fn part(text: &str, others: &str) -> Result<String> {
    let is_valid =
        text.split('%').all(|piece| has_only(piece, others)) && has_only_whole_escapes(text);
    if is_valid { Ok(text.to_owned()) } else { Err(invalid()) }
}

fn is_scheme(text: &str) -> bool {
    text.starts_with(|first: char| first.is_ascii_alphabetic())
        && text.chars().all(|it| it.is_ascii_alphanumeric() || "+-.".contains(it))
}

impl Uri {
    pub fn parse(text: &str) -> Result<Self> {
        if !text.is_ascii() {
            return Err(invalid());
        }
        let (text, fragment) = cut(text, '#');
        let (text, query) = cut(text, '?');
        let (scheme, rest) = match cut(text, ':') {
            (scheme, Some(rest)) if is_scheme(scheme) => (Some(scheme.to_ascii_lowercase()), rest),
            (first, Some(_)) if !first.contains('/') => return Err(invalid()),
            _ => (None, text),
        };
        let fragment = fragment.map(|fragment| part(fragment, ":@/?")).transpose()?;
        let mut uri = Self { scheme, fragment, ..Self::default() };
        let mut path = rest;
        if let Some(after) = rest.strip_prefix("//") {
            let authority;
            (authority, path) = after.split_at(after.find('/').unwrap_or(after.len()));
            uri.read_authority(authority)?;
        }
        let path = part(path, ":@/")?;
        if uri.scheme.is_some() && !rest.is_empty() && !rest.starts_with('/') {
            uri.opaque = Some(query.iter().fold(path, |path, query| path + "?" + query));
        } else {
            (uri.path, uri.query) = (Some(path), query.map(clean_query).transpose()?);
        }
        uri.port = uri.port.or(uri.default_port());
        uri.apply_scheme().map(|()| uri)
    }

    fn read_authority(&mut self, authority: &str) -> Result<()> {
        let (userinfo, address) = authority.split_once('@').unwrap_or(("", authority));
        if !userinfo.is_empty() {
            let (user, password) = cut(userinfo, ':');
            self.user = Some(part(user, "")?);
            self.password = password.map(|password| part(password, ":")).transpose()?;
        }
        let (host, port) = match address.rsplit_once(':') {
            Some((host, port)) if !port.contains(']') => (host, port),
            _ => (address, ""),
        };
        if !port.bytes().all(|byte| byte.is_ascii_digit()) {
            return Err(invalid());
        }
        self.host = match host.strip_prefix('[').and_then(|rest| rest.strip_suffix(']')) {
            // Ruby's grammar for a reference without a scheme misplaces the brackets.
            _ if self.scheme.is_none() && host.contains(['[', ']']) => {
                return Err(Error::unsupported("an IPv6 address in a URI without a scheme"));
            }
            Some(future) if future.starts_with('v') => {
                return Err(Error::unsupported("a URI with an address of a future version of IP"));
            }
            Some(inner) if inner.parse::<Ipv6Addr>().is_ok() => Some(host.to_owned()),
            _ if host.is_empty() => None,
            _ => Some(part(host, "")?),
        };
        if !port.is_empty() {
            self.port = Some(port.parse().map_err(|_| Error::large_integer())?);
        }
        Ok(())
    }

    fn apply_scheme(&mut self) -> Result<()> {
        match (self.scheme.as_deref(), &mut self.path) {
            (Some("file"), _) => {
                (self.user, self.password, self.port) = (None, None, None);
                self.host =
                    Some(self.host.take().filter(|it| it != "localhost").unwrap_or_default());
            }
            (Some("ftp" | "ldap" | "ldaps"), None) => return Err(invalid()),
            (Some("ldap" | "ldaps"), _) if self.fragment.is_some() => return Err(invalid()),
            (Some("ftp"), Some(path)) if path.contains(";type=") => {
                return Err(Error::unsupported("`;type=` in an ftp URI"));
            }
            (Some("ftp"), Some(path)) => {
                let relative = path.strip_prefix('/').unwrap_or(path);
                *path =
                    relative.strip_prefix("%2F").map_or(relative.to_owned(), |it| format!("/{it}"));
            }
            (Some("mailto"), _) => return Err(Error::unsupported("a mailto URI")),
            _ => {}
        }
        Ok(())
    }

    pub fn default_port(&self) -> Option<i64> {
        match self.scheme.as_deref()? {
            "http" | "ws" => Some(80),
            "https" => Some(443),
            "ftp" => Some(21),
            "ldap" => Some(389),
            "ldaps" => Some(636),
            _ => None,
        }
    }

    pub fn userinfo(&self) -> Option<String> {
        Some(self.password.iter().fold(self.user.clone()?, |user, password| user + ":" + password))
    }

    /// The host, without the brackets of an IPv6 address.
    pub fn hostname(&self) -> Option<&str> {
        Some(self.host.as_deref()?.trim_matches(['[', ']']))
    }
}

/// Ruby takes nearly anything as a query, and escapes what does not belong there.
fn clean_query(query: &str) -> Result<String> {
    let query = query.replace(['\t', '\r', '\n'], "");
    let is_bad_escape =
        |three: &[u8]| three[0] == b'%' && !three[1..].iter().any(u8::is_ascii_hexdigit);
    if query.as_bytes().windows(3).any(is_bad_escape) {
        return Err(invalid());
    }
    Ok(percent_encode(query.as_bytes(), r"!$%&()*+,-./:;=?@[\]^_{|}~"))
}

impl fmt::Display for Uri {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let scheme = self.scheme.as_deref();
        scheme.iter().try_for_each(|scheme| write!(f, "{scheme}:"))?;
        if let Some(opaque) = &self.opaque {
            f.write_str(opaque)?;
        } else {
            if self.host.is_some() || matches!(scheme, Some("file" | "postgres")) {
                f.write_str("//")?;
            }
            self.userinfo().iter().try_for_each(|userinfo| write!(f, "{userinfo}@"))?;
            f.write_str(self.host.as_deref().unwrap_or_default())?;
            let port = self.port.filter(|_| self.port != self.default_port());
            port.iter().try_for_each(|port| write!(f, ":{port}"))?;
            let path = self.path.as_deref().unwrap_or_default();
            match (scheme, path.strip_prefix('/')) {
                (Some("ftp"), Some(absolute)) => write!(f, "/%2F{absolute}")?,
                (Some("ftp"), None) => write!(f, "/{path}")?,
                _ => f.write_str(path)?,
            }
            self.query.iter().try_for_each(|query| write!(f, "?{query}"))?;
        }
        self.fragment.iter().try_for_each(|fragment| write!(f, "#{fragment}"))
    }
}
