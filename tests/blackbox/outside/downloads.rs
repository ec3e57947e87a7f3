use super::{Peer, apply, sh};
use crate::support::Repo;

fn file(url: &str) -> String {
    format!("- {{ file: $ROOT/f, source: '{url}' }}")
}

#[test]
fn only_a_complete_200_replaces_a_file() {
    let repo = Repo::with("[]");
    let peer = Peer::start(&repo, &[]);
    let get = |path: &str| apply(&repo, &file(&format!("http://{}/{path}", peer.address())), &[]);
    sh(&repo, "printf good >f");
    for status in [202, 204, 206, 300, 302, 304, 404] {
        get(&format!("status/{status}")).exits(4).says(&format!("it answered {status}"));
    }
    get("to//status/202").exits(4).says("/status/202 answered 202");
    get("cut").exits(4).says("cannot download");
    get("to/").exits(4).says("redirects more than 20 times");
    assert_eq!(sh(&repo, "ls -A; cat f"), "f\ngood");

    // Servers label a `.tar.gz` like this, and its checksum is that of the packed bytes.
    get("packed").exits(2);
    assert_eq!(sh(&repo, "cat f"), "as it was sent");
    assert!(peer.log().contains("accept-encoding=identity"));
}

#[test]
fn a_urls_password_and_query_reach_neither_another_server_nor_the_output() {
    let repo = Repo::with("[]");
    let (first, second) = (Peer::start(&repo, &[]), Peer::start(&repo, &[]));
    let (own, other) = (first.address(), second.address());
    let get = |path: &str| {
        apply(&repo, &file(&format!("http://app:hush%40@{own}/{path}?token=hush")), &[])
    };
    get(&format!("to/http://{own}/to/http://{other}/to//file")).exits(2).never_says("hush");
    // This is `app:hush@` in base64.
    assert_eq!(first.log().matches("authorization=Basic YXBwOmh1c2hA").count(), 2);
    let seen = second.log();
    assert!(seen.contains("GET /file") && !seen.contains("authorization"), "{seen}");
    assert!(!seen.contains("hush"), "{seen}");
    get("status/401").exits(4).says(&format!("http://{own}/status/401")).never_says("hush");
}

#[test]
fn a_download_takes_the_proxy_of_the_environment_and_stays_on_https() {
    let repo = Repo::with("[]");
    sh(&repo, "openssl req -x509 -nodes -subj /CN=localhost -keyout own.key -out own.crt");
    let (web, proxy) = (Peer::start(&repo, &["own.crt", "own.key"]), Peer::start(&repo, &[]));
    let (trusted, through) = (repo.root().join("own.crt"), format!("http://{}", proxy.address()));
    let get = |path: &str, except: &str| {
        let variables = [
            ("SSL_CERT_FILE", trusted.to_str().unwrap()),
            ("https_proxy", &through),
            ("no_proxy", except),
        ];
        apply(&repo, &file(&format!("https://localhost:{}/{path}", web.port)), &variables)
    };
    get("file", "localhost").exits(2);
    assert!(!proxy.log().contains("CONNECT"));
    get("file", "").exits(0);
    assert!(proxy.log().contains("CONNECT localhost:"));
    get(&format!("to/{through}/file"), "").exits(4).says("which is not https");
}

#[test]
fn proxy_variables_are_read_as_curl_reads_them() {
    let repo = Repo::with("[]");
    let (web, proxy) = (Peer::start(&repo, &[]), Peer::start(&repo, &[]));
    let (resource, through) = (file(&format!("http://{}/", web.address())), proxy.address());
    let (through, nowhere) = (through.as_str(), "127.0.0.1:1");
    for (variables, is_proxied) in [
        ([("http_proxy", through), ("HTTP_PROXY", nowhere)], true),
        ([("http_proxy", through), ("HTTP_PROXY", "")], true),
        ([("ALL_PROXY", through), ("https_proxy", nowhere)], true),
        ([("http_proxy", through), ("no_proxy", "*")], false),
        ([("http_proxy", through), ("no_proxy", "a.test 127.0.0.1")], false),
        ([("http_proxy", through), ("NO_PROXY", "a.test, 127.0.0.0/8")], false),
    ] {
        let before = proxy.log();
        apply(&repo, &resource, &variables).never_says("error");
        assert_eq!(proxy.log() != before, is_proxied, "{variables:?}");
    }
    let mistyped = [("http_proxy", "htp://app:hush@127.0.0.1:1")];
    apply(&repo, &resource, &mistyped).exits(4).says("`http_proxy` is not").never_says("hush");
}

#[test]
fn a_server_with_untidy_headers_is_understood_and_one_without_tls_is_named() {
    let repo = Repo::with("[]");
    let peer = Peer::start(&repo, &[]);
    let get = |scheme| apply(&repo, &file(&format!("{scheme}://{}/untidy", peer.address())), &[]);
    get("http").exits(2);
    get("https").exits(4).says("that port does not speak TLS");
    assert_eq!(sh(&repo, "cat f"), "untidy");
}
