//! What `cm` says on stderr.

/// Works like `eprintln!`, but text from a node cannot act on the terminal, and a closed pipe is no
/// error.
macro_rules! say {
    ($($format:tt)*) => { $crate::talk::line(&format!($($format)*)) };
}

pub fn line(text: &str) {
    use std::io::Write;
    let _ = writeln!(std::io::stderr(), "{}", cm_catalog::printable_lines(text));
}
