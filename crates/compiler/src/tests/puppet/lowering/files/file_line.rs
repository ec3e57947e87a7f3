use serde_json::json;

use super::{assert_lowered, assert_refused};

#[test]
fn a_pattern_is_rewritten_for_the_agent() {
    assert_lowered(
        "file_line",
        [
            (
                "path => '/b', line => x, encoding => 'ISO-8859-1'",
                json!({"path": "/b", "line": "x"}),
            ),
            (
                "path => '/b', line => x, ensure => absent, match => y",
                json!({"ensure": "absent", "path": "/b", "line": "x"}),
            ),
            (
                r"path => '/b', line => x, match => '(?mi)^a{,2}[^$\d]{$'",
                json!({"path": "/b", "line": "x", "match": r"(?si)\Aa{0,2}[^$[0-9]]\{(?m:$)", "replace_matches": "if_line_missing"}),
            ),
        ],
    );
}

#[test]
fn what_the_agent_cannot_match_is_an_error() {
    assert_refused(
        "file_line",
        [
            ("path => '/b', line => x, match => '^(?!#)a'", "look-ahead"),
            (r"path => '/b', line => x, match => '(a)\1'", "a back-reference"),
            ("path => '/b', line => x, match => 'a++'", "possessive"),
            ("path => '/b', line => 'é', encoding => 'iso-8859-1'", "only UTF-8"),
        ],
    );
}
