//! Measures the processor time and the memory of the compile that runs on this thread.
//!
//! Both belong to the thread, and the allocator can be given no other place to count in. So this is
//! the only state of a compile that its `Compilation` does not own.
//!
//! Nothing interrupts a compile. It ends because every loop calls [`check`], and because no single
//! operation between two checks may be large: the guards of templates and
//! [`crate::pattern`] see to that.

mod allocator;

use std::cell::Cell;
use std::time::Duration;

pub use allocator::held;
use cm_diagnostic::Diagnostic;
use rustix::time::{ClockId, clock_gettime};

use crate::limits::{MEMORY_BYTES, PROCESSOR_TIME};

#[derive(Debug, Clone, Copy, PartialEq)]
pub enum Limit {
    Time,
    Memory,
    Search,
}

struct Meter {
    /// The reading of [`held`] at which the memory is used up.
    most_held: Cell<isize>,
    /// The thread's processor time at which the time is up.
    deadline: Cell<Duration>,
    /// The processor time takes a system call to read, and cannot be up before this time of the
    /// cheap clock.
    next_reading: Cell<Duration>,
    passed: Cell<Option<Limit>>,
}

thread_local! {
    static METER: Meter = const {
        Meter {
            most_held: Cell::new(isize::MAX),
            deadline: Cell::new(Duration::MAX),
            next_reading: Cell::new(Duration::MAX),
            passed: Cell::new(None),
        }
    };
}

/// Runs `work` with this much processor time, and the memory of one compile. Outside it, nothing is
/// limited. A compile may start inside another, whose own limits hold again afterwards.
pub fn measure<T>(time: Duration, work: impl FnOnce() -> T) -> T {
    struct Restore(Meter);
    impl Drop for Restore {
        fn drop(&mut self) {
            METER.with(|meter| meter.swap(&self.0));
        }
    }
    let outer = Restore(Meter {
        most_held: held().saturating_add_unsigned(MEMORY_BYTES).into(),
        deadline: read(ClockId::ThreadCPUTime).saturating_add(time).into(),
        next_reading: read(ClockId::MonotonicCoarse).saturating_add(time).into(),
        passed: None.into(),
    });
    METER.with(|meter| meter.swap(&outer.0));
    work()
}

/// Runs `work` without counting its time or memory, as they come from the size of the fleet and not
/// from the module.
pub fn for_free<T>(work: impl FnOnce() -> T) -> T {
    let (memory, time) = (held(), read(ClockId::ThreadCPUTime));
    let result = work();
    METER.with(|meter| {
        let spent = read(ClockId::ThreadCPUTime).saturating_sub(time);
        meter.deadline.update(|deadline| deadline.saturating_add(spent));
        meter.most_held.update(|most| most.saturating_add(held().saturating_sub(memory).max(0)));
    });
    result
}

/// Fails once a limit is passed, and from then on.
#[inline]
pub fn check() -> Result<(), Diagnostic> {
    METER.with(Meter::passed).map_or(Ok(()), |limit| Err(limit.error()))
}

#[inline]
pub fn has_run_out() -> bool {
    METER.with(Meter::passed).is_some()
}

/// Fails unless that many more bytes would fit, for an operation that takes them all at once.
pub fn make_room(bytes: usize) -> Result<(), Diagnostic> {
    let most = METER.with(|meter| meter.most_held.get());
    if most != isize::MAX && held().saturating_add_unsigned(bytes) > most {
        stop(Limit::Memory);
    }
    check()
}

/// Ends the compile, from a place that has no way to return an error.
pub fn stop(limit: Limit) {
    METER.with(|meter| {
        if meter.deadline.get() != Duration::MAX {
            meter.passed.update(|first| first.or(Some(limit)));
        }
    });
}

/// Operations give up quietly once a limit is passed, so an error after that may only be a symptom.
pub fn true_cause(error: Diagnostic) -> Diagnostic {
    check().err().filter(|cause| cause.message != error.message).unwrap_or(error)
}

impl Meter {
    fn swap(&self, other: &Self) {
        self.most_held.swap(&other.most_held);
        self.deadline.swap(&other.deadline);
        self.next_reading.swap(&other.next_reading);
        self.passed.swap(&other.passed);
    }

    #[inline]
    fn passed(&self) -> Option<Limit> {
        if held() > self.most_held.get() {
            self.passed.update(|first| first.or(Some(Limit::Memory)));
        } else if read(ClockId::MonotonicCoarse) >= self.next_reading.get() {
            self.read_processor_time();
        }
        self.passed.get()
    }

    #[cold]
    fn read_processor_time(&self) {
        let left = self.deadline.get().saturating_sub(read(ClockId::ThreadCPUTime));
        if left.is_zero() {
            self.passed.update(|first| first.or(Some(Limit::Time)));
            self.next_reading.set(Duration::MAX);
        } else {
            self.next_reading.set(read(ClockId::MonotonicCoarse).saturating_add(left));
        }
    }
}

#[inline]
fn read(clock: ClockId) -> Duration {
    clock_gettime(clock).try_into().unwrap_or_default()
}

impl Limit {
    #[cold]
    pub fn error(self) -> Diagnostic {
        let passes = |limit| Diagnostic::error(format!("the compile passes its limit of {limit}"));
        match self {
            Self::Time => passes(format!("{} s of processor time", PROCESSOR_TIME.as_secs()))
                .hint("look for a loop, a comparison or a search over a large value"),
            Self::Memory => passes(format!("{} MiB of memory", MEMORY_BYTES >> 20))
                .hint("look for a large value that is made many times"),
            Self::Search => {
                Diagnostic::error("the text is too long for a regular expression of this size")
                    .hint("search its lines one by one, or lower the counts in `{…}`")
            }
        }
    }
}
