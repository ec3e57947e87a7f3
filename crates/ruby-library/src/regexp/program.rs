//! Turns a tree into the instructions of the backtracking engine.

use super::tree::{Anchor, Count, Node, Target, Tree};
use crate::error::{Error, Result};
use crate::limits::{self, Steps};
use crate::unicode::{self, Set};

/// The most instructions and ranges of sets, with counted repetitions and calls written out.
const MOST_SIZE: usize = 600_000;

/// The deepest that calls may nest nodes.
const MOST_DEPTH: usize = 3000;

pub(super) struct Program {
    pub instructions: Vec<Instruction>,
    pub groups: usize,
    /// The number of loops that note where their round began.
    pub loops: usize,
}

pub(super) enum Instruction {
    Character(char),
    Set(Characters),
    /// A greedy repetition of a set, which needs only one entry on the stack.
    Run(Characters, Count),
    Anchor(Anchor),
    /// Goes on at the first place, and at the second if that fails.
    Fork(usize, usize),
    Jump(usize),
    Open(usize),
    Close(usize),
    /// Notes where a round of this loop begins.
    StartRound(usize),
    /// Skips the next instruction, which would repeat the loop, if the round matched nothing.
    EndRound(usize),
    /// Runs the instructions up to their `Succeed` once, and goes on at `next`.
    Enclosed {
        kind: Enclosure,
        next: usize,
    },
    Back(usize),
    Reference {
        groups: Box<[usize]>,
        ignore_case: bool,
    },
    Keep,
    Succeed,
}

#[derive(Clone, Copy, PartialEq)]
pub(super) enum Enclosure {
    Atomic,
    Ahead,
    NotAhead,
}

pub(super) struct Characters {
    /// One bit for each character of ASCII.
    ascii: u128,
    all: Set,
}

impl Characters {
    fn new(set: &Set) -> Self {
        let members = set.iter().flat_map(|range| range.start()..=range.end().min('\x7f'));
        Self { ascii: members.fold(0, |bits, member| bits | 1 << member as u32), all: set.clone() }
    }

    #[inline]
    pub fn contains(&self, character: char) -> bool {
        match self.ascii.checked_shr(character.into()) {
            Some(bits) => bits & 1 == 1,
            None => unicode::contains(&self.all, character),
        }
    }
}

impl Program {
    pub fn new(tree: &Tree) -> Result<Self> {
        let program = Self { instructions: Vec::new(), groups: tree.groups, loops: 0 };
        let mut writer =
            Writer { tree, program, open: Vec::new(), size: 0, depth: 0, steps: Steps::default() };
        writer.node(&tree.root)?;
        writer.add(Instruction::Succeed);
        Ok(writer.program)
    }
}

struct Writer<'a> {
    tree: &'a Tree,
    program: Program,
    /// The groups around the node that is being written.
    open: Vec<usize>,
    size: usize,
    depth: usize,
    steps: Steps,
}

impl Writer<'_> {
    fn here(&self) -> usize {
        self.program.instructions.len()
    }

    fn add(&mut self, instruction: Instruction) {
        self.program.instructions.push(instruction);
    }

    /// Keeps a place for an instruction whose target is not known yet.
    fn reserve(&mut self) -> usize {
        self.add(Instruction::Succeed);
        self.here() - 1
    }

    fn fill(&mut self, place: usize, instruction: Instruction) {
        self.program.instructions[place] = instruction;
    }

    fn characters(&mut self, set: &Set) -> Characters {
        self.size += set.ranges().len();
        Characters::new(set)
    }

    fn node(&mut self, node: &Node) -> Result<()> {
        self.steps.take()?;
        self.size += 1;
        if self.size > MOST_SIZE || self.depth > MOST_DEPTH {
            return Err(Error::limit("the regular expression repeats too much; lower its counts"));
        }
        self.depth += 1;
        match node {
            Node::Character(character) => self.add(Instruction::Character(*character)),
            Node::Set(set) => {
                let characters = self.characters(set);
                self.add(Instruction::Set(characters));
            }
            Node::Anchor(anchor) => self.add(Instruction::Anchor(*anchor)),
            Node::Sequence(parts) => parts.iter().try_for_each(|part| self.node(part))?,
            Node::Choice(parts) => self.choice(parts)?,
            Node::Repeat(body, count) => self.repeat(body, *count)?,
            Node::Group(group, body) => self.group(*group, body)?,
            Node::Atomic(body) => self.enclosed(Enclosure::Atomic, body)?,
            Node::Ahead { is_negated: false, body } => self.enclosed(Enclosure::Ahead, body)?,
            Node::Ahead { is_negated: true, body } => self.enclosed(Enclosure::NotAhead, body)?,
            Node::Back(characters) => self.add(Instruction::Back(*characters)),
            Node::Reference { groups, ignore_case } => {
                self.size += groups.len();
                let groups = groups.as_slice().into();
                self.add(Instruction::Reference { groups, ignore_case: *ignore_case });
            }
            Node::Call(target) => self.call(target)?,
            Node::Keep => self.add(Instruction::Keep),
        }
        self.depth -= 1;
        Ok(())
    }

    fn group(&mut self, group: usize, body: &Node) -> Result<()> {
        if self.open.contains(&group) {
            return Err(Error::unsupported("a recursive regular expression"));
        }
        self.open.push(group);
        self.add(Instruction::Open(group));
        self.node(body)?;
        self.add(Instruction::Close(group));
        self.open.pop();
        Ok(())
    }

    /// A call is a copy of its group.
    fn call(&mut self, target: &Target) -> Result<()> {
        let tree = self.tree;
        let called = match target {
            Target::Number(group) => Some(*group),
            Target::Name(name) => tree.names.iter().find(|it| it.0 == *name).map(|it| it.1),
        };
        let is_called = |node: &Node| matches!(node, Node::Group(it, _) if Some(*it) == called);
        limits::check()?;
        tree.root.find(&is_called).map_or(Ok(()), |group| self.node(group))
    }

    fn enclosed(&mut self, kind: Enclosure, body: &Node) -> Result<()> {
        let start = self.reserve();
        self.node(body)?;
        self.add(Instruction::Succeed);
        self.fill(start, Instruction::Enclosed { kind, next: self.here() });
        Ok(())
    }

    fn choice(&mut self, parts: &[Node]) -> Result<()> {
        let Some((last, others)) = parts.split_last() else { return Ok(()) };
        let mut exits = Vec::new();
        for part in others {
            let fork = self.reserve();
            self.node(part)?;
            exits.push(self.reserve());
            self.fill(fork, Instruction::Fork(fork + 1, self.here()));
        }
        self.node(last)?;
        exits.into_iter().for_each(|exit| self.fill(exit, Instruction::Jump(self.here())));
        Ok(())
    }

    fn repeat(&mut self, body: &Node, count: Count) -> Result<()> {
        if let (Node::Set(set), true) = (body, count.is_greedy) {
            let characters = self.characters(set);
            self.add(Instruction::Run(characters, count));
            return Ok(());
        }
        (0..count.least).try_for_each(|_| self.node(body))?;
        let mut forks = Vec::new();
        match count.most {
            Some(most) => {
                for _ in count.least..most {
                    forks.push(self.reserve());
                    self.node(body)?;
                }
            }
            None => {
                let start = self.reserve();
                forks.push(start);
                self.round(body)?;
                self.add(Instruction::Jump(start));
            }
        }
        let end = self.here();
        for fork in forks {
            let (first, second) = if count.is_greedy { (fork + 1, end) } else { (end, fork + 1) };
            self.fill(fork, Instruction::Fork(first, second));
        }
        Ok(())
    }

    fn round(&mut self, body: &Node) -> Result<()> {
        if !body.may_be_empty() {
            return self.node(body);
        }
        let number = self.program.loops;
        self.program.loops += 1;
        self.add(Instruction::StartRound(number));
        self.node(body)?;
        self.add(Instruction::EndRound(number));
        Ok(())
    }
}
