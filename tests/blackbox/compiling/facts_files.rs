use crate::support::{Repo, Run, Server};

fn repo() -> Repo {
    Repo::with(
        "- notice: \"rack {{ facts.rack | default('none') }} of {{ trusted.extensions.team | default('nobody') }}\"",
    )
}

#[test]
fn facts_are_read_as_facter_and_puppet_save_them() {
    let repo = repo();
    let forms = [
        r#"{"rack": "r1", "name": "a fact of its own"}"#,
        "\u{feff}{\r\n\t\"rack\": \"r1\"\r\n}",
        r#"{"name": "web1", "values": {"rack": "r1"}, "timestamp": "t", "expiration": "t"}"#,
        "rack: r1",
        "--- !ruby/object:Puppet::Node::Facts\nname: web1\nvalues:\n  rack: r1\ntimestamp: 2026-01-01 00:00:00 Z\n",
    ];
    for facts in forms {
        repo.write("facts", facts)
            .cm("compile web1 --facts facts")
            .run()
            .succeeds()
            .says("rack r1");
    }
    repo.write("facts", "[]")
        .cm("compile web1 --facts facts")
        .run()
        .exits(2)
        .says("a hash of facts");
    repo.write("facts", b"\xff\xfea\0")
        .cm("compile web1 --facts facts")
        .run()
        .exits(2)
        .says("UTF-16");
    repo.cm("compile web1 --facts nowhere").run().exits(2).says("cannot read nowhere");
}

#[test]
fn without_a_file_the_facts_and_labels_are_those_that_the_server_has() {
    let repo = repo();
    repo.write("modules/site/facts.d/rack.txt", "rack=r7\n");
    let server = Server::start(&repo);
    server
        .stranger()
        .run(&format!("--certname web1 --token {}", server.token("--label team=ops")))
        .succeeds();
    repo.write("modules/site/facts.d/rack.txt", "rack=here\n");
    let compile = |node| server.cm(&format!("compile {node}")).current_dir(repo.path()).run();
    compile("web1").succeeds().says("rack r7 of ops");
    compile("web2").exits(2).says("--facts");
    repo.cm("compile web2 --label team=dev").run().succeeds().says("rack here of dev");
}
