//! A real `cm-server` on loopback, and real agents of it on this machine:
//!
//! ```text
//! let repo = Repo::with("- { file: $ROOT/motd, content: hello }");
//! let server = Server::start(&repo);
//! server.agent("web1").run("").exits(2);
//! assert_eq!(server.status("web1"), "changed");
//! ```

use std::fs::{self, File};
use std::net::{Ipv4Addr, SocketAddr, TcpStream};
use std::path::{Path, PathBuf};
use std::process::{Child, Command, Stdio};
use std::sync::atomic::{AtomicU32, Ordering};

use cm_test_postgres::Postgres;
use serde_json::Value;
use tempfile::TempDir;

use super::{Output, Repo, Run, cm, eventually, program};

/// A process that runs until it is dropped, with its stdout and stderr in one file.
pub struct Background {
    child: Child,
    log: PathBuf,
}

impl Background {
    pub fn start(command: &mut Command, log: PathBuf) -> Self {
        let file = File::create(&log).unwrap();
        command.stdin(Stdio::null()).stdout(file.try_clone().unwrap()).stderr(file);
        Self { child: command.spawn().unwrap(), log }
    }

    pub fn log(&self) -> String {
        String::from_utf8_lossy(&fs::read(&self.log).unwrap_or_default()).into_owned()
    }

    /// Waits until the log holds `text` that many `times`.
    #[track_caller]
    pub fn logs(&mut self, text: &str, times: usize) {
        eventually(&format!("the log says {text:?} {times} times"), || {
            let ended = self.child.try_wait().unwrap();
            let found = self.log().matches(text).count() >= times;
            assert!(found || ended.is_none(), "it ended without saying {text:?}");
            found
        });
    }

    pub fn pid(&self) -> u32 {
        self.child.id()
    }

    pub fn signal(&self, name: &str) {
        let pid = self.pid().to_string();
        Command::new("sh").args(["-c", "kill -s $0 $1", name, &pid]).run().succeeds();
    }

    #[track_caller]
    pub fn exit_code(&mut self) -> Option<i32> {
        eventually("it ends", || self.child.try_wait().unwrap().is_some());
        self.child.wait().unwrap().code()
    }
}

impl Drop for Background {
    fn drop(&mut self) {
        self.child.kill().ok();
        self.child.wait().ok();
        if std::thread::panicking() {
            println!("--- {}\n{}", self.log.display(), self.log());
        }
    }
}

pub struct Server {
    process: Option<Background>,
    pub address: SocketAddr,
    /// The server's `--database`, for the next start.
    pub database: Option<String>,
    repo: PathBuf,
    dir: TempDir,
}

impl Server {
    pub fn start(repo: &Repo) -> Self {
        Self::serving(&repo.path(), "")
    }

    /// Starts a server whose settings file has the text `settings`. With
    /// `CM_TEST_DATABASE=postgres` in the environment, it uses PostgreSQL.
    pub fn serving(repo: &Path, settings: &str) -> Self {
        let on_postgres = std::env::var("CM_TEST_DATABASE").is_ok_and(|it| it == "postgres");
        Self::on(on_postgres.then(new_database), repo, settings)
    }

    /// Two servers of one PostgreSQL database.
    pub fn pair(repo: &Repo) -> (Self, Self) {
        let first = Self::on(Some(new_database()), &repo.path(), "");
        let second = first.another();
        (first, second)
    }

    pub fn on(database: Option<String>, repo: &Path, settings: &str) -> Self {
        let mut server = Self::unstarted(database, repo, settings);
        server.restart();
        server
    }

    pub fn unstarted(database: Option<String>, repo: &Path, settings: &str) -> Self {
        let dir = tempfile::Builder::new().prefix("cm-test-").tempdir().unwrap();
        let address = own_loopback_address();
        let server = Self { process: None, address, database, repo: repo.to_owned(), dir };
        server.settings(settings);
        server
    }

    /// One more server of the same database, repo and settings.
    pub fn another(&self) -> Self {
        self.another_serving(&self.repo)
    }

    pub fn another_serving(&self, repo: &Path) -> Self {
        let settings = fs::read_to_string(self.dir.path().join("server.yaml")).unwrap();
        let mut server = Self::unstarted(self.database.clone(), repo, &settings);
        fs::create_dir_all(server.state()).unwrap();
        fs::copy(self.state().join("store.key"), server.state().join("store.key")).unwrap();
        server.restart();
        server
    }

    /// Replaces the server's settings file, for the next start.
    pub fn settings(&self, yaml: &str) {
        fs::write(self.dir.path().join("server.yaml"), yaml).unwrap();
    }

    /// The command line that starts the server.
    pub fn command(&self) -> Command {
        let mut command = program("cm-server");
        command.arg("--config").arg(self.dir.path().join("server.yaml"));
        command.arg("--repo").arg(&self.repo).arg("--state-dir").arg(self.state());
        command.args(["--listen", &self.address.to_string()]);
        command.args(self.database.iter().flat_map(|url| ["--database", url]));
        command
    }

    /// Stops the server with SIGKILL, and waits until its address is free.
    pub fn stop(&mut self) {
        self.process = None;
        // A mock server's socket stays open in other tests' child processes, between their fork and
        // exec.
        eventually("nothing listens", || TcpStream::connect(self.address).is_err());
    }

    /// Starts the server again, at the same address and with the same state.
    #[track_caller]
    pub fn restart(&mut self) {
        const READY: &str = "listening on https://";
        self.stop();
        let mut process = Background::start(&mut self.command(), self.dir.path().join("log"));
        process.logs(READY, 1);
        let log = process.log();
        self.address = log.lines().find_map(|l| l.strip_prefix(READY)).unwrap().parse().unwrap();
        self.process = Some(process);
    }

    pub fn process(&mut self) -> &mut Background {
        self.process.as_mut().unwrap()
    }

    pub fn url(&self) -> String {
        format!("https://{}", self.address)
    }

    pub fn state(&self) -> PathBuf {
        self.dir.path().join("state")
    }

    pub fn log(&self) -> String {
        fs::read_to_string(self.dir.path().join("log")).unwrap()
    }

    /// `cm`, as this server's operator.
    pub fn cm(&self, arguments: &str) -> Command {
        let mut command = cm(arguments);
        command.env("CM_CONFIG", self.state().join("admin.yaml"));
        command
    }

    #[track_caller]
    pub fn token(&self, flags: &str) -> String {
        self.cm(&format!("token create {flags}")).run().succeeds().stdout.trim_end().to_owned()
    }

    /// Makes an operator, and gives its file. `flags` has at least its `--role`.
    #[track_caller]
    pub fn operator(&self, name: &str, flags: &str) -> PathBuf {
        let file = self.dir.path().join(format!("{name}.operator.yaml"));
        self.cm(&format!("operator create {name} {flags} --output")).arg(&file).run().succeeds();
        file
    }

    #[track_caller]
    pub fn deploy(&self) {
        self.cm("deploy").run().succeeds();
    }

    /// The node's item of `cm nodes --json`.
    #[track_caller]
    pub fn node(&self, name: &str) -> Value {
        let nodes = self.cm("nodes --json").run().succeeds().json();
        let found = nodes.as_array().unwrap().iter().find(|node| node["name"] == name);
        found.unwrap_or_else(|| panic!("no {name} in {nodes}")).clone()
    }

    #[track_caller]
    pub fn status(&self, name: &str) -> String {
        self.node(name)["status"].as_str().unwrap().to_owned()
    }

    /// Returns the node's reports, newest first.
    #[track_caller]
    pub fn reports(&self, name: &str) -> Vec<Value> {
        let reports = self.cm(&format!("reports {name} --json --limit 1000")).run().succeeds();
        reports.json().as_array().unwrap().clone()
    }

    /// An agent that is enrolled, and has not run yet.
    #[track_caller]
    pub fn agent(&self, name: &str) -> Agent {
        let agent = self.stranger();
        let flags = format!("enrol --certname {name} --token {}", self.token(""));
        agent.command(&flags).run().succeeds();
        agent
    }

    /// An agent that knows only the server's address.
    pub fn stranger(&self) -> Agent {
        let agent = Agent { dir: tempfile::Builder::new().prefix("cm-test-").tempdir().unwrap() };
        agent.settings(&format!("server: {}\n", self.url()));
        agent
    }
}

/// A `cm-agent` on this machine. Use it only for resources below [`Repo::root`], or with `--noop`.
pub struct Agent {
    dir: TempDir,
}

impl Agent {
    pub fn state(&self) -> PathBuf {
        self.dir.path().join("state")
    }

    /// Replaces the agent's settings file. An enrolled agent needs no `server` there.
    pub fn settings(&self, yaml: &str) {
        let staged = self.dir.path().join("staged.yaml");
        fs::write(&staged, yaml).unwrap();
        fs::rename(staged, self.dir.path().join("agent.yaml")).unwrap();
    }

    /// The arguments are split at spaces.
    pub fn command(&self, arguments: &str) -> Command {
        let mut command = program("cm-agent");
        command.args(arguments.split_whitespace()).arg("--state-dir").arg(self.state());
        command.arg("--config").arg(self.dir.path().join("agent.yaml"));
        command.env_remove("CM_TOKEN").env_remove("NOTIFY_SOCKET");
        command
    }

    /// One run, with `--detailed-exitcodes`.
    #[track_caller]
    pub fn run(&self, flags: &str) -> Output {
        self.command(&format!("--detailed-exitcodes {flags}")).run()
    }

    pub fn daemon(&self) -> Background {
        Background::start(&mut self.command("--daemon"), self.dir.path().join("daemon.log"))
    }
}

/// The URL of an empty PostgreSQL database.
pub fn new_database() -> String {
    Postgres::shared().unwrap().create_database().unwrap()
}

/// An address of loopback that no other test uses, so that no other test takes the port while its
/// server is stopped.
pub fn own_loopback_address() -> SocketAddr {
    static COUNT: AtomicU32 = AtomicU32::new(1);
    let host = (std::process::id() % 16_000 + 1) << 10 | COUNT.fetch_add(1, Ordering::Relaxed);
    (Ipv4Addr::from(127 << 24 | host), 0).into()
}
