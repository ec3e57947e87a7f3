use serde_json::json;

use super::{lowers, refuses};

#[test]
fn each_provider_gets_only_what_means_something_to_it() {
    let found_by =
        |program: &str, pattern: &str| json!([program, "--oldest", "--full", "--", pattern]);
    lowers(
        &json!({"as_systemctl": true}),
        &[
            ("service { 'a': hasstatus => false, hasrestart => true, pattern => 'x' }", json!({})),
            (
                "service { 'a': ensure => true, enable => 'true' }",
                json!({"ensure": "running", "enable": true}),
            ),
            ("service { 'a': enable => mask }", json!({"enable": false, "mask": true})),
            ("service { 'a': status => 'b', start => 'c' }", json!({"status": "b", "start": "c"})),
            (
                "service { 'a': provider => redhat, hasstatus => false }",
                json!({"status": found_by("pgrep", "a")}),
            ),
            ("service { 'a': provider => init, enable => true }", json!({})),
            (
                "service { 'a': provider => base, binary => '/b', enable => true }",
                json!({
                    "as_systemctl": null, "provider": "commands", "start": "/b",
                    "status": found_by("pgrep", "/b"), "stop": found_by("pkill", "/b"),
                }),
            ),
        ],
    );
}

#[test]
fn what_systemd_cannot_do_is_an_error() {
    refuses(&[
        ("service { 'a': enable => manual }", "must be `true`, `false` or `mask`"),
        ("service { 'a': ensure => running, enable => mask }", "a masked service can neither run"),
        ("service { 'a': provider => runit }", "which cm does not have"),
        ("service { 'a': provider => init, path => '/opt' }", "is not /etc/init.d"),
        ("service { 'a': provider => redhat, start => 'b' }", "as `restart`"),
        (r"service { 'a': provider => base, pattern => 'a\d' }", "`pgrep`"),
    ]);
}
