//! A value as `"${value}"` prints it.

use cm_diagnostic::Diagnostic;
use cm_ruby_library::limits::make_room;
use cm_ruby_library::value::float_text;
use cm_value::{Kind, Secrets, Value};

use super::literal::regexp_literal;
use crate::object::Object;

/// Text of this length is weighed before it is added.
const LONG: usize = 1 << 16;

/// Appends the value to `out`, and gives whether a secret went in.
pub fn interpolate(value: &Value, out: &mut String) -> Result<bool, Diagnostic> {
    let mut is_secret = value.is_secret();
    match (value.kind(), Object::of(value)) {
        (Kind::Str(text), _) => {
            if text.len() >= LONG {
                make_room(text.len())?;
            }
            out.push_str(text);
        }
        (Kind::Int(number), _) => out.push_str(itoa::Buffer::new().format(*number)),
        (Kind::Float(number), _) => out.push_str(&float_text(*number)),
        (Kind::Array(items), _) => {
            make_room(value.weight() as usize)?;
            out.push('[');
            for (index, item) in items.iter().enumerate() {
                out.push_str(if index == 0 { "" } else { ", " });
                is_secret |= interpolate(item, out)?;
            }
            out.push(']');
        }
        (Kind::Hash(map), _) => {
            make_room(value.weight() as usize)?;
            out.push('{');
            for (index, (key, item)) in map.iter().enumerate() {
                out.push_str(if index == 0 { "" } else { ", " });
                is_secret |= interpolate(key, out)?;
                out.push_str(" => ");
                is_secret |= interpolate(item, out)?;
            }
            out.push('}');
        }
        (_, Some(Object::Regexp(regexp))) => out.push_str(&regexp_literal(regexp)),
        (_, object) => {
            let text = value.to_text(Secrets::Show);
            make_room(text.len())?;
            out.push_str(&text);
            is_secret |= value.has_secret() && !matches!(object, Some(Object::Sensitive(_)));
        }
    }
    Ok(is_secret)
}
