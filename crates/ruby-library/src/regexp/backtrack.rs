//! Searches as Onigmo does, by trying each choice in turn.
//!
//! Invariant: all work counts as steps, also that inside a look-around, so a search ends when the
//! compile's time does. The `fancy-regex` crate counts only failures, and cannot be interrupted.

use std::cell::OnceCell;

use smallvec::smallvec;

use super::captures::{Captures, Offsets, UNSET};
use super::fold;
use super::program::{Characters, Enclosure, Instruction, Program};
use super::tree::{Anchor, Count};
use crate::error::{Error, Result};
use crate::{limits, unicode};

/// The steps that any search may take, and those that it may add for each byte of its text.
const MOST_STEPS: usize = 20_000_000;
const STEPS_PER_BYTE: usize = 100;

const STEPS_BETWEEN_CHECKS: usize = 4096;

/// What to do on the way back from a failure.
#[derive(Clone, Copy)]
enum Entry {
    /// Goes on at this instruction and offset.
    Retry { next: usize, at: usize },
    /// Goes on one character before `at`, as long as that is not before `least`.
    Shorten { next: usize, at: usize, least: usize },
    /// Gives a group the offsets that it had before it was opened.
    Unopen { group: usize, start: usize, end: usize },
    /// Gives a slot its earlier content.
    Restore { slot: usize, content: usize },
}

struct Search<'a> {
    program: &'a Program,
    text: &'a str,
    start: usize,
    is_ascii: OnceCell<bool>,
    /// The start and end of each group, and then the offset and stack height of each loop's round.
    slots: Offsets,
    stack: Vec<Entry>,
    steps: usize,
    next_check: usize,
}

pub(super) fn captures_at(program: &Program, text: &str, start: usize) -> Result<Option<Captures>> {
    let group_slots = 2 * (program.groups + 1);
    let mut search = Search {
        program,
        text,
        start,
        is_ascii: OnceCell::new(),
        slots: smallvec![UNSET; group_slots + 2 * program.loops],
        stack: Vec::new(),
        steps: 0,
        next_check: STEPS_BETWEEN_CHECKS,
    };
    let mut from = Some(start);
    while let Some(at) = from.and_then(|from| search.first_candidate(from)) {
        search.slots[0] = at;
        if let Some(end) = search.run(0, at)? {
            let mut offsets = search.slots;
            // A `\K` in a look-ahead can put the start after the end.
            (offsets[0], offsets[1]) = (offsets[0].min(end), end);
            offsets.truncate(group_slots);
            return Ok(Some(Captures(offsets)));
        }
        from = search.character_at(at).map(|character| at + character.len_utf8());
    }
    Ok(None)
}

impl Search<'_> {
    /// Skips the offsets at which the first instruction is sure to fail.
    fn first_candidate(&self, from: usize) -> Option<usize> {
        let rest = self.text.get(from..)?;
        let skipped = match self.program.instructions.first()? {
            Instruction::Character(first) => rest.find(*first)?,
            Instruction::Anchor(Anchor::TextStart) if from > 0 => return None,
            Instruction::Anchor(Anchor::SearchStart) if from > self.start => return None,
            Instruction::Anchor(Anchor::LineStart) if !self.holds(Anchor::LineStart, from) => {
                rest.find('\n')? + 1
            }
            _ => 0,
        };
        Some(from + skipped)
    }

    #[inline]
    fn character_at(&self, at: usize) -> Option<char> {
        self.text.get(at..)?.chars().next()
    }

    fn character_before(&self, at: usize) -> Option<char> {
        self.text.get(..at)?.chars().next_back()
    }

    #[cold]
    fn check(&mut self) -> Result<()> {
        self.next_check = self.steps + STEPS_BETWEEN_CHECKS;
        if self.steps > MOST_STEPS + STEPS_PER_BYTE * self.text.len() {
            return Err(Error::limit(
                "the regular expression backtracks too much; write it without a repetition inside \
                 another",
            ));
        }
        limits::check()
    }

    fn push(&mut self, entry: Entry) -> Result<()> {
        limits::push(&mut self.stack, entry)
    }

    fn set(&mut self, slot: usize, content: usize) -> Result<()> {
        let content = std::mem::replace(&mut self.slots[slot], content);
        self.push(Entry::Restore { slot, content })
    }

    /// Runs from instruction `next` to a `Succeed`, and gives the offset there. After a failure
    /// the slots and the stack are as they were.
    fn run(&mut self, mut next: usize, mut at: usize) -> Result<Option<usize>> {
        let (program, base) = (self.program, self.stack.len());
        loop {
            self.steps += 1;
            if self.steps >= self.next_check {
                self.check()?;
            }
            let instruction = &program.instructions[next];
            if let Instruction::Succeed = instruction {
                return Ok(Some(at));
            }
            next += 1;
            match self.execute(instruction, &mut next, at)? {
                Some(reached) => at = reached,
                None => match self.go_back(base) {
                    Some(retry) => (next, at) = retry,
                    None => return Ok(None),
                },
            }
        }
    }

    /// Gives the offset after the instruction, or `None` if it fails.
    #[inline]
    fn execute(
        &mut self,
        instruction: &Instruction,
        next: &mut usize,
        at: usize,
    ) -> Result<Option<usize>> {
        let after = |found: Option<char>| Ok(found.map(|character| at + character.len_utf8()));
        match instruction {
            Instruction::Character(wanted) => {
                return after(self.character_at(at).filter(|found| found == wanted));
            }
            Instruction::Set(set) => {
                return after(self.character_at(at).filter(|found| set.contains(*found)));
            }
            Instruction::Run(set, count) => return self.longest_run(set, *count, *next, at),
            Instruction::Anchor(anchor) => return Ok(self.holds(*anchor, at).then_some(at)),
            Instruction::Fork(first, second) => {
                *next = *first;
                self.push(Entry::Retry { next: *second, at })?;
            }
            Instruction::Jump(target) => *next = *target,
            Instruction::Open(group) => {
                let start = std::mem::replace(&mut self.slots[2 * group], at);
                let end = std::mem::replace(&mut self.slots[2 * group + 1], UNSET);
                self.push(Entry::Unopen { group: *group, start, end })?;
            }
            Instruction::Close(group) => self.set(2 * group + 1, at)?,
            Instruction::Keep => self.set(0, at)?,
            Instruction::StartRound(number) => {
                let slot = 2 * (self.program.groups + 1 + number);
                self.set(slot, at)?;
                self.set(slot + 1, self.stack.len())?;
            }
            Instruction::EndRound(number) => return Ok(self.end_round(*number, next, at)),
            Instruction::Enclosed { kind, next: after } => {
                return self.enclosed(*kind, std::mem::replace(next, *after), at);
            }
            Instruction::Back(characters) => {
                self.steps += at.min(*characters);
                let starts = self.text[..at].char_indices().rev().map(|(start, _)| start);
                return Ok(std::iter::once(at).chain(starts).nth(*characters));
            }
            Instruction::Reference { groups, ignore_case } => {
                return Ok(groups.iter().rev().find_map(|it| self.again(*it, *ignore_case, at)));
            }
            Instruction::Succeed => {}
        }
        Ok(Some(at))
    }

    /// Undoes all since the latest choice above `base`, and gives its instruction and offset.
    fn go_back(&mut self, base: usize) -> Option<(usize, usize)> {
        while self.stack.len() > base {
            match self.stack.pop()? {
                Entry::Retry { next, at } => return Some((next, at)),
                Entry::Shorten { next, at, least } => {
                    let at = at - self.character_before(at)?.len_utf8();
                    if at > least {
                        self.stack.push(Entry::Shorten { next, at, least });
                    }
                    return Some((next, at));
                }
                Entry::Unopen { group, start, end } => {
                    (self.slots[2 * group], self.slots[2 * group + 1]) = (start, end);
                }
                Entry::Restore { slot, content } => self.slots[slot] = content,
            }
        }
        None
    }

    fn longest_run(
        &mut self,
        set: &Characters,
        count: Count,
        next: usize,
        start: usize,
    ) -> Result<Option<usize>> {
        let (mut at, mut least, mut taken) = (start, start, 0);
        for character in self.text[start..].chars().take(count.most.unwrap_or(usize::MAX)) {
            if !set.contains(character) {
                break;
            }
            (at, taken) = (at + character.len_utf8(), taken + 1);
            if taken == count.least {
                least = at;
            }
        }
        self.steps += taken / 4;
        if taken > count.least {
            self.push(Entry::Shorten { next, at, least })?;
        }
        Ok((taken >= count.least).then_some(at))
    }

    /// A round that matched nothing ends its loop, unless it changed what a group holds. If it only
    /// moved an empty group, it fails.
    fn end_round(&mut self, number: usize, next: &mut usize, at: usize) -> Option<usize> {
        let slot = 2 * (self.program.groups + 1 + number);
        if self.slots[slot] != at {
            return Some(at);
        }
        let entries = self.stack.get(self.slots[slot + 1]..).unwrap_or_default();
        self.steps += entries.len();
        let mut has_moved = false;
        for entry in entries {
            match *entry {
                Entry::Unopen { start, end, .. } if end == UNSET || start != end => {
                    return Some(at);
                }
                Entry::Unopen { end, .. } => has_moved |= end != at,
                _ => {}
            }
        }
        *next += 1;
        (!has_moved).then_some(at)
    }

    fn enclosed(&mut self, kind: Enclosure, first: usize, at: usize) -> Result<Option<usize>> {
        let base = self.stack.len();
        let Some(end) = self.run(first, at)? else {
            return Ok((kind == Enclosure::NotAhead).then_some(at));
        };
        // The choices inside are final, but a later failure must still undo what they set.
        self.steps += self.stack.len() - base;
        let is_choice =
            |entry: &mut _| matches!(entry, Entry::Retry { .. } | Entry::Shorten { .. });
        self.stack.extract_if(base.., is_choice).for_each(drop);
        Ok(match kind {
            Enclosure::Atomic => Some(end),
            Enclosure::Ahead => Some(at),
            Enclosure::NotAhead => None,
        })
    }

    /// Matches a group's text again.
    fn again(&mut self, group: usize, ignore_case: bool, mut at: usize) -> Option<usize> {
        self.steps += 1;
        for wanted in self.text.get(self.slots[2 * group]..self.slots[2 * group + 1])?.chars() {
            self.steps += 1;
            let found = self.character_at(at)?;
            if found != wanted && !(ignore_case && fold::are_equal(found, wanted)) {
                return None;
            }
            at += found.len_utf8();
        }
        Some(at)
    }

    fn holds(&self, anchor: Anchor, at: usize) -> bool {
        let (before, after) = self.text.as_bytes().split_at(at);
        match anchor {
            Anchor::TextStart => before.is_empty(),
            Anchor::TextEnd => after.is_empty(),
            Anchor::LastLineEnd => matches!(after, [] | [b'\n']),
            Anchor::LineStart => before.is_empty() || before.ends_with(b"\n") && !after.is_empty(),
            Anchor::LineEnd => matches!(after, [] | [b'\n', ..]),
            Anchor::SearchStart => at == self.start,
            Anchor::WideText => !self.is_ascii.get_or_init(|| self.text.is_ascii()),
            Anchor::Boundary { is_negated, is_ascii } => {
                let is_word = |it: char| match it {
                    '\0'..='\x7f' => unicode::is_word(it),
                    _ => !is_ascii && unicode::contains(&unicode::BOUNDARY_WORD, it),
                };
                let sides = [self.character_before(at), self.character_at(at)];
                let [left, right] = sides.map(|side| side.is_some_and(is_word));
                (left != right) != is_negated
            }
        }
    }
}
