//! The last day's runs, as stacked columns.

use std::time::Duration;

use jiff::Timestamp;
use serde::Serialize;

use crate::store::{self, Store};

const COLUMNS: u32 = 48;
const COLUMN: Duration = Duration::from_secs(1800);
const LABEL_EVERY_SECONDS: i64 = 4 * 3600;
/// The kinds of run, from the bottom up. What is rare lies on the axis, where it is easiest to
/// compare.
const KINDS: [&str; 5] = ["failed", "pending", "changed", "noop", "unchanged"];
/// The least height of a piece, in percent. One failure among thousands of runs must still show.
const THINNEST: f64 = 1.5;

#[derive(Serialize)]
pub struct Chart {
    columns: Vec<Column>,
    totals: Vec<(&'static str, i64)>,
    /// The number of runs at the top of the scale.
    top: i64,
}

#[derive(Serialize)]
struct Column {
    start: String,
    is_labelled: bool,
    pieces: Vec<Piece>,
}

/// `y` and `height` are percentages, from the top.
#[derive(Serialize)]
struct Piece {
    kind: &'static str,
    runs: i64,
    y: f64,
    height: f64,
}

impl Chart {
    pub async fn of_last_day(store: &Store) -> store::Result<Self> {
        let now = Timestamp::now().as_second().unsigned_abs();
        let latest = Timestamp::UNIX_EPOCH + Duration::from_secs(now - now % COLUMN.as_secs());
        let mut counts = Vec::new();
        for start in (0..COLUMNS).rev().map(|back| latest - COLUMN * back) {
            let runs = store.run_counts(start, start + COLUMN).await?;
            counts.push((start, KINDS.map(|kind| runs.get(kind).copied().unwrap_or(0))));
        }
        let top = round_up(counts.iter().map(|(_, runs)| runs.iter().sum()).max().unwrap_or(0));
        let total = |index: usize| counts.iter().map(|(_, runs)| runs[index]).sum();
        Ok(Self {
            totals: KINDS.into_iter().enumerate().map(|(at, kind)| (kind, total(at))).collect(),
            columns: counts.iter().map(|(start, runs)| column(*start, runs, top)).collect(),
            top,
        })
    }
}

fn column(start: Timestamp, runs: &[i64; 5], top: i64) -> Column {
    let (mut y, mut sum) = (100.0_f64, 0);
    let kinds = KINDS.into_iter().zip(*runs).filter(|(_, runs)| *runs > 0);
    let pieces = kinds.map(|(kind, runs)| {
        sum += runs;
        let base = y;
        y = (100.0 - 100.0 * sum as f64 / top as f64).min(base - THINNEST);
        Piece {
            kind,
            runs,
            y: (y * 100.0).round() / 100.0,
            height: ((base - y) * 100.0).round() / 100.0,
        }
    });
    Column {
        start: start.strftime("%H:%M").to_string(),
        is_labelled: start.as_second() % LABEL_EVERY_SECONDS == 0,
        pieces: pieces.collect(),
    }
}

/// Rounds up to a number whose half is whole, for the scale.
fn round_up(runs: i64) -> i64 {
    let scales = std::iter::successors(Some(1_i64), |scale| scale.checked_mul(10));
    let mut round = scales.flat_map(|scale| [4, 6, 8, 10, 12, 16, 20, 24, 30].map(|it| it * scale));
    round.find(|top| *top >= runs).unwrap_or(runs)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn one_failure_shows_and_the_column_keeps_its_height() {
        assert_eq!([0, 5, 31, 10_001].map(round_up), [4, 6, 40, 12_000]);
        let pieces = column(Timestamp::UNIX_EPOCH, &[1, 0, 0, 0, 4999], 10_000).pieces;
        let shape: Vec<_> = pieces.iter().map(|it| (it.kind, it.y, it.height)).collect();
        assert_eq!(shape, [("failed", 98.5, 1.5), ("unchanged", 50.0, 48.5)]);
    }
}
