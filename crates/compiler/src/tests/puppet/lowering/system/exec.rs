use serde_json::json;

use super::{Repo, lowers, refuses};

#[test]
fn commands_and_guards_keep_their_meaning() {
    lowers(
        &json!({"inherit_environment": true, "rerun": true}),
        &[
            ("exec { '/bin/a': unless => [] }", json!({})),
            (
                "exec { '/bin/a': refreshonly => 'true' }",
                json!({"refreshonly": true, "rerun": null}),
            ),
            ("exec { '/bin/a': refresh => '/bin/b' }", json!({"refresh": "/bin/b", "rerun": null})),
            ("exec { 'a': name => '/bin/b', command => '/bin/c' }", json!({"command": "/bin/c"})),
            (
                "exec { 'a': path => ['/a:/b', '/c'], onlyif => ['b c'] }",
                json!({"path": ["/a", "/b", "/c"], "onlyif": "b c"}),
            ),
            (
                "exec { '/a': unless => ['/b c', ['/d', 'e f']] }",
                json!({"unless_any": ["/b c", ["/d", "e f"]]}),
            ),
            (
                "exec { 'test a == a': path => '/bin' }",
                json!({"path": ["/bin"], "command": ["test", "a", "==", "a"]}),
            ),
            ("exec { 'test a = a': provider => shell }", json!({})),
            (
                "exec { '/a': timeout => '0.5', try_sleep => 2, umask => '7' }",
                json!({"timeout": 1, "try_sleep": 2, "umask": "0007"}),
            ),
            (
                "exec { '/a': returns => ['0', 2], environment => 'A=b=c' }",
                json!({"returns": [0, 2], "environment": {"A": "b=c"}}),
            ),
            (
                "exec { 'a': command => Sensitive('/bin/a hunter2') }",
                json!({"command": "[redacted]", "check_programs": true}),
            ),
        ],
    );
}

#[test]
fn a_secret_title_is_only_the_command() {
    let repo = Repo::puppet("exec { \"/bin/a ${Sensitive('hunter2').unwrap}\": }");
    assert!(!repo.compile().redacted().unwrap().to_string().contains("hunter2"));
}

#[test]
fn a_command_comes_after_the_programs_that_it_names() {
    let code = "exec { '\"/a b\" c': onlyif => ['/bin/true', \"/bin/true\\n/d\"] }
        file { ['/a b', '/d', '/e']: ensure => file }";
    assert_eq!(Repo::puppet(code).order(), "File[/a b] File[/d] Exec[\"/a b\" c] File[/e]");
}

#[test]
fn what_puppet_would_refuse_is_an_error() {
    refuses(&[
        ("exec { 'ls': }", "`command` of Exec[ls] does not name its program by an absolute path"),
        ("exec { '/a': unless => 'b' }", "`unless` of Exec[/a] does not name its program"),
        ("exec { '/a': provider => powershell }", "which cm does not have"),
        ("exec { '/a': environment => 'a b' }", "is not `NAME=value`"),
        ("exec { '/a': umask => 22 }", "must be octal digits in quotes"),
    ]);
}
