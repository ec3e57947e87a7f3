//! Whether a call fits one form of a function, and what is wrong with a call that fits none.

use std::ops::RangeInclusive;
use std::sync::OnceLock;

use cm_diagnostic::Diagnostic;
use cm_puppet_value::Type;
use cm_value::Value;

use super::call::{Block, Call, Outcome};

pub type Body = fn(Call) -> Outcome;

/// A block fits if it can be called with any of the given numbers of arguments.
pub(super) enum BlockRule {
    Refused,
    Optional(RangeInclusive<usize>),
    Required(RangeInclusive<usize>),
}

impl BlockRule {
    fn accepts(&self, block: Option<&dyn Block>) -> bool {
        match (self, block.map(Block::arity)) {
            (Self::Refused | Self::Optional(_), None) => true,
            (Self::Optional(counts) | Self::Required(counts), Some(arity)) => {
                counts.start() <= arity.end() && arity.start() <= counts.end()
            }
            _ => false,
        }
    }
}

pub(super) struct Form {
    written: &'static [&'static str],
    counts: RangeInclusive<usize>,
    /// The types are read at the first call, as a process calls few of all the functions.
    types: OnceLock<Vec<Type>>,
    pub block: BlockRule,
    pub body: Body,
}

impl Form {
    pub fn new(written: &'static [&'static str], body: Body) -> Self {
        let least = written.iter().filter(|parameter| !parameter.ends_with(['?', '*'])).count();
        let is_open = written.last().is_some_and(|last| last.ends_with('*'));
        let counts = least..=if is_open { usize::MAX } else { written.len() };
        Self { written, counts, types: OnceLock::new(), block: BlockRule::Refused, body }
    }

    pub fn types(&self) -> Result<&[Type], Diagnostic> {
        if let Some(types) = self.types.get() {
            return Ok(types);
        }
        let unknown =
            |name: &str| Err(Diagnostic::error(format!("the type `{name}` is not built in")));
        let read = |parameter: &&str| Type::parse(parameter.trim_end_matches(['?', '*']), &unknown);
        let types = self.written.iter().map(read).collect::<Result<_, _>>()?;
        Ok(self.types.get_or_init(|| types))
    }

    pub fn accepts(&self, call: Call) -> Result<bool, Diagnostic> {
        Ok(self.counts.contains(&call.arguments.len())
            && self.block.accepts(call.block)
            && self.first_mismatch(call.arguments)?.is_none())
    }

    fn first_mismatch(&self, arguments: &[Value]) -> Result<Option<(usize, &Type)>, Diagnostic> {
        let types = self.types()?;
        for (index, argument) in arguments.iter().enumerate() {
            let expected = types.get(index).or(types.last()).unwrap_or(&Type::Any);
            if !expected.matches(argument)? {
                return Ok(Some((index, expected)));
            }
        }
        Ok(None)
    }
}

/// The error for a call that fits none of the forms.
#[cold]
pub(super) fn explain(name: &str, forms: &[Form], call: Call) -> Result<Diagnostic, Diagnostic> {
    let given = call.arguments.len();
    let mut candidates: Vec<&Form> =
        forms.iter().filter(|form| form.counts.contains(&given)).collect();
    if candidates.is_empty() {
        let least = forms.iter().map(|form| *form.counts.start()).min().unwrap_or(0);
        let most = forms.iter().map(|form| *form.counts.end()).max().unwrap_or(0);
        let wanted = count(&(least..=most), "argument");
        return Ok(Diagnostic::error(format!("`{name}` takes {wanted}, but got {given}")));
    }
    if !candidates.iter().any(|form| form.block.accepts(call.block)) {
        return Ok(explain_block(name, &candidates, call.block));
    }
    candidates.retain(|form| form.block.accepts(call.block));
    let mut mismatches = Vec::new();
    for form in candidates {
        mismatches.extend(form.first_mismatch(call.arguments)?);
    }
    // The forms that fit the most arguments are probably the ones that were meant.
    let index = mismatches.iter().map(|(index, _)| *index).max().unwrap_or(0);
    let expected =
        mismatches.iter().filter(|(own, _)| *own == index).map(|(_, own)| (*own).clone());
    let mismatch = Type::variant(expected).mismatch(call.value(index));
    Ok(Diagnostic::error(format!("argument {} of `{name}` {mismatch}", index + 1)))
}

fn explain_block(name: &str, forms: &[&Form], block: Option<&dyn Block>) -> Diagnostic {
    let counts = forms.iter().find_map(|form| match &form.block {
        BlockRule::Refused => None,
        BlockRule::Optional(counts) | BlockRule::Required(counts) => Some(counts),
    });
    Diagnostic::error(match (counts, block) {
        (Some(counts), Some(block)) => {
            let (wanted, given) = (count(counts, "parameter"), block.parameter_count());
            format!("the block of `{name}` must have {wanted}, but has {given}")
        }
        (Some(_), None) => format!("`{name}` needs a block, such as `|$value| {{ ... }}`"),
        (None, _) => format!("`{name}` takes no block"),
    })
}

fn count(counts: &RangeInclusive<usize>, unit: &str) -> String {
    let units = |count: usize| format!("{count} {unit}{}", if count == 1 { "" } else { "s" });
    match (*counts.start(), *counts.end()) {
        (least, usize::MAX) => format!("at least {}", units(least)),
        (least, most) if least == most => units(most),
        (least, most) if least + 1 == most => format!("{least} or {}", units(most)),
        (least, most) => format!("{least} to {}", units(most)),
    }
}
