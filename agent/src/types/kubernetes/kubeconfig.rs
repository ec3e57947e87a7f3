//! Where a kubeconfig says the cluster is, and what to show it.
//!
//! Invariant: no error quotes the file, which holds keys and tokens.

use std::path::Path;

use base64::Engine;
use base64::engine::general_purpose::STANDARD;
use serde_json::Value;

use crate::host::{Error, Reader, Result};

/// Ignoring one of these would connect in another way, or as another user, than the file says.
const UNSUPPORTED: [&str; 7] = [
    "as",
    "auth-provider",
    "exec",
    "insecure-skip-tls-verify",
    "proxy-url",
    "tls-server-name",
    "username",
];

/// Not `Debug`: it is secret.
#[derive(Clone, PartialEq)]
pub struct Access {
    pub server: String,
    /// In PEM. Without it, the system's CAs are trusted.
    pub authority: Option<Vec<u8>>,
    /// A certificate and its key, in PEM.
    pub identity: Option<Vec<u8>>,
    pub token: Option<String>,
    pub namespace: String,
}

impl Access {
    pub fn read(host: &Reader, path: &Path, context: Option<&str>) -> Result<Self> {
        let read = |path: &Path| match host.text_file(path)? {
            file if file.bytes().is_empty() => {
                Err(Error::missing(format!("{} is missing or empty", path.display())))
            }
            file => Ok(file.bytes().to_vec()),
        };
        let beside = |name: &str| read(&path.with_file_name("").join(name));
        Self::parse(&read(path)?, context, &beside).map_err(|error| error.context(path.display()))
    }

    fn parse(
        yaml: &[u8],
        context: Option<&str>,
        read: &dyn Fn(&str) -> Result<Vec<u8>>,
    ) -> Result<Self> {
        let config: Value = serde_yaml::from_slice(yaml).map_err(|error| {
            let line = error.location().map(|at| format!(" at line {}", at.line()));
            Error::new(format!("it is not valid YAML{}", line.unwrap_or_default()))
        })?;
        let context = context
            .or(text(&config, "current-context"))
            .ok_or_else(|| Error::new("it has no `current-context`: give `context`"))?;
        let context = named(&config, "context", context)?;
        let cluster = named(&config, "cluster", text(context, "cluster").unwrap_or_default())?;
        let user = named(&config, "user", text(context, "user").unwrap_or_default())?;
        let is_set = |value: &Value| !value.is_null() && *value != false && *value != "";
        if let Some(key) = UNSUPPORTED.iter().find(|k| is_set(&cluster[**k]) || is_set(&user[**k]))
        {
            return Err(Error::new(format!(
                "cm does not support its `{key}`: give it a kubeconfig with the cluster's CA, and \
                 a client certificate or a token"
            )));
        }
        let server = text(cluster, "server").filter(|url| url.starts_with("https://"));
        let server = server.ok_or_else(|| Error::new("its `server` must be an https:// URL"))?;

        let pem = |of: &Value, key: &str| match text(of, &format!("{key}-data")) {
            Some(data) => STANDARD
                .decode(data.split_whitespace().collect::<String>())
                .map(Some)
                .map_err(|_| Error::new(format!("its `{key}-data` is not base64"))),
            None => text(of, key).map(read).transpose(),
        };
        let identity = match (pem(user, "client-certificate")?, pem(user, "client-key")?) {
            (Some(certificate), Some(key)) => Some([certificate, key].join(&b'\n')),
            (None, None) => None,
            _ => return Err(Error::new("its user needs both a client certificate and its key")),
        };
        let token = match text(user, "tokenFile") {
            Some(file) => Some(String::from_utf8_lossy(&read(file)?).trim().to_owned()),
            None => text(user, "token").map(str::to_owned),
        };
        if identity.is_none() && token.is_none() {
            return Err(Error::new("its user has neither a client certificate nor a token"));
        }
        Ok(Self {
            server: server.trim_end_matches('/').to_owned(),
            authority: pem(cluster, "certificate-authority")?,
            identity,
            token,
            namespace: text(context, "namespace").unwrap_or("default").to_owned(),
        })
    }
}

fn text<'a>(of: &'a Value, key: &str) -> Option<&'a str> {
    of[key].as_str().filter(|text| !text.is_empty())
}

fn named<'a>(config: &'a Value, what: &str, name: &str) -> Result<&'a Value> {
    let found = super::items(&config[format!("{what}s")]).iter().find(|item| item["name"] == name);
    found.map(|item| &item[what]).ok_or_else(|| Error::new(format!("it has no {what} `{name}`")))
}

#[cfg(test)]
mod tests {
    use super::*;

    fn parse(cluster: &str, user: &str, context: Option<&str>) -> Result<Access> {
        let yaml = format!(
            "current-context: a
contexts:
  - {{ name: a, context: {{ cluster: c, user: u }} }}
  - {{ name: b, context: {{ cluster: c, user: u, namespace: other }} }}
clusters: [{{ name: c, cluster: {{ {cluster} }} }}]
users: [{{ name: u, user: {{ {user} }} }}]"
        );
        Access::parse(yaml.as_bytes(), context, &|name| Ok(format!("<{name}>\n").into()))
    }

    #[test]
    fn credentials_are_inline_or_in_files() {
        let server = "server: 'https://k/', certificate-authority-data: Y2E=";
        let it = parse(server, "client-certificate: c, client-key-data: a2V5", None).unwrap();
        assert_eq!((&*it.server, &*it.namespace), ("https://k", "default"));
        assert_eq!((it.authority, it.identity), (Some("ca".into()), Some("<c>\n\nkey".into())));
        let it = parse(server, "tokenFile: t", Some("b")).unwrap();
        assert_eq!((it.token.as_deref(), &*it.namespace), (Some("<t>"), "other"));
    }

    #[test]
    fn what_cannot_be_honoured_is_refused_and_never_quoted() {
        let server = "server: 'https://k'";
        for (cluster, user, context, expected) in [
            ("server: 'http://k'", "token: hush", None, "https://"),
            (
                "server: 'https://k', insecure-skip-tls-verify: true",
                "token: hush",
                None,
                "insecure",
            ),
            (server, "exec: { command: hush }", None, "`exec`"),
            (server, "client-key-data: hush!", None, "not base64"),
            (server, "client-key: k", None, "both"),
            (server, "", None, "neither"),
            (server, "token: hush", Some("z"), "no context `z`"),
            (server, "token: [hush", None, "not valid YAML at line 6"),
        ] {
            let message = parse(cluster, user, context).err().unwrap().to_string();
            assert!(message.contains(expected) && !message.contains("hush"), "{message}");
        }
    }
}
