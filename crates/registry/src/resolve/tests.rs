use std::collections::BTreeMap;

use cm_catalog::Digest;
use proptest::prelude::*;
use semver::Version;

use super::candidate::Candidate;
use super::solver::Constraints;
use crate::api::{About, Release};
use crate::{Locked, Name, Registry, Requires, Result};

pub(crate) struct FakeRegistry(pub Vec<Release>);

impl Registry for FakeRegistry {
    fn releases(&self, name: &Name) -> Result<Vec<Release>> {
        Ok(self.0.iter().filter(|release| release.about.name == *name).cloned().collect())
    }

    fn archive(&self, _: &Name, _: &Version) -> Result<Vec<u8>> {
        unreachable!("resolving downloads nothing")
    }
}

/// Parses text such as "b ^1; c *".
fn requires(text: &str) -> Requires {
    let pairs = text.split(';').filter_map(|pair| pair.trim().split_once(' '));
    pairs.map(|(name, range)| (name.parse().unwrap(), range.parse().unwrap())).collect()
}

/// Parses text such as "a 1.0.0: b ^1".
fn release(text: &str) -> Release {
    let (head, needs) = text.split_once(':').unwrap_or((text, ""));
    let (name, version) = head.split_once(' ').unwrap();
    let about = About {
        name: name.parse().unwrap(),
        version: version.parse().unwrap(),
        summary: String::new(),
        license: None,
        source: None,
        requires: requires(needs),
    };
    let (published, publisher) = Default::default();
    Release { about, sha256: Digest::of(text), size: 0, published, publisher, yanked: None }
}

fn solve(
    roots: &str,
    locked: &[&str],
    published: &[impl AsRef<str>],
) -> Result<BTreeMap<Name, Candidate>> {
    let preferred =
        locked.iter().map(|text| release(text)).map(|Release { about, sha256, .. }| {
            let About { name, version, requires, .. } = about;
            (name, Locked::Registry { version, sha256, requires }.into())
        });
    let constraints = Constraints {
        roots: requires(roots),
        preferred: preferred.collect(),
        ..Constraints::default()
    };
    constraints.solve(&FakeRegistry(published.iter().map(|text| release(text.as_ref())).collect()))
}

fn versions(solved: Result<BTreeMap<Name, Candidate>>) -> String {
    let each =
        solved.unwrap().into_iter().map(|(name, it)| format!("{name} {}", it.version.unwrap()));
    each.collect::<Vec<_>>().join(", ")
}

#[test]
fn the_newest_is_chosen_and_the_lock_moves_only_where_it_must() {
    let published =
        ["a 1.0.0", "a 1.1.0", "a 1.2.0", "a 1.3.0-rc.1", "z 1.0.0: a ^1", "z 2.0.0: a ^1.1"];
    assert_eq!(versions(solve("a *; z ^1", &[], &published)), "a 1.2.0, z 1.0.0");
    assert_eq!(versions(solve("a *; z ^1", &["a 1.0.0"], &published)), "a 1.0.0, z 1.0.0");
    assert_eq!(versions(solve("a *; z *", &["a 1.0.0"], &published)), "a 1.2.0, z 2.0.0");
    assert_eq!(versions(solve("a <1.1; z *", &[], &published)), "a 1.0.0, z 1.0.0");
}

#[test]
fn a_conflict_is_explained_without_the_bystanders() {
    let mut published: Vec<String> =
        (0..400).map(|n| format!("m{} 1.{}.0", n % 20, n / 20)).collect();
    let roots: String = (0..20).map(|n| format!("m{n} *;")).collect();
    published.extend(
        [
            "web 1.0.0: tls ^2",
            "web 1.1.0: tls ^2",
            "tls 2.0.0: base ^2",
            "base 1.0.0",
            "base 2.0.0",
        ]
        .map(String::from),
    );
    let error = solve(&format!("{roots} web ^1; base ^1"), &[], &published).unwrap_err();
    insta::assert_snapshot!(error, @r"
    error: no version of `base` fits all that require it
      = note: modules.yaml asks for base ^1
      = note: modules.yaml asks for web ^1
      = note: tls 2.0.0 requires base ^2
      = note: web 1.0.0, 1.1.0 require tls ^2
      = note: the registry has base 1.0.0, 2.0.0
      = note: the registry has tls 2.0.0
      = note: the registry has web 1.0.0, 1.1.0
      = hint: change a range, or publish a version that fits
    ");
}

const SOME_REQUIRES: &str = "([a-d] (\\^|>=|<=)[1-3];){0,2}";

proptest! {
    #![proptest_config(ProptestConfig {
        cases: 500,
        rng_seed: prop::test_runner::RngSeed::Fixed(1),
        failure_persistence: None,
        ..ProptestConfig::default()
    })]

    #[test]
    fn a_solution_is_found_whenever_trying_everything_finds_one(
        roots in "([a-d] (\\^|>=|<=)[1-3];){1,3}",
        needs in prop::collection::vec(SOME_REQUIRES, 12),
        locked in prop::collection::vec(0..12usize, 0..3),
    ) {
        let line = |(n, needs): (usize, &String)| format!("{} {}.0.0:{needs}", ["a", "b", "c", "d"][n / 3], n % 3 + 1);
        let published: Vec<String> = needs.iter().enumerate().map(line).collect();
        let abouts: Vec<About> = published.iter().map(|line| release(line).about).collect();
        let wanted = requires(&roots);
        let holds = |set: &[&About]| {
            let mut demands = set.iter().flat_map(|it| &it.requires).chain(&wanted);
            demands.all(|(name, range)| set.iter().any(|it| it.name == *name && range.matches(&it.version)))
        };
        // Two bits for each module: one of its three versions, or none.
        let exists = (0..256usize).any(|bits| {
            let picks = (0..4).map(|module| (module, bits >> (2 * module) & 3)).filter(|it| it.1 < 3);
            holds(&picks.map(|(module, pick)| &abouts[module * 3 + pick]).collect::<Vec<_>>())
        });
        let locked: Vec<&str> = locked.iter().map(|n| published[*n].as_str()).collect();
        let solved = solve(&roots, &locked, &published).ok();
        prop_assert_eq!(solved.is_some(), exists);
        if let Some(solved) = solved {
            let is_chosen = |it: &&About| solved.get(&it.name).is_some_and(|o| o.version.as_ref() == Some(&it.version));
            prop_assert!(holds(&abouts.iter().filter(is_chosen).collect::<Vec<_>>()));
        }
    }
}
