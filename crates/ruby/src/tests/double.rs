//! A small host in the manner of Puppet: variables, watched facts, a wrapper for secrets, and both
//! ways to define a function.

use std::any::Any;
use std::hash::Hasher;
use std::sync::Arc;

use cm_diagnostic::{Diagnostic, FileName};
use cm_ruby_library::regexp::Regexp;
use cm_value::{Kind, Rich, Secrets, Value};

use super::{data, render};
use crate::{
    Constant, Given, Heap, Host, HostCall, Meaning, Object, Receiver, Required, Ruby, Script, Stop,
    Tag, Watch,
};

pub const MAIN: Tag = Tag(0);
const FUNCTION_CLASS: Tag = Tag(1);
const DISPATCH: Tag = Tag(2);
/// A block of the host's, which doubles a number.
pub const DOUBLING: Tag = Tag(3);

pub struct Double {
    pub variables: Value,
    /// The path of each watch. The first is that of `@facts`.
    paths: Vec<String>,
    pub read_whole: Vec<String>,
    /// The class or the block of the function that was defined last.
    pub function: Option<Object>,
    /// What the blocks of `dispatch` have declared.
    pub declared: Vec<String>,
}

impl Double {
    pub fn new(variables: Value) -> Self {
        Self {
            variables,
            paths: vec!["facts".into()],
            read_whole: vec![],
            function: None,
            declared: vec![],
        }
    }

    pub fn with(json: &str) -> Self {
        Self::new(data(json))
    }
}

/// A secret in a wrapper, or else a regular expression.
#[derive(PartialEq)]
pub struct Wrapped(pub [Value; 1], pub Option<Regexp>);

impl From<Wrapped> for Value {
    fn from(wrapped: Wrapped) -> Self {
        Self::new(Kind::Rich(Arc::new(wrapped)))
    }
}

impl Rich for Wrapped {
    fn type_name(&self) -> &'static str {
        "wrapped value"
    }

    fn equals(&self, other: &dyn Rich) -> bool {
        (other as &dyn Any).downcast_ref() == Some(self)
    }

    fn write_hash(&self, _: &mut dyn Hasher) {}

    fn text(&self, _: Secrets) -> String {
        "wrapped".into()
    }

    fn members(&self) -> &[Value] {
        &self.0
    }
}

impl Host for Double {
    fn variable(&mut self, _: Tag, name: &str) -> Result<Option<Given>, Diagnostic> {
        let watch = if name == "facts" { Some(Watch(0)) } else { None };
        Ok(self.variables.get(name).map(|value| Given { value: value.clone(), watch }))
    }

    fn call(&mut self, heap: &mut Heap, call: &HostCall) -> Result<Option<Object>, Stop> {
        let mut ruby = Ruby::new(heap, self);
        let value = match (&call.receiver, call.name, call.arguments, call.block) {
            (Receiver::Constant(_), "create_function", _, Some(block)) => {
                let class = ruby.heap().host_class(FUNCTION_CLASS);
                ruby.yield_as(class, block, &[])?;
                self.function = Some(class);
                Value::NULL
            }
            (Receiver::Tagged(FUNCTION_CLASS), "dispatch", _, Some(block)) => {
                let builder = ruby.heap().host_object(DISPATCH);
                return ruby.yield_as(builder, block, &[]).map(Some);
            }
            (Receiver::Tagged(DISPATCH), kind, [type_name, ..], _) => {
                let type_name = ruby.export(*type_name)?;
                self.declared.push(format!("{kind} {type_name:?}"));
                Value::NULL
            }
            (Receiver::Constant(_), "newfunction", _, block) => {
                self.function = block;
                Value::NULL
            }
            (Receiver::Constant(name), "new", [secret], _) if &**name == "Host::Wrapped" => {
                Wrapped([ruby.export(*secret)?.into_secret()], None).into()
            }
            (Receiver::Rich(wrapped), "unwrap", [], _) => wrapped.parts().next().unwrap().clone(),
            (Receiver::Rich(_), "to_s", [], _) => "hidden".into(),
            (Receiver::Tagged(DOUBLING), "call", [Object::Int(number)], _) => (number * 2).into(),
            (Receiver::Tagged(MAIN), "twice", [item], Some(block)) => {
                ruby.yield_to(block, &[*item])?;
                return ruby.yield_to(block, &[*item]).map(Some);
            }
            (Receiver::Tagged(MAIN), "template", [text], _) => {
                let text = ruby.export(*text)?;
                render(self, text.as_str().unwrap())?
            }
            (Receiver::Tagged(MAIN), "refuse", [], _) => {
                return Err(
                    ruby.raise("Host::Error", Diagnostic::error("refused").hint("ask nicely"))
                );
            }
            _ => return Ok(None),
        };
        Ok(Some(Ruby::new(heap, self).import(value)))
    }

    fn responds_to(&mut self, receiver: &Receiver, name: &str) -> Option<bool> {
        match receiver {
            Receiver::Constant(_) => None,
            Receiver::Rich(_) => Some(name == "unwrap"),
            Receiver::Tagged(_) => Some(["twice", "template", "refuse"].contains(&name)),
        }
    }

    fn constant(&mut self, path: &str) -> Option<Constant> {
        match path {
            "Host" | "Host::Functions" => Some(Constant::Module),
            "Host::Error" => Some(Constant::Class { superclass: "RuntimeError" }),
            "Host::Wrapped" => Some(Constant::Class { superclass: "Object" }),
            _ => None,
        }
    }

    fn require(&mut self, path: &str) -> Result<Option<Required>, Diagnostic> {
        if !["extra/helper", "/extra/helper"].contains(&path) {
            return Ok(None);
        }
        let code = "module Helper; @loads = (@loads || 0) + 1; def self.loads = @loads; end";
        Ok(Some(Required::Script(Arc::new(Script::parse(code, FileName::new("extra/helper.rb"))?))))
    }

    fn meaning(&self, rich: &Value) -> Meaning {
        let regexp = rich.as_rich::<Wrapped>().and_then(|wrapped| wrapped.1.clone());
        regexp.map_or(Meaning::InstanceOf("Host::Wrapped"), Meaning::Regexp)
    }

    fn regexp(&self, regexp: &Regexp) -> Option<Value> {
        Some(Wrapped([Value::NULL], Some(regexp.clone())).into())
    }

    fn member(&mut self, hash: Watch, key: &str) -> Option<Watch> {
        self.paths.push(format!("{}.{key}", self.paths[hash.0 as usize]));
        Some(Watch(u32::try_from(self.paths.len() - 1).unwrap()))
    }

    fn read_whole(&mut self, value: Watch) {
        self.read_whole.push(self.paths[value.0 as usize].clone());
    }
}
