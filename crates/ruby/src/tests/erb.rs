//! The translation of templates.

use super::{Double, render};

#[test]
fn templates_give_what_erb_gives() {
    let cases = [
        ("a\n  <% if @on %>\nb\n  <% end -%>\nc", "a\n  \nb\n  c"),
        ("a\n \t<%- 1 -%>\r\nb <%- 2 -%> c<%= 3 %>  <%- 4 %>", "a\nb  c3"),
        ("<%% a %%> <%= '%%>' %> 5%\n% b<%# c\n%>", "<% a %%> %> 5%\n% b"),
        ("<% # a %>gone\nalso gone<%= 1 %>\n<% # b -%>\nkept", "1\nkept"),
        ("<% case @list.size -%>\n<% when 2 -%>\ntwo\n<% end -%>\n", "two\n"),
        ("<% @list.each do |item| -%>\n<%= item %>é\n<% end -%>\n", "1é\n[nil, \"a\"]é\n"),
        ("a\n<% _erbout.chomp!; _erbout << 'b' %>c", "abc"),
        ("<%\n=begin\n%>a<%\n=end\n%>b", "b"),
        ("<% def shout(text) = text.upcase %><%= shout('a') %><%= @absent %>", "A"),
        ("<% 2.times { result ||= 0; result += 1 } %><%= result %>", "2"),
        ("a<% return 'b' %>c", "b"),
        ("a <%= b", "a  b"),
    ];
    for (text, expected) in cases {
        let mut host = Double::with(r#"{"on": true, "list": [1, [null, "a"]]}"#);
        assert_eq!(render(&mut host, text).unwrap().as_str(), Some(expected), "{text}");
    }
}

#[test]
fn an_error_has_the_place_at_which_it_was_written() {
    let cases = [
        (
            "one\n<%# two\nthree %>\né <%= @absent.size %>",
            "4:15",
            "undefined method `size' for nil:NilClass",
        ),
        ("<% [1].each do |n| -%>\n<%=\n  n / 0 %>\n<% end %>", "3:5", "divided by 0"),
        ("\n<%= port %>", "2:5", "undefined local variable or method `port'"),
        (
            "\n<% 'a %>b<% ' %>",
            "2:4",
            "cm's Ruby does not support a string that goes on in the next tag",
        ),
        ("<% if 1 %>\na\n", "2:1", "invalid Ruby: unexpected END_OF_INPUT"),
        ("\n<% next %>", "2:4", "invalid Ruby: `next` is outside any loop"),
    ];
    for (text, place, message) in cases {
        let error = render(&mut Double::with("{}"), text).unwrap_err();
        assert_eq!(
            error.in_one_line().split("; ").next().unwrap(),
            format!("{message} (test.erb:{})", &place[..1])
        );
        assert_eq!(error.location.as_ref().unwrap().to_string(), format!("test.erb:{place}"));
    }
}
