//! One compile for both languages.

use serde_json::json;

use super::Repo;

impl Repo {
    fn pp(self, name: &str, text: &str) -> Self {
        let (module, path) = name.split_once("::").unwrap_or((name, "init"));
        self.file(&format!("modules/{module}/manifests/{path}.pp"), text)
    }

    /// A repo with a site.yaml that asks for its main manifest.
    fn mixed(site: &str) -> Self {
        Self::puppet(site).file("site.yaml", "puppet: {}")
    }
}

#[test]
fn a_yaml_role_includes_declares_orders_and_reads_puppet_code() {
    let repo = Repo::of(
        r#"
  - { notice: last, require: ["Class[web]", "Web::Site[b]"] }
  - { class: web, port: 8080, mode: 0644 }
  - { web::site: b, root: /b }
  - notice: "{{ params('web').port }} {{ params('web').url }} {{ params('web').mode }}""#,
    )
    .pp("web", r#"class web(Integer $port, String $mode, $host = 'none') { $url = "${host}:${port}" web::site { 'a': root => '/a' } }"#)
    .pp("web::site", "define web::site(String $root) { notify { \"${title} in ${root}\": } }")
    .data("web::host: from-data");
    assert_eq!(
        repo.order(),
        "Notice[8080 from-data:8080 0644] Notice[a in /a] Notice[b in /b] Notice[last]"
    );
}

#[test]
fn puppet_code_includes_declares_orders_and_reads_yaml_modules() {
    let site = r#"
        notify { 'first': require => [Class['db'], Db::User['a']] }
        class { 'db': port => 5433 }
        @db::user { ['a', 'unused']: role => 'reader' }
        Db::User <| title == 'a' |> { role => 'admin' }
        notify { "port ${db::port}": }
        notify { 'early': } -> File['/etc/db']
        notify { "${defined(File['/etc/db'])} ${defined(File['/no'])} ${defined('db::user')}": }"#;
    let repo = Repo::mixed(site)
        .manifest("db", "{ params: { port: { type: Port } }, resources: [{ file: /etc/db }] }")
        .manifest("db::user", "{ kind: define, params: { role: {} }, resources: [{ notice: '{{ title }} is {{ role }}' }] }");
    assert_eq!(
        repo.order(),
        "Notice[port 5433] Notice[early] File[/etc/db] Notice[true false true] Notice[a is admin] Notice[first]"
    );
}

#[test]
fn yaml_gives_health_and_a_rollout_to_a_service_that_puppet_code_declares() {
    let service = "\n  - { service: web, health: { tcp: 'localhost:80' }, rollout: { group: web, members: [web1.example.com] } }";
    for entries in [format!("{service}\n  - include: web"), format!("\n  - include: web{service}")]
    {
        let repo =
            Repo::of(&entries).pp("web", "class web { service { 'web': ensure => running } }");
        let attributes = repo.attributes();
        assert_eq!(attributes.as_array().unwrap().len(), 1);
        assert_eq!(
            (&attributes[0]["ensure"], &attributes[0]["rollout"]["group"]),
            (&json!("running"), &json!("web"))
        );
    }
}

#[test]
fn a_class_that_exists_in_both_languages_is_the_yaml_one() {
    let repo = Repo::mixed("include both")
        .pp("both", "class both { notify { 'puppet': } }")
        .manifest("both", "resources: [{ notice: yaml }]");
    assert_eq!(repo.order(), "Notice[yaml]");
}

#[test]
fn a_class_is_evaluated_once_whichever_language_asks_first() {
    let repo = Repo::mixed("include a, c\nnode default { include b }")
        .file("site.yaml", "{ puppet: {}, classes: [c, b] }")
        .pp("a", "class a { include b }")
        .manifest("b", "resources: [{ include: [a, c] }, { notice: b }]")
        .pp("c", "class c { notify { 'c': } }");
    assert_eq!(repo.order(), "Notice[c] Notice[b]");
    assert_eq!(repo.compile().classes, ["a", "b", "c"].map(Into::into));
}

#[test]
fn a_yaml_class_is_in_the_main_stage() {
    let site = "stage { 'pre': before => Stage['main'] }\ninclude y\nclass early { notify { 'early': } }\nclass { 'early': stage => 'pre' }";
    let repo = Repo::mixed(site)
        .manifest("y", "resources: [{ include: 'y::inner' }, { notice: y }]")
        .manifest("y::inner", "resources: [{ notice: inner }]");
    assert_eq!(repo.order(), "Notice[early] Notice[inner] Notice[y]");
}

#[test]
fn order_passes_through_an_empty_class_inside_another() {
    let site = "
        class empty {}
        class outer { contain empty\n notify { 'inside': } }
        notify { 'last': require => Class['empty'] }
        include outer
        notify { 'first': before => Class['outer'] }";
    assert_eq!(Repo::puppet(site).order(), "Notice[first] Notice[last] Notice[inside]");
}

#[test]
fn a_variable_of_the_main_manifest_drives_the_lookups_of_yaml() {
    let repo = Repo::mixed("$tier = 'gold'\ninclude y")
        .file("hiera.yaml", "{ version: 5, hierarchy: [{ name: tier, path: '%{::tier}.yaml' }] }")
        .file("data/gold.yaml", "y::size: large")
        .manifest("y", "{ params: { size: {} }, resources: [{ notice: '{{ size }}' }] }");
    assert_eq!(repo.order(), "Notice[large]");
}

#[test]
fn a_fact_stands_in_for_no_variable_of_the_site_in_puppet_code() {
    let repo = Repo::puppet(r#"notify { "[${role}] [${facts['role']}] ${clientcert}": }"#)
        .file("site.yaml", "{ puppet: {}, nodes: [{ match: ^db, variables: { role: db } }] }");
    assert_eq!(repo.order(), "Notice[[] [faked] web1.example.com]");
}

#[test]
fn what_a_fact_says_is_never_interpolated_by_way_of_a_variable() {
    let repo = Repo::puppet("$claim = \"%{lookup('secret')}\"\nnotify { lookup('greeting'): }")
        .data("{ secret: hunter2, greeting: 'hello %{claim}' }");
    assert_eq!(repo.order(), "Notice[hello %{lookup('secret')}]");
}

#[test]
fn a_repo_of_yaml_that_keeps_its_old_puppet_files_compiles_as_before() {
    let repo = Repo::of(" [{ notice: yaml }]")
        .pp("app", "class app { broken")
        .file("manifests/site.pp", "fail('evaluated')")
        .file("environment.conf", "modulepath = site:modules:/etc/elsewhere")
        .file("site/app/manifests/init.pp", "class app { fail('evaluated') }")
        .data("resources: { notice: { data: {} } }");
    assert_eq!(repo.order(), "Notice[yaml] Notice[data]");
    assert!(repo.warnings().contains("add `puppet: {}` to site.yaml"));
}

#[test]
fn a_main_manifest_makes_classes_and_resources_ordinary_keys() {
    let repo = Repo::puppet("notify { lookup('classes'): }").data("{ classes: [a], resources: 1 }");
    assert_eq!(repo.order(), "Notice[a]");
}

#[test]
fn a_strict_site_gets_the_errors_of_puppet_8() {
    for (site, error) in [
        ("notify { \"a${nope}\": }", "`$nope` is not set"),
        ("notify { \"${'1' + 1}\": }", "site.pp:1"),
    ] {
        assert_eq!(Repo::puppet(site).compile().resources.len(), 1);
        Repo::puppet(site).file("site.yaml", "puppet: { strict: true }").fails(&[error]);
    }
}

#[test]
fn a_passed_reference_is_an_instance_of_its_type() {
    let site = |given| {
        format!("define d(Type[Notify] $it) {{}} notify {{ 'a': }} d {{ 'x': it => {given} }}")
    };
    assert_eq!(Repo::puppet(&site("Notify['a']")).order(), "Notice[a]");
    Repo::puppet(&site("Class['main']")).fails(&["must be of the type"]);
}

#[test]
fn automatic_lookup_sees_puppets_settings_and_the_callers_title() {
    let repo = Repo::puppet("class a($p) { notify { $p: } } node default { include a }");
    let repo = repo.data("a::p: '%{settings::environment} %{title}'");
    assert_eq!(repo.order(), "Notice[production default]");
}

#[test]
fn yaml_adds_to_a_service_by_its_title_and_has_the_say_on_making_a_file() {
    let site = "include m service { 'httpd': name => 'apache2', ensure => running }
        file { '/a': mode => '0600'; '/b': ensure => directory }";
    let yaml = "resources: [{ service: httpd, health: { tcp: 80 } }, { file: /a, content: x }]";
    let repo = Repo::puppet(site).file("site.yaml", "puppet: {}");
    let repo = repo.file("modules/m/manifests/init.yaml", yaml);
    assert_eq!(repo.order(), "File[/a] Service[apache2] File[/b]");
    let attributes = repo.attributes();
    assert_eq!(
        (&attributes[1]["ensure"], &attributes[1]["health"]["tcp"]),
        (&json!("running"), &json!("80"))
    );
    assert_eq!(attributes[0], json!({"content": "x", "mode": "0600"}));
    assert_eq!(attributes[2], json!({"ensure": "directory", "replace_link": true}));
}

#[test]
fn the_module_path_of_a_repos_past_brings_in_no_files_and_no_data() {
    let repo = Repo::of(
        "\n  - { file: /a, source: 'assets:motd' }\n  - { notice: \"{{ lookup('old::k', default='new') }}\" }",
    );
    let repo = repo.file("modules/assets/files/motd", "new");
    let before = repo.compile().resources;
    let repo = repo
        .file("environment.conf", "modulepath = site:modules")
        .file("site/assets/files/motd", "old")
        .file("site/old/hiera.yaml", "{version: 5, hierarchy: [{name: a, path: a.yaml}]}")
        .file("site/old/data/a.yaml", "old::k: old");
    assert_eq!(repo.compile().resources, before);
    assert_eq!(
        repo.file("site.yaml", "{puppet: {}, classes: [app]}").order(),
        "File[/a] Notice[old]"
    );
}

#[test]
fn a_service_that_yaml_declares_again_keeps_the_relationships_of_its_class() {
    let site = "class config { file { '/a': content => '' } } class service { service { 's': } }
        include guard, config, service
        Class['config'] ~> Class['service'] -> notify { 'last': }";
    let repo = Repo::puppet(site).file("site.yaml", "puppet: {}");
    let plain = repo.file("modules/guard/manifests/init.yaml", "resources: []");
    let (order, edges) = (plain.order(), plain.edges());
    assert!(edges.contains(&"/a -Restart-> s".to_owned()), "{edges:?}");
    let yaml = "resources: [{ service: s, health: { tcp: 80 } }]";
    let guarded = plain.file("modules/guard/manifests/init.yaml", yaml);
    assert_eq!((guarded.order(), guarded.edges()), (order, edges));
    assert!(guarded.compile().resources[1].has_tag("service"));
    assert_eq!(guarded.compile().resources[1].class.as_deref(), Some("service"));
}

#[test]
fn a_service_is_not_taken_for_another_whose_title_is_its_name() {
    let site = "service { db: name => 'mysql.service' } service { mysql: name => mariadb }";
    assert_eq!(Repo::puppet(site).order(), "Service[mysql] Service[mariadb]");
}

#[test]
fn a_host_of_both_languages_cannot_have_two_addresses_in_one_file() {
    let repo = Repo::mixed("include m host { db: ip => '127.0.0.2' }");
    let repo = repo.file("modules/m/manifests/init.yaml", "resources: [{ host: db, ip: '::2' }]");
    repo.fails(&["Host[db] is declared twice, with a different `ip`"]);
}

#[test]
fn a_host_that_is_declared_again_without_its_target_stays_in_that_file() {
    let repo = Repo::of(
        "\n  - { host: db, ip: 127.0.0.2, target: /h }\n  - { host: db, ip: 127.0.0.2, comment: c }",
    );
    assert_eq!(repo.attributes(), json!([{"ip": "127.0.0.2", "comment": "c", "target": "/h"}]));
}

#[test]
fn a_main_manifest_that_is_named_but_has_no_code_gets_a_warning() {
    let repo = Repo::puppet("notify { site: }").file("modules/m/examples/a.pp", "notify { a: }");
    let repo = repo.file("environment.conf", "manifest =");
    assert_eq!(repo.order(), "Notice[site]");
    let warnings = repo.file("environment.conf", "manifest = $environment.pp").warnings();
    assert!(warnings.contains("is $environment.pp, which has no code"), "{warnings}");
}
