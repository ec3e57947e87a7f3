//! A type that a module ships as a program. The program observes and applies; cm compares, so a
//! noop run and a real one cannot disagree.

mod plan;
mod protocol;

use std::time::Duration;

use cm_catalog::report::Step;
use cm_catalog::types::Script;
use cm_system::command::{Command, Output};
use serde::de::DeserializeOwned;

use self::plan::{Plan, plan};
use self::protocol::{Done, Instructions, Observed, Request};
use crate::change::Applied;
use crate::converge::{Converge, Declared};
use crate::error::{Error, Result};
use crate::host::{Reader, SimulatedHost, Writer};

const ANSWER_BYTES: usize = 4 << 20;

impl Converge for Script {
    type State = Observed;
    type Change = Plan;

    const REFRESHES: bool = true;

    fn observe(&self, it: &Declared, host: &Reader) -> Result<Observed> {
        let output = host.query(command(self, it, None, host)?).map_err(not_started)?;
        read_answer("observe", &output, host)
    }

    fn diff(&self, it: &Declared, found: Observed) -> Result<Option<Plan>> {
        plan(self, found, it.refresh.as_ref())
    }

    fn apply(&self, it: &Declared, change: &Plan, host: &mut Writer) -> Result<Applied> {
        let command = command(self, it, Some(&change.order), host)?;
        // There is no telling how far a program got before it failed.
        host.touched();
        let output = host.run(command).map_err(not_started)?;
        if let Some(why) = read_answer::<Done>("apply", &output, host)?.pending {
            return Ok(Applied::Pending(why));
        }
        // A type that never converges would otherwise restart its subscribers on every run.
        let found = self.observe(it, host).map_err(|error| error.context("after its `apply`"))?;
        let Some(left) = plan(self, found, None)? else { return Ok(Applied::Done) };
        let name = |step: &Step| format!("`{}`", step.what);
        Err(Error::new(format!(
            "its `apply` succeeded, but its `observe` still calls for {}",
            left.steps.iter().map(name).collect::<Vec<_>>().join(", ")
        )))
    }

    fn simulate(&self, _: &Declared, _: &Plan, host: &mut SimulatedHost) {
        host.anything();
    }

    fn recover(host: &mut Writer) -> Result<()> {
        host.drop_unused_programs()
    }
}

/// The command that calls the program: its `apply` if there is an `order`, and otherwise its
/// `observe`.
fn command(
    script: &Script,
    it: &Declared,
    order: Option<&Instructions>,
    host: &Reader,
) -> Result<Command> {
    let request = Request {
        protocol: script.program.protocol,
        r#type: script.name.as_str(),
        title: it.title,
        attributes: &script.values,
        order,
    };
    Ok(Command::new(host.content().program(&script.program.content)?)
        .arg(if order.is_some() { "apply" } else { "observe" })
        .stdin(serde_json::to_string(&request)? + "\n")
        .timeout(Duration::from_secs(script.program.timeout.into()))
        .output_limit(ANSWER_BYTES))
}

fn read_answer<T: DeserializeOwned>(call: &str, output: &Output, host: &Reader) -> Result<T> {
    let (remarks, answer) = protocol::read(call, output);
    remarks.message.into_iter().for_each(|message| host.messages.say(message));
    remarks.warnings.into_iter().for_each(|warning| host.messages.warn_of_resource(warning));
    answer
}

/// The program itself is there, so what the kernel did not find is its interpreter.
fn not_started(error: Error) -> Error {
    if error.is_missing() {
        return Error::missing("the interpreter in its program's `#!` line is not installed");
    }
    error
}
