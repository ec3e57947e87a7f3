//! Calls a module's Ruby function.

use std::sync::{Arc, OnceLock};

use cm_diagnostic::Diagnostic;
use cm_puppet_functions::{Block, Interrupt, Outcome, legacy_argument};
use cm_puppet_value::{Alias, Type, describe};
use cm_ruby::{Heap, Object, Ruby, Stop};
use cm_value::{Secrets, Value};

use super::{Bridge, FUNCTION, LAMBDA, SCOPE};
use crate::code::ruby::{Api, BlockUse, Dispatch, Function, TypeText};
use crate::evaluate::fail;
use crate::evaluate::functions::{Arguments, Caller};

impl Caller<'_> {
    pub(in crate::evaluate::functions) fn call_ruby(
        &self,
        function: &Function,
        arguments: Arguments,
    ) -> Outcome {
        self.evaluator.note_file(function.file);
        arguments.values.iter().for_each(|value| self.evaluator.compilation.note_secrets(value));
        match &function.api {
            Api::Legacy { block, gives_value, arity } => {
                self.call_legacy(function, *block, *gives_value, *arity, arguments)
            }
            Api::Modern { class, dispatches, local_types, aliases } => {
                let types =
                    Types { caller: self, local: self.local_aliases(local_types, aliases)? };
                self.call_modern(
                    function,
                    *class,
                    types.choose(dispatches, arguments)?,
                    &types,
                    arguments,
                )
            }
        }
    }

    fn call_legacy(
        &self,
        function: &Function,
        block: Object,
        gives_value: bool,
        arity: i64,
        arguments: Arguments,
    ) -> Outcome {
        match usize::try_from(arity) {
            Ok(count) => arguments.check_count(count, count)?,
            Err(_) => arguments.check_count(arity.unsigned_abs() as usize - 1, usize::MAX)?,
        }
        let values = self.legacy_arguments(arguments.values)?;
        let mut heap = function.heap.clone();
        let this = heap.host_object(SCOPE);
        Bridge { helpers: &function.helpers, ..Bridge::new(self, None) }.run(&mut heap, |ruby| {
            let list = ruby.import(values);
            let result = ruby.call_as_method(this, block, &[list])?;
            // A statement may end in anything, and only a function that gives a value is asked for it.
            if gives_value { ruby.export(result) } else { Ok(Value::NULL) }
        })
    }

    fn legacy_arguments(&self, values: &[Value]) -> Result<Value, Diagnostic> {
        if self.is_legacy_ruby {
            Ok(values.iter().cloned().collect())
        } else {
            values.iter().map(legacy_argument).collect()
        }
    }

    fn call_modern(
        &self,
        function: &Function,
        class: Object,
        dispatch: &Dispatch,
        types: &Types,
        arguments: Arguments,
    ) -> Outcome {
        let (mut bridge, mut heap) = (Bridge::new(self, arguments.block), function.heap.clone());
        let this = heap.host_instance(class, FUNCTION);
        let block = arguments.block.map(|_| heap.host_object(LAMBDA));
        let mut objects =
            if dispatch.takes_scope { vec![heap.host_object(SCOPE)] } else { Vec::new() };
        let value = bridge.run(&mut heap, |ruby| {
            objects.extend(arguments.values.iter().map(|value| ruby.import(value.clone())));
            let result = ruby.send(this, &dispatch.method, &objects, block)?;
            ruby.export(result)
        })?;
        bridge.keep_changes(&mut heap)?;
        if dispatch.is_mismatch {
            return fail(format!("`{}`: {}", arguments.function, value.to_text(Secrets::Redact)));
        }
        match dispatch.return_type.as_ref().map(|it| types.resolve(it)).transpose()? {
            Some(r#type) if !r#type.matches(&value)? => {
                fail(format!("the result of `{}` {}", arguments.function, r#type.mismatch(&value)))
            }
            _ => Ok(value),
        }
    }

    fn local_aliases<'a>(
        &self,
        written: &[(String, String)],
        slot: &'a OnceLock<Vec<Arc<Alias>>>,
    ) -> Result<&'a [Arc<Alias>], Diagnostic> {
        if let Some(known) = slot.get() {
            return Ok(known);
        }
        let aliases: Vec<_> = written.iter().map(|(name, _)| Alias::new(name)).collect();
        for (alias, (_, text)) in aliases.iter().zip(written) {
            alias.define(Types { caller: self, local: &aliases }.parse(text)?)?;
        }
        Ok(slot.get_or_init(|| aliases))
    }
}

impl Bridge<'_> {
    /// Calls `name`, if it is a second function of the running one's file.
    pub(super) fn call_helper(
        &mut self,
        heap: &mut Heap,
        caller: &Caller,
        name: &str,
        values: &[Value],
    ) -> Result<Option<Object>, Stop> {
        let Some((_, block)) = self.helpers.iter().find(|(own, _)| own == name) else {
            return Ok(None);
        };
        let values = caller.legacy_arguments(values)?;
        let (this, list) = (heap.host_object(SCOPE), self.import(heap, values));
        Ruby::new(heap, self).call_as_method(this, *block, &[list]).map(Some)
    }
}

/// The types that a function's dispatches can name.
struct Types<'a> {
    caller: &'a Caller<'a>,
    local: &'a [Arc<Alias>],
}

impl Types<'_> {
    fn parse(&self, text: &str) -> Result<Type, Diagnostic> {
        Type::parse(text, &|name| match self
            .local
            .iter()
            .find(|alias| alias.name().eq_ignore_ascii_case(name))
        {
            Some(alias) => Ok(alias.reference()),
            None => self.caller.evaluator.type_named(name),
        })
    }

    fn resolve<'t>(&self, written: &'t TypeText) -> Result<&'t Type, Diagnostic> {
        if let Some(known) = written.resolved.get() {
            return Ok(known);
        }
        let r#type = self.parse(&written.text)?;
        Ok(written.resolved.get_or_init(|| r#type))
    }

    /// The first dispatch that takes the arguments.
    fn choose<'d>(
        &self,
        dispatches: &'d [Dispatch],
        arguments: Arguments,
    ) -> Result<&'d Dispatch, Interrupt> {
        let mut problem = None;
        for dispatch in dispatches {
            match self.problem(dispatch, arguments)? {
                None => return Ok(dispatch),
                found => problem = found,
            }
        }
        let function = arguments.function;
        if let ([_], Some(problem)) = (dispatches, problem) {
            return fail(format!("`{function}` {problem}"));
        }
        let given: Vec<_> = arguments.values.iter().map(describe).collect();
        let error = Diagnostic::error(format!(
            "no form of `{function}` takes these arguments: {}",
            given.join(", ")
        ));
        let forms = dispatches.iter().filter(|it| !it.is_mismatch);
        let form =
            |it: &Dispatch| it.parameters.iter().map(|it| &*it.text).collect::<Vec<_>>().join(", ");
        Err(forms.fold(error, |error, it| error.note(format!("it takes ({})", form(it)))).into())
    }

    fn problem(
        &self,
        dispatch: &Dispatch,
        arguments: Arguments,
    ) -> Result<Option<String>, Diagnostic> {
        let (count, most) = (arguments.values.len(), dispatch.parameters.len());
        if count < dispatch.required || count > most && !dispatch.repeats {
            return Ok(Some(format!("cannot take {count} arguments")));
        }
        for (index, value) in arguments.values.iter().enumerate() {
            let Some(written) = dispatch.parameters.get(index).or(dispatch.parameters.last())
            else {
                break;
            };
            let r#type = self.resolve(written)?;
            if !r#type.matches(value)? {
                return Ok(Some(format!(
                    "cannot take argument {}, which {}",
                    index + 1,
                    r#type.mismatch(value)
                )));
            }
        }
        let problem = match (&dispatch.block, arguments.block) {
            (BlockUse::Refused, Some(_)) => "takes no lambda",
            (BlockUse::Required(_), None) => "needs a lambda",
            (BlockUse::Optional(wanted) | BlockUse::Required(wanted), Some(block))
                if !fits(block, self.resolve(wanted)?) =>
            {
                "needs a lambda with another number of parameters"
            }
            _ => return Ok(None),
        };
        Ok(Some(problem.to_owned()))
    }
}

fn fits(block: &dyn Block, wanted: &Type) -> bool {
    let Type::Callable(Some(callable)) = wanted else { return true };
    let (size, arity) = (callable.parameters.allowed_size(), block.arity());
    size.least <= *arity.end() && size.most.is_none_or(|most| most >= *arity.start())
}
