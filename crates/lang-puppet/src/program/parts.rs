//! The expressions inside an expression, for whatever reads code without running it.

use super::{Callable, Expression, Kind, Operator, Setting};

/// Is given each part, and whether that is evaluated whenever the whole is.
type Visit<'v, 'a> = &'v mut dyn FnMut(&'a Expression, bool);

impl Expression {
    /// The expression without the wrapper that keeps a constant's value.
    pub fn unwrapped(&self) -> &Self {
        if let Kind::Constant(constant) = &self.kind { &constant.expression } else { self }
    }

    pub fn literal_text(&self) -> Option<&str> {
        if let Kind::Literal(value) = &self.kind { value.as_str() } else { None }
    }

    pub fn each_part<'a>(&'a self, visit: Visit<'_, 'a>) {
        let values = |settings: &'a [Setting]| settings.iter().map(|it| &it.value);
        match &self.unwrapped().kind {
            Kind::Literal(_)
            | Kind::Constant(_)
            | Kind::Regex(_)
            | Kind::TypeName(_)
            | Kind::Variable(_)
            | Kind::RenderText(_) => {}
            Kind::Interpolated(parts) | Kind::Array(parts) => each(parts, true, visit),
            Kind::Heredoc { text: inner, .. }
            | Kind::Not(inner)
            | Kind::Negate(inner)
            | Kind::Splat(inner)
            | Kind::Render(inner)
            | Kind::Assign { value: inner, .. } => visit(inner, true),
            Kind::Hash(entries) => {
                each(entries.iter().flat_map(|(key, item)| [key, item]), true, visit)
            }
            Kind::Binary { operator, left, right } => {
                visit(left, true);
                visit(right, !matches!(operator, Operator::And | Operator::Or));
            }
            Kind::Relationship { left, right, .. } => each([&**left, right], true, visit),
            Kind::Access { target, keys } => each([&**target].into_iter().chain(keys), true, visit),
            Kind::Call(call) => {
                each(&call.arguments, true, visit);
                call.lambda.iter().for_each(|it| it.each_part(&mut |part, _| visit(part, false)));
            }
            Kind::If { condition, then, otherwise } => {
                visit(condition, true);
                each(then.iter().chain(otherwise), false, visit);
            }
            Kind::Case(case) => {
                visit(&case.subject, true);
                each(
                    case.branches.iter().flat_map(|(options, body)| options.iter().chain(body)),
                    false,
                    visit,
                );
            }
            Kind::Resource { r#type, bodies, .. } => {
                visit(r#type, true);
                for body in bodies {
                    each([&body.title].into_iter().chain(values(&body.settings)), true, visit);
                }
            }
            Kind::Defaults { r#type: target, settings } | Kind::Override { target, settings } => {
                each([&**target].into_iter().chain(values(settings)), true, visit);
            }
            Kind::Collect(it) => each(it.query.iter().chain(values(&it.settings)), true, visit),
        }
    }

    /// Whether this or any expression in it passes `test`.
    pub fn has(&self, test: &mut dyn FnMut(&Kind) -> bool) -> bool {
        let mut found = test(&self.unwrapped().kind);
        self.each_part(&mut |part, _| found = found || part.has(test));
        found
    }
}

impl Callable {
    pub fn each_part<'a>(&'a self, visit: Visit<'_, 'a>) {
        for parameter in &self.parameters {
            each(parameter.r#type.as_deref(), true, visit);
            each(parameter.default.as_deref(), false, visit);
        }
        each(self.return_type.as_deref().into_iter().chain(&self.body), true, visit);
    }
}

fn each<'a>(parts: impl IntoIterator<Item = &'a Expression>, always: bool, visit: Visit<'_, 'a>) {
    parts.into_iter().for_each(|part| visit(part, always));
}
