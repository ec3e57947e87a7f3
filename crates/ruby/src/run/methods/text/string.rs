//! The methods that make one string of another, join strings, and convert them.

use cm_ruby_library::text;

use crate::class::Class;
use crate::heap::{Object, Range, Text, View};
use crate::run::Ruby;
use crate::run::invocation::Invocation;
use crate::run::methods::{
    ANY, Builtin, boolean, count, enumerator, iterator, list_or_each, method, sign, without_bang,
};
use crate::stop::{Result, Stop};

pub const STRING_CLASS: &[Builtin] = &[method("new", 0, 1, |ruby, call| {
    if call.has_keywords {
        return Err(Stop::refusal("keywords"));
    }
    let text = call
        .optional(0)
        .map_or(Ok(Text::Binary(Vec::new())), |text| ruby.view(text).map(View::to_text))?;
    Ok(ruby.string(text))
})];

pub const STRING: &[Builtin] = &[
    method("to_s to_str", 0, 0, |_, call| Ok(call.this)),
    method("to_sym intern", 0, 0, |ruby, call| Ok(ruby.symbol(ruby.kept_text(call.this)?))),
    method("to_i", 0, 1, |ruby, call| {
        to_integer(ruby, call.this, call.optional(0).map_or(Ok(10), |base| ruby.base(base))?)
    }),
    method("hex", 0, 0, |ruby, call| to_integer(ruby, call.this, 16)),
    method("oct", 0, 0, |ruby, call| {
        let digits = ruby.text(call.this)?.trim_ascii_start().trim_start_matches(['-', '+']);
        to_integer(ruby, call.this, if digits.starts_with('0') { 0 } else { 8 })
    }),
    method("to_f", 0, 0, |ruby, call| Ok(Object::Float(text::to_float(ruby.text(call.this)?)?))),
    method("ord", 0, 0, |ruby, call| {
        let first = ruby
            .text(call.this)?
            .chars()
            .next()
            .ok_or_else(|| Stop::argument_error("empty string"))?;
        Ok(Object::Int(u32::from(first).into()))
    }),
    method("size length", 0, 0, |ruby, call| count(ruby.text(call.this)?.chars().count())),
    method("empty?", 0, 0, |ruby, call| boolean(ruby.bytes(call.this)?.is_empty())),
    method("<=>", 1, 1, |ruby, call| sign(ruby.compare(call.this, call.first())?)),
    method("casecmp casecmp?", 1, 1, compare_ignoring_case),
    method("+", 1, 1, |ruby, call| {
        let sum = ruby.string(ruby.view(call.this)?.to_text());
        ruby.push_string(sum, call.first()).map(|()| sum)
    }),
    method("*", 1, 1, |ruby, call| {
        let (times, view) = (ruby.size(call.first())?, ruby.view(call.this)?);
        ruby.weigh(view.bytes().len().saturating_mul(times))?;
        Ok(ruby.string(view.with_bytes(view.bytes().repeat(times))))
    }),
    method("%", 1, 1, |ruby, call| {
        let arguments = ruby.spread(call.first())?;
        ruby.sprintf(call.this, &arguments)
    }),
    method("<<", 1, 1, |ruby, call| append(ruby, call.this, call.first())),
    method("concat", 0, ANY, |ruby, call| {
        let all = ruby.string(ruby.view(call.this)?.to_text());
        call.arguments.iter().try_for_each(|more| append(ruby, all, *more).map(drop))?;
        ruby.set_text(call.this, ruby.view(all)?.to_text())
    }),
    method("prepend", 0, ANY, |ruby, call| {
        let all = ruby.string("");
        call.arguments
            .iter()
            .chain([&call.this])
            .try_for_each(|more| ruby.push_string(all, *more))?;
        ruby.set_text(call.this, ruby.view(all)?.to_text())
    }),
    method("replace", 1, 1, |ruby, call| {
        ruby.set_text(call.this, ruby.view(call.first())?.to_text())
    }),
    method("clear", 0, 0, |ruby, call| ruby.set_text(call.this, "")),
    method("+@", 0, 0, |ruby, call| match call.this {
        Object::String(id) if ruby.heap.cell(id).is_frozen => {
            Ok(Object::String(ruby.copy_cell(id)))
        }
        _ => Ok(call.this),
    }),
    method("-@", 0, 0, |ruby, call| {
        let copy = ruby.string(ruby.view(call.this)?.to_text());
        Ok(ruby.freeze(copy))
    }),
    method("upcase", 0, 0, |ruby, call| Ok(ruby.string(text::upcase(ruby.text(call.this)?)))),
    method("downcase", 0, 0, |ruby, call| Ok(ruby.string(text::downcase(ruby.text(call.this)?)))),
    method("capitalize", 0, 0, |ruby, call| {
        Ok(ruby.string(text::capitalize(ruby.text(call.this)?)))
    }),
    method("swapcase", 0, 0, |ruby, call| Ok(ruby.string(text::swapcase(ruby.text(call.this)?)))),
    method("succ next", 0, 0, |ruby, call| Ok(ruby.string(text::succ(ruby.text(call.this)?)?))),
    method("reverse", 0, 0, |ruby, call| {
        Ok(ruby.string(ruby.text(call.this)?.chars().rev().collect::<String>()))
    }),
    method("strip", 0, 0, |ruby, call| part(ruby, call, |text, _| text::strip(text))),
    method("lstrip", 0, 0, |ruby, call| part(ruby, call, |text, _| text::lstrip(text))),
    method("rstrip", 0, 0, |ruby, call| part(ruby, call, |text, _| text::rstrip(text))),
    method("chop", 0, 0, |ruby, call| part(ruby, call, |text, _| text::chop(text))),
    method("chr", 0, 0, |ruby, call| {
        part(ruby, call, |text, _| text.split_at(text.ceil_char_boundary(1)).0)
    }),
    method("chomp", 0, 1, |ruby, call| part(ruby, call, text::chomp)),
    method("delete_prefix", 1, 1, |ruby, call| {
        part(ruby, call, |text, end| end.and_then(|end| text.strip_prefix(end)).unwrap_or(text))
    }),
    method("delete_suffix", 1, 1, |ruby, call| {
        part(ruby, call, |text, end| end.and_then(|end| text.strip_suffix(end)).unwrap_or(text))
    }),
    method("center ljust rjust", 1, 2, |ruby, call| {
        let justify = match call.name {
            "center" => text::center,
            "ljust" => text::ljust,
            _ => text::rjust,
        };
        let fill = ruby.maybe_text(call.optional(1))?.unwrap_or(" ");
        Ok(ruby.string(justify(ruby.text(call.this)?, ruby.integer(call.first())?, fill)?))
    }),
    method("tr tr_s", 2, 2, |ruby, call| {
        let translate = if call.name == "tr" { text::tr } else { text::tr_squeeze };
        Ok(ruby.string(translate(
            ruby.text(call.this)?,
            ruby.text(call.first())?,
            ruby.text(call.argument(1))?,
        )?))
    }),
    method("delete", 1, ANY, |ruby, call| {
        Ok(ruby.string(text::delete(ruby.text(call.this)?, &texts(ruby, call)?)?))
    }),
    method("squeeze", 0, ANY, |ruby, call| {
        Ok(ruby.string(text::squeeze(ruby.text(call.this)?, &texts(ruby, call)?)?))
    }),
    method("count", 1, ANY, |ruby, call| {
        count(text::count(ruby.text(call.this)?, &texts(ruby, call)?)?)
    }),
    method(
        "upcase! downcase! capitalize! swapcase! strip! lstrip! rstrip! chop! chomp!",
        0,
        1,
        change_in_place,
    ),
    method("delete_prefix! delete_suffix! tr! tr_s! delete! squeeze!", 0, ANY, change_in_place),
    method("succ! next! reverse! encode! scrub!", 0, 1, |ruby, call| {
        change_in_place(ruby, call).map(|_| call.this)
    }),
    method("chars", 0, 0, characters),
    iterator("each_char", 0, 0, |ruby, call, _| characters(ruby, call)),
    method("codepoints", 0, 0, codepoints),
    iterator("each_codepoint", 0, 0, |ruby, call, _| codepoints(ruby, call)),
    method("lines", 0, 2, lines),
    method("each_line", 0, 2, |ruby, call| {
        // An enumerator keeps no keywords, so it gets the lines themselves.
        let lines = lines(ruby, call)?;
        Ok(if call.block.is_some() { lines } else { enumerator(ruby, lines, "each", &[]) })
    }),
    iterator("upto", 1, 2, |ruby, call, _| {
        let range =
            Range { start: call.this, end: call.first(), is_exclusive: call.argument(1).is_true() };
        let strings = ruby.string_range(range)?;
        list_or_each(ruby, call, strings)
    }),
];

fn to_integer(ruby: &mut Ruby, string: Object, base: u32) -> Result {
    match text::to_integer(ruby.text(string)?, base) {
        Err(error) if error.is_unsupported() => ruby.large_integer(string, base),
        number => Ok(Object::Int(number?)),
    }
}

/// Makes a string of the part that `cut` leaves. That gets the argument too, if there is one.
fn part(
    ruby: &mut Ruby,
    call: &Invocation,
    cut: for<'a> fn(&'a str, Option<&str>) -> &'a str,
) -> Result {
    if call.optional(0) == Some(Object::Nil) {
        return Err(Stop::refusal("`nil`"));
    }
    Ok(ruby.string(cut(ruby.text(call.this)?, ruby.maybe_text(call.optional(0))?).to_owned()))
}

fn texts<'a>(ruby: &'a Ruby, call: &Invocation) -> Result<Vec<&'a str>> {
    call.arguments.iter().map(|argument| ruby.text(*argument)).collect()
}

/// Gives nil if nothing has changed.
fn change_in_place(ruby: &mut Ruby, call: &Invocation) -> Result {
    let new = without_bang(ruby, call)?;
    if ruby.view(new)? == ruby.view(call.this)? {
        return Ok(Object::Nil);
    }
    ruby.set_text(call.this, ruby.view(new)?.to_text())
}

/// An integer is appended as the character with that code.
fn append(ruby: &mut Ruby, string: Object, more: Object) -> Result {
    if !ruby.is_integer(more) {
        return ruby.push_string(string, more).map(|()| string);
    }
    let code = ruby.integer(more)?;
    let text = if ruby.view(string)?.is_binary() {
        u8::try_from(code).ok().map(|byte| Text::Binary(vec![byte]))
    } else {
        u32::try_from(code).ok().and_then(char::from_u32).map(|c| Text::Utf8(c.into()))
    };
    let text =
        text.ok_or_else(|| Stop::error(Class::RangeError, format!("{code} out of char range")))?;
    ruby.push_text(string, text.view()).map(|()| string)
}

/// `casecmp` knows only the case of ASCII. `casecmp?` folds all letters.
fn compare_ignoring_case(ruby: &mut Ruby, call: &Invocation) -> Result {
    let Object::String(_) = call.first() else { return Ok(Object::Nil) };
    let (a, b) = (ruby.text(call.this)?, ruby.text(call.first())?);
    if call.name == "casecmp" {
        return sign(Some(a.to_ascii_lowercase().cmp(&b.to_ascii_lowercase())));
    }
    let fold = |text| text::downcase(&text::upcase(text));
    boolean(fold(a) == fold(b))
}

fn characters(ruby: &mut Ruby, call: &Invocation) -> Result {
    let text = ruby.kept_text(call.this)?;
    let characters = ruby.strings(&mut text.split_inclusive(|_| true))?;
    list_or_each(ruby, call, characters)
}

fn codepoints(ruby: &mut Ruby, call: &Invocation) -> Result {
    let text = ruby.text(call.this)?;
    ruby.weigh_items(text.len())?;
    let codes =
        ruby.array(text.chars().map(|c| Object::Int(u32::from(c).into())).collect::<Vec<_>>());
    list_or_each(ruby, call, codes)
}

fn lines(ruby: &mut Ruby, call: &Invocation) -> Result {
    let (call, keywords) = call.split_keywords();
    let [chomps] = ruby.options(keywords, ["chomp"])?;
    let ending = call.given(0).map_or(Ok("\n".into()), |ending| ruby.kept_text(ending))?;
    if ending.is_empty() || matches!(call.arguments, [Object::Nil] | [_, _]) {
        return Err(Stop::refusal("this separator"));
    }
    let (text, chomps) = (ruby.kept_text(call.this)?, chomps.is_some_and(Object::is_true));
    let mut lines = text.split_inclusive(&*ending).map(|line| match line.strip_suffix(&*ending) {
        Some(content) if chomps && &*ending == "\n" => {
            content.strip_suffix('\r').unwrap_or(content)
        }
        Some(content) if chomps => content,
        _ => line,
    });
    let lines = ruby.strings(&mut lines)?;
    list_or_each(ruby, &call, lines)
}
