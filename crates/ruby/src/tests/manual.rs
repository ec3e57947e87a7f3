//! The lists of methods in the manual.

use std::collections::{BTreeMap, BTreeSet};

use crate::run::methods::{Kind, groups};

#[test]
fn the_manual_lists_exactly_the_built_in_methods() {
    let mut classes: BTreeMap<_, BTreeSet<_>> = BTreeMap::new();
    for (class, kind, builtins) in groups() {
        let mark = if *kind == Kind::OnClass { "." } else { "" };
        let names = builtins.iter().flat_map(|builtin| builtin.names.split(' '));
        classes.entry(class.name()).or_default().extend(names.map(|name| format!("{mark}{name}")));
    }
    let row = |(class, names): (&str, BTreeSet<String>)| {
        format!("| `{class}` | `{}` |\n", Vec::from_iter(names).join(" ").replace('|', "\\|"))
    };
    let table = format!(
        "| Class | Methods |\n|---|---|\n{}\n",
        classes.into_iter().map(row).collect::<String>()
    );
    let manual = include_str!("../../../../docs/reference/ruby.md");
    assert!(manual.contains(&table), "the manual must have this table:\n{table}");
}
