//! Cuts a package manager's output down to what explains a failure.

use cm_system::command::Output;

use crate::error::Error;

/// The starts of the lines that a package manager prints every time.
const ROUTINE: [&str; 7] =
    ["Reading ", "Building dep", "(Reading ", "Last metadata", "Hit:", "Get:", "Ign:"];
/// The starts of the lines that give a reason.
const REASONS: [&str; 7] = ["E:", "W:", "Err", "dpkg: error", "error:", "warning:", " Problem"];
/// How many of the first and last lines are quoted. The cause may be at either end.
const QUOTED_LINES: (usize, usize) = (5, 15);
/// How many reasons are quoted from between those, each with the line that follows it.
const QUOTED_REASONS: usize = 20;

pub(super) fn failure(name: &str, output: &Output) -> Error {
    Error::new(format!("{name} {}", output.status)).with_output(summary(output))
}

pub(super) fn summary(output: &Output) -> String {
    shorten(&[output.stdout_text(), output.stderr_text()].join("\n"))
}

fn shorten(text: &str) -> String {
    let starts_with = |line: &str, starts: &[&str]| starts.iter().any(|it| line.starts_with(it));
    let is_news = |line: &&str| !line.trim().is_empty() && !starts_with(line, &ROUTINE);
    let lines: Vec<&str> = text.lines().filter(is_news).collect();
    let middle = QUOTED_LINES.0..lines.len().saturating_sub(QUOTED_LINES.1);
    let reasons = middle.clone().filter(|index| starts_with(lines[*index], &REASONS));
    let explaining: Vec<usize> = reasons.take(QUOTED_REASONS).flat_map(|at| [at, at + 1]).collect();

    let mut quoted = Vec::new();
    for (index, line) in lines.into_iter().enumerate() {
        if !middle.contains(&index) || explaining.contains(&index) {
            quoted.push(line);
        } else if quoted.last() != Some(&"…") {
            quoted.push("…");
        }
    }
    quoted.join("\n")
}

#[cfg(test)]
mod tests {
    use super::shorten;

    #[test]
    fn a_reason_in_the_middle_of_long_output_is_kept() {
        let filler = "Setting up\n".repeat(30);
        let reason = "dpkg: error processing package app (--configure):\n its script failed\n";
        let short = shorten(&format!("Hit:1 mirror\n{filler}{reason}{filler}"));
        let [head, tail] = [5, 15].map(|count| "Setting up\n".repeat(count));
        assert_eq!(short + "\n", format!("{head}…\n{reason}…\n{tail}"));
    }
}
