//! `cm lookup` in a repo whose main manifest sets the hierarchy's variables.

use super::site;
use crate::support::{Output, Repo, Run};

fn repo() -> Repo {
    let repo = site(
        r#"$dc = $facts['place'].downcase
node /^web/ {
  include broken
  $role = 'web'
}
node default { $role = fail('no role') }"#,
    );
    let levels = ["roles/%{role}", "dcs/%{::dc}", "common"]
        .map(|it| format!("{{name: '{it}', path: '{it}.yaml'}}"));
    repo.write("hiera.yaml", format!("{{version: 5, hierarchy: [{}]}}", levels.join(", ")))
        .write("environment.conf", "modulepath = site-modules/own")
        .write("facts.json", r#"{"place": "AMS", "role": "db"}"#)
        .write("data/roles/web.yaml", "app::port: 1")
        .write("data/dcs/ams.yaml", "app::port: 2\napp::password: hunter2\napp::token: hunter2")
        .write(
            "site-modules/own/app/hiera.yaml",
            "{version: 5, hierarchy: [{name: own, path: common.yaml}]}",
        )
        .write("site-modules/own/app/data/common.yaml", "app::user: www")
        .write(
            "site-modules/own/kinds/types/secret.pp",
            "type Kinds::Secret = Variant[String, Sensitive[String]]",
        )
        .write(
            "site-modules/own/app/manifests/init.pp",
            "class app($port, $user, Optional[Sensitive] $password, Kinds::Secret $token) { }",
        );
    repo
}

fn look_up(repo: &Repo, arguments: &str) -> Output {
    repo.cm(&format!("lookup {arguments} --facts facts.json --render-as s")).run().succeeds()
}

#[test]
fn variables_of_the_top_scope_and_of_the_node_choose_the_levels() {
    let repo = repo();
    let web = look_up(&repo, "app::port --node web1");
    assert_eq!((&*web.stdout, &*web.stderr), ("1\n", ""));
    let other = look_up(&repo, "app::port --node db1").says("no role").says("may not be set");
    assert_eq!(other.stdout, "2\n");
    look_up(&repo, "app::user --node web1 --explain")
        .says("data/roles/web.yaml")
        .says("own (module app)")
        .says("site-modules/own/app/data/common.yaml:1");
}

#[test]
fn the_key_of_a_sensitive_parameter_is_redacted() {
    let repo = repo();
    for key in ["app::password", "app::token"] {
        look_up(&repo, &format!("{key} --node web1 --explain"))
            .says("[redacted]")
            .never_says("hunter2");
        look_up(&repo, &format!("{key} --node web1 --show-secrets")).says("hunter2");
    }
}
