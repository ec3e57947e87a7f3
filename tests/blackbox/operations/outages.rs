//! A server or the database goes away, under load.

use std::sync::atomic::{AtomicUsize, Ordering};

use cm_test_postgres::Postgres;

use super::{motd, report, site};
use crate::support::{Agent, Connection, Repo, Run, Server, eventually};

const AGENTS: usize = 200;
/// More agents at once would only wait for a core.
const AT_ONCE: usize = 20;

/// Has every agent do `work`. `meanwhile` runs beside them, and can read how many have finished.
fn all(
    agents: &[Agent],
    work: impl Fn(usize, &Agent) + Sync,
    meanwhile: impl FnOnce(&AtomicUsize),
) {
    let (next, done) = (AtomicUsize::new(0), AtomicUsize::new(0));
    std::thread::scope(|scope| {
        for _ in 0..AT_ONCE {
            scope.spawn(|| {
                while let number @ ..AGENTS = next.fetch_add(1, Ordering::SeqCst) {
                    work(number, &agents[number]);
                    done.fetch_add(1, Ordering::SeqCst);
                }
            });
        }
        meanwhile(&done);
    });
}

#[test]
fn two_hundred_agents_lose_no_report_when_a_server_is_killed_and_the_database_crashes() {
    let mut postgres = Postgres::start().unwrap();
    let database = postgres.create_database().unwrap();
    let repo = Repo::with("- { file: '$ROOT/{{ trusted.certname }}', content: here }");
    let mut a = Server::on(Some(database.clone()), &repo.path(), "");
    let b = a.another();
    let token = a.token(&format!("--uses {AGENTS}"));
    let agents: Vec<_> = (0..AGENTS).map(|_| a.stranger()).collect();
    let settings = format!("server: [{}, {}]", a.url(), b.url());
    let first_run = |number, agent: &Agent| {
        agent.settings(&settings);
        agent.run(&format!("--certname web{number} --token {token}")).exits(2);
    };
    all(&agents, first_run, |_| {});
    assert!([&a, &b].iter().all(|server| server.log().contains("node.enrol")));

    // A run that the outage hits may fail, and then keeps its report for the next run.
    let failed = std::sync::Mutex::new(Vec::new());
    let second_run = |number, agent: &Agent| {
        if agent.run("").code != 0 {
            failed.lock().unwrap().push(number);
        }
    };
    all(&agents, second_run, |done| {
        let reach = |count| eventually("agents have run", || done.load(Ordering::SeqCst) >= count);
        reach(AGENTS / 10);
        a.stop();
        reach(AGENTS / 4);
        postgres.crash().unwrap();
        eventually("the server notices", || b.log().contains("the database is lost"));
        assert!(done.load(Ordering::SeqCst) < AGENTS, "the outage came too late to hit an agent");
        postgres.start_again().unwrap();
    });
    let (failed, mut expected) = (failed.into_inner().unwrap(), Vec::new());
    for (number, agent) in agents.iter().enumerate() {
        let runs_again = failed.contains(&number)
            || agent.state().join("spool").read_dir().is_ok_and(|mut it| it.next().is_some());
        if runs_again {
            agent.run("").exits(0);
        }
        expected.push(format!("web{number}|{}|unchanged", 2 + usize::from(runs_again)));
    }
    expected.sort();
    let stored =
        "SELECT name, COUNT(*), nodes.status FROM reports JOIN nodes ON name = node GROUP BY name";
    let stored = postgres.sql(&database, stored).unwrap();
    let mut stored: Vec<_> = stored.lines().collect();
    stored.sort_unstable();
    assert_eq!(stored, expected);
}

#[test]
fn without_its_database_a_server_acknowledges_nothing_and_recovers_by_itself() {
    let mut postgres = Postgres::start().unwrap();
    let repo = site("hello");
    let server = Server::on(Some(postgres.create_database().unwrap()), &repo.path(), "");
    let agent = server.agent("web1");
    let send = |id| Connection::of(&agent, &server).ask("POST /v1/reports", report(id)).outcome();
    let health = || Connection::anonymous(&server).ask("GET /healthz", "").outcome();
    assert_eq!(send("before"), "204");

    postgres.crash().unwrap();
    assert_eq!(send("during"), "503 unavailable");
    eventually("the health check fails", || health() == "503 unavailable");
    postgres.start_again().unwrap();
    eventually("the health check passes", || health() == "200");
    assert_eq!(send("after"), "204");
    let ids: Vec<_> = server.reports("web1").iter().map(|report| report["id"].clone()).collect();
    assert_eq!(ids, ["after", "before"]);
    assert_eq!(motd(&repo, &agent, &server), "hello");
}

#[test]
fn an_agent_remembers_all_its_servers_and_names_each_that_is_away() {
    let repo = site("hello");
    let (mut a, mut b) = Server::pair(&repo);
    let agent = a.stranger();
    agent.settings("");
    let flags = format!("--certname web1 --token {} --server {},{}", a.token(""), a.url(), b.url());
    agent.run(&flags).exits(2);
    a.stop();
    (0..6).for_each(|_| _ = agent.run("").exits(0));
    b.stop();
    agent.command("").run().exits(1).says(&a.url()).says(&b.url());
    a.restart();
    agent.run("").exits(0);
    assert_eq!(a.reports("web1").len(), 9);
}
