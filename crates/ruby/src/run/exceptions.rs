//! `rescue` and `ensure`, and the report of an exception that nothing has rescued.

use cm_diagnostic::Diagnostic;
use cm_value::REDACTED;

use super::Ruby;
use super::evaluate::Values;
use crate::heap::{ClassId, Object};
use crate::stop::{Exception, Raised, Result, Signal, Stop, unsupported};
use crate::tree::{Handler, Node, Rescue};

/// The variable that holds an exception's message. Without an `@`, no code can name it.
pub const MESSAGE: &str = "message";

impl Ruby<'_> {
    pub(super) fn rescue(&mut self, rescue: &Rescue) -> Result {
        loop {
            let mut stop = match self.evaluate(&rescue.body) {
                Ok(value) => {
                    return rescue.otherwise.as_ref().map_or(Ok(value), |node| self.evaluate(node));
                }
                Err(stop) => stop,
            };
            let Signal::Raise(raised) = &mut *stop.0 else { return Err(stop) };
            let exception = self.exception_object(&mut raised.exception)?;
            let Some(handler) = self.handler_for(exception, &rescue.handlers)? else {
                return Err(stop);
            };
            let outer = self.heap.handled_exception.replace(exception);
            let assigned =
                handler.place.as_ref().map_or(Ok(()), |place| self.assign(place, exception));
            let result = assigned.and_then(|()| self.evaluate(&handler.body));
            self.heap.handled_exception = outer;
            let Err(mut next) = result else { return result };
            match &mut *next.0 {
                Signal::Retry => self.step()?,
                // An exception that is raised again keeps the place where it began.
                Signal::Raise(Raised { exception: Exception::Made(same), .. })
                    if *same == exception =>
                {
                    return Err(stop);
                }
                _ => return Err(next),
            }
        }
    }

    fn handler_for<'h>(
        &mut self,
        exception: Object,
        handlers: &'h [Handler],
    ) -> Result<Option<&'h Handler>> {
        for handler in handlers {
            for node in &handler.classes {
                let mut classes = Values::new();
                self.values(std::slice::from_ref(node), &mut classes)?;
                for class in classes {
                    if self.is_a(exception, self.class(class)?)? {
                        return Ok(Some(handler));
                    }
                }
            }
        }
        Ok(None)
    }

    pub(super) fn ensure(&mut self, [body, after]: &[Node; 2]) -> Result {
        let (mut result, outer) = (self.evaluate(body), self.heap.handled_exception);
        if result.as_ref().is_err_and(Stop::is_fatal) {
            return result;
        }
        if let Err(stop) = &mut result
            && let Signal::Raise(raised) = &mut *stop.0
        {
            self.heap.handled_exception = Some(self.exception_object(&mut raised.exception)?);
        }
        let ensured = self.evaluate(after);
        self.heap.handled_exception = outer;
        ensured.and(result)
    }

    pub(super) fn exception_object(&mut self, exception: &mut Exception) -> Result {
        let object = match exception {
            Exception::Made(object) => return Ok(*object),
            Exception::Described { class, message, is_secret } => self.tracking(|ruby| {
                ruby.has_read_secret.set(*is_secret);
                let (object, message) =
                    (ruby.heap.instance(*class, None), ruby.string(std::mem::take(message)));
                ruby.set_variable(object, MESSAGE.into(), message).map(|()| object)
            })?,
        };
        *exception = Exception::Made(object);
        Ok(object)
    }

    /// The error to report for code that has ended without a value. It never shows a secret.
    pub fn diagnostic(&mut self, stop: Stop) -> Diagnostic {
        let problem = match *stop.0 {
            Signal::Fatal(error) => return error,
            Signal::Raise(Raised { original: Some(error), position, .. }) => {
                return error.at(position);
            }
            Signal::Refusal(input) => return unsupported(input),
            Signal::Raise(Raised { exception, position, .. }) => {
                let (class, message) = self.describe_exception(exception);
                let class = self
                    .heap
                    .modules
                    .lineage(class)
                    .find_map(|class| self.heap.modules.name(class));
                let note = format!("Ruby raised `{}`", class.unwrap_or("Exception"));
                return Diagnostic::error(message).at(position).note(note);
            }
            Signal::Throw { .. } => "`throw` has no `catch`",
            Signal::Retry => "`retry` is outside any `rescue`",
            _ => "a block jumps out of a call that has ended",
        };
        Diagnostic::error(format!("invalid Ruby: {problem}"))
    }

    fn describe_exception(&mut self, exception: Exception) -> (ClassId, String) {
        match exception {
            Exception::Described { class, is_secret: true, .. } => (class, REDACTED.to_owned()),
            Exception::Described { class, message, .. } => (class, message),
            Exception::Made(object) => {
                let message =
                    self.send_public(object, "message", &[]).and_then(|text| self.export(text));
                let message = match &message {
                    Ok(message) if message.has_secret() => REDACTED,
                    Ok(message) if let Some(text) = message.as_str() => text,
                    _ => "an exception has no readable message",
                };
                (self.heap.class_of(object), message.to_owned())
            }
        }
    }
}
