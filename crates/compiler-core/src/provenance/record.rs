//! The hooks by which the evaluator tells what it reads.
//!
//! Reads pile up on a stack. An entry's stay there while it runs, so the stack is the context of
//! whatever it declares. A term's are taken off, and the number of that list travels with the value
//! through parameters and `let`s, in the column of its position, which a trace has no other use for.

use std::cell::{Cell, RefCell};
use std::sync::Arc;

use cm_catalog::Resource;
use cm_catalog::types::Attributes;
use cm_diagnostic::{Diagnostic, FileName, Position};
use cm_lookup::Session;
use cm_value::{Kind, Value};

use super::{Condition, Declaration, Footprint, Provenance, Read, ReadList};
use crate::template::Program;

/// Columns from here on are the numbers of derivations.
const DERIVED: u32 = 1 << 31;

#[derive(Clone, Copy, PartialEq)]
pub(super) enum Detail {
    Nothing,
    Files,
    Lines,
}

#[derive(Default)]
pub(super) struct Recorder {
    pub footprint: Footprint,
    pub provenance: Provenance,
    stack: ReadList,
}

/// The reads behind each attribute of one entry.
#[derive(Default)]
pub struct AttributeReads(Vec<(&'static str, ReadList)>);

/// What is read while this lives is forgotten afterwards.
pub struct Frame(Option<usize>);

thread_local! {
    static DETAIL: Cell<Detail> = const { Cell::new(Detail::Nothing) };
    static RECORDER: RefCell<Recorder> = RefCell::default();
}

pub(super) fn during<T>(detail: Detail, compile: impl FnOnce() -> T) -> (T, Recorder) {
    DETAIL.set(detail);
    let result = compile();
    DETAIL.set(Detail::Nothing);
    (result, RECORDER.take())
}

pub(super) fn derivation(position: Position) -> Option<usize> {
    position.column.checked_sub(DERIVED).map(|number| number as usize)
}

#[inline]
pub fn is_tracing() -> bool {
    DETAIL.get() == Detail::Lines
}

#[inline]
fn trace<T>(note: impl FnOnce(&mut Recorder) -> T) -> Option<T> {
    is_tracing().then(|| with_recorder(note))
}

/// Kept out of the evaluator's loops, which must fit the processor's cache.
#[cold]
#[inline(never)]
fn with_recorder<T>(note: impl FnOnce(&mut Recorder) -> T) -> T {
    RECORDER.with_borrow_mut(note)
}

/// `name` is a module's, `module::class` or `module:file`.
#[inline]
pub fn module(name: &str) {
    if DETAIL.get() == Detail::Files {
        with_recorder(|Recorder { footprint, .. }| {
            let module = name.split(':').next().unwrap_or(name);
            if !footprint.modules.contains(module) {
                footprint.modules.insert(module.into());
            }
        });
    }
}

/// A scalar, or a list or hash but none of its members.
#[inline]
pub fn value(value: &Value) {
    trace(|recorder| recorder.read(value));
}

#[inline]
pub fn whole(value: &Value) {
    trace(|recorder| recorder.read_whole(value));
}

/// An expression, a template or a module's file, which `describe` gives as text with a position.
#[inline]
pub fn source(describe: impl FnOnce() -> Value) {
    trace(|recorder| recorder.read(&describe()));
}

#[inline]
pub fn frame() -> Frame {
    Frame(trace(|recorder| recorder.stack.len()))
}

/// Has the result stand for all that `compute` reads.
#[inline]
pub fn derive(compute: impl FnOnce() -> Result<Value, Diagnostic>) -> Result<Value, Diagnostic> {
    let frame = frame();
    let result = compute();
    if frame.0.is_some() { result.map(|result| derived(result, frame)) } else { result }
}

#[cold]
fn derived(result: Value, frame: Frame) -> Value {
    value(&result);
    let reads = frame.take();
    with_recorder(|Recorder { provenance, .. }| {
        let column = DERIVED + provenance.derivations.len() as u32;
        provenance.derivations.push(reads);
        // The file stays, as it decides whether a number counts as typed.
        let nowhere = || FileName::new("").at(0, 0);
        let position = result.position().unwrap_or_else(nowhere);
        result.at(Position { column, ..position })
    })
}

pub fn class(name: &Arc<str>) {
    trace(|Recorder { provenance, stack, .. }| {
        provenance.classes.insert(name.clone(), stack.clone())
    });
}

/// `frame` holds what testing it read.
#[inline]
pub fn condition(test: Option<&Program>, instance: Option<&Arc<str>>, frame: &Frame) {
    let (Some(test), Some(start)) = (test, frame.0) else { return };
    trace(|Recorder { provenance, stack, .. }| {
        let (expression, instance) = (test.as_written(), instance.cloned());
        provenance.conditions.push(Condition {
            expression,
            instance,
            reads: stack[start..].to_vec(),
        });
    });
}

#[inline]
pub fn declared(resource: &Resource, attributes: &AttributeReads) {
    trace(|Recorder { provenance, stack, .. }| {
        let title = match &resource.attributes {
            Attributes::Fragment(fragment) => fragment.target.as_deref().unwrap_or_default(),
            _ => &*resource.title,
        };
        provenance.declarations.push(Declaration {
            kind: resource.kind(),
            title: title.into(),
            context: stack.clone(),
            attributes: attributes.0.clone(),
        });
    });
}

/// After the last lookup.
pub fn lookups(session: &Session) {
    match DETAIL.get() {
        Detail::Nothing => {}
        Detail::Files => RECORDER.with_borrow_mut(|it| it.footprint.data = session.consulted()),
        Detail::Lines => RECORDER.with_borrow_mut(|recorder| {
            for (position, inserted) in session.insertions() {
                recorder.read_whole(inserted);
                let reads = std::mem::take(&mut recorder.stack);
                recorder.provenance.references.entry(*position).or_default().extend(reads);
            }
        }),
    }
}

impl AttributeReads {
    #[inline]
    pub fn add(&mut self, attribute: &'static str, value: &Value, frame: Frame) {
        if is_tracing() {
            whole(value);
            self.0.push((attribute, frame.take()));
        }
    }
}

impl Frame {
    fn take(self) -> ReadList {
        self.0
            .and_then(|start| trace(|recorder| recorder.stack.split_off(start)))
            .unwrap_or_default()
    }
}

impl Drop for Frame {
    #[inline]
    fn drop(&mut self) {
        if let Some(start) = self.0 {
            trace(|recorder| recorder.stack.truncate(start));
        }
    }
}

impl Recorder {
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
