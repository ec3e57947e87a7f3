//! How templates write numbers, times and links.

use jiff::Timestamp;
use minijinja::{Environment, Error, ErrorKind};

pub fn add_to(environment: &mut Environment) {
    environment.add_filter("number", number);
    environment.add_filter("counted", |count: i64, noun: &str| {
        format!("{} {noun}{}", number(count), if count == 1 { "" } else { "s" })
    });
    environment.add_filter("duration", duration);
    environment.add_filter("bytes", |bytes: f64| match bytes {
        ..1_048_576.0 => format!("{:.1} KiB", bytes / 1024.0),
        _ => format!("{:.1} MiB", bytes / 1_048_576.0),
    });
    environment.add_filter("relative", |text: &str| {
        time(text).map(|then| relative(Timestamp::now().duration_since(then).as_secs()))
    });
    environment.add_filter("utc", |text: &str| {
        time(text).map(|time| time.strftime("%Y-%m-%d %H:%M:%S UTC").to_string())
    });
    environment.add_filter("short", |revision: &str| revision.chars().take(12).collect::<String>());
    environment.add_filter("url", |text: &str| {
        form_urlencoded::byte_serialize(text.as_bytes()).collect::<String>()
    });
    environment.add_filter("term", super::search_box::term);
}

fn time(text: &str) -> Result<Timestamp, Error> {
    text.parse().map_err(|error| Error::new(ErrorKind::InvalidOperation, format!("{error}")))
}

fn number(count: i64) -> String {
    match count {
        ..1000 => count.to_string(),
        _ => format!("{},{:03}", number(count / 1000), count % 1000),
    }
}

fn duration(milliseconds: f64) -> String {
    let seconds = milliseconds / 1000.0;
    match seconds {
        ..1.0 => format!("{milliseconds:.0} ms"),
        ..120.0 => format!("{seconds:.1} s"),
        _ => format!("{:.0} min", seconds / 60.0),
    }
}

fn relative(seconds_ago: i64) -> String {
    let span = match seconds_ago.unsigned_abs() {
        ..5 => return "just now".into(),
        seconds @ ..60 => format!("{seconds} s"),
        seconds @ ..7200 => format!("{} min", seconds / 60),
        seconds @ ..172_800 => format!("{} h", seconds / 3600),
        seconds => format!("{} days", seconds / 86_400),
    };
    if seconds_ago < 0 { format!("in {span}") } else { format!("{span} ago") }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn figures_read_as_people_write_them() {
        assert_eq!([0, 999, 1000, 1_002_003].map(number), ["0", "999", "1,000", "1,002,003"]);
        assert_eq!([36.0, 1500.0, 180_000.0].map(duration), ["36 ms", "1.5 s", "3 min"]);
        assert_eq!([-1, 61, -259_200].map(relative), ["just now", "1 min ago", "in 3 days"]);
    }
}
