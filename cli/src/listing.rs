//! Prints data to stdout: as JSON, or as a table for people.

use std::io::{ErrorKind, Write};
use std::process::ExitCode;

use cm_catalog::report::{Event, Outcome as EventOutcome};
use cm_catalog::{is_unprintable, printable};
use jiff::Timestamp;

use crate::failure::Outcome;

/// A closed pipe is no error, since a reader such as `head` may have seen enough.
pub fn print(text: &str) -> Outcome {
    match std::io::stdout().write_all(text.as_bytes()) {
        Err(error) if error.kind() != ErrorKind::BrokenPipe => Err(error.into()),
        _ => Ok(ExitCode::SUCCESS),
    }
}

pub fn print_json(value: &impl serde::Serialize) -> Outcome {
    let mut text = String::new();
    // serde_json leaves some unprintable characters unescaped. They occur only within strings,
    // where an escape is valid.
    for c in serde_json::to_string_pretty(value)?.chars() {
        if c != '\n' && is_unprintable(c) {
            text.push_str(&format!("\\u{:04x}", u32::from(c)));
        } else {
            text.push(c);
        }
    }
    print(&(text + "\n"))
}

pub fn table<const N: usize>(header: [&str; N], rows: impl Iterator<Item = [String; N]>) -> String {
    let rows = rows.map(|row| row.map(|cell| printable(&cell)));
    let rows: Vec<_> = std::iter::once(header.map(String::from)).chain(rows).collect();
    let widths: [usize; N] =
        std::array::from_fn(|i| rows.iter().map(|row| row[i].chars().count()).max().unwrap_or(0));
    let line = |row: &[String; N]| {
        let cells = row.iter().zip(widths).map(|(cell, width)| format!("{cell:width$}  "));
        cells.collect::<String>().trim_end().to_owned() + "\n"
    };
    rows.iter().map(line).collect()
}

pub fn ago(then: Timestamp) -> String {
    match Timestamp::now().duration_since(then).as_secs().max(0) {
        seconds @ ..120 => format!("{seconds}s ago"),
        seconds @ ..7200 => format!("{}m ago", seconds / 60),
        seconds @ ..172_800 => format!("{}h ago", seconds / 3600),
        seconds => format!("{}d ago", seconds / 86_400),
    }
}

/// Returns enough of a revision to tell it from others.
pub fn short(revision: Option<&str>) -> String {
    revision.unwrap_or("-").chars().take(12).collect()
}

pub fn event(event: &Event) -> String {
    let outcome = match event.outcome {
        EventOutcome::Changed => "changed",
        EventOutcome::WouldChange => "would change",
        EventOutcome::Pending => "pending",
        EventOutcome::Skipped => "skipped",
        EventOutcome::Failed => "failed",
        EventOutcome::Notice => "notice",
    };
    let steps = event.changes.iter().map(ToString::to_string);
    let parts: Vec<_> = steps.chain(event.message.clone()).collect();
    format!("{}  {outcome}: {}", event.resource, parts.join(", "))
}

#[cfg(test)]
mod tests {
    #[test]
    fn columns_line_up_and_control_characters_are_shown() {
        let rows = [["web1", "a\u{1b}[2J\nb"], ["é", ""]].map(|row| row.map(String::from));
        let expected = "N     NOTE\nweb1  a\\u{1b}[2J\\nb\né\n";
        assert_eq!(super::table(["N", "NOTE"], rows.into_iter()), expected);
    }
}
