use serde_json::json;

use super::{assert_lowered, assert_refused};

#[test]
fn a_repository_of_git_becomes_a_checkout() {
    assert_lowered(
        "vcsrepo",
        [(
            "ensure => latest, provider => git, source => { origin => '/b' }, branch => main, depth => 0",
            json!({"ensure": "latest", "source": "/b", "revision": "main"}),
        )],
    );
    assert_refused(
        "vcsrepo",
        [
            ("ensure => present, provider => svn", "`provider`"),
            ("ensure => bare, provider => git", "`ensure`"),
            ("ensure => present, provider => git, source => '/b', remote => other", "`remote`"),
            ("ensure => present, provider => git, source => '/b', excludes => [a]", "`excludes`"),
        ],
    );
}
