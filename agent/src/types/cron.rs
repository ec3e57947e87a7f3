//! `cron`: one job of a user's crontab, read and installed through the `crontab` program.

use std::cell::RefCell;
use std::collections::HashMap;
use std::fmt;

use cm_catalog::report::Step;
use cm_catalog::types::{Cron, CronSetting, ResourceType};
use cm_system::command::Command;

use super::accounts::Accounts;
use super::entries::{self, differing};
use crate::engine::{Applied, Change, Converge, Declared, Description, Sign};
use crate::host::{Error, Reader, Result, Writer};

const MARK: &str = "# cm: ";
const PUPPETS_MARK: &str = "# Puppet Name: ";

/// Each user's, as listed since anything last ran.
#[derive(Default)]
struct Crontabs(RefCell<HashMap<String, Vec<u8>>>);

#[derive(Debug, Default, Clone, PartialEq)]
struct Job {
    environment: Vec<String>,
    /// Five fields, or one that starts with `@`.
    schedule: Vec<String>,
    command: String,
}

impl Job {
    fn parse(line: &str) -> Option<Self> {
        if !line.starts_with(|c: char| c.is_ascii_digit() || c == '*' || c == '@') {
            return None;
        }
        let (mut schedule, mut rest) = (Vec::new(), line);
        for _ in 0..if line.starts_with('@') { 1 } else { 5 } {
            let (field, tail) = rest.split_once([' ', '\t'])?;
            schedule.push(field.to_owned());
            rest = tail.trim_start();
        }
        Some(Self { environment: Vec::new(), schedule, command: rest.to_owned() })
    }

    /// The declared job, with what is not declared taken from `old`.
    fn declared(cron: &Cron, old: &Self) -> Self {
        let fields = cron.fields();
        let kept =
            |index: usize| old.schedule.get(index).filter(|_| old.schedule.len() == 5).cloned();
        let schedule = match cron.special {
            Some(special) => vec![format!("@{special}")],
            None if old.schedule.len() == 1 && fields.iter().all(Option::is_none) => {
                old.schedule.clone()
            }
            None => (0..).zip(fields).map(|(i, it)| it.or(kept(i)).unwrap_or("*".into())).collect(),
        };
        let environment =
            cron.environment.as_ref().map(|all| all.iter().map(|it| it.trim().into()).collect());
        Self {
            environment: environment.unwrap_or_else(|| old.environment.clone()),
            schedule,
            command: cron.command.as_deref().unwrap_or_default().trim().into(),
        }
    }
}

impl fmt::Display for Job {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.environment.iter().try_for_each(|setting| writeln!(f, "{setting}"))?;
        write!(f, "{} {}", self.schedule.join(" "), self.command)
    }
}

fn name_in(line: &str) -> Option<&str> {
    line.strip_prefix(MARK).or_else(|| line.strip_prefix(PUPPETS_MARK))
}

/// A job, the name above it, and the numbers of all their lines. A name may have lost its job.
#[derive(Default)]
struct Block {
    name: Option<String>,
    job: Job,
    lines: Vec<usize>,
}

fn blocks(crontab: &[u8]) -> Vec<Block> {
    let (mut blocks, mut open) = (Vec::new(), None::<Block>);
    for (index, line) in entries::lines(crontab).enumerate() {
        if let Some(job) = Job::parse(&line) {
            let Block { name, job: above, mut lines } = open.take().unwrap_or_default();
            lines.push(index);
            blocks.push(Block { name, job: Job { environment: above.environment, ..job }, lines });
        } else if let Some(block) = open.as_mut().filter(|_| CronSetting::is_one(&line)) {
            block.job.environment.push(line.into_owned());
            block.lines.push(index);
        } else {
            blocks.extend(open.take());
            open = name_in(&line).map(|name| Block {
                name: Some(name.into()),
                lines: vec![index],
                ..Block::default()
            });
        }
    }
    blocks.extend(open);
    blocks
}

pub struct NewCrontab {
    text: Vec<u8>,
    description: Description,
}

impl Change for NewCrontab {
    fn describe(&self) -> Description {
        self.description.clone()
    }
}

impl Converge for Cron {
    type State = Vec<u8>;
    type Change = NewCrontab;

    fn observe(&self, _: &Declared, host: &Reader) -> Result<Vec<u8>> {
        let (user, accounts) = (self.user(), Accounts::of(host));
        match accounts.user(user)? {
            None if self.is_absent() => return Ok(Vec::new()),
            None => return Err(Error::missing(format!("there is no user `{user}`: declare it"))),
            Some(_) => {}
        }
        let known = host.cached(|| Ok(Crontabs::default()))?;
        if let Some(crontab) = known.0.borrow().get(user) {
            return Ok(crontab.clone());
        }
        let crontab = match host.query(crontab(user).arg("-l")) {
            Err(error) if error.is_missing() && (self.is_absent() || host.is_uncertain()) => {
                return Ok(Vec::new());
            }
            Err(error) if error.is_missing() => {
                return Err(Error::missing(
                    "there is no `crontab` program: declare the package `cron` or `cronie`",
                ));
            }
            listed => match listed? {
                output if output.success() && !output.stdout_truncated => output.stdout,
                output if output.stderr.starts_with(b"no crontab for") => Vec::new(),
                _ if !accounts.user_is_real(user)? => Vec::new(),
                output => {
                    return Err(Error::new(format!("cannot list the crontab of `{user}`"))
                        .with_output(output.stderr_text().trim()));
                }
            },
        };
        known.0.borrow_mut().insert(user.into(), crontab.clone());
        Ok(crontab)
    }

    fn diff(&self, it: &Declared, crontab: Vec<u8>) -> Result<Option<NewCrontab>> {
        let fresh = Job::declared(self, &Job::default());
        let is_twin =
            |job: &Job| (&job.schedule, &job.command) == (&fresh.schedule, &fresh.command);
        let (mut found, others): (Vec<_>, Vec<_>) =
            blocks(&crontab).into_iter().partition(|block| block.name.as_deref() == Some(it.title));
        if found.is_empty() {
            found.extend(
                others.into_iter().filter(|block| block.name.is_none() && is_twin(&block.job)),
            );
        }
        let new = found.first().map_or(fresh.clone(), |old| Job::declared(self, &old.job));
        let (sign, steps) = match (found.first(), self.is_absent()) {
            (None, true) => return Ok(None),
            (Some(_), true) => (Sign::Remove, vec![Step::action("remove")]),
            (None, false) => (
                Sign::Create,
                vec![Step::set("add", new.schedule.join(" ")), Step::set("command", &new.command)],
            ),
            (Some(Block { name, job: old, .. }), false) => {
                // Old values are not shown: they may hold a secret that the catalog no longer has.
                let steps = [
                    name.is_none().then(|| Step::action("adopt")),
                    differing("schedule", old.schedule.join(" "), new.schedule.join(" ")),
                    (old.command != new.command).then(|| Step::set("command", &new.command)),
                    (old.environment != new.environment).then(|| Step::action("environment")),
                    entries::duplicates(&found),
                ];
                (Sign::Update, steps.into_iter().flatten().collect())
            }
        };
        let lines: Vec<usize> = found.into_iter().flat_map(|block| block.lines).collect();
        let block = (!self.is_absent()).then(|| format!("{MARK}{}\n{new}", it.title));
        let text = entries::splice(&crontab, &lines, block);
        Ok((!steps.is_empty())
            .then(|| NewCrontab { text, description: Description::new(sign, steps) }))
    }

    fn apply(&self, _: &Declared, change: &NewCrontab, host: &mut Writer) -> Result<Applied> {
        host.run_checked("crontab", crontab(self.user()).arg("-").stdin(change.text.clone()))?;
        Ok(Applied::Done)
    }
}

fn crontab(user: &str) -> Command {
    Command::new("crontab").args(["-u", user])
}

#[cfg(test)]
mod tests {
    #[test]
    fn a_name_whose_job_is_commented_out_does_not_take_the_next_job() {
        let crontab =
            b"A=1\n# cm: a\nB=2\n#1 * * * * a\n@daily  b  c\n# Puppet Name: d\nC=3\n1 2 3 4 5 d\n";
        let blocks =
            super::blocks(crontab).into_iter().map(|it| (it.name, it.job.command, it.lines));
        let block = |name: Option<&str>, command: &str, lines| {
            (name.map(Into::into), command.into(), lines)
        };
        assert_eq!(
            blocks.collect::<Vec<_>>(),
            [
                block(Some("a"), "", vec![1, 2]),
                block(None, "b  c", vec![4]),
                block(Some("d"), "d", vec![5, 6, 7])
            ]
        );
    }
}
