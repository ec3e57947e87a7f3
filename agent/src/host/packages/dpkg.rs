//! Reads dpkg's database without starting dpkg, so that a run with nothing to do stays cheap.

use std::fs::File;
use std::io::{self, BufRead, BufReader};
use std::path::{Path, PathBuf};

use cm_system::{Error, Result};

use super::inventory::{Instance, Inventory, Provided, State};
use crate::host::files::Stamp;

const STATUS: &str = "/var/lib/dpkg/status";
/// Holds what dpkg has done since it last wrote the status file.
const JOURNAL: &str = "/var/lib/dpkg/updates";
/// The first letters of the fields that are read.
const FIELD_INITIALS: [char; 4] = ['P', 'S', 'A', 'V'];

pub(super) fn read() -> Result<Inventory> {
    // The journal goes first: dpkg writes the status file before it empties the journal.
    let journal: Vec<_> = journal()?.iter().map(cm_system::fs::read).collect::<Result<_>>()?;
    let mut inventory = Inventory::default();
    inventory.interrupted = !journal.is_empty();
    let mut add = |text: &[u8]| {
        records(&String::from_utf8_lossy(text)).for_each(|record| inventory.update(record));
    };
    File::open(STATUS)
        .and_then(|status| each_paragraph(BufReader::with_capacity(64 << 10, status), &mut add))
        .map_err(|error| Error::new("read", STATUS, error))?;
    journal.iter().flatten().for_each(|text| add(text));
    Ok(inventory)
}

/// Gives `take` the lines of each paragraph that [`record`] may need. The whole status file would be
/// the largest thing in an agent's memory, and is mostly descriptions.
fn each_paragraph(mut file: impl BufRead, mut take: impl FnMut(&[u8])) -> io::Result<()> {
    let mut paragraph = Vec::new();
    while let Some(&first) = file.fill_buf()?.first() {
        if FIELD_INITIALS.contains(&char::from(first)) {
            file.read_until(b'\n', &mut paragraph)?;
            continue;
        }
        file.skip_until(b'\n')?;
        if first == b'\n' {
            take(&paragraph);
            paragraph.clear();
        }
    }
    take(&paragraph);
    Ok(())
}

/// dpkg puts a new status file in place of the old one, and until then has a journal.
pub(super) fn stamp() -> Option<Stamp> {
    if journal().ok()?.is_empty() { Stamp::of(STATUS.as_ref()) } else { None }
}

fn journal() -> Result<Vec<PathBuf>> {
    let failed = |error| Error::new("list", JOURNAL, error);
    let mut paths = Vec::new();
    if !Path::new(JOURNAL).exists() {
        return Ok(paths);
    }
    for entry in std::fs::read_dir(JOURNAL).map_err(failed)? {
        let entry = entry.map_err(failed)?;
        if entry.file_name().as_encoded_bytes().iter().all(u8::is_ascii_digit) {
            paths.push(entry.path());
        }
    }
    paths.sort();
    Ok(paths)
}

/// The packages in a status file, or in the control file of a `.deb`.
pub(super) fn records(text: &str) -> impl Iterator<Item = Instance> {
    text.split("\n\n").filter_map(record)
}

fn record(paragraph: &str) -> Option<Instance> {
    let [mut name, mut status, mut architecture, mut version, mut provides] = [""; 5];
    for line in paragraph.lines().filter(|line| line.starts_with(FIELD_INITIALS)) {
        match line.split_once(':').map(|(field, value)| (field, value.trim_start())) {
            Some(("Package", value)) => name = value,
            Some(("Status", value)) => status = value,
            Some(("Architecture", value)) => architecture = value,
            Some(("Version", value)) => version = value,
            Some(("Provides", value)) => provides = value,
            _ => {}
        }
    }
    let mut words = status.split(' ');
    let held = words.next() == Some("hold");
    let state = match (words.next(), words.next()) {
        (Some("reinstreq"), _) | (_, Some("half-installed")) => State::HalfInstalled,
        (_, Some("installed")) => State::Installed,
        (_, Some("config-files")) => State::ConfigFiles,
        (_, Some("not-installed") | None) => State::Missing,
        (_, Some(_)) => State::Unconfigured,
    };
    if name.is_empty() {
        None
    } else {
        Some(Instance {
            name: name.into(),
            architecture: architecture.into(),
            version: version.into(),
            state,
            held,
            provides: provides.split(',').filter_map(provided).collect(),
        })
    }
}

/// Reads `name` or `name (= version)`.
fn provided(item: &str) -> Option<Provided> {
    let (name, version) = item.split_once('(').unwrap_or((item, ""));
    let version = version.trim_matches([' ', '=', ')']);
    let version = if version.is_empty() { None } else { Some(version.to_owned()) };
    Some(Provided { name: name.split_whitespace().next()?.into(), version })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_status_file_gives_the_same_packages_in_pieces_of_any_size() {
        let text = "Package: a\nStatus: install ok installed\nDescription: \u{e9}\n Version: 9\n .\n\
                    Version: 1\n\n\nPackage: b\nProvides: c\n\nPackage: d\nVersion: 2";
        let whole: Vec<_> = records(text).collect();
        assert_eq!(whole.len(), 3);
        for size in 1..=text.len() {
            let mut found = Vec::new();
            let take = |it: &[u8]| found.extend(records(std::str::from_utf8(it).unwrap()));
            each_paragraph(BufReader::with_capacity(size, text.as_bytes()), take).unwrap();
            assert_eq!(found, whole, "{size}");
        }
    }

    #[test]
    fn the_third_status_word_decides() {
        for (status, state, held) in [
            ("install ok installed", State::Installed, false),
            ("hold ok installed", State::Installed, true),
            ("deinstall ok installed", State::Installed, false),
            ("deinstall ok config-files", State::ConfigFiles, false),
            ("hold ok not-installed", State::Missing, true),
            ("install ok unpacked", State::Unconfigured, false),
            ("install ok half-configured", State::Unconfigured, false),
            ("install ok triggers-pending", State::Unconfigured, false),
            ("install ok half-installed", State::HalfInstalled, false),
            ("install reinstreq unpacked", State::HalfInstalled, false),
        ] {
            let text = format!(
                "Package: a\nStatus: {status}\nVersion: 1:2\nProvides: b (= 1), c\n\
                 Description: A\n Version: 9\n\n"
            );
            let [found] = &records(&text).collect::<Vec<_>>()[..] else { panic!("{text}") };
            assert_eq!((found.state, found.held), (state, held), "{status}");
            let provides = found.provides.iter().map(|it| (&*it.name, it.version.as_deref()));
            assert_eq!(provides.collect::<Vec<_>>(), [("b", Some("1")), ("c", None)]);
            assert_eq!(found.version, "1:2");
        }
    }
}
