//! Reads from stored facts only those that some tests can reach, and skims the rest.

use std::borrow::Cow;
use std::fmt;

use cm_api::FactTest;
use cm_catalog::Facts;
use serde::de::{IgnoredAny, MapAccess, Visitor};
use serde::{Deserialize, Deserializer};
use serde_json::Value;

use crate::store::{Result, damaged};

pub fn facts_for(tests: &[FactTest], json: &str) -> Result<Value> {
    let mut reader = serde_json::Deserializer::from_str(json);
    reader.deserialize_map(TestedFacts(tests)).map(Value::Object).map_err(damaged)
}

struct TestedFacts<'a>(&'a [FactTest]);

/// A fact's name. A bare `Cow` would always be a copy.
#[derive(Deserialize)]
struct Name<'a>(#[serde(borrow)] Cow<'a, str>);

impl<'de> Visitor<'de> for TestedFacts<'_> {
    type Value = Facts;

    fn expecting(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.write_str("facts")
    }

    fn visit_map<M: MapAccess<'de>>(self, mut all: M) -> std::result::Result<Facts, M::Error> {
        let mut facts = Facts::new();
        while let Some(Name(name)) = all.next_key()? {
            if self.0.iter().any(|test| test.path.starts_with(&*name)) {
                facts.insert(name.into_owned(), all.next_value()?);
            } else {
                all.next_value::<IgnoredAny>()?;
            }
        }
        Ok(facts)
    }
}
