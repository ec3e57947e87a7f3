//! The project's own packages, made by `scripts/package` of the binaries under test.

use std::path::Path;
use std::process::Command;

use super::{Run, checkout, programs_dir};

/// Builds `cm`, `cm-agent` and `cm-server` as `NAME_VERSION-1_ARCH.deb` in `out`, unless `flags`
/// of the script say otherwise. Gives the files' names.
#[track_caller]
pub fn build_debs(out: &Path, flags: &str) -> Vec<String> {
    let mut script = Command::new(checkout().join("scripts/package"));
    script.args(["deb", "--uncompressed", "--binaries"]).arg(programs_dir()).arg("--out").arg(out);
    let built = script.args(flags.split_whitespace()).run().succeeds().stdout;
    built.lines().map(|path| path.rsplit('/').next().unwrap().to_owned()).collect()
}
