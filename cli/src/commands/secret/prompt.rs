//! Questions on the terminal.

use std::io::stdin;

use rustix::termios::{LocalModes, OptionalActions, tcgetattr, tcsetattr};

use crate::failure::{Failure, Outcome};

/// Asks twice, without showing what is typed.
pub fn secret() -> Outcome<String> {
    let shown = tcgetattr(stdin())?;
    let mut hidden = shown.clone();
    hidden.local_modes.remove(LocalModes::ECHO);
    hidden.local_modes.insert(LocalModes::ECHONL);
    tcsetattr(stdin(), OptionalActions::Now, &hidden)?;
    let answers = [ask("Value: "), ask("Again: ")];
    tcsetattr(stdin(), OptionalActions::Now, &shown)?;
    let [first, second] = answers;
    match (first?, second?) {
        (first, second) if first == second => Ok(first.unwrap_or_default()),
        _ => Err(Failure::new("the two values differ")),
    }
}

/// Yes is the default, but the end of the input is no.
pub fn confirm(question: &str) -> Outcome<bool> {
    Ok(ask(&format!("{question} [Y/n] "))?.is_some_and(|answer| !answer.starts_with(['n', 'N'])))
}

fn ask(prompt: &str) -> std::io::Result<Option<String>> {
    eprint!("{prompt}");
    stdin().lines().next().transpose()
}
