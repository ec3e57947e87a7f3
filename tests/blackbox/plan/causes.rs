//! Each change is tied to its own lines, also among other edits.

use super::{MANIFEST, Revisions, having};

const COMMON: &str = "hieradata/common.yaml";

#[test]
fn edits_of_one_data_file_go_each_to_its_own_resource() {
    let revisions = Revisions::new();
    revisions.edit(COMMON, "Example", "Other").edit(COMMON, "80", "81").edit(
        COMMON,
        "/srv/blog }",
        "/srv/news }\n  wiki: { root: /w }\nunused: 1",
    );
    assert_eq!(
        revisions.causes(),
        [
            "File[/etc/app.conf] <- hieradata/common.yaml:2 changed",
            "File[/etc/banner] <- hieradata/common.yaml:1 changed",
            "File[/etc/sites/blog] <- hieradata/common.yaml:6 changed",
            "File[/etc/sites/wiki] <- hieradata/common.yaml:7 changed",
        ]
    );
}

#[test]
fn a_template_a_manifest_and_a_let_are_causes() {
    let revisions = Revisions::new();
    revisions
        .edit("modules/app/templates/app.conf.j2", "log on", "log off")
        .edit(MANIFEST, "content: \"{{ banner }}\"", "content: \"{{ address }}\"")
        .edit(MANIFEST, "}}:{{", "}}/{{")
        .edit(MANIFEST, "running", "running\n    enable: true")
        .edit("modules/db/manifests/init.yaml", "postgresql", "mariadb");
    assert_eq!(
        revisions.causes(),
        [
            "File[/etc/app.conf] <- modules/app/templates/app.conf.j2:3 changed",
            "File[/etc/banner] <- modules/app/manifests/init.yaml:8 changed, modules/app/manifests/init.yaml:15 changed",
            "Service[app] <- modules/app/manifests/init.yaml:25 added",
            "Package[mariadb] <- modules/db/manifests/init.yaml:2 changed",
            "Package[postgresql] <- modules/db/manifests/init.yaml:2 removed",
        ]
    );
}

#[test]
fn a_removed_line_and_a_new_file_are_causes() {
    let revisions = Revisions::new();
    revisions.edit("hieradata/roles/web.yaml", "app::debug: false\n", "");
    assert_eq!(revisions.causes(), ["Package[gdb] <- hieradata/roles/web.yaml:2 removed"]);
    revisions.new.write("hieradata/nodes/web2.yaml", "# Mine.\napp::port: 8080\n");
    assert_eq!(
        revisions.causes(),
        [
            "Package[gdb] <- hieradata/roles/web.yaml:2 removed",
            "File[/etc/app.conf] <- hieradata/nodes/web2.yaml:2 added",
        ]
    );
}

#[test]
fn a_class_an_edge_and_the_hierarchy_are_causes() {
    let revisions = Revisions::new();
    revisions
        .edit("hieradata/roles/web.yaml", "[app]", "[app, db]")
        .edit(MANIFEST, "notify:", "reload:");
    assert_eq!(
        revisions.causes(),
        [
            "Class[db] <- hieradata/roles/web.yaml:1 changed",
            "Service[app] <- modules/app/manifests/init.yaml:13 changed",
            "Package[postgresql] <- hieradata/roles/web.yaml:1 changed",
        ]
    );

    let revisions = Revisions::new();
    revisions.both("hieradata/hosts/web1.yaml", "app::port: 1\n").edit(
        "hiera.yaml",
        "nodes/",
        "hosts/",
    );
    assert_eq!(revisions.causes(), ["File[/etc/app.conf] <- hiera.yaml:4 changed"]);
}

#[test]
fn a_fragment_a_large_file_and_an_imported_macro_are_causes() {
    let revisions = Revisions::new();
    let manifest = "resources:\n  - concat: /etc/all\n  - { fragment: a, target: /etc/all, content: one }\n  \
                    - { file: /etc/large, source: large }\n  - { file: /etc/db, template: db }\n";
    revisions
        .both("modules/db/manifests/init.yaml", manifest)
        .both("modules/db/files/large", &("filler\n".repeat(5000) + "end\n"))
        .both("modules/db/templates/db", "{% import 'lib:macros' as lib %}{{ lib.word() }}")
        .both("modules/lib/templates/macros", "\n{% macro word() %}old{% endmacro %}\n");
    revisions.edit("modules/lib/templates/macros", "old", "new");
    assert_eq!(revisions.causes(), ["File[/etc/db] <- modules/lib/templates/macros:2 changed"]);
    revisions.edit("modules/db/files/large", "end", "finish").edit(
        "modules/db/manifests/init.yaml",
        "one",
        "two",
    );
    let mut causes = revisions.causes();
    causes.sort();
    assert_eq!(
        causes,
        [
            "File[/etc/all] <- modules/db/manifests/init.yaml:3 changed",
            "File[/etc/db] <- modules/lib/templates/macros:2 changed",
            "File[/etc/large] <- modules/db/files/large:5001 changed",
        ]
    );
    revisions.plan("").says("+       finish");
}

#[test]
fn only_a_node_that_uses_no_edited_file_is_compiled_once() {
    let with = |edit: &dyn Fn(&Revisions)| {
        let revisions = Revisions::new();
        edit(&revisions);
        let plan = revisions.plan("--json").json();
        format!(
            "{} untouched, changed: {}",
            plan["summary"]["untouched"],
            having(&plan, "changed").join(" ")
        )
    };
    assert_eq!(with(&|_| {}), "3 untouched, changed: ");
    assert_eq!(
        with(&|it| _ = it.edit(MANIFEST, "params:", "\n\nparams:")),
        "1 untouched, changed: "
    );
    assert_eq!(
        with(&|it| _ = it.old.write("hieradata/nodes/web1.yaml", "app::port: 1")),
        "2 untouched, changed: web1"
    );
    assert_eq!(
        with(&|it| _ = it.new.write("templates/app/app.conf.j2", "own")),
        "1 untouched, changed: web1 web2"
    );
    assert_eq!(
        with(&|it| _ = it.new.write("site.yaml", "classes: [db]")),
        "0 untouched, changed: web1 web2"
    );
    let globbed = |it: &Revisions| {
        it.both(
            "hiera.yaml",
            &super::HIERA.replace("path: 'nodes/%{trusted.certname}.yaml'", "glob: 'extra/*.yaml'"),
        );
        it.old.write("hieradata/extra/gone.yaml", "app::port: 1");
    };
    assert_eq!(with(&globbed), "0 untouched, changed: web1 web2");
}

#[test]
fn a_script_types_attribute_and_its_program_are_causes() {
    let revisions = Revisions::new();
    let manifest = "modules/db/manifests/init.yaml";
    revisions
        .both(manifest, "resources:\n  - db::table: users\n    rows: 1\n")
        .both("modules/db/types/table.yaml", "protocol: 1\nparams:\n  rows: { type: Integer }\n")
        .both("modules/db/types/table", "#!/bin/sh\necho old\n");
    revisions.edit("modules/db/types/table", "old", "new").edit(manifest, "1", "2");
    assert_eq!(
        revisions.causes(),
        [
            "Db::Table[users] <- modules/db/manifests/init.yaml:3 changed, modules/db/types/table:2 changed"
        ]
    );
    revisions.plan("").says("rows: 1 -> 2").says("+       echo new");
}
