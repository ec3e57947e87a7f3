//! What the agent and a script type's program say to each other: docs/guides/script-types.md.
//!
//! Invariant: protocol 1 never changes its meaning. A request may gain keys, and an answer may
//! gain optional ones.

use cm_system::command::{Output, Status};
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};
use serde_json::{Map, Value};

use crate::error::{Error, Result};
use crate::state::RefreshKind;

#[derive(Serialize)]
pub struct Request<'a> {
    pub protocol: u32,
    pub r#type: &'a str,
    pub title: &'a str,
    pub attributes: &'a Map<String, Value>,
    /// What `apply` is to do. A call of `observe` has none.
    #[serde(flatten)]
    pub order: Option<&'a Instructions>,
}

/// What `apply` is to do.
#[derive(Debug, PartialEq, Serialize)]
pub struct Instructions {
    pub action: Action,
    /// The attributes to set.
    pub changed: Vec<String>,
    pub refresh: Option<RefreshKind>,
    pub current: Map<String, Value>,
    pub memo: Value,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum Action {
    Create,
    Update,
    Remove,
    Refresh,
}

/// The answer to `observe`.
#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Observed {
    pub exists: bool,
    #[serde(default)]
    pub current: Map<String, Value>,
    /// What has to change besides attributes, in words.
    #[serde(default)]
    pub changes: Vec<String>,
    pub diff: Option<String>,
    #[serde(default)]
    pub memo: Value,
}

/// The answer to `apply`.
#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Done {
    pub pending: Option<String>,
}

/// The keys that any answer may have.
#[derive(Default, Deserialize)]
#[serde(default)]
pub struct ScriptRemarks {
    pub message: Option<String>,
    pub warnings: Vec<String>,
    error: Option<String>,
    missing: Option<String>,
}

const REMARK_KEYS: [&str; 4] = ["message", "warnings", "error", "missing"];

/// Reads what the program answered to `call`. Its remarks hold even if it failed.
pub fn read<T: DeserializeOwned>(call: &str, output: &Output) -> (ScriptRemarks, Result<T>) {
    let what = format!("its `{call}`");
    let (mut remarks, answer) = match split(output) {
        Ok((remarks, rest)) => (remarks, serde_json::from_value(rest).map_err(|e| e.to_string())),
        Err(problem) => (ScriptRemarks::default(), Err(problem)),
    };
    let result = match (output.status, remarks.error.take(), remarks.missing.take()) {
        (Status::Exited(_), Some(error), _) => Err(Error::new(error)),
        (Status::Exited(_), _, Some(missing)) => Err(Error::missing(missing)),
        // What the shell and `env` say of a program that is not installed.
        (Status::Exited(127), ..) => {
            Err(Error::missing(format!("{what} needs a program that is not installed"))
                .with_output(output.tail()))
        }
        (Status::Exited(0), ..) => answer.map_err(|problem| {
            // The problem may quote the answer, so it counts as the program's output.
            Error::new(format!("{what} gave an answer that is not valid"))
                .with_output(format!("{problem}\n{}", output.tail()).trim_end())
        }),
        _ => Err(Error::command(what, output)),
    };
    (remarks, result)
}

/// Null counts as not given, and no output as an empty answer.
fn split(output: &Output) -> Result<(ScriptRemarks, Value), String> {
    if output.stdout_truncated {
        return Err("it is longer than the limit".into());
    }
    let answer: Map<String, Value> = match output.stdout.trim_ascii() {
        [] => Map::new(),
        text => serde_json::from_slice(text).map_err(|e| format!("it is no JSON object: {e}"))?,
    };
    let given = answer.into_iter().filter(|(_, value)| !value.is_null());
    let (remarks, rest): (Map<_, _>, Map<_, _>) =
        given.partition(|(key, _)| REMARK_KEYS.contains(&key.as_str()));
    Ok((serde_json::from_value(remarks.into()).map_err(|e| e.to_string())?, rest.into()))
}
