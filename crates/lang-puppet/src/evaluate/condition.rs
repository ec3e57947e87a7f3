//! `if`, `unless`, `case` and selectors.

use cm_diagnostic::Diagnostic;
use cm_puppet_catalog::ScopeId;
use cm_puppet_functions::{Interrupt, Outcome};
use cm_puppet_value::compare::{Match, case_matches};
use cm_value::Value;

use super::{Evaluator, located};
use crate::program::{Case, Expression, Kind};

impl Evaluator {
    pub(super) fn r#if(
        &self,
        condition: &Expression,
        then: &[Expression],
        otherwise: &[Expression],
        scope: ScopeId,
    ) -> Outcome {
        self.with_own_captures(scope, || {
            let holds = self.deciding(condition, scope, || self.is_true(condition, scope))?;
            self.block(if holds { then } else { otherwise }, scope)
        })
    }

    pub(super) fn case(&self, case: &Case, scope: ScopeId) -> Outcome {
        self.with_own_captures(scope, || {
            let branch = self.deciding(&case.subject, scope, || self.choose_branch(case, scope))?;
            self.block(branch, scope)
        })
    }

    /// Says whether a match succeeded, and makes its groups `$1` and so on.
    pub(super) fn has_matched(&self, found: Match, scope: ScopeId) -> bool {
        match found {
            Match::No => return false,
            Match::Yes => {}
            Match::Captures(groups) => self.scopes.borrow_mut()[scope].set_captures(groups),
        }
        true
    }

    fn choose_branch<'a>(
        &self,
        case: &'a Case,
        scope: ScopeId,
    ) -> Result<&'a [Expression], Interrupt> {
        let subject = self.evaluate(&case.subject, scope)?;
        self.compilation.recorder.whole(&subject);
        for (options, body) in &case.branches {
            for option in options {
                if self.fits(&subject, option, scope).map_err(|it| located(it, option.position))? {
                    return Ok(body);
                }
            }
        }
        match case.default_branch.and_then(|index| case.branches.get(index)) {
            Some((_, body)) => Ok(body),
            None if !case.must_match => Ok(&[]),
            None => Err(Diagnostic::error(format!(
                "no option of the selector matches {}",
                subject.describe()
            ))
            .at(case.subject.position)
            .hint("add `default => …`")
            .into()),
        }
    }

    fn fits(
        &self,
        subject: &Value,
        option: &Expression,
        scope: ScopeId,
    ) -> Result<bool, Interrupt> {
        let value = self.borrow(option, scope)?;
        let options = match (&option.kind, value.as_array()) {
            (Kind::Splat(_), Some(items)) => items,
            _ => std::slice::from_ref(&*value),
        };
        for option in options {
            if self.has_matched(case_matches(subject, option)?, scope) {
                return Ok(true);
            }
        }
        Ok(false)
    }
}
