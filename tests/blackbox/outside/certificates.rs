//! Each of cm's TLS clients checks a server's certificate through `cm-tls`. The many kinds of
//! certificate are tested in that crate.

use super::{Peer, apply, sh};
use crate::support::{Repo, Server, eventually};

/// `own` is self-signed and a CA. `client` is of version 1. `api` has a P-521 key.
const CERTIFICATES: &str = "
    new='-nodes -newkey ec -pkeyopt ec_paramgen_curve:P-256'
    openssl req -x509 $new -subj /CN=127.0.0.1 -keyout own.key -out own.crt
    openssl req -x509 $new -subj /CN=ca -keyout ca.key -out ca.crt
    sign() { openssl x509 -req -CA ca.crt -CAkey ca.key \"$@\"; }
    openssl req $new -subj /CN=admin -keyout client.key | sign -out client.crt
    openssl ecparam -genkey -name secp521r1 -out api.key
    openssl req -new -key api.key -subj /CN=127.0.0.1 -addext subjectAltName=DNS:api.test |
        sign -copy_extensions copy -out api.crt";

#[test]
fn a_self_signed_server_is_downloaded_from_only_if_it_is_trusted_and_has_the_name() {
    let repo = Repo::with("[]");
    sh(&repo, CERTIFICATES);
    let peer = Peer::start(&repo, &["own.crt", "own.key"]);
    let get = |host: &str, trusted: &str| {
        let file = format!("- {{ file: $ROOT/f, source: 'https://{host}:{}/' }}", peer.port);
        apply(&repo, &file, &[("SSL_CERT_FILE", repo.root().join(trusted).to_str().unwrap())])
    };
    get("127.0.0.1", "ca.crt").exits(4).says("its CA is not trusted here");
    get("127.0.0.1", "missing").exits(4).says("install the package `ca-certificates`");
    get("localhost", "own.crt").exits(4).says("not valid for name");
    get("127.0.0.1", "own.crt").exits(2);
    assert_eq!(sh(&repo, "cat f"), "hello");
}

#[test]
fn an_alert_reaches_a_self_signed_webhook() {
    let repo = Repo::with("- { exec: 'false' }");
    sh(&repo, CERTIFICATES);
    let peer = Peer::start(&repo, &["own.crt", "own.key"]);
    let (address, trusted) = (peer.address(), repo.root().join("own.crt"));
    let settings =
        format!("alert_webhook: {{url: 'https://{address}/hook', ca_file: {}}}", trusted.display());
    let server = Server::serving(&repo.path(), &settings);
    server.agent("web1").run("").exits(4);
    eventually("the webhook is called", || peer.log().contains("POST /hook"));
}

#[test]
fn a_kubeconfig_may_have_a_server_name_a_proxy_and_a_version_1_certificate() {
    let repo = Repo::with("[]");
    sh(&repo, CERTIFICATES);
    let (api, proxy) =
        (Peer::start(&repo, &["api.crt", "api.key", "ca.crt"]), Peer::start(&repo, &[]));
    let ask = |more: &str| {
        let kubeconfig = format!(
            "current-context: c
contexts: [{{ name: c, context: {{ cluster: c, user: u }} }}]
users: [{{ name: u, user: {{ client-certificate: client.crt, client-key: client.key }} }}]
clusters: [{{ name: c, cluster: {{ server: 'https://{}', certificate-authority: ca.crt, {more} }} }}]",
            api.address()
        );
        std::fs::write(repo.root().join("kubeconfig"), kubeconfig).unwrap();
        let absent = "- { kubernetes_object: a, ensure: absent, kubeconfig: $ROOT/kubeconfig, \
                      object: { apiVersion: v1, kind: ConfigMap, metadata: { name: a } } }";
        apply(&repo, absent, &[])
    };
    ask("").exits(4).says("not valid for name");
    ask("tls-server-name: localhost").exits(4).says("not valid for name");
    ask("tls-server-name: api.test").exits(0);
    let seen = api.log();
    assert!(seen.contains("handshake for api.test"), "{seen}");
    assert!(seen.contains(&format!("host={}", api.address())), "{seen}");

    let through = format!("proxy-url: 'http://{}'", proxy.address());
    ask(&through).exits(4).says("not valid for name");
    ask(&format!("tls-server-name: api.test, {through}")).exits(0);
    assert!(proxy.log().contains(&format!("CONNECT {}", api.address())));
}
