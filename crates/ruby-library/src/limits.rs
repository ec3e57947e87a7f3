//! Counts the work of this crate against the limits of the compile that asks for it.

use std::sync::OnceLock;

use cm_diagnostic::Diagnostic;

use crate::error::{Error, Result};

/// Fails if a limit is passed, or if that many more bytes would not fit.
pub type Meter = fn(usize) -> std::result::Result<(), Diagnostic>;

/// The most that one operation may take, with or without a meter.
const MOST_BYTES: usize = 400 << 20;

/// A result smaller than this is not worth a call of the meter.
const SMALL_BYTES: usize = 4096;

static METER: OnceLock<Meter> = OnceLock::new();

/// Installs the meter of the process. Later calls change nothing.
pub fn set_meter(meter: Meter) {
    METER.get_or_init(|| meter);
}

/// Fails once the compile has passed a limit. A loop calls it once in some hundred small steps.
#[inline]
pub fn check() -> Result<()> {
    make_room(0)
}

/// Fails unless that many more bytes would fit.
#[inline]
pub fn make_room(bytes: usize) -> Result<()> {
    if let Some(meter) = METER.get() {
        meter(bytes).map_err(|passed| Error::limit(passed.message.clone()))?;
    }
    if bytes > MOST_BYTES {
        return Err(Error::limit(format!("the result would pass {} MiB", MOST_BYTES >> 20)));
    }
    Ok(())
}

/// Appends `part`, after weighing the growth of a large text.
#[inline]
pub(crate) fn append(text: &mut String, part: &str) -> Result<()> {
    reserve(text, part.len())?;
    text.push_str(part);
    Ok(())
}

/// Appends `count` times `fill`, after weighing them.
pub(crate) fn pad(text: &mut String, fill: char, count: usize) -> Result<()> {
    reserve(text, count.saturating_mul(fill.len_utf8()))?;
    text.extend(std::iter::repeat_n(fill, count));
    Ok(())
}

#[inline]
fn reserve(text: &mut String, more: usize) -> Result<()> {
    let needed = text.len().saturating_add(more);
    if needed > text.capacity() && needed > SMALL_BYTES {
        make_room(needed)?;
        text.reserve(more);
    }
    Ok(())
}

/// Appends `item`, after weighing the growth of a long list.
#[inline]
pub(crate) fn push<T>(list: &mut Vec<T>, item: T) -> Result<()> {
    let bytes = size_of_val(list.as_slice());
    if list.len() == list.capacity() && bytes > SMALL_BYTES {
        make_room(bytes.saturating_mul(2))?;
    }
    list.push(item);
    Ok(())
}

/// Calls [`check`] once in some hundred steps of a loop.
#[derive(Default)]
pub(crate) struct Steps(u8);

impl Steps {
    #[inline]
    pub fn take(&mut self) -> Result<()> {
        self.0 = self.0.wrapping_add(1);
        if self.0 == 0 { check() } else { Ok(()) }
    }
}

/// A meter goes on failing once a limit is passed, so it can give its whole diagnostic again.
impl From<Error> for Diagnostic {
    fn from(error: Error) -> Self {
        let meter = METER.get().filter(|_| error.is_limit());
        meter.and_then(|meter| meter(0).err()).unwrap_or_else(|| Self::error(error.message))
    }
}
