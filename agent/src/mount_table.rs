//! The kernel's list of mounts, and the spellings that it shares with `/etc/fstab`.

use std::collections::HashSet;
use std::ffi::OsString;
use std::os::unix::ffi::OsStringExt;
use std::path::{Path, PathBuf};

pub const MOUNTED: &str = "/proc/self/mounts";
const MOUNT_INFO: &str = "/proc/self/mountinfo";

/// What is mounted where and how: the first four fields of a line of fstab or of [`MOUNTED`].
#[derive(Debug, Clone, PartialEq)]
pub struct Entry {
    pub device: String,
    pub path: String,
    pub fstype: String,
    pub options: String,
}

pub fn parse(table: &str) -> Vec<Entry> {
    let entry = |line: &str| {
        let mut fields = line.split_ascii_whitespace().map(|field| text(field.as_bytes()));
        Some(Entry {
            device: fields.next()?,
            path: fields.next()?,
            fstype: fields.next()?,
            options: fields.next()?,
        })
    };
    table.lines().filter_map(entry).collect()
}

/// One mount, with what only [`MOUNT_INFO`] tells of it.
#[derive(Debug, Clone, PartialEq)]
pub struct Mounted {
    id: u64,
    parent: u64,
    /// The major and minor number of the file system.
    pub number: (u64, u64),
    /// The directory of the file system that is mounted: a bind's source, or a subvolume.
    pub root: PathBuf,
    pub path: PathBuf,
    /// The options of this mount alone, such as `ro` and `noexec`.
    pub flags: String,
    pub fstype: String,
    pub device: String,
    /// The options of the file system, which all its mounts share.
    pub options: String,
}

impl Mounted {
    fn parse(line: &[u8]) -> Option<Self> {
        let fields: Vec<&[u8]> = line.split(|byte| *byte == b' ').collect();
        let [id, parent, number, root, path, flags, rest @ ..] = &fields[..] else { return None };
        let [.., b"-", fstype, device, options] = rest else { return None };
        let number = text(number);
        let (major, minor) = number.split_once(':')?;
        Some(Self {
            id: text(id).parse().ok()?,
            parent: text(parent).parse().ok()?,
            number: (major.parse().ok()?, minor.parse().ok()?),
            root: path_in(root),
            path: path_in(path),
            flags: text(flags),
            fstype: text(fstype),
            device: text(device),
            options: text(options),
        })
    }

    /// Whether a file system is mounted here. An automount point is only a trigger for one.
    fn is_real(&self) -> bool {
        self.fstype != "autofs"
    }
}

/// All mounts. The kernel also lists those that a later mount has covered.
pub struct Mounts(Vec<Mounted>);

impl Mounts {
    pub fn read() -> cm_system::Result<Self> {
        Ok(Self::parse(&cm_system::fs::read(MOUNT_INFO)?.unwrap_or_default()))
    }

    pub fn parse(table: &[u8]) -> Self {
        Self(table.split(|byte| *byte == b'\n').filter_map(Mounted::parse).collect())
    }

    /// The table as it would be without some mounts.
    pub fn without(&self, is_gone: impl Fn(&Mounted) -> bool) -> Self {
        Self(self.0.iter().filter(|mount| !is_gone(mount)).cloned().collect())
    }

    /// The mounts that a lookup of `path`, which has no links, passes through. The last holds it.
    fn on_the_way_to(&self, path: &Path) -> Vec<&Mounted> {
        let above: Vec<_> = self.0.iter().filter(|mount| path.starts_with(&mount.path)).collect();
        let ids: HashSet<u64> = self.0.iter().map(|mount| mount.id).collect();
        let mut way: Vec<&Mounted> = Vec::new();
        while way.len() < above.len() {
            let is_next = |mount: &&&Mounted| match way.last() {
                Some(last) => mount.parent == last.id && mount.id != last.id,
                None => mount.parent == mount.id || !ids.contains(&mount.parent),
            };
            // The lookup meets the shortest path first, and never gets to the others.
            let children = above.iter().rev().filter(is_next);
            let Some(next) = children.min_by_key(|it| it.path.as_os_str().len()) else { break };
            way.push(next);
        }
        way
    }

    /// The mount that holds `path`.
    pub fn holding(&self, path: &Path) -> Option<&Mounted> {
        self.on_the_way_to(path).pop()
    }

    /// The mounts that are stacked at `path`, with the one that can be seen last.
    pub fn at(&self, path: &Path) -> Vec<&Mounted> {
        let mut way = self.on_the_way_to(path);
        way.retain(|mount| mount.path == path && mount.is_real());
        way
    }

    /// Whether anything is mounted at `path`, even if it is covered.
    pub fn lists(&self, path: &Path) -> bool {
        self.0.iter().any(|mount| mount.path == path && mount.is_real())
    }

    /// The paths inside `directory` at which a mount can be seen.
    pub fn below(&self, directory: &Path) -> Vec<PathBuf> {
        let Some(holder) = self.holding(directory) else { return Vec::new() };
        let is_inside = |mount: &&Mounted| {
            mount.parent == holder.id
                && mount.path != directory
                && mount.path.starts_with(directory)
        };
        self.0.iter().filter(is_inside).map(|mount| mount.path.clone()).collect()
    }
}

/// The tag and the value of a device such as `UUID=…` or `LABEL="…"`.
pub fn tag(device: &str) -> Option<(&str, &str)> {
    let (tag, value) = device.split_once('=')?;
    let is_tag = ["UUID", "LABEL", "PARTUUID", "PARTLABEL", "ID"].contains(&tag);
    if is_tag { Some((tag, value.trim_matches(['"', '\'']))) } else { None }
}

/// The device that `UUID=…`, `LABEL=…` or a link stands for; the text itself if there is none.
pub fn device_path(device: &str) -> PathBuf {
    let link = match tag(device) {
        Some((tag, value)) => {
            // This is how udev spells what a file name should not hold.
            let value = value.replace(' ', r"\x20").replace('/', r"\x2f");
            format!("/dev/disk/by-{}/{value}", tag.to_lowercase())
        }
        None if device.starts_with('/') => device.to_owned(),
        None => return device.into(),
    };
    std::fs::canonicalize(link).unwrap_or_else(|_| device.into())
}

/// Spells what would end a field as an octal escape.
pub fn escape(value: &[u8]) -> Vec<u8> {
    let escaped = |byte: &u8| match byte {
        _ if *byte == b'\\' || byte.is_ascii_whitespace() => format!("\\{byte:03o}").into_bytes(),
        _ => vec![*byte],
    };
    value.iter().flat_map(escaped).collect()
}

pub fn unescape(mut field: &[u8]) -> Vec<u8> {
    let mut value = Vec::with_capacity(field.len());
    loop {
        field = match field {
            [b'\\', a @ b'0'..=b'3', b @ b'0'..=b'7', c @ b'0'..=b'7', rest @ ..] => {
                value.push((a - b'0') << 6 | (b - b'0') << 3 | (c - b'0'));
                rest
            }
            [byte, rest @ ..] => {
                value.push(*byte);
                rest
            }
            [] => return value,
        };
    }
}

/// A field's value, for comparing it with what is declared.
pub fn text(field: &[u8]) -> String {
    String::from_utf8_lossy(&unescape(field)).into_owned()
}

pub fn path_in(field: &[u8]) -> PathBuf {
    OsString::from_vec(unescape(field)).into()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_covered_mount_is_listed_but_not_seen() {
        let mounts = Mounts::parse(
            br"1 0 8:1 / / rw shared:1 - ext4 /dev/sda1 rw
2 1 0:2 / /a\040b/log rw - tmpfs covered rw
3 1 0:3 / /a\040b rw - tmpfs under rw
4 3 0:4 / /a\040b rw - tmpfs top rw
5 4 0:5 / /a\040b/tmp rw - tmpfs  rw",
        );
        let at = |path: &str| Vec::from_iter(mounts.at(path.as_ref()).iter().map(|it| &*it.device));
        assert_eq!(at("/a b"), ["under", "top"]);
        assert!(at("/a b/log").is_empty() && mounts.lists("/a b/log".as_ref()));
        assert_eq!(mounts.below("/a b".as_ref()), [Path::new("/a b/tmp")]);
    }

    proptest::proptest! {
        #![proptest_config(proptest::test_runner::Config {
            rng_seed: proptest::test_runner::RngSeed::Fixed(1),
            ..Default::default()
        })]

        #[test]
        fn any_path_survives_being_written_and_read(path in r"/([a \t\r\n\\#]|040|134){0,8}") {
            let field = escape(path.as_bytes());
            assert!(!field.iter().any(u8::is_ascii_whitespace));
            assert_eq!(text(&field), path);
        }
    }
}
