//! The operating system, its kernel, and who cm runs as.

use std::ffi::OsStr;

use nix::unistd::{Group, User, getegid, geteuid};
use serde_json::{Value, json};

use super::{distribution, line};

#[derive(Default)]
pub struct Kernel {
    pub name: String,
    pub release: String,
    pub machine: String,
}

impl Kernel {
    pub fn running() -> Self {
        let Ok(uname) = nix::sys::utsname::uname() else { return Self::default() };
        let text = |field: &OsStr| field.to_string_lossy().into_owned();
        Self {
            name: text(uname.sysname()),
            release: text(uname.release()),
            machine: text(uname.machine()),
        }
    }

    /// The first numbers of the release.
    pub fn version(&self, parts: usize) -> String {
        let numbers = self.release.split(|c: char| !c.is_ascii_digit()).filter(|n| !n.is_empty());
        numbers.take(parts).collect::<Vec<_>>().join(".")
    }
}

pub fn os(kernel: &Kernel) -> Value {
    let mut os = distribution::describe(&kernel.machine, &kernel.release, &|path| line(path));
    os["selinux"] = match line("/sys/fs/selinux/enforce").as_deref() {
        None => json!({ "enabled": false }),
        Some(flag) => json!({
            "enabled": true,
            "enforced": flag == "1",
            "current_mode": if flag == "1" { "enforcing" } else { "permissive" },
        }),
    };
    os
}

pub fn identity() -> Value {
    let (uid, gid) = (geteuid(), getegid());
    // Root needs no lookup, which NSS might send to a directory server.
    let root = |id: u32| if id == 0 { Some("root".to_owned()) } else { None };
    json!({
        "gid": gid.as_raw(),
        "group": root(gid.as_raw()).or_else(|| Some(Group::from_gid(gid).ok()??.name)),
        "privileged": uid.is_root(),
        "uid": uid.as_raw(),
        "user": root(uid.as_raw()).or_else(|| Some(User::from_uid(uid).ok()??.name)),
    })
}

pub fn uptime(proc_uptime: &str) -> Option<Value> {
    let seconds: u64 = proc_uptime.split('.').next()?.parse().ok()?;
    let (days, hours) = (seconds / 86_400, seconds / 3600);
    let words = match days {
        0 => format!("{hours}:{:02} hours", seconds / 60 % 60),
        1 => "1 day".to_owned(),
        _ => format!("{days} days"),
    };
    Some(json!({ "days": days, "hours": hours, "seconds": seconds, "uptime": words }))
}
