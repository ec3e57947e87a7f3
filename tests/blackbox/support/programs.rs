//! The binaries under test.

use std::path::{Path, PathBuf};
use std::process::Command;
use std::sync::LazyLock;

/// The root of this project, which is also its example control repo.
pub fn checkout() -> &'static Path {
    Path::new(env!("CARGO_MANIFEST_DIR")).parent().unwrap()
}

/// The directory of `cm`, `cm-agent` and `cm-server`: `CM_PROGRAMS`, or else a build of the
/// present sources.
pub fn programs_dir() -> &'static Path {
    static DIR: LazyLock<PathBuf> =
        LazyLock::new(|| std::env::var_os("CM_PROGRAMS").map_or_else(build, PathBuf::from));
    &DIR
}

/// A command for one of the three programs.
pub fn program(name: &str) -> Command {
    let mut command = Command::new(programs_dir().join(name));
    command.env_remove("CM_CONFIG").env_remove("CM_SERVER").env("NO_COLOR", "1");
    command
}

/// `cm` with these arguments, which are split at spaces. `.arg` adds one that has a space.
pub fn cm(arguments: &str) -> Command {
    let mut command = program("cm");
    command.args(arguments.split_whitespace());
    command
}

/// `cargo test` does not build the binaries of other packages, and a stale one would mislead.
fn build() -> PathBuf {
    let test = std::env::current_exe().unwrap();
    let dir = test.ancestors().nth(2).unwrap();
    let mut cargo = Command::new(env!("CARGO"));
    // Naming this test gives the dependencies the features that they were just built with.
    cargo.args(["build", "--quiet", "--workspace", "--bins", "--test", "blackbox"]);
    cargo.arg("--target-dir").arg(dir.parent().unwrap()).current_dir(checkout());
    // The directory has the name of its profile, except that `debug` is the default one's.
    if !dir.ends_with("debug") {
        cargo.arg("--profile").arg(dir.file_name().unwrap());
    }
    // Build scripts that watch the variables which cargo gave this test would run again.
    for (name, _) in std::env::vars_os() {
        if ["CARGO_PKG_", "CARGO_MANIFEST_"].iter().any(|p| name.to_string_lossy().starts_with(p)) {
            cargo.env_remove(name);
        }
    }
    let output = cargo.output().unwrap();
    assert!(output.status.success(), "{}", String::from_utf8_lossy(&output.stderr));
    dir.to_owned()
}
