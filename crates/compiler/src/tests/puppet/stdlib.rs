//! Which of stdlib's built-in functions a repo gets, and those that need the compile.

use std::collections::BTreeSet;

use cm_value::Secrets;
use serde_json::{Value as Json, json};

use super::Repo;
use crate::Node;

const LEGACY: &str = "modules/stdlib/lib/puppet/parser/functions";
const MODERN: &str = "modules/stdlib/lib/puppet/functions";

impl Repo {
    /// A stdlib whose functions are empty files. A name with a `+` before it is a modern one.
    fn stdlib(self, version: &str, names: &str) -> Self {
        let metadata = json!({"version": version}).to_string();
        names.split(' ').fold(self.file("modules/stdlib/metadata.json", metadata), |repo, name| {
            let path = match name.strip_prefix('+') {
                Some(name) => format!("{MODERN}/{}.rb", name.replace("::", "/")),
                None => format!("{LEGACY}/{name}.rb"),
            };
            repo.file(&path, "")
        })
    }

    /// The catalog in Puppet's shape, with its secrets redacted.
    #[track_caller]
    fn puppets_resources(&self) -> Vec<Json> {
        let node = Node {
            name: &"web1.example.com".parse().unwrap(),
            facts: &Default::default(),
            labels: &Default::default(),
            environment: "production",
            others: None,
            facts_incomplete: false,
        };
        let (catalog, _) = self.snapshot().unwrap().declared(&node, Secrets::Redact).unwrap();
        catalog["resources"].as_array().unwrap().clone()
    }

    #[track_caller]
    fn parameters_of_type(&self, type_name: &str) -> Json {
        let resources = self.puppets_resources().into_iter().filter(|it| it["type"] == type_name);
        let entry = |it: Json| (it["title"].as_str().unwrap().to_owned(), it["parameters"].clone());
        Json::Object(resources.map(entry).collect())
    }
}

fn showing(expression: &str) -> Repo {
    Repo::puppet(&format!("notify {{ n: message => {expression} }}"))
}

#[track_caller]
fn shown(repo: &Repo) -> Json {
    repo.parameters_of_type("Notify")["n"]["message"].clone()
}

#[test]
fn a_function_behaves_as_the_release_in_metadata_json() {
    for (version, expected) in [("4.25.1", json!([""])), ("5.0.0", json!([]))] {
        let repo = showing("[any2array(undef)]").stdlib(version, "any2array");
        assert_eq!(shown(&repo), json!([expected]), "{version}");
    }
}

#[test]
fn without_a_stated_release_the_files_tell_it() {
    for (names, expected) in [("seeded_rand", "string"), ("seeded_rand +to_toml", "number")] {
        let repo = showing("seeded_rand(9, a) ? { String => 'string', default => 'number' }");
        assert_eq!(shown(&repo.stdlib("unknown", names)), expected, "{names}");
    }
}

#[test]
fn a_modern_file_comes_before_a_legacy_one() {
    let repo = |names| showing("merge({a => 1})").stdlib("8.5.0", names);
    assert_eq!(shown(&repo("merge +merge")), json!({"a": 1}));
    repo("merge").fails(&["`merge` takes at least 2 arguments"]);
}

#[test]
fn a_function_that_the_repos_stdlib_lacks_is_unknown() {
    showing("pick(a)").fails(&["there is no function `pick`", "puppetlabs-stdlib"]);
    showing("has_key({}, a)").stdlib("9.4.1", "pick").fails(&["stdlib 9 has removed it"]);
    showing("stdlib::to_json(a)").stdlib("8.5.0", "pick").fails(&["8.5, does not have it yet"]);
}

#[test]
fn a_function_in_puppets_language_replaces_one_of_stdlib() {
    let repo = Repo::puppet("function pick($a) { own } notify { n: message => pick(a) }");
    assert_eq!(shown(&repo.stdlib("9.4.1", "pick")), "own");
}

#[test]
fn another_modules_function_is_used_where_puppet_finds_it_first() {
    let gets_stdlibs = |rival: &str, site: &str, dependencies: Json| {
        let repo = Repo::puppet(site)
            .stdlib("9.4.1", "pick")
            .file(&format!("modules/{rival}/lib/puppet/functions/pick.rb"), "")
            .file("modules/web/metadata.json", json!({"dependencies": dependencies}).to_string())
            .file("modules/web/manifests/init.pp", "class web { notify { pick(a): } }");
        repo.try_compile().is_ok()
    };
    let needs_stdlib = || json!([{"name": "puppetlabs/stdlib"}]);
    assert!(gets_stdlibs("zoo", "notify { pick(a): }", json!([])));
    assert!(!gets_stdlibs("app", "notify { pick(a): }", json!([])));
    assert!(gets_stdlibs("app", "include web", needs_stdlib()));
    assert!(!gets_stdlibs("web", "include web", needs_stdlib()));
}

#[test]
fn a_function_that_would_run_a_program_says_what_to_do_instead() {
    Repo::puppet("validate_cmd(a, '/bin/true')")
        .stdlib("9.4.1", "validate_cmd")
        .fails(&["`validate_cmd` is not supported", "on the node"]);
}

#[test]
fn deprecations_give_no_warning() {
    let repo = Repo::puppet("deprecation(a, b) validate_string(a) notify { to_json(1): }");
    assert_eq!(repo.stdlib("8.5.0", "+deprecation +validate_string +to_json").warnings(), "");
}

#[test]
fn a_resource_is_ensured_once_unless_its_parameters_differ() {
    let repo = |last: &str| {
        let site = format!(
            "ensure_resources(user, {{a => {{uid => 1}}, b => undef}}, {{uid => 2}}) {last}"
        );
        Repo::puppet(&site).stdlib("9.4.1", "ensure_resource ensure_resources")
    };
    let users = repo("ensure_resource(user, [a], {uid => 1})").parameters_of_type("User");
    assert_eq!(users, json!({"a": {"uid": 1}, "b": {"uid": 2}}));
    repo("ensure_resource(user, b, {uid => 1})").fails(&["User[b]", "twice"]);
}

#[test]
fn each_release_has_its_own_word_for_an_installed_package() {
    for (version, name, expected) in [
        ("6.3.0", "ensure_packages", "present"),
        ("8.5.0", "+ensure_packages", "installed"),
        ("9.4.1", "+ensure_packages", "installed"),
    ] {
        let repo = Repo::puppet("ensure_packages([a]) ensure_packages(a, {ensure => present})");
        let packages = repo.stdlib(version, name).parameters_of_type("Package");
        assert_eq!(packages, json!({"a": {"ensure": expected}}), "{version}");
    }
    let declared = || Repo::puppet("package { a: ensure => present } ensure_packages(a)");
    declared().stdlib("9.4.1", "+ensure_packages").puppets_resources();
    declared().stdlib("8.5.0", "+ensure_packages").fails(&["Package[a]", "twice"]);
}

#[test]
fn an_ensured_resource_keeps_only_its_secret_parameters_secret() {
    let site = "ensure_resource(user, a, {password => Sensitive(b).unwrap, shell => '/c'})";
    let users = Repo::puppet(site).stdlib("9.4.1", "ensure_resource").parameters_of_type("User");
    assert_eq!(users, json!({"a": {"password": "[redacted]", "shell": "/c"}}));
}

#[test]
fn parameters_are_read_back_with_the_defaults_in_force() {
    let site = "File { mode => '0644' } file { '/a/': }
        notify { n: message => [getparam(File['/a'], mode), getparam('File[/b]', mode),
            defined_with_params(File['/a'], {mode => '0644', owner => undef}),
            defined_with_params(File, {mode => '0600'})] }";
    let repo = Repo::puppet(site).stdlib("9.4.1", "getparam defined_with_params");
    assert_eq!(shown(&repo), json!(["0644", "", true, false]));
}

#[test]
fn only_its_own_module_may_use_a_private_class() {
    let repo = |site| {
        Repo::puppet(site)
            .stdlib("9.4.1", "assert_private")
            .file("modules/web/manifests/init.pp", "class web { include web::inner }")
            .file("modules/web/manifests/inner.pp", "class web::inner { assert_private() }")
    };
    repo("include web").compile();
    repo("include web::inner").fails(&["the class `web::inner` is private"]);
}

#[test]
fn a_fact_is_read_by_its_exact_path() {
    let site = "notify { String([fact('os.release.major'), fact('disks.0.size')]): }";
    let compiled = Repo::puppet(site).stdlib("9.4.1", "+fact").try_compile().unwrap();
    assert_eq!(&*compiled.catalog.resources[0].title, "['12', undef]");
    let read = format!("{:?}", compiled.facts_read);
    assert!(read.contains(r#"whole: {["disks"], ["os", "release", "major"]}"#), "{read}");
}

#[test]
fn data_is_loaded_only_from_the_files_of_modules() {
    let repo = |expression| {
        showing(expression)
            .stdlib("9.4.1", "get_module_path load_module_metadata loadjson loadyaml")
            .file("modules/web/files/a.yaml", "a: &list [1]\nb: *list")
    };
    let found = repo(
        r#"[loadyaml("${get_module_path(web)}/files/a.yaml"),
            loadjson("${get_module_path(web)}/missing.json", 2),
            load_module_metadata(stdlib)['version']]"#,
    );
    assert_eq!(shown(&found), json!([{"a": [1], "b": [1]}, 2, "9.4.1"]));
    repo("loadyaml('/srv/a.yaml', {})").fails(&["only the files of modules"]);
    repo("loadjson('https://example.com/a.json', {})").fails(&["cannot read a URL"]);
}

#[test]
fn a_template_can_give_nil_to_a_function_of_the_old_api() {
    for (call, expected) in [("any2array([nil])", "[nil]"), ("any2bool([nil])", "false")] {
        let repo = showing(&format!("inline_template('<%= scope.function_{call}.inspect %>')"));
        assert_eq!(shown(&repo.stdlib("8.5.0", "any2array any2bool")), expected);
    }
}

#[test]
fn yaml_has_aliases_only_for_what_is_one_list_in_puppet() {
    for (data, expected) in [
        ("[1].with |$list| { [$list, $list] }", "---\n- &1\n  - 1\n- *1\n"),
        ("[a, b].map |$name| { {$name => []} }", "---\n- a: []\n- b: []\n"),
        ("lookup(repeated)", "---\n- - 1\n- - 1\n"),
        ("[lookup(one), lookup(one), lookup(other)]", "---\n- - 1\n- - 1\n- - 1\n"),
        ("[lookup('holder.k'), lookup(holder)]", "---\n- - 2\n- k:\n  - 2\n"),
    ] {
        let hiera = "repeated: [&list [1], *list]\none: *list\nother: *list\nholder: {k: [2]}";
        let repo = showing(&format!("to_yaml({data})")).data(hiera);
        assert_eq!(shown(&repo.stdlib("8.5.0", "+to_yaml")), expected, "{data}");
    }
}

#[test]
fn the_manual_lists_exactly_the_functions_that_cm_knows() {
    let page = include_str!("../../../../../docs/reference/puppet-functions.md");
    let lists = page.split("## Differences").next().unwrap();
    let mut listed = BTreeSet::new();
    for section in lists.split("\n#") {
        for name in section.split('`').skip(1).step_by(2) {
            listed.insert(name.to_owned());
            listed.extend(section.contains("the prefix").then(|| format!("stdlib::{name}")));
        }
    }
    // The evaluator's functions are the arms of a `match`, which only its source can list.
    let sources = [
        include_str!("../../../../lang-puppet/src/evaluate/functions/mod.rs"),
        include_str!("../../../../lang-puppet/src/evaluate/functions/stdlib/mod.rs"),
    ];
    let arms = sources.into_iter().flat_map(str::lines).filter_map(|line| line.split_once("\" =>"));
    let known = arms
        .flat_map(|(names, _)| names.split('"').skip(1).step_by(2))
        .chain(["template", "inline_template"])
        .chain(cm_puppet_functions::core_names())
        .chain(cm_puppet_functions::stdlib::names().map(|(name, _)| name));
    let known: BTreeSet<String> = known.map(str::to_owned).collect();
    assert_eq!(listed.symmetric_difference(&known).collect::<Vec<_>>(), Vec::<&String>::new());
}
