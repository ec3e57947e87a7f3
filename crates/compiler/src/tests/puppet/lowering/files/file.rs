use serde_json::json;

use super::{assert_lowered, assert_refused, repo};

#[test]
fn a_file_gets_new_attributes_only_where_its_meaning_needs_them() {
    assert_lowered(
        "file",
        [
            (
                "ensure => file, content => 'x', mode => '644', owner => [0]",
                json!({"content": "x", "mode": "0644", "owner": 0}),
            ),
            ("mode => '0'", json!({"mode": "0000", "create": false})),
            ("ensure => '../b'", json!({"ensure": "link", "target": "../b"})),
            (
                "ensure => false, source => 'puppet:///modules/m/none'",
                json!({"ensure": "absent", "keep_other_kinds": true}),
            ),
            (
                "content => Sensitive('x'), backup => puppet",
                json!({"content": "[redacted]", "new_mode": "0644"}),
            ),
            (
                "ensure => file, seltype => cert_t, selinux_ignore_defaults => true",
                json!({"ensure": "file", "seltype": "cert_t"}),
            ),
            (
                "source => 'puppet://server:8140/modules/m/text', checksum => md5, recurse => true",
                json!({"content": "text"}),
            ),
            (
                "source => ['file:/b', 'https://example.com/c'], mode => '0600'",
                json!({"source": "https://example.com/c", "preferred_sources": ["/b"], "source_links": "manage", "mode": "0600"}),
            ),
            (
                "ensure => directory, recurse => true, purge => yes, max_files => 9, ignore => '*.a'",
                json!({"ensure": "directory", "recurse": "true", "purge": true, "max_files": 9, "ignore_matching": [r"(?s)^(?:[^.].*\.a|[a&&b])$"]}),
            ),
        ],
    );
}

#[test]
fn what_cm_cannot_do_for_a_file_is_an_error() {
    assert_refused(
        "file",
        [
            ("mode => 644", "`mode` of File[/a] must be a string"),
            ("mode => 'g=u'", "copies permissions"),
            ("mode => 'a-x,a+X'", "read differently"),
            ("owner => [a, b]", "must be one value"),
            ("content => 'x', source => '/b'", "cannot be given with `content`"),
            ("content => '{md5}abc'", "reads a filebucket"),
            ("target => '/b', recurse => true", "a tree of links"),
            ("source => []", "is empty"),
            ("source => 'puppet:///modules/m/txt'", "there is no file"),
            ("source => 'puppet:///private/key'", "the only mount"),
            ("source => Sensitive('puppet:///modules/m/text')", "cannot be secret"),
            ("source => ['https://example.com/a', '/b']", "put the URL last"),
            (
                "source => ['/b', 'puppet:///modules/m/one'], recurse => true, sourceselect => all",
                "can be merged only",
            ),
            ("source => '/b', checksum => mtime", "always compares the content"),
            ("source => 'puppet:///modules/m/text', checksum_value => '00'", "is not that of"),
            (
                "source => 'puppet:///modules/m/text', source_permissions => use",
                "give `owner` and `group`",
            ),
            ("backup => nowhere", "a declared `filebucket`"),
            ("mtime => '1'", "cannot honour `mtime`"),
        ],
    );
    repo("file { '/': mode => '0755' }").fails(&["the root directory cannot be managed"]);
}

#[test]
fn a_link_comes_after_its_target_unless_that_is_a_cycle() {
    let site = "file { '/link': target => '/b/'; '/b': content => '' }";
    assert_eq!(repo(site).order(), "File[/b] File[/link]");
    assert_eq!(
        repo(&format!("{site} File['/link'] -> File['/b']")).order(),
        "File[/link] File[/b]"
    );
}
