//! Makes a value of a type from other values, as `Integer('5')` and `new` do.

mod binary;
mod collections;
mod numbers;
mod objects;

use cm_diagnostic::Diagnostic;
use cm_ruby_library::regexp::{self, Options, Regexp};
use cm_ruby_library::time::Time;
use cm_value::Value;

use crate::describe::describe;
use crate::limits::bounded;
use crate::object::Object;
use crate::text::convert;
use crate::types::{InitType, Type, any};

/// Aliases that name each other could be followed for ever.
const MOST_WRAPPERS: usize = 100;

/// What a constructor needs of the compile.
pub trait Caller {
    /// The time for `Timestamp()`.
    fn now(&self) -> Time;

    /// A type that is not built in, for `Type('Name')`.
    fn type_named(&self, name: &str) -> Result<Type, Diagnostic>;
}

pub fn new(target: &Type, arguments: &[Value], caller: &dyn Caller) -> Result<Value, Diagnostic> {
    if let [only] = arguments
        && !matches!(target, Type::Init(_))
        && target.matches(only)?
    {
        return Ok(only.clone());
    }
    let made = match made_type(target) {
        Type::NotUndef(None) if arguments.len() == 1 => {
            arguments.first().cloned().unwrap_or(Value::NULL)
        }
        Type::Init(Some(init)) => return from_init(&init, arguments, caller),
        made => bounded(construct(&made, arguments, caller)?)?,
    };
    if !target.matches(&made)? {
        let (name, mismatch) = (target.name(), target.mismatch(&made));
        return Err(Diagnostic::error(format!("the result of `{name}(...)` {mismatch}")));
    }
    Ok(made)
}

/// The type whose constructor makes the values of `target`.
fn made_type(target: &Type) -> Type {
    let mut made = target.resolved();
    for _ in 0..MOST_WRAPPERS {
        let (Type::Optional(Some(inner)) | Type::NotUndef(Some(inner))) = &made else { break };
        made = inner.resolved();
    }
    made
}

fn from_init(init: &InitType, given: &[Value], caller: &dyn Caller) -> Result<Value, Diagnostic> {
    let [source] = given else { return Err(cannot_make("Init", given)) };
    init.target.resolved().constructor_forms()?;
    let arguments = match source.as_array() {
        Some(items) if init.arguments.is_empty() && !init.takes_whole(source)? => items.to_vec(),
        _ => [given, &init.arguments].concat(),
    };
    new(&init.target, &arguments, caller)
}

fn construct(made: &Type, given: &[Value], caller: &dyn Caller) -> Result<Value, Diagnostic> {
    if !any(made.constructor_forms()?, |form| form.matches(given))? {
        return Err(cannot_make(made.name(), given));
    }
    let arguments = Arguments { type_name: made.name(), given };
    let first = arguments.at(0);
    let computed = match made {
        // These only move their arguments, which keep their own taint.
        Type::Array(_) | Type::Tuple(_) => return collections::array(arguments),
        Type::Hash(_) | Type::Struct(_) => return collections::hash(arguments),
        Type::Sensitive(_) => return Ok(Object::Sensitive(first.clone()).into()),
        Type::Deferred => return Ok(objects::deferred(arguments)),
        Type::Error(_) => return Ok(objects::error(arguments)),

        Type::Integer(_) => numbers::integer(arguments)?,
        Type::Float(_) => numbers::float(arguments)?,
        Type::Numeric => numbers::numeric(arguments)?,
        Type::Boolean(_) => numbers::boolean(first).into(),
        Type::String(_) | Type::Literal(_) => convert(first, given.get(1))?.into(),
        Type::Binary => binary::binary(arguments)?,
        Type::Regexp(_) => {
            let text = first.as_str().unwrap_or_default();
            let is_literal = arguments.at(1).as_bool() == Some(true);
            let source = if is_literal { &regexp::escape(text) } else { text };
            Object::Regexp(Regexp::new(source, Options::default())?).into()
        }
        Type::Type(_) => {
            let parsed =
                Type::parse(first.as_str().unwrap_or_default(), &|name| caller.type_named(name));
            // An error about a part of the string would quote that part.
            parsed
                .map_err(|error| if first.is_secret() { arguments.refuse() } else { error })?
                .into()
        }
        Type::Timespan(_) => objects::timespan(arguments)?,
        Type::Timestamp(_) => objects::timestamp(arguments, caller)?,
        Type::SemVer(_) => objects::version(arguments)?,
        Type::SemVerRange => objects::version_range(arguments)?,
        Type::Uri(_) => objects::uri(first)?,
        _ => return Err(arguments.refuse()),
    };
    // A `Sensitive` prints as a fixed text, which tells nothing.
    let reveals = |value: &Value| {
        value.has_secret() && !matches!(Object::of(value), Some(Object::Sensitive(_)))
    };
    Ok(computed.secret_if(given.iter().any(reveals)))
}

fn cannot_make(type_name: &str, given: &[Value]) -> Diagnostic {
    let shown: Vec<String> = given.iter().take(8).map(describe).collect();
    let from = if shown.is_empty() { "nothing".to_owned() } else { shown.join(" and ") };
    Diagnostic::error(format!("`{type_name}` cannot be made from {from}"))
}

/// Arguments that fit one of the constructor's forms.
#[derive(Clone, Copy)]
struct Arguments<'a> {
    type_name: &'a str,
    given: &'a [Value],
}

impl<'a> Arguments<'a> {
    /// An argument that is left out is undef.
    fn at(self, index: usize) -> &'a Value {
        self.given.get(index).unwrap_or(&Value::NULL)
    }

    /// The arguments in order, whether they were given so or as one hash with these names.
    fn named<const COUNT: usize>(self, names: [&str; COUNT]) -> [&'a Value; COUNT] {
        match self.at(0).as_hash() {
            Some(map) => names.map(|name| map.get(name).unwrap_or(&Value::NULL)),
            None => std::array::from_fn(|index| self.at(index)),
        }
    }

    fn refuse(self) -> Diagnostic {
        cannot_make(self.type_name, self.given)
    }
}
