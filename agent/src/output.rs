//! A run as a person or a script sees it: changes on stdout, trouble and the summary on stderr.

use std::io::Write;

use anstream::{AutoStream, ColorChoice};
pub use cm_catalog::printable;
use cm_catalog::report::{Counts, Event, Outcome};
use cm_catalog::types::Kind;
use cm_catalog::{Report, ResourceRef};

use crate::change::Sign;
use crate::engine::Observer;

const RED: &str = "\x1b[31m";
const GREEN: &str = "\x1b[32m";
const YELLOW: &str = "\x1b[33m";
const CYAN: &str = "\x1b[36m";
const PLAIN: &str = "\x1b[0m";

/// A count with its noun, such as `1 node` or `2 nodes`.
pub fn counted(count: usize, noun: &str) -> String {
    format!("{count} {noun}{}", if count == 1 { "" } else { "s" })
}

/// Prints each event as it happens. A closed pipe does not stop the run.
pub struct Console;

impl Observer for Console {
    fn event(&mut self, event: &Event, sign: Sign, diff: Option<&str>) {
        let text = line(event, sign);
        let colour = match (event.outcome, sign) {
            (Outcome::Failed, _) => return to_stderr(RED, &text),
            (Outcome::Skipped, _) => return to_stderr(YELLOW, &text),
            (Outcome::Pending | Outcome::Notice, _) => CYAN,
            (_, Sign::Create) => GREEN,
            (_, Sign::Update) => YELLOW,
            (_, Sign::Remove) => RED,
        };
        let coloured = AutoStream::choice(&std::io::stdout()) != ColorChoice::Never;
        let mut text = paint(colour, &text, coloured);
        for line in diff.unwrap_or_default().split_terminator('\n') {
            let colour = match line.chars().next() {
                Some('+') => GREEN,
                Some('-') => RED,
                Some('@') => CYAN,
                _ => PLAIN,
            };
            text.push_str(&paint(colour, &format!("    {}", printable(line)), coloured));
        }
        std::io::stdout().write_all(text.as_bytes()).ok();
    }

    fn waiting(&mut self, why: &str) {
        to_stderr(CYAN, &printable(why));
    }
}

impl Console {
    /// Prints what is left to say when a run has ended, except for [`Report::errors`].
    pub fn finish(&mut self, report: &Report) {
        for warning in &report.warnings {
            to_stderr(YELLOW, &format!("warning: {}", indented(warning)));
        }
        for orphan in &report.orphans {
            to_stderr(PLAIN, &format!("orphan: {} has left the catalog", printable(orphan)));
        }
        if report.errors.is_empty() {
            to_stderr(PLAIN, &summary(report));
        }
    }
}

fn to_stderr(colour: &str, text: &str) {
    let coloured = AutoStream::choice(&std::io::stderr()) != ColorChoice::Never;
    std::io::stderr().write_all(paint(colour, text, coloured).as_bytes()).ok();
}

fn paint(colour: &str, text: &str, coloured: bool) -> String {
    if coloured { format!("{colour}{text}{PLAIN}\n") } else { format!("{text}\n") }
}

/// An event in words. Any further lines are indented.
pub fn line(event: &Event, sign: Sign) -> String {
    let resource = format!("{}{}", printable(&event.resource), origins(&event.origins));
    let steps: Vec<String> = event.changes.iter().map(ToString::to_string).collect();
    let steps = printable(&steps.join(", "));
    let message = indented(event.message.as_deref().unwrap_or_default());
    match event.outcome {
        Outcome::Changed | Outcome::WouldChange => {
            let sign = match sign {
                Sign::Create => '+',
                Sign::Update => '~',
                Sign::Remove => '-',
            };
            let separator = if message.is_empty() { "" } else { "\n    " };
            format!("{sign} {resource}  {steps}{separator}{message}")
        }
        Outcome::Pending if steps.is_empty() => format!("? {resource}  pending: {message}"),
        Outcome::Pending => format!("? {resource}  {steps}, pending: {message}"),
        Outcome::Notice
            if ResourceRef::parse(&resource) == Some(ResourceRef::new(Kind::Notice, &message)) =>
        {
            format!("* {message}")
        }
        Outcome::Notice => format!("* {resource}  {message}"),
        Outcome::Skipped => format!("skipped: {resource}: {message}"),
        Outcome::Failed if event.position.is_empty() => format!("error: {resource}: {message}"),
        Outcome::Failed => {
            format!("error: {resource}: {message}\n  --> {}", printable(&event.position))
        }
    }
}

fn origins(nodes: &[cm_catalog::NodeName]) -> String {
    const NAMED: usize = 3;
    let named: Vec<&str> = nodes.iter().take(NAMED).map(|node| node.as_str()).collect();
    match nodes.len() {
        0 => String::new(),
        1..=NAMED => format!(" (from {})", named.join(", ")),
        count => format!(" (from {} and {} more)", named.join(", "), count - NAMED),
    }
}

fn indented(text: &str) -> String {
    text.lines().map(printable).collect::<Vec<_>>().join("\n    ")
}

/// The run's summary, such as `12 resources checked in 31 ms: 2 changed, 1 failed`.
pub fn summary(report: &Report) -> String {
    let Counts { total, changed, would_change, pending, skipped, failed, left_out } = report.counts;
    let counts = [
        (changed, "changed"),
        (would_change, "would change"),
        (pending, "pending"),
        (failed, "failed"),
        (skipped, "skipped"),
    ];
    let counts = counts.into_iter().filter(|(count, _)| *count > 0);
    let mut parts: Vec<String> = counts.map(|(count, what)| format!("{count} {what}")).collect();
    if parts.is_empty() {
        parts.push("no changes".into());
    }
    if left_out > 0 {
        parts.push(format!("{left_out} left out by tags"));
    }
    if report.interrupted {
        parts.push("interrupted before the end".into());
    }
    let time = match report.duration_ms {
        ms @ ..1000 => format!("{ms} ms"),
        ms => format!("{}.{} s", ms / 1000, ms % 1000 / 100),
    };
    format!("{} checked in {time}: {}", counted(total as usize, "resource"), parts.join(", "))
}

/// The exit code is 0, or 1 if anything failed. If `detailed`, it is 1 for no run, else 2 for
/// changes plus 4 for failures.
pub fn exit_code(report: &Report, detailed: bool) -> u8 {
    let Counts { changed, would_change, pending, failed, .. } = report.counts;
    let has_failed = failed > 0 || report.interrupted;
    match (report.errors.is_empty(), detailed) {
        (false, _) => 1,
        (true, false) => u8::from(has_failed),
        (true, true) => {
            2 * u8::from(changed + would_change + pending > 0) + 4 * u8::from(has_failed)
        }
    }
}
