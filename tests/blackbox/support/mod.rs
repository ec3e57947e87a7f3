//! What the black-box tests share: the real binaries, control repos, and lab nodes.

mod browser;
mod converge;
pub mod https;
pub mod lab;
pub mod packages;
mod page;
mod programs;
mod repo;
pub mod rollout;
mod run;
mod server;
mod site;
pub mod tools;

use std::io::Write;
use std::time::{Duration, Instant};

pub use browser::Browser;
pub use converge::converges;
pub use https::Connection;
pub use lab::Host;
pub use page::Page;
pub use programs::{checkout, cm, program, programs_dir};
pub use repo::Repo;
pub use run::{Output, Run};
pub use server::{Agent, Background, Server, new_database, own_loopback_address};
pub use site::Site;

/// Waits until `condition` holds, and fails the test if that takes two minutes.
#[track_caller]
pub fn eventually(what: &str, mut condition: impl FnMut() -> bool) {
    let deadline = Instant::now() + Duration::from_secs(120);
    while !condition() {
        assert!(Instant::now() < deadline, "gave up waiting until {what}");
        std::thread::sleep(Duration::from_millis(100));
    }
}

/// Whether the tests run as root. If not, the test counts as skipped and must return; in CI it
/// fails.
#[must_use]
pub fn have_root() -> bool {
    let is_root = cm_lab::is_root();
    if !is_root {
        skip("root, which scripts/test gets with sudo");
    }
    is_root
}

/// Reports that the current test is skipped because it lacks `needs`. In CI it fails the test.
pub fn skip(needs: &str) {
    let thread = std::thread::current();
    let test = thread.name().unwrap_or("a test");
    assert!(std::env::var_os("CI").is_none(), "{test} needs {needs}, and CI may skip no test");
    say(&format!("SKIPPED {test}: it needs {needs}"));
}

/// Prints a line that the test harness does not capture. It captures only `print!` and similar
/// macros.
fn say(text: &str) {
    std::io::stderr().write_all(format!("\n{text}\n").as_bytes()).unwrap();
}
