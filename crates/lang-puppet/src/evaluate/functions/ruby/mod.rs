//! Runs ERB templates and modules' Ruby functions, and answers what they ask of Puppet.

mod block;
mod erb;
mod function;
mod methods;
mod scope;

use cm_compiler_core::facts::{FactId, is_odd_in_a_name};
use cm_diagnostic::Diagnostic;
use cm_puppet_catalog::Name;
use cm_puppet_functions::{Block, Context, Interrupt, Outcome};
use cm_puppet_value::Object as PuppetObject;
use cm_ruby::{
    Constant, Given, Heap, Host, HostCall, Meaning, Object, Receiver, Required, Ruby, Stop, Tag,
    Watch,
};
use cm_ruby_library::Symbol;
use cm_ruby_library::regexp::Regexp;
use cm_ruby_library::time::Time;
use cm_value::{Map, Value};
pub use erb::{inline_template, template};

use super::Caller;
use crate::code::ruby::constants;
use crate::evaluate::facts::Watched;
use crate::program::Variable;

/// The `self` of a template.
const TEMPLATE: Tag = Tag(0);
/// The caller's scope, which is also the `self` of a legacy function.
const SCOPE: Tag = Tag(1);
const TOP_SCOPE: Tag = Tag(2);
/// The `self` of a modern function.
const FUNCTION: Tag = Tag(3);
/// The lambda that a function was given.
const LAMBDA: Tag = Tag(4);

/// Puppet, as one run of Ruby sees it.
struct Bridge<'a> {
    caller: &'a Caller<'a>,
    lambda: Option<&'a dyn Block>,
    /// The `self` of the template that the run began with.
    template: Option<Object>,
    /// The other legacy functions that the running one's file defines.
    helpers: &'a [(String, Object)],
    /// A `break` or a `return` of Puppet code that is passing through the Ruby.
    jump: Option<Interrupt>,
}

impl<'a> Bridge<'a> {
    fn new(caller: &'a Caller<'a>, lambda: Option<&'a dyn Block>) -> Self {
        Self { caller, lambda, template: None, helpers: &[], jump: None }
    }

    fn run(
        &mut self,
        heap: &mut Heap,
        work: impl FnOnce(&mut Ruby) -> Result<Value, Stop>,
    ) -> Outcome {
        let recorder = &self.caller.evaluator.compilation.recorder;
        if recorder.is_tracing() {
            heap.note_reads();
        }
        let mut ruby = Ruby::new(heap, self);
        let result = work(&mut ruby).map_err(|stop| ruby.diagnostic(stop));
        heap.take_reads().iter().for_each(|value| recorder.whole(value));
        match self.jump.take() {
            Some(jump) => Err(jump),
            None => Ok(result?),
        }
    }

    /// Hands a variable's value to Ruby.
    fn given(&self, Watched { value, fact }: Watched) -> Given {
        let compilation = &self.caller.evaluator.compilation;
        compilation.recorder.value(&value);
        if value.has_secret() {
            compilation.note_secrets(&value);
        }
        Given { value, watch: fact.map(|fact| Watch(fact.into())) }
    }

    /// Makes a stop of whatever has ended a function or a lambda of Puppet. No code can rescue it.
    fn stop(&mut self, interrupt: Interrupt) -> Stop {
        match interrupt {
            Interrupt::Error(error) => error.into(),
            jump => {
                self.jump = Some(jump);
                Diagnostic::error("a lambda has jumped out of the function").into()
            }
        }
    }

    fn arguments(&mut self, heap: &mut Heap, objects: &[Object]) -> Result<Vec<Value>, Stop> {
        let mut ruby = Ruby::new(heap, self);
        objects.iter().map(|object| ruby.export(*object)).collect()
    }

    fn import(&mut self, heap: &mut Heap, value: impl Into<Given>) -> Object {
        Ruby::new(heap, self).import(value)
    }
}

impl Host for Bridge<'_> {
    /// Gives a template's `@name` from Puppet's `$name`. As in Puppet, `defined?(@name)` is nil for undef.
    fn variable(&mut self, owner: Tag, name: &str) -> Result<Option<Given>, Diagnostic> {
        if owner != TEMPLATE {
            return Ok(None);
        }
        let variable = Variable::Plain(Name::new(name.trim_start_matches('@')));
        let evaluator = self.caller.evaluator;
        let found = evaluator.find_variable(&variable, self.caller.scope)?;
        Ok(match found.or_else(|| evaluator.fact_with_odd_name(name)) {
            Some(found) if found.value.is_null() => {
                evaluator.read_whole(found.fact);
                None
            }
            found => found.map(|found| self.given(found)),
        })
    }

    fn variable_names(&mut self, owner: Tag) -> Result<Option<Vec<String>>, Diagnostic> {
        if owner != TEMPLATE {
            return Ok(None);
        }
        let all = self.all_variables(self.caller.scope)?;
        let names = all.as_hash().into_iter().flat_map(Map::keys).filter_map(Value::as_str);
        Ok(Some(names.map(|name| name.replace(is_odd_in_a_name, "_")).collect()))
    }

    fn call(&mut self, heap: &mut Heap, call: &HostCall) -> Result<Option<Object>, Stop> {
        match &call.receiver {
            Receiver::Tagged(SCOPE) => self.of_scope(heap, call, self.caller.scope),
            Receiver::Tagged(TOP_SCOPE) => self.of_scope(heap, call, crate::evaluate::TOP),
            Receiver::Tagged(TEMPLATE) => self.of_template(heap, call),
            Receiver::Tagged(FUNCTION) => self.of_function(heap, call),
            Receiver::Tagged(LAMBDA) => self.of_lambda(heap, call),
            Receiver::Tagged(_) => Ok(None),
            Receiver::Constant(owner) => self.of_constant(heap, call, owner),
            Receiver::Rich(value) => {
                Ok(methods::of_rich(value, call.name).map(|it| self.import(heap, it)))
            }
        }
    }

    fn responds_to(&mut self, receiver: &Receiver, name: &str) -> Option<bool> {
        methods::responds_to(receiver, name)
    }

    fn constant(&mut self, path: &str) -> Option<Constant> {
        constants::constant(path)
    }

    fn require(&mut self, path: &str) -> Result<Option<Required>, Diagnostic> {
        self.caller.evaluator.code.ruby.require(path)
    }

    fn meaning(&self, rich: &Value) -> Meaning {
        match PuppetObject::of(rich) {
            Some(PuppetObject::Default) => Meaning::Symbol("default".into()),
            Some(PuppetObject::Regexp(regexp)) => Meaning::Regexp(regexp.clone()),
            Some(PuppetObject::Sensitive(_)) => Meaning::InstanceOf(constants::SENSITIVE),
            Some(PuppetObject::PassedReference(_)) => Meaning::InstanceOf(constants::RESOURCE),
            Some(PuppetObject::Type(_)) => Meaning::InstanceOf(constants::TYPE),
            _ => Meaning::InstanceOf("Object"),
        }
    }

    fn symbol(&self, name: &str) -> Value {
        match name {
            "default" => PuppetObject::Default.into(),
            "undef" => Value::NULL,
            _ => Symbol::new(name).into(),
        }
    }

    fn regexp(&self, regexp: &Regexp) -> Option<Value> {
        Some(PuppetObject::Regexp(regexp.clone()).into())
    }

    fn member(&mut self, hash: Watch, key: &str) -> Option<Watch> {
        self.caller
            .evaluator
            .step_into(Some(FactId::from(hash.0)), key)
            .map(|fact| Watch(fact.into()))
    }

    fn read_whole(&mut self, value: Watch) {
        self.caller.evaluator.read_whole(Some(FactId::from(value.0)));
    }

    fn now(&mut self) -> Option<Time> {
        Some(self.caller.now())
    }
}
