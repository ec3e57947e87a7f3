//! What is made from a secret is secret, and nothing else is.

use cm_value::{Map, Value};

use super::{Double, data, evaluate, render};

fn host() -> Double {
    let secret = |json| data(json).into_secret();
    let account: Map =
        [("user", data(r#""admin""#)), ("password", secret(r#""canary""#))].into_iter().collect();
    let variables = [
        ("text", secret(r#""canary""#)),
        ("number", secret("4711")),
        ("json", secret(r#""{\"canary\": [1]}""#)),
        ("account", account.into()),
        ("facts", data(r#"{"a": 1}"#)),
    ];
    Double::new(Value::from(variables.into_iter().collect::<Map>()))
}

#[test]
fn only_what_is_made_from_a_secret_is_secret() {
    let cases = [
        (
            "[@text.upcase, @text.size, \"a#{@text}\", 'a' + @text, '%s' % @text, 'a']",
            r#"[*, *, *, *, *, "a"]"#,
        ),
        (
            "[@number + 1, 1 - @number, @number.to_s, -@number, @number * 0.5, 2**70 + @number > 0, 1]",
            "[*, *, *, *, *, true, 1]",
        ),
        (
            "[@text.split('n'), @text.bytes.first, @number.divmod(2), @text.to_sym.to_s]",
            "[[*, *], *, [*, *], *]",
        ),
        (
            "seen = []; @text.each_byte { seen << _1; break }; (@number..).each { seen << _1; break }; seen << 1",
            "[*, *, 1]",
        ),
        (
            "@text =~ /(c)/; [$1, $~.post_match, 'a'.sub('a') { @text }, 'a'.sub(/#{@text}/, '')]",
            "[*, *, *, *]",
        ),
        ("plain = +'a'; list = [plain]; plain << @text; list", "[*]"),
        ("JSON.parse(@json).to_a", "[[*, [*]]]"),
        (
            "[Digest::MD5.new.update(@text).hexdigest, Base64.encode64(@text), Random.new(@number).rand(9)]",
            "[*, *, *]",
        ),
        (
            "[@account.to_json, @account.to_yaml, @account.inspect, @account.values.join]",
            "[*, *, *, *]",
        ),
        ("@account.sort.map { |key, value| \"#{key}=#{value}\" }", r#"[*, "user=admin"]"#),
        (
            "[@account.values.map(&:upcase), @account.size, [@number, 1].sort, [@number, 1].map(&:to_s)]",
            r#"[["ADMIN", *], 2, [1, *], [*, "1"]]"#,
        ),
        (
            "Marshal.load(Marshal.dump(@account.merge('port' => 1))).dup",
            r#"{"user": "admin", "password": *, "port": 1}"#,
        ),
        ("begin; Integer(@text); rescue => e; [e.message, 'a'.upcase]; end", r#"[*, "A"]"#),
    ];
    for (code, expected) in cases {
        let shown = format!("{:?}", evaluate(&mut host(), code).unwrap());
        assert_eq!(shown.replace("[redacted]", "*"), expected, "{code}");
    }
}

#[test]
fn output_is_secret_if_a_secret_went_into_it() {
    let cases = [
        ("a<%= @text %>b", true),
        ("<%= @number %>", true),
        ("<%= @account %>", true),
        ("<%= Host::Wrapped.new('a').unwrap %>", true),
        ("<%= Host::Wrapped.new('a') %>", false),
        ("<%= @account['user'] %><% if @text.size > 1 %>long<% end %>", false),
    ];
    for (text, is_secret) in cases {
        assert_eq!(render(&mut host(), text).unwrap().is_secret(), is_secret, "{text}");
    }
}

#[test]
fn no_error_and_no_path_of_a_fact_shows_a_secret() {
    let cases = [
        "raise \"bad #{@text}\"",
        "raise Host::Error, @account",
        "Float(@text)",
        "{}.fetch(@number)",
        "@number.chr",
        "@text.nothing",
        "send(@text)",
        "require @text",
        "Object.const_get(@text.capitalize)",
        "[].to_json(@text.to_sym => 1)",
        "def m(a: 1) = a; m(@text => 1)",
        "Regexp.new(@text + '(')",
        "@facts[@text].size",
    ];
    for code in cases {
        let mut host = host();
        let shown = format!("{:?} {:?}", evaluate(&mut host, code).unwrap_err(), host.read_whole)
            .to_lowercase();
        assert!(!shown.contains("canary") && !shown.contains("4711"), "{code}: {shown}");
    }
}
