//! Reads a crontab: its jobs, and the names above them.

use std::collections::BTreeSet;

use cm_catalog::types::CronSetting;

use crate::host::shared::{Index, Key, LineId, Lines};
use crate::types::entries::{shown, words};

pub const MARK: &str = "# cm: ";
pub const PUPPETS_MARK: &str = "# Puppet Name: ";
/// Other programs name their jobs with these, so a job below one is not the job of a name above.
const FOREIGN_MARKS: [&str; 3] = ["#Ansible: ", "# Chef Name: ", "# SALT_CRON_IDENTIFIER:"];

#[derive(Debug, Clone, Default, PartialEq)]
pub struct CronJob<'a> {
    /// Five fields, or one that starts with `@`.
    pub schedule: Vec<&'a [u8]>,
    pub command: &'a [u8],
}

impl<'a> CronJob<'a> {
    fn parse(line: &'a [u8]) -> Option<Self> {
        // Cronie takes a `-` in front of a job that is not to be logged.
        let count = match line.trim_ascii_start() {
            [b'@', ..] | [b'-', b'@', ..] => 1,
            [b'0'..=b'9' | b'*' | b'~', ..] | [b'-', b'0'..=b'9' | b'*', ..] => 5,
            _ => return None,
        };
        let mut words = words(line);
        let schedule = words.by_ref().take(count).map(|word| &line[word]).collect();
        let command = &line[words.next()?.start..];
        // A CR at the end stays, since cron passes it to the shell.
        let end = command.iter().rposition(|byte| !b" \t".contains(byte))?;
        Some(Self { schedule, command: &command[..=end] })
    }

    pub fn to_line(&self) -> Vec<u8> {
        [&self.schedule.join(&b' '), self.command].join(&b' ')
    }

    /// The schedule in one spelling, so that `03` is `3`, `5,2` is `2,5` and `@daily` is `0 0 * * *`.
    pub fn times(&self) -> String {
        let spelled = shown(&self.schedule.join(&b' ')).to_ascii_lowercase();
        let fields = match &*spelled {
            "@hourly" => "0 * * * *",
            "@daily" | "@midnight" => "0 0 * * *",
            "@weekly" => "0 0 * * 0",
            "@monthly" => "0 0 1 * *",
            "@yearly" | "@annually" => "0 0 1 1 *",
            other => other,
        };
        let field = |(at, list): (usize, &str)| {
            let items: BTreeSet<String> = list.split(',').map(|item| time_item(at, item)).collect();
            Vec::from_iter(items).join(",")
        };
        Vec::from_iter(fields.split(' ').enumerate().map(field)).join(" ")
    }

    pub fn program(&self) -> Option<&'a [u8]> {
        words(self.command).next().map(|word| &self.command[word])
    }

    /// Whether its command has `name` in it, and not just as a part of a word.
    pub fn mentions(&self, name: &str) -> bool {
        let spaced = |text: &str| {
            let words = text.split(|it: char| !it.is_alphanumeric()).filter(|it| !it.is_empty());
            format!(" {} ", Vec::from_iter(words).join(" ").to_lowercase())
        };
        spaced(&shown(self.command)).contains(&spaced(name))
    }

    fn key(&self) -> Key {
        Key::of((self.times(), self.command))
    }
}

/// One item of the time field at this position, without leading zeros or a name for a number.
fn time_item(position: usize, item: &str) -> String {
    let names = match position {
        3 => "- jan feb mar apr may jun jul aug sep oct nov dec",
        4 if item == "7" => return "0".into(),
        4 => "sun mon tue wed thu fri sat",
        _ => "",
    };
    let plain = |part: &str| {
        let word = part.trim_end_matches(['-', '/']);
        let number = word.parse().ok().or(names.split(' ').position(|name| name == word));
        number.map_or(part.to_owned(), |number| format!("{number}{}", &part[word.len()..]))
    };
    item.split_inclusive(['-', '/']).map(plain).collect()
}

enum Kind<'a> {
    Name(&'a [u8]),
    ForeignName,
    Job(CronJob<'a>),
    Setting,
    Blank,
    /// A job that somebody has commented out.
    DisabledJob,
    Comment,
}

fn kind(line: &[u8]) -> Kind<'_> {
    let text = line.trim_ascii();
    let after = |mark: &str| text.strip_prefix(mark.as_bytes());
    if let Some(name) = after(MARK).or_else(|| after(PUPPETS_MARK)) {
        Kind::Name(name)
    } else if FOREIGN_MARKS.into_iter().any(|mark| after(mark).is_some()) {
        Kind::ForeignName
    } else if let Some(job) = CronJob::parse(line) {
        Kind::Job(job)
    } else if CronSetting::is_one(&shown(text)) {
        Kind::Setting
    } else if text.is_empty() {
        Kind::Blank
    } else if is_disabled_job(text) {
        Kind::DisabledJob
    } else {
        Kind::Comment
    }
}

/// A comment such as `# 3 tries, and then it gives up` has no hour where a job has one.
fn is_disabled_job(comment: &[u8]) -> bool {
    let start = comment.iter().take_while(|byte| **byte == b'#').count();
    let is_time = |field: &&[u8]| field.iter().all(|byte| b"0123456789*/,-~".contains(byte));
    CronJob::parse(&comment[start..])
        .is_some_and(|job| job.schedule.len() == 1 || job.schedule[..3].iter().all(is_time))
}

/// What lies between a name and the next job, from the least to the most doubt that it is the
/// name's job.
#[derive(Debug, Clone, Copy, PartialEq, PartialOrd)]
pub enum Gap {
    /// Nothing but settings.
    Close,
    Comment,
    Blank,
    /// A job that is commented out, or a comment that opens a new paragraph.
    Apart,
}

/// A name, and what follows it up to the next job or name.
pub struct Block<'a> {
    pub name: LineId,
    /// The settings below the name, each with the gap between the name and it.
    pub settings: Vec<(LineId, Gap)>,
    pub next_job: Option<(LineId, CronJob<'a>, Gap)>,
}

impl<'a> Block<'a> {
    fn below(lines: &'a Lines, name: LineId) -> Self {
        let (mut block, mut gap) =
            (Self { name, settings: Vec::new(), next_job: None }, Gap::Close);
        for line in lines.below(name) {
            match kind(lines.text(line)) {
                Kind::Name(_) | Kind::ForeignName => break,
                Kind::Job(job) => {
                    block.next_job = Some((line, job, gap));
                    break;
                }
                Kind::Setting => block.settings.push((line, gap)),
                Kind::Comment if gap == Gap::Close => gap = Gap::Comment,
                Kind::Blank if gap <= Gap::Comment => gap = Gap::Blank,
                Kind::Comment if gap == Gap::Blank => gap = Gap::Apart,
                Kind::DisabledJob => gap = Gap::Apart,
                Kind::Blank | Kind::Comment => {}
            }
        }
        block
    }
}

/// The blocks that have this name.
pub fn named<'a>(lines: &'a Lines, name: &str) -> Vec<Block<'a>> {
    let name = name.as_bytes();
    let has_name = |line: &LineId| matches!(kind(lines.text(*line)), Kind::Name(it) if it == name);
    let found = lines.find::<Entries>(Key::of(name)).into_iter().filter(has_name);
    found.map(|line| Block::below(lines, line)).collect()
}

pub fn has_job_below(lines: &Lines, line: LineId) -> bool {
    lines.below(line).any(|line| matches!(kind(lines.text(line)), Kind::Job(_)))
}

/// The jobs without a name that run the same command at the same times.
pub fn twins(lines: &Lines, job: &CronJob) -> Vec<LineId> {
    let is_twin = |other: CronJob| (other.times(), other.command) == (job.times(), job.command);
    let mut found = lines.find::<Entries>(job.key());
    found.retain(|line| unnamed_job(lines, *line).is_some_and(is_twin));
    found
}

fn unnamed_job(lines: &Lines, line: LineId) -> Option<CronJob<'_>> {
    let Kind::Job(job) = kind(lines.text(line)) else { return None };
    let mut above = lines.above(line).map(|line| kind(lines.text(line)));
    let nearest = above.find(|kind| !matches!(kind, Kind::Setting | Kind::Comment));
    if matches!(nearest, Some(Kind::Name(_))) { None } else { Some(job) }
}

/// Finds a name's line by the name, and a job without a name by its times and command.
struct Entries;

impl Index for Entries {
    fn keys(lines: &Lines, line: LineId) -> Vec<Key> {
        match kind(lines.text(line)) {
            Kind::Name(name) => vec![Key::of(name)],
            _ => unnamed_job(lines, line).iter().map(CronJob::key).collect(),
        }
    }
}
