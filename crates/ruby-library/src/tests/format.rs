//! `sprintf`, `strftime` and `Random`.

use cm_value::testing::{any_value, check};
use proptest::prelude::*;

use super::outcome;
use crate::format::sprintf;
use crate::random::Random;
use crate::time::{Time, Zone, strftime};
use crate::{digest, yaml};

/// The arguments are a list in YAML.
fn assert_formats(table: &[(&str, &str, &str)]) {
    for (format, arguments, ruby) in table {
        let arguments = yaml::load(arguments).unwrap();
        assert_eq!(outcome(sprintf(format, arguments.as_array().unwrap())), *ruby, "{format}");
    }
}

#[test]
fn sprintf_writes_integers() {
    assert_formats(&[
        ("%05d|%-4d|%+d|% d", "[-42, 7, 7, 7]", "-0042|7   |+7| 7"),
        ("%8.3d|%.0d", "[5, 0]", "     005|"),
        ("%x %#X %#o %#b", "[255, 255, 8, 5]", "ff 0XFF 010 0b101"),
        ("%x %08b %+x %o", "[-255, -5, -255, -8]", "..f01 ..111011 -ff ..70"),
        ("%d %d", r#"["0x1f", -2.9]"#, "31 -2"),
        ("%d", r#"["1.5"]"#, "ArgumentError"),
        ("%d", "[~]", "TypeError"),
        ("%d", "[.nan]", "FloatDomainError"),
    ]);
}

#[test]
fn sprintf_writes_floats() {
    assert_formats(&[
        ("%.2f %.2f %.0f %.0f", "[2.675, 5.025, 0.5, 1.5]", "2.68 5.02 0 2"),
        ("%08.2f|%-7.1f|%#.0f", r#"[-3.14159, "2.5", 3.0]"#, "-0003.14|2.5    |3."),
        ("%.1f", "[9007199254740993]", "9007199254740993.0"),
        ("%e %.0E", "[12345.678, 0.00025]", "1.234568e+04 2E-04"),
        ("%g %g %g %#g", "[100000.0, 1000000.0, 0.00001, 1.5]", "100000 1e+06 1e-05 1.50000"),
        ("%.4g", "[87605.0]", "8.760e+04"),
        ("%a %.1A", "[0.75, 1.99]", "0x1.8p-1 0X1.0P+1"),
        ("%05f %+f", "[.inf, .nan]", "  Inf +NaN"),
    ]);
}

#[test]
fn sprintf_finds_its_arguments() {
    assert_formats(&[
        ("%-3s|%3.1s|%p|%s", "[é, ab, a, [1, ~]]", r#"é  |  a|"a"|[1, nil]"#),
        ("%c%c 100%%", "[233, x]", "éx 100%"),
        ("%*d|%*d|%.*f", "[3, 1, -3, 2, 1, 0.25]", "  1|2  |0.2"),
        ("%2$s %1$s", "[a, b]", "b a"),
        ("%<a>03d %{b}s", "- :a: 1\n  :b: x", "001 xs"),
        ("%{c}", "- :a: 1", "KeyError"),
        ("%s %1$s", "[a]", "ArgumentError"),
        ("%s %s", "[a]", "ArgumentError"),
        ("50%", "[]", "ArgumentError"),
        ("%y", "[1]", "ArgumentError"),
    ]);
}

#[test]
fn a_huge_width_passes_a_limit() {
    for format in ["%2000000000d", "%.2000000000f", "%-2000000000s"] {
        assert!(sprintf(format, &[1.into()]).unwrap_err().is_limit());
    }
}

#[test]
fn no_format_causes_a_panic() {
    check(
        2000,
        ("%[-+0 #.*$1-3<>{}:^_Eé]{0,4}[a-gopsxzN%]?", any_value(), any::<i32>()),
        |(format, value, seconds)| {
            _ = sprintf(&format, &[value.clone(), value]);
            _ = strftime(&Time::from_seconds(i64::from(seconds) * 100).unwrap(), &format);
        },
    );
}

#[test]
fn strftime_knows_every_flag() {
    let time = Time::from_nanoseconds(1_609_643_045_012_345_678).unwrap();
    let time = time.in_zone(Zone::parse("-03:30").unwrap()).unwrap();
    let table = [
        ("%F %T %z|%Z|%s", "2021-01-02 23:34:05 -0330||1609643045"),
        ("%c|%D|%r|%v", "Sat Jan  2 23:34:05 2021|01/02/21|11:34:05 PM| 2-JAN-2021"),
        ("%G-%V-%u %U %W %j %C", "2020-53-6 00 00 002 20"),
        ("%-d|%_m|%e|%05y|%l%P", "2| 1| 2|00021|11pm"),
        ("%^a|%#B|%#p|%10A|%010b", "SAT|JANUARY|pm|  Saturday|0000000Jan"),
        ("%L %N %6N %12N", "012 012345678 012345 012345678000"),
        ("%:z %::z %:::z %_8z", "-03:30 -03:30:00 -03:30     -330"),
        ("%Ey %Q %:Y %%", "21 %Q %:Y %"),
        ("100%", "ArgumentError"),
    ];
    for (format, ruby) in table {
        assert_eq!(outcome(strftime(&time, format)), ruby);
    }
}

#[test]
fn a_time_runs_over_and_refuses_what_it_cannot_know() {
    let time = Time::from_parts([2021, 2, 30, 24, 0, 0], Zone::Utc).unwrap();
    assert_eq!(time.to_text().unwrap(), "2021-03-03 00:00:00 UTC");
    assert_eq!(time.add_nanoseconds(-1).unwrap().iso8601(3).unwrap(), "2021-03-02T23:59:59.999Z");
    assert!(Zone::parse("Europe/Paris").unwrap_err().is_unsupported());
    assert!(Time::from_seconds(i64::MAX).unwrap_err().is_unsupported());
}

#[test]
fn random_draws_what_ruby_draws() {
    let draws = |mut random: Random| {
        let mut items = vec![0, 1, 2, 3, 4];
        let numbers = format!("{} {} {}", random.below(60), random.below(1 << 40), random.float());
        random.shuffle(&mut items);
        items.extend(random.sample(9, 3));
        items.extend(&random.sample(12, 11)[8..]);
        items.iter().fold(numbers, |all, item| format!("{all} {item}"))
    };
    let table = [
        (0, "44 204935177845 0.8442657485810173 0 2 1 4 3 5 2 6 9 2 3"),
        (-42, "38 772882432860 0.1834347898661638 3 1 2 0 4 2 7 3 9 0 5"),
        (4294967303, "47 845163315737 0.31897222577340323 2 1 0 4 3 7 0 2 8 7 4"),
        (8589934592, "53 758859086886 0.3282536864525709 4 2 3 1 0 1 7 0 4 11 8"),
    ];
    for (seed, ruby) in table {
        assert_eq!(draws(Random::from_integer(seed)), ruby);
    }
    let seed = digest::Algorithm::Sha256.digest(b"web1");
    assert_eq!(
        draws(Random::from_bytes(&seed)),
        "9 692499914558 0.7550774355753767 3 1 4 2 0 3 0 4 8 5 1"
    );
}
