//! Tells the recorder what code reads, so that `cm plan` can name the line that caused a change.

use cm_compiler_core::provenance::Frame;
use cm_diagnostic::FileName;
use cm_puppet_catalog::ScopeId;
use cm_puppet_functions::Outcome;
use cm_value::Value;

use super::Evaluator;
use crate::program::{Expression, Kind};

impl Evaluator {
    /// Evaluates an expression whose value is kept, and makes that stand for all that it read.
    #[inline]
    pub(super) fn kept_value(&self, expression: &Expression, scope: ScopeId) -> Outcome {
        self.compilation.recorder.derive(|| {
            self.note_source(expression);
            self.evaluate(expression, scope)
        })
    }

    /// A variable's value also stands for the conditions around its assignment.
    pub(super) fn assigned_value(&self, expression: &Expression, scope: ScopeId) -> Outcome {
        let recorder = &self.compilation.recorder;
        let context = recorder.context();
        recorder.derive(|| {
            recorder.read_again(&context);
            self.note_source(expression);
            self.evaluate(expression, scope)
        })
    }

    /// Tests a condition. What it reads is the reason for all that its branch declares.
    #[inline]
    pub(super) fn deciding<T>(
        &self,
        condition: &Expression,
        scope: ScopeId,
        test: impl FnOnce() -> T,
    ) -> T {
        let recorder = &self.compilation.recorder;
        if !recorder.is_tracing() {
            return test();
        }
        let frame = recorder.frame();
        recorder.source(|| self.source_of(condition));
        let result = test();
        let instance = self.within(scope).instance.clone();
        recorder.condition(|| self.source_of(condition), instance.as_ref(), &frame);
        frame.keep();
        result
    }

    /// What a statement reads ends with it, unless it prints a part of a template's text.
    #[inline]
    pub(super) fn statement_frame(&self) -> Option<Frame<'_>> {
        let recorder = &self.compilation.recorder;
        if recorder.is_tracing() && self.output.borrow().is_none() {
            Some(recorder.frame())
        } else {
            None
        }
    }

    /// Notes that code has used all of a template or of another file.
    #[inline]
    pub(super) fn note_file(&self, file: FileName) {
        let recorder = &self.compilation.recorder;
        recorder.source(|| self.text_in(file, |text| Some(text)).at(file.at(0, 0)));
    }

    #[inline]
    pub(super) fn note_source(&self, expression: &Expression) {
        // A literal notes its own parts, each with its line.
        if !matches!(expression.kind, Kind::Literal(_)) {
            self.compilation.recorder.source(|| self.source_of(expression));
        }
    }

    fn source_of(&self, Expression { position, bytes, .. }: &Expression) -> Value {
        self.text_in(position.file, |text| text.get(bytes.start as usize..bytes.end as usize))
            .at(*position)
    }

    fn text_in(&self, file: FileName, part: impl Fn(&str) -> Option<&str>) -> Value {
        let file = self.code.tree.file(file.as_str()).ok().flatten();
        file.as_ref().and_then(|file| part(file.text().ok()?)).map_or(Value::NULL, Value::from)
    }
}
