//! The constructors of lists and hashes.

use cm_diagnostic::Diagnostic;
use cm_ruby_library::limits;
use cm_value::limits::NESTING;
use cm_value::{Kind, Map, Value};

use super::Arguments;
use crate::items::Items;
use crate::limits::make_room_for_items;
use crate::operators::hash_of_items;

pub(super) fn array(arguments: Arguments) -> Result<Value, Diagnostic> {
    let from = arguments.at(0);
    match from.kind() {
        Kind::Array(_) => Ok(from.clone()),
        _ if arguments.at(1).as_bool() == Some(true) => Ok(Value::from_iter([from.clone()])),
        Kind::Binary(bytes) => {
            make_room_for_items(bytes.len() as u128)?;
            let numbers: Value = bytes.iter().map(|byte| i64::from(*byte).into()).collect();
            Ok(numbers.secret_if(from.is_secret()))
        }
        _ => Ok(Items::of(from).ok_or_else(|| arguments.refuse())?.to_vec()?.into()),
    }
}

pub(super) fn hash(arguments: Arguments) -> Result<Value, Diagnostic> {
    let from = arguments.at(0);
    let pairs: Option<Vec<_>> = from.as_array().and_then(|items| items.iter().map(pair).collect());
    let map = match (from.kind(), pairs, arguments.at(1).as_str()) {
        (Kind::Hash(_), ..) => return Ok(from.clone()),
        (_, Some(pairs), Some(kind)) => return tree(&pairs, kind == "hash_tree"),
        (_, Some(pairs), None) => {
            pairs.into_iter().map(|(key, item)| (key.clone(), item.clone())).collect()
        }
        (Kind::Array(items), ..) if items.len() == 1 => return Err(arguments.refuse()),
        _ => hash_of_items(&Items::of(from).ok_or_else(|| arguments.refuse())?.to_vec()?)?,
    };
    Ok(map.into())
}

fn pair(value: &Value) -> Option<(&Value, &Value)> {
    if let [key, item] = value.as_array()? { Some((key, item)) } else { None }
}

/// A value that is being built from paths. It is opened only where a path leads into it.
enum Node {
    Whole(Value),
    List(Vec<Node>),
    Hash(indexmap::IndexMap<Value, Node>),
}

/// Builds a hash from paths and values, as `tree_each` gives them.
fn tree(entries: &[(&Value, &Value)], has_only_hashes: bool) -> Result<Value, Diagnostic> {
    let mut root = Node::Hash(indexmap::IndexMap::new());
    for (path, value) in entries {
        limits::check()?;
        let path = path.as_array().unwrap_or_default();
        if path.len() > NESTING.into() {
            return Err(wrong_path());
        }
        if path.is_empty() {
            let top = if value.as_array().is_some() {
                by_index(value, &Value::clone)
            } else {
                (*value).clone()
            };
            for (key, item) in top.as_hash().ok_or_else(wrong_path)? {
                *root.member(key)? = Node::Whole(item.clone());
            }
            continue;
        }
        let place = path.iter().try_fold(&mut root, Node::member)?;
        *place =
            Node::Whole(if has_only_hashes { lists_as_hashes(value) } else { (*value).clone() });
    }
    Ok(root.into_value())
}

fn wrong_path() -> Diagnostic {
    Diagnostic::error("a path of the tree leads to no place in a list or a hash")
}

fn by_index(list: &Value, item: &dyn Fn(&Value) -> Value) -> Value {
    (0_i64..).zip(list.parts().map(item)).collect::<Map>().into()
}

fn lists_as_hashes(value: &Value) -> Value {
    if value.as_array().is_some() { by_index(value, &lists_as_hashes) } else { value.clone() }
}

impl Node {
    /// The member with this key. One that is missing is added, as an empty hash.
    fn member(&mut self, key: &Value) -> Result<&mut Self, Diagnostic> {
        if let Self::Whole(value) = self {
            let whole = |value: &Value| Self::Whole(value.clone());
            *self = match value.kind() {
                Kind::Array(items) => Self::List(items.iter().map(whole).collect()),
                Kind::Hash(map) => {
                    Self::Hash(map.iter().map(|(key, item)| (key.clone(), whole(item))).collect())
                }
                _ => return Err(wrong_path()),
            };
        }
        match (self, key.as_int()) {
            (Self::Hash(map), _) => {
                Ok(map.entry(key.clone()).or_insert_with(|| Self::Hash(Default::default())))
            }
            (Self::List(items), Some(index)) => {
                let index = if index < 0 { index + items.len() as i64 } else { index };
                let index = usize::try_from(index).map_err(|_| wrong_path())?;
                make_room_for_items(index as u128)?;
                items.resize_with(items.len().max(index + 1), || Self::Whole(Value::NULL));
                items.get_mut(index).ok_or_else(wrong_path)
            }
            _ => Err(wrong_path()),
        }
    }

    fn into_value(self) -> Value {
        match self {
            Self::Whole(value) => value,
            Self::List(items) => items.into_iter().map(Self::into_value).collect(),
            Self::Hash(map) => {
                map.into_iter().map(|(key, item)| (key, item.into_value())).collect::<Map>().into()
            }
        }
    }
}
