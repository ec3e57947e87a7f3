//! Runaway code fails its own compile, and code reads nothing outside the modules.

use super::Repo;

#[test]
fn code_that_never_ends_or_grows_without_end_is_stopped() {
    for (site, error) in [
        ("function f() { f() }\nf()", "too deeply"),
        ("$t = '<%= inline_epp($t) %>'\nnotice(inline_epp($t))", "too deeply"),
        ("class a inherits b {}\nclass b inherits a {}\ninclude a", "too deeply"),
        ("define d { d { \"${title}x\": } }\nd { 'a': }", "1000 levels deep"),
        ("define d { d { [\"${title}a\", \"${title}b\"]: } }\nd { 'a': }", "100000 resources"),
        (
            "Integer[1, 99].reduce('ab') |$text, $_| { \"${text}${text}\" }.notice",
            "passes its limit",
        ),
        ("define d { d { \"${title}${title}\": } }\nd { 'a': }", "a title may have"),
        (
            "notify { 'a': * => Hash(Integer[1, 2001].map |$i| { [\"a${i}\", 1] }) }",
            "2000 attributes",
        ),
        ("inline_epp(inline_template('<%%= [<%= \"1,\" * 300000 %>] %%>'))", "words and signs"),
        ("Integer[1, 99].reduce([1]) |$list, $_| { [$list, $list] }.notice", "larger than"),
        ("Integer[1, 999].reduce([]) |$list, $_| { [$list] }.notice", "nests more than"),
        (
            "notify { Integer[1, 2100].map |$i| { \"n${i}\" }: }\nNotify <| |> -> Notify <| |>",
            "pairs of resources",
        ),
    ] {
        Repo::puppet(site).fails(&[error]);
    }
}

#[test]
fn code_reads_only_the_files_of_modules() {
    for path in [
        "/etc/hostname",
        "m/../../../data/common.yaml",
        "m/../../../../x",
        "/etc/puppetlabs/code/environments/production/hiera.yaml",
    ] {
        for function in ["file", "binary_file", "find_file", "epp"] {
            let repo = Repo::puppet(&format!("notice({function}('{path}'))"));
            repo.file("modules/m/files/a", "").data("a: 1").fails(&["only the files of modules"]);
        }
    }
}
