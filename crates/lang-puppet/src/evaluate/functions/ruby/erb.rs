//! `template` and `inline_template`.

use std::rc::Rc;

use cm_diagnostic::Diagnostic;
use cm_puppet_functions::Outcome;
use cm_ruby::{Heap, Object, Ruby, Stop, Template};
use cm_value::{Secrets, Value};

use super::{Bridge, TEMPLATE};
use crate::code::ruby::compile_erb;
use crate::evaluate::UsedErb;
use crate::evaluate::functions::{Arguments, Caller, files};

pub fn template(caller: &Caller, arguments: Arguments) -> Outcome {
    joined(arguments, |index| render(caller, &load(caller, files::name(arguments, index)?)?.1))
}

fn load(caller: &Caller, name: &str) -> Result<Rc<UsedErb>, Diagnostic> {
    let evaluator = caller.evaluator;
    let known = evaluator.erb_templates.borrow().get(name).cloned();
    let used = match known {
        Some(used) => used,
        None => {
            let file = evaluator.template_file(name)?;
            let used = Rc::new((file.name(), evaluator.code.ruby.erb.of_file(&file, compile_erb)?));
            evaluator.erb_templates.borrow_mut().insert(name.into(), used.clone());
            used
        }
    };
    evaluator.note_file(used.0);
    Ok(used)
}

pub fn inline_template(caller: &Caller, arguments: Arguments) -> Outcome {
    joined(arguments, |index| {
        arguments.text(index)?;
        let source = &arguments.values[index];
        let template = caller.evaluator.code.ruby.erb.inline(source, compile_erb);
        let text = template.map_err(Into::into).and_then(|template| render(caller, &template));
        Ok(files::guarding_secret(source, text)?.secret_if(source.has_secret()))
    })
}

/// Renders the template of each argument, and joins the texts.
fn joined(arguments: Arguments, render: impl Fn(usize) -> Outcome) -> Outcome {
    if arguments.values.len() == 1 {
        return render(0);
    }
    let parts = (0..arguments.values.len()).map(render).collect::<Result<Vec<_>, _>>()?;
    if parts.iter().any(|part| part.as_str().is_none()) {
        return Err(
            Diagnostic::error("templates can be joined only if each gives UTF-8 text").into()
        );
    }
    let text: String = parts.iter().map(|part| part.to_text(Secrets::Show)).collect();
    Ok(Value::from(text).secret_if(parts.iter().any(Value::has_secret)))
}

fn render(caller: &Caller, template: &Template) -> Outcome {
    let spare_heap = &caller.evaluator.spare_heap;
    let (mut bridge, mut heap) = (Bridge::new(caller, None), spare_heap.take().unwrap_or_default());
    let this = heap.host_object(TEMPLATE);
    bridge.template = Some(this);
    let text = bridge.run(&mut heap, |ruby| ruby.render(template, this))?;
    bridge.keep_changes(&mut heap)?;
    heap.reset();
    spare_heap.set(Some(heap));
    caller.evaluator.compilation.budget.render(text.as_str().map_or(0, str::len))?;
    Ok(text)
}

impl Bridge<'_> {
    /// Renders a template that a template has asked for, if `arguments` is one name. As in Puppet, each
    /// of the two can call the methods that the other has defined.
    pub(super) fn nested_template(
        &mut self,
        heap: &mut Heap,
        arguments: &[Value],
    ) -> Result<Option<Object>, Stop> {
        let (Some(outer), [name]) = (self.template, arguments) else { return Ok(None) };
        let Some(name) = name.as_str().filter(|_| !name.has_secret()) else { return Ok(None) };
        let (evaluator, used) = (self.caller.evaluator, load(self.caller, name)?);
        let text = Ruby::new(heap, self).render_beside(&used.1, outer)?;
        evaluator.compilation.budget.render(text.as_str().map_or(0, str::len))?;
        Ok(Some(self.import(heap, text)))
    }
}
