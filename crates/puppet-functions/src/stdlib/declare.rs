//! Declares the functions that stdlib has more than once, and tells its releases apart.

use cm_diagnostic::Diagnostic;

use crate::framework::{Call, Function};

/// The major and the minor number of a release.
pub type Version = (u32, u32);

/// The first version whose `to_json` and its kin look inside `Sensitive` values.
pub const UNWRAPS_SENSITIVE: Version = (9, 8);

/// A legacy function, and the modern one of stdlib 4.13 that hands it the arguments unconverted.
pub(super) fn in_both_apis(
    name: &'static str,
    forms: impl Fn(Function) -> Function,
) -> [Function; 2] {
    [forms(Function::legacy(name)), forms(Function::new(name))]
}

/// A function that stdlib 9 has moved to `stdlib::`, under that name and under its former one.
pub(super) fn with_short_name(
    name: &'static str,
    forms: impl Fn(Function) -> Function,
) -> [Function; 2] {
    [name, name.trim_start_matches("stdlib::")].map(|name| forms(Function::new(name)))
}

impl Call<'_> {
    pub(super) fn is_since(&self, version: Version) -> bool {
        self.context.stdlib_version() >= version
    }

    /// Fails if the call `uses` something that came with a later stdlib. `what` names that.
    pub(super) fn needs(&self, version: Version, uses: bool, what: &str) -> Result<(), Diagnostic> {
        if !uses || self.is_since(version) {
            return Ok(());
        }
        let ((major, minor), (own_major, own_minor)) = (version, self.context.stdlib_version());
        Err(Diagnostic::error(format!(
            "{what} needs stdlib {major}.{minor}, but the repo has {own_major}.{own_minor}"
        )))
    }
}
