//! What the tests of all editors share.

use cm_catalog::attribute::{AttributeSet, Input};
use proptest::prelude::*;
use proptest::sample::select;
use proptest::test_runner::RngSeed;

use super::Plan;
use crate::host::shared::Lines;

pub fn seeded() -> ProptestConfig {
    ProptestConfig { rng_seed: RngSeed::Fixed(14), failure_persistence: None, ..Default::default() }
}

/// Builds a type from attributes that are written as the inside of a YAML hash.
pub fn declared<T: AttributeSet + Default>(attributes: &str) -> T {
    let Input::Map(given) = serde_yaml::from_str(&format!("{{ {attributes} }}")).unwrap() else {
        panic!("{attributes} is no hash");
    };
    let mut declared = T::default();
    for (name, value) in &given {
        assert!(declared.set(name, value).is_ok(), "`{name}` of {attributes}");
    }
    declared
}

/// Gives the file after the editor's plan, and asserts that it has no second one, whether it looks
/// at the edited lines or reads the file anew.
#[track_caller]
pub fn converge(
    parse: fn(&[u8]) -> Lines,
    before: &[u8],
    plan: impl Fn(&Lines) -> Option<Plan>,
) -> Vec<u8> {
    let mut lines = parse(before);
    if let Some(plan) = plan(&lines) {
        assert!(!plan.steps.is_empty(), "an edit is not described: {plan:?}");
        lines.apply(&plan.edit);
    }
    let after = lines.to_bytes();
    assert_eq!(plan(&lines), None, "after {}", before.escape_ascii());
    assert_eq!(plan(&parse(&after)), None, "after {}", before.escape_ascii());
    after
}

/// A file as people keep it.
#[derive(Debug, Clone)]
pub struct UsedFile {
    pub bytes: Vec<u8>,
    /// The lines that are not the resource's, with their endings.
    others: Vec<Vec<u8>>,
}

/// Mixes lines that belong to the resource with other entries, blank lines, and comments of any
/// bytes. Lines end with LF or CRLF, and the last perhaps with nothing.
pub fn used_file(
    own: &'static [&'static [u8]],
    others: &'static [&'static [u8]],
) -> impl Strategy<Value = UsedFile> {
    let byte = any::<u8>().prop_filter("it is inside a line", |byte| !b"\r\n".contains(byte));
    let comment = prop::collection::vec(byte, 0..8).prop_map(|text| [b"#\xe9", &text[..]].concat());
    let line = prop_oneof![
        2 => select(own).prop_map(|text| (true, text.to_vec())),
        3 => select(others).prop_map(|text| (false, text.to_vec())),
        1 => comment.prop_map(|text| (false, text)),
        1 => "[ \t]{0,2}".prop_map(|text| (false, text.into_bytes())),
    ];
    let lines = prop::collection::vec((line, select(&["\n", "\n", "\r\n"][..])), 0..10);
    (lines, any::<bool>()).prop_map(|(lines, has_last_ending)| {
        let mut file = UsedFile { bytes: Vec::new(), others: Vec::new() };
        let count = lines.len();
        for (at, ((is_own, mut line), ending)) in lines.into_iter().enumerate() {
            if has_last_ending || at + 1 < count {
                line.extend(ending.bytes());
            }
            file.bytes.extend(&line);
            if !is_own && !line.is_empty() {
                file.others.push(line);
            }
        }
        file
    })
}

impl UsedFile {
    /// Asserts that `after` is the other lines, byte for byte and in order, among lines that
    /// `is_own` accepts. Gives those, without their endings.
    #[track_caller]
    pub fn assert_kept(&self, after: &[u8], is_own: impl Fn(&[u8]) -> bool) -> Vec<Vec<u8>> {
        let lines = after.split_inclusive(|byte| *byte == b'\n');
        let (own, others): (Vec<_>, Vec<_>) = lines.partition(|line| is_own(line.trim_ascii()));
        let mut expected = self.others.concat();
        let found = others.concat();
        // A last line without an ending must get one if a line follows it.
        if !expected.ends_with(b"\n") && own.last().is_some_and(|last| after.ends_with(last)) {
            let ending = found.strip_prefix(&expected[..]).unwrap_or_default();
            expected
                .extend([&b"\n"[..], b"\r\n"].into_iter().find(|it| *it == ending).unwrap_or(b""));
        }
        assert_eq!(found.escape_ascii().to_string(), expected.escape_ascii().to_string());
        own.into_iter().map(|line| line.trim_ascii().to_vec()).collect()
    }
}
