use std::ops::RangeInclusive;
use std::sync::Arc;

use super::{AccountName, Implied, Kind, Presence, ResourceType};
use crate::attribute::{Line, List, attributes, checked_text, keywords};

attributes! {
    /// A job in a user's crontab, under the line `# cm: TITLE`. A job that Puppet named so, or an
    /// identical unnamed one, is taken over. A time field that is not given is `*` in a new job,
    /// and stays as it is in an existing one. Comments and blank lines may stand between the name
    /// and the job. After a job that is commented out, or a new paragraph, only the same command
    /// counts as the name's job.
    pub struct Cron {
        /// Whether the job exists. Defaults to `present`.
        ensure: Presence,
        /// The job's name, when the title is only a name for edges.
        name: Line,
        /// What to run, as text for the shell. Cron reads a `%` as a line break: write `\%`.
        command: Line,
        /// The user whose crontab has the job. Defaults to `root`. After a change, runs warn for as
        /// long as the job is in the old crontab too.
        user: AccountName,
        /// The minutes at which it runs.
        minute: List<Minutes>,
        /// The hours in which it runs.
        hour: List<Hours>,
        /// The days of the month on which it runs.
        monthday: List<MonthDays>,
        /// The months in which it runs.
        month: List<Months>,
        /// The days of the week on which it runs; 0 and 7 are Sunday.
        weekday: List<WeekDays>,
        /// A schedule by name, instead of the five fields.
        special: CronSpecial,
        /// Settings that are written above the job. Cron keeps them for the jobs below it too.
        environment: List<CronSetting>,
        /// `puppet` writes the line above the job as `# Puppet Name: TITLE`, so that Puppet knows the
        /// job too. Defaults to `cm`.
        marker: CronMarker,
    }
}

keywords! {
    pub enum CronSpecial {
        Reboot = "reboot",
        Hourly = "hourly",
        Daily = "daily" | "midnight",
        Weekly = "weekly",
        Monthly = "monthly",
        Yearly = "yearly" | "annually",
    }
}

keywords! {
    pub enum CronMarker {
        Cm = "cm",
        Puppet = "puppet",
    }
}

checked_text! {
    Minutes: "minutes from 0 to 59, as in `5`, `0-30` or `*/15`", |text| is_field(text, 0..=59, "");
    Hours: "hours from 0 to 23, as in `4`, `9-17` or `*/2`", |text| is_field(text, 0..=23, "");
    MonthDays: "days from 1 to 31, as in `1`, `1-7` or `*`", |text| is_field(text, 1..=31, "");
    Months: "months from 1 to 12, as in `1`, `jan` or `*/3`",
        |text| is_field(text, 1..=12, "jan feb mar apr may jun jul aug sep oct nov dec");
    WeekDays: "days from 0 to 7, as in `0`, `mon` or `1-5`",
        |text| is_field(text, 0..=7, "sun mon tue wed thu fri sat");
    CronSetting: "`NAME=value`", CronSetting::is_one;
}

fn is_field(field: &str, numbers: RangeInclusive<u8>, names: &str) -> bool {
    let number = |text: &str| text.parse::<u8>().ok().filter(|_| !text.starts_with('+'));
    let is_value = |text: &str| {
        number(text).is_some_and(|number| numbers.contains(&number))
            || names.split_whitespace().any(|name| name.eq_ignore_ascii_case(text))
    };
    let is_range = |text: &str| {
        text == "*" || text.split_once('-').is_some_and(|(from, to)| is_value(from) && is_value(to))
    };
    field.split(',').all(|item| match item.split_once('/') {
        Some((range, step)) => is_range(range) && number(step).is_some_and(|step| step > 0),
        None => is_range(item) || is_value(item),
    })
}

impl CronSetting {
    pub fn is_one(line: &str) -> bool {
        line.split_once('=').is_some_and(|(name, _)| {
            name.starts_with(|c: char| c.is_ascii_alphabetic() || c == '_')
                && name.trim_end().bytes().all(|b| b.is_ascii_alphanumeric() || b == b'_')
        })
    }
}

impl Cron {
    pub fn user(&self) -> &str {
        self.user.as_deref().unwrap_or("root")
    }

    /// The five time fields, in the order of a crontab.
    pub fn fields(&self) -> [Option<String>; 5] {
        fn joined(list: &Option<List<impl ToString>>) -> Option<String> {
            Some(list.as_ref()?.iter().map(ToString::to_string).collect::<Vec<_>>().join(","))
        }
        let Self { minute, hour, monthday, month, weekday, .. } = self;
        [joined(minute), joined(hour), joined(monthday), joined(month), joined(weekday)]
    }
}

impl ResourceType for Cron {
    const NAMED_BY: Option<&'static str> = Some("name");

    fn title(written: &Arc<str>) -> Result<Arc<str>, String> {
        match written.trim() {
            name if name.is_empty() || name.contains(char::is_control) => {
                Err("its name must be one line of text".into())
            }
            name => Ok(name.into()),
        }
    }

    fn check(&self, _title: &str) -> Result<(), String> {
        let fields = self.fields();
        let problem = if !self.is_absent()
            && self.command.as_deref().is_none_or(|text| text.trim().is_empty())
        {
            "it needs a `command`"
        } else if self.special.is_some() && fields.iter().any(Option::is_some) {
            "give `special` or time fields, not both"
        } else if fields.iter().flatten().any(String::is_empty) {
            "a time field cannot be an empty list: `*` means every time"
        } else {
            return Ok(());
        };
        Err(problem.into())
    }

    fn implied(&self, _title: &Arc<str>, edges: &mut Vec<Implied>) {
        edges.push(Implied::Resource(Kind::User, self.user().into()));
        edges.extend(["cron", "cronie"].map(|name| Implied::Resource(Kind::Package, name.into())));
    }

    fn is_absent(&self) -> bool {
        self.ensure == Some(Presence::Absent)
    }
}

#[cfg(test)]
mod tests {
    #[test]
    fn a_time_field_is_what_cron_can_read() {
        let is_valid = |field: &str| super::is_field(field, 0..=7, "sun mon");
        for field in ["0", "07", "*", "*/2", "1-5", "1-5/2", "Mon,3", "sun-mon"] {
            assert!(is_valid(field), "{field}");
        }
        for field in ["", "8", "+1", "1/2", "*/0", "1,", "1 2", "1-", "tue", "*-1"] {
            assert!(!is_valid(field), "{field}");
        }
    }
}
