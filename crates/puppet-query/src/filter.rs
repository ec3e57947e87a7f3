//! Tests a row against a filter, with SQL's three truth values: `None` is the result of a comparison
//! with null, which `not` does not make true.

use cm_compiler_core::meter;
use cm_ruby_library::regexp::Regexp;
use foldhash::{HashMap, HashSet};
use serde_json::Value as Json;

use crate::Result;
use crate::compare::{contains, order, text};
use crate::query::{Field, Filter, Query, Step, StepPattern, Test};
use crate::row::{Of, Row};

/// The rows of each subquery as JSON text, by the subquery's address.
pub type Subqueries = HashMap<*const Query, HashSet<String>>;

impl Filter {
    pub fn passes(&self, row: &Row, subqueries: &Subqueries) -> Result<bool> {
        let truth = self.truth(&|leaf| match leaf {
            Self::Test(field, test) => test.truth(field, row),
            Self::In(fields, query) => {
                let own = fields.iter().map(|it| row.get(it).map(|it| it.into_owned()));
                let key = own.collect::<Option<Json>>().map(|it| it.to_string());
                Ok(key.map(|key| {
                    subqueries.get(&&raw const **query).is_some_and(|it| it.contains(&key))
                }))
            }
            _ => Ok(None),
        });
        Ok(truth? == Some(true))
    }

    /// Whether any row with these values could pass, whatever its other fields hold.
    pub fn may_pass(&self, known: &[(&str, Json)]) -> Result<bool> {
        let truth = self.truth(&|leaf| {
            let Self::Test(field, test) = leaf else { return Ok(None) };
            let value = known.iter().find(|(name, _)| *name == field.name);
            value.map_or(Ok(None), |(_, value)| test.of_value(field, value))
        });
        Ok(truth? != Some(false))
    }

    pub fn each_subquery(&self, visit: &mut dyn FnMut(&Query) -> Result<()>) -> Result<()> {
        match self {
            Self::And(parts) | Self::Or(parts) => {
                parts.iter().try_for_each(|it| it.each_subquery(visit))
            }
            Self::Not(inner) => inner.each_subquery(visit),
            Self::Test(..) => Ok(()),
            Self::In(_, query) => visit(query),
        }
    }

    fn truth(&self, of_leaf: &dyn Fn(&Self) -> Result<Option<bool>>) -> Result<Option<bool>> {
        let (parts, decisive) = match self {
            Self::And(parts) => (parts, false),
            Self::Or(parts) => (parts, true),
            Self::Not(inner) => return Ok(inner.truth(of_leaf)?.map(|holds| !holds)),
            leaf => return meter::check().and_then(|()| of_leaf(leaf)),
        };
        let mut truth = Some(!decisive);
        for part in parts {
            match part.truth(of_leaf)? {
                Some(holds) if holds == decisive => return Ok(Some(decisive)),
                Some(_) => {}
                None => truth = None,
            }
        }
        Ok(truth)
    }
}

impl Test {
    fn truth(&self, field: &Field, row: &Row) -> Result<Option<bool>> {
        let parameter =
            |name: &str| if let Of::Export(it) = row.of { it.parameters.get(name) } else { None };
        match self {
            Self::ParameterEquals(name, wanted) => {
                return Ok(Some(parameter(name) == Some(wanted)));
            }
            Self::ParameterMatches(name, pattern) => {
                return Ok(Some(
                    parameter(name).map_or(Ok(false), |it| pattern.is_match(&it.to_string()))?,
                ));
            }
            _ => {}
        }
        if let Some(value) = row.get(field) {
            return self.of_value(field, &value);
        }
        // A PuppetDB also asks whether the fact exists, which has an answer where the comparison has none.
        let lacks_fact = field.path.get(..1).is_some_and(|top| row.part(field.name, top).is_none());
        Ok(match self {
            Self::IsNull(wanted) => Some(*wanted),
            Self::Equals(_) if field.has_only_keys() => Some(false),
            _ if lacks_fact => Some(false),
            _ => None,
        })
    }

    fn of_value(&self, field: &Field, value: &Json) -> Result<Option<bool>> {
        let tags = value.as_array().filter(|_| field.name == "tags");
        let matches = |pattern: &Regexp, value: &Json| -> Result<Option<bool>> {
            Ok(text(value).map(|it| pattern.is_match(&it)).transpose()?)
        };
        Ok(Some(match (self, tags) {
            (Self::Equals(wanted), Some(tags)) => tags.contains(wanted),
            (Self::OneOf(wanted), Some(tags)) => wanted.iter().any(|it| tags.contains(it)),
            (Self::Matches(pattern), Some(tags)) => tags.iter().try_fold(false, |found, tag| {
                Ok::<_, cm_diagnostic::Diagnostic>(found || matches(pattern, tag)? == Some(true))
            })?,
            (Self::Equals(wanted), _) if field.has_only_keys() => contains(value, wanted),
            (Self::Equals(wanted), _) => equals(field, value, wanted),
            (Self::OneOf(wanted), _) => wanted.iter().any(|it| equals(field, value, it)),
            (Self::Ordered(..), _) if field.path.is_empty() && !value.is_number() => false,
            (Self::Ordered(holds, bound), _) => holds(order(value, bound)),
            (Self::Matches(pattern), _) => return matches(pattern, value),
            (Self::PathMatches(patterns), _) => {
                let steps = value.as_array().filter(|steps| steps.len() == patterns.len());
                let Some(steps) = steps else { return Ok(Some(false)) };
                for (pattern, step) in patterns.iter().zip(steps) {
                    let fits = match pattern {
                        StepPattern::Index(index) => step == index,
                        StepPattern::Key(_) if step.is_number() => false,
                        StepPattern::Key(it) | StepPattern::KeyOrIndex(it) => {
                            matches(it, step)? == Some(true)
                        }
                    };
                    if !fits {
                        return Ok(Some(false));
                    }
                }
                true
            }
            (Self::IsNull(wanted), _) => !wanted,
            (Self::ParameterEquals(..) | Self::ParameterMatches(..), _) => return Ok(None),
        }))
    }
}

impl Field {
    fn has_only_keys(&self) -> bool {
        !self.path.is_empty() && self.path.iter().all(|step| matches!(step, Step::Key(_)))
    }
}

/// The steps of a path are compared as text.
fn equals(field: &Field, value: &Json, wanted: &Json) -> bool {
    match (value, wanted) {
        (Json::Array(steps), Json::Array(wanted)) if field.name == "path" => {
            steps.iter().map(text).eq(wanted.iter().map(text))
        }
        _ => order(value, wanted).is_eq(),
    }
}
