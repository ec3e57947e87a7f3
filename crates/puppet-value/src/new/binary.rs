//! The constructor of binary values.

use cm_diagnostic::Diagnostic;
use cm_ruby_library::base64::{decode64, strict_decode64, urlsafe_decode64};
use cm_value::{Kind, Value};

use super::Arguments;

pub(super) fn binary(arguments: Arguments) -> Result<Value, Diagnostic> {
    let [from, format] = arguments.named(["value", "format"]);
    let bytes = match (from.as_str(), format.as_str()) {
        (None, _) => from.parts().map(|byte| u8::try_from(byte.as_int()?).ok()).collect(),
        (Some(text), Some("%s" | "%r")) => Some(text.as_bytes().to_vec()),
        (Some(text), Some("%b")) => Some(decode64(text)),
        (Some(text), Some("%u")) => urlsafe_decode64(text).ok(),
        (Some(text), _) => strict_decode64(text).ok(),
    };
    let bytes = bytes.ok_or_else(|| {
        arguments.refuse().hint("a string must be in base64, unless the format is `%s`")
    })?;
    Ok(Value::new(Kind::Binary(bytes.into())))
}
