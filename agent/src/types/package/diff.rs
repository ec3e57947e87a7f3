//! What it takes to get from the package that is found to the one that is declared.

use cm_catalog::report::Step;
use cm_catalog::types::{Package, PackageEnsure, PackageMark, PackageProvider};

use crate::change::{Description, Sign};
use crate::converge::Change;
use crate::error::{Error, Result};
use crate::host::packages::{Instance, State, Verb, manager};

#[derive(Debug, Clone, PartialEq)]
pub struct Found {
    pub provider: PackageProvider,
    /// The package's name for the package manager. Mostly that is the title.
    pub name: String,
    pub instances: Vec<Instance>,
    /// True if the name and instances are those of another package, which provides the title.
    pub is_provided: bool,
    /// True if that provider is declared itself, so this resource asks for nothing more.
    pub is_settled: bool,
    /// True if the package came as another's dependency, so `autoremove` takes it when that one
    /// goes.
    pub is_automatic: bool,
    /// The version that an upgrade would take. It is only looked up for `latest`, and for a
    /// range that no installed version is in.
    pub candidate: Option<String>,
    /// What the change would do to other packages. It is only looked up under noop.
    pub side_effects: Vec<Step>,
}

#[derive(Debug, PartialEq)]
pub struct PackageChange {
    pub found: Found,
    pub action: Option<Action>,
    /// Whether the package is to be held, if that differs.
    pub hold: Option<bool>,
}

#[derive(Debug, Clone, PartialEq)]
pub enum Action {
    Install { version: Option<String> },
    Replace { from: String, to: String },
    Repair { version: Option<String>, unpack_again: bool },
    Remove { version: String },
    Purge { version: String },
}

impl Found {
    pub fn new(provider: PackageProvider, name: &str, instances: Vec<Instance>) -> Self {
        Self {
            provider,
            name: name.into(),
            instances,
            is_provided: false,
            is_settled: false,
            is_automatic: false,
            candidate: None,
            side_effects: Vec::new(),
        }
    }

    pub fn has_files(&self) -> bool {
        self.instances.iter().any(Instance::has_files)
    }

    pub fn is_held(&self) -> bool {
        self.instances.iter().any(|it| it.held)
    }
}

impl PackageChange {
    /// Whether the package is only to be kept from `autoremove`, which no running program notices.
    pub fn only_marks_manual(&self) -> bool {
        self.action.is_none() && self.hold.is_none()
    }
}

impl Action {
    pub fn verb(&self) -> Verb {
        match self {
            Self::Install { .. } | Self::Replace { .. } | Self::Repair { .. } => Verb::Install,
            Self::Remove { .. } => Verb::Remove,
            Self::Purge { .. } => Verb::Purge,
        }
    }

    /// The version to install, unless any will do.
    pub fn version(&self) -> Option<&String> {
        match self {
            Self::Install { version } | Self::Repair { version, .. } => version.as_ref(),
            Self::Replace { to, .. } => Some(to),
            Self::Remove { .. } | Self::Purge { .. } => None,
        }
    }
}

pub fn diff(package: &Package, found: Found) -> Result<Option<PackageChange>> {
    if found.is_settled {
        return Ok(None);
    }
    let action = action(package.ensure.as_ref().unwrap_or(&PackageEnsure::Present), &found);
    if let Some(action) = action.as_ref()
        && found.is_held()
        && package.mark.is_none()
    {
        return Err(Error::new(format!(
            "it is held, which forbids `{}`: lift the hold, or give it to cm with `mark: hold` or \
             `mark: none`",
            action.step()
        )));
    }
    let hold = package.mark.map(|mark| mark == PackageMark::Hold);
    let hold = hold.filter(|held| *held != found.is_held());
    let differs = action.is_some() || hold.is_some() || found.is_automatic;
    Ok(if differs { Some(PackageChange { found, action, hold }) } else { None })
}

fn action(ensure: &PackageEnsure, found: &Found) -> Option<Action> {
    let manager = manager(found.provider);
    let present = || found.instances.iter().filter(|it| it.has_files());
    let newest = present().map(|it| &it.version).max_by(|a, b| manager.compare(a, b)).cloned();
    let pin = match ensure {
        PackageEnsure::Absent => return newest.map(|version| Action::Remove { version }),
        PackageEnsure::Purged => {
            let known = found.instances.iter().find(|it| it.state != State::Missing);
            return known.map(|it| Action::Purge { version: it.version.clone() });
        }
        PackageEnsure::Version(pin) => Some(pin.to_string()),
        PackageEnsure::Range(_) => found.candidate.clone(),
        PackageEnsure::Present | PackageEnsure::Latest => None,
    };
    if let Some(broken) = present().find(|it| it.is_broken()) {
        let unpack_again = broken.state == State::HalfInstalled;
        return Some(Action::Repair { version: pin, unpack_again });
    }
    match (newest, pin) {
        // The pin is a version of the provided name, and the provider was chosen by it.
        (_, Some(_)) if found.is_provided => None,
        (None, version) => Some(Action::Install { version }),
        (Some(_), Some(pin)) if present().any(|it| manager.matches(&pin, it)) => None,
        (Some(from), Some(to)) => Some(Action::Replace { from, to }),
        (Some(from), None) => {
            let newer = found.candidate.clone().filter(|it| manager.compare(it, &from).is_gt());
            newer.map(|to| Action::Replace { from, to })
        }
    }
}

impl Action {
    pub fn step(&self) -> Step {
        match self {
            Self::Install { version } => Step { to: version.clone(), ..Step::action("install") },
            Self::Replace { from, to } => Step::update("version", from, to),
            Self::Repair { unpack_again: true, .. } => {
                Step::action("repair").note("half installed")
            }
            Self::Repair { .. } => Step::action("repair").note("not configured"),
            Self::Remove { version } => Step::set("remove", version),
            Self::Purge { version } => Step::set("purge", version),
        }
    }
}

impl Change for PackageChange {
    fn describe(&self) -> Description {
        let sign = match self.action {
            Some(Action::Install { .. }) => Sign::Create,
            Some(Action::Remove { .. } | Action::Purge { .. }) => Sign::Remove,
            _ => Sign::Update,
        };
        let hold = self.hold.map(|held| Step::action(if held { "hold" } else { "unhold" }));
        let mark = Step::action("mark as manually installed").note("so that autoremove leaves it");
        let mark = if self.found.is_automatic { Some(mark) } else { None };
        let provider = if self.found.is_provided {
            Some(Step::set("provided by", &self.found.name))
        } else {
            None
        };
        let own = provider.into_iter().chain(self.action.iter().map(Action::step));
        let own = own.chain(hold).chain(mark);
        Description::new(sign, own.chain(self.found.side_effects.iter().cloned()))
    }
}

#[cfg(test)]
mod tests {
    use cm_catalog::attribute::Attribute;

    use super::*;

    #[test]
    fn each_state_takes_the_least_change() {
        use State::{ConfigFiles, HalfInstalled, Installed, Unconfigured};
        for (ensure, states, expected) in [
            ("present", &[][..], "install"),
            ("present", &[(Installed, "1")], ""),
            ("present", &[(ConfigFiles, "1")], "install"),
            ("present", &[(Unconfigured, "1")], "repair (not configured)"),
            ("1", &[(HalfInstalled, "1")], "repair (half installed)"),
            ("latest", &[(Installed, "1")], "version 1 -> 2"),
            ("latest", &[(Installed, "10")], ""),
            ("1", &[(Installed, "2")], "version 2 -> 1"),
            ("0:1", &[(Installed, "1"), (Installed, "2")], ""),
            ("1", &[(Installed, "1:1")], "version 1:1 -> 1"),
            ("1.2.*", &[(Installed, "1.2.7-1")], ""),
            ("1.2.*", &[(Installed, "1.20.1")], "version 1.20.1 -> 1.2.*"),
            ("absent", &[(Unconfigured, "1")], "remove 1"),
            ("absent", &[(ConfigFiles, "1")], ""),
            ("purged", &[(ConfigFiles, "1")], "purge 1"),
            ("purged", &[(State::Missing, "")], ""),
        ] {
            let instance = |(state, version): &(State, &str)| Instance {
                name: "a".into(),
                architecture: "all".into(),
                version: (*version).into(),
                state: *state,
                held: false,
                provides: Vec::new(),
            };
            let found = Found {
                candidate: if ensure == "latest" { Some("2".into()) } else { None },
                ..Found::new(PackageProvider::Apt, "a", states.iter().map(instance).collect())
            };
            let step = action(&PackageEnsure::parse(&ensure.into()).unwrap(), &found);
            let step = step.map(|it| it.step().to_string()).unwrap_or_default();
            assert_eq!(step, expected, "{ensure} {states:?}");
        }
    }
}
