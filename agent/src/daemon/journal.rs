//! The daemon's log: entries with fields if its stderr is the journal, and plain lines otherwise.

use std::io::Write;
use std::os::unix::fs::MetadataExt;
use std::os::unix::net::UnixDatagram;

const SOCKET: &str = "/run/systemd/journal/socket";

/// The priority of an entry, numbered as in syslog.
#[derive(Debug, Clone, Copy)]
pub enum Priority {
    Error = 3,
    Warning = 4,
    Notice = 5,
    Info = 6,
}

pub struct SystemJournal(Option<UnixDatagram>);

impl SystemJournal {
    pub fn open() -> Self {
        Self(if stderr_is_the_journal() { UnixDatagram::unbound().ok() } else { None })
    }

    pub fn entry(&self, priority: Priority, message: &str, fields: &[(&str, &str)]) {
        let sent = self.0.as_ref().is_some_and(|socket| {
            let priority = (priority as u8).to_string();
            let own =
                [("MESSAGE", message), ("PRIORITY", &priority), ("SYSLOG_IDENTIFIER", "cm-agent")];
            socket.send_to(&encode(own.iter().chain(fields)), SOCKET).is_ok()
        });
        if !sent {
            let _ = writeln!(std::io::stderr(), "{message}");
        }
    }
}

/// The variable alone proves nothing, as it is inherited by programs whose stderr is elsewhere.
fn stderr_is_the_journal() -> bool {
    let stderr = std::fs::metadata("/proc/self/fd/2").map(|s| format!("{}:{}", s.dev(), s.ino()));
    stderr.is_ok_and(|stderr| std::env::var("JOURNAL_STREAM") == Ok(stderr))
}

/// Every value goes with its length, so that a newline in one cannot start another field.
fn encode<'a>(fields: impl Iterator<Item = &'a (&'a str, &'a str)>) -> Vec<u8> {
    let mut datagram = Vec::new();
    for (name, value) in fields {
        let length = (value.len() as u64).to_le_bytes();
        datagram.extend([name.as_bytes(), b"\n", &length, value.as_bytes(), b"\n"].concat());
    }
    datagram
}
