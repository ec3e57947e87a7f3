//! What starts a deploy, what refuses one, and going back.

use std::sync::atomic::{AtomicBool, Ordering};

use super::{Origin, environment};
use crate::support::{Connection, Repo, Run, Server, eventually};

const NO_FACTS: &str = r#"{"facts": {}}"#;

#[test]
fn a_revision_that_is_not_valid_is_refused_and_the_last_good_one_serves_on() {
    let origin = Origin::greeting("good");
    let good = origin.git("rev-parse HEAD");
    let mut server = origin.serve("");
    let agent = server.agent("web1");
    let bad = origin.greet("main", "[");
    let staging = origin.greet("staging", "staging");

    let refusal = server.cm("deploy").run().exits(2).says("hieradata/common.yaml:");
    refusal.says(&format!("{} is still served", &good[..12])).says("staging is now at");
    server.restart();
    assert_eq!(origin.motd(&agent, ""), "good");
    assert_eq!(server.reports("web1")[0]["revision"], good);
    assert_eq!(environment(&server, "production")["refused"]["revision"], bad);
    assert_eq!(environment(&server, "staging")["revision"], staging);
    server.cm("environments").run().says(&format!("{} failed: ", &bad[..12]));

    origin.greet("main", "mended");
    server.deploy();
    assert_eq!(origin.motd(&agent, ""), "mended");
    server.cm("environments").run().never_says("failed");
}

#[test]
fn each_compile_sees_one_revision_and_concurrent_deploys_end_on_the_newest() {
    let repo = Repo::with("- { file: $ROOT/motd, template: motd }");
    let write = |repo: &Repo, number: usize| {
        repo.write("hieradata/common.yaml", super::data(&number.to_string()))
            .write("modules/site/templates/motd", format!("{number} {{{{ lookup('greeting') }}}}"));
    };
    write(&repo, 0);
    let origin = Origin::of(repo);
    let server = origin.serve("");
    let agent = server.agent("web1");
    let (mut commits, done) = (vec![origin.git("rev-parse HEAD")], AtomicBool::new(false));
    let catalogs = std::thread::scope(|scope| {
        let asking = scope.spawn(|| {
            let (mut connection, mut catalogs) = (Connection::of(&agent, &server), Vec::new());
            loop {
                let is_last = done.load(Ordering::SeqCst);
                catalogs.push(connection.ask("POST /v1/catalog", NO_FACTS).json());
                if is_last {
                    return catalogs;
                }
            }
        });
        let deploys: Vec<_> = (1..=5)
            .map(|number| {
                commits.push(origin.on("main", |repo| write(repo, number)));
                scope.spawn(|| server.deploy())
            })
            .collect();
        let results: Vec<_> = deploys.into_iter().map(|deploy| deploy.join()).collect();
        done.store(true, Ordering::SeqCst);
        results.into_iter().for_each(Result::unwrap);
        asking.join().unwrap()
    });
    let number = |catalog: &serde_json::Value| {
        commits.iter().position(|it| catalog["revision"] == **it).unwrap()
    };
    for catalog in &catalogs {
        assert_eq!(
            catalog["resources"][0]["attributes"]["content"],
            format!("{0} {0}", number(catalog))
        );
    }
    assert!(catalogs.iter().map(number).is_sorted());
    assert_eq!(catalogs.last().map(number), Some(5));
}

#[test]
fn content_outlasts_a_deploy_and_the_branch_that_it_came_from() {
    let origin = Origin::of(Repo::with("- { file: $ROOT/large, source: large }"));
    let [old, new] = ["old\0", "new\0"].map(|text| text.repeat(10_000));
    origin.on("main", |repo| _ = repo.write("modules/site/files/large", &new));
    origin.on("staging", |repo| _ = repo.write("modules/site/files/large", &old));
    let mut server = origin.serve("");
    let agent = server.agent("web1");
    server.cm("nodes set web1 --environment staging").run().succeeds();
    let catalog = Connection::of(&agent, &server).ask("POST /v1/catalog", NO_FACTS).json();
    let digest = catalog["resources"][0]["attributes"]["source"]["sha256"].as_str().unwrap();

    origin.git("branch -D staging");
    server.cm("deploy").run().succeeds().says("staging is removed");
    server.restart();
    assert!(
        Connection::of(&agent, &server).ask(&format!("GET /v1/content/{digest}"), "").body == old
    );
}

#[test]
fn an_earlier_revision_stays_until_the_next_explicit_deploy() {
    let origin = Origin::greeting("first");
    let mut server = origin.serve("poll: 1s");
    let agent = server.agent("web1");
    server.cm("deploy production --rollback").run().exits(2).says("no earlier revision");
    let [second, _] = ["second", "third"].map(|greeting| {
        let commit = origin.greet("main", greeting);
        eventually("a poll deploys it", || {
            environment(&server, "production")["revision"] == commit
        });
        commit
    });
    for greeting in ["second", "first"] {
        server.cm("deploy production --rollback").run().succeeds().says("is held at");
        assert_eq!(origin.motd(&agent, ""), greeting);
    }

    server.restart();
    origin.greet("main", "fourth");
    origin.git("branch later");
    eventually("a poll has seen both", || !environment(&server, "later").is_null());
    server.cm("deploy later").run().succeeds();
    assert_eq!(origin.motd(&agent, ""), "first");
    server.cm("environments").run().says("held");

    server.cm(&format!("deploy production --revision {}", &second[..8])).run().succeeds();
    assert_eq!(origin.motd(&agent, ""), "second");
    server.deploy();
    assert_eq!(origin.motd(&agent, ""), "fourth");
    assert_eq!(environment(&server, "production")["held"], false);
}

#[test]
fn a_directory_has_no_earlier_revision() {
    let repo = Repo::with("[]");
    Server::start(&repo)
        .cm("deploy production --rollback")
        .run()
        .exits(2)
        .says("serve the repo from git");
}

#[test]
fn a_webhook_deploys_only_with_the_secret() {
    // These values are the example in GitHub's manual.
    const SECRET: &str = "It's a Secret to Everybody";
    const BODY: &str = "Hello, World!";
    const SIGNED: &str = "x-hub-signature-256: sha256=757107ea0eb2509fc211221cce984b8a37570b6d7586c22c46f4379c8b043e17";
    let origin = Origin::greeting("first");
    let file = origin.0.root().join("secret");
    std::fs::write(&file, format!("{SECRET}\n")).unwrap();
    let mut server = origin.serve(&format!("webhook_secret_file: {file:?}"));
    let call = |server: &Server, header: &str, body| {
        Connection::anonymous(server).ask_with("POST /v1/webhook", &[header], body).outcome()
    };
    for (header, body) in [
        ("x-other: 1", BODY),
        (SIGNED, "edited"),
        ("x-gitlab-token: guess", BODY),
        ("authorization: Bearer ", ""),
    ] {
        assert_eq!(call(&server, header, body), "403 forbidden", "{header}");
    }
    for header in [
        SIGNED.to_owned(),
        format!("x-gitlab-token: {SECRET}"),
        format!("authorization: Bearer {SECRET}"),
    ] {
        let commit = origin.commit();
        assert_eq!(call(&server, &header, BODY), "202");
        eventually("it is deployed", || environment(&server, "production")["revision"] == commit);
    }
    server.settings("");
    server.restart();
    assert_eq!(call(&server, SIGNED, BODY), "404 not_found");
}

#[test]
fn a_refused_deploy_quotes_its_lines_to_the_operator_alone_and_masks_secrets() {
    let origin = Origin::greeting("hello");
    let server = origin.serve("");
    let refused = |file: &str, text: &str| {
        origin.on("main", |repo| _ = repo.write(file, text));
        server.cm("deploy").run().exits(2)
    };
    let manifest = "modules/site/manifests/init.yaml";
    refused(manifest, "resources:\n  - flie: /etc/quoted\n").says("2 |   - flie: /etc/quoted");
    server.cm("environments --json").run().succeeds().says("flie").never_says("/etc/quoted");
    let unclosed = refused("hieradata/common.yaml", "password: \"hunter2");
    unclosed.says("1 | password: \"*******").never_says("hunter2");
    refused("modules.yaml", "moduls: {}").says("1 | moduls: {}");
}
