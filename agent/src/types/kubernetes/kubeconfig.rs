//! Where a kubeconfig says the cluster is, and how to log in to it.
//!
//! Invariant: no error quotes the file, which holds keys and tokens.

use std::path::Path;

use base64::Engine;
use base64::engine::general_purpose::STANDARD;
use reqwest::Url;
use serde_json::{Value, json};

use super::credential::Credential;
use super::plugin::Plugin;
use super::{items, text};
use crate::error::{Error, Result};
use crate::host::Reader;

/// Ignoring one of these would connect in another way, or as another user, than the file says.
const UNSUPPORTED: [&str; 4] = ["as", "auth-provider", "insecure-skip-tls-verify", "username"];
/// The extension of a cluster that holds its settings for a credential program.
const PLUGIN_SETTINGS: &str = "client.authentication.k8s.io/exec";

/// How to reach a cluster. It is not `Debug`, as it is secret.
#[derive(Clone, PartialEq)]
pub struct Access {
    pub server: String,
    /// The name that the server's certificate must have, if that is not its host's.
    pub server_name: Option<String>,
    pub proxy: Option<Url>,
    /// The cluster's CA, in PEM. Without it, the system's CAs are trusted.
    pub authority: Option<Vec<u8>>,
    pub login: Login,
    pub namespace: String,
}

#[derive(Clone, PartialEq)]
pub enum Login {
    Fixed(Credential),
    Plugin(Plugin),
}

impl Access {
    pub fn read(host: &Reader, path: &Path, context: Option<&str>) -> Result<Self> {
        let read = |path: &Path| match host.files().text_file(path)? {
            file if file.bytes().is_empty() => {
                Err(Error::missing(format!("{} is missing or empty", path.display())))
            }
            file => Ok(file),
        };
        let (file, directory) = (read(path)?, path.with_file_name(""));
        let read = |path: &Path| Ok(read(path)?.bytes().to_vec());
        let access = Self::parse(file.bytes(), &directory, context, &read)
            .map_err(|error| error.context(path.display()))?;
        if matches!(access.login, Login::Plugin(_)) && file.is_writable_by_others() {
            return Err(Error::new(format!(
                "{} has an `exec`, and another user can change which program that runs: \
                 give cm a kubeconfig that only its own user can write",
                path.display()
            )));
        }
        Ok(access)
    }

    /// Parses a kubeconfig, whose relative paths start at `directory`.
    fn parse(
        yaml: &[u8],
        directory: &Path,
        context: Option<&str>,
        read: &dyn Fn(&Path) -> Result<Vec<u8>>,
    ) -> Result<Self> {
        let read = |name: &str| read(&directory.join(name));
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
                 a client certificate, a token or an `exec`"
            )));
        }
        let server = text(cluster, "server")
            .filter(|url| url.starts_with("https://") && Url::parse(url).is_ok());
        let server = server.ok_or_else(|| Error::new("its `server` must be an https:// URL"))?;

        let pem = |of: &Value, key: &str| match text(of, &format!("{key}-data")) {
            Some(data) => STANDARD
                .decode(data.split_whitespace().collect::<String>())
                .map(Some)
                .map_err(|_| Error::new(format!("its `{key}-data` is not base64"))),
            None => text(of, key).map(read).transpose(),
        };
        let identity = match (pem(user, "client-certificate")?, pem(user, "client-key")?) {
            (Some(certificate), Some(key)) => Some((certificate, key)),
            (None, None) => None,
            _ => return Err(Error::new("its user needs both a client certificate and its key")),
        };
        let token = match text(user, "tokenFile") {
            Some(file) => Some(String::from_utf8_lossy(&read(file)?).trim().to_owned()),
            None => text(user, "token").map(str::to_owned),
        };
        let authority = pem(cluster, "certificate-authority")?;
        // A credential in the file wins over a program, as it does for kubectl.
        let login = if identity.is_some() || token.is_some() {
            Login::Fixed(Credential { token, identity, expires: None })
        } else if is_set(&user["exec"]) {
            let cluster = for_plugin(cluster, authority.as_deref());
            Login::Plugin(Plugin::parse(&user["exec"], directory, cluster)?)
        } else {
            return Err(Error::new("its user has no client certificate, token or `exec`"));
        };
        Ok(Self {
            server: server.trim_end_matches('/').to_owned(),
            server_name: text(cluster, "tls-server-name").map(str::to_owned),
            proxy: text(cluster, "proxy-url").map(proxy).transpose()?,
            authority,
            login,
            namespace: text(context, "namespace").unwrap_or("default").to_owned(),
        })
    }
}

fn proxy(url: &str) -> Result<Url> {
    // kubectl has a SOCKS proxy look the server's name up, which reqwest does for `socks5h`.
    let url = url.strip_prefix("socks5:").map_or(url.to_owned(), |rest| format!("socks5h:{rest}"));
    let url =
        Url::parse(&url).ok().filter(|it| ["http", "https", "socks5h"].contains(&it.scheme()));
    url.ok_or_else(|| Error::new("its `proxy-url` must be an http://, https:// or socks5:// URL"))
}

/// A cluster as `provideClusterInfo` describes it to a credential program.
fn for_plugin(cluster: &Value, authority: Option<&[u8]>) -> Value {
    let mut described = json!({});
    for key in ["server", "tls-server-name", "proxy-url", "disable-compression"] {
        if !cluster[key].is_null() {
            described[key] = cluster[key].clone();
        }
    }
    if let Some(pem) = authority {
        described["certificate-authority-data"] = STANDARD.encode(pem).into();
    }
    let settings = items(&cluster["extensions"]).iter().find(|it| it["name"] == PLUGIN_SETTINGS);
    described["config"] = settings.map_or(Value::Null, |it| it["extension"].clone());
    described
}

fn named<'a>(config: &'a Value, what: &str, name: &str) -> Result<&'a Value> {
    let found = items(&config[format!("{what}s")]).iter().find(|item| item["name"] == name);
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
        let read = |path: &Path| Ok(format!("<{}>\n", path.display()).into());
        Access::parse(yaml.as_bytes(), Path::new("/etc"), context, &read)
    }

    #[test]
    fn credentials_are_inline_or_in_files() {
        let server = "server: 'https://k/', certificate-authority-data: Y2E=";
        let it = parse(server, "client-certificate: c, client-key-data: a2V5", None).unwrap();
        assert_eq!((&*it.server, &*it.namespace), ("https://k", "default"));
        assert_eq!(it.authority, Some("ca".into()));
        let Login::Fixed(credential) = it.login else { panic!() };
        assert_eq!(credential.identity, Some(("</etc/c>\n".into(), "key".into())));
        let it = parse(server, "tokenFile: t, exec: { command: unused }", Some("b")).unwrap();
        let Login::Fixed(credential) = it.login else { panic!() };
        assert_eq!((credential.token.as_deref(), &*it.namespace), (Some("</etc/t>"), "other"));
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
            (server, "exec: { command: hush }", None, "`exec` needs the `apiVersion`"),
            (
                server,
                "exec: { apiVersion: client.authentication.k8s.io/v1, command: a, interactiveMode: Always }",
                None,
                "no terminal",
            ),
            ("server: 'https://k', proxy-url: 'ftp://a:hush@p'", "token: t", None, "`proxy-url`"),
            (server, "client-key-data: hush!", None, "not base64"),
            (server, "client-key: k", None, "both"),
            (server, "", None, "no client certificate, token"),
            (server, "token: hush", Some("z"), "no context `z`"),
            (server, "token: [hush", None, "not valid YAML at line 6"),
        ] {
            let message = parse(cluster, user, context).err().unwrap().to_string();
            assert!(message.contains(expected) && !message.contains("hush"), "{message}");
        }
    }
}
