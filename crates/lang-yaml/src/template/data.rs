//! Passes values to minijinja and back. Lists and hashes are shared, not copied.

use std::fmt;
use std::sync::Arc;

use cm_value::limits::{NESTING, WEIGHT};
use cm_value::{Kind, Map, Value};
use minijinja::value::{Enumerator, Object, ObjectExt, ObjectRepr, ValueKind};
use minijinja::{Error, ErrorKind, Value as Jinja};

use super::error::refuse;
use super::{guard, trace};
use crate::meter;
use crate::provenance::record;

/// The only way in for data.
pub fn hand_out(value: &Value) -> Jinja {
    record::value(value);
    let scalar = match value.kind() {
        Kind::Array(_) | Kind::Hash(_) => return Jinja::from_object(Shared(value.clone())),
        Kind::Null => return Jinja::from(()),
        Kind::Bool(flag) => Jinja::from(*flag),
        Kind::Int(number) => Jinja::from(*number),
        Kind::Float(number) => Jinja::from(*number),
        Kind::Str(text) => Jinja::from(text),
        Kind::Binary(bytes) => Jinja::from_bytes(bytes.to_vec()),
    };
    trace::read_scalar(value);
    scalar
}

/// What came from [`hand_out`] as a list or hash keeps its positions and the taint of each leaf.
pub fn to_data(value: &Jinja) -> Result<Value, Error> {
    guard::check()?;
    convert(value, 0, &mut 0)
}

/// As [`to_data`], for what leaves the render. Keys that may be made from a secret become secret.
pub fn to_result(value: &Jinja) -> Result<Value, Error> {
    let data = to_data(value)?;
    Ok(if is_shared(value) { data } else { trace::with_secret_keys(data) })
}

/// As [`to_argument`], for a name. One that is spelled out, or was read as it is, is no secret.
pub fn to_name(value: &Jinja) -> Result<Value, Error> {
    match value.as_str() {
        Some(text) => Ok(Value::from(text).secret_if(trace::may_be_secret(text))),
        None => to_argument(value),
    }
}

fn is_shared(value: &Jinja) -> bool {
    value.downcast_object_ref::<Shared>().is_some()
}

/// Whether an operation on it ends by itself when the compile has to, whatever its size.
pub fn checks_the_meter(value: &Jinja) -> bool {
    is_shared(value) || value.downcast_object_ref::<LazyHash>().is_some()
}

/// As [`to_data`], for a filter that makes text of all that is in the value.
pub fn read_whole(value: &Jinja) -> Result<Value, Error> {
    let value = to_data(value)?;
    record::whole(&value);
    trace::read_secrets_in(&value);
    Ok(value)
}

/// As [`to_data`], for what leaves the render before it ends. A scalar has lost its own taint, so it
/// counts as secret if any secret has been read.
pub fn to_argument(value: &Jinja) -> Result<Value, Error> {
    Ok(to_result(value)?.secret_if(!is_shared(value) && trace::has_read_secret()))
}

fn convert(value: &Jinja, depth: u8, weight: &mut u64) -> Result<Value, Error> {
    let data = match (value.downcast_object_ref::<Shared>(), value.kind()) {
        (Some(Shared(data)), _) => {
            if depth > 0 && *weight <= u64::from(WEIGHT) {
                trace::pass_on(data);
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
struct Shared(Value);

impl fmt::Debug for Shared {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.0.fmt(f)
    }
}

impl Object for Shared {
    fn repr(self: &Arc<Self>) -> ObjectRepr {
        if self.0.as_array().is_some() { ObjectRepr::Seq } else { ObjectRepr::Map }
    }

    fn get_value(self: &Arc<Self>, key: &Jinja) -> Option<Jinja> {
        match (self.0.kind(), key.as_str()) {
            _ if meter::has_run_out() => None,
            (Kind::Array(items), _) => items.get(key.as_usize()?).map(hand_out),
            (_, Some(name)) => self.get_value_by_str(name),
            (Kind::Hash(map), None) => map.find(&to_data(key).ok()?).map(|(_, v)| hand_out(v)),
            _ => None,
        }
    }

    fn get_value_by_str(self: &Arc<Self>, key: &str) -> Option<Jinja> {
        let found = self.0.get(key).filter(|_| !meter::has_run_out());
        if found.is_none() {
            trace::missed_in(&self.0);
        }
        found.map(hand_out)
    }

    fn enumerate(self: &Arc<Self>) -> Enumerator {
        match self.0.as_array() {
            _ if meter::has_run_out() => Enumerator::Empty,
            Some(items) => Enumerator::Seq(items.len()),
            // Keys alone: a loop that wants no values must not be tainted by them.
            None => self.mapped_rev_enumerator(|this| match this.0.as_hash() {
                Some(map) => Box::new(map.keys().map(hand_out)),
                None => Box::new(std::iter::empty()),
            }),
        }
    }

    fn enumerator_len(self: &Arc<Self>) -> Option<usize> {
        self.0.as_array().map(<[Value]>::len).or_else(|| self.0.as_hash().map(Map::len))
    }
}

/// A hash whose values are worked out when they are first read.
pub struct LazyHash {
    pub keys: Vec<Arc<str>>,
    /// Takes the index of a key.
    pub value: Box<dyn Fn(usize) -> Jinja + Send + Sync>,
}

impl fmt::Debug for LazyHash {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.keys.fmt(f)
    }
}

impl Object for LazyHash {
    fn get_value(self: &Arc<Self>, key: &Jinja) -> Option<Jinja> {
        let name = key.as_str().filter(|_| !meter::has_run_out())?;
        self.keys.iter().position(|own| &**own == name).map(&self.value)
    }

    fn enumerate(self: &Arc<Self>) -> Enumerator {
        Enumerator::Values(self.keys.iter().map(Jinja::from).collect())
    }
}
