//! The tests, and the host that they run against.

mod double;
mod erb;
mod hosting;
mod language;
mod limits;
mod manual;
mod secrets;
mod subset;

use cm_diagnostic::{Diagnostic, FileName};
use cm_value::Value;
use double::Double;

use crate::{Heap, Object, Ruby, Script, Stop, Template};

fn data(json: &str) -> Value {
    cm_value::json::read(json, FileName::new("data.json")).unwrap().root
}

fn script(code: &str) -> Result<Script, Diagnostic> {
    Script::parse(code, FileName::new("lib/test.rb"))
}

fn template(text: &str) -> Result<Template, Diagnostic> {
    Template::parse(text, FileName::new("test.erb").at(1, 1), &["result"])
}

/// Does some work in a new heap, with the host's object as `self`.
fn with_ruby<T>(
    host: &mut Double,
    work: impl FnOnce(&mut Ruby, Object) -> Result<T, Stop>,
) -> Result<T, Diagnostic> {
    let mut heap = Heap::new();
    let this = heap.host_object(double::MAIN);
    let mut ruby = Ruby::new(&mut heap, host);
    work(&mut ruby, this).map_err(|stop| ruby.diagnostic(stop))
}

fn evaluate(host: &mut Double, code: &str) -> Result<Value, Diagnostic> {
    let script = script(code)?;
    with_ruby(host, |ruby, this| ruby.run(&script, this).and_then(|object| ruby.export(object)))
}

fn render(host: &mut Double, text: &str) -> Result<Value, Diagnostic> {
    let template = template(text)?;
    with_ruby(host, |ruby, this| ruby.render(&template, this))
}

/// The `inspect` of the code's value, or the class of its exception, or cm's own message.
fn outcome(host: &mut Double, code: &str) -> String {
    let inspected = script(code).and_then(|script| {
        with_ruby(host, |ruby, this| {
            let object = ruby.run(&script, this)?;
            ruby.send(object, "inspect", &[], None).and_then(|text| ruby.export(text))
        })
    });
    match inspected {
        Ok(text) => text.as_str().unwrap().to_owned(),
        Err(error) => error.notes.first().unwrap_or(&error.message).clone(),
    }
}
