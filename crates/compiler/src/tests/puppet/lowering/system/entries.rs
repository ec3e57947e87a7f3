use serde_json::json;

use super::{Repo, lowers, refuses};

#[test]
fn a_job_is_spelled_as_puppet_spells_it() {
    lowers(
        &json!({"marker": "puppet", "command": "b"}),
        &[
            (
                "cron { 'a': command => ' b ', weekday => ['Monday', 'fri'], month => may, hour => absent }",
                json!({"weekday": ["1", "5"], "month": ["5"], "hour": ["*"]}),
            ),
            (
                "cron { 'a': command => b, special => daily, minute => '*' }",
                json!({"special": "daily"}),
            ),
            (
                "cron { 'a': command => b, special => absent, minute => 5 }",
                json!({"minute": ["5"]}),
            ),
            (
                "cron { 'a': command => b, target => c, environment => absent }",
                json!({"user": "c", "environment": []}),
            ),
        ],
    );
}

#[test]
fn hosts_and_mounts_keep_their_meaning() {
    lowers(
        &json!({}),
        &[
            (
                "host { 'Db': host_aliases => b }",
                json!({"whole_line": true, "spelling": "Db", "host_aliases": ["b"]}),
            ),
            (
                "host { 'db': ensure => absent, ip => '::1' }",
                json!({"whole_line": true, "ensure": "absent"}),
            ),
            (
                "mount { '/a': ensure => mounted, pass => '2', atboot => false }",
                json!({"ensure": "mounted", "dump": 0, "pass": 2}),
            ),
            ("mount { '/a': }", json!({"only_existing": true, "remount_on_change": true})),
        ],
    );
}

#[test]
fn a_mount_comes_before_the_files_in_it() {
    let code = "file { ['/a/b', '/ab']: ensure => file } mount { '/a/': ensure => mounted }";
    assert_eq!(Repo::puppet(code).order(), "File[/ab] Mount[/a] File[/a/b]");
}

#[test]
fn what_cm_cannot_write_is_an_error() {
    refuses(&[
        ("cron { 'a': command => b, user => c, target => d }", "is not its `user`"),
        ("cron { 'a': command => b, special => absent }", "no time field takes its place"),
        ("mount { '/a': target => '/etc/other' }", "is not /etc/fstab"),
    ]);
}
