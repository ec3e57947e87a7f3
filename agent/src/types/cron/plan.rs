//! Decides how a crontab has to change for one job. Nothing here touches the host.

use cm_catalog::report::Step;
use cm_catalog::types::{Cron, CronMarker, ResourceType};

use super::crontab::{self, Block, CronJob, Gap, MARK, PUPPETS_MARK};
use crate::change::Sign;
use crate::error::{Error, Result};
use crate::host::shared::{Edit, LineId, Lines, Position};
use crate::types::entries::{Plan, differing_bytes, duplicates, shown};

/// The lines of one copy of the job. A name may have lost its job, and a job may have no name yet.
struct Found<'a> {
    name: Option<LineId>,
    settings: Vec<LineId>,
    job: Option<(LineId, CronJob<'a>)>,
}

impl Found<'_> {
    fn remove(&self, edit: &mut Edit) {
        let job = self.job.as_ref().map(|(line, _)| line);
        self.name.iter().chain(&self.settings).chain(job).for_each(|line| edit.remove(*line));
    }
}

/// The declared parts of a job.
struct Wanted<'a> {
    name: &'a str,
    special: Option<String>,
    fields: [Option<String>; 5],
    command: Option<&'a [u8]>,
}

impl Wanted<'_> {
    /// The declared job, with the time fields that are not declared taken from `old`.
    fn job<'a>(&'a self, old: &CronJob<'a>) -> CronJob<'a> {
        let kept =
            |at: usize| if old.schedule.len() == 5 { old.schedule.get(at).copied() } else { None };
        let field = |(at, given): (usize, &'a Option<String>)| {
            given.as_deref().map(str::as_bytes).or(kept(at)).unwrap_or(b"*")
        };
        let schedule = match &self.special {
            Some(special) => vec![special.as_bytes()],
            None if old.schedule.len() == 1 && self.fields.iter().all(Option::is_none) => {
                old.schedule.clone()
            }
            None => self.fields.iter().enumerate().map(field).collect(),
        };
        CronJob { schedule, command: self.command.unwrap_or_default() }
    }

    /// Whether a job that comes after the name is the name's own. Somebody may have deleted the own
    /// one and left its name, so a job that does not follow directly has to resemble it.
    fn owns(&self, job: &CronJob, gap: Gap) -> Result<bool> {
        let new = self.job(job);
        match gap {
            Gap::Close => Ok(true),
            Gap::Apart => Ok(self.command == Some(job.command)),
            _ if self.command == Some(job.command) || job.mentions(self.name) => Ok(true),
            _ if (new.program(), new.times()) == (job.program(), job.times()) => Ok(true),
            // A job that is to go needs no `command`, so there is nothing to compare.
            Gap::Comment if self.command.is_none() => Ok(true),
            Gap::Comment | Gap::Blank => Err(Error::new(format!(
                "in the crontab, its name stands apart from the next job, at `{}`, which may be \
                 another: move the name directly above that if it is this job, and otherwise \
                 remove the name",
                shown(&job.schedule.join(&b' '))
            ))),
        }
    }

    fn found_in<'a>(&self, block: Block<'a>) -> Result<Found<'a>> {
        let (job, reach) = match block.next_job {
            Some((line, job, gap)) if self.owns(&job, gap)? => (Some((line, job)), gap),
            _ => (None, Gap::Comment),
        };
        // A setting that stands apart from the name is meant for the whole crontab below it.
        let reach = if reach == Gap::Blank { reach } else { Gap::Comment };
        let settings = block.settings.into_iter().filter(|(_, gap)| *gap <= reach);
        Ok(Found { name: Some(block.name), settings: settings.map(|it| it.0).collect(), job })
    }
}

pub fn plan(cron: &Cron, name: &str, lines: &Lines) -> Result<Option<Plan>> {
    let wanted = Wanted {
        name,
        special: cron.special.map(|special| format!("@{special}")),
        fields: cron.fields(),
        command: cron.command.as_deref().map(|command| command.trim().as_bytes()),
    };
    let fresh = wanted.job(&CronJob::default());
    let blocks = crontab::named(lines, name).into_iter();
    let mut found = blocks.map(|block| wanted.found_in(block)).collect::<Result<Vec<_>>>()?;
    if found.iter().all(|copy| copy.job.is_none()) {
        let twin =
            |line| Found { name: None, settings: Vec::new(), job: Some((line, fresh.clone())) };
        found.extend(crontab::twins(lines, &fresh).into_iter().map(twin));
    }
    found.sort_by_key(|copy| copy.job.is_none());

    let mut edit = Edit::default();
    if cron.is_absent() {
        found.iter().for_each(|copy| copy.remove(&mut edit));
        return Ok(Plan::new(Sign::Remove, [Step::action("remove")], edit));
    }
    let marker = if cron.marker == Some(CronMarker::Puppet) { PUPPETS_MARK } else { MARK };
    let mark = format!("{marker}{name}");
    let settings: Option<Vec<Vec<u8>>> =
        cron.environment.as_ref().map(|all| all.iter().map(|it| setting(it.as_bytes())).collect());
    let added = [
        Step::set("add", shown(&fresh.schedule.join(&b' '))),
        Step::set("command", shown(fresh.command)),
    ];
    let Some((old, copies)) = found.split_first() else {
        edit.insert(Position::End, mark);
        settings.into_iter().flatten().for_each(|setting| edit.insert(Position::End, setting));
        edit.insert(Position::End, fresh.to_line());
        return Ok(Plan::new(Sign::Create, added, edit));
    };

    let old_settings: Vec<_> = old.settings.iter().map(|it| setting(lines.text(*it))).collect();
    let settings = settings.filter(|settings| *settings != old_settings);
    let mut steps = Vec::new();
    match (&old.job, old.name) {
        (Some((line, job)), _) => {
            if old.name.is_none() {
                edit.insert(Position::Before(*line), mark.clone());
                steps.push(Step::action("adopt"));
            }
            let new = wanted.job(job);
            let mut changes = Vec::new();
            if job.times() != new.times() {
                let [from, to] = [job, &new].map(|job| job.schedule.join(&b' '));
                changes.extend(differing_bytes("schedule", &from, &to));
            }
            // Old values are not shown: they may hold a secret that the catalog no longer has.
            if job.command != new.command {
                changes.push(Step::set("command", shown(new.command)));
            }
            if !changes.is_empty() {
                edit.replace(*line, new.to_line());
            }
            steps.extend(changes);
        }
        (None, Some(name)) => {
            // New settings go directly below the name, so the job can only follow kept ones.
            let last =
                if settings.is_none() { old.settings.last().unwrap_or(&name) } else { &name };
            edit.insert(Position::After(*last), fresh.to_line());
            steps.extend(added);
        }
        (None, None) => {}
    }
    if let Some(settings) = settings {
        old.settings.iter().for_each(|line| edit.remove(*line));
        match (old.name, &old.job) {
            (Some(name), _) => {
                settings.into_iter().rev().for_each(|it| edit.insert(Position::After(name), it));
            }
            (None, Some((job, _))) => {
                settings.into_iter().for_each(|it| edit.insert(Position::Before(*job), it));
            }
            (None, None) => {}
        }
        let below = old.job.as_ref().map(|(line, _)| *line).or(old.name);
        let has_jobs_below = below.is_some_and(|line| crontab::has_job_below(lines, line));
        let note = if has_jobs_below {
            Some("cron applies it to the jobs below too".to_owned())
        } else {
            None
        };
        steps.push(Step { note, ..Step::action("environment") });
    }
    copies.iter().for_each(|copy| copy.remove(&mut edit));
    steps.extend(duplicates(!copies.is_empty()));
    // A job that Puppet named keeps that name for as long as it needs no change.
    if let Some(name) = old.name
        && !edit.is_empty()
    {
        edit.replace(name, mark);
    }
    Ok(Plan::new(Sign::Update, steps, edit))
}

/// A setting as it is written. Debian's cron takes an empty value only in quotes.
fn setting(text: &[u8]) -> Vec<u8> {
    let text = text.trim_ascii();
    let is_empty =
        text.iter().position(|byte| *byte == b'=').is_some_and(|at| at + 1 == text.len());
    [text, if is_empty { b"\"\"" } else { b"" }].concat()
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;
    use crate::types::entries::testing::{converge, declared, seeded, used_file};

    fn edited(attributes: &str, before: &[u8]) -> Vec<u8> {
        let cron = declared(attributes);
        converge(Lines::parse_with_only_lf, before, |lines| plan(&cron, "a", lines).unwrap())
    }

    #[test]
    fn a_name_finds_its_own_job_and_no_other() {
        let (daily, absent) = ("command: job, special: daily", "ensure: absent");
        for (attributes, before, after) in [
            (daily, "# cm: a\n\n@midnight job\n", "# cm: a\n\n@midnight job\n"),
            (daily, "# cm: a\n# slow\n1 * * * * job\n", "# cm: a\n# slow\n@daily job\n"),
            (daily, "# cm: a\n\n@daily job --old\n", "# cm: a\n\n@daily job\n"),
            (daily, "# cm: a\n#@hourly job\n@weekly job\n", "# cm: a\n#@hourly job\n@daily job\n"),
            (
                daily,
                "# cm: a\nB=2\n#@daily job\n@daily b\n",
                "# cm: a\nB=2\n@daily job\n#@daily job\n@daily b\n",
            ),
            (daily, "# cm: a\n# cm: b\n@daily job\n", "# cm: a\n@daily job\n# cm: b\n@daily job\n"),
            (daily, "# cm: a\n@daily job\r\n", "# cm: a\n@daily job\n"),
            (daily, "@daily  job\n@daily job\n", "# cm: a\n@daily  job\n"),
            ("command: job, minute: 5", "05 * * * * job\n", "# cm: a\n05 * * * * job\n"),
            (daily, "0 00 * * * job\n", "# cm: a\n0 00 * * * job\n"),
            (
                "command: job, hour: [2, 5], month: 1-3, weekday: 0",
                "* 5,02 * Jan-mar 7 job\n",
                "# cm: a\n* 5,02 * Jan-mar 7 job\n",
            ),
            ("command: job, environment: MAILTO=", "", "# cm: a\nMAILTO=\"\"\n* * * * * job\n"),
            (
                absent,
                "# Puppet Name: a\n# 3 tries, and then it gives up\nB=1\n@daily job\n",
                "# 3 tries, and then it gives up\n",
            ),
            (absent, "# cm: a\n\n@daily /bin/a.sh\n", "\n"),
            (absent, "# cm: a\n\n# mine\nB=1\n@daily b\n", "\n# mine\nB=1\n@daily b\n"),
            (absent, "# cm: a\n#Ansible: b\n@daily b\n", "#Ansible: b\n@daily b\n"),
            (absent, "# cm: a\n# 1 * * * * job\n@daily b\n", "# 1 * * * * job\n@daily b\n"),
        ] {
            assert_eq!(shown(&edited(attributes, before.as_bytes())), after, "{before}");
        }
    }

    #[test]
    fn a_job_that_may_be_somebody_elses_is_left_with_an_error() {
        for (attributes, crontab) in [
            ("command: job, special: daily", "# cm: a\n\n@daily theirs\n"),
            ("command: job, special: daily", "# cm: a\n# theirs\n@daily backup\n"),
            ("command: cd /x; job, special: daily", "# cm: a\n\n@weekly cd /y; theirs\n"),
            ("ensure: absent", "# cm: a\n\n@daily backup\n"),
        ] {
            let lines = Lines::parse_with_only_lf(crontab.as_bytes());
            let error = plan(&declared(attributes), "a", &lines).unwrap_err();
            assert!(error.to_string().contains("may be another"), "{crontab}");
        }
    }

    #[test]
    fn a_setting_that_reaches_other_jobs_says_so() {
        let cron = declared("command: job, special: daily, environment: MAILTO=ops");
        for (below, is_said) in [("@daily theirs\n", true), ("# the end\n", false)] {
            let lines = Lines::parse_with_only_lf(format!("@daily job\n{below}").as_bytes());
            let steps = plan(&cron, "a", &lines).unwrap().unwrap().steps;
            assert_eq!(steps.iter().any(|it| it.to_string().contains("jobs below")), is_said);
        }
    }

    proptest! {
        #![proptest_config(seeded())]

        #[test]
        fn the_crontab_editor_keeps_every_byte_that_is_not_its_own(
            file in used_file(
                &[b"# cm: a\n1 * * * * job", b"# Puppet Name: a\nOWN=\xe9\n@daily  job \xe9"],
                &[b"# cm: ab\n2 * * * * b \xe9", b"MAILTO=caf\xe9", b" @daily\tb", b"#1 * * * * job"],
            ),
            attributes in "command: job(, minute: 1)?(, environment: OWN=1)?(, ensure: absent)?",
        ) {
            let is_own = |line: &[u8]| {
                let line = shown(line);
                ["# cm: a", "# Puppet Name: a"].contains(&&*line)
                    || line.starts_with("OWN=")
                    || !line.starts_with('#') && line.contains(" job")
            };
            let own = file.assert_kept(&edited(&attributes, &file.bytes), is_own);
            let jobs = own.iter().filter(|line| line.ends_with(b" job")).count();
            prop_assert_eq!(own.is_empty(), attributes.contains("absent"));
            prop_assert_eq!(jobs, usize::from(!own.is_empty()));
        }
    }
}
