//! Which branch is which environment.
//!
//! Invariant: no two branches are one environment. A name is never rewritten to make it fit, so the
//! only clash is with the default branch, which wins.

use std::collections::BTreeMap;

use cm_api::{ENVIRONMENT_NAME_BYTES, PRODUCTION, is_environment_name};
use cm_diagnostic::Diagnostic;
use cm_git::{Commit, RefName, Refs};

pub struct Branches {
    /// Each environment's branch and its head. `production` is always among them.
    pub heads: BTreeMap<String, (RefName, Commit)>,
    /// The branches that cannot be an environment, and why.
    pub skipped: Vec<(RefName, Diagnostic)>,
}

impl Branches {
    pub fn of(refs: Refs) -> Result<Self, Diagnostic> {
        let named_so = || refs.branches.keys().find(|it| it.as_str() == PRODUCTION).cloned();
        let default = refs.default_branch.clone().or_else(named_so).ok_or_else(|| {
            Diagnostic::error("the repo has no default branch to serve as `production`")
                .hint("push one, and make it the default; in a bare repo, `git symbolic-ref HEAD refs/heads/BRANCH`")
        })?;
        let (mut heads, mut skipped) = (BTreeMap::new(), Vec::new());
        for (branch, commit) in refs.branches {
            let name = if branch == default { PRODUCTION } else { branch.as_str() };
            let problem = match name {
                PRODUCTION if branch != default => {
                    format!("`production` is the default branch, `{default}`")
                }
                _ if is_environment_name(name) => {
                    heads.insert(name.to_owned(), (branch, commit));
                    continue;
                }
                _ => format!(
                    "a name may have up to {ENVIRONMENT_NAME_BYTES} letters, digits and `_-./`"
                ),
            };
            let warning = Diagnostic::warning(format!(
                "the branch {:?} is no environment: {problem}",
                branch.as_str()
            ));
            skipped.push((branch, warning.hint("rename the branch")));
        }
        Ok(Self { heads, skipped })
    }
}
