//! What `cm validate` says about data.

use super::site;
use crate::support::{Repo, Run};

#[test]
fn every_broken_file_and_token_is_reported_at_once() {
    let repo = site(
        "a: \"%{lokup('b')}\"\nb: \"x%{alias('a')}\"\nc: { on: 1 }\n\
         lookup_options: { a: { merge: depe }, b: { convert_to: Sensitiv } }\n",
    );
    repo.write("data/roles/db.yaml", "a: [\n").write("data/nodes/x.yaml", "a:\n\tb: 1\n");
    repo.write("data/unused/y.yaml", "[");
    let mut output = repo.cm("validate").run().exits(2).says("7 errors").never_says("unused");
    for said in [
        "did you mean `lookup`?",
        "`alias` must be the whole string",
        "a key must be text or a number",
        "did you mean `deep`?",
        "did you mean `Sensitive`?",
        "data/roles/db.yaml:2",
        "data/nodes/x.yaml:2",
    ] {
        output = output.says(said);
    }
}

#[test]
fn a_mistake_in_hiera_yaml_has_its_line() {
    let repo = site("");
    repo.write("hiera.yaml", "version: 5\nhierarchy:\n  - name: a\n    pth: a.yaml\n");
    repo.cm("validate").run().exits(2).says("hiera.yaml:4:5").says("did you mean `path`?");
    repo.write("hiera.yaml", ":backends: [yaml]\n:hierarchy: [common]\n");
    repo.cm("validate").run().exits(2).says("version 3").says("write `version: 5`");
}

#[test]
fn surprising_scalars_are_warned_of() {
    let repo = site("a: [NO, 0644, 12:30, 1.10]\nb: 80,443\nfine: [no, 644, '0644', 1.5, true]\n");
    let mut output = repo.cm("validate").run().succeeds().says("5 warnings");
    for said in [
        "`NO` as the boolean false",
        "`0644` as the integer 420",
        "`12:30` as the integer 45000",
        "`1.10` as the float 1.1",
        "`80,443` as the integer 80443",
    ] {
        output = output.says(said);
    }
    let repo = site("lookup_options: { pin: { convert_to: Sensitive } }\npin: 0777\n");
    repo.cm("validate").run().says("this secret as an integer").never_says("777").never_says("511");
}

#[test]
fn untidy_data_only_warns() {
    let repo = site(
        "a: 1\na: 2\nservers: []\nb: \"%{lookup('server')} %{trusted.certnam} %{ntp::x}\"\n\
         c: ENC[PKCS7,AAAA]\nlookup_options: { a: deep, b: { merg: deep } }\n",
    );
    repo.write("data/roles/web.yaml", "just text\n");
    repo.write("data/roles/db.yaml", "a:\n\u{a0}\u{a0}b: 1\n");
    let mut output = repo.cm("validate").run().succeeds().says("9 warnings");
    for said in [
        "a no-break space",
        "`a` is repeated",
        "did you mean `servers`?",
        "did you mean `certname`?",
        "use `%{lookup('ntp::x')}`",
        "stays encrypted",
        "it is not a hash",
        "did you mean `merge`?",
        "this file is a string",
    ] {
        output = output.says(said);
    }
}

#[test]
fn a_level_with_secrets_should_not_be_chosen_by_a_fact() {
    let repo = site("lookup_options: { pw: { convert_to: Sensitive } }\npw: x\n");
    repo.write("data/nodes/db1.yaml", "pw: x\n").write("data/roles/db.yaml", "port: 1\n");
    repo.cm("validate").run().succeeds().says("0 warnings");
    repo.write("data/roles/db.yaml", "pw: x\n").write("data/roles/web.yaml", "pw: x\n");
    let output = repo.cm("validate").run().succeeds().says("1 warning");
    output.says("chosen by the fact `role`").says("hiera.yaml:4");
    repo.write("site.yaml", "nodes: [{ match: '^db', variables: { role: db } }]\n");
    repo.cm("validate").run().succeeds().says("0 warnings");
}

#[test]
fn with_facts_it_finds_empty_variables_and_unread_data() {
    let repo = Repo::with("- notice: \"{{ lookup('motd') }}\"");
    repo.write("hieradata/common.yaml", "classes: [site]\nmotd: in %{facts.rack}\nmodt: 1\n");
    repo.write("hieradata/nodes/gone.yaml", "motd: a\nother: b\n");
    repo.write("../facts/web1.json", "{}").write("../facts/web2.json", r#"{"rack": "r1"}"#);
    let output = repo.cm("validate --facts-dir ../facts").run().succeeds().says("3 warnings");
    output
        .says("the variable `facts.rack` is not set")
        .says("no node reads this `modt`")
        .says("no node reads any of the 2 keys of hieradata/nodes/gone.yaml");
}

#[test]
fn resources_in_a_manifests_form_are_pointed_out_with_the_form_of_data() {
    let repo = Repo::with("[]");
    for data in ["resources: [{ notice: a }]", "resources: { notice: [a] }"] {
        repo.write("hieradata/common.yaml", data);
        repo.cm("validate").run().succeeds().says("but is a list").says("in data, write");
        repo.apply("").exits(1).says("but is a list").says("in data, write");
    }
}

#[test]
fn puppets_templates_are_not_taken_for_broken_ones() {
    let repo = Repo::with("[]");
    repo.write("modules/site/templates/a.erb", "${#a}").write("modules/site/templates/b.epp", "{{");
    repo.cm("validate").run().succeeds();
    repo.write("modules/site/templates/c.j2", "{{").cm("validate").run().exits(2).says("c.j2");
}
