//! Runs a compile: starts a compilation with the module languages, and classifies the node.

use std::cell::Cell;
use std::rc::Rc;
use std::time::Duration;

use cm_compiler_core::limits::{PROCESSOR_TIME, with_deep_stack};
use cm_compiler_core::provenance::{Detail, Footprint, Provenance, Recorder};
use cm_compiler_core::{
    Compilation, Compiled, Evaluated, Inputs, Language, Node, Publication, meter,
};
use cm_diagnostic::Diagnostic;
use cm_lang_puppet::{Evaluator, Variables};
use cm_value::Secrets;
use serde_json::Value as Json;

use crate::classify;
use crate::snapshot::Snapshot;

/// Unit tests run without optimisation, and need longer to reach the limits that are counted.
pub(crate) const TIME: Duration =
    if cfg!(test) { Duration::from_secs(120) } else { PROCESSOR_TIME };

impl Snapshot {
    pub fn compile(&self, node: &Node) -> Result<Compiled, Vec<Diagnostic>> {
        self.compile_recording(node, &Rc::default())
    }

    pub fn compile_with_footprint(
        &self,
        node: &Node,
    ) -> Result<(Compiled, Footprint), Vec<Diagnostic>> {
        let recorder = Rc::new(Recorder::new(Detail::Files));
        Ok((self.compile_recording(node, &recorder)?, recorder.finish().0))
    }

    /// Says which lines each resource was made from, as far as the compile gets. This takes several
    /// times as long as a compile.
    pub fn trace(&self, node: &Node) -> Provenance {
        let recorder = Rc::new(Recorder::new(Detail::Lines));
        drop(self.compile_recording(node, &recorder));
        recorder.finish().1
    }

    /// What the code declares, in the shape of Puppet's catalog, and the warnings. Nothing is lowered
    /// to cm's types, so this also works for a catalog that cm cannot apply.
    pub fn declared(
        &self,
        node: &Node,
        secrets: Secrets,
    ) -> Result<(Json, Vec<Diagnostic>), Vec<Diagnostic>> {
        let declared = within_limits(|| {
            let puppet = Cell::new(None);
            let evaluated = self.evaluate(node, &Rc::default(), |evaluator| {
                evaluator.only_declare();
                puppet.set(Some(evaluator.clone()));
            });
            let warnings = evaluated.map_err(|error| vec![error])?.findings()?;
            let json = puppet
                .take()
                .map(|it| it.declared(secrets))
                .transpose()
                .map_err(|error| vec![error])?;
            Ok((json.unwrap_or_default(), warnings))
        });
        declared.map_err(|errors| for_node(errors, node))
    }

    /// The variables that Puppet's main manifest gives Hiera for this node, and a warning for each
    /// error that may have left one unset.
    pub fn main_variables(&self, node: &Node) -> (Variables, Vec<Diagnostic>) {
        let variables = Cell::default();
        let findings = within_limits(|| {
            let evaluated = self.compilation(node, &Rc::default(), |_, puppet| {
                variables.set(puppet.main_variables())
            });
            evaluated.map_err(|error| vec![error])?.findings()
        });
        let warnings = match findings {
            Ok(warnings) => warnings
                .into_iter()
                .filter(|it| it.notes.iter().any(|note| note == Variables::MAY_BE_UNSET))
                .collect(),
            Err(errors) => errors
                .into_iter()
                .map(|it| it.into_warning().note(Variables::MAY_BE_UNSET))
                .collect(),
        };
        (variables.take(), warnings)
    }

    /// What a compile would publish, as far as it gets: a plan needs this of every node before the
    /// compile of one that collects can succeed. Also says whether it asked about other nodes.
    pub fn publication(&self, node: &Node) -> (Publication, bool) {
        within_limits(|| match self.evaluate(node, &Rc::default(), |_| {}) {
            Ok(evaluated) => {
                let asked = evaluated.asked_about_others();
                (evaluated.publication, asked)
            }
            Err(_) => Default::default(),
        })
    }

    fn compile_recording(
        &self,
        node: &Node,
        recorder: &Rc<Recorder>,
    ) -> Result<Compiled, Vec<Diagnostic>> {
        let compiled = within_limits(|| {
            let evaluated = self.evaluate(node, recorder, |_| {});
            evaluated.map_err(|error| vec![error])?.finish(node, self.revision())
        });
        compiled.map_err(|errors| for_node(errors, node))
    }

    /// `prepare` is given Puppet's evaluator before each pass.
    fn evaluate(
        &self,
        node: &Node,
        recorder: &Rc<Recorder>,
        prepare: impl Fn(&Rc<Evaluator>),
    ) -> Result<Evaluated, Diagnostic> {
        let repo = &self.0;
        self.compilation(node, recorder, |compilation, puppet| {
            prepare(puppet);
            repo.ignored_main_manifest
                .iter()
                .for_each(|warning| compilation.report(warning.clone()));
            // A main manifest reads Hiera's `classes` and `resources` itself, if it wants them.
            if repo.puppet.has_main_manifest() {
                puppet.evaluate_main();
                classify::by_site(compilation, &repo.site);
            } else {
                classify::by_site(compilation, &repo.site);
                classify::by_data(compilation);
            }
        })
    }

    /// Starts the languages for each pass, and has `classify` declare what the node is given.
    fn compilation(
        &self,
        node: &Node,
        recorder: &Rc<Recorder>,
        classify: impl Fn(&Compilation, &Rc<Evaluator>),
    ) -> Result<Evaluated, Diagnostic> {
        let repo = &self.0;
        let inputs = Inputs {
            node,
            hiera: &repo.hiera,
            scope: repo.site.scope(node),
            files: &repo.files,
            recorder,
        };
        let puppet = Cell::new(None);
        let languages = |compilation: &Rc<Compilation>| -> Vec<Rc<dyn Language>> {
            let evaluator = repo.puppet.start(compilation);
            puppet.set(Some(evaluator.clone()));
            vec![repo.yaml.start(compilation), evaluator]
        };
        Compilation::evaluate(&inputs, languages, |compilation| {
            puppet.take().iter().for_each(|puppet| classify(compilation, puppet));
        })
    }
}

fn for_node(errors: Vec<Diagnostic>, node: &Node) -> Vec<Diagnostic> {
    errors.into_iter().map(|error| error.note(format!("compiling for {}", node.name))).collect()
}

fn within_limits<T>(work: impl FnOnce() -> T) -> T {
    with_deep_stack(|| meter::measure(TIME, work))
}
