//! Merges and interpolates a key's values once, for all the nodes that have the same values and variables.
//!
//! Invariant: a kept value depends on nothing else. So it holds no secret, made no lookup of its
//! own, and read no variable that would be warned of or interpolated again.

use std::borrow::Cow;

use cm_value::memo::{self, Search};
use cm_value::{Kind, Value};

use super::{Answer, Layer, Session};
use crate::kept::{KeptValue, Question};
use crate::merge::Merge;
use crate::scope::Origin;

/// A key as one data file has it.
pub(super) struct Written<'a> {
    pub key: &'a Value,
    pub value: &'a Value,
    /// The index of the file's layer, and that of its level in the layer.
    pub level: (usize, usize),
}

/// The variables that were read while a value that may be kept was being made.
#[derive(Default)]
pub(super) struct Recording {
    variables: Vec<(Box<str>, Value)>,
    /// The value also depends on something else, and cannot be kept.
    is_spoiled: bool,
}

/// Finds `root` in each file of the layers, from the highest down.
pub(super) fn written_in<'a>(layers: [Option<&'a Layer>; 2], root: &str) -> Vec<Written<'a>> {
    let mut found = Vec::with_capacity(8);
    for (outer, layer) in layers.into_iter().enumerate() {
        for (inner, level) in layer.iter().flat_map(|layer| &layer.levels).enumerate() {
            let entries = level.sources.iter().filter_map(|it| it.data.as_ref()?.get_entry(root));
            found.extend(entries.map(|(key, value)| Written { key, value, level: (outer, inner) }));
        }
    }
    found
}

impl Session {
    /// Whether what is made of these values could be kept, and is worth it.
    pub(super) fn may_reuse(&self, written: &[Written]) -> bool {
        let is_plain = |Written { value, .. }: &Written| {
            value.depth() > 0 && !value.has_secret() && !value.has_ciphertext()
        };
        let is_traced = self.insertions.is_some();
        self.nesting == 0 && !self.sensitive && !is_traced && written.iter().all(is_plain)
    }

    /// Gives what `make` makes of the `written` values, or what it made of them for another node.
    pub(super) fn reusing(
        &mut self,
        written: &[Written],
        merge: &Merge,
        make: impl FnOnce(&mut Self) -> Answer,
    ) -> Answer {
        let hiera = self.hiera.clone();
        let kept = hiera.kept();
        let mut ask = |question: &Question| match question {
            Question::Variable(name) => {
                let (value, origin) = self.variables.get(name, false).map_err(drop)?;
                self.note_variable(name, &value, origin);
                Ok::<_, ()>(Some(Cow::Owned(value.claimed_if(origin.may_be_claim()))))
            }
            _ => Ok(answer(question, written, merge)),
        };
        match kept.memo.search(&kept.allowance, &mut ask) {
            Search::Found(KeptValue { value, work }) if self.has_room_for(*work) => {
                return self.spend(*work).map(|()| Some(value.clone()));
            }
            Search::Found(_) | Search::NoRoom => return make(self),
            Search::New => {}
        }
        let (outer, work_before) = (self.recording.replace(Recording::default()), self.work);
        let made = make(self);
        let own = std::mem::replace(&mut self.recording, outer).unwrap_or_default();
        if let Some(outer) = &mut self.recording {
            outer.is_spoiled |= own.is_spoiled;
            for (name, value) in &own.variables {
                outer.add(name, value);
            }
        }
        if let (Ok(Some(value)), false) = (&made, own.is_spoiled) {
            let files =
                (0..written.len()).flat_map(|at| [Question::Written(at), Question::Level(at)]);
            let fixed =
                files.chain([Question::Written(written.len()), Question::Merge]).map(|it| {
                    let answer = answer(&it, written, merge).map(Cow::into_owned);
                    (it, answer)
                });
            let answers: usize = own.variables.iter().map(|(_, it)| it.weight() as usize).sum();
            let read =
                own.variables.into_iter().map(|(name, it)| (Question::Variable(name), Some(it)));
            let result = KeptValue { value: value.clone(), work: self.work - work_before };
            let bytes = value.weight() as usize + answers;
            kept.memo.keep(fixed.chain(read).collect(), result, bytes, &kept.allowance);
        }
        made
    }

    /// Adds a variable that interpolation has read to the recording, if there is one.
    pub(super) fn note_variable(&mut self, name: &str, value: &Value, origin: Origin) {
        let Some(recording) = &mut self.recording else { return };
        let is_plain = match value.kind() {
            Kind::Str(text) => !text.is_empty() && !value.has_token() && !value.has_secret(),
            Kind::Bool(_) | Kind::Int(_) => true,
            _ => false,
        };
        recording.is_spoiled |= !is_plain;
        recording.add(name, &value.clone().claimed_if(origin.may_be_claim()));
    }

    /// Keeps the value that is being made from being kept.
    pub(super) fn spoil_recording(&mut self) {
        if let Some(recording) = &mut self.recording {
            recording.is_spoiled = true;
        }
    }
}

impl Recording {
    fn add(&mut self, name: &str, value: &Value) {
        self.is_spoiled |= self.variables.len() > memo::QUESTIONS;
        if !self.is_spoiled && self.variables.iter().all(|(known, _)| **known != *name) {
            self.variables.push((name.into(), value.clone()));
        }
    }
}

/// Answers the questions that are not about the node.
fn answer<'a>(question: &Question, written: &[Written<'a>], merge: &Merge) -> memo::Answer<'a> {
    match question {
        Question::Written(index) => written.get(*index).map(|it| Cow::Borrowed(it.value)),
        Question::Level(index) => {
            written.get(*index).map(|Written { level: (layer, level), .. }| {
                Cow::Owned(Value::from((2 * level + layer) as i64))
            })
        }
        Question::Merge => Some(Cow::Owned(merge.to_string().into())),
        Question::Variable(_) => None,
    }
}
