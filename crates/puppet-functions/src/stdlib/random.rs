//! The functions that draw at random. All but `shuffle` are seeded, and so always give the same.

use cm_diagnostic::Diagnostic;
use cm_puppet_value::text::ruby_join;
use cm_ruby_library::digest::Algorithm;
use cm_ruby_library::limits;
use cm_ruby_library::random::Random;
use cm_value::Value;

use super::declare::with_short_name;
use super::lists::rearranged;
use super::predicates::is_integer;
use super::ruby::{is_not, lenient_integer};
use crate::framework::{Body, Call, Function, Interrupt, Outcome};

pub(super) fn functions() -> Vec<Function> {
    const ITEMS: &str = "Variant[Array, String]";
    let mut all = vec![
        Function::legacy("fqdn_rand_string").form(&["Any", "String?", "Any*"], fqdn_rand_string),
        Function::legacy("fqdn_rotate").moves_values().form(&[ITEMS, "Any*"], fqdn_rotate),
        Function::legacy("seeded_rand").form(&["Any", "String"], seeded_rand),
        Function::legacy("shuffle").moves_values().form(&[ITEMS, "Any*"], shuffle),
    ];
    let moved: [(_, &[&str], Body); 3] = [
        (
            "stdlib::fqdn_rand_string",
            &["Integer[1]", "Optional[String]?", "Any*"],
            fqdn_rand_string,
        ),
        ("stdlib::seeded_rand", &["Integer[1]", "String"], seeded_rand),
        ("stdlib::seeded_rand_string", &["Integer[1]", "String", "String[2]?"], seeded_rand_string),
    ];
    for (name, parameters, body) in moved {
        all.extend(with_short_name(name, |it| it.form(parameters, body)));
    }
    all.extend(with_short_name("stdlib::fqdn_rotate", |it| {
        it.moves_values().form(&[ITEMS, "Variant[Integer, String]*"], fqdn_rotate)
    }));
    all
}

fn positive(value: &Value) -> Result<u64, Diagnostic> {
    match if is_integer(value) { lenient_integer(value)? } else { 0 } {
        number @ 1.. => Ok(number.unsigned_abs()),
        _ => Err(is_not("an integer above 0", value)),
    }
}

fn seeded(algorithm: Algorithm, seed: &str) -> Random {
    Random::from_bytes(&algorithm.digest(seed.as_bytes()))
}

fn seeded_rand(call: Call) -> Outcome {
    let number = seeded(Algorithm::Md5, call.text(1)?).below(positive(call.value(0))?) as i64;
    Ok(if call.is_since((6, 6)) { number.into() } else { number.to_string().into() })
}

/// Text as long as the first argument says. `draw` gets the place of a character, from 1, and the
/// size of the alphabet.
fn drawn_text(
    call: Call,
    alphabet: &str,
    mut draw: impl FnMut(u64, u64) -> Result<u64, Interrupt>,
) -> Outcome {
    let (length, alphabet) = (positive(call.value(0))?, alphabet.chars().collect::<Vec<_>>());
    limits::make_room(usize::try_from(length).unwrap_or(usize::MAX))?;
    let mut text = String::new();
    for place in 1..=length {
        limits::check()?;
        text.extend(alphabet.get(draw(place, alphabet.len() as u64)? as usize));
    }
    Ok(text.into())
}

fn seeded_rand_string(call: Call) -> Outcome {
    const USUAL: &str = "0123456789abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ";
    let mut random = seeded(Algorithm::Sha256, call.text(1)?);
    drawn_text(call, call.value(2).as_str().unwrap_or(USUAL), |_, size| Ok(random.below(size)))
}

fn fqdn_rand_string(call: Call) -> Outcome {
    const USUAL: &str = "0123456789ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz";
    let is_undef = call.arguments.get(1).is_some_and(Value::is_null);
    call.needs((9, 1), is_undef, "undef for the characters of `fqdn_rand_string`")?;
    let alphabet = call.value(1).as_str().filter(|given| !given.is_empty()).unwrap_or(USUAL);
    let seed = ruby_join(&[call.rest(2), &["".into()]].concat(), ":")?;
    drawn_text(call, alphabet, |place, size| {
        let arguments = [(size as i64).into(), format!("{seed}{place}").into()];
        let drawn = call.context.call("fqdn_rand", &arguments, None)?;
        Ok(drawn.as_int().unwrap_or_default().unsigned_abs())
    })
}

fn fqdn_rotate(call: Call) -> Outcome {
    rearranged(call, |items| {
        if items.len() < 2 {
            return Ok(());
        }
        let node = match call.context.stdlib_version() {
            // These releases seed with all facts by mistake.
            (9, 0..4) => call.context.variable("facts")?,
            (..9, _) => call.context.variable("::fqdn")?,
            _ => Some(call.context.fact(&["networking", "fqdn"]).ok_or_else(|| {
                Diagnostic::error("`fqdn_rotate` needs the fact `networking.fqdn`")
            })?),
        };
        let seeds = call.rest(usize::from(call.is_since((4, 7)))).to_vec();
        let seed = ruby_join(&[node.unwrap_or(Value::NULL), seeds.into()], ":")?;
        items.rotate_left(seeded(Algorithm::Md5, &seed).below(items.len() as u64) as usize);
        Ok(())
    })
}

fn shuffle(call: Call) -> Outcome {
    rearranged(call, |items| {
        if items.len() > 1 {
            Random::from_bytes(&call.context.random_seed().to_be_bytes()).shuffle(items);
        }
        Ok(())
    })
}
