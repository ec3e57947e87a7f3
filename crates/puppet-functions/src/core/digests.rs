//! The digests of a string, and `fqdn_rand`, which is seeded with one.

use cm_puppet_value::describe;
use cm_puppet_value::text::ruby_join;
use cm_ruby_library::digest::Algorithm;
use cm_ruby_library::random::Random;
use cm_ruby_library::text::{downcase, to_integer};
use cm_value::{Kind, Value};

use crate::framework::{Call, Function, Outcome, error};

pub(super) fn functions() -> Vec<Function> {
    vec![
        Function::legacy("md5").form(&["String"], |call| digest(call, Algorithm::Md5)),
        Function::legacy("sha1").form(&["String"], |call| digest(call, Algorithm::Sha1)),
        Function::legacy("sha256").form(&["String"], |call| digest(call, Algorithm::Sha256)),
        Function::legacy("digest").form(&["String"], |call| digest(call, Algorithm::Sha256)),
        Function::legacy("fqdn_rand").form(&["Variant[Numeric, String]", "Any*"], fqdn_rand),
    ]
}

fn digest(call: Call, algorithm: Algorithm) -> Outcome {
    Ok(algorithm.hexdigest(call.text(0)?.as_bytes()).into())
}

fn fqdn_rand(call: Call) -> Outcome {
    let bound = match call.value(0).kind() {
        Kind::Int(bound) => *bound,
        Kind::Float(bound) => *bound as i64,
        _ => to_integer(call.text(0)?, 10)?,
    };
    if bound <= 0 {
        let found = describe(call.value(0));
        return Err(error(format!(
            "argument 1 of `fqdn_rand` must be a number above 0, but is {found}"
        )));
    }
    let mut name = call.context.fact(&["networking", "fqdn"]).unwrap_or(Value::NULL);
    if cm_puppet_value::compare::is_true(call.value(2)) {
        name = downcase(
            name.as_str().ok_or_else(|| error("`fqdn_rand` needs the fact `networking.fqdn`"))?,
        )
        .into();
    }
    let seed = ruby_join(&[name, bound.into(), call.value(1).clone()], ":")?;
    let mut random = Random::from_bytes(&Algorithm::Md5.digest(seed.as_bytes()));
    Ok((random.below(bound.unsigned_abs()) as i64).into())
}
