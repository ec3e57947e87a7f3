use std::cmp::Ordering;
use std::sync::Arc;

use derive_more::Display;
use serde::{Serialize, Serializer};

use super::{Implied, Kind, ResourceType};
use crate::attribute::{
    AbsolutePath, Attribute, Checksum, Input, Line, List, Rejected, Seconds, Source, Version,
    attributes, checked_text, keywords,
};

attributes! {
    /// A package of apt or dnf. The title is its name, with an architecture where that matters:
    /// `libc6:i386`, `glibc.i686`. It may also be a name that a package provides, such as
    /// `perl(JSON::PP)`. It comes after every `repository`, and is kept from `autoremove`. Its
    /// scripts cannot start or restart a service that the catalog manages: that service is
    /// refreshed in its own place.
    pub struct Package {
        /// `present`, the default, never upgrades. `latest` is the newest version in the package
        /// lists that the node has. A version is installed exactly, also if that is a downgrade;
        /// `1.28.*` is any version that starts so. A range such as `>=1.2 <2` keeps a version that
        /// is in it, and otherwise takes the newest such. `purged` is `absent` with the package's
        /// configuration files removed too.
        ensure: PackageEnsure,
        /// The package's name, when the title is only a name for edges.
        name: Line,
        /// The package manager. Defaults to that of the node's OS family.
        provider: PackageProvider,
        /// A `.deb` or `.rpm` file to install from. Its dependencies come from the repositories.
        source: Source,
        /// What `source` must hash to.
        checksum: Checksum,
        /// `hold` keeps every other program from changing the package, and `none` lifts a hold.
        /// Without this, a hold stays, and a change that it forbids fails. dnf needs its
        /// versionlock plugin.
        mark: PackageMark,
        /// Whether the change may remove other packages, which conflict with this one or depend on
        /// it. Defaults to `false`: only those that the catalog declares absent may go. One that
        /// it declares present never may.
        allow_removals: bool,
        /// Whether an installed package that provides this name counts as `present`. Defaults to
        /// `true`.
        allow_virtual: bool,
        /// Whether a package that provides this name counts only while none of that very name is on
        /// offer. Defaults to `false`.
        prefer_real: bool,
        /// Whether a package that came as another's dependency is marked as installed by hand, so
        /// that `autoremove` leaves it. Defaults to `true`.
        mark_manual: bool,
        /// What apt does with a changed configuration file when the package brings a new one.
        /// Defaults to `keep`.
        configfiles: ConfigFiles,
        /// A file of answers for `debconf-set-selections`. If it exists, apt's debconf is given them
        /// before the package changes.
        responsefile: AbsolutePath,
        /// More arguments for `apt-get install` or `dnf install`, such as `--no-install-recommends`.
        /// Those that choose repositories, such as `-t` and `--enablerepo`, also decide what is
        /// `latest`.
        install_options: List<Line>,
        /// More arguments for `apt-get remove` or `dnf remove`.
        uninstall_options: List<Line>,
        /// How long to wait for another program that is using the package manager. Defaults to 5
        /// minutes.
        lock_wait: Seconds,
        /// How long to wait for the change. After that the resource fails, and the package manager
        /// is left to finish. Defaults to 1 hour.
        timeout: Seconds,
    }
}

keywords! {
    pub enum PackageProvider {
        Apt = "apt" | "dpkg",
        Dnf = "dnf" | "yum" | "rpm",
    }
}

keywords! {
    pub enum PackageMark {
        Hold = "hold",
        None = "none",
    }
}

keywords! {
    pub enum ConfigFiles {
        Keep = "keep",
        Replace = "replace",
    }
}

checked_text! {
    VersionRange: "bounds such as `>=1.2 <2`", |text| {
        let is_version = |text: &str| !text.ends_with('*') && Version::parse(&text.into()).is_ok();
        text.split_whitespace().all(|it| bound(it).is_some_and(|(_, version)| is_version(version)))
    };
}

/// How a version may compare with that of a bound such as `>=1.2`, and that version.
fn bound(text: &str) -> Option<(&'static [Ordering], &str)> {
    use Ordering::{Equal, Greater, Less};
    const OPERATORS: [(&str, &[Ordering]); 4] =
        [(">=", &[Greater, Equal]), ("<=", &[Less, Equal]), (">", &[Greater]), ("<", &[Less])];
    OPERATORS.into_iter().find_map(|(sign, allowed)| Some((allowed, text.strip_prefix(sign)?)))
}

impl VersionRange {
    /// `compare` is the package manager's order of versions.
    pub fn includes(&self, version: &str, compare: impl Fn(&str, &str) -> Ordering) -> bool {
        let mut bounds = self.split_whitespace().filter_map(bound);
        bounds.all(|(allowed, limit)| allowed.contains(&compare(version, limit)))
    }
}

#[derive(Debug, Clone, PartialEq, Display)]
pub enum PackageEnsure {
    #[display("present")]
    Present,
    #[display("latest")]
    Latest,
    #[display("absent")]
    Absent,
    #[display("purged")]
    Purged,
    Version(Version),
    Range(VersionRange),
}

impl Serialize for PackageEnsure {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.collect_str(self)
    }
}

impl Attribute for PackageEnsure {
    fn expected() -> String {
        "`present`, `latest`, `absent`, `purged`, a version or a range".into()
    }

    fn parse(input: &Input) -> Result<Self, Rejected> {
        match input.word() {
            Some("present" | "installed") => Ok(Self::Present),
            Some("latest") => Ok(Self::Latest),
            Some("absent") => Ok(Self::Absent),
            Some("purged") => Ok(Self::Purged),
            Some(range) if range.starts_with(['<', '>']) => {
                VersionRange::parse(input).map(Self::Range)
            }
            _ => Version::parse(input).map(Self::Version),
        }
    }
}

impl ResourceType for Package {
    const NAMED_BY: Option<&'static str> = Some("name");

    fn title(written: &Arc<str>) -> Result<Arc<str>, String> {
        // Anything else is an option, a pattern, a group, a path or a removal to apt or dnf.
        if written.starts_with('@') {
            return Err("a package's name cannot be a group or module of dnf: declare the \
                        packages that `dnf group info` lists for it"
                .into());
        }
        // What an rpm provides may have an argument, as `pkgconfig(zlib)` does.
        let signs = if written.ends_with(')') { "+-._:()" } else { "+-._:" };
        let is_name = written.starts_with(|c: char| c.is_ascii_alphanumeric())
            && !written.ends_with('-')
            && written.chars().all(|c| c.is_ascii_alphanumeric() || signs.contains(c));
        if !is_name {
            return Err("a package's name is made of letters, digits and `+-._:`, starts with a \
                        letter or digit, and does not end in `-`"
                .into());
        }
        if written.ends_with(".deb") || written.ends_with(".rpm") {
            return Err("its title is the package's name: give the file as `source`".into());
        }
        Ok(written.clone())
    }

    fn check(&self, _title: &str) -> Result<(), String> {
        let is_latest = self.ensure == Some(PackageEnsure::Latest);
        let problem = match &self.source {
            Some(Source::Tree { .. }) => "its `source` is a directory: name the package's file",
            Some(Source::Blob(_) | Source::Url(_)) if is_latest => {
                "`latest` would fetch the `source` on every run: give the version that it holds"
            }
            Some(_) if matches!(self.ensure, Some(PackageEnsure::Range(_))) => {
                "a `source` holds one version: give that, and not a range"
            }
            None if self.checksum.is_some() => "a `checksum` needs a `source`",
            _ if self.is_absent() && self.mark == Some(PackageMark::Hold) => {
                "a package that is absent cannot be held"
            }
            _ => return Ok(()),
        };
        Err(problem.into())
    }

    fn implied(&self, _title: &Arc<str>, edges: &mut Vec<Implied>) {
        edges.push(Implied::All(Kind::Repository));
        edges.extend(self.responsefile.clone().map(|it| Implied::Resource(Kind::File, it.into())));
        if let Some(Source::Local(path)) = &self.source {
            edges.push(Implied::Resource(Kind::File, path.clone().into()));
            edges.push(Implied::Resource(Kind::Archive, path.clone().into()));
        }
    }

    fn source(&self) -> Option<&Source> {
        self.source.as_ref()
    }

    fn is_absent(&self) -> bool {
        matches!(self.ensure, Some(PackageEnsure::Absent | PackageEnsure::Purged))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_title_is_only_ever_a_name() {
        for name in ["g++", "python3.11", "libc6:i386", "glibc.i686", "NetworkManager", "0ad"] {
            assert!(Package::title(&name.into()).is_ok(), "{name}");
        }
        assert!(Package::title(&"perl(JSON::PP)".into()).is_ok());
        for name in ["vim-", "-y", "vim*", "@core", "/a.deb", "a.rpm", "a=1", "?name(a)", "a b"] {
            assert!(Package::title(&name.into()).is_err(), "{name}");
        }
    }
}
