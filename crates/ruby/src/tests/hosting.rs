//! What passes between Ruby and its host.

use cm_value::{Kind, Value};

use super::double::{DOUBLING, MAIN};
use super::{Double, data, evaluate, outcome, script, with_ruby};
use crate::{Arity, Heap, Object, Ruby, Script, Template};

#[test]
fn code_uses_the_objects_and_the_classes_of_the_host() {
    let cases = [
        ("n = 0; twice(2) { |x| n += x }", "4"),
        ("twice(2) { |x| break x + 1 }", "3"),
        ("template('<%= @name %>') + '!'", r#""web!""#),
        ("@name = 1; [@name, instance_variable_get(:@port), defined?(@absent)]", "[1, 80, nil]"),
        (
            "begin; refuse; rescue Host::Error => e; [e.message, e.is_a?(RuntimeError)]; end",
            r#"["refused", true]"#,
        ),
        ("raise Host::Error, 'no'", "Ruby raised `Host::Error`"),
        (
            "w = Host::Wrapped.new('a'); [Host::Wrapped === w, w.class, \"#{w}\", w.unwrap, w.respond_to?(:each), w == Host::Wrapped.new('a'), [w].to_json]",
            r#"[true, Host::Wrapped, "hidden", "a", false, true, "[\"hidden\"]"]"#,
        ),
        ("Host::Wrapped.new([/a/i, :b]).unwrap", "[/a/i, :b]"),
        ("require 'extra/helper'; require_relative '../extra/helper.rb'; Helper.loads", "1"),
        ("Host.version", "cm's Ruby does not support `Host.version`"),
    ];
    for (code, expected) in cases {
        assert_eq!(
            outcome(&mut Double::with(r#"{"name": "web", "port": 80}"#), code),
            expected,
            "{code}"
        );
    }
}

#[test]
fn an_error_of_the_host_that_is_not_rescued_is_reported_as_it_was() {
    let error =
        evaluate(&mut Double::with("{}"), "\nbegin; refuse; rescue => e; raise; end").unwrap_err();
    assert_eq!(error.in_one_line(), "refused (lib/test.rb:2); ask nicely");
}

#[test]
fn a_file_runs_once_and_each_clone_of_its_heap_calls_its_function() {
    fn is_shared<T: Send + Sync>() {}
    is_shared::<(Heap, Object, Script, Template)>();
    let code = "SEEN = []
        Host::Functions.create_function(:add) do
          dispatch(:add) { param 'Integer', :a; optional_param 'Integer', :b }
          def add(a, b = 10) = SEEN << yield(a + b)
        end";
    let (mut host, mut defined) = (Double::with("{}"), Heap::new());
    let main = defined.host_object(MAIN);
    assert!(Ruby::new(&mut defined, &mut host).run(&script(code).unwrap(), main).is_ok());
    assert_eq!(host.declared, [r#"param "Integer""#, r#"optional_param "Integer""#]);
    let class = host.function.unwrap();
    for (argument, expected) in [(1, "[22]"), (2, "[24]")] {
        let mut heap = defined.clone();
        let (function, block) = (heap.host_instance(class, MAIN), heap.host_object(DOUBLING));
        let mut ruby = Ruby::new(&mut heap, &mut host);
        let arity = Arity { required: 1, optional: 1, has_rest: false, has_block: false };
        assert_eq!(ruby.method_arity(class, "add"), Some(arity));
        let result = ruby.send(function, "add", &[Object::Int(argument)], Some(block));
        assert_eq!(result.and_then(|result| ruby.export(result)).ok(), Some(data(expected)));
    }
}

#[test]
fn a_block_that_was_kept_runs_later_as_a_method_of_another_object() {
    let code = "module Host::Functions
          unit = 'm'
          newfunction(:size, type: :rvalue) { |args| raise Error if args.empty?; return \"#{@port + args[0]}#{unit}\" }
        end";
    let (mut host, mut heap) = (Double::with(r#"{"port": 80}"#), Heap::new());
    let main = heap.host_object(MAIN);
    assert!(Ruby::new(&mut heap, &mut host).run(&script(code).unwrap(), main).is_ok());
    let block = host.function.unwrap();
    let mut ruby = Ruby::new(&mut heap, &mut host);
    let arguments = [ruby.array_of(&[Object::Int(1)])];
    let result = ruby.call_as_method(main, block, &arguments);
    assert_eq!(result.and_then(|result| ruby.export(result)).ok(), Some("81m".into()));
}

#[test]
fn a_change_is_seen_by_every_path_and_then_by_the_host() {
    let mut host =
        Double::with(r#"{"a": {"list": [1], "text": "t", "same": [2]}, "b": ["x"], "c": ["y"]}"#);
    let variables = host.variables.clone();
    let code = script("@a['list'] << 3; @a.each_value { _1 << 'u' if String === _1 }; @b.dup << 1; @b.first; @c.clear; @a").unwrap();
    let (result, changes) = with_ruby(&mut host, |ruby, this| {
        let result = ruby.run(&code, this).and_then(|object| ruby.export(object))?;
        Ok((
            result,
            ["a", "b", "c"].map(|name| ruby.mutated(variables.get(name).unwrap()).ok().unwrap()),
        ))
    })
    .unwrap();
    assert_eq!(result, data(r#"{"list": [1, 3], "text": "tu", "same": [2]}"#));
    assert!(
        result.get("same").unwrap().is_identical(variables.get("a").unwrap().get("same").unwrap())
    );
    assert_eq!(changes, [Some(result), None, Some(data("[]"))]);
}

#[test]
fn the_host_learns_exactly_which_facts_are_read() {
    let cases: [(&str, &[&str]); 8] = [
        ("@facts['os']['name']", &["facts.os.name"]),
        (
            "key = 'os'; @facts.dig(key, 'name') + @facts.fetch('absent', '')",
            &["facts.os.name", "facts.absent"],
        ),
        ("@facts['os'].is_a?(Hash) && !@facts['os'].nil?", &[]),
        ("@facts['os'].key?('name')", &["facts.os.name"]),
        ("@facts['os'].size", &["facts.os"]),
        ("[{ a: @facts['os'] }].to_json", &["facts.os"]),
        ("@facts['os'] == {} || @facts.map { 1 }", &["facts.os", "facts"]),
        ("@facts['os']", &["facts.os"]),
    ];
    for (code, expected) in cases {
        let mut host = Double::with(r#"{"facts": {"os": {"name": "Debian"}, "disks": [["a"]]}}"#);
        evaluate(&mut host, code).unwrap();
        assert_eq!(host.read_whole, expected, "{code}");
        assert_eq!(outcome(&mut host, "@facts['disks'][0] << 1"), "Ruby raised `FrozenError`");
    }
}

#[test]
fn the_host_can_ask_for_the_values_that_were_read() {
    let mut host = Double::with(r#"{"a": {"x": 1, "y": 2}, "b": ["z"], "c": 3}"#);
    let code = script("[@a['x'], @b.join]").unwrap();
    let reads = with_ruby(&mut host, |ruby, this| {
        ruby.heap().note_reads();
        ruby.run(&code, this).map(|_| ruby.heap().take_reads())
    });
    assert_eq!(Value::from(reads.unwrap()), data(r#"[1, ["z"], "z"]"#));
}

#[test]
fn bytes_that_are_not_text_leave_as_a_binary_value() {
    let value =
        evaluate(&mut Double::with("{}"), r#"[[255, 0].pack("C*"), Base64.decode64("w6k=")]"#);
    assert_eq!(value.unwrap(), vec![Value::new(Kind::Binary([255, 0].into())), "é".into()].into());
}
