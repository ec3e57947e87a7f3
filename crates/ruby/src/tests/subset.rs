//! Ruby that is outside the subset.

use super::{Double, outcome, script};

#[test]
fn what_is_not_supported_is_named_when_it_is_reached_and_cannot_be_rescued() {
    let cases = [
        ("`id`", "commands in backticks"),
        ("File.read('/a')", "`File.read`"),
        ("system('id')", "`system`"),
        ("Resolv.getaddress('a')", "the constant `Resolv`, or nothing defines it"),
        ("defined?(Resolv)", "the constant `Resolv`, or nothing defines it"),
        ("require 'net/http'", "the library `net/http`"),
        ("'a'.crypt('bc')", "`crypt` of an instance of `String`"),
        ("'a'.upcase(:ascii)", "`upcase` with 1 argument"),
        ("2 ** -1", "`**` with a negative or huge exponent"),
        ("rand(5)", "`rand` with no seed"),
        ("Time.now", "the clock here"),
        ("IPAddr.new.respond_to?(:a)", "asking whether an instance of `IPAddr` has `a`"),
        ("Object.new.to_s", "`to_s` with an instance of `Object`"),
        ("$count = 1", "setting the global variable `$count`"),
        ("case 1; in Integer then 1; end", "pattern matching with `in` or `=>`"),
        ("class String; end", "changing `String`"),
        ("class Own < Hash; end", "a subclass of `Hash`"),
        ("def method_missing(*) = 1", "defining `method_missing`"),
    ];
    for (code, what) in cases {
        let guarded = format!("[1].each do\n{code}\nrescue Exception\n1\nensure\nnext\nend");
        assert_eq!(
            outcome(&mut Double::with("{}"), &guarded),
            format!("cm's Ruby does not support {what}")
        );
        assert_eq!(outcome(&mut Double::with("{}"), &format!("if false\n{code}\nend")), "nil");
    }
}

#[test]
fn a_file_lists_what_is_certainly_outside_the_subset() {
    let code = "require 'json'; require 'own/helper'; require 'resolv'
        File.join('a', File.read('b')) if defined?(Timeout)
        def open = Host::Anything.call(Unknown, unknown, `id`)
        open; sleep 1
        Net::HTTP.get(ENV['a']); Float::INFINITY";
    let errors = script(code).unwrap().unsupported(&|library| library.starts_with("own/"));
    let line = |error: &cm_diagnostic::Diagnostic| {
        format!(
            "{}: {}",
            error.location.as_ref().unwrap().line,
            error.message.split_once("support ").unwrap().1
        )
    };
    let expected = [
        "1: the library `resolv`",
        "2: `File.read`",
        "3: commands in backticks",
        "4: `sleep`",
        "5: `Net::HTTP`",
        "5: `ENV`",
    ];
    assert_eq!(errors.iter().map(line).collect::<Vec<_>>(), expected);
}
