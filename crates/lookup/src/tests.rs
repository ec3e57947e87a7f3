//! What a server and the compiler rely on: captured trees, walls, sharing, and what was read.

use std::fs;
use std::os::unix::fs::symlink;
use std::sync::Arc;

use cm_value::{Kind, Map, Value};
use serde_json::json;
use tempfile::TempDir;

use crate::eyaml::{KeyPair, PublicKey};
use crate::{Access, Deep, Hiera, Keys, Merge, Outside, Scope, Session, Tree};

/// The repo is `repo` in it, so that there is room outside.
fn dir(hierarchy: &str, files: &[(&str, &str)]) -> TempDir {
    let dir = tempfile::tempdir().unwrap();
    let config = format!("version: 5\nhierarchy: [{hierarchy}]");
    for (name, text) in files.iter().chain([&("hiera.yaml", config.as_str())]) {
        let path = dir.path().join("repo").join(name);
        fs::create_dir_all(path.parent().unwrap()).unwrap();
        fs::write(path, text).unwrap();
    }
    dir
}

fn capture(dir: &TempDir, access: &Access) -> Hiera {
    Hiera::new(Arc::new(Tree::capture(&dir.path().join("repo"), access, &["modules"]).unwrap()))
}

fn session(hiera: &Hiera) -> Session {
    let facts = json!({"role": "web/front", "os": {"family": "Debian"}, "unused": 1});
    hiera.session(&Scope::new("web1", "production", Map::from(facts.as_object().unwrap())))
}

fn answer(hiera: &Hiera, key: &str) -> String {
    match session(hiera).lookup(key, None) {
        Ok(value) => format!("{:?}", value.map(Value::into_unwrapped)),
        Err(error) => error.to_string(),
    }
}

#[test]
fn a_captured_tree_holds_all_that_a_node_can_name_and_never_changes() {
    let dir = dir(
        "{ name: a, path: 'roles/%{role}.yaml' }, { name: b, path: '%{unset}x/%{unset}/b.yaml' },
         { name: c, glob: '{conf,other}.d/**/[a-c]*.{yaml,yml}' },
         { name: d, datadir: 'by/%{environment}', path: '%{os.family}/../d.yaml' }",
        &[
            ("data/roles/web/front.yaml", "k: [a]"),
            ("data/x/b.yaml", "k: [b]"),
            ("data/conf.d/c.yaml", "k: [c]"),
            ("data/other.d/deep/c.yml", "k: [c2]"),
            ("by/production/d.yaml", "k: [d]\nlookup_options: { k: { merge: unique } }"),
            ("data/roles/README.md", "not data"),
        ],
    );
    let hiera = capture(&dir, &Access::walled());
    fs::remove_dir_all(dir.path().join("repo")).unwrap();
    assert_eq!(answer(&hiera, "k"), r#"Some(["a", "b", "c", "c2", "d"])"#);
    assert_eq!(hiera.tree().files().len(), 6);
}

#[test]
fn data_outside_the_repo_needs_a_grant_and_then_joins_the_tree() {
    let files = [("../private/web1.yaml", "k: private")];
    let by_datadir = dir("{ name: a, datadir: ../private, path: '%{clientcert}.yaml' }", &files);
    let by_link = dir("{ name: a, path: '%{clientcert}.yaml' }", &files);
    symlink("../private", by_link.path().join("repo/data")).unwrap();
    for dir in [by_datadir, by_link] {
        let refusal = answer(&capture(&dir, &Access::walled()), "k");
        assert!(refusal.contains("`data_dirs`"), "{refusal}");
        let outside = Outside::Dirs(vec![dir.path().join("private")]);
        let hiera = capture(&dir, &Access { outside, ..Access::walled() });
        fs::remove_dir_all(dir.path().join("private")).unwrap();
        assert_eq!(answer(&hiera, "k"), r#"Some("private")"#);
    }
}

#[test]
fn a_directory_that_cannot_be_read_is_not_an_empty_one() {
    for level in ["path: 'roles/%{role}.yaml'", "glob: 'roles/*/*.yaml'"] {
        let dir = dir(&format!("{{ name: a, {level} }}"), &[("data/roles/db.yaml", "")]);
        symlink("web", dir.path().join("repo/data/roles/web")).unwrap();
        let refusal = answer(&capture(&dir, &Access::walled()), "k");
        assert!(refusal.contains("cannot read data/roles/web"), "{level}: {refusal}");
    }
}

#[test]
fn only_a_granted_key_decrypts() {
    let pair = KeyPair::generate().unwrap();
    let token = PublicKey::from_pem(&pair.public_pem, "").unwrap().encrypt(b"plain").unwrap();
    let key = "keys/private_key.pkcs7.pem";
    let dir = dir(
        "{ name: a, path: a.yaml, lookup_key: eyaml_lookup_key }",
        &[("data/a.yaml", &format!("k: {token}")), (key, &pair.private_pem)],
    );
    assert!(answer(&capture(&dir, &Access::walled()), "k").contains("`eyaml_keys`"));
    let keys = Keys::Granted(vec![dir.path().join("repo").join(key)]);
    assert_eq!(
        answer(&capture(&dir, &Access { keys, ..Access::walled() }), "k"),
        r#"Some("plain")"#
    );
}

#[test]
fn a_session_says_what_it_read_and_shares_what_it_did_not_change() {
    let data =
        "users: { ann: [1] }\nall: { users: \"%{alias('users')}\", os: '%{facts.os.family}' }";
    let dir =
        dir("{ name: a, paths: ['%{clientcert}%{::rack}', a.yaml] }", &[("data/a.yaml", data)]);
    let hiera = capture(&dir, &Access::walled());
    let mut first = session(&hiera);
    let aliased = first.lookup("all.users", None).unwrap().unwrap();
    assert_eq!(first.lookup("missing", None).unwrap(), None);
    let direct = session(&hiera).lookup("users", None).unwrap().unwrap();
    let (Kind::Hash(a), Kind::Hash(b)) = (aliased.kind(), direct.kind()) else { panic!() };
    assert!(Arc::ptr_eq(a, b));

    let reads = first.reads();
    let keys = reads.keys();
    let keys = keys.iter().map(|read| {
        (read.key.as_str(), read.found.iter().map(ToString::to_string).collect::<String>())
    });
    let expected = [("all", "data/a.yaml:2"), ("users", "data/a.yaml:1"), ("missing", "")];
    assert_eq!(keys.collect::<Vec<_>>(), expected.map(|(key, at)| (key, at.to_owned())));
    assert_eq!(format!("{:?}", reads.facts), r#"{["os", "family"], ["rack"]}"#);
    assert_eq!(format!("{:?}", reads.variables), r#"{["clientcert"]}"#);
}

#[test]
fn the_deepest_lookup_fits_a_small_stack_and_leaves_the_session_usable() {
    let link = |n| format!("k{n}: {{ a: \"%{{alias('k{}')}}\" }}\n", n + 1);
    let data = (0..60).map(link).collect::<String>();
    let dir = dir("{ name: a, path: a.yaml }", &[("data/a.yaml", &data)]);
    let hiera = capture(&dir, &Access::walled());
    let thread = std::thread::Builder::new().stack_size(1 << 20).spawn(move || {
        let mut session = session(&hiera);
        assert!(session.lookup("k0", None).unwrap_err().message.contains("deep"));
        assert!(session.lookup("k15", None).unwrap().is_some());
    });
    thread.unwrap().join().unwrap();
}

#[test]
fn what_earlier_nodes_looked_up_changes_no_answer() {
    let common = r#"
who: '%{b}'
plain: { '%{a}': ['%{a}-%{facts.b}', 1] }
calls: ['%{lookup("who")}']
merged: { list: ['%{a}', c], hash: { x: 1 } }
"#;
    let files = [
        ("data/common.yaml", common),
        ("data/x.yaml", "merged: { list: [--c, x], hash: { y: '%{b}' } }"),
        ("data/y.yaml", "merged: { hash: { x: 2 }, list: [y] }"),
        ("data/1.yaml", r#"merged: { list: ['%{lookup("who")}'] }"#),
    ];
    let levels = "{ name: a, paths: ['%{c}.yaml', '%{d}.yaml'] }, { name: b, paths: ['%{e}.yaml', common.yaml] }";
    let dir = dir(levels, &files);
    let shared = capture(&dir, &Access::local());
    let key = format!("-----BEGIN EC {}-----", "PRIVATE KEY");
    let facts = json!(["x", "x", "x", "y", "", "1", 1, null, "%{b}", key, ["x"]]);
    let fact = proptest::sample::select(facts.as_array().unwrap().clone());
    let file = proptest::sample::select(&["x", "y", "1", "none", "none"][..]);
    let knockout = Deep { knockout_prefix: Some("--".into()), ..Deep::default() };
    let merges = [Merge::Hash, Merge::Deep(Deep::default()), Merge::Deep(knockout)];
    let inputs = ([fact.clone(), fact], [file.clone(), file.clone(), file]);
    cm_value::testing::check(600, inputs, |([a, b], [c, d, e])| {
        let facts = Map::from(json!({"a": a, "b": b, "c": c, "d": d, "e": e}).as_object().unwrap());
        let answers = |hiera: &Hiera| {
            let mut session = hiera.session(&Scope::new("web1", "production", facts.clone()));
            let merged = merges.iter().map(|merge| ("merged", Some(merge)));
            let asks = merged.chain([("plain", None), ("calls", None)]);
            let values: Value =
                asks.map(|(key, merge)| session.lookup(key, merge).unwrap().unwrap()).collect();
            (values, (session.warnings(), session.reads()))
        };
        let (reused, fresh) = (answers(&shared), answers(&Hiera::new(shared.tree().clone())));
        assert!(reused.0.is_identical(&fresh.0), "{:?} against {:?}", reused.0, fresh.0);
        assert_eq!(reused.1, fresh.1);
    });
}
