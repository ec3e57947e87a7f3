//! Walks a shortcut, and gives up on whatever only the machine can do.

use std::borrow::Cow;

use cm_compiler_core::Stop;
use cm_value::{Kind, Value};
use smallvec::SmallVec;

use super::{Operand, Part, Path, Shortcut, Test, Turns, Variable};
use crate::template::{Host, Reached};

/// A walk gives up far below a render's fuel, so that only the machine ever meets that limit.
const STEPS: u64 = 20_000;
const BYTES: usize = 2_000_000;

pub struct Walk<'v> {
    host: &'v dyn Host,
    locals: SmallVec<[&'v Value; 4]>,
    /// The index and the length of the innermost loop.
    turn: (usize, usize),
    /// The secrets that it printed.
    pub secrets: Vec<Value>,
    /// The steps that it took, even if it gave up.
    pub steps: u64,
}

/// An error of `None` means that the walk gives up.
type Walked<T> = Result<T, Option<Stop>>;

impl<'v> Walk<'v> {
    pub fn new(host: &'v dyn Host) -> Self {
        Self { host, locals: SmallVec::new(), turn: (0, 0), secrets: Vec::new(), steps: 0 }
    }

    /// `text` is empty scratch space.
    pub fn value(
        &mut self,
        shortcut: &'v Shortcut,
        text: &mut String,
    ) -> Result<Option<Value>, Stop> {
        finish(match shortcut {
            Shortcut::Expression(Some(path), _) => self.found(path).cloned(),
            Shortcut::Expression(None, _) => Err(None),
            Shortcut::Text(parts) => self
                .write(parts, text)
                .map(|()| Value::from(text.as_str()).secret_if(!self.secrets.is_empty())),
        })
    }

    pub fn holds(&mut self, shortcut: &'v Shortcut) -> Result<Option<bool>, Stop> {
        let Shortcut::Expression(_, Some(test)) = shortcut else { return Ok(None) };
        finish(self.test(test))
    }

    fn write(&mut self, parts: &'v [Part], text: &mut String) -> Walked<()> {
        self.spend(parts.len() + 1)?;
        for part in parts {
            match part {
                Part::Raw(raw) => text.push_str(raw),
                Part::Print(Operand::Path(path)) => self.print(self.found(path)?, text)?,
                Part::Print(operand) => {
                    let value = self.operand(operand)?;
                    self.print(&value, text)?;
                }
                Part::If(test, then, otherwise) => {
                    let chosen = if self.test(test)? { then } else { otherwise };
                    self.write(chosen, text)?;
                }
                Part::For(items, turns, body) => self.repeat(items, *turns, body, text)?,
            }
            if text.len() > BYTES {
                return Err(None);
            }
        }
        Ok(())
    }

    fn print(&mut self, value: &Value, text: &mut String) -> Walked<()> {
        if value.is_secret() {
            self.secrets.push(value.clone());
        }
        match value.kind() {
            Kind::Str(own) => text.push_str(own),
            Kind::Int(number) => text.push_str(itoa::Buffer::new().format(*number)),
            _ => text.push_str(&value.scalar_text().ok_or(None)?),
        }
        Ok(())
    }

    #[inline(never)]
    fn repeat(
        &mut self,
        items: &Path,
        turns: Turns,
        body: &'v [Part],
        text: &mut String,
    ) -> Walked<()> {
        let items = plain(self.found(items)?)?;
        let (outer, depth, recorder) = (self.turn, self.locals.len(), self.host.recorder());
        let mut turn = |walk: &mut Self, turn, variables: &[&'v Value]| {
            walk.turn = turn;
            walk.locals.truncate(depth);
            for variable in variables {
                recorder.value(variable);
                walk.locals.push(variable);
            }
            walk.write(body, text)
        };
        match (items.kind(), turns) {
            (Kind::Array(items), Turns::Items) => {
                for (index, item) in items.iter().enumerate() {
                    turn(self, (index, items.len()), &[item])?;
                }
            }
            (Kind::Hash(map), _) => {
                self.spend(map.len())?;
                self.spend(items.weight() as usize / 4096)?;
                let mut pairs: Vec<[&Value; 2]> = map.iter().map(<[_; 2]>::from).collect();
                if turns == Turns::SortedPairs {
                    sort_by_key(&mut pairs)?;
                }
                let width = if turns == Turns::Items { 1 } else { 2 };
                for (index, pair) in pairs.iter().enumerate() {
                    turn(self, (index, map.len()), &pair[..width])?;
                }
            }
            _ => return Err(None),
        }
        self.turn = outer;
        self.locals.truncate(depth);
        Ok(())
    }

    fn test(&mut self, test: &'v Test) -> Walked<bool> {
        self.spend(1)?;
        match test {
            Test::Not(test) => self.test(test).map(|holds| !holds),
            Test::And(both) => Ok(self.test(&both[0])? && self.test(&both[1])?),
            Test::Or(either) => Ok(self.test(&either[0])? || self.test(&either[1])?),
            Test::Is(Operand::Path(path)) => self.find(path)?.map_or(Ok(false), is_true),
            Test::Is(operand) => is_true(&*self.operand(operand)?),
            Test::Equal(sides) => {
                let (left, right) = (self.operand(&sides[0])?, self.operand(&sides[1])?);
                match (plain(&left)?.kind(), plain(&right)?.kind()) {
                    (Kind::Str(left), Kind::Str(right)) => {
                        self.spend(left.len().min(right.len()) / 1024).map(|()| left == right)
                    }
                    (Kind::Int(left), Kind::Int(right)) => Ok(left == right),
                    _ => Err(None),
                }
            }
        }
    }

    fn operand(&mut self, operand: &'v Operand) -> Walked<Cow<'v, Value>> {
        Ok(match operand {
            Operand::Constant(value) => Cow::Borrowed(value),
            Operand::Path(path) => Cow::Borrowed(self.found(path)?),
            Operand::Loop(field) => Cow::Owned(field(self.turn.0, self.turn.1)),
            Operand::Arithmetic(operation, sides) => {
                self.spend(1)?;
                let mut number = |side| plain(&*self.operand(side)?)?.as_int().ok_or(None);
                Cow::Owned(operation(number(&sides[0])?, number(&sides[1])?).ok_or(None)?.into())
            }
        })
    }

    fn found(&self, path: &Path) -> Walked<&'v Value> {
        self.find(path)?.ok_or(None)
    }

    /// Gives `None` if a hash lacks a key. A variable that is not found may be a function, so the
    /// walk gives up on it.
    fn find(&self, path: &Path) -> Walked<Option<&'v Value>> {
        let (host, recorder) = (self.host, self.host.recorder());
        let mut reached = match &path.variable {
            Variable::Local(index) => self.locals.get(*index).copied().map(Reached::plain),
            Variable::Outer(name) => host.variable(name)?,
        }
        .ok_or(None)?;
        recorder.value(reached.value);
        for key in &path.keys {
            reached.value.as_hash().ok_or(None)?;
            let Some(member) = reached.member(key, host) else { return Ok(None) };
            recorder.value(member.value);
            reached = member;
        }
        Ok(Some(reached.whole(host)))
    }

    fn spend(&mut self, steps: usize) -> Walked<()> {
        self.steps += steps as u64;
        if self.steps > STEPS { Err(None) } else { Ok(()) }
    }
}

fn finish<T>(walked: Walked<T>) -> Result<Option<T>, Stop> {
    walked.map(Some).or_else(|stop| stop.map_or(Ok(None), Err))
}

fn plain(value: &Value) -> Walked<&Value> {
    if value.has_secret() { Err(None) } else { Ok(value) }
}

fn is_true(value: &Value) -> Walked<bool> {
    Ok(match plain(value)?.kind() {
        Kind::Null => false,
        Kind::Bool(flag) => *flag,
        Kind::Int(number) => *number != 0,
        Kind::Float(_) | Kind::Binary(_) | Kind::Rich(_) => return Err(None),
        Kind::Str(text) => !text.is_empty(),
        Kind::Array(items) => !items.is_empty(),
        Kind::Hash(map) => !map.is_empty(),
    })
}

/// `dictsort` ignores case, so keys that have any are left to it.
fn sort_by_key(pairs: &mut [[&Value; 2]]) -> Walked<()> {
    let has_case = |text: &str| text.bytes().fold(false, |found, b| found | b.is_ascii_uppercase());
    if pairs.iter().any(|[key, _]| key.as_str().is_none_or(has_case)) {
        return Err(None);
    }
    pairs.sort_by(|[one, _], [other, _]| one.as_str().cmp(&other.as_str()));
    Ok(())
}
