//! `Time`. The clock is the host's, and the local zone is UTC.

use cm_ruby_library::time::{Time, Zone, strftime};

use crate::heap::{Library, Object};
use crate::run::Ruby;
use crate::run::invocation::Invocation;
use crate::run::methods::{Builtin, boolean, method, sign};
use crate::run::numbers::Number;
use crate::stop::{Result, Stop};

const SECOND: i128 = 1_000_000_000;

pub const TIME_CLASS: &[Builtin] = &[
    method("now", 0, 0, now),
    method("at", 1, 1, |ruby, call| {
        make(ruby, Time::from_nanoseconds(nanoseconds(ruby, call.first())?)?, None)
    }),
    method("new", 0, 7, |ruby, call| {
        if call.arguments.is_empty() {
            return now(ruby, call);
        }
        from_parts(ruby, call, zone(ruby, call.given(6))?)
    }),
    method("utc gm", 1, 6, |ruby, call| from_parts(ruby, call, Some(Zone::Utc))),
    method("local mktime", 1, 6, |ruby, call| from_parts(ruby, call, None)),
];

pub const TIME: &[Builtin] = &[
    method("to_i tv_sec", 0, 0, |ruby, call| Ok(Object::Int(own(ruby, call.this)?.0.seconds()))),
    method("to_f", 0, 0, |ruby, call| Ok(in_seconds(own(ruby, call.this)?.0.nanoseconds()))),
    method("year month mon day mday hour min sec wday yday usec nsec", 0, 0, |ruby, call| {
        let local = own(ruby, call.this)?.0.local();
        Ok(Object::Int(match call.name {
            "year" => local.year().into(),
            "month" | "mon" => local.month().into(),
            "day" | "mday" => local.day().into(),
            "hour" => local.hour().into(),
            "min" => local.minute().into(),
            "sec" => local.second().into(),
            "wday" => local.weekday().to_sunday_zero_offset().into(),
            "yday" => local.day_of_year().into(),
            "usec" => (local.subsec_nanosecond() / 1000).into(),
            _ => local.subsec_nanosecond().into(),
        }))
    }),
    method("utc_offset gmt_offset", 0, 0, |ruby, call| {
        Ok(Object::Int(own(ruby, call.this)?.0.zone().seconds().into()))
    }),
    method("zone", 0, 0, |ruby, call| {
        Ok(if own(ruby, call.this)?.0.zone() == Zone::Utc {
            ruby.string("UTC")
        } else {
            Object::Nil
        })
    }),
    method("utc? gmt?", 0, 0, |ruby, call| boolean(shown(ruby, call.this)?.zone() == Zone::Utc)),
    method("getutc getgm utc gmtime", 0, 0, |ruby, call| change_zone(ruby, call, Some(Zone::Utc))),
    method("getlocal localtime", 0, 1, |ruby, call| {
        change_zone(ruby, call, zone(ruby, call.given(0))?)
    }),
    method("strftime", 1, 1, |ruby, call| {
        Ok(ruby.string(strftime(&own(ruby, call.this)?.0, ruby.text(call.first())?)?))
    }),
    method("to_s inspect", 0, 0, |ruby, call| match shown(ruby, call.this)? {
        time if call.name == "inspect" && time.nanoseconds() % SECOND != 0 => {
            Err(Stop::refusal("a fraction of a second"))
        }
        time => Ok(ruby.string(time.to_text()?)),
    }),
    method("iso8601 xmlschema", 0, 1, |ruby, call| {
        let places = call.optional(0).map_or(Ok(0), |places| ruby.size(places))?;
        Ok(ruby.string(shown(ruby, call.this)?.iso8601(places)?))
    }),
    method("+ -", 1, 1, |ruby, call| {
        let (time, is_local) = own(ruby, call.this)?;
        if let (Ok((other, _)), "-") = (own(ruby, call.first()), call.name) {
            return Ok(in_seconds(time.nanoseconds() - other.nanoseconds()));
        }
        let more = nanoseconds(ruby, call.first())?;
        let time = time.add_nanoseconds(if call.name == "+" { more } else { -more })?;
        Ok(ruby.library_object(Library::Time { time, is_local }))
    }),
    method("<=>", 1, 1, |ruby, call| {
        let time = own(ruby, call.this)?.0;
        sign(own(ruby, call.first()).ok().map(|(other, _)| time.cmp(&other)))
    }),
];

/// The time, and whether it is in the local zone.
fn own(ruby: &Ruby, object: Object) -> Result<(Time, bool)> {
    if let Some(&Library::Time { time, is_local }) = ruby.library(object) {
        Ok((time, is_local))
    } else {
        Err(Stop::foreign_object())
    }
}

fn in_seconds(nanoseconds: i128) -> Object {
    Object::Float((nanoseconds / SECOND) as f64 + (nanoseconds % SECOND) as f64 / SECOND as f64)
}

/// A local time prints its offset where one in UTC prints that name.
fn shown(ruby: &Ruby, object: Object) -> Result<Time> {
    let (time, is_local) = own(ruby, object)?;
    Ok(if is_local { time.in_zone(Zone::Offset(0))? } else { time })
}

/// No zone means the local one.
fn in_zone(time: Time, zone: Option<Zone>) -> Result<Library> {
    Ok(Library::Time { time: time.in_zone(zone.unwrap_or(Zone::Utc))?, is_local: zone.is_none() })
}

fn make(ruby: &mut Ruby, time: Time, zone: Option<Zone>) -> Result {
    Ok(ruby.library_object(in_zone(time, zone)?))
}

/// The methods that start with `get` make a new time, and the others change the receiver.
fn change_zone(ruby: &mut Ruby, call: &Invocation, zone: Option<Zone>) -> Result {
    let time = own(ruby, call.this)?.0;
    if call.name.starts_with("get") {
        return make(ruby, time, zone);
    }
    *ruby.library_mut(call.this)? = in_zone(time, zone)?;
    Ok(call.this)
}

fn now(ruby: &mut Ruby, _: &Invocation) -> Result {
    let time = ruby.host.now().ok_or_else(|| Stop::unsupported("the clock here"))?;
    make(ruby, time, None)
}

fn zone(ruby: &Ruby, given: Option<Object>) -> Result<Option<Zone>> {
    Ok(Some(match given {
        None => return Ok(None),
        Some(text @ Object::String(_)) => Zone::parse(ruby.text(text)?)?,
        Some(seconds) => match ruby.integer(seconds)? {
            seconds @ -86_399..=86_399 => Zone::Offset(seconds as i32),
            _ => return Err(Stop::argument_error("utc_offset out of range")),
        },
    }))
}

/// Ruby keeps all digits of a float's fraction, which nanoseconds cannot hold.
fn nanoseconds(ruby: &Ruby, seconds: Object) -> Result<i128> {
    match ruby.number(seconds) {
        Ok(Number::Int(seconds)) => Ok(i128::from(seconds) * SECOND),
        Ok(Number::Float(seconds)) if seconds.fract() == 0.0 => {
            Ok(i128::from(seconds as i64) * SECOND)
        }
        _ => Err(Stop::refusal("anything but whole seconds")),
    }
}

fn from_parts(ruby: &mut Ruby, call: &Invocation, zone: Option<Zone>) -> Result {
    let mut parts = [0, 1, 1, 0, 0, 0];
    for (part, given) in parts.iter_mut().zip(call.arguments) {
        if !ruby.is_integer(*given) {
            return Err(Stop::refusal("anything but integers"));
        }
        *part = ruby.integer(*given)?;
    }
    make(ruby, Time::from_parts(parts, zone.unwrap_or(Zone::Utc))?, zone)
}
