//! Who gets to see the dashboard, and for how long.

use super::link;
use crate::support::https::Answer;
use crate::support::{Connection, Repo, Run, Server};

const PAGES: [&str; 10] = [
    "",
    "/nodes",
    "/nodes/web1",
    "/nodes/web1/facts",
    "/nodes/web1/resources",
    "/nodes/web1/reports/1",
    "/resource?resource=Notice%5Bhello%5D",
    "/rollouts",
    "/modules",
    "/modules/none",
];

/// Opens the link at this server, whichever server made it.
fn follow(server: &Server, link: &str) -> Answer {
    let path = &link[link.find("/dashboard").unwrap()..];
    Connection::anonymous(server).ask(&format!("GET {path}"), "")
}

fn cookie(answer: &Answer) -> String {
    format!("cookie: other=1; {}", answer.header("set-cookie").split(';').next().unwrap())
}

fn visit(server: &Server, cookie: &str, page: &str) -> Answer {
    Connection::anonymous(server).ask_with(&format!("GET /dashboard{page}"), &[cookie], "")
}

#[test]
fn a_link_works_once_on_any_server_and_its_session_ends_with_the_operator() {
    let repo = Repo::with("- { notice: hello }");
    let (first, second) = Server::pair(&repo);
    first.agent("web1").run("");
    let credential = |name: &str, role: &str| {
        let file = repo.root().join(name);
        first.cm(&format!("operator create {name} --role {role} -o")).arg(&file).run().succeeds();
        let mut command = first.cm("dashboard");
        command.env("CM_CONFIG", file);
        command
    };
    credential("ci", "publisher").run().exits(2).says("needs the role");
    let mut as_ada = credential("ada", "read-only");
    let [used, unused] = [(); 2].map(|()| as_ada.run().succeeds().stdout.trim_end().to_owned());
    let token = format!("cookie: __Host-cm-session={}", unused.split_once('=').unwrap().1);
    for page in PAGES {
        for cookie in ["cookie: other=1", &token] {
            let refused = visit(&first, cookie, page);
            assert!(refused.status == 401 && !refused.body.contains("web1"), "{refused:?}");
        }
    }

    let signed_in = follow(&second, &used);
    assert_eq!((signed_in.status, signed_in.header("location")), (303, "/dashboard"));
    assert!(signed_in.header("set-cookie").ends_with("Secure; HttpOnly; SameSite=Lax"));
    assert_eq!(follow(&first, &used).status, 401);
    let ada = cookie(&signed_in);
    for page in PAGES {
        let expected = if page == "/modules/none" { 404 } else { 200 };
        assert_eq!(visit(&first, &ada, page).status, expected, "{page}");
    }
    assert!(visit(&second, &ada, "/nodes").body.contains("web1"));
    let api = Connection::anonymous(&first).ask_with("GET /v1/nodes", &[&ada], "");
    assert_eq!(api.outcome(), "401 certificate_required");
    first.cm("audit").run().says("dashboard.sign-in");

    let admin = cookie(&follow(&first, &link(second.cm("dashboard"))));
    first.cm("operator revoke ada").run().succeeds();
    for server in [&first, &second] {
        assert_eq!([&ada, &admin].map(|cookie| visit(server, cookie, "").status), [401, 200]);
    }
    assert_eq!(follow(&second, &unused).status, 401);
    let out = Connection::anonymous(&second).ask_with("POST /dashboard/sign-out", &[&admin], "");
    assert_eq!((out.status, visit(&first, &admin, "").status), (200, 401));
}

#[test]
fn a_new_server_gives_links_for_itself_or_a_proxy() {
    let repo = Repo::with("[]");
    let server = Server::start(&repo);
    let direct = link(server.cm("dashboard"));
    assert!(direct.starts_with(&format!("{}/dashboard/", server.url())));
    let overview = visit(&server, &cookie(&follow(&server, &direct)), "");
    assert!(overview.body.contains("No node is enrolled yet"), "{overview:?}");
    let proxied = server.cm("dashboard --json --url https://cm.example.com/").run().json();
    assert!(proxied["url"].as_str().unwrap().starts_with("https://cm.example.com/dashboard/"));
    server.cm("dashboard --url http://cm.example.com").run().exits(2).says("https://HOST");
}
