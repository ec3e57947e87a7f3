use serde_json::json;

use super::{lowers, refuses};

#[test]
fn apt_gets_the_attributes_that_puppet_gives_it() {
    lowers(
        &json!({"allow_removals": true, "mark_manual": false, "prefer_real": true}),
        &[
            ("package { 'a': flavor => b, uninstall_options => ['-x'] }", json!({})),
            ("package { 'a': ensure => ['>=1 <2'] }", json!({"ensure": ">=1 <2"})),
            ("package { 'a': ensure => held }", json!({"mark": "hold"})),
            ("package { 'a': allow_virtual => yes }", json!({"prefer_real": null})),
            (
                "package { 'a': install_options => ['-q', {'-t' => 'b', '-o' => 'c'}] }",
                json!({"install_options": ["-q", "-o=c", "-t=b"]}),
            ),
            (
                "package { 'a': ensure => purged, source => 'b' }",
                json!({"ensure": "purged", "mark_manual": null, "prefer_real": null}),
            ),
        ],
    );
}

#[test]
fn dnf_gets_no_hold_and_removes_nothing_in_its_way() {
    lowers(
        &json!({"provider": "dnf", "mark_manual": false}),
        &[
            ("package { 'a': provider => yum, mark => hold, configfiles => replace }", json!({})),
            ("package { 'a': provider => rpm, source => '/a.rpm' }", json!({"source": "/a.rpm"})),
            (
                "package { 'a': provider => dnf, ensure => latest, source => '/a.rpm' }",
                json!({"ensure": "latest"}),
            ),
        ],
    );
}

#[test]
fn other_package_managers_are_an_error() {
    refuses(&[
        ("package { 'a': provider => pip }", "`provider` of Package[a] is the string \"pip\""),
        ("package { 'a': ensure => ['1', '2'] }", "must be one value"),
        ("package { 'a': ensure => '>=x' }", "`ensure` of `package` must be"),
        ("package { 'a': source => 'puppet:///modules/a/a.deb' }", "must be a path on the node"),
        (
            "package { 'a': provider => rpm, install_options => ['--nodeps'] }",
            "are options of `rpm`",
        ),
    ]);
}
