//! A safe wrapper around libyaml's emitter: all of this crate's `unsafe`.
#![allow(unsafe_code)]

use std::ffi::{CStr, c_void};
use std::mem::MaybeUninit;
use std::ptr::{null, null_mut};

use libyaml_rs as sys;

use crate::error::{Error, Result};
use crate::limits;

/// The style that is asked for. libyaml takes another if the text needs it.
#[derive(Clone, Copy)]
pub(super) enum Style {
    Plain,
    SingleQuoted,
    DoubleQuoted,
    Literal,
    Folded,
}

#[derive(Clone, Copy)]
pub(super) enum Tag {
    None,
    /// A tag that is written only if the scalar cannot be plain.
    UnlessPlain(&'static CStr),
    /// No tag for a plain scalar, and `!` for any other.
    Unspecific,
    Always(&'static CStr),
}

#[derive(Clone, Copy)]
pub(super) enum Event<'a> {
    StreamStart,
    DocumentStart,
    Scalar(&'a str, Tag, Style),
    Alias(&'a CStr),
    /// The start of a list, with its anchor.
    SequenceStart(Option<&'a CStr>),
    SequenceEnd,
    MappingStart(Option<&'a CStr>),
    MappingEnd,
    DocumentEnd,
    StreamEnd,
}

/// Both parts are on the heap behind raw pointers, because libyaml keeps pointers to them.
pub(super) struct Emitter {
    raw: *mut sys::yaml_emitter_t,
    output: *mut Vec<u8>,
}

impl Emitter {
    /// A width of 0 means 80, and a negative one means no limit.
    pub fn new(indentation: i32, width: i32, is_canonical: bool) -> Self {
        let raw = Box::into_raw(Box::<sys::yaml_emitter_t>::new_uninit()).cast();
        let output = Box::into_raw(Box::default());
        // SAFETY: `raw` is a live allocation, which the first call initialises; it cannot fail, as
        // allocation aborts instead. `output` lives as long as the emitter.
        unsafe {
            let _ = sys::yaml_emitter_initialize(raw);
            sys::yaml_emitter_set_unicode(raw, true);
            sys::yaml_emitter_set_indent(raw, indentation);
            sys::yaml_emitter_set_width(raw, width);
            sys::yaml_emitter_set_canonical(raw, is_canonical);
            sys::yaml_emitter_set_output(raw, write, <*mut Vec<u8>>::cast(output));
        }
        Self { raw, output }
    }

    pub fn emit(&mut self, event: Event<'_>) -> Result<()> {
        let mut raw_event = MaybeUninit::<sys::yaml_event_t>::uninit();
        // SAFETY: the emitter is initialised, and gets the event only if that is initialised too.
        // It then owns the event, and deletes it.
        let is_written = unsafe {
            initialize(raw_event.as_mut_ptr(), event)
                && sys::yaml_emitter_emit(self.raw, raw_event.as_mut_ptr()).ok
        };
        if is_written { Ok(()) } else { Err(Error::limit("the YAML is too large")) }
    }

    pub fn into_text(self) -> String {
        // SAFETY: `output` is live, and libyaml uses it only during a call of `emit`.
        String::from_utf8_lossy(unsafe { &*self.output }).into_owned()
    }
}

impl Drop for Emitter {
    fn drop(&mut self) {
        // SAFETY: both came from boxes in `new`, are initialised, and are not used again.
        unsafe {
            sys::yaml_emitter_delete(self.raw);
            drop(Box::from_raw(self.raw));
            drop(Box::from_raw(self.output));
        }
    }
}

/// Gives 0, which stops libyaml, once the output passes a limit.
///
/// # Safety
/// `output` is the `Vec` of a live emitter, and `bytes` points to `length` bytes.
unsafe fn write(output: *mut c_void, bytes: *mut u8, length: u64) -> i32 {
    // SAFETY: the caller's promise.
    let (output, bytes) = unsafe {
        (&mut *output.cast::<Vec<u8>>(), std::slice::from_raw_parts(bytes, length as usize))
    };
    output.extend_from_slice(bytes);
    limits::make_room(output.len()).is_ok().into()
}

/// Gives whether `raw` is now initialised.
///
/// # Safety
/// `raw` can be written to.
unsafe fn initialize(raw: *mut sys::yaml_event_t, event: Event<'_>) -> bool {
    let pointer = |text: Option<&CStr>| text.map_or(null(), |text| text.as_ptr().cast::<u8>());
    // SAFETY: anchors and tags are null or C strings, and a scalar comes with its length. libyaml
    // copies them all.
    let outcome = unsafe {
        match event {
            Event::StreamStart => {
                sys::yaml_stream_start_event_initialize(raw, sys::YAML_UTF8_ENCODING)
            }
            Event::DocumentStart => sys::yaml_document_start_event_initialize(
                raw,
                null_mut(),
                null_mut(),
                null_mut(),
                false,
            ),
            Event::Scalar(text, tag, style) => {
                let Ok(length) = i32::try_from(text.len()) else { return false };
                let (tag, plain_needs_none, quoted_needs_none) = match tag {
                    Tag::None => (None, true, true),
                    Tag::UnlessPlain(tag) => (Some(tag), true, false),
                    Tag::Unspecific => (None, true, false),
                    Tag::Always(tag) => (Some(tag), false, false),
                };
                let style = match style {
                    Style::Plain => sys::YAML_PLAIN_SCALAR_STYLE,
                    Style::SingleQuoted => sys::YAML_SINGLE_QUOTED_SCALAR_STYLE,
                    Style::DoubleQuoted => sys::YAML_DOUBLE_QUOTED_SCALAR_STYLE,
                    Style::Literal => sys::YAML_LITERAL_SCALAR_STYLE,
                    Style::Folded => sys::YAML_FOLDED_SCALAR_STYLE,
                };
                sys::yaml_scalar_event_initialize(
                    raw,
                    null(),
                    pointer(tag),
                    text.as_ptr(),
                    length,
                    plain_needs_none,
                    quoted_needs_none,
                    style,
                )
            }
            Event::Alias(anchor) => sys::yaml_alias_event_initialize(raw, pointer(Some(anchor))),
            Event::SequenceStart(anchor) => {
                let style = sys::YAML_BLOCK_SEQUENCE_STYLE;
                sys::yaml_sequence_start_event_initialize(raw, pointer(anchor), null(), true, style)
            }
            Event::SequenceEnd => sys::yaml_sequence_end_event_initialize(raw),
            Event::MappingStart(anchor) => {
                let style = sys::YAML_BLOCK_MAPPING_STYLE;
                sys::yaml_mapping_start_event_initialize(raw, pointer(anchor), null(), true, style)
            }
            Event::MappingEnd => sys::yaml_mapping_end_event_initialize(raw),
            Event::DocumentEnd => sys::yaml_document_end_event_initialize(raw, true),
            Event::StreamEnd => sys::yaml_stream_end_event_initialize(raw),
        }
    };
    outcome.ok
}
