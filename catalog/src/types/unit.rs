use std::sync::Arc;

use super::{ResourceType, at_most_one};
use crate::attribute::{Source, Text, attributes, keywords};

attributes! {
    /// A systemd unit file such as `etcd.service`, or a drop-in such as
    /// `etcd.service.d/limits.conf` (`service.d/limits.conf` is for all services), in
    /// `/etc/systemd/system`. Reloading systemd is implied, and so is a restart of the unit's
    /// `service`.
    pub struct Unit {
        /// Whether the file exists, or masks the unit. Defaults to `present`.
        ensure: UnitEnsure,
        /// The file's whole content. `template` renders it from a module's template instead.
        content: Text,
        /// Where to copy the content from.
        source: Source,
        /// If `false`, a change leaves the unit's `service` running as it is.
        restart: bool,
        /// Make it the drop-in `<title>.d/override.conf`, which is then also its name in edges.
        r#override: bool,
    }
}

keywords! {
    pub enum UnitEnsure {
        Present = "present",
        Absent = "absent",
        Masked = "masked",
    }
}

const SUFFIXES: [&str; 11] = [
    "service",
    "socket",
    "timer",
    "target",
    "path",
    "mount",
    "automount",
    "swap",
    "slice",
    "scope",
    "device",
];

pub(super) fn has_unit_suffix(name: &str) -> bool {
    name.rsplit_once('.')
        .is_some_and(|(stem, suffix)| !stem.is_empty() && SUFFIXES.contains(&suffix))
}

pub(super) fn has_unit_characters(name: &str) -> bool {
    name.len() <= 255 && name.chars().all(|c| c.is_ascii_alphanumeric() || ":-_.\\@".contains(c))
}

impl Unit {
    /// The template of an instance: `app@.service` for `app@one.service`.
    pub fn template_of(unit: &str) -> Option<String> {
        let (name, rest) = unit.split_once('@')?;
        let (instance, suffix) = rest.rsplit_once('.')?;
        if instance.is_empty() { None } else { Some(format!("{name}@.{suffix}")) }
    }

    /// The title that `override` gives it.
    pub fn overriding_title(&self, written: &str) -> Option<Arc<str>> {
        let applies = self.r#override == Some(true) && Self::split_title(written).1.is_none();
        if applies { Some(format!("{written}.d/override.conf").into()) } else { None }
    }

    /// The unit that a title belongs to, and the drop-in's file name if it names one.
    pub fn split_title(title: &str) -> (&str, Option<&str>) {
        title.split_once(".d/").map_or((title, None), |(unit, file)| (unit, Some(file)))
    }
}

impl ResourceType for Unit {
    fn title(written: &Arc<str>) -> Result<Arc<str>, String> {
        let (unit, drop_in) = Self::split_title(written);
        let is_drop_in = |file: &str| {
            has_unit_characters(file) && !file.starts_with('.') && file.ends_with(".conf")
        };
        // A drop-in such as `service.d/limits.conf` is for all units of a type.
        let is_unit = has_unit_suffix(unit) || drop_in.is_some() && SUFFIXES.contains(&unit);
        if is_unit && has_unit_characters(unit) && drop_in.is_none_or(is_drop_in) {
            return Ok(written.clone());
        }
        Err("its title must be a unit such as `app.service`, or a drop-in such as \
             `app.service.d/limits.conf`"
            .into())
    }

    fn check(&self, title: &str) -> Result<(), String> {
        at_most_one(&[("content", self.content.is_some()), ("source", self.source.is_some())])?;
        match self.ensure.unwrap_or(UnitEnsure::Present) {
            UnitEnsure::Present if self.content.is_none() && self.source.is_none() => {
                Err("a unit needs `content`, `template` or `source`".into())
            }
            UnitEnsure::Masked if Self::split_title(title).1.is_some() => {
                Err("a drop-in cannot be masked".into())
            }
            _ => Ok(()),
        }
    }

    fn is_absent(&self) -> bool {
        matches!(self.ensure, Some(UnitEnsure::Absent | UnitEnsure::Masked))
    }

    fn source(&self) -> Option<&Source> {
        self.source.as_ref()
    }
}
