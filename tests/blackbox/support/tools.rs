//! The outside programs that Debian lacks: `kube-apiserver`, `kube-controller-manager`, `minio` and
//! `tofu`. They are static, so a lab node runs them from a bind mount:
//!
//! ```text
//! let Some(tools) = tools::dir() else { return };
//! let Some([host]) = lab::boot([lab::spec("node1", 1).bind(tools, "/opt/tools")]) else { return };
//! ```

use std::path::{Path, PathBuf};
use std::process::Command;
use std::sync::LazyLock;

use super::{Run, checkout, skip};

/// What `scripts/test-tools` exits with when it has nothing to install them with.
const NO_INSTALLER: i32 = 3;

/// Returns the programs' directory. The first call on a machine installs them. If they cannot be
/// installed, it returns `None`: the test then counts as skipped, and fails in CI.
#[must_use]
pub fn dir() -> Option<&'static Path> {
    static DIR: LazyLock<Option<PathBuf>> = LazyLock::new(|| {
        let output = Command::new(checkout().join("scripts/test-tools")).run();
        (output.code != NO_INSTALLER).then(|| output.succeeds().stdout.trim_end().into())
    });
    if DIR.is_none() {
        skip("programs that scripts/test-tools installs with micromamba");
    }
    DIR.as_deref()
}
