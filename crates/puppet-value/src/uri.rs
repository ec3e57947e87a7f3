//! A URI, with the members that Puppet's code can read.

use std::fmt;

use cm_diagnostic::Diagnostic;
use cm_ruby_library::uri::Uri as Parts;
use cm_value::{Map, Value};

pub(crate) const MEMBERS: [&str; 8] =
    ["scheme", "userinfo", "host", "port", "path", "query", "fragment", "opaque"];

#[derive(Debug, Clone)]
pub struct Uri(pub Parts);

impl Uri {
    pub fn parse(text: &str) -> Result<Self, Diagnostic> {
        Ok(Self(Parts::parse(text)?))
    }

    pub(crate) fn from_members(members: &Map) -> Result<Self, Diagnostic> {
        let text = |name| members.get(name).and_then(Value::as_str).map(str::to_owned);
        let given = Parts {
            scheme: text("scheme").map(|scheme| scheme.to_ascii_lowercase()),
            user: text("userinfo"),
            password: None,
            host: text("host"),
            port: members.get("port").and_then(Value::as_int),
            path: text("path"),
            query: text("query"),
            fragment: text("fragment"),
            opaque: text("opaque"),
        };
        // Reading the text back checks each member, and adds the scheme's usual port.
        let read = Parts::parse(&given.to_string())?;
        if given.host.is_some() && read.host != given.host {
            return Err(Diagnostic::error("the members do not make a URI with that host"));
        }
        Ok(Self(read))
    }

    pub(crate) fn ruby_class(&self) -> String {
        match self.0.scheme.as_deref() {
            Some("file") => "URI::File".to_owned(),
            Some(scheme) if self.0.default_port().is_some() => {
                format!("URI::{}", scheme.to_ascii_uppercase())
            }
            _ => "URI::Generic".to_owned(),
        }
    }

    pub(crate) fn member(&self, name: &str) -> Option<Value> {
        let text = match name {
            "scheme" => &self.0.scheme,
            "userinfo" => &self.0.userinfo(),
            "host" => &self.0.host,
            "port" => return Some(self.0.port.map_or(Value::NULL, Value::from)),
            "path" => &self.0.path,
            "query" => &self.0.query,
            "fragment" => &self.0.fragment,
            "opaque" => &self.0.opaque,
            _ => return None,
        };
        Some(text.as_deref().map_or(Value::NULL, Value::from))
    }

    /// The members as the type of this URI has them.
    pub(crate) fn conditions(&self) -> Vec<(&'static str, Value)> {
        let is_web = matches!(self.0.scheme.as_deref(), Some("http" | "https"));
        let condition = |name: &'static str| {
            let text = self.member(name)?.scalar_text()?.into_owned();
            match name {
                "port" if is_web && self.0.port == self.0.default_port() => None,
                "host" | "path" if text.is_empty() => None,
                "host" => Some((name, text.to_ascii_lowercase().into())),
                _ => Some((name, text.into())),
            }
        };
        MEMBERS.into_iter().filter_map(condition).collect()
    }

    /// The form in which two URIs are compared.
    pub(crate) fn normalized(&self) -> Parts {
        let path =
            self.0.path.as_deref().map(|path| if path.is_empty() { "/" } else { path }.to_owned());
        Parts { host: self.0.host.as_deref().map(str::to_ascii_lowercase), path, ..self.0.clone() }
    }

    /// Where `reference` leads from here.
    pub(crate) fn follow(&self, reference: &Self) -> Result<Self, Diagnostic> {
        if reference.0.scheme.is_some() {
            return Ok(reference.clone());
        }
        if self.0.scheme.is_none() {
            return Err(Diagnostic::error("one of two URIs that are added must have a scheme"));
        }
        let (base, Parts { user, password, host, port, path, query, fragment, .. }) =
            (self.0.clone(), reference.0.clone());
        let has_authority = user.is_some() || host.is_some() || port.is_some();
        let relative = path.as_deref().unwrap_or_default();
        if relative.is_empty() && !has_authority && query.is_none() {
            return Ok(Self(Parts { fragment: fragment.or(base.fragment), ..base }));
        }
        let (user, password) =
            if user.is_some() { (user, password) } else { (base.user, base.password) };
        let path = match base.path {
            _ if has_authority => path,
            // The path of FTP is held without its first slash.
            Some(own) if base.scheme.as_deref() == Some("ftp") => {
                follow_path(&format!("/{own}"), relative).strip_prefix('/').map(str::to_owned)
            }
            own => own.map(|own| follow_path(&own, relative)),
        };
        let (host, port) = (host.or(base.host), port.or(base.port));
        Ok(Self(Parts { user, password, host, port, path, query, fragment, ..base }))
    }
}

fn follow_path(base: &str, relative: &str) -> String {
    let whole = match (relative, base.rsplit_once('/')) {
        ("", _) => base.to_owned(),
        _ if relative.starts_with('/') => relative.to_owned(),
        (_, directory) => format!("{}/{relative}", directory.unwrap_or_default().0),
    };
    let mut kept = Vec::new();
    for segment in whole.split('/').skip(1) {
        match segment {
            "." => {}
            ".." => drop(kept.pop()),
            _ => kept.push(segment),
        }
    }
    if whole.ends_with("/.") || whole.ends_with("/..") {
        kept.push("");
    }
    kept.iter().flat_map(|segment| ["/", segment]).collect()
}

impl fmt::Display for Uri {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.0.fmt(f)
    }
}
