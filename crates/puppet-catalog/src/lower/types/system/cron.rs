//! Puppet's `cron`.

use cm_catalog::types::Kind;
use cm_diagnostic::Diagnostic;
use cm_value::Value;

use crate::lower::lowering::{Given, Lowering};
use crate::lower::types::reading::{
    declare_named, derive, has_any, imply, invalid, items, keep_presence, list, property, provider,
    refusal, texts,
};

const MONTHS: &str =
    "- january february march april may june july august september october november december";
const WEEKDAYS: &str = "sunday monday tuesday wednesday thursday friday saturday";
/// Each time field, and the names of its numbers from 0.
const FIELDS: [(&str, &str); 5] =
    [("minute", ""), ("hour", ""), ("monthday", ""), ("month", MONTHS), ("weekday", WEEKDAYS)];

pub fn lower(lowering: &mut Lowering) -> Result<(), Diagnostic> {
    provider(lowering, &["crontab"])?;
    let has_fields = has_any(lowering, &FIELDS.map(|(name, _)| name));
    if !has_fields
        && !has_any(lowering, &["command", "ensure", "environment", "special", "target", "user"])
    {
        lowering.ignore(&["name"]);
        return Ok(());
    }
    if !keep_presence(lowering)? {
        imply(lowering, "marker", "puppet");
    }
    if let Some(command) = property(lowering, "command")? {
        let text = command.value.as_str().ok_or_else(|| invalid(lowering, &command, "a string"))?;
        derive(lowering, "command", &command, text.trim());
    }
    user(lowering)?;
    let is_special = special(lowering, has_fields)?;
    for (name, words) in FIELDS {
        let Some(given) = lowering.take(name) else { continue };
        let times = times(lowering, &given, words)?;
        if !is_special || times != ["*"] {
            derive(lowering, name, &given, list(times));
        }
    }
    if let Some(given) = lowering.take("environment") {
        let settings = texts(lowering, &given)?.into_iter().flat_map(str::lines).map(str::trim);
        derive(lowering, "environment", &given, list(settings.filter(|it| *it != "absent")));
    }
    declare_named(lowering, Kind::Cron)
}

/// `target` names the crontab by its user too.
fn user(lowering: &mut Lowering) -> Result<(), Diagnostic> {
    match (property(lowering, "user")?, property(lowering, "target")?) {
        (Some(user), Some(target)) if user.value != target.value => {
            return Err(refusal(lowering, &target, "is not its `user`")
                .hint("a job runs as the user whose crontab has it: give only `user`"));
        }
        (Some(given), _) | (None, Some(given)) => lowering.set("user", given.value, given.position),
        (None, None) => {}
    }
    Ok(())
}

/// Says whether the job has a schedule by name.
fn special(lowering: &mut Lowering, has_fields: bool) -> Result<bool, Diagnostic> {
    let Some(given) = property(lowering, "special")? else { return Ok(false) };
    if given.value.as_str() != Some("absent") {
        lowering.set("special", given.value, given.position);
        return Ok(true);
    }
    if has_fields {
        return Ok(false);
    }
    Err(refusal(lowering, &given, "is `absent`, but no time field takes its place")
        .hint("give a field, such as `minute => '*'`"))
}

/// The items of a time field as Puppet writes them: a number for a name, and `*` for `absent`.
fn times(lowering: &Lowering, given: &Given, names: &str) -> Result<Vec<String>, Diagnostic> {
    let spelled = |item: &Value| {
        let text = item.scalar_text()?.to_ascii_lowercase();
        let is_meant = |name: &str| name == text || name.get(..3) == Some(&text);
        Some(match names.split_whitespace().position(is_meant) {
            Some(number) => number.to_string(),
            None if text == "absent" => "*".into(),
            None => text,
        })
    };
    let all: Option<Vec<String>> = items(&given.value).into_iter().map(spelled).collect();
    let mut all = all.ok_or_else(|| invalid(lowering, given, "a time, or a list of times"))?;
    if all.first().is_some_and(|first| first == "*") {
        all.truncate(1);
    }
    Ok(all)
}
