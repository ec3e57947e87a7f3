//! The functions that give a checksum, a UUID or the hash of a password.

use cm_puppet_value::Object;
use cm_puppet_value::text::ruby_text;
use cm_ruby_library::digest::{Algorithm, crc32, hex};
use cm_value::{Map, Value};

use super::crypt;
use super::ruby::is_not;
use crate::framework::{Call, Function, Outcome, error};

pub(super) fn functions() -> Vec<Function> {
    const DATA: &[&str] =
        &["Variant[ScalarData, Binary, Sensitive[ScalarData], Sensitive[Binary]]"];
    const TEXT: &str = "Variant[String, Sensitive[String]]";
    vec![
        Function::new("stdlib::crc32")
            .form(DATA, |call| Ok(format!("{:x}", crc32(text(call, 0).as_bytes())).into())),
        Function::new("stdlib::sha256")
            .form(DATA, |call| Ok(Algorithm::Sha256.hexdigest(text(call, 0).as_bytes()).into())),
        Function::legacy("fqdn_uuid").form(&["String"], uuid),
        Function::legacy("pw_hash")
            .form(&["Variant[String, Sensitive[Optional[String]]]", TEXT, TEXT], pw_hash),
        Function::legacy("str2saltedpbkdf2")
            .form(&[TEXT, TEXT, "Variant[Integer, Sensitive[Integer]]"], salted_pbkdf2),
        Function::legacy("str2saltedsha512").form(&["String"], salted_sha512),
    ]
}

fn unwrapped(value: &Value) -> &Value {
    if let Some(Object::Sensitive(inner)) = Object::of(value) { inner } else { value }
}

fn text(call: Call, index: usize) -> String {
    ruby_text(unwrapped(call.value(index)))
}

/// A UUID of version 5, in the namespace of DNS.
fn uuid(call: Call) -> Outcome {
    const NAMESPACE: u128 = 0x6ba7b810_9dad_11d1_80b4_00c04fd430c8;
    let digest =
        Algorithm::Sha1.digest(&[&NAMESPACE.to_be_bytes(), call.text(0)?.as_bytes()].concat());
    let mut text = String::new();
    for (index, byte) in digest.into_iter().take(16).enumerate() {
        text.push_str(if matches!(index, 4 | 6 | 8 | 10) { "-" } else { "" });
        text.push_str(&hex(&[match index {
            6 => byte & 0x0f | 0x50,
            8 => byte & 0x3f | 0x80,
            _ => byte,
        }]));
    }
    Ok(text.into())
}

fn pw_hash(call: Call) -> Outcome {
    let is_sensitive = call.arguments.iter().any(Value::has_rich);
    call.needs((4, 19), is_sensitive, "a `Sensitive` value for `pw_hash`")?;
    let (password, method, salt) = (text(call, 0), text(call, 1).to_lowercase(), text(call, 2));
    call.needs((7, 1), method.starts_with("bcrypt"), "bcrypt")?;
    let bcrypt = |variant| crypt::Setting::bcrypt(variant, &salt);
    let setting = match &*method {
        "md5" => crypt::Setting::plain(crypt::Digest::Md5, &salt),
        "sha-256" => crypt::Setting::plain(crypt::Digest::Sha256, &salt),
        "sha-512" => crypt::Setting::plain(crypt::Digest::Sha512, &salt),
        "bcrypt" => bcrypt('b'),
        "bcrypt-a" => bcrypt('a'),
        "bcrypt-x" => bcrypt('x'),
        "bcrypt-y" => bcrypt('y'),
        _ => Err(is_not("a method of `pw_hash`", call.value(1))
            .hint("write `md5`, `sha-256`, `sha-512` or `bcrypt`")),
    }?;
    Ok(if password.is_empty() { Value::NULL } else { setting.hash(&password)?.into() })
}

/// The hash of a password on macOS.
fn salted_pbkdf2(call: Call) -> Outcome {
    let (password, salt, rounds) = (text(call, 0), text(call, 1), unwrapped(call.value(2)));
    if salt.len() < 8 {
        return Err(error("the salt of `str2saltedpbkdf2` must have at least 8 bytes"));
    }
    let Some(count @ 40_001..70_000) = rounds.as_int() else {
        return Err(is_not("a number of rounds above 40,000 and below 70,000", rounds).into());
    };
    let key = Algorithm::Sha512.pbkdf2(password.as_bytes(), salt.as_bytes(), count, 128)?;
    Ok(Value::from(Map::from_iter([
        ("password_hex", hex(&key).into()),
        ("salt_hex", hex(salt.as_bytes()).into()),
        ("iterations", rounds.clone()),
    ])))
}

/// The hash of a password on Mac OS X 10.7, with a new salt each time.
fn salted_sha512(call: Call) -> Outcome {
    let salt = (call.context.random_seed() as u32 >> 1).to_le_bytes();
    let digest = Algorithm::Sha512.digest(&[&salt, call.text(0)?.as_bytes()].concat());
    Ok([hex(&salt), hex(&digest)].concat().into())
}
