//! The methods of a template, of a function, of Puppet's modules and of its rich values.

use cm_puppet_functions::{Context, versioncmp};
use cm_puppet_value::text::{ruby_text, with_inspected_objects};
use cm_puppet_value::{Object as PuppetObject, Type, member};
use cm_ruby::{Heap, HostCall, Object, Receiver, Stop};
use cm_value::{Secrets, Value};

use super::{Bridge, SCOPE, TEMPLATE, TOP_SCOPE};
use crate::code::ruby::constants::{LEGACY_FUNCTIONS, PACKAGE, SENSITIVE};
use crate::evaluate::TOP;
use crate::evaluate::agent_facts::PUPPET_VERSION;

impl Bridge<'_> {
    pub(super) fn of_template(
        &mut self,
        heap: &mut Heap,
        call: &HostCall,
    ) -> Result<Option<Object>, Stop> {
        match call.name {
            "scope" => Ok(Some(heap.host_object(SCOPE))),
            "has_variable?" => self.of_scope(
                heap,
                &HostCall { name: "include?", receiver: Receiver::Tagged(SCOPE), ..*call },
                self.caller.scope,
            ),
            "classes" => Ok(Some(self.import(heap, self.classes()))),
            _ => self.log(heap, call),
        }
    }

    /// The classes so far, among which Puppet counts its settings and the `node`.
    fn classes(&self) -> Value {
        let evaluator = self.caller.evaluator;
        let mut names = vec![Value::from("settings")];
        names.extend(evaluator.compilation.classes().into_iter().map(|(name, _)| name.into()));
        if let Some((title, classes_before)) = evaluator.node.get() {
            names.insert(names.len().min(1 + classes_before), title.clone().into());
        }
        names.into()
    }

    pub(super) fn of_function(
        &mut self,
        heap: &mut Heap,
        call: &HostCall,
    ) -> Result<Option<Object>, Stop> {
        let (scope, objects) = match (call.name, call.arguments) {
            ("closure_scope", _) => return Ok(Some(heap.host_object(TOP_SCOPE))),
            ("call_function", all) => (TOP, all),
            ("call_function_with_scope", [scope, rest @ ..]) => {
                (if heap.tag(*scope) == Some(SCOPE) { self.caller.scope } else { TOP }, rest)
            }
            _ => return Ok(None),
        };
        let values = self.arguments(heap, objects)?;
        let Some((name, values)) = values.split_first() else { return Ok(None) };
        let (name, caller) = (name.to_text(Secrets::Redact), self.caller_in(scope));
        self.call_function(heap, &name, values, call.block, caller).map(Some)
    }

    pub(super) fn of_constant(
        &mut self,
        heap: &mut Heap,
        call: &HostCall,
        owner: &str,
    ) -> Result<Option<Object>, Stop> {
        let value: Value = match (owner, call.name, call.arguments) {
            ("Puppet", "version", []) => PUPPET_VERSION.into(),
            ("Puppet", "[]", [_]) => {
                let name = self.arguments(heap, call.arguments)?.remove(0);
                // In Ruby some settings are symbols, which this would give as strings.
                let setting = self.caller.evaluator.setting(&name.to_text(Secrets::Redact));
                let Some(value) = setting.filter(|_| name.to_text(Secrets::Redact) != "strict")
                else {
                    return Ok(None);
                };
                value
            }
            ("Puppet", ..) => return self.log(heap, call),
            (SENSITIVE, "new", [_]) => {
                PuppetObject::Sensitive(self.arguments(heap, call.arguments)?.remove(0)).into()
            }
            (PACKAGE, "versioncmp", [_, _]) => {
                let values = self.arguments(heap, call.arguments)?;
                let Some((left, right)) = values[0].as_str().zip(values[1].as_str()) else {
                    return Ok(None);
                };
                (versioncmp(left, right) as i64).into()
            }
            // Code calls this to have a function loaded, which cm does when the function is called.
            (LEGACY_FUNCTIONS, "function", [_]) => {
                let name = self
                    .arguments(heap, call.arguments)?
                    .remove(0)
                    .to_text(Secrets::Redact)
                    .into_owned();
                if self.caller.has_legacy_function(&name) {
                    format!("function_{name}").into()
                } else {
                    false.into()
                }
            }
            _ => return Ok(None),
        };
        Ok(Some(self.import(heap, value)))
    }

    /// Warnings and errors become warnings of the compile, and lesser messages are dropped.
    pub(super) fn log(&mut self, heap: &mut Heap, call: &HostCall) -> Result<Option<Object>, Stop> {
        match (call.name, call.arguments.first()) {
            ("debug" | "deprecation_warning" | "info" | "notice" | "warn_once", _) => {}
            ("alert" | "crit" | "emerg" | "err" | "warning", Some(message)) => {
                self.arguments(heap, &[*message])?
                    .iter()
                    .for_each(|message| self.caller.warn(message));
            }
            _ => return Ok(None),
        }
        Ok(Some(Object::Nil))
    }
}

pub fn of_rich(value: &Value, method: &str) -> Option<Value> {
    let answer: Value = match (PuppetObject::of(value), Type::of(value), method) {
        (Some(PuppetObject::Sensitive(inner)), _, "unwrap") => return Some(inner.clone()),
        (Some(PuppetObject::Sensitive(_)), _, "to_s") => return Some(ruby_text(value).into()),
        (_, _, "to_s") => ruby_text(value).into(),
        (_, _, "inspect") => {
            with_inspected_objects(value).to_text(Secrets::Show).into_owned().into()
        }
        (_, Some(Type::Resource { title: Some(title), .. }), "title") => title.clone().into(),
        (
            Some(PuppetObject::Type(Type::Resource { type_name: Some(name), .. })),
            _,
            "type_name",
        ) => cm_puppet_value::types::capitalize_segments(name).into(),
        (Some(PuppetObject::Type(Type::Class(Some(name)))), _, "class_name") => name.clone().into(),
        _ => member(value, method)?,
    };
    Some(answer.secret_if(value.has_secret()))
}

pub fn responds_to(receiver: &Receiver, method: &str) -> Option<bool> {
    match receiver {
        Receiver::Rich(value) if of_rich(value, method).is_some() => Some(true),
        Receiver::Rich(value)
            if matches!(PuppetObject::of(value), Some(PuppetObject::Sensitive(_))) =>
        {
            Some(false)
        }
        Receiver::Rich(_) if method == "unwrap" => Some(false),
        // Beside these, a template has only the methods of all objects. So a bare name is no variable.
        Receiver::Tagged(TEMPLATE) => match method {
            "classes" | "has_variable?" | "scope" => Some(true),
            "all_tags" | "file" | "result" | "tags" => None,
            _ => Some(false),
        },
        _ => None,
    }
}
