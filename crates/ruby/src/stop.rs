//! The ways in which code ends without a value: exceptions, jumps and errors.
//!
//! Invariant: `rescue` and `ensure` never see an error of cm's own, such as a limit or Ruby that is
//! not supported. So no code can turn one into a result that real Ruby would not give.

use std::fmt::{self, Display};

use cm_diagnostic::{Diagnostic, Position};

use crate::class::Class;
use crate::heap::{ClassId, FrameId, Object};

pub type Result<T = Object> = std::result::Result<T, Stop>;

/// Why code did not give a value. A host passes it on to the code that called it, or ends the run
/// with [`Ruby::diagnostic`](crate::Ruby::diagnostic).
pub struct Stop(pub(crate) Box<Signal>);

pub enum Signal {
    Raise(Raised),
    Fatal(Diagnostic),
    /// A built-in method does not support its input, which is described here. The caller adds the
    /// method's name.
    Refusal(String),
    Return(FrameId, Object),
    /// `break`, while it is still inside its block.
    Break(Object),
    /// `break`, on its way to the call that was given the block.
    LeaveCall(BlockIdentity, Object),
    Next(Object),
    LeaveLoop(Object),
    RepeatLoop,
    Retry,
    Throw {
        tag: Object,
        value: Object,
    },
}

/// The frame in which a block was written, and the address of its code.
#[derive(PartialEq)]
pub struct BlockIdentity(pub FrameId, pub usize);

pub struct Raised {
    pub exception: Exception,
    pub position: Option<Position>,
    /// The host's error that the exception stands for, which is reported if nothing rescues it.
    pub original: Option<Diagnostic>,
}

pub enum Exception {
    Made(Object),
    /// An exception that gets its object only if it is rescued.
    Described {
        class: ClassId,
        message: String,
        is_secret: bool,
    },
}

impl Stop {
    pub(crate) fn new(signal: Signal) -> Self {
        Self(Box::new(signal))
    }

    #[cold]
    pub(crate) fn raise(exception: Exception) -> Self {
        Self::new(Signal::Raise(Raised { exception, position: None, original: None }))
    }

    /// One of Ruby's own exceptions.
    #[cold]
    pub(crate) fn error(class: Class, message: impl Into<String>) -> Self {
        let class = ClassId::Builtin(class);
        Self::raise(Exception::Described { class, message: message.into(), is_secret: false })
    }

    #[cold]
    pub(crate) fn argument_error(message: impl Into<String>) -> Self {
        Self::error(Class::ArgumentError, message)
    }

    #[cold]
    pub(crate) fn unsupported(what: impl Display) -> Self {
        unsupported(what).into()
    }

    /// For a built-in method that does not support this input, such as `a negative size`.
    #[cold]
    pub(crate) fn refusal(input: impl Into<String>) -> Self {
        Self::new(Signal::Refusal(input.into()))
    }

    /// The host has passed an object that another heap made.
    #[cold]
    pub(crate) fn foreign_object() -> Self {
        Diagnostic::error("a Ruby object is used outside its run").hint("report this bug").into()
    }

    /// Names the method in a refusal.
    #[cold]
    pub(crate) fn in_method(self, name: &str) -> Self {
        match &*self.0 {
            Signal::Refusal(input) => Self::unsupported(format_args!("`{name}` with {input}")),
            _ => self,
        }
    }

    /// Gives an error its position, unless it has a more exact one.
    #[cold]
    pub(crate) fn at(mut self, position: Position) -> Self {
        match &mut *self.0 {
            Signal::Raise(raised) => raised.position = raised.position.or(Some(position)),
            Signal::Fatal(error) if error.location.is_none() => *error = error.clone().at(position),
            Signal::Refusal(input) => return unsupported(input).at(position).into(),
            _ => {}
        }
        self
    }

    pub(crate) fn is_fatal(&self) -> bool {
        matches!(*self.0, Signal::Fatal(_) | Signal::Refusal(_))
    }
}

/// The error for Ruby that is outside the subset.
pub fn unsupported(what: impl Display) -> Diagnostic {
    Diagnostic::error(format!("cm's Ruby does not support {what}"))
        .hint("rewrite this with the Ruby that docs/reference/ruby.md lists")
}

/// Shows nothing of an exception, whose message may be secret.
impl fmt::Debug for Stop {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match &*self.0 {
            Signal::Fatal(error) => f.debug_tuple("Stop").field(error).finish(),
            _ => f.debug_tuple("Stop").finish_non_exhaustive(),
        }
    }
}

/// An error that no `rescue` catches.
impl From<Diagnostic> for Stop {
    #[cold]
    fn from(error: Diagnostic) -> Self {
        Self::new(Signal::Fatal(error))
    }
}

impl From<cm_ruby_library::Error> for Stop {
    #[cold]
    fn from(error: cm_ruby_library::Error) -> Self {
        match Class::named(error.class) {
            Some(class) if !error.is_unsupported() && !error.is_limit() => {
                Self::error(class, error.message)
            }
            _ => Diagnostic::from(error).into(),
        }
    }
}
