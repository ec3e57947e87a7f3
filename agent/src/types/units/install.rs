//! A unit's `[Install]` section, and the links that enable it.
//!
//! Invariant: cm removes only such links. systemd's own "disable" removes every link that leads to
//! the unit, also the one that makes it a unit at all, and any other name that it was given by hand.

use std::collections::BTreeMap;
use std::ffi::{OsStr, OsString};
use std::path::{Path, PathBuf};

use cm_catalog::report::Step;
use cm_catalog::types::Unit;

use super::{is_null_link, path_of};
use crate::error::Result;
use crate::host::systemd::{UNIT_DIRECTORIES, is_template};
use crate::host::{FileChange, ManagedFile, Reader, Shape, SimulatedHost};

/// Each setting, and the ending of the directories that its links go in.
const RELATIONS: [(&str, &str); 3] =
    [("WantedBy", "wants"), ("RequiredBy", "requires"), ("UpheldBy", "upholds")];

/// `portablectl` puts units here.
const ATTACHED: &str = "/etc/systemd/system.attached";

/// The words of each setting.
#[derive(Debug, Default, PartialEq)]
pub struct Install(BTreeMap<String, Vec<String>>);

/// A file that is about to get this content, or to be removed.
pub type Rewritten<'a> = (&'a Path, Option<&'a [u8]>);

impl Install {
    /// Gives `None` if the unit has no file, as when a generator makes it. A mask is looked
    /// through.
    pub fn of(unit: &str, rewritten: Option<Rewritten>, host: &Reader) -> Result<Option<Self>> {
        let read = |path: &Path| match rewritten {
            Some((changed, content)) if changed == path => Ok(content.map(Vec::from)),
            _ => content(path, host),
        };
        let names: Vec<String> =
            [Some(unit.into()), Unit::template_of(unit)].into_iter().flatten().collect();
        let directories = || UNIT_DIRECTORIES.into_iter().chain([ATTACHED]).map(Path::new);
        let places = || names.iter().flat_map(|name| directories().map(move |it| it.join(name)));
        let mut files = places().map(|path| read(&path)).filter_map(Result::transpose);
        let Some(main) = files.find(|file| !file.as_ref().is_ok_and(Vec::is_empty)) else {
            return Ok(None);
        };
        let mut drop_ins = BTreeMap::new();
        for place in places() {
            let directory = PathBuf::from(format!("{}.d", place.display()));
            let new = rewritten.map(|(path, _)| path).filter(|it| it.parent() == Some(&directory));
            let new = new.and_then(Path::file_name).map(OsString::from);
            for name in names_in(&directory, host)?.into_iter().chain(new) {
                let path = directory.join(&name);
                if path.extension().is_some_and(|it| it == "conf") && !drop_ins.contains_key(&name)
                {
                    drop_ins.extend(read(&path)?.map(|content| (name, content)));
                }
            }
        }
        let mut install = Self::default();
        [main?].iter().chain(drop_ins.values()).for_each(|content| install.add(content));
        Ok(Some(install))
    }

    fn add(&mut self, content: &[u8]) {
        for (key, value) in settings(content, "Install") {
            if value.is_empty() || key == "DefaultInstance" {
                self.0.remove(&key);
            }
            for word in value.split_whitespace() {
                self.0.entry(key.clone()).or_default().push(word.trim_matches(['"', '\'']).into());
            }
        }
    }

    fn words(&self, key: &str) -> impl Iterator<Item = &str> + use<'_> {
        self.0.get(key).into_iter().flatten().map(String::as_str)
    }

    /// The units that are enabled and disabled with this one.
    pub fn also(&self, unit: &str) -> Vec<String> {
        self.words("Also").filter_map(|word| expanded(word, unit)).collect()
    }

    /// The unit's name in its links. A template has one only with a `DefaultInstance`.
    pub fn linked_name(&self, unit: &str) -> String {
        match self.words("DefaultInstance").next() {
            Some(instance) if is_template(unit) => unit.replacen("@.", &format!("@{instance}."), 1),
            _ => unit.to_owned(),
        }
    }

    /// Whether the section names any unit that is to pull this one in.
    pub fn has_dependents(&self) -> bool {
        RELATIONS.iter().any(|(key, _)| self.words(key).next().is_some())
    }

    /// The links by which other units are to pull it in, as far as their paths can be told.
    pub fn dependency_links(&self, unit: &str) -> Vec<PathBuf> {
        let name = self.linked_name(unit);
        let mut links = Vec::new();
        for (key, ending) in RELATIONS {
            let dependents = self.words(key).filter_map(|word| expanded(word, &name));
            // Only a template can pull in a template.
            let dependents = dependents.filter(|it| is_template(it) || !is_template(&name));
            links.extend(dependents.map(|it| path_of(&format!("{it}.{ending}/{name}"))));
        }
        links
    }

    pub fn alias_links(&self, unit: &str) -> Vec<PathBuf> {
        let instance = format!("@{}.", parts(unit).1);
        let aliases = self.words("Alias").filter_map(|word| expanded(word, unit));
        aliases.map(|alias| path_of(&alias.replacen("@.", &instance, 1))).collect()
    }
}

/// The keys and values of one section of a unit file.
pub fn settings(content: &[u8], section: &str) -> Vec<(String, String)> {
    let text = String::from_utf8_lossy(content);
    let lines = text.lines().map(str::trim).filter(|line| !line.starts_with(['#', ';']));
    let text = lines.collect::<Vec<_>>().join("\n").replace("\\\n", " ");
    let (mut inside, mut settings) = (false, Vec::new());
    for line in text.lines() {
        if let Some(header) = line.strip_prefix('[') {
            inside = header.strip_suffix(']') == Some(section);
        } else if let Some((key, value)) = line.split_once('=')
            && inside
        {
            settings.push((key.trim().to_owned(), value.trim().to_owned()));
        }
    }
    settings
}

/// The prefix and the instance of a unit's name.
fn parts(unit: &str) -> (&str, &str) {
    let stem = unit.rsplit_once('.').map_or(unit, |(stem, _)| stem);
    stem.split_once('@').unwrap_or((stem, ""))
}

/// Expands the specifiers in `word`. Gives `None` if it has one that does not come from the unit's
/// name, or is no name.
fn expanded(word: &str, unit: &str) -> Option<String> {
    let (prefix, instance) = parts(unit);
    let stem = unit.rsplit_once('.').map_or(unit, |(stem, _)| stem);
    let word = word.replace("%i", instance).replace("%p", prefix);
    Some(word.replace("%n", unit).replace("%N", stem)).filter(|it| !it.contains(['%', '/']))
}

/// A link to /dev/null reads as empty.
fn content(path: &Path, host: &Reader) -> Result<Option<Vec<u8>>> {
    Ok(if host.files().exists(path)? {
        Some(host.files().foreign_content(path).unwrap_or_default())
    } else {
        None
    })
}

/// The names in a directory. There are none if it is missing.
pub fn names_in(directory: &Path, host: &Reader) -> Result<Vec<OsString>> {
    if !host.files().exists(directory)? {
        return Ok(Vec::new());
    }
    let found = host.files().entry(host.files().resolve(directory)?)?;
    found.map_or(Ok(Vec::new()), |found| host.files().names(&found))
}

/// The links below `root` by which other units pull in `unit`, or for a template any instance.
pub fn links_to(unit: &str, root: &str, host: &Reader) -> Result<Vec<PathBuf>> {
    let mut links = Vec::new();
    for name in names_in(Path::new(root), host)? {
        let directory = Path::new(root).join(name);
        if !RELATIONS.iter().any(|(_, ending)| directory.extension() == Some(ending.as_ref())) {
            continue;
        }
        let names = if is_template(unit) { names_in(&directory, host)? } else { vec![unit.into()] };
        for name in names.iter().filter_map(|name| name.to_str()) {
            let is_its = name == unit || Unit::template_of(name).is_some_and(|it| it == unit);
            if is_its && leads_to_a_unit(&directory.join(name), host)? {
                links.push(directory.join(name));
            }
        }
    }
    Ok(links)
}

/// A link to /dev/null cancels a dependency instead.
pub fn leads_to_a_unit(link: &Path, host: &Reader) -> Result<bool> {
    Ok(host.files().entry(link)?.is_some_and(|it| it.target.is_some() && !is_null_link(&it)))
}

/// Keeps the alias links that point to `unit`. Two units may declare one alias, and only one has it.
pub fn own_aliases(unit: &str, aliases: Vec<PathBuf>, host: &Reader) -> Result<Vec<PathBuf>> {
    let mut own = Vec::new();
    for alias in aliases {
        let target = host.files().entry(&alias)?.and_then(|it| it.target);
        let name = target.as_deref().and_then(Path::file_name).and_then(OsStr::to_str);
        let is_own =
            name == Some(unit) || name.is_some() && name == Unit::template_of(unit).as_deref();
        if is_own && alias != path_of(unit) {
            own.push(alias);
        }
    }
    Ok(own)
}

pub fn removals(mut links: Vec<PathBuf>, host: &Reader) -> Result<Vec<FileChange>> {
    links.sort();
    links.dedup();
    let removal = |link| host.files().inspect(ManagedFile::absent(link))?.diff();
    links.into_iter().map(removal).filter_map(Result::transpose).collect()
}

/// Tells later resources of the links that systemd would make for `unit`.
pub fn simulate_links(unit: &str, host: &mut SimulatedHost) {
    let Ok(Some(install)) = Install::of(unit, None, host) else { return };
    for link in [install.dependency_links(unit), install.alias_links(unit)].concat() {
        let file =
            ManagedFile { parents: true, ..ManagedFile::new(&link, Shape::Link(path_of(unit))) };
        if matches!(host.files().entry(&link), Ok(None))
            && let Ok(Some(change)) = host.files().inspect(file).and_then(|state| state.diff())
        {
            host.change_file(&change);
        }
    }
}

/// A step that names the links which it removes.
pub fn unlinking(what: &str, removals: &[FileChange]) -> Step {
    let short =
        |path: &Path| path.strip_prefix(UNIT_DIRECTORIES[0]).unwrap_or(path).display().to_string();
    let links: Vec<String> = removals.iter().map(|it| short(it.path())).collect();
    let note = if links.is_empty() { None } else { Some(format!("unlinks {}", links.join(" "))) };
    Step { note, ..Step::action(what) }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn links_are_worked_out_as_systemd_does() {
        let mut install = Install::default();
        install
            .add(b"[Unit]\nWantedBy=no.target\n[Install]\nWantedBy=old.target\nAlias=b@.service");
        install
            .add(b"[Install]\nWantedBy=\nWantedBy = a.target \\\n# \xe9\n db-%i.target %H.target");
        let links = ["a.target.wants/a@x.service", "db-x.target.wants/a@x.service"].map(path_of);
        assert_eq!(install.dependency_links("a@x.service"), links);
        assert_eq!(install.alias_links("a@x.service"), [path_of("b@x.service")]);
        install.add(b"[Install]\nDefaultInstance=x");
        assert_eq!(install.dependency_links("a@.service"), links);
    }
}
