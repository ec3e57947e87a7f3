//! A kubeconfig's `exec`: a program that prints a credential, as those of EKS, GKE and AKS do.
//!
//! Invariant: what the program prints on stdout is never shown.

use std::path::{Path, PathBuf};
use std::time::Duration;

use cm_system::command::{Command, Output};
use jiff::Timestamp;
use serde_json::{Value, json};

use super::credential::Credential;
use super::{items, text};
use crate::error::{Error, Result};

const VERSIONS: [&str; 2] =
    ["client.authentication.k8s.io/v1", "client.authentication.k8s.io/v1beta1"];
pub const TIMEOUT: Duration = Duration::from_secs(60);
/// A variable or an option with one of these in its name has a value that is not to be shown.
const SECRET_WORDS: [&str; 4] = ["secret", "token", "password", "key"];

/// A credential program. It is not `Debug`, as its arguments and variables may be secret.
#[derive(Clone, PartialEq)]
pub struct Plugin {
    version: String,
    program: PathBuf,
    args: Vec<String>,
    env: Vec<(String, String)>,
    /// The value of `KUBERNETES_EXEC_INFO`.
    request: String,
    install_hint: Option<String>,
}

impl Plugin {
    /// `directory` is the kubeconfig's. `cluster` is what the program is told if it asks for that.
    pub fn parse(exec: &Value, directory: &Path, cluster: Value) -> Result<Self> {
        let version = text(exec, "apiVersion").filter(|it| VERSIONS.contains(it));
        let version = version.ok_or_else(|| {
            Error::new(format!("its `exec` needs the `apiVersion` {}", VERSIONS.join(" or ")))
        })?;
        let command =
            text(exec, "command").ok_or_else(|| Error::new("its `exec` has no `command`"))?;
        if exec["interactiveMode"] == "Always" {
            return Err(Error::new(
                "its `exec` has `interactiveMode: Always`, and a run has no terminal: \
                 use a way of logging in that asks nothing",
            ));
        }
        let mut request = json!({"apiVersion": version, "kind": "ExecCredential", "spec": {"interactive": false}});
        if exec["provideClusterInfo"] == true {
            request["spec"]["cluster"] = cluster;
        }
        let word = |value: &Value| match value {
            Value::String(text) => text.clone(),
            Value::Null => String::new(),
            other => other.to_string(),
        };
        let variable = |it: &Value| (word(&it["name"]), word(&it["value"]));
        Ok(Self {
            version: version.to_owned(),
            // A bare name is looked for on the PATH.
            program: if command.contains('/') { directory.join(command) } else { command.into() },
            args: items(&exec["args"]).iter().map(word).collect(),
            env: items(&exec["env"]).iter().map(variable).collect(),
            request: request.to_string(),
            install_hint: text(exec, "installHint").map(str::to_owned),
        })
    }

    pub fn run(&self) -> Result<Credential> {
        let what = format!("the kubeconfig's credential program `{}`", self.program.display());
        let mut command = Command::new(&self.program).args(&self.args).timeout(TIMEOUT);
        // The program gets its caller's variables, such as a cloud's profile or a proxy, as it does
        // under kubectl.
        for (name, value) in std::env::vars_os() {
            command = command.env(name, value);
        }
        for (name, value) in &self.env {
            command = command.env(name, value);
        }
        #[expect(clippy::disallowed_methods, reason = "noop needs the credential too")]
        let output = match command.env("KUBERNETES_EXEC_INFO", &self.request).run() {
            Ok(output) => output,
            Err(error) if error.is_not_found() => {
                let hint = self.install_hint.as_deref().unwrap_or("install it, or give its path");
                return Err(Error::missing(format!("{what} is not installed: {}", hint.trim())));
            }
            Err(error) => return Err(error.into()),
        };
        if !output.success() {
            return Err(Error::command(what, &self.complaint(output)));
        }
        self.credential(&output.stdout).map_err(|why| Error::new(format!("{what} {why}")))
    }

    fn credential(&self, printed: &[u8]) -> Result<Credential, String> {
        // kubectl reads YAML too, and JSON is YAML.
        let answer: Value = serde_yaml::from_slice(printed).unwrap_or_default();
        if answer["kind"] != "ExecCredential" {
            return Err("printed no ExecCredential".into());
        }
        if answer["apiVersion"] != *self.version {
            return Err(format!("answered in another `apiVersion` than {}", self.version));
        }
        let status = &answer["status"];
        let token = text(status, "token").map(str::to_owned);
        let identity = match (text(status, "clientCertificateData"), text(status, "clientKeyData"))
        {
            (Some(certificate), Some(key)) => Some((certificate.into(), key.into())),
            (None, None) if token.is_some() => None,
            _ => return Err("gave neither a token nor a certificate with its key".into()),
        };
        let expires = text(status, "expirationTimestamp").map(str::parse::<Timestamp>).transpose();
        let expires = expires.map_err(|_| "gave an `expirationTimestamp` that is no time")?;
        Ok(Credential { token, identity, expires })
    }

    /// Keeps only stderr, which says what to do, and takes out of it what is known to be secret.
    fn complaint(&self, output: Output) -> Output {
        let is_secret = |name: &str| SECRET_WORDS.iter().any(|it| name.to_lowercase().contains(it));
        let variables = self.env.iter().map(|(name, value)| (name.as_str(), value.as_str()));
        let joined = self.args.iter().filter_map(|it| it.split_once('='));
        let apart = self.args.windows(2).map(|pair| (pair[0].as_str(), pair[1].as_str()));
        let given = variables.chain(joined).chain(apart.filter(|(name, _)| name.starts_with('-')));
        let answer: Value = serde_yaml::from_slice(&output.stdout).unwrap_or_default();
        let printed = ["token", "clientKeyData"].map(|key| text(&answer["status"], key));
        let secrets = given.filter(|(name, _)| is_secret(name)).map(|(_, value)| value);
        let secrets = secrets.chain(printed.into_iter().flatten()).flat_map(str::lines);
        let mut said = output.stderr_text().into_owned();
        for secret in secrets.filter(|it| !it.is_empty()) {
            said = said.replace(secret, "[redacted]");
        }
        Output { stdout: Vec::new(), stderr: said.into(), ..output }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn run(script: &str) -> Result<Credential> {
        let exec = json!({
            "apiVersion": VERSIONS[1], "command": "sh", "provideClusterInfo": true,
            "args": ["-c", script, "sh", "--client-secret", "hush-1", "--password=hush-2"],
            "env": [{"name": "CLOUD_TOKEN", "value": "hush-3"}, {"name": "ZONE", "value": "west"}],
        });
        Plugin::parse(&exec, Path::new("/"), json!({"server": "https://k"}))?.run()
    }

    fn answer(version: &str, status: &str) -> String {
        format!(
            r#"echo '{{"apiVersion": "{version}", "kind": "ExecCredential", "status": {status}}}'"#
        )
    }

    #[test]
    fn a_program_is_told_of_the_cluster_and_says_when_its_token_expires() {
        let told = r#"echo "$KUBERNETES_EXEC_INFO" | grep -qF '"interactive":false,"cluster":{"server":"https://k"}'"#;
        let status = r#"{"token": "'$ZONE'", "expirationTimestamp": "2030-01-02T03:04:05Z"}"#;
        let it = run(&format!("{told} && {}", answer(VERSIONS[1], status))).unwrap();
        assert_eq!(it.token.as_deref(), Some("west"));
        assert_eq!(it.expires.unwrap().to_string(), "2030-01-02T03:04:05Z");
    }

    #[test]
    fn a_programs_failure_is_explained_without_a_secret() {
        let good = answer(VERSIONS[1], r#"{"token": "hush-4"}"#);
        for (script, expected) in [
            (
                format!("{good}; echo log in to $ZONE $* $CLOUD_TOKEN hush-4 >&2; false"),
                "in to west",
            ),
            ("echo hush".into(), "printed no ExecCredential"),
            (answer(VERSIONS[0], r#"{"token": "hush"}"#), "another `apiVersion`"),
            (answer(VERSIONS[1], r#"{"clientKeyData": "hush"}"#), "neither a token nor"),
            (answer(VERSIONS[1], r#"{"token": "a", "expirationTimestamp": "hush"}"#), "no time"),
        ] {
            let error = run(&script).err().unwrap();
            let said = format!("{error} {}", error.output().unwrap_or_default());
            assert!(said.contains(expected) && !said.contains("hush"), "{said}");
        }
    }
}
