//! The hooks by which a language tells what it reads.
//!
//! Reads pile up on a stack. An entry's reads stay there while it runs, so the stack is the context
//! of whatever it declares. An expression's reads are taken off, and the number of that list travels
//! with the value through parameters and variables. It travels in the column of the value's
//! position, for which a trace has no other use.

use std::cell::RefCell;
use std::sync::Arc;

use cm_catalog::Resource;
use cm_catalog::types::Attributes;
use cm_diagnostic::{FileName, Position};
use cm_lookup::Session;
use cm_value::{Kind, Value};

use super::{Condition, Declared, Footprint, Provenance, Read, ReadList};

/// Columns from here on are the numbers of derivations.
const DERIVED: u32 = 1 << 31;

#[derive(Clone, Copy, Default, PartialEq)]
pub enum Detail {
    #[default]
    Nothing,
    /// Enough for a [`Footprint`].
    Files,
    /// Enough for a [`Provenance`].
    Lines,
}

#[derive(Default)]
pub struct Recorder {
    detail: Detail,
    record: RefCell<Record>,
}

#[derive(Default)]
struct Record {
    footprint: Footprint,
    provenance: Provenance,
    stack: ReadList,
}

/// The reads behind each attribute of one entry.
#[derive(Default, Clone)]
pub struct AttributeReads(Vec<(&'static str, ReadList)>);

/// See [`Recorder::context`].
#[derive(Default, Clone)]
pub struct Context(ReadList);

/// What is read while a frame lives leaves the stack when it is dropped.
pub struct Frame<'a>(Option<(&'a Recorder, usize)>);

pub(super) fn derivation(position: Position) -> Option<usize> {
    position.column.checked_sub(DERIVED).map(|number| number as usize)
}

impl Recorder {
    pub fn new(detail: Detail) -> Self {
        Self { detail, record: RefCell::default() }
    }

    pub fn finish(&self) -> (Footprint, Provenance) {
        let Record { footprint, provenance, .. } = self.record.take();
        (footprint, provenance)
    }

    #[inline]
    pub fn is_tracing(&self) -> bool {
        self.detail == Detail::Lines
    }

    /// `name` is a module's, `module::class` or `module:file`.
    #[inline]
    pub fn module(&self, name: &str) {
        if self.detail == Detail::Files {
            self.write(|Record { footprint, .. }| {
                let module = name.split(':').next().unwrap_or(name);
                if !footprint.modules.contains(module) {
                    footprint.modules.insert(module.into());
                }
            });
        }
    }

    /// Notes a scalar, or a list or hash but none of its members.
    #[inline]
    pub fn value(&self, value: &Value) {
        self.trace(|record| record.read(value));
    }

    #[inline]
    pub fn whole(&self, value: &Value) {
        self.trace(|record| record.read_whole(value));
    }

    /// Notes an expression, a template or a module's file, which `describe` gives as text with a position.
    #[inline]
    pub fn source(&self, describe: impl FnOnce() -> Value) {
        self.trace(|record| record.read(&describe()));
    }

    #[inline]
    pub fn frame(&self) -> Frame<'_> {
        Frame(if self.is_tracing() { Some((self, self.write(|it| it.stack.len()))) } else { None })
    }

    /// The reads that have led to the present place, for work that goes on from it later.
    #[inline]
    pub fn context(&self) -> Context {
        Context(if self.is_tracing() { self.write(|it| it.stack.clone()) } else { ReadList::new() })
    }

    /// Makes `context` the reason for all that is declared while the frame lives.
    #[inline]
    pub fn resume(&self, context: &Context) -> Frame<'_> {
        let frame = self.frame();
        self.read_again(context);
        frame
    }

    #[inline]
    pub fn read_again(&self, context: &Context) {
        self.trace(|record| record.stack.extend(&context.0));
    }

    /// Makes the result stand for all that `compute` reads.
    #[inline]
    pub fn derive<E>(&self, compute: impl FnOnce() -> Result<Value, E>) -> Result<Value, E> {
        let frame = self.frame();
        let result = compute();
        if self.is_tracing() { result.map(|result| self.derived(result, frame)) } else { result }
    }

    /// Notes a condition, whichever way it went. `frame` holds what testing it read.
    #[inline]
    pub fn condition(
        &self,
        expression: impl FnOnce() -> Value,
        instance: Option<&Arc<str>>,
        frame: &Frame,
    ) {
        let Some((_, start)) = frame.0 else { return };
        self.write(|Record { provenance, stack, .. }| {
            let (expression, instance) = (expression(), instance.cloned());
            let reads = stack.get(start..).unwrap_or_default().to_vec();
            provenance.conditions.push(Condition { expression, instance, reads });
        });
    }

    pub(crate) fn class(&self, name: &Arc<str>) {
        self.trace(|Record { provenance, stack, .. }| {
            provenance.classes.insert(name.clone(), stack.clone());
        });
    }

    #[inline]
    pub(crate) fn declared(&self, resource: &Resource, attributes: &AttributeReads) {
        self.trace(|Record { provenance, stack, .. }| {
            let title = match &resource.attributes {
                Attributes::Fragment(fragment) => fragment.target.as_deref().unwrap_or_default(),
                _ => &*resource.title,
            };
            provenance.declarations.push(Declared {
                kind: resource.kind(),
                title: title.into(),
                context: stack.clone(),
                attributes: attributes.0.clone(),
            });
        });
    }

    /// Notes what a session read, once it has made its last lookup.
    pub(crate) fn lookups(&self, session: &Session) {
        match self.detail {
            Detail::Nothing => {}
            Detail::Files => self.write(|record| record.footprint.data = session.consulted()),
            Detail::Lines => self.write(|record| {
                for (position, inserted) in session.insertions() {
                    record.read_whole(inserted);
                    let reads = std::mem::take(&mut record.stack);
                    record.provenance.references.entry(*position).or_default().extend(reads);
                }
            }),
        }
    }

    #[cold]
    fn derived(&self, result: Value, frame: Frame) -> Value {
        self.value(&result);
        let reads = frame.take();
        self.write(|Record { provenance, .. }| {
            let column = DERIVED + provenance.derivations.len() as u32;
            provenance.derivations.push(reads);
            let position = result.position().unwrap_or_else(|| FileName::new("").at(0, 0));
            result.at(Position { column, ..position })
        })
    }

    #[inline]
    fn trace(&self, note: impl FnOnce(&mut Record)) {
        if self.is_tracing() {
            self.write(note);
        }
    }

    /// This is kept out of the evaluator's loops, which must fit the processor's cache.
    #[cold]
    #[inline(never)]
    fn write<T>(&self, note: impl FnOnce(&mut Record) -> T) -> T {
        note(&mut self.record.borrow_mut())
    }
}

impl AttributeReads {
    /// `frame` holds what was read to make `value`.
    #[inline]
    pub fn add(&mut self, attribute: &'static str, value: &Value, frame: Frame) {
        if let Some((recorder, _)) = frame.0 {
            recorder.whole(value);
            self.0.push((attribute, frame.take()));
        }
    }
}

impl Frame<'_> {
    /// Leaves its reads on the stack, to end with the frame around it.
    pub fn keep(mut self) {
        self.0 = None;
    }

    fn take(self) -> ReadList {
        let Some((recorder, start)) = self.0 else { return ReadList::new() };
        recorder.write(|record| record.stack.split_off(start))
    }
}

impl Drop for Frame<'_> {
    #[inline]
    fn drop(&mut self) {
        if let Some((recorder, start)) = self.0 {
            recorder.write(|record| record.stack.truncate(start));
        }
    }
}

impl Record {
    fn read(&mut self, value: &Value) {
        let Some(position) = value.position() else { return };
        // A list's or a hash's position is that of its first member, which may not be read.
        if value.depth() == 0 || is_empty(value) || derivation(position).is_some() {
            self.stack.push(self.provenance.reads.len());
            self.provenance.reads.push(Read { position, value: value.clone() });
        }
    }

    fn read_whole(&mut self, value: &Value) {
        self.read(value);
        match value.kind() {
            Kind::Array(items) => items.iter().for_each(|item| self.read_whole(item)),
            Kind::Hash(map) => {
                map.iter().flat_map(|(key, item)| [key, item]).for_each(|it| self.read_whole(it))
            }
            _ => {}
        }
    }
}

fn is_empty(value: &Value) -> bool {
    value.as_array().is_some_and(<[Value]>::is_empty)
        || value.as_hash().is_some_and(|map| map.is_empty())
}
