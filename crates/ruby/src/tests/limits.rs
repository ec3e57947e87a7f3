//! Code that would take too much time, memory or stack.

use std::cell::Cell;

use cm_diagnostic::Diagnostic;
use cm_ruby_library::limits::set_meter;

use super::{Double, outcome, script, with_ruby};
use crate::heap::{Content, Id};

thread_local! {
    /// How many more times this thread may check the limits.
    static CHECKS_LEFT: Cell<usize> = const { Cell::new(usize::MAX) };
}

fn meter(_: usize) -> Result<(), Diagnostic> {
    CHECKS_LEFT
        .set(CHECKS_LEFT.get().checked_sub(1).ok_or_else(|| Diagnostic::error("out of time"))?);
    Ok(())
}

#[test]
fn runaway_code_ends_and_cannot_rescue_that() {
    let cases = [
        ("loop {}", "out of time"),
        ("while true; end", "out of time"),
        ("begin; raise; rescue; retry; end", "out of time"),
        ("(1..).sum", "out of time"),
        ("('a'..'zzzzzzzz').to_a", "out of time"),
        ("a = [1]; 60.times { a = [a, a] }; a.inspect", "out of time"),
        ("a = [1]; 60.times { a = [a, a] }; a.to_json", "would pass 400 MiB"),
        ("'a' * 10**12", "would pass 400 MiB"),
        ("(1..10**12).to_a", "would pass 400 MiB"),
        ("[][10**12] = 1", "would pass 400 MiB"),
        ("Array.new(10**12)", "would pass 400 MiB"),
        ("['a'].pack('a999999999999')", "would pass 400 MiB"),
        ("7**10**9", "an integer of more than"),
        ("def m = m; m", "call each other too deep"),
        ("a = []; a << a; a.flatten", "nest more than"),
        ("a = {}; a[1] = a; a.to_yaml", "nest more than"),
        ("a, b = [], []; a << a; b << b; a == b", "nest more than"),
    ];
    set_meter(meter);
    for (code, expected) in cases {
        CHECKS_LEFT.set(1000);
        let result =
            outcome(&mut Double::with("{}"), &format!("begin; {code}; rescue Exception; end"));
        assert!(result.contains(expected), "{code}: {result}");
    }
    CHECKS_LEFT.set(usize::MAX);
}

#[test]
fn code_that_would_overwhelm_the_parser_is_refused() {
    let cases = [
        ("!".repeat(50_000) + "1", "nests more than"),
        ("(".repeat(5000) + &")".repeat(5000), "nests more than"),
        ("a && ".repeat(20_000) + "a", "too large to parse"),
        (format!("{{{}}}", "a: 1,".repeat(20_000)), "too large to parse"),
    ];
    for (code, expected) in cases {
        assert!(script(&code).err().unwrap().message.contains(expected));
    }
}

#[test]
fn the_deepest_expression_fits_the_stack_at_the_deepest_call() {
    let code = format!("def m = {}m{}; m", "[1 + ".repeat(95), "]".repeat(95));
    assert!(outcome(&mut Double::with("{}"), &code).contains("too deep"));
}

#[test]
fn a_long_loop_frees_what_it_has_left_behind_and_nothing_else() {
    let code = "text, kept = '', {}
        400.times { |n| text += 'a' * 1000; kept[n] = [n.to_s] if n % 200 == 1 }
        [text.size, kept].inspect";
    let code = script(code).unwrap();
    let (result, bytes) = with_ruby(&mut Double::with("{}"), |ruby, this| {
        let last = ruby.run(&code, this)?;
        let result = ruby.export(last)?;
        let heap = ruby.heap();
        let texts = (0..last.id().unwrap().0)
            .map(|id| &heap.cell(Id(id)).content)
            .filter_map(Content::view);
        Ok((result, texts.map(|text| text.bytes().len()).sum::<usize>()))
    })
    .unwrap();
    assert_eq!(result, r#"[400000, {1=>["1"], 201=>["201"]}]"#.into());
    assert!(bytes < 20 << 20, "{bytes}");
}
