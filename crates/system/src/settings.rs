//! Reads cm's own YAML settings files. Hiera data has its own reader, with Puppet's rules.

use std::io;
use std::path::Path;

use serde::de::DeserializeOwned;

use crate::{Error, Result};

const ACTION: &str = "read the settings in";

/// A file that is empty, or only comments, counts as an empty mapping. Give `T`
/// `#[serde(deny_unknown_fields)]`, so that a misspelt setting is an error with its line.
pub fn read<T: DeserializeOwned>(path: impl AsRef<Path>) -> Result<T> {
    let text = std::fs::read_to_string(&path).map_err(|error| Error::new(ACTION, &path, error))?;
    let text = text.strip_prefix('\u{feff}').unwrap_or(&text);
    let is_blank = |line: &str| line.is_empty() || line.starts_with('#') || line == "---";
    let text = if text.lines().map(str::trim).all(is_blank) { "{}" } else { text };
    serde_path_to_error::deserialize(serde_yaml::Deserializer::from_str(text)).map_err(|error| {
        // The parser names the setting in its own errors, but not in those of a value's type.
        let (setting, message) = (error.path().to_string(), error.inner().to_string());
        let last = setting.rsplit('.').next().unwrap_or_default();
        let is_named = last == "?" || message.starts_with(&setting) || message.contains("field `");
        let message =
            if is_named || last.is_empty() { message } else { format!("{setting}: {message}") };
        Error::new(ACTION, path, io::Error::new(io::ErrorKind::InvalidData, message))
    })
}

/// Returns `None` for a missing file, which is normal at a default location.
pub fn read_if_present<T: DeserializeOwned>(path: impl AsRef<Path>) -> Result<Option<T>> {
    match read(path) {
        Err(error) if error.is_not_found() => Ok(None),
        result => result.map(Some),
    }
}

#[cfg(test)]
mod tests {
    #[derive(Debug, Default, PartialEq, serde::Deserialize)]
    #[serde(default, deny_unknown_fields)]
    struct Settings {
        port: u16,
    }

    fn read(text: &str) -> crate::Result<Settings> {
        let file = tempfile::NamedTempFile::new().unwrap();
        std::fs::write(&file, text).unwrap();
        super::read(&file)
    }

    #[test]
    fn reads_files_as_people_save_them() {
        assert_eq!(read("\u{feff}port: 1\r\n").unwrap(), Settings { port: 1 });
        assert_eq!(read("---\n# port: 1\n").unwrap(), Settings::default());
    }

    #[test]
    fn a_misspelt_setting_is_named_with_its_line() {
        let error = read("port: 1\nprot: 2\n").unwrap_err().to_string();
        assert!(error.contains("unknown field `prot`") && error.contains("line 2"), "{error}");
    }
}
