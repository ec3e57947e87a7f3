//! A namespace is the one value that can change, and so the one that can come to hold itself.

use std::collections::BTreeMap;

use minijinja::machinery::{self, CodeGenerator, Instruction};
use minijinja::{AutoEscape, Environment, Value as Jinja};

/// Lets go of the lists and hashes in the namespaces of a render that has ended. A cycle among them
/// would never be freed. minijinja changes a namespace only through an instruction.
pub fn empty(environment: &Environment, namespaces: Vec<Jinja>) {
    for namespace in namespaces {
        let pairs = namespace.as_object().and_then(|it| it.try_iter_pairs()).into_iter().flatten();
        let keys: Vec<_> =
            pairs.filter(|(_, it)| it.as_object().is_some()).map(|it| it.0).collect();
        if keys.is_empty() {
            continue;
        }
        let mut generator = CodeGenerator::new("", "");
        for key in keys.iter().filter_map(Jinja::as_str) {
            generator.add(Instruction::LoadConst(().into()));
            generator.add(Instruction::LoadConst(namespace.clone()));
            generator.add(Instruction::SetAttr(key));
        }
        let (instructions, _) = generator.finish();
        let (blocks, mut text) = (BTreeMap::new(), String::new());
        let output = &mut machinery::make_string_output(&mut text);
        // These few instructions cannot fail.
        let _ = machinery::eval(
            environment,
            &instructions,
            ().into(),
            &blocks,
            output,
            AutoEscape::None,
        );
    }
}
