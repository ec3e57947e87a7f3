//! `lookup`, and the `hiera` functions before it.

use cm_diagnostic::{Diagnostic, did_you_mean};
use cm_lookup::Merge;
use cm_puppet_functions::{Block, Outcome};
use cm_puppet_value::Type;
use cm_value::{Map, Secrets, Value};

use super::{Arguments, Caller};
use crate::evaluate::arguments::as_type;
use crate::evaluate::fail;

const OPTIONS: [&str; 6] =
    ["name", "value_type", "merge", "default_value", "default_values_hash", "override"];

#[derive(Default)]
struct Question<'a> {
    /// A key, or a list of keys of which the first that is found counts.
    name: Option<&'a Value>,
    r#type: Option<&'a Type>,
    merge: Option<Merge>,
    default: Option<&'a Value>,
    defaults: Option<&'a Value>,
    overrides: Option<&'a Value>,
    block: Option<&'a dyn Block>,
}

pub fn lookup(caller: &Caller, arguments: Arguments) -> Outcome {
    let mut question =
        Question { name: arguments.get(0), block: arguments.block, ..Question::default() };
    match (arguments.values, arguments.values.last().and_then(Value::as_hash)) {
        ([_], Some(options)) => {
            question = Question { name: options.get("name"), ..question.with(options)? }
        }
        ([_, _], Some(options)) => question = question.with(options)?,
        _ => {
            // Undef holds the place of a type or a merge only before a default.
            if let Some(index) = (1..arguments.values.len())
                .find(|index| arguments.values.len() < 4 && arguments.get(*index).is_none())
            {
                return Err(arguments
                    .wrong(index, if index == 1 { "a type" } else { "a merge" })
                    .into());
            }
            question.r#type = arguments.get(1).map(as_type).transpose()?;
            question.merge = arguments.get(2).map(Merge::from_value).transpose()?;
            question.default = arguments.values.get(3);
        }
    }
    caller.answer(&question)
}

/// The third argument, a level to put first, has no effect on a hiera.yaml of version 5.
pub fn hiera(caller: &Caller, arguments: Arguments) -> Outcome {
    let values = match arguments.values {
        [list] => list.as_array().unwrap_or(arguments.values),
        values => values,
    };
    let merge = match arguments.function {
        "hiera" => Merge::First,
        "hiera_hash" => Merge::Hash,
        _ => Merge::Unique,
    };
    let (name, default) = (values.first(), values.get(1).filter(|_| arguments.block.is_none()));
    let value = caller.answer(&Question {
        name,
        default,
        merge: Some(merge),
        block: arguments.block,
        ..Question::default()
    })?;
    if arguments.function == "hiera_include" {
        return Ok(caller.references(&caller.include(&[value])?));
    }
    Ok(value)
}

impl<'a> Question<'a> {
    fn with(self, options: &'a Map) -> Result<Self, Diagnostic> {
        if let Some(unknown) =
            options.keys().find(|key| key.as_str().is_none_or(|key| !OPTIONS.contains(&key)))
        {
            let hint = unknown.as_str().and_then(|key| did_you_mean(key, OPTIONS));
            return Err(Diagnostic::error(format!(
                "`lookup` has no option {}",
                unknown.describe_key()
            ))
            .maybe_hint(hint));
        }
        let given = |name| options.get(name).filter(|value| !value.is_null());
        Ok(Self {
            r#type: given("value_type").map(as_type).transpose()?,
            merge: given("merge").map(Merge::from_value).transpose()?,
            default: options.get("default_value"),
            defaults: given("default_values_hash"),
            overrides: given("override"),
            ..self
        })
    }
}

impl Caller<'_> {
    fn answer(&self, question: &Question) -> Outcome {
        let name = question.name.unwrap_or(&Value::NULL);
        let keys = name.as_array().unwrap_or(std::slice::from_ref(name));
        let Some(keys) = keys.iter().map(Value::as_str).collect::<Option<Vec<_>>>() else {
            return fail(format!("a key to look up must be a string, but is {}", name.describe()));
        };
        let shown = || format!("`{}`", name.to_text(Secrets::Redact));
        let value = match (self.search(question, &keys)?, question.block, question.default) {
            (Some(found), ..) => found,
            (None, Some(block), _) => block.call(std::slice::from_ref(name))?,
            (None, None, Some(default)) => default.clone(),
            (None, None, None) => {
                let (key, node) = (name.to_text(Secrets::Redact), &self.evaluator.compilation.node);
                let hint =
                    format!("`cm lookup {key} --node {node} --explain` shows each level tried");
                return Err(Diagnostic::error(format!("{} is not found in Hiera", shown()))
                    .hint(hint)
                    .into());
            }
        };
        match question.r#type {
            Some(r#type) if !r#type.matches(&value)? => {
                let error = Diagnostic::error(format!("{} {}", shown(), r#type.mismatch(&value)))
                    .at(value.position());
                Err(if value.has_secret() { error.masked() } else { error }.into())
            }
            _ => Ok(value),
        }
    }

    fn search(&self, question: &Question, keys: &[&str]) -> Result<Option<Value>, Diagnostic> {
        let evaluator = self.evaluator;
        for key in keys {
            if let Some(value) = question.overrides.and_then(|it| it.get(key)) {
                return Ok(Some(value.clone()));
            }
            evaluator.lookup_overrides.replace(question.overrides.cloned());
            let found = evaluator.calling_from(self.scope, || {
                evaluator.compilation.lookup(key, question.merge.as_ref())
            });
            evaluator.lookup_overrides.take();
            evaluator.has_hiera_failed.update(|failed| failed || found.is_err());
            if let Some(value) = found? {
                return Ok(Some(evaluator.hiera_copies.borrow_mut().own(value)));
            }
        }
        Ok(keys.iter().find_map(|key| question.defaults?.get(key)).cloned())
    }
}
