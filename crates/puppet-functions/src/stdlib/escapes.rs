//! The functions that escape text for a shell, a URI, XML or a pattern, and `base64`.

use cm_puppet_value::text::ruby_text;
use cm_ruby_library::{base64, regexp, shellwords, uri};
use cm_value::{Kind, Value};

use super::declare::with_short_name;
use super::strings::{STRINGS, each_string};
use crate::framework::{Body, Call, Function, Outcome, legacy_text};

pub(super) fn functions() -> Vec<Function> {
    let mut all = vec![
        Function::legacy("base64")
            .form(&["Enum[encode, decode]", "Variant[String, Binary]"], base64)
            .form(
                &[
                    "Enum[encode, decode]",
                    "Variant[String, Binary]",
                    "Enum['default', strict, urlsafe]",
                    "Any*",
                ],
                base64,
            ),
        Function::legacy("regexpescape")
            .form(STRINGS, |call| each_string(call, |own| Ok(regexp::escape(own)))),
        Function::legacy("uriescape").form(STRINGS, |call| {
            call.needs((4, 2), true, "the `uriescape` of cm")?;
            each_string(call, |own| Ok(uri::escape(own)))
        }),
        Function::legacy("shell_escape")
            .form(&["Any"], |call| Ok(shellwords::escape(&legacy_text(call.value(0))).into())),
        Function::legacy("shell_join").form(&["Array"], |call| {
            let words: Vec<String> = call.list(0)?.iter().map(legacy_text).collect();
            Ok(shellwords::join(&words).into())
        }),
        Function::legacy("shell_split").form(&["Any"], |call| {
            let words = shellwords::split(&legacy_text(call.value(0)))?;
            Ok(words.into_iter().map(Value::from).collect())
        }),
        Function::new("stdlib::xml_encode").form(&["String", "Enum[text, 'attr']?"], xml),
    ];
    let moved: [(_, Body); 3] = [
        ("stdlib::batch_escape", batch),
        ("stdlib::powershell_escape", powershell),
        ("stdlib::shell_escape", |call| Ok(shellwords::escape(&ruby_text(call.value(0))).into())),
    ];
    for (name, body) in moved {
        all.extend(with_short_name(name, |it| it.form(&["Any"], body)));
    }
    all
}

/// Bytes that are no text count as a string, which is what Puppet's `file` gives for them.
fn base64(call: Call) -> Outcome {
    call.needs((4, 12), call.arguments.len() > 2, "a third argument of `base64`")?;
    let (data, method) = (call.value(1), call.value(2).as_str());
    if call.text(0)? == "encode" {
        let bytes =
            if let Kind::Binary(bytes) = data.kind() { bytes } else { call.text(1)?.as_bytes() };
        return Ok(Value::from(match method {
            Some("strict") => base64::strict_encode64(bytes),
            Some("urlsafe") => base64::urlsafe_encode64(bytes, true),
            _ => base64::encode64(bytes),
        }));
    }
    let text = ruby_text(data);
    let bytes = match method {
        Some("strict") => base64::strict_decode64(&text)?,
        Some("urlsafe") => base64::urlsafe_decode64(&text)?,
        _ => base64::decode64(&text),
    };
    Ok(match String::from_utf8(bytes) {
        Ok(text) => text.into(),
        Err(failure) => Value::new(Kind::Binary(failure.into_bytes().into())),
    })
}

/// Puts before each character what `prefix` gives for it.
fn marked(value: &Value, prefix: fn(char) -> &'static str) -> String {
    ruby_text(value).chars().flat_map(|own| prefix(own).chars().chain([own])).collect()
}

fn batch(call: Call) -> Outcome {
    let escaped = marked(call.value(0), |own| match own {
        '"' => "\"",
        '$' | '\\' => "\\",
        _ => "",
    });
    Ok(format!("\"{escaped}\"").into())
}

fn powershell(call: Call) -> Outcome {
    Ok(Value::from(marked(call.value(0), |own| match own {
        '"' => "\\`",
        ' ' | '\n' | '$' | '\'' | '`' | '|' => "`",
        _ => "",
    })))
}

fn xml(call: Call) -> Outcome {
    let text = call.text(0)?.replace('&', "&amp;").replace('<', "&lt;").replace('>', "&gt;");
    Ok(Value::from(match call.value(1).as_str() {
        Some("attr") => format!("\"{}\"", text.replace('"', "&quot;").replace('\'', "&apos;")),
        _ => text,
    }))
}
