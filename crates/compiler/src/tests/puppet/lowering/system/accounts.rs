use serde_json::json;

use super::{Repo, lowers, refuses};

#[test]
fn accounts_keep_their_meaning() {
    lowers(
        &json!({}),
        &[
            (
                "user { 'a': uid => '7', system => yes, roles => [b], membership => inclusive }",
                json!({"uid": 7, "system": true}),
            ),
            (
                "user { 'a': gid => ['b'], managehome => true }",
                json!({"gid": "b", "managehome": true, "update_home": false}),
            ),
            (
                "user { 'a': password => 'x', password_max_age => '-1' }",
                json!({"raw_password": "x", "password_max_age": -1}),
            ),
            ("user { 'a': password => Sensitive('$6$b') }", json!({"password": "[redacted]"})),
            ("user { 'a': ensure => absent, shell => '' }", json!({"ensure": "absent"})),
            (
                "user { 'a': purge_ssh_keys => true }",
                json!({"ensure": "absent", "purge": true, "user": "a"}),
            ),
            ("group { 'a': }", json!({})),
            (
                "group { 'a': members => 'b,c', auth_membership => true }",
                json!({"members": ["b", "c"], "membership": "inclusive"}),
            ),
            (
                "ssh_authorized_key { 'a': user => b, type => rsa, key => 'AAAA' }",
                json!({"user": "b", "type": "rsa", "key": "AAAA", "options": [], "by_comment": true}),
            ),
            (
                "ssh_authorized_key { 'a': ensure => absent, user => b, key => 'AAAA' }",
                json!({"ensure": "absent", "user": "b"}),
            ),
        ],
    );
}

#[test]
fn a_resource_without_any_property_manages_nothing() {
    let code = "user { 'a': managehome => true } host { 'b': } cron { 'c': }";
    assert_eq!(Repo::puppet(code).order(), "");
}

#[test]
fn members_come_with_a_warning_where_puppet_may_have_ignored_them() {
    assert!(Repo::puppet("group { 'a': members => [b] }").warnings().contains("libuser"));
}

#[test]
fn what_cm_cannot_know_of_an_account_is_an_error() {
    refuses(&[
        ("user { 'a': gid => [b, c] }", "must be one value"),
        ("user { 'a': provider => ldap }", "which cm does not have"),
        ("user { 'a': purge_ssh_keys => '~/keys' }", "give the user's `home`"),
    ]);
}
