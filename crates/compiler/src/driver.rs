//! Runs a compile: starts a compilation with the module languages, and classifies the node.

use std::rc::Rc;
use std::time::Duration;

use cm_compiler_core::limits::{PROCESSOR_TIME, with_deep_stack};
use cm_compiler_core::provenance::{Detail, Footprint, Provenance, Recorder};
use cm_compiler_core::{
    Compilation, Compiled, Evaluated, Inputs, Language, Node, Publication, meter,
};
use cm_diagnostic::Diagnostic;

use crate::classify::classify;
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

    /// What a compile would publish, as far as it gets: a plan needs this of every node before the
    /// compile of one that collects can succeed. Also says whether it asked about other nodes.
    pub fn publication(&self, node: &Node) -> (Publication, bool) {
        within_limits(|| match self.evaluate(node, &Rc::default(), |it| self.languages(it)) {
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
            let evaluated = self.evaluate(node, recorder, |it| self.languages(it));
            evaluated.map_err(|error| vec![error])?.finish(node, self.revision())
        });
        let note = |error: Diagnostic| error.note(format!("compiling for {}", node.name));
        compiled.map_err(|errors| errors.into_iter().map(note).collect())
    }

    fn languages(&self, compilation: &Rc<Compilation>) -> Vec<Rc<dyn Language>> {
        vec![self.0.yaml.start(compilation)]
    }

    pub(crate) fn evaluate(
        &self,
        node: &Node,
        recorder: &Rc<Recorder>,
        languages: impl Fn(&Rc<Compilation>) -> Vec<Rc<dyn Language>>,
    ) -> Result<Evaluated, Diagnostic> {
        let repo = &self.0;
        let inputs = Inputs {
            node,
            hiera: &repo.hiera,
            scope: repo.site.scope(node),
            site_variables: repo.site.variables(node.name),
            files: &repo.files,
            recorder,
        };
        Compilation::evaluate(&inputs, languages, |compilation| classify(compilation, &repo.site))
    }
}

fn within_limits<T>(work: impl FnOnce() -> T) -> T {
    with_deep_stack(|| meter::measure(TIME, work))
}
