//! Passes values to minijinja and back. Lists and hashes are shared, not copied.

use std::fmt;
use std::sync::Arc;

use cm_compiler_core::facts::FactId;
use cm_compiler_core::{Stop, meter};
use cm_value::limits::{NESTING, WEIGHT};
use cm_value::{Kind, Map, Value};
use fragile::Fragile;
use minijinja::value::{Enumerator, Object, ObjectExt, ObjectRepr, ValueKind};
use minijinja::{Error, ErrorKind, Value as Jinja};

use super::error::{raise, refuse};
use super::{Reached, Render, guard};

impl Render {
    /// The only way for data into a render.
    pub fn hand_out(&self, value: &Value) -> Jinja {
        self.hand_out_reached(Reached::plain(value))
    }

    pub(super) fn hand_out_reached(&self, Reached { value, fact }: Reached) -> Jinja {
        self.host().recorder().value(value);
        let scalar = match value.kind() {
            Kind::Array(_) | Kind::Hash(_) => {
                let render = Fragile::new(self.clone());
                return Jinja::from_object(Shared { value: value.clone(), fact, render });
            }
            Kind::Null => return Jinja::from(()),
            Kind::Bool(flag) => Jinja::from(*flag),
            Kind::Int(number) => Jinja::from(*number),
            Kind::Float(number) => Jinja::from(*number),
            Kind::Str(text) => Jinja::from(text),
            Kind::Binary(bytes) => Jinja::from_bytes(bytes.to_vec()),
            Kind::Rich(rich) => Jinja::from(rich.text(cm_value::Secrets::Redact)),
        };
        self.trace().read_scalar(value);
        scalar
    }

    /// A hash whose values are worked out when they are first read.
    pub fn lazy_hash(&self, keys: Vec<Arc<str>>, value: LazyValue) -> Jinja {
        Jinja::from_object(LazyHash { keys, source: Fragile::new((self.clone(), value)) })
    }

    /// Converts the result of an expression or a filter to cm's data. A hash's keys become secret if
    /// they may have been made from a secret.
    pub(super) fn to_result(&self, value: &Jinja) -> Result<Value, Error> {
        let data = to_data(value)?;
        Ok(if is_shared(value) { data } else { self.trace().with_secret_keys(data) })
    }

    /// Converts an argument of a function, such as `template`, to cm's data. minijinja's scalars
    /// carry no taint, so a scalar counts as secret if the render has read any secret.
    pub fn to_argument(&self, value: &Jinja) -> Result<Value, Error> {
        let result = self.to_result(value)?;
        Ok(result.secret_if(!is_shared(value) && self.trace().read_secret))
    }

    /// Converts the name of a key, class, template or file. The name is not secret if the template
    /// spells it out, or has read it unchanged from plain data.
    pub fn to_name(&self, value: &Jinja) -> Result<Value, Error> {
        match value.as_str() {
            Some(text) => Ok(Value::from(text).secret_if(self.trace().may_be_secret(text))),
            None => self.to_argument(value),
        }
    }

    /// Converts a value that a filter such as `to_json` is about to print, and notes all of it as read.
    pub(super) fn read_whole(&self, value: &Jinja) -> Result<Value, Error> {
        let value = to_data(value)?;
        self.host().recorder().whole(&value);
        self.trace().read_secrets_in(&value);
        Ok(value)
    }
}

/// A list or hash that came from [`Render::hand_out`] keeps its positions and the taint of each leaf.
pub fn to_data(value: &Jinja) -> Result<Value, Error> {
    guard::check()?;
    convert(value, 0, &mut 0)
}

fn is_shared(value: &Jinja) -> bool {
    value.downcast_object_ref::<Shared>().is_some()
}

/// Whether an operation on the value ends by itself when the compile has to, whatever its size.
pub fn checks_the_meter(value: &Jinja) -> bool {
    is_shared(value) || value.downcast_object_ref::<LazyHash>().is_some()
}

fn convert(value: &Jinja, depth: u8, weight: &mut u64) -> Result<Value, Error> {
    let data = match (value.downcast_object_ref::<Shared>(), value.kind()) {
        (Some(shared), _) => {
            let data = shared.whole();
            if depth > 0 && *weight <= u64::from(WEIGHT) {
                shared.render.get().trace().pass_on(data);
            }
            data.clone()
        }
        (_, ValueKind::Bytes) => {
            Value::new(Kind::Binary(value.as_bytes().unwrap_or_default().into()))
        }
        (_, ValueKind::None) => Value::NULL,
        (_, ValueKind::Bool) => value.is_true().into(),
        (_, ValueKind::Number) if value.is_integer() => {
            value.as_i64().ok_or_else(|| refuse("the integer does not fit in 64 bits"))?.into()
        }
        (_, ValueKind::Number) => f64::try_from(value.clone())?.into(),
        (_, ValueKind::String) => value.to_str().map_or(Value::NULL, Value::from),
        (_, ValueKind::Seq | ValueKind::Iterable | ValueKind::Map) if depth < NESTING => {
            *weight += u64::from(Value::NULL.weight());
            return convert_members(value, depth + 1, weight);
        }
        (_, ValueKind::Seq | ValueKind::Iterable | ValueKind::Map) => return Err(too_large()),
        (_, ValueKind::Undefined) => return Err(ErrorKind::UndefinedError.into()),
        // This fails with the error that the value stands for.
        (_, ValueKind::Invalid) => {
            let mut items = Jinja::from(vec![value.clone()]).try_iter()?.checked();
            return Err(items.next().and_then(Result::err).unwrap_or_else(too_large));
        }
        _ => return Err(refuse("a function or a macro is not a value: call it, with `()`")),
    };
    *weight += u64::from(data.weight());
    if *weight > u64::from(WEIGHT) || depth.saturating_add(data.depth()) > NESTING {
        return Err(too_large());
    }
    Ok(data)
}

fn convert_members(value: &Jinja, depth: u8, weight: &mut u64) -> Result<Value, Error> {
    let members = value.try_iter()?.checked();
    if value.kind() != ValueKind::Map {
        return members.map(|item| convert(&item?, depth, weight)).collect();
    }
    let pair = |key: Result<Jinja, Error>| {
        let key = key?;
        Ok((convert(&key, depth, weight)?, convert(&value.get_item(&key)?, depth, weight)?))
    };
    members.map(pair).collect::<Result<Map, Error>>().map(Value::from)
}

pub fn too_large() -> Error {
    refuse(format!("the value is larger than {} MiB or deeper than {NESTING} levels", WEIGHT >> 20))
}

/// A list or a hash. Once the compile has passed a limit it has no members, which ends whatever
/// minijinja is doing with it.
struct Shared {
    /// The value may be a hash of the facts, so its content is read only through [`Self::whole`] or
    /// [`Reached::member`].
    value: Value,
    fact: Option<FactId>,
    render: Fragile<Render>,
}

impl Shared {
    fn reached(&self) -> Reached<'_> {
        Reached { value: &self.value, fact: self.fact }
    }

    fn whole(&self) -> &Value {
        self.reached().whole(self.render.get().host())
    }

    fn hand_out(&self, member: &Value) -> Jinja {
        self.render.get().hand_out(member)
    }
}

impl fmt::Debug for Shared {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.whole().fmt(f)
    }
}

impl Object for Shared {
    fn repr(self: &Arc<Self>) -> ObjectRepr {
        if self.value.as_array().is_some() { ObjectRepr::Seq } else { ObjectRepr::Map }
    }

    fn get_value(self: &Arc<Self>, key: &Jinja) -> Option<Jinja> {
        if meter::has_run_out() {
            return None;
        }
        let member = match (self.value.as_array(), key.as_str()) {
            (Some(items), _) => items.get(key.as_usize()?),
            (None, Some(name)) => return self.get_value_by_str(name),
            (None, None) => self.whole().as_hash()?.find(&to_data(key).ok()?).map(|(_, it)| it),
        };
        member.map(|member| self.hand_out(member))
    }

    fn get_value_by_str(self: &Arc<Self>, key: &str) -> Option<Jinja> {
        let render = self.render.get();
        match self.reached().member(key, render.host()) {
            Some(member) if !meter::has_run_out() => Some(render.hand_out_reached(member)),
            _ => {
                render.trace().missed_in = Some(self.value.clone());
                None
            }
        }
    }

    fn enumerate(self: &Arc<Self>) -> Enumerator {
        match self.whole().as_array() {
            _ if meter::has_run_out() => Enumerator::Empty,
            Some(items) => Enumerator::Seq(items.len()),
            // Only the keys are handed out: a loop that wants no values must not be tainted by them.
            None => self.mapped_rev_enumerator(|this| match this.value.as_hash() {
                Some(map) => Box::new(map.keys().map(|key| this.hand_out(key))),
                None => Box::new(std::iter::empty()),
            }),
        }
    }

    fn enumerator_len(self: &Arc<Self>) -> Option<usize> {
        let value = self.whole();
        value.as_array().map(<[Value]>::len).or_else(|| value.as_hash().map(Map::len))
    }
}

/// Works out the value of a key.
pub type LazyValue = Box<dyn Fn(&str) -> Result<Option<Value>, Stop>>;

struct LazyHash {
    keys: Vec<Arc<str>>,
    source: Fragile<(Render, LazyValue)>,
}

impl fmt::Debug for LazyHash {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.keys.fmt(f)
    }
}

impl Object for LazyHash {
    fn get_value(self: &Arc<Self>, key: &Jinja) -> Option<Jinja> {
        if meter::has_run_out() {
            return None;
        }
        let (render, value) = self.source.get();
        match value(key.as_str()?) {
            Ok(found) => found.map(|found| render.hand_out(&found)),
            Err(stop) => {
                // Filters pass over a value that stands for an error, which must not make an entry
                // miss its wait. And minijinja panics if it compares two such values.
                let mut trace = render.trace();
                if matches!(stop, Stop::Waits) || trace.has_failed_value {
                    trace.stop.get_or_insert(stop);
                    return Some(Jinja::UNDEFINED);
                }
                trace.has_failed_value = true;
                Some(raise(stop).into())
            }
        }
    }

    fn enumerate(self: &Arc<Self>) -> Enumerator {
        Enumerator::Values(self.keys.iter().map(Jinja::from).collect())
    }
}
