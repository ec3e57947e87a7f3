use std::sync::Arc;

use super::unit::{has_unit_characters, has_unit_suffix};
use super::{Health, Implied, ResourceType, Rollout};
use crate::attribute::{CommandLine, Line, Seconds, attributes, keywords};

attributes! {
    /// The state of a systemd unit. The title is its name, where `.service` may be left out. A
    /// refresh restarts it if it is running.
    pub struct Service {
        /// Whether it runs now. Without this, it is neither started nor stopped.
        ensure: ServiceEnsure,
        /// The unit's name, when the title is only a name for edges.
        name: Line,
        /// Whether it starts at boot.
        enable: bool,
        /// How long a run waits for it to start before reporting it as pending. Defaults to 15
        /// seconds.
        start_wait: Seconds,
        /// A command that restarts it while it runs, in place of systemd's restart.
        restart: CommandLine,
        /// A probe that must pass after it starts, restarts or reloads. See
        /// [rollouts](../rollouts.md#health).
        health: Health,
        /// The nodes with which it takes turns to change and restart. It needs `health`. See
        /// [rollouts](../rollouts.md#groups).
        rollout: Rollout,
        /// Accepted as in Puppet.
        provider: ServiceProvider,
    }
}

keywords! {
    pub enum ServiceProvider {
        Systemd = "systemd",
    }
}

keywords! {
    pub enum ServiceEnsure {
        Running = "running" | "true",
        Stopped = "stopped" | "false",
    }
}

impl Service {
    /// The name that systemd knows a title by.
    pub fn unit_name(title: &str) -> String {
        if has_unit_suffix(title) { title.to_owned() } else { format!("{title}.service") }
    }
}

impl ResourceType for Service {
    const NAMED_BY: Option<&'static str> = Some("name");

    fn title(written: &Arc<str>) -> Result<Arc<str>, String> {
        if !has_unit_characters(written) {
            return Err("a unit's name is made of letters, digits and `:-_.\\@`".into());
        }
        let stem = written.strip_suffix(".service");
        let stem = stem.filter(|stem| !stem.is_empty() && !has_unit_suffix(stem));
        Ok(stem.map_or_else(|| written.clone(), Arc::from))
    }

    fn check(&self, title: &str) -> Result<(), String> {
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
