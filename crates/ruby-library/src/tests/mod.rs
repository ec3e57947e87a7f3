//! Tables of what Ruby 3.1 printed. Where it raised an exception, a table has the class.

mod data;
mod format;
mod names;
mod text;

use crate::error::Result;

/// The result, or the class of the error.
pub(crate) fn outcome<T: ToString>(result: Result<T>) -> String {
    result.map_or_else(|error| error.class.to_owned(), |result| result.to_string())
}
