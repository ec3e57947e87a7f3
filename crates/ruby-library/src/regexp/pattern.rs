//! A regular expression, and the choice of an engine for each search.

use std::fmt;
use std::hash::{Hash, Hasher};
use std::sync::{Arc, OnceLock};

use super::cache::Cache;
use super::captures::Captures;
use super::linear::Linear;
use super::options::Options;
use super::parse::parse;
use super::program::Program;
use super::tree::Tree;
use super::{backtrack, fold};
use crate::error::{Error, Result};
use crate::limits;

/// Roughly what the engines of any pattern take, and what they add for each unit of its size.
const BASE_BYTES: usize = 8 << 10;
const BYTES_PER_UNIT: usize = 100;

/// The limits are checked before each search of a longer text than this.
const SHORT_TEXT: usize = 256;

static CACHE: Cache<Regexp> = Cache::new();

/// Two are equal if their sources and options are.
#[derive(Clone)]
pub struct Regexp(Arc<Pattern>);

struct Pattern {
    source: Box<str>,
    options: Options,
    tree: Tree,
    linear: OnceLock<Option<Linear>>,
    program: OnceLock<Program>,
}

impl Regexp {
    pub fn new(source: &str, options: Options) -> Result<Self> {
        if let Some(known) = CACHE.get(source, options) {
            return Ok(known);
        }
        let tree = parse(source, options)?;
        let units = tree.root.size().saturating_add(source.len());
        let bytes = units.saturating_mul(BYTES_PER_UNIT).saturating_add(BASE_BYTES);
        let (linear, program) = Default::default();
        let new = Self(Arc::new(Pattern { source: source.into(), options, tree, linear, program }));
        CACHE.insert(source, options, new.clone(), bytes);
        Ok(new)
    }

    pub fn source(&self) -> &str {
        &self.0.source
    }

    pub fn options(&self) -> Options {
        self.0.options
    }

    /// The name and number of each named group. Several groups may share a name.
    pub fn names(&self) -> &[(String, usize)] {
        &self.0.tree.names
    }

    /// The group that a name means in a match: the last of that name that took part, if any did.
    pub fn group_named(&self, name: &str, captures: &Captures) -> Option<usize> {
        let named = self.names().iter().filter(|(known, _)| known == name).map(|(_, group)| *group);
        named.max_by_key(|group| captures.range(*group).is_some())
    }

    pub fn is_match(&self, text: &str) -> Result<bool> {
        match self.linear_for(text, 0)? {
            Some(linear) => Ok(linear.is_match(text)),
            None => Ok(self.backtrack(text, 0)?.is_some()),
        }
    }

    /// The first match at or after the byte `start`. Anchors and look-behinds see the whole text.
    pub fn captures_at(&self, text: &str, start: usize) -> Result<Option<Captures>> {
        if !text.is_char_boundary(start) {
            return Ok(None);
        }
        match self.linear_for(text, start)? {
            Some(linear) => Ok(linear.captures_at(text, start)),
            None => self.backtrack(text, start),
        }
    }

    fn linear_for(&self, text: &str, start: usize) -> Result<Option<&Linear>> {
        let Pattern { tree, linear, .. } = &*self.0;
        if text.len() > SHORT_TEXT || linear.get().is_none() {
            limits::check()?;
        }
        if fold::may_contract(text, &tree.caseless_text) {
            return Err(Error::unsupported(
                "ignoring case where one letter, such as ß, might match two of a regular expression",
            ));
        }
        let linear = linear.get_or_init(|| Linear::new(tree)).as_ref();
        Ok(linear.filter(|linear| linear.suits(text, start)))
    }

    pub(super) fn backtrack(&self, text: &str, start: usize) -> Result<Option<Captures>> {
        let Pattern { tree, program, .. } = &*self.0;
        // A failure is not kept, as it may come from the limits of only this compile.
        let program = match program.get() {
            Some(program) => program,
            None => Program::new(tree).map(|new| program.get_or_init(|| new))?,
        };
        backtrack::captures_at(program, text, start)
    }
}

impl PartialEq for Regexp {
    fn eq(&self, other: &Self) -> bool {
        (self.source(), self.options()) == (other.source(), other.options())
    }
}

impl Eq for Regexp {}

impl Hash for Regexp {
    fn hash<H: Hasher>(&self, state: &mut H) {
        (self.source(), self.options()).hash(state);
    }
}

impl fmt::Debug for Regexp {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "/{}/{}", self.source(), self.options().letters(true))
    }
}
