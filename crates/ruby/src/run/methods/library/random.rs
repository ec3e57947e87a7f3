//! Random numbers from a seed. Without one a compile would not give the same result twice.

use cm_ruby_library::random::Random;

use crate::heap::{Content, Library, Object};
use crate::run::Ruby;
use crate::run::invocation::Invocation;
use crate::run::methods::{Builtin, method, or_nil};
use crate::stop::{Result, Stop};

pub const RANDOM_CLASS: &[Builtin] = &[
    method("new", 0, 1, seeded),
    method("rand", 0, 1, |ruby, call| draw(ruby, shared(ruby)?, call.optional(0))),
];

pub const RANDOM: &[Builtin] =
    &[method("rand", 0, 1, |ruby, call| draw(ruby, call.this, call.optional(0)))];

pub const KERNEL: &[Builtin] = &[
    // Code calls this again without a seed when it is done. Ruby gives the seed before, which
    // was a random one.
    method("srand", 0, 1, |ruby, call| {
        ruby.heap.random = if call.arguments.is_empty() { None } else { Some(seeded(ruby, call)?) };
        Ok(Object::Int(0))
    }),
    method("rand", 0, 1, |ruby, call| {
        match call.given(0).filter(|bound| *bound != Object::Int(0)) {
            Some(Object::Float(_)) => Err(Stop::refusal("this bound")),
            bound => draw(ruby, shared(ruby)?, bound),
        }
    }),
];

pub const ARRAY: &[Builtin] = &[
    method("shuffle", 0, 1, |ruby, call| {
        let (mut items, source) = (ruby.list(call.this)?, source(ruby, call.optional(0))?);
        generator(ruby, source)?.shuffle(&mut items);
        Ok(ruby.array(items))
    }),
    method("sample", 0, 2, |ruby, call| {
        let (call, keywords) = call.split_keywords();
        let (items, source) = (ruby.list(call.this)?, source(ruby, keywords)?);
        let count = call.optional(0).map_or(Ok(1), |count| ruby.size(count))?;
        let indexes = generator(ruby, source)?.sample(items.len(), count.min(items.len()));
        let chosen: Vec<_> =
            indexes.into_iter().filter_map(|index| items.get(index).copied()).collect();
        if call.arguments.is_empty() {
            or_nil(chosen.first().copied())
        } else {
            Ok(ruby.array(chosen))
        }
    }),
];

fn no_seed() -> Stop {
    Stop::refusal("no seed")
}

fn seeded(ruby: &mut Ruby, call: &Invocation) -> Result {
    let seed = ruby.big(call.optional(0).ok_or_else(no_seed)?)?;
    Ok(ruby
        .library_object(Library::Random(Box::new(Random::new(&seed.magnitude().to_u32_digits())))))
}

/// The generator that `srand` has seeded.
fn shared(ruby: &Ruby) -> Result {
    ruby.heap.random.ok_or_else(no_seed)
}

/// Reads `random:`.
fn source(ruby: &mut Ruby, options: Option<Object>) -> Result {
    let [source] = ruby.options(options, ["random"])?;
    source.map_or_else(|| shared(ruby), Ok)
}

fn generator<'a>(ruby: &'a mut Ruby, source: Object) -> Result<&'a mut Random> {
    if ruby.library(source).is_some()
        && let Library::Random(random) = ruby.library_mut(source)?
    {
        return Ok(random);
    }
    Err(Stop::refusal("this source of random numbers"))
}

fn draw(ruby: &mut Ruby, source: Object, bound: Option<Object>) -> Result {
    let Some(bound) = bound else { return Ok(Object::Float(generator(ruby, source)?.float())) };
    let (least, count) = match (bound.unmarked(), ruby.heap.content(bound)) {
        (Object::Float(scale), _) if scale > 0.0 && scale.is_finite() => {
            return Ok(Object::Float(ruby.float(bound)? * generator(ruby, source)?.float()));
        }
        (Object::Int(_), _) => (0, Some(ruby.integer(bound)?)),
        (_, Content::Range(range))
            if ruby.is_integer(range.start) && ruby.is_integer(range.end) =>
        {
            let (start, end) = (ruby.integer(range.start)?, ruby.integer(range.end)?);
            (
                start,
                end.checked_sub(start)
                    .and_then(|span| span.checked_add((!range.is_exclusive).into())),
            )
        }
        _ => (0, None),
    };
    let count = count.filter(|count| *count > 0).ok_or_else(|| Stop::refusal("this bound"))?;
    Ok(Object::Int(
        least.saturating_add_unsigned(generator(ruby, source)?.below(count.unsigned_abs())),
    ))
}
