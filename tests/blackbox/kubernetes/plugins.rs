//! Kubeconfigs whose user is an `exec` program.

use super::{Kubernetes, object};
use crate::support::Output;

/// A credential plugin that logs each call. Its first argument says what it returns.
const PROGRAM: &str = r#"#!/bin/sh
cd /root/cloud
echo "$ZONE $KUBERNETES_EXEC_INFO" >>calls
pem() { sed -z 's/\n/\\n/g' /etc/kubernetes/pki/admin.$1; }
case $1 in
token) status='"token": "token-of-the-test", "expirationTimestamp": "2999-01-01T00:00:00Z"' ;;
brief) status='"token": "token-of-the-test", "expirationTimestamp": "2001-01-01T00:00:00Z"' ;;
certificate) status="\"clientCertificateData\": \"$(pem crt)\", \"clientKeyData\": \"$(pem key)\"" ;;
wrong) status='"token": "token-of-the-past"' ;;
broken) echo token-of-the-test; echo 'log in again' >&2; exit 3 ;;
esac
printf '{"apiVersion": "%s", "kind": "ExecCredential", "status": {%s}}' "$VERSION" "$status"
"#;

/// Applies two objects, and gives the program's calls too.
fn apply(k8s: &Kubernetes, version: &str, exec: &str) -> (Output, String) {
    let version = format!("client.authentication.k8s.io/{version}");
    k8s.host.ok(&format!(
        "mkdir -p /root/cloud; cd /root/cloud; : >calls
cat >login <<'END'\n{PROGRAM}END
chmod +x login
cat >config <<'END'
current-context: c
contexts: [{{ name: c, context: {{ cluster: c, user: u }} }}]
clusters: [{{ name: c, cluster: {{ server: 'https://localhost:6443', tls-server-name: 127.0.0.1,
  certificate-authority: /etc/kubernetes/pki/ca.crt }} }}]
users: [{{ name: u, user: {{ exec: {{ apiVersion: {version}, {exec},
  env: [{{ name: ZONE, value: west }}, {{ name: VERSION, value: {version} }}] }} }} }}]
END"
    ));
    let resources = ["cloud-a", "cloud-b"].map(|name| {
        let object = object("v1", "ConfigMap", name, "");
        format!("- {{ kubernetes_object: {name}, kubeconfig: /root/cloud/config, {object} }}\n")
    });
    let output = k8s.host.apply(&resources.concat(), "").never_says("token-of-the");
    (output, k8s.host.ok("cat /root/cloud/calls"))
}

#[test]
fn a_credential_program_is_run_once_and_again_when_its_credential_ends() {
    let Some(k8s) = Kubernetes::get() else { return };
    let (output, calls) = apply(&k8s, "v1beta1", "command: ./login, args: [token]");
    output.exits(2);
    assert_eq!(k8s.read("/api/v1/namespaces/default/configmaps/cloud-b")["kind"], "ConfigMap");
    assert!(calls.lines().count() == 1 && calls.starts_with("west {"), "{calls}");
    assert!(!calls.contains("6443"), "{calls}");

    let exec = "command: /root/cloud/login, args: [certificate], interactiveMode: IfAvailable, \
                provideClusterInfo: true";
    let (output, calls) = apply(&k8s, "v1", exec);
    output.exits(0);
    assert!(calls.contains(r#""server":"https://localhost:6443""#), "{calls}");

    let (output, calls) = apply(&k8s, "v1", "command: ./login, args: [brief]");
    output.exits(0);
    assert!(calls.lines().count() > 2, "{calls}");

    for (exec, said) in [
        ("command: ./login, args: [wrong]", "does not accept the kubeconfig's credentials"),
        ("command: ./login, args: [broken]", "log in again"),
        ("command: cloud-login, installHint: ask for the SDK", "not installed: ask for the SDK"),
    ] {
        apply(&k8s, "v1", exec).0.exits(4).says(said);
    }

    // Whoever can write the kubeconfig would have root run a program of their choice.
    for change in ["chown nobody", "chmod 666"] {
        k8s.host.ok(&format!("chown root /root/cloud/config; {change} /root/cloud/config"));
        let (output, calls) = apply(&k8s, "v1", "command: ./login, args: [token]");
        output.exits(4).says("another user can change which program");
        assert_eq!(calls, "");
    }
}
