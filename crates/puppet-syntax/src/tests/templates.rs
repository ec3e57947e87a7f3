//! EPP.

use super::{file, line, outline};
use crate::parse_template;

#[test]
fn tags_split_and_trim_the_text() {
    for (text, expected) in [
        ("", ""),
        ("a <%= 1 %> b", "<a > (print 1) < b>"),
        ("a \t<%- f() -%> \r\n b<%= 1 -%>  c", "<a> (f:) < b> (print 1) <c>"),
        ("<%% a %%> b", "<<% a %> b>"),
        ("a <%# b %%> -%>\nc <%#- d %>e", "<a ce>"),
        ("a<%# b %>", ""),
        ("<% if $a { %>b<% } %><% else { %>c<% } %>", "(if $a then <b> else <c>)"),
        ("<% f() # a %>b\n%>c", "(f:) <c>"),
        ("<%= '%>' %>", "(print '%>')"),
        ("<%= { a => 1 }[a] %>", "(print ({a=>1} at a))"),
        ("<%= { $a = 1 $a } %>", "(print (if true then ($a = 1) $a else))"),
    ] {
        let template =
            parse_template(text, file()).unwrap_or_else(|error| panic!("{text}\n{error}"));
        assert_eq!(outline::all(&template.body), expected, "{text}");
    }
}

#[test]
fn parameters_come_first() {
    for (text, count) in
        [("a", None), ("<% || %>", Some(0)), ("<%# a -%>\n<%- | $name, B $c = 1, | -%>", Some(2))]
    {
        let parameters = parse_template(text, file()).unwrap().parameters;
        assert_eq!(parameters.map(|parameters| parameters.len()), count, "{text}");
    }
}

#[test]
fn a_bad_template_is_refused_on_puppets_line() {
    for (text, expected) in [
        ("\n<% |$a| %>", 2),
        ("<% |$a,\n$a| %>", 2),
        ("<% |\n*$a| %>", 2),
        ("a\n<% $b %>c", 2),
        ("a\n<% f()\n\n", 4),
        ("a\n<%# b\n", 2),
        ("a\n<%= 1\n2 %>", 3),
        ("a\n<% class b { } %>", 2),
        ("<% if $a { } %>\n<% else { } %>", 2),
    ] {
        assert_eq!(line(&parse_template(text, file()).unwrap_err()), expected, "{text}");
    }
}
