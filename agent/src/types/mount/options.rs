//! Compares a line's options with those that the kernel shows for a mount.
//!
//! The kernel drops, adds and respells many options. Only those whose spelling is known are
//! compared in every run; a change of any other is noticed by the change of the line.

use std::collections::BTreeSet;

use crate::mount_table::{Entry, Mounted};

/// The kernel lists the first of each pair while it holds. The second lifts it.
const FLAGS: [(&str, &str); 7] = [
    ("ro", "rw"),
    ("nodev", "dev"),
    ("noexec", "exec"),
    ("nosuid", "suid"),
    ("noatime", "atime"),
    ("nodiratime", "diratime"),
    ("nosymfollow", "symfollow"),
];
/// Options that say when to mount or what, and not how.
const NOT_FOR_THE_KERNEL: [&str; 8] =
    ["_netdev", "auto", "bind", "defaults", "loop", "noauto", "nofail", "rbind"];
/// File systems that are read-only without being asked to be.
const READ_ONLY: [&str; 5] = ["cramfs", "erofs", "iso9660", "squashfs", "udf"];

/// Splits at the commas outside quotes, which an SELinux context may hold.
pub fn split(options: &str) -> impl Iterator<Item = &str> {
    let mut is_quoted = false;
    let is_separator = move |character| {
        is_quoted ^= character == '"';
        character == ',' && !is_quoted
    };
    options.split(is_separator).filter(|option| !option.is_empty())
}

pub fn has(entry: &Entry, option: &str) -> bool {
    split(&entry.options).any(|it| it == option)
}

pub fn is_bind(entry: &Entry) -> bool {
    has(entry, "bind") || has(entry, "rbind")
}

/// The value of the last `name=value`.
pub fn value<'a>(options: &'a str, name: &str) -> Option<&'a str> {
    split(options).filter_map(|option| option.strip_prefix(name)?.strip_prefix('=')).last()
}

pub fn for_the_kernel(entry: &Entry) -> BTreeSet<&str> {
    let is_a_note = |option: &str| ["x-", "X-", "comment="].iter().any(|it| option.starts_with(it));
    split(&entry.options).filter(|it| !NOT_FOR_THE_KERNEL.contains(it) && !is_a_note(it)).collect()
}

/// Whether the line sets the flag or lifts it, if it does either. The last word counts.
fn asks_for(entry: &Entry, (flag, opposite): (&str, &str)) -> Option<bool> {
    let meaning = |option: &str| match (option, flag) {
        _ if option == flag => Some(true),
        _ if option == opposite => Some(false),
        ("strictatime", "noatime") => Some(false),
        // The kernel takes `noatime` over `relatime`, in whichever order they come.
        ("relatime", "noatime") if !has(entry, "noatime") => Some(false),
        ("user" | "users", "nodev" | "noexec" | "nosuid") => Some(true),
        ("owner" | "group", "nodev" | "nosuid") => Some(true),
        _ => None,
    };
    split(&entry.options).filter_map(meaning).last()
}

fn holds(live: &Mounted, flag: &str) -> bool {
    split(&live.flags).any(|it| it == flag)
}

/// Whether the file system refuses writes although this mount allows them. The kernel leaves it so
/// after an error.
pub fn is_read_only_underneath(live: &Mounted) -> bool {
    !holds(live, "ro") && split(&live.options).any(|it| it == "ro")
}

/// An option that the mount does not have as the line has it.
#[derive(Debug, PartialEq)]
pub struct Drift {
    /// The option's name without its value, which may be secret.
    pub option: &'static str,
    pub can_remount: bool,
}

pub fn drift(wanted: &Entry, live: &Mounted) -> Vec<Drift> {
    let mut found = Vec::new();
    let is_bind = is_bind(wanted);
    for pair @ (flag, opposite) in FLAGS {
        let mut asked = asks_for(wanted, pair);
        let mut is_set = holds(live, flag);
        if flag == "ro" {
            let cannot_write = split(&live.options).any(|it| it == "ro");
            if READ_ONLY.contains(&&*live.fstype) || cannot_write && is_bind {
                asked = asked.filter(|asked| *asked);
            } else if !is_bind && !live.fstype.starts_with("fuse") && live.fstype != "overlay" {
                is_set |= cannot_write;
                asked = asked.or(Some(false));
            }
        }
        // A bind takes over its source's flags, and `mount` only ever adds to those.
        if asked.is_some_and(|asked| asked != is_set && (asked || !is_bind)) {
            found.push(Drift { option: if is_set { opposite } else { flag }, can_remount: true });
        }
    }
    if !is_bind {
        // FUSE helpers need not pass this on to the kernel.
        let lacks_sync = asks_for(wanted, ("sync", "async")) == Some(true)
            && !live.fstype.starts_with("fuse")
            && !split(&live.options).any(|it| it == "sync");
        if lacks_sync {
            found.push(Drift { option: "sync", can_remount: true });
        }
        found.extend(drift_of_values(wanted, live));
    }
    found
}

fn drift_of_values(wanted: &Entry, live: &Mounted) -> Vec<Drift> {
    type Same = fn(&str, Option<&str>) -> bool;
    let is_equal: Same = |wanted, shown| shown.is_none_or(|shown| shown == wanted);
    let is_same_id: Same = |wanted, shown| {
        wanted.parse::<u32>().ok().is_none_or(|id| shown.unwrap_or("0").parse() == Ok(id))
    };
    let is_same_mode: Same = |wanted, shown| {
        u32::from_str_radix(wanted, 8) == u32::from_str_radix(shown.unwrap_or("1777"), 8)
    };
    // `vers=4` takes any minor version.
    let is_version: Same = |wanted, shown| shown.is_none_or(|shown| shown.starts_with(wanted));
    let known: &[(&'static str, Same, bool)] = match &*live.fstype {
        "tmpfs" => &[
            ("size", is_same_size, true),
            ("mode", is_same_mode, false),
            ("uid", is_same_id, false),
            ("gid", is_same_id, false),
        ],
        "proc" => &[("hidepid", is_same_hidepid, true)],
        "ext3" | "ext4" => &[("data", is_equal, false), ("errors", is_equal, true)],
        "nfs" | "nfs4" => &[("vers", is_version, false), ("nfsvers", is_version, false)],
        "overlay" => &[("lowerdir", is_equal, false), ("upperdir", is_equal, false)],
        _ => &[],
    };
    let differs = |&(option, is_same, can_remount): &(&'static str, Same, bool)| {
        let shown = value(&live.options, if option == "nfsvers" { "vers" } else { option });
        if is_same(value(&wanted.options, option)?, shown) {
            None
        } else {
            Some(Drift { option, can_remount })
        }
    };
    known.iter().filter_map(differs).collect()
}

/// Since Linux 5.8 the kernel shows a name for the number, and it never shows `off`.
fn is_same_hidepid(wanted: &str, shown: Option<&str>) -> bool {
    fn number(value: &str) -> &str {
        let names = [("off", "0"), ("noaccess", "1"), ("invisible", "2"), ("ptraceable", "4")];
        names.into_iter().find(|(name, _)| *name == value).map_or(value, |(_, number)| number)
    }
    number(wanted) == shown.map_or("0", number)
}

/// The kernel rounds a size up to whole pages, and does not show the default of half the memory.
fn is_same_size(wanted: &str, shown: Option<&str>) -> bool {
    let page = nix::unistd::sysconf(nix::unistd::SysconfVar::PAGE_SIZE).ok().flatten();
    let page = page.map_or(4096, |size| size.unsigned_abs());
    let half_the_memory = || Some(nix::sys::sysinfo::sysinfo().ok()?.ram_total() / page / 2 * page);
    // A percentage is of the memory at the time of mounting, which is not known any more.
    match (bytes(wanted), shown.map_or_else(half_the_memory, bytes)) {
        (Some(wanted), Some(shown)) => wanted.div_ceil(page) == shown.div_ceil(page),
        _ => true,
    }
}

fn bytes(size: &str) -> Option<u64> {
    let (digits, unit) =
        size.split_at(size.find(|c: char| !c.is_ascii_digit()).unwrap_or(size.len()));
    let power = ["", "k", "m", "g", "t"].iter().position(|it| it.eq_ignore_ascii_case(unit))?;
    digits.parse::<u64>().ok()?.checked_mul(1 << (10 * power))
}

/// The restrictions that hold although the line has nothing to say of them.
pub fn undeclared_restrictions(wanted: &Entry, live: &Mounted) -> Vec<&'static str> {
    // Binds take these over from their source, and FUSE helpers add their own.
    if is_bind(wanted) || live.fstype.starts_with("fuse") {
        return Vec::new();
    }
    let restrictions =
        FLAGS.into_iter().filter(|(flag, _)| ["nodev", "noexec", "nosuid"].contains(flag));
    let undeclared = restrictions.filter(|pair| asks_for(wanted, *pair).is_none());
    undeclared.map(|(flag, _)| flag).filter(|flag| holds(live, flag)).collect()
}

/// The options for a remount. They lift by name what only the old line set, since not every version
/// of `mount` lifts what it is not told of.
pub fn for_remount(old: Option<&Entry>, new: &Entry, live: &Mounted) -> String {
    let is_dropped = |pair: &(&str, &str)| {
        let was_asked = old.is_some_and(|old| asks_for(old, *pair) == Some(true));
        (was_asked || pair.0 == "ro" && !is_bind(new) && !READ_ONLY.contains(&&*live.fstype))
            && asks_for(new, *pair).is_none()
    };
    // The kernel keeps the way it updates access times unless it is told of another.
    let lifted = FLAGS.into_iter().filter(is_dropped).map(|(flag, opposite)| match flag {
        "noatime" | "nodiratime" => "relatime",
        _ => opposite,
    });
    let given = split(&new.options).map(|it| if it == "rbind" { "bind" } else { it });
    let mut all: Vec<&str> = ["remount"].into_iter().chain(lifted).chain(given).collect();
    if asks_for(new, ("noatime", "atime")) == Some(true) {
        all.retain(|option| *option != "relatime");
    }
    all.join(",")
}

/// The names of the options whose value has changed in the line, but which a remount has left as
/// they were.
pub fn ignored_by_remount(
    old: &Entry,
    new: &Entry,
    before: &Mounted,
    after: &Mounted,
) -> BTreeSet<String> {
    let (old_options, new_options) = (for_the_kernel(old), for_the_kernel(new));
    let changed = old_options.symmetric_difference(&new_options);
    let names = changed.filter_map(|option| Some(option.split_once('=')?.0));
    let is_ignored = |name: &&str| {
        let (shown, wanted) = (value(&after.options, name), value(&new.options, name));
        let is_as_wanted = wanted.is_some_and(|wanted| match (*name, &*after.fstype) {
            // These options have been compared already, in whatever spelling.
            ("size" | "mode" | "uid" | "gid", "tmpfs") | ("hidepid", "proc") => true,
            _ => shown == Some(wanted),
        });
        shown.is_some() && shown == value(&before.options, name) && !is_as_wanted
    };
    names.filter(is_ignored).map(String::from).collect()
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::mount_table::{self, Mounts};

    #[test]
    fn only_a_real_difference_is_drift() {
        for (options, flags, fstype, shown, expected) in [
            ("defaults", "rw,relatime", "ext4", "rw", ""),
            ("defaults", "rw", "ext4", "ro", "rw"),
            ("defaults", "ro", "squashfs", "ro", ""),
            ("noatime,ro,rw", "rw,relatime", "xfs", "rw", "noatime"),
            ("noatime,relatime", "rw,noatime", "xfs", "rw", ""),
            ("relatime", "rw,noatime", "xfs", "rw", "atime"),
            ("users,exec", "rw,nosuid,nodev", "vfat", "rw", ""),
            ("exec", "rw,noexec", "xfs", "rw", "exec"),
            ("sync", "rw", "xfs", "rw", "sync"),
            ("hidepid=2", "rw", "proc", "rw,hidepid=invisible", ""),
            ("hidepid=2", "rw", "proc", "rw", "hidepid"),
            ("bind", "ro,nosuid", "ext4", "rw", ""),
            ("bind,ro", "rw", "ext4", "ro", "ro"),
            ("size=1G,mode=0755,uid=app", "rw", "tmpfs", "rw,size=1048576k,mode=755,uid=7", ""),
            ("size=2m,mode=700,gid=7", "rw", "tmpfs", "rw,size=1024k", "size mode gid"),
            ("size=10%,mode=1777", "rw", "tmpfs", "rw,size=1024k", ""),
            ("vers=4,tcp,nointr", "rw", "nfs4", "rw,vers=4.2,proto=tcp", ""),
            ("nfsvers=3", "rw", "nfs4", "rw,vers=4.2", "nfsvers"),
            ("data=writeback,barrier=0,nobh", "rw", "ext4", "rw,nobarrier,data=writeback", ""),
        ] {
            let wanted = &mount_table::parse(&format!("a /a {fstype} {options}"))[0];
            let live =
                Mounts::parse(format!("1 0 0:1 / /a {flags} - {fstype} a {shown}").as_bytes());
            let found = drift(wanted, live.at("/a".as_ref())[0]);
            assert_eq!(
                Vec::from_iter(found.iter().map(|it| it.option)).join(" "),
                expected,
                "{options}"
            );
        }
    }
}
