//! `cm lookup --explain`.

use serde_json::json;

use super::{lookup, site};

#[test]
fn each_leaf_has_its_line_and_what_it_overrode() {
    let repo = site(
        "lookup_options:\n  db::settings: { merge: { strategy: deep, knockout_prefix: '--' } }\n\
         db::settings:\n  port: 5432\n  admins: [ann, bob]\ndomain: example.com\n",
    );
    repo.write(
        "data/roles/web.yaml",
        "db::settings:\n  port: 6432\n  admins: [--bob, eve]\n  host: db.%{lookup('domain')}\n",
    );
    repo.write("modules/db/hiera.yaml", "version: 5\n");
    repo.write("modules/db/data/common.yaml", "db::settings: { port: 1, tls: true }\n");
    insta::assert_snapshot!(lookup(&repo, "db::settings --explain"), @r#"
    Looking up db::settings: merge deep, knockout_prefix "--" (lookup_options at data/common.yaml:2)

    LEVEL               FILE                              RESULT
    node                data/nodes/web1.example.com.yaml  no such file
    role                data/roles/web.yaml               found on line 1
    common              data/common.yaml                  found on line 3
    Common (module db)  modules/db/data/common.yaml       found on line 1

    KEY                            VALUE             FROM
    db::settings.port              6432              data/roles/web.yaml:2
      overrides                    5432              data/common.yaml:4
      overrides                    1                 modules/db/data/common.yaml:1
    db::settings.tls               true              modules/db/data/common.yaml:1
    db::settings.admins.0          "ann"             data/common.yaml:5
    db::settings.admins.1          "eve"             data/roles/web.yaml:3
    db::settings.admins (dropped)  "--bob"           data/roles/web.yaml:3
    db::settings.admins (dropped)  "bob"             data/common.yaml:5
    db::settings.host              "db.example.com"  data/roles/web.yaml:4

    INTERPOLATED  FROM
    domain        data/common.yaml:6

    port: 6432
    tls: true
    admins:
      - ann
      - eve
    host: db.example.com
    [exit 0]
    "#);
    let output = lookup(&repo, "db::settings.port --explain --render-as json").says("overrides");
    assert_eq!(output.json(), json!(6432));
}

#[test]
fn a_key_that_is_not_found_shows_every_level() {
    insta::assert_snapshot!(lookup(&site("a: 1\n"), "missing --explain"), @"
    Looking up missing: the first value found wins

    LEVEL   FILE                              RESULT
    node    data/nodes/web1.example.com.yaml  no such file
    role    data/roles/web.yaml               no such file
    common  data/common.yaml                  not in it

    [stderr] error: `missing` is not found
    [exit 1]
    ");
}

#[test]
fn what_a_secret_overrode_is_secret_too() {
    let repo = site(
        "lookup_options: { db: { merge: deep, convert_to: Sensitive } }\ndb: { pw: canary1 }\n",
    );
    repo.write("data/roles/web.yaml", "db: { pw: canary2 }\n");
    lookup(&repo, "db --explain").succeeds().never_says("canary");
    lookup(&repo, "db.pw --explain").succeeds().says("overrides").never_says("canary");
    lookup(&repo, "db --explain --show-secrets").says("canary1").says("canary2");
}
