//! The types that manage files, and what holds for all types.

mod archive;
mod concat;
mod file;
mod file_line;
mod general;
mod vcsrepo;

use serde_json::Value as Json;

use crate::tests::Repo;

/// The types of modules, each with its key and its other attributes.
const TYPES: [(&str, &str, &str); 6] = [
    ("anchor", "name", ""),
    (
        "archive",
        "path",
        "ensure source extract extract_path extract_command extract_flags creates cleanup checksum \
         checksum_type checksum_url checksum_verify username password allow_insecure proxy_server",
    ),
    ("concat_file", "path", "ensure mode order format force create_empty_file ensure_newline"),
    ("concat_fragment", "name", "target content source order"),
    ("file_line", "name", "ensure path line match match_for_absence encoding"),
    ("vcsrepo", "path", "ensure provider source revision branch depth remote excludes"),
];

/// A repo with those types, and a module `m` that serves some files.
fn repo(site: &str) -> Repo {
    let repo = ["text", "one/a", "two/b"]
        .into_iter()
        .fold(Repo::puppet(site), |repo, name| repo.file(&format!("modules/m/files/{name}"), name));
    TYPES.into_iter().fold(repo, |repo, (name, key, others)| {
        let others: String =
            others.split_whitespace().map(|it| format!("newparam(:{it})\n")).collect();
        let ruby = format!(
            "Puppet::Type.newtype(:{name}) do\nnewparam(:{key}, namevar: true)\n{others}end\n"
        );
        repo.file(&format!("modules/m/lib/puppet/type/{name}.rb"), ruby)
    })
}

/// Each case is the attributes of a resource `/a`, and those that it gets in cm.
#[track_caller]
fn assert_lowered<const N: usize>(r#type: &str, cases: [(&str, Json); N]) {
    for (attributes, expected) in cases {
        assert_eq!(
            repo(&format!("{type} {{ '/a': {attributes} }}")).attributes()[0],
            expected,
            "{attributes}"
        );
    }
}

#[track_caller]
fn assert_refused<const N: usize>(r#type: &str, cases: [(&str, &str); N]) {
    for (attributes, expected) in cases {
        repo(&format!("{type} {{ '/a': {attributes} }}")).fails(&[expected]);
    }
}
