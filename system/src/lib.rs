//! The one file writer, command runner, lock and settings reader.
