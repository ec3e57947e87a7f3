//! What a plan prints, and how it exits.

use super::{MANIFEST, Revisions, having};
use crate::support::Run;

#[test]
fn nodes_with_the_same_change_are_one_group() {
    let revisions = Revisions::new();
    revisions.edit("hieradata/common.yaml", "80", "8080").edit(MANIFEST, "0644", "0640");
    revisions.new.write(
        "hieradata/nodes/db1.yaml",
        "resources: {file: {/etc/motd: {content: \"hi\\e[2J\\n\"}}}\n",
    );
    insta::assert_snapshot!(revisions.plan(""), @r#"
    OLD -> .

    2 nodes: File[/etc/app.conf], then Service[app] restarts
      web1, web2
      ~ File[/etc/app.conf], then Service[app] restarts
          because of hieradata/common.yaml:2 (app::port)
          because of modules/app/manifests/init.yaml:12
            content:
            @@ -1,3 +1,3 @@
              host web1
      -       port 80
      +       port 8080
              log on
            mode: "0644" -> "0640"

    1 node: File[/etc/motd]
      db1
      + File[/etc/motd]
          because of hieradata/nodes/db1.yaml:1 (resources)
            content:
            @@ -0,0 +1 @@
      +       hi\u{1b}[2J

    3 nodes: 3 changed, 0 unchanged, 0 failed
    [exit 0]
    "#);
    insta::assert_snapshot!(revisions.plan("--markdown --node db*"), @r"
    ### cm plan

    <code>OLD</code> → <code>.</code>

    **1 node: 1 changed, 0 unchanged, 0 failed**

    <details open><summary><b>1 node</b>: <code>File[/etc/motd]</code></summary>

    ```diff
    # db1
    + File[/etc/motd]
        because of hieradata/nodes/db1.yaml:1 (resources)
          content:
          @@ -0,0 +1 @@
    +       hi\u{1b}[2J
    ```

    </details>
    [exit 0]
    ");
    revisions.plan("--detailed-exitcodes").exits(2);
    revisions.plan("--detailed-exitcodes --no-such-flag").exits(1);
}

#[test]
fn values_that_differ_between_nodes_are_variants_of_one_change() {
    let revisions = Revisions::new();
    revisions.edit("modules/app/templates/app.conf.j2", "host", "name");
    revisions
        .plan("")
        .says("2 nodes: File[/etc/app.conf]")
        .says("on web2:")
        .says("+       name web2");
    revisions.plan("--variants 1").says("and other values on 1 more node").never_says("name web2");
}

#[test]
fn nodes_that_would_stop_compiling_fail_the_plan() {
    let revisions = Revisions::new();
    revisions
        .plan("--detailed-exitcodes")
        .succeeds()
        .says("3 nodes: 0 changed, 3 unchanged, 0 failed");
    revisions.edit("hieradata/common.yaml", "80", "eighty");
    revisions
        .plan("")
        .exits(2)
        .says("2 nodes: would stop compiling")
        .says("hieradata/common.yaml:2");
    let plan = revisions.plan("--json --detailed-exitcodes").exits(4).json();
    assert_eq!(
        (having(&plan, "failed"), having(&plan, "unchanged")),
        (vec!["web1", "web2"], vec!["db1"])
    );

    revisions
        .old
        .write("hieradata/roles/db.yaml", "classes: [gone]")
        .write("hieradata/nodes/web2.yaml", "classes: [gone]");
    let mixed = revisions.plan("--detailed-exitcodes").exits(6);
    mixed.says("1 node: would compile again").says("1 node: would still not compile");
}

#[test]
fn a_change_of_order_or_of_a_tag_is_a_change() {
    let revisions = Revisions::new();
    let with = |resources: &str| format!("resources: [{resources}]");
    revisions.old.write("modules/db/manifests/init.yaml", with("{package: a}, {package: b}"));
    revisions
        .new
        .write("modules/db/manifests/init.yaml", with("{package: b}, {package: a, tag: x}"));
    revisions
        .plan("")
        .says(r#"order: "after Package[a]" -> "before Package[a]""#)
        .says(r#"tag: [] -> ["x"]"#);
}

#[test]
fn a_changed_secret_shows_as_changed_and_no_more() {
    const SECRETS: &str = "hieradata/secrets.eyaml";
    let revisions = Revisions::new();
    revisions.new.cm("secret keygen").run().succeeds();
    let encrypt = |plain: &str| {
        revisions
            .new
            .cm(&format!("secret encrypt --label app::banner {plain}"))
            .run()
            .succeeds()
            .stdout
    };
    // Only the new revision's directory has the keys.
    revisions.old.write(SECRETS, encrypt("canary-old"));
    revisions.new.write(SECRETS, encrypt("canary-old"));
    revisions.plan("--detailed-exitcodes").succeeds();
    revisions.plan("--detailed-exitcodes --without-keys").exits(2);

    revisions.new.write(SECRETS, encrypt("canary-new"));
    revisions.old.write("hieradata/nodes/web1.yaml", "app::password: canary-plain-old");
    revisions.new.write("hieradata/nodes/web1.yaml", "app::password: canary-plain-new");
    // In the old revision this value was not encrypted.
    revisions.old.write("hieradata/nodes/web2.yaml", "app::banner: canary-clear");
    for flags in ["", "--json", "--markdown", "--without-keys"] {
        let plan = revisions.plan(flags).succeeds().never_says("canary").never_says("PKCS7");
        plan.says("/etc/banner").says("/etc/password").says(SECRETS).says("secret");
    }
    revisions
        .plan("")
        .says("because of hieradata/nodes/web1.yaml:1 (app::password)")
        .says("content: changed (secret)");
}

#[test]
fn a_file_with_show_diff_false_shows_none() {
    let revisions = Revisions::new();
    revisions.edit(MANIFEST, "mode:", "show_diff: false\n    mode:").edit(
        "hieradata/common.yaml",
        "80",
        "8080",
    );
    revisions.plan("").says("content: not shown").never_says("port 8080");
}

#[test]
fn a_terminal_gets_a_progress_bar() {
    let revisions = Revisions::new();
    let command = revisions.command("");
    let words = [command.get_program()].into_iter().chain(command.get_args());
    let line: Vec<_> = words.map(|word| format!("'{}'", word.display())).collect();
    let mut script = std::process::Command::new("script");
    script.args(["-qec", &line.join(" "), "/dev/null"]).env("TERM", "xterm").env_remove("NO_COLOR");
    script.current_dir(revisions.new.path()).run().succeeds().says("/3 nodes");
    assert_eq!(revisions.plan("").stderr, "");
}

#[test]
fn bad_input_is_an_error_and_never_an_empty_plan() {
    let revisions = Revisions::new();
    revisions.plan("--node mail*").exits(2).says("no node matches `mail*`");
    revisions
        .plan("--revision nowhere --detailed-exitcodes")
        .exits(1)
        .says("`nowhere` is not a directory");
    revisions
        .new
        .cm("plan --against . --facts-dir modules")
        .run()
        .exits(2)
        .says("holds no NODE.json");
    std::fs::write(revisions.new.root().join("web3.json"), "[1]").unwrap();
    assert_eq!(revisions.plan("--json").exits(2).says("web3.json must hold a hash").stdout, "");
}
