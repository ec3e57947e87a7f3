//! A command that a resource runs.

use serde::Serialize;

use super::{Attribute, Input, List, Rejected, Text};

#[derive(Debug, Clone, PartialEq, Serialize)]
#[serde(untagged)]
pub enum CommandLine {
    /// A script for `/bin/sh -c`.
    Shell(Text),
    /// A program and its arguments, which no shell sees. The list is never empty.
    Arguments(Vec<Text>),
}

impl CommandLine {
    /// The program, then its arguments.
    pub fn argv(&self) -> Vec<&str> {
        match self {
            Self::Shell(script) => vec!["/bin/sh", "-c", script],
            Self::Arguments(words) => words.iter().map(|word| &**word).collect(),
        }
    }
}

impl Attribute for CommandLine {
    fn expected() -> String {
        "a list of a program and its arguments, or text for `/bin/sh`".into()
    }

    fn parse(input: &Input) -> Result<Self, Rejected> {
        let List(words) = List::<Text>::parse(input)?;
        if words.iter().any(|word| word.contains('\0')) {
            return Err(Rejected::hint("a command cannot hold a NUL character"));
        }
        match (words.first().filter(|first| !first.trim().is_empty()), input) {
            (None, _) => Err(Rejected::hint("it is empty")),
            (Some(_), Input::List(_)) => Ok(Self::Arguments(words)),
            (Some(script), _) => Ok(Self::Shell(script.clone())),
        }
    }
}

/// The first word of a command, which may be in quotes.
pub fn program_of(command: &str) -> &str {
    let quoted = ['"', '\'']
        .into_iter()
        .find_map(|quote| Some(command.strip_prefix(quote)?.split_once(quote)?.0));
    quoted.unwrap_or_else(|| command.split_whitespace().next().unwrap_or_default())
}
