//! What ERB templates and modules' Ruby functions can ask of Puppet.

use super::Repo;

impl Repo {
    /// Adds a function of the module `m`, in Puppet's modern API.
    fn modern(self, name: &str, body: &str) -> Self {
        let text = format!("Puppet::Functions.create_function(:'m::{name}') do\n{body}\nend\n");
        self.file(&format!("modules/m/lib/puppet/functions/m/{name}.rb"), text)
    }

    fn erb(self, name: &str, text: &str) -> Self {
        self.file(&format!("modules/m/templates/{name}.erb"), text)
    }
}

#[test]
fn a_template_reads_its_scope_other_classes_and_functions() {
    let site = "class other { $port = 80 } include other $mine = ['a', 'b'] $none = undef
        notify { template('m/t.erb'): }";
    let text = "<%= @mine.join('+') %> <%= scope['other::port'] %> <%= defined?(@none).inspect %> \
        <%= scope.call_function('upcase', ['x']) %> <%= has_variable?('mine') %>";
    assert_eq!(Repo::puppet(site).erb("t", text).order(), "Notice[a+b 80 nil X true]");
}

#[test]
fn a_template_passes_changing_values_to_the_templates_that_it_calls() {
    let outer = "<% own = {}; scope.setvar('shared', own) -%>
<% %w[a b].each do |item| scope.lookupvar('shared')[:item] = item -%>
<%= scope.function_template(['m/inner.erb']) -%>
<% end; own[:item] = 'c' -%>
<%= scope.function_template(['m/inner.erb']) -%>";
    let repo = Repo::puppet("notify { template('m/outer.erb'): }")
        .erb("outer", outer)
        .erb("inner", "<%= scope.lookupvar('shared')[:item] %>");
    assert_eq!(repo.order(), "Notice[abc]");
}

#[test]
fn a_list_that_a_template_has_changed_stays_changed() {
    let site =
        "$list = [2, 1] $text = inline_template('<% @list.sort! %>') notify { \"${list}\": }";
    assert_eq!(Repo::puppet(site).order(), "Notice[[1, 2]]");
}

#[test]
fn a_function_is_chosen_by_the_types_of_its_arguments_and_can_call_a_lambda() {
    let body = "dispatch(:number) { param 'Integer', :n; block_param 'Callable[1, 1]', :block }
        dispatch(:text) { param 'String', :text; optional_param 'String', :more }
        def number(n) = yield(n + 1)
        def text(text, more = '!') = call_function('upcase', text) + more";
    let repo = |site: &str| Repo::puppet(site).modern("f", body);
    let site = "notify { [m::f(1) |$n| { \"n${n}\" }, m::f('a')]: }";
    assert_eq!(repo(site).order(), "Notice[n2] Notice[A!]");
    repo("m::f([])").fails(&["no form of `m::f`", "it takes (String, String)"]);
}

#[test]
fn a_legacy_function_gets_one_array_in_which_undef_is_an_empty_string() {
    let text = "module Puppet::Parser::Functions
          newfunction(:old, type: :rvalue) { |args| args.inspect + lookupvar('x') }
        end";
    let repo = Repo::puppet("$x = '!' notify { old(1, undef): }");
    let repo = repo.file("modules/m/lib/puppet/parser/functions/old.rb", text);
    assert_eq!(repo.order(), "Notice[[1, \"\"]!]");
}

#[test]
fn ruby_outside_the_subset_is_an_error_with_its_file_line_and_method_even_if_rescued() {
    let body = "def f\n  File.read('/etc/hostname')\nrescue Exception\n  'other'\nend";
    Repo::puppet("notify { m::f(): }").modern("f", body).fails(&["m/f.rb:3", "File"]);
}

#[test]
fn a_function_in_puppets_language_replaces_one_in_ruby() {
    let repo = Repo::puppet("notify { m::f(): }")
        .modern("f", "def f = `hostname`")
        .file("modules/m/functions/f.pp", "function m::f() { 'replaced' }");
    assert_eq!(repo.order(), "Notice[replaced]");
}

#[test]
fn a_parameter_of_the_bare_type_optional_takes_any_value() {
    let site =
        "class a(Optional $x, Array[Optional] $y) { notify { \"${x} ${y} ${x =~ Optional}\": } }
        class { 'a': x => 1, y => [2] }";
    assert_eq!(Repo::puppet(site).order(), "Notice[1 [2] false]");
}

#[test]
fn a_change_in_ruby_reaches_no_other_holder_of_an_argument_a_default_or_data() {
    let site = "class p { $list = ['b', 'a'] }
        class c($own = $p::list, $x, $y) inherits p {
          $sorted = inline_template('<% @own.sort!; @x << 2 %>')
          notify { \"${p::list} ${y} ${lookup('c::x')}\": }
        }
        define d($options) { notify { inline_template('<%= @title %><%= @options.delete(\"a\") %>'): } }
        include c
        $options = { 'a' => '1' }
        d { 'x': options => $options }
        d { 'y': options => $options }
        $rows = [1, 2].map |$n| { $empty = [] $row = { 'n' => $n, 'list' => $empty } $row }
        notify { inline_template('<%= @rows.map { |it| it[\"list\"] << it[\"n\"] }.inspect %>'): }";
    let order = Repo::puppet(site).data("c::x: &both [1]\nc::y: *both").order();
    assert_eq!(order, "Notice[[b, a] [1] [1]] Notice[[[1], [2]]] Notice[x1] Notice[y1]");
}

#[test]
fn a_change_in_ruby_reaches_the_titles_of_one_declaration_and_the_class_that_it_came_from() {
    let site =
        "define d($o) { notify { inline_template('<%= @title %><%= @o.delete(\"k\") %>'): } }
        d { [x, y]: o => { k => 1 } }
        class p { $list = [b, a] }
        class c { $list = $p::list $text = inline_template('<% @list.sort! %>') }
        include p, c
        notify { $p::list.join: }";
    assert_eq!(Repo::puppet(site).order(), "Notice[ab] Notice[x1] Notice[y]");
}

#[test]
fn a_list_of_a_yaml_class_is_not_the_one_that_a_lookup_gives() {
    let site = "include y $a = $y::list $b = lookup('y::list')
        notify { inline_template('<%= @a.equal?(@b) %>'): }";
    let repo = Repo::puppet(site).file("site.yaml", "puppet: {}").data("y::list: [1]");
    let repo = repo.file("modules/y/manifests/init.yaml", "params: { list: { type: Array } }");
    assert_eq!(repo.order(), "Notice[false]");
}

#[test]
fn a_legacy_function_gets_nil_only_from_ruby_that_calls_it_as_a_method() {
    let function = "Puppet::Parser::Functions.newfunction(:f, type: :rvalue) { |all| all.inspect }";
    let site = r#"notify { [f(undef), inline_template('<%= scope.function_f([nil]) %>'),
        inline_template('2<%= scope.call_function("f", [nil]) %>')]: }"#;
    let repo = Repo::puppet(site).file("modules/m/lib/puppet/parser/functions/f.rb", function);
    assert_eq!(repo.order(), r#"Notice[[""]] Notice[[nil]] Notice[2[""]]"#);
}

#[test]
fn the_classes_of_a_template_have_the_node_in_its_place() {
    let site = "class a {} class b {} include a
        node default { include b notify { inline_template('<%= classes.join(\" \") %>'): } }";
    assert_eq!(Repo::puppet(site).order(), "Notice[settings a default b]");
}

#[test]
fn ruby_refuses_what_would_lose_a_key_or_show_the_order_of_its_comparisons() {
    let site = "$h = { Sensitive(a) => 1, Sensitive(b) => 2 } inline_template('<%= @h.to_json %>')";
    Repo::puppet(site).fails(&["two keys that are written alike"]);
    Repo::puppet("inline_template('<%= [1, 2].minmax { 1 } %>')").fails(&["minmax", "a block"]);
}

#[test]
fn a_template_has_the_methods_of_one_that_it_calls_but_not_its_variables() {
    let repo = Repo::puppet("notify { template('m/outer.erb'): }")
        .erb(
            "outer",
            "<% @own = 1 %><%= scope.function_template(['m/inner.erb']) %><%= twice(@own) %>",
        )
        .erb("inner", "<% def twice(x) x * 2 end %><%= @own.inspect %> <% @own = 5 %>");
    assert_eq!(repo.order(), "Notice[nil 2]");
    Repo::puppet("notify { template('m/t.erb'): }")
        .erb("t", "<%= scope.function_template(['m/t.erb']) %>")
        .fails(&["too deep"]);
}

#[test]
fn a_template_lists_its_variables_and_spreads_a_hash_of_arguments() {
    let site = "function all(*$given) { $given } $ssl_on = { 'a' => 1 } $ssl_off = undef
        notify { template('m/t.erb'): }";
    let text = "<% @ssl_own = 1 %><%= instance_variables.map(&:to_s).grep(/ssl_/).join %> \
        <%= scope.call_function('all', @ssl_on).inspect %>";
    assert_eq!(Repo::puppet(site).erb("t", text).order(), r#"Notice[@ssl_on@ssl_own [["a", 1]]]"#);
}

#[test]
fn a_legacy_function_calls_a_second_one_of_its_file() {
    let text = r#"module Puppet::Parser::Functions
          newfunction(:'m::inner', type: :rvalue) { |given| "<#{given[0]}>" }
          newfunction(:outer, type: :rvalue) { |given| call_function('m::inner', given[0]) }
        end"#;
    let repo = Repo::puppet("notify { outer('x'): }");
    let repo = repo.file("modules/m/lib/puppet/parser/functions/outer.rb", text);
    assert_eq!(repo.order(), "Notice[<x>]");
}

#[test]
fn ruby_rescues_a_missing_key_but_not_a_failure_of_hiera() {
    let text = "<%= begin; scope.call_function('lookup', ['k']); rescue Puppet::ParseError; 'none'; end %>";
    let repo = || Repo::puppet("notify { template('m/t.erb'): }").erb("t", text);
    assert_eq!(repo().order(), "Notice[none]");
    repo().data("k: \"%{lookup('k')}\"").fails(&["`k`"]);
}

#[test]
fn an_error_shows_no_secret_that_stands_for_code() {
    for code in [
        "create_resources($s, { a => {} })",
        "Resource[$s] { 'a': }",
        "function f(Enum[$s] $x) {} f('a')",
        r#"inline_template("<%= ${s} %>")"#,
        r#"inline_epp("<%= ${s}() %>")"#,
    ] {
        let repo = Repo::puppet(&format!("$s = Sensitive(file('m/s')).unwrap\n{code}"));
        let error = repo.file("modules/m/files/s", "hunter2").fails(&["secret"]);
        assert!(!error.contains("hunter2"), "{error}");
    }
}
