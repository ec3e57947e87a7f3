//! Works out the variables that the main manifest and the node set, for `cm lookup`.

use cm_lookup::CodeVariables;
use cm_puppet_functions::Interrupt;
use cm_value::Value;
use foldhash::HashMap;

use super::{Evaluator, TOP};
use crate::program::{Expression, Kind};

/// The variables that Hiera sees at the end of the node's body, by the names that it uses for them.
#[derive(Default)]
pub struct Variables(HashMap<String, Value>);

impl Variables {
    /// The note of each warning that bears on the variables.
    pub const MAY_BE_UNSET: &str = "so a variable that the hierarchy needs may not be set";
}

impl CodeVariables for Variables {
    fn get(&self, name: &str) -> Option<Value> {
        let of_class = name.strip_prefix("::").filter(|rest| rest.contains("::"));
        self.0.get(of_class.unwrap_or(name)).cloned()
    }
}

impl Evaluator {
    /// Evaluates the main manifest, the node and the classes that they include, and goes on after a
    /// statement that fails. Nothing more can be evaluated afterwards.
    pub fn main_variables(&self) -> Variables {
        self.only_sets_variables.set(true);
        self.only_declare();
        self.evaluate_main();
        self.compilation.budget.halt();
        let (scopes, mut variables) = (self.scopes.borrow(), Variables::default());
        if scopes.is_empty() {
            return variables;
        }
        let globals = [
            ("::".to_owned(), TOP),
            (String::new(), TOP),
            (String::new(), self.calling_scope.get()),
        ];
        let classes = scopes.of_classes.iter().map(|(name, id)| (format!("{name}::"), *id));
        for (prefix, id) in globals.into_iter().chain(classes) {
            let inherited_first = Vec::from_iter(scopes.lineage(id)).into_iter().rev();
            let bindings = inherited_first.flat_map(|scope| scope.own_bindings());
            variables.0.extend(
                bindings.filter_map(|it| Some((format!("{prefix}{}", it.name), it.value.clone()?))),
            );
        }
        variables
    }

    /// Gives the interrupt back, unless only variables are wanted and the statement is in no class or
    /// function. One that would have set a variable leaves a warning.
    #[cold]
    pub(super) fn pass_over(
        &self,
        statement: &Expression,
        interrupt: Interrupt,
    ) -> Result<(), Interrupt> {
        let may_fail = self.only_sets_variables.get()
            && self.depth.get() == 0
            && !self.compilation.budget.is_halted();
        let (Interrupt::Error(error), true) = (&interrupt, may_fail) else { return Err(interrupt) };
        if statement.has(&mut |kind| matches!(kind, Kind::Assign { .. })) {
            self.compilation.report(error.clone().into_warning().note(Variables::MAY_BE_UNSET));
        }
        Ok(())
    }
}
