//! When a resource may be applied.

use jiff::civil::Time;
use jiff::{Timestamp, ToSpan, Zoned};
use serde::{Serialize, Serializer};

use crate::attribute::{
    Attribute, Input, List, Rejected, Seconds, attributes, keywords, parse_hash,
};

attributes! {
    /// A resource has its turn only in a run that meets all of these, by the node's clock and time
    /// zone.
    pub struct Schedule {
        /// The times of day.
        ranges: List<TimeRange>,
        /// The days, from 0 for Sunday. A range that passes midnight belongs to the day of its start.
        weekdays: List<u8>,
        /// The least time since its last turn.
        interval: Seconds,
        /// The part of the calendar in which it has at most one turn.
        once_per: CalendarUnit,
        /// No run is right for it.
        never: bool,
    }
}

keywords! {
    pub enum CalendarUnit {
        Hour = "hour",
        Day = "day",
        /// A week starts on Sunday.
        Week = "week",
        Month = "month",
    }
}

/// Both ends are included. If the end is not after the start, it is on the next day.
#[derive(Debug, Clone, Copy, PartialEq)]
pub struct TimeRange {
    start: Time,
    end: Time,
}

impl Schedule {
    pub fn is_due(&self, now: &Zoned, last_turn: Option<Timestamp>) -> bool {
        // A turn in the future was noted by a wrong clock, and must not hold the resource until then.
        let last_turn = last_turn.filter(|last| *last <= now.timestamp());
        self.never != Some(true)
            && self.is_open(now)
            && last_turn.is_none_or(|last| self.has_waited(now, last))
    }

    /// Whether [`Self::is_due`] depends on the last turn.
    pub fn has_period(&self) -> bool {
        self.interval.is_some() || self.once_per.is_some()
    }

    fn is_open(&self, now: &Zoned) -> bool {
        let is_listed = |days_ago: i8| {
            let day = now.weekday().wrapping_sub(days_ago).to_sunday_zero_offset().unsigned_abs();
            self.weekdays.as_ref().is_none_or(|days| days.contains(&day))
        };
        let Some(ranges) = &self.ranges else { return is_listed(0) };
        let time = now.time();
        ranges.iter().any(|&TimeRange { start, end }| {
            if start < end {
                (start..=end).contains(&time) && is_listed(0)
            } else {
                time >= start && is_listed(0) || time <= end && is_listed(1)
            }
        })
    }

    fn has_waited(&self, now: &Zoned, last: Timestamp) -> bool {
        let waited = now.timestamp().as_second() - last.as_second();
        let then = last.to_zoned(now.time_zone().clone());
        self.interval.is_none_or(|Seconds(least)| waited >= least.into())
            && self.once_per.is_none_or(|unit| !unit.holds_both(&then, now))
    }
}

impl CalendarUnit {
    fn holds_both(self, one: &Zoned, other: &Zoned) -> bool {
        let sunday = |time: &Zoned| {
            time.date().saturating_sub(time.weekday().to_sunday_zero_offset().days())
        };
        match self {
            Self::Hour => (one.date(), one.hour()) == (other.date(), other.hour()),
            Self::Day => one.date() == other.date(),
            Self::Week => sunday(one) == sunday(other),
            Self::Month => (one.year(), one.month()) == (other.year(), other.month()),
        }
    }
}

impl Attribute for Schedule {
    fn expected() -> String {
        "a hash of a schedule's conditions".into()
    }

    fn parse(input: &Input) -> Result<Self, Rejected> {
        parse_hash(input)
    }
}

impl Attribute for TimeRange {
    fn expected() -> String {
        "two times of day, such as `2 - 4` or `22:30 - 1:15`".into()
    }

    fn parse(input: &Input) -> Result<Self, Rejected> {
        let ends = input.text().and_then(|text| text.split_once('-'));
        let range = ends.and_then(|(start, end)| {
            Some(Self { start: time_of_day(start)?, end: time_of_day(end)? })
        });
        range.ok_or_else(Rejected::default)
    }
}

impl Serialize for TimeRange {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.collect_str(&format_args!("{} - {}", self.start, self.end))
    }
}

fn time_of_day(text: &str) -> Option<Time> {
    let mut parts = text.trim().splitn(3, ':').map(str::parse);
    let mut next = || parts.next().unwrap_or(Ok(0)).ok();
    Time::new(next()?, next()?, next()?, 0).ok()
}

#[cfg(test)]
mod tests {
    use jiff::civil::DateTime;
    use jiff::tz::{TimeZone, offset};
    use serde_json::{Value, json};

    use super::*;

    fn schedule(json: &Value) -> Result<Schedule, Rejected> {
        Schedule::parse(&serde_json::from_value(json.clone()).unwrap())
    }

    /// 4 January 2026 is a Sunday.
    fn in_january(time: &str) -> Zoned {
        let time: DateTime = format!("2026-01-{time}").parse().unwrap();
        time.to_zoned(TimeZone::fixed(offset(9))).unwrap()
    }

    #[test]
    fn a_range_past_midnight_belongs_to_the_day_of_its_start() {
        let night =
            schedule(&json!({"ranges": ["22 - 4:30", "12:00:01-13"], "weekdays": 6})).unwrap();
        let open = ["03 22:00", "04 04:30", "03 12:30", "10 23:59"];
        let closed = ["03 21:59", "04 04:31", "04 22:00", "03 04:00", "03 12:00", "04 12:30"];
        assert_eq!(open.map(|time| night.is_due(&in_january(time), None)), [true; 4]);
        assert_eq!(closed.map(|time| night.is_due(&in_january(time), None)), [false; 6]);
    }

    #[test]
    fn a_period_counts_from_the_last_turn() {
        for (json, last, too_early, due) in [
            (json!({"interval": 3600}), "05 10:30", "05 11:29", "05 11:30"),
            (json!({"once_per": "hour"}), "05 10:30", "05 10:59", "06 10:00"),
            (json!({"once_per": "day"}), "05 00:30", "05 23:59", "06 00:00"),
            (json!({"once_per": "week"}), "04 00:00", "10 23:59", "11 00:00"),
            // The last time of this case is before the last turn, as after a clock was set back.
            (json!({"once_per": "month"}), "02 00:00", "31 23:59", "01 00:00"),
        ] {
            let (schedule, last) = (schedule(&json).unwrap(), Some(in_january(last).timestamp()));
            assert!(!schedule.is_due(&in_january(too_early), last), "{json}");
            assert!(schedule.is_due(&in_january(too_early), None), "{json}");
            assert!(schedule.is_due(&in_january(due), last), "{json}");
        }
    }

    #[test]
    fn a_range_reads_back_and_a_wrong_one_is_refused() {
        let read = schedule(&json!({"ranges": "2 - 4:05"})).unwrap();
        assert_eq!(json!(read), json!({"ranges": ["02:00:00 - 04:05:00"]}));
        assert_eq!(schedule(&json!(read)), Ok(read));
        for wrong in ["2", "2 - 24", "2:60 - 3", "1:2:3:4 - 5", " - 3", "night"] {
            assert!(schedule(&json!({"ranges": wrong})).is_err(), "{wrong}");
        }
    }
}
