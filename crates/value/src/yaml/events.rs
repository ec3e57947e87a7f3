//! A safe wrapper around libyaml's event parser: all of this crate's `unsafe`.
#![allow(unsafe_code)]

use std::ffi::CStr;
use std::marker::PhantomData;
use std::mem::MaybeUninit;
use std::sync::Arc;

use libyaml_rs as sys;

/// How a scalar was written.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Style {
    Plain,
    Quoted,
    /// A scalar after `|` or `>`: the text starts on the line below its position.
    Block,
}

/// A line and column, both from 1.
pub(super) type Mark = (u32, u32);

#[derive(Default)]
pub(super) struct Properties {
    pub anchor: Option<String>,
    pub tag: Option<String>,
}

pub(super) enum Event {
    Scalar(Properties, Arc<str>, Style),
    Alias(String),
    SequenceStart(Properties),
    MappingStart(Properties),
    CollectionEnd,
    DocumentStart,
    StreamEnd,
    /// The start of the stream or the end of a document.
    Other,
}

pub(super) struct Failure {
    pub problem: String,
    pub mark: Mark,
    /// What was being read, and where that began.
    pub context: Option<(String, Mark)>,
    /// The offset, which is set in place of `mark` when a character is not allowed in YAML at all.
    pub byte_offset: Option<usize>,
}

pub(super) struct Parser<'text> {
    /// The parser is on the heap behind a raw pointer, because libyaml keeps a pointer to it inside it.
    raw: *mut sys::yaml_parser_t,
    text: PhantomData<&'text str>,
}

impl<'text> Parser<'text> {
    pub fn new(text: &'text str) -> Self {
        let raw = Box::into_raw(Box::<sys::yaml_parser_t>::new_uninit()).cast();
        // SAFETY: `raw` is a live allocation, which the first call initialises; it cannot fail, as
        // allocation aborts instead. `text` outlives the parser.
        unsafe {
            let _ = sys::yaml_parser_initialize(raw);
            sys::yaml_parser_set_encoding(raw, sys::YAML_UTF8_ENCODING);
            sys::yaml_parser_set_input_string(raw, text.as_ptr(), text.len() as u64);
        }
        Self { raw, text: PhantomData }
    }

    pub fn next(&mut self) -> Result<(Event, Mark), Failure> {
        let mut event = MaybeUninit::<sys::yaml_event_t>::uninit();
        // SAFETY: the parser is initialised. A successful parse initialises the event, which is
        // copied before it is deleted, once.
        unsafe {
            if !sys::yaml_parser_parse(self.raw, event.as_mut_ptr()).ok {
                return Err(self.failure());
            }
            let event = event.assume_init_mut();
            let copied = (copy(event), mark(event.start_mark));
            sys::yaml_event_delete(event);
            Ok(copied)
        }
    }

    fn failure(&self) -> Failure {
        // SAFETY: the parser is initialised, and its messages are null or static C strings.
        unsafe {
            let parser = &*self.raw;
            Failure {
                problem: c_text(parser.problem.cast()).unwrap_or_default(),
                mark: mark(parser.problem_mark),
                context: c_text(parser.context.cast())
                    .map(|text| (text, mark(parser.context_mark))),
                byte_offset: (parser.error == sys::YAML_READER_ERROR)
                    .then_some(parser.problem_offset as usize),
            }
        }
    }
}

impl Drop for Parser<'_> {
    fn drop(&mut self) {
        // SAFETY: `raw` came from a box in `new`, is initialised, and is not used again.
        unsafe {
            sys::yaml_parser_delete(self.raw);
            drop(Box::from_raw(self.raw));
        }
    }
}

fn mark(mark: sys::yaml_mark_t) -> Mark {
    let from_one = |count: u64| u32::try_from(count + 1).unwrap_or(u32::MAX);
    (from_one(mark.line), from_one(mark.column))
}

/// # Safety
/// `event` was filled in by the parser, and is not yet deleted.
unsafe fn copy(event: &sys::yaml_event_t) -> Event {
    // SAFETY: each arm reads the union's member that the event's type names. Anchors and tags are
    // null or C strings, and a scalar's value is never null and has `length` bytes.
    unsafe {
        let properties = |anchor, tag| Properties { anchor: c_text(anchor), tag: c_text(tag) };
        match event.type_ {
            sys::YAML_SCALAR_EVENT => {
                let scalar = event.data.scalar;
                let bytes = std::slice::from_raw_parts(scalar.value, scalar.length as usize);
                let style = match scalar.style {
                    sys::YAML_PLAIN_SCALAR_STYLE => Style::Plain,
                    sys::YAML_LITERAL_SCALAR_STYLE | sys::YAML_FOLDED_SCALAR_STYLE => Style::Block,
                    _ => Style::Quoted,
                };
                let text = String::from_utf8_lossy(bytes).into();
                Event::Scalar(properties(scalar.anchor, scalar.tag), text, style)
            }
            sys::YAML_ALIAS_EVENT => {
                Event::Alias(c_text(event.data.alias.anchor).unwrap_or_default())
            }
            sys::YAML_SEQUENCE_START_EVENT => {
                let start = event.data.sequence_start;
                Event::SequenceStart(properties(start.anchor, start.tag))
            }
            sys::YAML_MAPPING_START_EVENT => {
                let start = event.data.mapping_start;
                Event::MappingStart(properties(start.anchor, start.tag))
            }
            sys::YAML_SEQUENCE_END_EVENT | sys::YAML_MAPPING_END_EVENT => Event::CollectionEnd,
            sys::YAML_DOCUMENT_START_EVENT => Event::DocumentStart,
            sys::YAML_STREAM_START_EVENT | sys::YAML_DOCUMENT_END_EVENT => Event::Other,
            _ => Event::StreamEnd,
        }
    }
}

/// # Safety
/// `pointer` is null, or points to bytes that end with a NUL.
unsafe fn c_text(pointer: *const u8) -> Option<String> {
    // SAFETY: the caller's promise.
    (!pointer.is_null()).then(|| unsafe { CStr::from_ptr(pointer.cast()) }.to_string_lossy().into())
}
