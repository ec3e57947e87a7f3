//! The type `schedule`, which becomes a condition of each resource that names it.

use cm_catalog::attribute::{Attribute, List, Seconds};
use cm_catalog::{CalendarUnit, Schedule, TimeRange};
use cm_compiler_core::declaration::to_input;
use cm_diagnostic::Diagnostic;
use cm_value::Value;

use super::reading::{invalid, items, refusal};
use crate::lower::lowering::{Given, Lowering};
use crate::{Name, ResourceId};

const PERIODS: [(&str, CalendarUnit, u32); 4] = [
    ("hourly", CalendarUnit::Hour, 3600),
    ("daily", CalendarUnit::Day, 86_400),
    ("weekly", CalendarUnit::Week, 7 * 86_400),
    ("monthly", CalendarUnit::Month, 30 * 86_400),
];
const WEEKDAYS: [&str; 7] =
    ["sunday", "monday", "tuesday", "wednesday", "thursday", "friday", "saturday"];

/// Gives `None` for a schedule that is always due.
pub fn named(lowering: &Lowering, given: &Given) -> Result<Option<Schedule>, Diagnostic> {
    let name = given.value.as_str().ok_or_else(|| invalid(lowering, given, "a schedule's name"))?;
    let schedule = match lowering.find("schedule", name) {
        Some(id) => Declared { lowering, id }.schedule()?,
        None => built_in(name).ok_or_else(|| {
            refusal(lowering, given, "names a schedule that is not declared")
                .hint("`hourly`, `daily`, `weekly`, `monthly` and `never` need no declaration")
        })?,
    };
    Ok(Some(schedule).filter(|it| *it != Schedule::default()))
}

fn built_in(name: &str) -> Option<Schedule> {
    if name == "puppet" { of_period("hourly", false, 2) } else { of_period(name, false, 1) }
}

fn of_period(period: &str, by_calendar: bool, repeat: u32) -> Option<Schedule> {
    let mut schedule = Schedule::default();
    match PERIODS.into_iter().find(|(name, ..)| *name == period) {
        Some((_, unit, _)) if by_calendar => schedule.once_per = Some(unit),
        Some((.., seconds)) => schedule.interval = Some(Seconds(seconds.checked_div(repeat)?)),
        None if period == "never" => schedule.never = Some(true),
        None => return None,
    }
    Some(schedule)
}

struct Declared<'a, 'b> {
    lowering: &'a Lowering<'b>,
    id: ResourceId,
}

impl Declared<'_, '_> {
    fn schedule(&self) -> Result<Schedule, Diagnostic> {
        let by_calendar = self.read("periodmatch", "`number` or `distance`", |value| {
            value.as_str().filter(|it| ["number", "distance"].contains(it)).map(|it| it == "number")
        })? == Some(true);
        let expected = "a positive number, and 1 with `periodmatch => number`";
        let repeat = self.read("repeat", expected, |value| {
            let repeat = u32::parse(&to_input(value)).ok()?;
            Some(repeat).filter(|it| *it == 1 || *it > 1 && !by_calendar)
        })?;
        let expected = "`hourly`, `daily`, `weekly`, `monthly` or `never`";
        let period = self.read("period", expected, |value| {
            of_period(value.as_str()?, by_calendar, repeat.unwrap_or(1))
        })?;
        let ranges = self.read("range", &List::<TimeRange>::expected(), |value| {
            List::parse(&to_input(value)).ok()
        })?;
        let expected = "a day such as `Mon`, a number from 0 for Sunday to 6, or a list of those";
        let weekdays = self.read("weekday", expected, |value| {
            items(value).into_iter().map(weekday).collect::<Option<_>>().map(List)
        })?;
        Ok(Schedule { ranges, weekdays, ..period.unwrap_or_default() })
    }

    fn read<T>(
        &self,
        name: &'static str,
        expected: &str,
        parse: impl FnOnce(&Value) -> Option<T>,
    ) -> Result<Option<T>, Diagnostic> {
        let catalog = self.lowering.catalog;
        let given = catalog[self.id].attribute(&Name::fixed(name));
        let Some(given) = given.filter(|it| !it.value.is_null()) else { return Ok(None) };
        self.lowering.compilation.recorder.whole(&given.value);
        parse(&given.value).map(Some).ok_or_else(|| {
            let (schedule, found) = (catalog.shown(self.id), given.value.describe());
            Diagnostic::error(format!("`{name}` of {schedule} must be {expected}, but is {found}"))
                .at(given.position)
        })
    }
}

fn weekday(value: &Value) -> Option<u8> {
    let text = value.scalar_text()?.to_lowercase();
    let mut days = (0u8..).zip(WEEKDAYS);
    let is_meant = |(number, name): &(u8, &str)| {
        text == number.to_string() || text.len() >= 3 && name.starts_with(&text)
    };
    days.find(is_meant).map(|(number, _)| number)
}
