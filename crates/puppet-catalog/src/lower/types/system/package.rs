//! Puppet's `package`.

use cm_catalog::types::Kind;
use cm_diagnostic::Diagnostic;
use cm_value::{Secrets, Value};

use crate::lower::lowering::{Given, Lowering};
use crate::lower::types::reading::{
    declare_named, derive, flag, has_any, imply, invalid, items, keep_flag, keep_properties, list,
    os_family, property, provider, refusal,
};

#[derive(Clone, Copy, PartialEq)]
enum Provider {
    Apt,
    Aptitude,
    Dpkg,
    /// `yum` is this too.
    Dnf,
    Rpm,
}

/// What `ensure` asks for, as far as other attributes depend on that.
#[derive(Clone, Copy, PartialEq)]
enum Goal {
    Installed,
    Latest,
    Absent,
    Purged,
}

impl Goal {
    fn installs(self) -> bool {
        matches!(self, Self::Installed | Self::Latest)
    }
}

pub fn lower(lowering: &mut Lowering) -> Result<(), Diagnostic> {
    let provider = provider_of(lowering)?;
    let goal = ensure(lowering)?;
    let is_debian = matches!(provider, Provider::Apt | Provider::Aptitude | Provider::Dpkg);
    let is_apt = matches!(provider, Provider::Apt | Provider::Aptitude);

    if is_debian {
        keep_properties(lowering, &["mark"])?;
    }
    if is_apt {
        lowering.keep(&["responsefile"]);
    }
    // Puppet lets apt remove whatever is in the way, and removes with `rpm`, which never does.
    if is_apt || provider == Provider::Dnf && goal == Goal::Purged {
        imply(lowering, "allow_removals", true);
    }
    if goal.installs() {
        imply(lowering, "mark_manual", false);
        source(lowering, provider, goal)?;
        let asks_for_new_files = install_options(lowering, provider)?;
        if asks_for_new_files {
            imply(lowering, "configfiles", "replace");
        } else if is_debian {
            lowering.keep(&["configfiles"]);
        }
        // Without `allow_virtual`, Puppet hands apt the name, and apt takes a provider for a name
        // that no package has.
        if !is_debian {
            keep_flag(lowering, "allow_virtual")?;
        } else if provider == Provider::Aptitude
            || !flag(lowering, "allow_virtual")?.is_some_and(|it| it.0)
        {
            imply(lowering, "prefer_real", true);
        }
    } else if provider == Provider::Rpm {
        refuse_options_of_rpm(lowering, "uninstall_options")?;
    }

    // What is left of these means nothing to this provider, or with this `ensure`.
    lowering.ignore(&[
        "allow_virtual",
        "configfiles",
        "install_options",
        "mark",
        "responsefile",
        "source",
        "uninstall_options",
    ]);
    if let Some(file) = lowering.take("adminfile") {
        lowering.autorequire("file", file.value.as_str().unwrap_or_default());
    }
    lowering.ignore(&[
        "allowcdrom",
        "category",
        "command",
        "description",
        "enable_only",
        "flavor",
        "install_only",
        "instance",
        "package_settings",
        "platform",
        "reinstall_on_refresh",
        "root",
        "status",
        "vendor",
    ]);
    declare_named(lowering, Kind::Package)
}

fn provider_of(lowering: &mut Lowering) -> Result<Provider, Diagnostic> {
    let Some(name) = provider(lowering, &["apt", "aptitude", "dpkg", "dnf", "rpm", "yum"])? else {
        return match os_family(lowering) {
            None | Some("Debian") => Ok(Provider::Apt),
            Some("RedHat") => Ok(Provider::Dnf),
            Some(_) => Err(Diagnostic::error(format!(
                "cm has no package manager for this node's `os.family`, which {} needs",
                lowering.catalog.shown(lowering.id)
            ))
            .hint("if the node has apt or dnf, name it as the `provider`")),
        };
    };
    let (provider, manager) = match name {
        "apt" => (Provider::Apt, "apt"),
        "aptitude" => (Provider::Aptitude, "apt"),
        "dpkg" => (Provider::Dpkg, "apt"),
        "rpm" => (Provider::Rpm, "dnf"),
        _ => (Provider::Dnf, "dnf"),
    };
    imply(lowering, "provider", manager);
    Ok(provider)
}

fn ensure(lowering: &mut Lowering) -> Result<Goal, Diagnostic> {
    let Some(given) = property(lowering, "ensure")? else { return Ok(Goal::Installed) };
    let goal = match given.value.as_str() {
        // Puppet had this word until its version 7.
        Some("held") if !has_any(lowering, &["mark"]) => {
            derive(lowering, "mark", &given, "hold");
            return Ok(Goal::Installed);
        }
        Some("latest") => Goal::Latest,
        Some("absent") => Goal::Absent,
        Some("purged") => Goal::Purged,
        _ => Goal::Installed,
    };
    lowering.set("ensure", given.value, given.position);
    Ok(goal)
}

fn source(lowering: &mut Lowering, provider: Provider, goal: Goal) -> Result<(), Diagnostic> {
    let is_unused =
        provider == Provider::Aptitude || provider == Provider::Dnf && goal == Goal::Latest;
    let Some(given) = lowering.take("source").filter(|_| !is_unused) else { return Ok(()) };
    let is_reachable = |text: &str| {
        ["/", "file:///", "http://", "https://"].iter().any(|start| text.starts_with(start))
    };
    if !given.value.as_str().is_some_and(is_reachable) {
        return Err(refusal(lowering, &given, "must be a path on the node, or an HTTP URL")
            .hint("put the package's file there with a `file`"));
    }
    lowering.set("source", given.value, given.position);
    Ok(())
}

/// Says whether the options ask dpkg to replace changed configuration files, which cm's own
/// options would overrule.
fn install_options(lowering: &mut Lowering, provider: Provider) -> Result<bool, Diagnostic> {
    if provider == Provider::Rpm {
        return refuse_options_of_rpm(lowering, "install_options").map(|()| false);
    }
    let takes_options = matches!(provider, Provider::Apt | Provider::Dnf);
    let Some(given) = lowering.take("install_options").filter(|_| takes_options) else {
        return Ok(false);
    };
    let words = words(lowering, &given)?;
    let asks_for_new_files = words.iter().any(|word| word.ends_with("--force-confnew"));
    if !words.is_empty() {
        derive(lowering, "install_options", &given, list(words));
    }
    Ok(asks_for_new_files)
}

fn refuse_options_of_rpm(lowering: &mut Lowering, name: &str) -> Result<(), Diagnostic> {
    match lowering.take(name).filter(|given| !items(&given.value).is_empty()) {
        None => Ok(()),
        Some(given) => Err(refusal(lowering, &given, "are options of `rpm`, and cm runs dnf")
            .hint("give dnf's options with `provider => dnf`, or run `rpm` in an `exec`")),
    }
}

/// Each option as one argument. A hash gives `KEY=VALUE` for each key, and Puppet puts quotes around
/// any text with a space.
fn words(lowering: &Lowering, given: &Given) -> Result<Vec<String>, Diagnostic> {
    let quoted = |value: &Value| match value.to_text(Secrets::Show) {
        text if text.contains(' ') => format!("\"{text}\""),
        text => text.into_owned(),
    };
    let mut words = Vec::new();
    for option in items(&given.value) {
        if let Some(hash) = option.as_hash() {
            let mut pairs: Vec<_> =
                hash.iter().map(|(key, value)| (quoted(key), quoted(value))).collect();
            pairs.sort();
            words.extend(pairs.into_iter().map(|(key, value)| format!("{key}={value}")));
        } else if option.as_str().is_some() {
            words.push(quoted(option));
        } else {
            return Err(invalid(lowering, given, "strings and hashes"));
        }
    }
    Ok(words)
}
