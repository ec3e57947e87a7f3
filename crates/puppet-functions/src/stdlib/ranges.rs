//! `range` and `values_at`, which read ranges such as `1-5`, `a..f` and `0...3`.

use cm_diagnostic::Diagnostic;
use cm_puppet_value::{flatten, make_room_for_items};
use cm_ruby_library::limits;
use cm_ruby_library::text::succ;
use cm_value::Value;

use super::conversion::natural;
use super::ruby::{any_line, is_digits, is_not, lenient_integer, regexp};
use crate::framework::{Call, Function, Outcome, error, legacy_text};

/// Since stdlib 6.1 a range ends after so many items.
const MOST_ITEMS: usize = 1_000_000;

pub(super) fn functions() -> Vec<Function> {
    vec![
        Function::legacy("range").form(&["String"], written_range).form(
            &["Any", "Any", "Any*"],
            |call| {
                let step = call.arguments.get(2).map_or(Ok(1), lenient_integer)?;
                let (first, last) = (call.value(0).clone(), call.value(1).clone());
                range(call, &Bounds { first, last, omits_last: false }, step.unsigned_abs())
            },
        ),
        Function::legacy("values_at").moves_values().form(&["Array", "Any", "Any*"], values_at),
    ]
}

struct Bounds {
    first: Value,
    last: Value,
    omits_last: bool,
}

impl Bounds {
    /// `bound` is the pattern of either end.
    fn read(text: &str, bound: &str) -> Result<Option<Self>, Diagnostic> {
        let found = regexp(&format!(r"^({bound})(-|\.{{2,3}})({bound})$"))?.captures_at(text, 0)?;
        Ok(found.map(|found| {
            let group = |index| found.text(index, text).unwrap_or_default();
            Self { first: group(1).into(), last: group(3).into(), omits_last: group(2) == "..." }
        }))
    }
}

fn written_range(call: Call) -> Outcome {
    let bounds = Bounds::read(call.text(0)?, r"\w+")?;
    range(call, &bounds.ok_or_else(|| is_not("a range such as `1-5`", call.value(0)))?, 1)
}

fn range(call: Call, bounds: &Bounds, step: u64) -> Outcome {
    if step == 0 {
        return Err(error("the step of `range` must not be 0"));
    }
    let most = if call.is_since((6, 1)) { MOST_ITEMS } else { usize::MAX };
    let first = legacy_text(&bounds.first);
    if !any_line(&first, is_digits) {
        let (mut items, mut index) = (Vec::new(), 0_u64);
        each_text(first, &legacy_text(&bounds.last), bounds.omits_last, |text| {
            make_room_for_items(items.len() as u128)?;
            if index.is_multiple_of(step) {
                items.push(Value::from(text));
            }
            index += 1;
            Ok(items.len() < most)
        })?;
        return Ok(items.into());
    }
    let first = i128::from(lenient_integer(&bounds.first)?);
    let last = i128::from(lenient_integer(&bounds.last)?) - i128::from(bounds.omits_last);
    let count = ((last - first).div_euclid(step.into()) + 1).clamp(0, most as i128);
    make_room_for_items(count.unsigned_abs())?;
    Ok((0..count).map(|index| Value::from((first + index * i128::from(step)) as i64)).collect())
}

/// Visits the texts of Ruby's range from `text` to `last`, for as long as `visit` gives true.
fn each_text(
    mut text: String,
    last: &str,
    omits_last: bool,
    mut visit: impl FnMut(&str) -> Result<bool, Diagnostic>,
) -> Result<(), Diagnostic> {
    if let (&[first], &[last]) = (text.as_bytes(), last.as_bytes()) {
        for byte in first..last + u8::from(!omits_last) {
            visit(char::from(byte).encode_utf8(&mut [0; 4]))?;
        }
        return Ok(());
    }
    if text.as_str() > last {
        return Ok(());
    }
    let beyond = succ(last)?;
    while text != beyond {
        if text == last {
            return if omits_last { Ok(()) } else { visit(&text).map(drop) };
        }
        if !visit(&text)? {
            break;
        }
        limits::check()?;
        text = succ(&text)?;
        if text.len() > last.len() || text.is_empty() {
            break;
        }
    }
    Ok(())
}

/// Leaves out the items that are undef.
fn values_at(call: Call) -> Outcome {
    let (items, places) = (call.list(0)?, flatten(std::slice::from_ref(call.value(1))));
    if places.is_empty() {
        return Err(error("`values_at` needs at least one index"));
    }
    let mut picked = Vec::new();
    for place in places.iter() {
        let text = legacy_text(place);
        let wrong = || is_not(&format!("an index or a range in a list of {}", items.len()), place);
        let index = |bound: &Value| {
            let index = natural(bound).ok().and_then(|index| usize::try_from(index).ok());
            index.filter(|index| *index < items.len()).ok_or_else(wrong)
        };
        let bounds = match Bounds::read(&text, r"\d+")? {
            Some(bounds) => bounds,
            None => Bounds { first: (&*text).into(), last: text.into(), omits_last: false },
        };
        let (first, last) = (index(&bounds.first)?, index(&bounds.last)?);
        if first > last {
            return Err(wrong().into());
        }
        let chosen = items.get(first..last + usize::from(!bounds.omits_last)).unwrap_or_default();
        make_room_for_items((picked.len() + chosen.len()) as u128)?;
        picked.extend(chosen.iter().filter(|item| !item.is_null()).cloned());
    }
    Ok(picked.into())
}
