//! Addresses, versions, URIs, paths, command lines, and encodings of bytes.

use cm_value::testing::check;

use super::outcome;
use crate::digest::{self, Algorithm};
use crate::ip::IpAddr;
use crate::uri::{self, Uri};
use crate::version::{GemRequirement, GemVersion};
use crate::{base64, path, shellwords};

#[test]
fn an_address_is_masked_and_printed() {
    let table = [
        ("192.0.2.77/26", "192.0.2.64/26 192.0.2.127 192.0.2.64"),
        ("192.0.2.1/255.255.0.0", "192.0.0.0/16 192.0.255.255 192.0.0.0"),
        (
            "[2001:DB8:0:0:1::1]/80",
            "2001:db8:0:0:1::/80 2001:db8::1:ffff:ffff:ffff 2001:db8:0:0:1::",
        ),
        ("::ffff:c000:201", "::ffff:192.0.2.1/128 ::ffff:192.0.2.1 192.0.2.1"),
        ("::192.0.2.1", "::192.0.2.1/128 ::192.0.2.1 192.0.2.1"),
        ("fe80::1%eth0", "fe80::1%eth0/128 fe80::1 fe80::1%eth0"),
        ("192.0.2.01", "IPAddr::InvalidAddressError"),
        ("192.0.2.1/33", "IPAddr::InvalidPrefixError"),
        ("192.0.2.1/255.0.255.0", "IPAddr::InvalidPrefixError"),
    ];
    for (text, ruby) in table {
        let show = |it: IpAddr| format!("{it}/{} {} {}", it.prefix(), it.last(), it.native());
        assert_eq!(outcome(IpAddr::parse(text).map(show)), ruby);
    }
}

#[test]
fn a_network_includes_only_whole_networks_of_its_family() {
    let network = IpAddr::parse("10.1.0.0/16").unwrap();
    for (other, ruby) in [("10.1.2.3", true), ("10.1.0.0/15", false), ("::10.1.2.3", false)] {
        assert_eq!(network.includes(&IpAddr::parse(other).unwrap()), ruby);
    }
    assert!(network.is_private());
    assert_eq!(network.succ().unwrap().reverse(), "1.0.1.10.in-addr.arpa");
}

#[test]
fn a_version_meets_a_requirement() {
    let table = [
        ("1.10", "> 1.9", "true"),
        ("1.0.0", "1", "true"),
        ("1.0.rc1", "< 1", "true"),
        ("1.0-1", ">= 1.0", "false"),
        ("2.9", "~> 2.1", "true"),
        ("2.2", "~> 2.1.0", "false"),
        ("v1", "1", "ArgumentError"),
        ("1", "=> 1", "Gem::Requirement::BadRequirementError"),
    ];
    for (version, requirement, ruby) in table {
        let meets = GemRequirement::parse(&[requirement])
            .and_then(|it| it.is_satisfied_by(&GemVersion::parse(version)?));
        assert_eq!(outcome(meets), ruby);
    }
}

#[test]
fn a_uri_is_taken_apart_and_put_together() {
    let table = [
        (
            "HTTPS://u:p@example.org:443/a?b c#d",
            "https://u:p@example.org/a?b%20c#d example.org|443|/a",
        ),
        ("http://[2001:db8::1]:81", "http://[2001:db8::1]:81 2001:db8::1|81|"),
        ("file://localhost/a", "file:///a |0|/a"),
        ("ftp://example.org/a", "ftp://example.org/a example.org|21|a"),
        ("puppet:///modules/a", "puppet:/modules/a |0|/modules/a"),
        ("urn:a:b?c", "urn:a:b?c |0|"),
        ("../a", "../a |0|../a"),
        ("http://a b", "URI::InvalidURIError"),
    ];
    for (text, ruby) in table {
        let show = |it: Uri| {
            let (host, path) = (it.hostname().unwrap_or(""), it.path.as_deref().unwrap_or(""));
            format!("{it} {host}|{}|{path}", it.port.unwrap_or(0))
        };
        assert_eq!(outcome(Uri::parse(text).map(show)), ruby);
    }
}

#[test]
fn each_escape_spares_its_own_characters() {
    let text = "é *~/'%<";
    assert_eq!(uri::escape(text), "%C3%A9%20*~/'%25%3C");
    assert_eq!(uri::encode_www_form_component(text), "%C3%A9+*%7E%2F%27%25%3C");
    assert_eq!(uri::cgi_escape(text), "%C3%A9+%2A~%2F%27%25%3C");
    assert_eq!(uri::url_encode(text), "%C3%A9%20%2A~%2F%27%25%3C");
    assert_eq!(uri::html_escape(text), "é *~/&#39;%&lt;");
    assert_eq!(uri::unescape(&uri::escape(text)).unwrap(), text);
}

#[test]
fn a_path_is_taken_apart() {
    let table = [
        ("/a/b.tar.gz", "/a|b.tar|.gz|/a/b.tar.gz"),
        ("//a//b/", "/a|b||/a/b"),
        (".profile", ".|.profile||.profile"),
        ("a.", ".|a|.|a."),
        ("/", "/|/||/"),
        ("", ".|||."),
        ("a/../../b/.", "a/../../b|.||../b"),
        ("/../a", "/..|a||/a"),
    ];
    for (text, ruby) in table {
        let parts = [path::dirname(text), path::basename(text, ".*"), path::extname(text)];
        assert_eq!(parts.map(outcome).join("|") + "|" + &outcome(path::cleanpath(text)), ruby);
    }
    assert_eq!(outcome(path::join(&["a//", "/b", "", "c"])), "a/b/c");
}

#[test]
fn a_command_line_is_split_and_joined() {
    for (line, ruby) in [
        (r#"a 'b c'"\"\d" e\ f ''"#, r#"a b\ c\"\\d e\ f ''"#),
        ("a=1 é", r"a\=1 \é"),
        (r#""a"#, "ArgumentError"),
    ] {
        assert_eq!(outcome(shellwords::split(line).map(|words| shellwords::join(&words))), ruby);
    }
    check(300, proptest::collection::vec("[a'\" \n$é\\\\]{0,4}", 0..4), |words| {
        assert_eq!(shellwords::split(&shellwords::join(&words)).unwrap(), words);
    });
}

#[test]
fn base64_is_lenient_unless_it_is_strict() {
    assert_eq!(
        base64::encode64(&[0xff; 46]),
        "////////////////////////////////////////////////////////////\n/w==\n"
    );
    assert_eq!(base64::urlsafe_encode64(&[0xff], false), "_w");
    assert_eq!(base64::urlsafe_decode64("_w"), Ok(vec![0xff]));
    assert_eq!(base64::decode64("Y Q\n==Yg"), b"a");
    assert_eq!(outcome(base64::strict_decode64("YQ").map(|bytes| bytes.len())), "ArgumentError");
}

#[test]
fn digests_agree_with_openssl() {
    let table = [
        ("md5", "69772661 e73731cd c3840efd"),
        ("SHA1", "377667b8 0ed81c8b 0d7cf0b0"),
        ("sha224", "78d6d6d5 69be3ee0 6d11c0df"),
        ("SHA-256", "afee48bb 44951d9e 21a3b077"),
        ("sha384", "d3145f31 7e1724dd fa50c03f"),
        ("sha512", "52fe9a75 3c0900c7 ccf30326"),
    ];
    for (name, ruby_ends) in table {
        let hash = Algorithm::from_name(name).unwrap();
        let all = [
            hash.digest(b"a"),
            hash.hmac(b"k", b"a").unwrap(),
            hash.pbkdf2(b"k", b"a", 3, 70).unwrap(),
        ];
        assert_eq!(all.map(|it| digest::hex(&it[it.len() - 4..])).join(" "), ruby_ends);
    }
    assert_eq!(digest::crc32(b"a"), 3904355907);
    assert!(Algorithm::Sha1.pbkdf2(b"k", b"a", i64::MAX, 20).unwrap_err().is_limit());
}
