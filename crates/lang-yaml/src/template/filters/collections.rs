//! Filters on lists and hashes. They move leaves without reading them, so each keeps its own taint.

use cm_value::{Map, Value};
use minijinja::value::Rest;
use minijinja::{Error, State, Value as Jinja};

use crate::template::Render;
use crate::template::data::to_data;
use crate::template::error::refuse;

pub fn keys(state: &State, hash: &Jinja) -> Result<Jinja, Error> {
    let hash = Render::of(state)?.to_result(hash)?;
    made(state, as_hash(&hash, "keys")?.keys().cloned().collect())
}

pub fn values(state: &State, hash: &Jinja) -> Result<Jinja, Error> {
    let hash = Render::of(state)?.to_result(hash)?;
    made(state, as_hash(&hash, "values")?.values().cloned().collect())
}

pub fn flatten(state: &State, list: &Jinja) -> Result<Jinja, Error> {
    fn add(value: &Value, flat: &mut Vec<Value>) {
        match value.as_array() {
            Some(items) => items.iter().for_each(|item| add(item, flat)),
            None => flat.push(value.clone()),
        }
    }
    let mut flat = Vec::new();
    add(&Render::of(state)?.to_result(list)?, &mut flat);
    made(state, flat.into())
}

pub fn pick(state: &State, hash: &Jinja, keys: Rest<Jinja>) -> Result<Jinja, Error> {
    sift(state, hash, &keys, "pick", true)
}

pub fn omit(state: &State, hash: &Jinja, keys: Rest<Jinja>) -> Result<Jinja, Error> {
    sift(state, hash, &keys, "omit", false)
}

/// The keys come one by one, or in lists.
fn sift(
    state: &State,
    hash: &Jinja,
    keys: &[Jinja],
    filter: &str,
    keep: bool,
) -> Result<Jinja, Error> {
    let (hash, keys) = (
        Render::of(state)?.to_result(hash)?,
        keys.iter().map(to_data).collect::<Result<Vec<_>, _>>()?,
    );
    let keys = keys.iter().flat_map(|key| key.as_array().unwrap_or(std::slice::from_ref(key)));
    let listed: Map = keys.map(|key| (key.clone(), Value::NULL)).collect();
    let kept = as_hash(&hash, filter)?.iter().filter(|(key, _)| listed.find(key).is_some() == keep);
    made(state, kept.map(|(key, value)| (key.clone(), value.clone())).collect::<Map>().into())
}

pub fn merge(state: &State, hashes: Rest<Jinja>) -> Result<Jinja, Error> {
    merge_all(state, &hashes, "merge", false)
}

pub fn deep_merge(state: &State, hashes: Rest<Jinja>) -> Result<Jinja, Error> {
    merge_all(state, &hashes, "deep_merge", true)
}

/// A later hash wins. Null counts as not given.
fn merge_all(state: &State, hashes: &[Jinja], filter: &str, deep: bool) -> Result<Jinja, Error> {
    let mut merged = Map::new();
    for hash in hashes.iter().filter(|hash| !hash.is_none()) {
        merge_into(&mut merged, as_hash(&Render::of(state)?.to_result(hash)?, filter)?, deep);
    }
    made(state, merged.into())
}

fn merge_into(merged: &mut Map, over: &Map, deep: bool) {
    for (key, value) in over {
        let under =
            if deep { merged.find(key).and_then(|(_, under)| under.as_hash()) } else { None };
        let value = match under.zip(value.as_hash()) {
            Some((under, over)) => {
                let mut both = under.clone();
                merge_into(&mut both, over, true);
                Value::from(both).at(value.position())
            }
            None => value.clone(),
        };
        merged.insert(key.clone(), value);
    }
}

fn as_hash<'a>(value: &'a Value, filter: &str) -> Result<&'a Map, Error> {
    let wrong = || refuse(format!("`{filter}` needs a hash, but got {}", value.describe_kind()));
    value.as_hash().ok_or_else(wrong)
}

fn made(state: &State, value: Value) -> Result<Jinja, Error> {
    state.consume_fuel(u64::from(value.weight()) / 256)?;
    Ok(Render::of(state)?.hand_out(&value))
}
