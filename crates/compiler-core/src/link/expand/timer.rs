//! A `timer` becomes two units, and the service that keeps the second one running.

use cm_catalog::Resource;
use cm_catalog::attribute::{Attribute, Seconds};
use cm_catalog::types::{
    Attributes, ResourceType, Service, ServiceEnsure, Timer, Unit, UnitEnsure,
};
use cm_diagnostic::Diagnostic;

use super::Part;
use crate::quoting::systemd_word;

pub fn parts(whole: &Resource, timer: &Timer) -> Result<Vec<Part>, Diagnostic> {
    if let Some(attribute) = whole.sensitive.first() {
        let message = format!("`{attribute}` of {whole} is secret, and every user can read a unit");
        return Err(
            Diagnostic::error(message).hint("put the secret in an `environment_file` of mode 0600")
        );
    }
    let (name, present) = (&*whole.title, !timer.is_absent());
    let part = |suffix: &str, attributes: Attributes| Part {
        title: format!("{name}.{suffix}").into(),
        attributes,
        sensitive: Vec::new(),
    };
    let unit = |content: String| match present {
        true => Unit { content: Some(content.into()), ..Unit::default() },
        false => Unit { ensure: Some(UnitEnsure::Absent), ..Unit::default() },
    };
    let ensure = Some(if present { ServiceEnsure::Running } else { ServiceEnsure::Stopped });
    let service = Service { ensure, enable: Some(present), ..Service::default() };
    let head = format!(
        "[Unit]\nDescription={}\n\n",
        literal(timer.description.as_deref().unwrap_or(name))
    );
    Ok(vec![
        part("service", unit(head.clone() + &service_section(timer)).into()),
        part("timer", unit(head + &timer_section(timer)).into()),
        part("timer", service.into()),
    ])
}

fn service_section(timer: &Timer) -> String {
    let words = timer.command.iter().flat_map(|command| command.argv()).map(systemd_word);
    let mut settings = vec![
        ("Type", Some("oneshot".to_owned())),
        ("ExecStart", Some(words.collect::<Vec<_>>().join(" "))),
        ("User", timer.user.as_ref().map(|user| literal(&user.to_string()))),
        ("Group", timer.group.as_ref().map(|group| literal(&group.to_string()))),
        ("WorkingDirectory", timer.cwd.as_deref().map(literal)),
        ("EnvironmentFile", timer.environment_file.as_deref().map(literal)),
        ("TimeoutStartSec", timer.timeout.filter(|it| it.0 > 0).map(|it| it.0.to_string())),
    ];
    for (name, value) in timer.environment.iter().flat_map(|all| &all.0) {
        // Unlike a command line, this setting does not expand `$`.
        let assignment = systemd_word(&format!("{name}={value}")).replace("$$", "$");
        settings.push(("Environment", Some(assignment)));
    }
    section("Service", settings)
}

fn timer_section(timer: &Timer) -> String {
    let mut settings = Vec::new();
    for time in timer.interval.iter().flat_map(|times| times.iter()) {
        match Seconds::parse(&(&**time).into()) {
            // `OnActiveSec` starts the first run, and `OnUnitActiveSec` each later one.
            Ok(Seconds(seconds)) => settings.extend(
                ["OnActiveSec", "OnUnitActiveSec"].map(|key| (key, Some(seconds.to_string()))),
            ),
            Err(_) => settings.push(("OnCalendar", Some(literal(time)))),
        }
    }
    settings.extend([
        // By default systemd may put a run off for up to a minute.
        ("AccuracySec", Some("1".into())),
        ("RandomizedDelaySec", timer.splay.map(|splay| splay.0.to_string())),
        ("Persistent", timer.persistent.map(|flag| flag.to_string())),
    ]);
    section("Timer", settings) + "\n[Install]\nWantedBy=timers.target\n"
}

fn section(name: &str, settings: Vec<(&str, Option<String>)>) -> String {
    let lines = settings.into_iter().filter_map(|(key, value)| Some(format!("{key}={}\n", value?)));
    format!("[{name}]\n{}", lines.collect::<String>())
}

/// `%` would start a specifier, and a final backslash would swallow the next line.
fn literal(text: &str) -> String {
    text.trim_end_matches(['\\', ' ', '\t']).replace('%', "%%")
}
