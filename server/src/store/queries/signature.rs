//! A Bloom filter of a node's facts, so that a search for one value reads few nodes' facts.
//!
//! An index with a row for each fact would cost every run dozens of writes, as uptime, memory and
//! disks change. This costs one pass over the facts. It only rules nodes out: the facts decide.
//! The hash is part of the stored format.

use cm_api::{FactTest, fact_text};
use cm_catalog::Facts;
use serde_json::Value;

/// The filter's size. With 400 values, one node in a hundred is read in vain.
const BYTES: usize = 512;

/// FNV-1a, which can go on from a path's hash to those of its children.
#[derive(Clone, Copy)]
struct Hash(u64);

impl Hash {
    const START: Self = Self(0xcbf2_9ce4_8422_2325);

    fn and(self, text: &str) -> Self {
        let step = |hash: u64, byte| (hash ^ u64::from(byte)).wrapping_mul(0x0100_0000_01b3);
        Self(text.bytes().fold(self.0, step))
    }

    /// The bytes and bits that stand for this path having this value.
    fn bits(self, value: &str) -> [(usize, u8); 4] {
        let Self(hash) = self.and("=").and(value);
        let mixed = (hash ^ (hash >> 32)).wrapping_mul(0x9e37_79b9_7f4a_7c15);
        [16, 28, 40, 52].map(|shift| {
            let bit = (mixed >> shift) as usize % (BYTES * 8);
            (bit / 8, 1 << (bit % 8))
        })
    }
}

pub fn signature_of(facts: &Facts) -> Vec<u8> {
    let mut signature = vec![0; BYTES];
    for (name, value) in facts {
        add(&mut signature, Hash::START.and(name), value);
    }
    signature
}

fn add(signature: &mut [u8], path: Hash, value: &Value) {
    match value {
        Value::Object(entries) => {
            entries.iter().for_each(|(key, item)| add(signature, path.and(".").and(key), item));
        }
        Value::Array(items) => {
            for (index, item) in items.iter().enumerate() {
                add(signature, path.and(".").and(&index.to_string()), item);
                set(signature, path, item);
            }
        }
        scalar => set(signature, path, scalar),
    }
}

fn set(signature: &mut [u8], path: Hash, value: &Value) {
    for (byte, bit) in fact_text(value).iter().flat_map(|text| path.bits(text)) {
        signature[byte] |= bit;
    }
}

/// The bits that a node must have to pass some tests.
pub struct Required(Vec<(usize, u8)>);

impl Required {
    pub fn by(tests: &[FactTest]) -> Self {
        let bits = |test: &FactTest| Some(Hash::START.and(&test.path).bits(test.required_text()?));
        Self(tests.iter().filter_map(bits).flatten().collect())
    }

    pub fn is_nothing(&self) -> bool {
        self.0.is_empty()
    }

    /// An empty signature rules nothing out.
    pub fn may_be_in(&self, signature: &[u8]) -> bool {
        self.0.iter().all(|(byte, bit)| signature.get(*byte).is_none_or(|bits| bits & bit != 0))
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    fn allows(facts: &Value, test: &str) -> bool {
        Required::by(&[test.parse().unwrap()]).may_be_in(&signature_of(facts.as_object().unwrap()))
    }

    #[test]
    fn a_signature_never_rules_out_a_node_that_passes() {
        let facts = json!({"a": {"b.c": [1, "x", {"d": true}, [2.5]], "": ""}, "a.e": "y"});
        let paths = ["a", "a.", "a.e", "a.b.c", "a.b.c.0", "a.b.c.00", "a.b.c.2.d", "a.b.c.3"];
        let tests = paths.iter().flat_map(|path| {
            ["1", "x", "true", "2.5", "", "y", "*"].map(|value| format!("{path}={value}"))
        });
        let passing: Vec<_> =
            tests.filter(|test| test.parse::<FactTest>().unwrap().passes(&facts)).collect();
        assert_eq!(passing.len(), 13, "{passing:?}");
        passing.iter().for_each(|test| assert!(allows(&facts, test), "{test}"));
    }

    #[test]
    fn a_signature_rules_out_nearly_all_that_do_not() {
        let facts: Facts = (0..400).map(|n| (format!("fact{n}"), json!(n))).collect();
        let signature = signature_of(&facts);
        let wrong = (400..1400).map(|n| format!("fact7={n}").parse().unwrap());
        let let_through =
            wrong.filter(|test| Required::by(std::slice::from_ref(test)).may_be_in(&signature));
        assert!(let_through.count() < 30);
    }

    #[test]
    fn stored_signatures_stay_readable() {
        assert_eq!(
            Hash::START.and("os.family").bits("Debian"),
            [(99, 64), (244, 32), (459, 1), (354, 8)]
        );
    }
}
