//! Any Ruby code or ERB template ends within the limits of a compile, and hides `@secret`.

#![no_main]

use std::time::Duration;

use cm_compiler_core::meter;
use cm_diagnostic::{Diagnostic, FileName};
use cm_ruby::{Given, Heap, Host, Ruby, Script, Tag, Template, Watch};
use cm_value::Value;
use serde_json::json;

/// The secret is a character that no input may hold.
const CANARY: &str = "🐦";

/// Much less than a compile has, so that endless loops do not slow the search.
const TIME: Duration = Duration::from_millis(50);

struct Variables;

impl Host for Variables {
    fn variable(&mut self, _: Tag, name: &str) -> Result<Option<Given>, Diagnostic> {
        let secret = Value::from(CANARY).into_secret();
        let hash = Value::from(&json!({"a": 1, "b": {"c": ["é", null]}}));
        Ok(match name {
            "secret" => Some(secret.into()),
            "list" => Some(Value::from(vec![2.5.into(), "a".into(), secret]).into()),
            "hash" => Some(hash.into()),
            "facts" => Some(Given { value: hash, watch: Some(Watch(0)) }),
            _ => None,
        })
    }
}

fn run(text: &str) -> Result<Value, Diagnostic> {
    let (file, mut heap, mut host) = (FileName::new("fuzz.rb"), Heap::new(), Variables);
    let this = heap.host_object(Tag(0));
    let mut ruby = Ruby::new(&mut heap, &mut host);
    let result = if text.contains("<%") {
        ruby.render(&Template::parse(text, file.at(1, 1), &[])?, this)
    } else {
        ruby.run(&Script::parse(text, file)?, this).and_then(|object| ruby.export(object))
    };
    result.map_err(|stop| ruby.diagnostic(stop))
}

/// The fuzzer aborts at any panic, but those of the parser's own crate are caught and reported.
fn set_up() {
    cm_ruby_library::limits::set_meter(meter::make_room);
    let abort = std::panic::take_hook();
    std::panic::set_hook(Box::new(move |panic| {
        if !panic.location().is_some_and(|place| place.file().contains("lib-ruby-parser")) {
            abort(panic);
        }
    }));
}

libfuzzer_sys::fuzz_target!(init: set_up(), |text: &str| {
    let shown = format!("{:?}", meter::measure(TIME, || run(&text.replace(CANARY, ""))));
    assert!(!shown.contains(CANARY), "{shown}");
});
