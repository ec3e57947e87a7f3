use serde_json::json;

use super::{assert_lowered, assert_refused, repo};

#[test]
fn an_archive_is_fetched_once_and_unpacked_by_the_command_that_puppet_runs() {
    assert_lowered(
        "archive",
        [
            (
                "source => 'https://example.com/a', username => u, password => 'p@'",
                json!({"source": "[redacted]", "once": true}),
            ),
            (
                "source => '/b', checksum_type => md5, checksum_verify => false, extract_path => '/c'",
                json!({"source": "/b", "once": true}),
            ),
            (
                "source => '/b', checksum_type => sha1, checksum_url => 'https://example.com/sums'",
                json!({"source": "/b", "once": true, "checksum_url": "https://example.com/sums"}),
            ),
        ],
    );
    for (name, command) in
        [("a b.zip", r"unzip -o /a\ b.zip"), ("a.txz", "unxz -dc /a.txz | tar xf -")]
    {
        let site = format!(
            "archive {{ '/{name}': source => '/b', extract => true, extract_path => '/c' }}"
        );
        assert_eq!(repo(&site).attributes()[0]["extract_command"], command);
    }
}

#[test]
fn what_cm_cannot_do_for_an_archive_is_an_error() {
    assert_refused(
        "archive",
        [
            ("source => 's3://bucket/a'", "`source` of Archive[/a] must be"),
            ("source => '/b', allow_insecure => true", "always checks certificates"),
            ("source => '/b', proxy_server => 'http://proxy'", "https_proxy"),
            ("source => '/b', checksum_type => md5, checksum => 'abcdef'", "`checksum_type`"),
            ("source => '/b', extract => true, extract_path => '/c'", "needs an `extract_command`"),
        ],
    );
}
