//! `cm run`, `cm deploy --run`, and the repair of drift.

mod deploys;
mod drift;
mod runs;

use serde_json::Value;

use crate::support::{Agent, Background, Output, Repo, Run, Server};

/// If the file `gate` exists, this resource makes `started` and runs until `gate` is gone.
const GATE: &str = "- exec: gate\n  onlyif: test -e $ROOT/gate\n  \
                    command: 'touch $ROOT/started; while [ -e $ROOT/gate ]; do sleep 0.05; done'";

/// Daemons that have made their first run, and will make no other by themselves.
fn daemons<const N: usize>(server: &Server, names: [&str; N]) -> [(Background, Agent); N] {
    let mut daemons = names.map(|name| server.agent(name)).map(|agent| (agent.daemon(), agent));
    daemons.iter_mut().for_each(|(daemon, _)| daemon.logs("next run in", 2));
    daemons
}

/// Each node manages a file with its own name. A node for which `NAME.breaks` exists then fails.
fn own_file(content: &str) -> String {
    format!(
        "- {{ file: '$ROOT/{{{{ trusted.certname }}}}', content: '{content}' }}\n\
         - {{ exec: check, command: 'false', onlyif: 'test -e $ROOT/{{{{ trusted.certname }}}}.breaks' }}"
    )
}

/// Asserts that the daemon's next run is a regular one, many minutes away, and not a retry within
/// seconds.
#[track_caller]
fn assert_no_retry(daemon: &Background) {
    let log = daemon.log();
    let wait = log.lines().rev().find_map(|line| line.strip_prefix("next run in ")).unwrap();
    assert!(wait.contains(['h', 'm']), "{log}");
}

fn touch(repo: &Repo, name: &str) {
    std::fs::write(repo.root().join(name), "").unwrap();
}

/// Runs `cm`, with a connect timeout that is long enough for a loaded machine.
fn cm(server: &Server, arguments: &str) -> Output {
    server.cm(&format!("{arguments} --connect-timeout 2m")).run()
}

/// Lists the statuses of a push's nodes, as in `db1:changed web1:skipped`.
fn statuses(push: &Value) -> String {
    let word = |node: &Value| format!("{}:{}", node["name"], node["status"]).replace('"', "");
    push["nodes"].as_array().unwrap().iter().map(word).collect::<Vec<_>>().join(" ")
}
