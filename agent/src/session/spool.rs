//! Delivers reports in the order of their runs, and keeps those that must wait in `STATE/spool`.

use std::path::{Path, PathBuf};

use cm_api::{Code, MAX_REPORT_KIB};
use cm_catalog::Report;
use cm_client::Client;
use cm_system::fs;
use jiff::Timestamp;

use super::{Failure, Result};

/// Beyond either limit, the oldest reports are dropped.
const MAX_REPORTS: usize = 500;
const MAX_BYTES: u64 = 32 << 20;

pub struct Spool {
    dir: PathBuf,
}

/// A file named `SEQUENCE-MILLISECONDS.json`, which holds a report.
#[derive(PartialEq, Eq, PartialOrd, Ord)]
struct SpooledReport {
    /// The number that orders reports, whatever the clock did.
    sequence: u64,
    ended_ms: i64,
    bytes: u64,
    path: PathBuf,
}

impl Spool {
    pub fn of(state_dir: &Path) -> Self {
        Self { dir: state_dir.join("spool") }
    }

    pub fn count(&self) -> usize {
        self.waiting().len()
    }

    /// Sends what waits and then `report`. Gives the reasons for which old reports were dropped.
    pub fn deliver(&self, report: &Report, client: &Client) -> Result<Vec<String>> {
        let waiting = self.waiting();
        let mut dropped = Vec::new();
        for (entry, age_ms) in waiting.iter().zip(ages(&waiting, Timestamp::now())) {
            let Some(body) = fs::read(&entry.path)? else { continue };
            match send(body, age_ms, client) {
                Err(failure)
                    if matches!(failure.code(), Some(Code::BadRequest | Code::TooLarge)) =>
                {
                    dropped.push(format!(
                        "dropped {}: {}",
                        entry.path.display(),
                        failure.summary()
                    ));
                }
                other => other?,
            }
            fs::remove(&entry.path)?;
        }
        send(encode(report)?, 0, client).map(|()| dropped)
    }

    pub fn keep(&self, report: &Report) -> Result<()> {
        let (body, waiting) = (encode(report)?, self.waiting());
        let mut bytes = body.len() as u64;
        for (newer, old) in waiting.iter().rev().enumerate() {
            bytes += old.bytes;
            if newer + 1 >= MAX_REPORTS || bytes > MAX_BYTES {
                fs::remove(&old.path)?;
            }
        }
        let sequence = waiting.last().map_or(1, |last| last.sequence.saturating_add(1));
        let name = format!("{sequence:08}-{}.json", Timestamp::now().as_millisecond());
        fs::private_dir(&self.dir)?;
        Ok(fs::write(self.dir.join(name), body, 0o600)?)
    }

    /// The reports that wait, oldest first.
    fn waiting(&self) -> Vec<SpooledReport> {
        let parse = |entry: std::fs::DirEntry| {
            let name = entry.file_name().into_string().ok()?;
            let (sequence, ended) = name.strip_suffix(".json")?.split_once('-')?;
            Some(SpooledReport {
                sequence: sequence.parse().ok()?,
                ended_ms: ended.parse().ok()?,
                bytes: entry.metadata().ok()?.len(),
                path: entry.path(),
            })
        };
        let entries = std::fs::read_dir(&self.dir).into_iter().flatten().flatten();
        let mut waiting: Vec<_> = entries.filter_map(parse).collect();
        waiting.sort();
        waiting
    }
}

/// The reports' ages in milliseconds. Each is older than the next, even if the clock was set back
/// between them.
fn ages(waiting: &[SpooledReport], now: Timestamp) -> Vec<i64> {
    let newest_first = waiting.iter().rev().scan(0, |newer: &mut i64, entry| {
        *newer = now.as_millisecond().saturating_sub(entry.ended_ms).max(newer.saturating_add(1));
        Some(*newer)
    });
    let mut ages: Vec<_> = newest_first.collect();
    ages.reverse();
    ages
}

fn send(body: Vec<u8>, age_ms: i64, client: &Client) -> Result<()> {
    client.post_bytes(&format!("/v1/reports?age_ms={age_ms}"), body)?;
    Ok(())
}

/// A report that is too large loses its last events, and keeps its status and counts.
fn encode(report: &Report) -> Result<Vec<u8>> {
    let body = serde_json::to_vec(report).map_err(|error| Failure::new(error.to_string()))?;
    if body.len() <= MAX_REPORT_KIB * 1024 || report.events.is_empty() {
        return Ok(body);
    }
    let mut shorter = report.clone();
    let left_out = shorter.events.split_off(report.events.len() / 2).len();
    shorter.warnings.push(format!("{left_out} events are left out, as the report was too large"));
    encode(&shorter)
}

#[cfg(test)]
mod tests {
    use cm_catalog::report::{Event, Outcome};

    use super::*;

    fn report(id: usize, events: usize) -> Report {
        let mut report = Report::new(id.to_string(), Timestamp::UNIX_EPOCH, false);
        for _ in 0..events {
            report.record(Event {
                resource: "Exec[x]".into(),
                outcome: Outcome::Failed,
                changes: Vec::new(),
                diff: None,
                message: Some("x".repeat(1 << 20)),
                position: String::new(),
                origins: Vec::new(),
            });
        }
        report
    }

    #[test]
    fn the_spool_drops_its_oldest_beyond_either_cap() {
        let state = tempfile::tempdir().unwrap();
        let spool = Spool::of(state.path());
        std::fs::create_dir(&spool.dir).unwrap();
        for sequence in 1..=MAX_REPORTS {
            std::fs::write(spool.dir.join(format!("{sequence}-0.json")), "{}").unwrap();
        }
        spool.keep(&report(0, 0)).unwrap();
        let sequences = || spool.waiting().iter().map(|w| w.sequence).collect::<Vec<_>>();
        assert_eq!(sequences(), Vec::from_iter(2..=501));

        let large = std::fs::File::create(spool.dir.join("499-0.json")).unwrap();
        large.set_len(MAX_BYTES).unwrap();
        spool.keep(&report(0, 0)).unwrap();
        assert_eq!(sequences(), [500, 501, 502]);
    }

    #[test]
    fn a_huge_report_is_cut_to_what_the_server_takes() {
        let sent: Report = serde_json::from_slice(&encode(&report(1, 17)).unwrap()).unwrap();
        assert_eq!((sent.counts.failed, sent.events.len()), (17, 8));
        assert!(sent.warnings[0].starts_with("9 events are left out"));
    }

    #[test]
    fn spooled_reports_keep_their_order_when_the_clock_goes_back() {
        let waiting = [1000, 9000, 3000, 8000].map(|ended_ms| SpooledReport {
            sequence: 0,
            ended_ms,
            bytes: 0,
            path: PathBuf::new(),
        });
        let now = Timestamp::from_millisecond(5000).unwrap();
        assert_eq!(ages(&waiting, now), [4000, 2001, 2000, 1]);
    }
}
