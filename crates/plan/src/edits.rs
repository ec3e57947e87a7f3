//! How two repos differ: which files, and in each which lines.

use std::collections::BTreeMap;
use std::ops::Range;
use std::sync::{Arc, OnceLock};
use std::time::Duration;

use cm_compiler::{Footprint, Snapshot};
use cm_diagnostic::FileName;
use cm_lookup::{Content, File, Layout};
use cm_value::{Secrets, yaml};
use similar::{DiffTag, TextDiff};

pub const BEFORE: usize = 0;
pub const AFTER: usize = 1;
/// A pair that is indexed by [`BEFORE`] and [`AFTER`].
pub type Sides<T> = [T; 2];

pub struct Edits {
    files: BTreeMap<FileName, EditedFile>,
    /// False if a file could not be read, since it may differ unseen.
    is_complete: bool,
}

pub struct EditedFile {
    pub name: FileName,
    sides: Sides<Option<Arc<File>>>,
    reach: Reach,
    lines: OnceLock<Lines>,
}

/// Which compiles a file can matter to, besides those that read it as data.
enum Reach {
    All,
    Module(&'static str),
    Data,
}

pub struct Lines {
    text: Sides<Vec<Box<str>>>,
    /// Runs of edited lines, counted from 1. One side of a run may be empty.
    pub hunks: Vec<Sides<Range<u32>>>,
    /// The first line of each Hiera key, ascending.
    keys: Sides<Vec<(u32, String)>>,
}

impl Edits {
    pub fn between(snapshots: Sides<&Snapshot>) -> Self {
        let mut pairs = BTreeMap::<FileName, Sides<Option<Arc<File>>>>::new();
        for (side, snapshot) in snapshots.iter().enumerate() {
            for file in snapshot.tree().files() {
                let name = file.name();
                pairs.entry(name).or_default()[side] = Some(file);
            }
        }
        let is_same = |name: FileName, sides: &Sides<Option<Arc<File>>>| {
            let (old, new) = match sides {
                [Some(old), Some(new)] => (old, new),
                [Some(file), None] => return is_only_out_of_reach(file, snapshots[AFTER]),
                [None, Some(file)] => return is_only_out_of_reach(file, snapshots[BEFORE]),
                [None, None] => return true,
            };
            let blob = |side: usize| {
                snapshots[side].blobs().find(|it| it.name() == name.as_str()).map(|it| it.blob)
            };
            old.is_executable() == new.is_executable()
                && match (old.content(), new.content()) {
                    (Content::Memory(old), Content::Memory(new)) => old == new,
                    _ => blob(BEFORE).is_some_and(|old| Some(old) == blob(AFTER)),
                }
        };
        let edited = pairs.into_iter().filter(|(name, sides)| !is_same(*name, sides));
        let edited = edited.map(|(name, sides)| {
            (
                name,
                EditedFile {
                    name,
                    reach: Reach::of(name, &sides, snapshots),
                    sides,
                    lines: OnceLock::new(),
                },
            )
        });
        Self {
            files: edited.collect(),
            is_complete: snapshots.iter().all(|it| it.tree().is_whole()),
        }
    }

    pub fn get(&self, name: FileName) -> Option<&EditedFile> {
        self.files.get(&name)
    }

    pub fn used_by<'a>(&'a self, footprint: &'a Footprint) -> impl Iterator<Item = &'a EditedFile> {
        self.files.values().filter(|file| file.is_used_by(footprint))
    }

    /// Whether the other revision is sure to give the same catalog as the compile with this
    /// footprint.
    pub fn cannot_affect(&self, footprint: &Footprint) -> bool {
        // Data outside the repos is not in their snapshots.
        let stays_inside = footprint.data.paths.iter().all(|path| !path.starts_with('/'));
        self.is_complete && stays_inside && self.used_by(footprint).next().is_none()
    }
}

impl Reach {
    fn of(name: FileName, sides: &Sides<Option<Arc<File>>>, snapshots: Sides<&Snapshot>) -> Self {
        let name = name.as_str();
        let Some((module, path)) = snapshots.iter().find_map(|it| it.tree().module_of(name)) else {
            let is_code = [".pp", ".rb"].iter().any(|suffix| name.ends_with(suffix));
            return match name.strip_prefix("templates/").and_then(|rest| rest.split('/').next()) {
                Some(module) => Self::Module(module),
                None if is_code || ["site.yaml", "hiera.yaml", Layout::FILE].contains(&name) => {
                    Self::All
                }
                None => Self::Data,
            };
        };
        // Any module may use another's type aliases without using the module.
        let has_aliases =
            || sides.iter().flatten().any(|it| it.text().is_ok_and(|text| text.contains("types")));
        match path.split('/').next().unwrap_or(path) {
            "manifests" | "types" if !path.ends_with(".pp") && has_aliases() => Self::All,
            // Ruby's functions and types, and Puppet's aliases once resolved, are used without their module's name.
            "types" if path.ends_with(".pp") => Self::All,
            "lib" | "metadata.json" => Self::All,
            _ => Self::Module(module),
        }
    }
}

impl EditedFile {
    fn is_used_by(&self, Footprint { modules, data }: &Footprint) -> bool {
        let comes_or_goes = self.sides.iter().any(Option::is_none);
        data.paths.contains(self.name.as_str())
            || data.has_globs && comes_or_goes
            || match self.reach {
                Reach::All => true,
                Reach::Module(name) => modules.contains(name) || data.modules.contains(name),
                Reach::Data => false,
            }
    }

    pub fn lines(&self) -> &Lines {
        self.lines.get_or_init(|| {
            let text = self
                .sides
                .each_ref()
                .map(|file| file.as_ref().and_then(|it| it.text().ok()).unwrap_or_default());
            let mut hunks = hunks(text);
            if hunks.is_empty() {
                // The file is not text, or only its mode changed.
                hunks.push(self.sides.each_ref().map(|file| 1..1 + u32::from(file.is_some())));
            }
            let name = self.name.as_str();
            let is_data = match self.reach {
                Reach::Data => true,
                Reach::Module(_) => name.contains("/data/"),
                Reach::All => false,
            };
            Lines {
                keys: text.map(|text| if is_data { keys(text, self.name) } else { Vec::new() }),
                text: text.map(|text| text.lines().map(Box::from).collect()),
                hunks,
            }
        })
    }
}

impl Lines {
    /// What a line says before its value, which tells equal values apart.
    pub fn label(&self, side: usize, line: u32) -> &str {
        let text = self.raw(side, line).unwrap_or_default().trim();
        text.split_once(": ").map_or(text, |(key, _)| key)
    }

    /// A line and the deeper ones below it, which hold the rest of a long scalar. Line 0 is the file.
    pub fn extent(&self, side: usize, line: u32) -> Range<u32> {
        let Some(first) = self.raw(side, line) else { return 0..u32::MAX };
        let depth = |text: &str| text.len() - text.trim_start().len();
        let own_depth = match first.trim_start().strip_prefix("- ") {
            // The other keys of this item are no part of the first one's value.
            Some(item) if item.contains(": ") => depth(first) + 2,
            _ => depth(first),
        };
        let below = self.text[side][line as usize..].iter();
        let deeper = below.take_while(|text| text.trim().is_empty() || depth(text) > own_depth);
        line..line + 1 + deeper.count() as u32
    }

    pub fn key_at(&self, side: usize, line: u32) -> Option<&str> {
        let keys = &self.keys[side];
        let above = &keys[..keys.partition_point(|(start, _)| *start <= line)];
        match above {
            // In flow style, a line holds several keys.
            [.., (other, _), (start, _)] if other == start => None,
            [.., (_, key)] => Some(key),
            [] => None,
        }
    }

    /// Whether a line of this key is edited, as far as can be told.
    pub fn edits_key(&self, side: usize, key_line: u32) -> bool {
        let next = self.keys[side].iter().map(|(start, _)| *start).find(|start| *start > key_line);
        let overlaps = |lines: &Range<u32>| {
            lines.start.max(key_line) < lines.end.min(next.unwrap_or(u32::MAX))
        };
        self.hunks.iter().any(|hunk| overlaps(&hunk[side]))
    }

    fn raw(&self, side: usize, line: u32) -> Option<&str> {
        self.text[side].get((line as usize).checked_sub(1)?).map(|text| &**text)
    }
}

/// Whether the other repo has the same file, although its snapshot lacks it. A snapshot holds only
/// the data that its hiera.yaml can name, so the edit is then in hiera.yaml.
fn is_only_out_of_reach(file: &File, lacking: &Snapshot) -> bool {
    let (name, Content::Memory(bytes)) = (file.name().as_str(), file.content()) else {
        return false;
    };
    !name.starts_with("modules/")
        && std::fs::read(lacking.tree().root().join(name)).is_ok_and(|there| there == **bytes)
}

fn hunks([old, new]: Sides<&str>) -> Vec<Sides<Range<u32>>> {
    let diff = TextDiff::configure().timeout(Duration::from_secs(2)).diff_lines(old, new);
    let numbered = |lines: Range<usize>| lines.start as u32 + 1..lines.end as u32 + 1;
    let edits = diff.ops().iter().filter(|op| op.tag() != DiffTag::Equal);
    edits.map(|op| [op.old_range(), op.new_range()].map(numbered)).collect()
}

fn keys(text: &str, file: FileName) -> Vec<(u32, String)> {
    let Ok(document) = yaml::read_data(text, file) else { return Vec::new() };
    let keys = document.root.as_hash().into_iter().flat_map(|map| map.keys());
    let keys = keys
        .filter_map(|key| Some((key.position()?.line, key.to_text(Secrets::Redact).into_owned())));
    let mut keys: Vec<_> = keys.collect();
    keys.sort();
    keys
}
