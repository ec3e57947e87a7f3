use std::sync::Arc;

use super::unit::{has_unit_characters, has_unit_suffix};
use super::{Health, Implied, ResourceType, Rollout};
use crate::attribute::{CommandLine, Line, Seconds, attributes, keywords};

attributes! {
    /// The state of a systemd unit. The title is its name as `systemctl` takes it: `.service` may
    /// be left out, and a path stands for its mount or device. A refresh restarts it if it is
    /// running.
    pub struct Service {
        /// Whether the service runs now. Without this, it is neither started nor stopped.
        ensure: ServiceEnsure,
        /// The unit's name, when the title is only a name for edges.
        name: Line,
        /// Whether the service starts at boot. See [starting at
        /// boot](../concepts/applying-a-catalog.md#starting-at-boot).
        enable: bool,
        /// Whether the unit is masked, so that nothing can start it. That does not stop it. Defaults
        /// to `false`, which lifts a mask only if the service is to run or to be enabled.
        mask: bool,
        /// Whether the unit is treated as `systemctl` treats it. Only an active unit then counts as
        /// running: a finished oneshot is started in every run, and a refresh starts no failed unit.
        /// `enable` leaves a unit alone that has only `Also=`, and `start_wait` defaults to an hour
        /// unless there is a `rollout`. Defaults to `false`.
        as_systemctl: bool,
        /// How long a run waits for it to start before reporting it as pending. Defaults to 15
        /// seconds.
        start_wait: Seconds,
        /// A command that restarts it while it runs, in place of systemd's restart.
        restart: CommandLine,
        /// A command that starts it, in place of systemd's start.
        start: CommandLine,
        /// A command that stops it, in place of systemd's stop.
        stop: CommandLine,
        /// A command that succeeds if it is running, in place of asking systemd. It also runs under
        /// noop.
        status: CommandLine,
        /// A probe that must pass after it starts, restarts or reloads. See
        /// [rollouts](../guides/rollouts.md#health).
        health: Health,
        /// The nodes with which it takes turns to change and restart. It needs `health`. See
        /// [rollouts](../guides/rollouts.md#groups).
        rollout: Rollout,
        /// `commands` leaves systemd out, and needs `status`. Without a `restart`, a refresh is then
        /// `stop` and `start`. Defaults to `systemd`.
        provider: ServiceProvider,
    }
}

keywords! {
    pub enum ServiceProvider {
        Systemd = "systemd",
        Commands = "commands",
    }
}

keywords! {
    pub enum ServiceEnsure {
        Running = "running" | "true",
        Stopped = "stopped" | "false",
    }
}

impl Service {
    /// Whether the service is to run, now or after a boot.
    pub fn is_wanted(&self) -> bool {
        self.ensure == Some(ServiceEnsure::Running) || self.enable == Some(true)
    }

    /// The name that systemd knows a title by.
    pub fn unit_name(title: &str) -> String {
        if has_unit_suffix(title) { title.to_owned() } else { format!("{title}.service") }
    }
}

/// The name with the escapes that `systemctl` would add. A pattern or a control character is left
/// as it is, to be refused.
fn escaped(written: &Arc<str>) -> Arc<str> {
    if has_unit_characters(written)
        || written.contains(|c: char| c.is_control() || "*?[".contains(c))
    {
        return written.clone();
    }
    if !written.starts_with('/') {
        return escape(written, b":-_.\\@").into();
    }
    let parts: Vec<&str> = written.split('/').filter(|part| !matches!(*part, "" | ".")).collect();
    let suffix = if matches!(parts[..], ["dev" | "sys", _, ..]) { "device" } else { "mount" };
    let stem = if parts.is_empty() { "-".to_owned() } else { escape(&parts.join("/"), b":_.") };
    match stem.strip_prefix('.') {
        Some(rest) => format!("\\x2e{rest}.{suffix}").into(),
        None => format!("{stem}.{suffix}").into(),
    }
}

/// Letters, digits and the bytes in `kept` stand for themselves.
fn escape(text: &str, kept: &[u8]) -> String {
    let spelled = |byte: u8| match byte {
        b'/' => "-".to_owned(),
        _ if byte.is_ascii_alphanumeric() || kept.contains(&byte) => char::from(byte).to_string(),
        _ => format!("\\x{byte:02x}"),
    };
    text.bytes().map(spelled).collect()
}

impl ResourceType for Service {
    const NAMED_BY: Option<&'static str> = Some("name");

    fn title(written: &Arc<str>) -> Result<Arc<str>, String> {
        let written = &escaped(written);
        if written.is_empty() || !has_unit_characters(written) {
            return Err("a unit's name has 1 to 255 characters, and is no pattern".into());
        }
        let stem = written.strip_suffix(".service");
        let stem = stem.filter(|stem| !stem.is_empty() && !has_unit_suffix(stem));
        Ok(stem.map_or_else(|| written.clone(), Arc::from))
    }

    fn check(&self, title: &str) -> Result<(), String> {
        if self.mask == Some(true) && self.is_wanted() {
            return Err("a masked service can neither run nor be enabled".into());
        }
        if self.provider == Some(ServiceProvider::Commands) {
            if self.status.is_none() {
                return Err("`provider: commands` needs a `status`".into());
            }
            if self.enable.is_some() || self.mask.is_some() || self.health.is_some() {
                return Err("`enable`, `mask` and `health` need systemd as the `provider`".into());
            }
        }
        if self.rollout.is_some() && self.health.is_none() {
            return Err("`rollout` needs `health`, to tell when the next member may go".into());
        }
        if (self.ensure.is_some() || self.health.is_some()) && Self::unit_name(title).contains("@.")
        {
            return Err("a template cannot run: name an instance, as in `app@one`".into());
        }
        Ok(())
    }

    fn implied(&self, title: &Arc<str>, edges: &mut Vec<Implied>) {
        let stopping = self.ensure == Some(ServiceEnsure::Stopped);
        edges.push(Implied::Units { unit: Self::unit_name(title), stopping });
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_title_is_escaped_as_systemctl_escapes_it() {
        for (written, title) in [
            ("app.service", "app"),
            ("php8.2-fpm", "php8.2-fpm"),
            ("vpn@head office", r"vpn@head\x20office"),
            ("fsck@dev/sda1.service", "fsck@dev-sda1"),
            ("/srv//my-data/", r"srv-my\x2ddata.mount"),
            ("/dev/sda", "dev-sda.device"),
            ("/", "-.mount"),
        ] {
            assert_eq!(&*Service::title(&written.into()).unwrap(), title);
            assert_eq!(&*Service::title(&title.into()).unwrap(), title);
        }
        for written in ["", "app*", "a\nb"] {
            assert!(Service::title(&written.into()).is_err(), "{written:?}");
        }
    }
}
