//! The settings of the shadow tools, in `/etc/login.defs` and `/etc/default/useradd`.

use crate::error::Result;

/// A `NAME value` or `NAME=value` of the shadow tools. Some systems hide these files from users.
pub fn setting(file: &str, name: &str) -> Result<Option<String>> {
    let bytes = match cm_system::fs::read(file) {
        Err(error) if error.kind() == std::io::ErrorKind::PermissionDenied => None,
        read => read?,
    };
    let text = String::from_utf8_lossy(bytes.as_deref().unwrap_or_default());
    let mut pairs = text.lines().filter_map(|line| line.trim().split_once([' ', '\t', '=']));
    Ok(pairs.rfind(|(key, _)| *key == name).map(|(_, value)| value.trim().to_owned()))
}
