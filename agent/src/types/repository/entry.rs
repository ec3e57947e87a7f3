//! The files that configure a repository, as text. Nothing here touches the host.

use cm_catalog::attribute::{Line, List};
use cm_catalog::types::{Repository, RepositoryKey};

use crate::error::{Error, Result};

/// The first line of what cm writes. In a file with several entries it marks the one that is cm's.
pub const HEADER: &str = "# Managed by cm.\n";

/// Fields with a value, and then the repository's `options`, which win.
fn fields(repository: &Repository, own: Vec<(&str, Option<String>)>, separator: &str) -> String {
    let options = repository.options.iter().flatten().map(|(name, it)| (&**name, it.to_string()));
    let is_option = |name: &str| options.clone().any(|(other, _)| other.eq_ignore_ascii_case(name));
    let own = own.into_iter().filter_map(|(name, value)| Some((name, value?)));
    let all = own.filter(|(name, _)| !is_option(name)).chain(options.clone());
    all.map(|(name, value)| format!("{name}{separator}{value}\n")).collect()
}

fn text(line: Option<&Line>) -> Option<String> {
    line.map(Line::to_string)
}

fn words(list: Option<&List<Line>>) -> Option<String> {
    list.map(|list| list.iter().map(|word| &**word).collect::<Vec<_>>().join(" "))
}

/// Where the package manager finds the key: where it is, or else at `own_path`.
fn key_path(repository: &Repository, own_path: &str) -> Option<String> {
    repository.key.as_ref().map(|key| match key {
        RepositoryKey::Local(path) => path.to_string(),
        RepositoryKey::Armored(_) | RepositoryKey::Url(_) => own_path.to_owned(),
    })
}

/// The text of apt's entry. It is `None` for a resource that is only a pin.
pub fn apt_sources(it: &Repository, key: &str, codename: Option<&str>) -> Result<Option<String>> {
    if it.mirrorlist.is_some() {
        return Err(Error::new("apt has no `mirrorlist`: give a `location`"));
    }
    let Some(location) = &it.location else { return Ok(None) };
    let suite = it.release.as_deref().or(codename);
    let suite = suite.ok_or_else(|| Error::new("this system has no codename: give a `release`"))?;
    let components = words(it.components.as_ref()).unwrap_or_else(|| "main".into());
    let types = if it.include_source == Some(true) { "deb deb-src" } else { "deb" };
    let own = vec![
        ("X-Repolib-Name", text(it.description.as_ref())),
        ("Types", Some(types.into())),
        ("URIs", Some(location.to_string())),
        ("Suites", Some(suite.into())),
        ("Components", if suite.ends_with('/') { None } else { Some(components) }),
        ("Architectures", words(it.architecture.as_ref())),
        ("Signed-By", key_path(it, key)),
        ("Trusted", if it.allow_unsigned == Some(true) { Some("yes".into()) } else { None }),
        ("Enabled", if it.enabled == Some(false) { Some("no".into()) } else { None }),
    ];
    Ok(Some(format!("{HEADER}{}", fields(it, own, ": "))))
}

/// The attributes that are given, and that apt has no use for in this resource, with the reason.
pub fn ignored_by_apt(it: &Repository) -> Option<String> {
    if it.location.is_some() {
        let is_flat = it.release.as_ref().is_some_and(|suite| suite.ends_with('/'));
        return if is_flat && it.components.is_some() {
            Some("`components` has no effect, as the repository is flat".into())
        } else {
            None
        };
    }
    let of_an_entry = [
        ("`release`", it.release.is_some()),
        ("`components`", it.components.is_some()),
        ("`architecture`", it.architecture.is_some()),
        ("`include_source`", it.include_source == Some(true)),
        ("`key`", it.key.is_some()),
        ("`allow_unsigned`", it.allow_unsigned == Some(true)),
        ("`enabled`", it.enabled == Some(false)),
        ("`options`", it.options.as_ref().is_some_and(|options| !options.is_empty())),
    ];
    let given: Vec<&str> = of_an_entry.iter().filter(|it| it.1).map(|it| it.0).collect();
    if given.is_empty() {
        None
    } else {
        Some(format!("without a `location` it is only a pin, which ignores {}", given.join(", ")))
    }
}

pub fn apt_preferences(it: &Repository) -> Option<String> {
    let packages = words(it.packages.as_ref()).unwrap_or_else(|| "*".into());
    let origin = || Some(format!("origin \"{}\"", host_of(it.location.as_ref()?)));
    let pin = text(it.pin.as_ref()).or_else(origin)?;
    Some(format!("{HEADER}Package: {packages}\nPin: {pin}\nPin-Priority: {}\n", it.priority?))
}

/// The host of a URL. It is empty for a local repository, which is also how apt names its origin.
pub fn host_of(url: &str) -> &str {
    let rest = url.split_once("://").map_or("", |(_, rest)| rest);
    let authority = rest.split('/').next().unwrap_or_default();
    let host = authority.rsplit('@').next().unwrap_or_default();
    let has_port = |(_, port): &(&str, &str)| port.bytes().all(|byte| byte.is_ascii_digit());
    host.rsplit_once(':').filter(has_port).map_or(host, |(host, _)| host).trim_matches(['[', ']'])
}

pub fn dnf_repo(it: &Repository, title: &str, key: &str) -> Result<String> {
    let only_for_apt = [
        ("release", it.release.is_some()),
        ("components", it.components.is_some()),
        ("architecture", it.architecture.is_some()),
        ("include_source", it.include_source.is_some()),
        ("pin", it.pin.is_some()),
        ("packages", it.packages.is_some()),
    ];
    if let Some((name, _)) = only_for_apt.into_iter().find(|(_, is_given)| *is_given) {
        return Err(Error::new(format!("`{name}` is only for apt, and this node uses dnf")));
    }
    let flag = |is_set: bool| Some(u8::from(is_set).to_string());
    let own = vec![
        ("name", text(it.description.as_ref()).or_else(|| Some(title.into()))),
        ("baseurl", text(it.location.as_ref())),
        ("mirrorlist", text(it.mirrorlist.as_ref())),
        ("enabled", flag(it.enabled != Some(false))),
        ("gpgcheck", flag(it.allow_unsigned != Some(true))),
        ("gpgkey", key_path(it, key).map(|path| format!("file://{path}"))),
        ("priority", it.priority.map(|priority| priority.to_string())),
    ];
    Ok(format!("{HEADER}[{title}]\n{}", fields(it, own, "=")))
}

#[cfg(test)]
mod tests {
    use super::host_of;

    #[test]
    fn a_priority_applies_to_the_bare_host() {
        let urls = ["https://a.test/x", "http://u:p@a.test:81/", "http://[::1]:81", "file:///srv"];
        assert_eq!(urls.map(host_of), ["a.test", "a.test", "::1", ""]);
    }
}
