//! Facts from the files of a `facts.d`: YAML, JSON, `name=value` text, and programs that print those.

use std::fs;
use std::io::ErrorKind;
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};
use std::time::Duration;

use cm_catalog::Facts;
use cm_system::command::Command;
use serde_json::Value;

use super::Gathered;

/// What editors and package managers leave beside a file.
const LEFTOVERS: [&str; 8] =
    ["~", ".bak", ".orig", ".swp", ".dpkg-old", ".dpkg-dist", ".rpmnew", ".rpmsave"];

/// The `facts.d` of each module of a control repo, in the order of their names.
pub fn module_dirs(repo: &Path) -> Vec<PathBuf> {
    let modules = entries(&repo.join("modules")).unwrap_or_default();
    modules.into_iter().map(|module| module.join("facts.d")).filter(|dir| dir.is_dir()).collect()
}

/// Reads the files in the order of their names, so a later one wins.
pub fn add(dir: &Path, timeout: Duration, gathered: &mut Gathered) {
    let mut warn = |path: &Path, problem: String| {
        gathered.warnings.push(format!("no facts from {}: {problem}", path.display()));
    };
    let files = match entries(dir) {
        Ok(files) => files,
        Err(error) if error.kind() == ErrorKind::NotFound => return,
        Err(error) => return warn(dir, error.to_string()),
    };
    for path in files {
        match load(&path, timeout) {
            Ok(facts) => {
                gathered.facts.extend(facts.into_iter().map(|(k, v)| (k.to_lowercase(), v)))
            }
            Err(problem) => warn(&path, problem),
        }
    }
}

/// The directory's entries, sorted. The paths are absolute, as a fact script runs in `/`.
fn entries(dir: &Path) -> std::io::Result<Vec<PathBuf>> {
    let mut paths = Vec::new();
    for entry in fs::read_dir(std::path::absolute(dir)?)? {
        let entry = entry?;
        let name = entry.file_name().to_string_lossy().into_owned();
        if !name.starts_with('.') && !LEFTOVERS.iter().any(|ending| name.ends_with(ending)) {
            paths.push(entry.path());
        }
    }
    paths.sort();
    Ok(paths)
}

fn load(path: &Path, timeout: Duration) -> Result<Facts, String> {
    let metadata = fs::metadata(path).map_err(|error| error.to_string())?;
    if !metadata.is_file() {
        return Ok(Facts::new());
    }
    let text = || {
        let bytes = fs::read(path).map_err(|error| error.to_string())?;
        Ok::<_, String>(String::from_utf8_lossy(&bytes).trim_start_matches('\u{feff}').to_owned())
    };
    let extension = path.extension().unwrap_or_default().to_string_lossy().to_lowercase();
    match extension.as_str() {
        "yaml" | "yml" => hash(serde_yaml::from_str(&text()?).map_err(|error| error.to_string())?),
        "json" => hash(serde_json::from_str(&text()?).map_err(|error| error.to_string())?),
        "txt" => Ok(pairs(&text()?)),
        _ if metadata.permissions().mode() & 0o111 != 0 => run(path, timeout),
        _ if text()?.starts_with("#!") => Err("it is not executable: give it mode 0755".into()),
        _ => Ok(Facts::new()),
    }
}

fn run(program: &Path, timeout: Duration) -> Result<Facts, String> {
    let output = Command::new(program).timeout(timeout).run().map_err(|error| error.to_string())?;
    if !output.success() {
        return Err(format!("it {}", output.describe()));
    }
    if output.stdout_truncated {
        return Err("it printed more than 1 MiB".into());
    }
    printed(&output.stdout_text())
}

fn printed(text: &str) -> Result<Facts, String> {
    // To YAML, `motd=note: hello` is a hash with the key `motd=note`.
    let is_data = |facts: &Facts| facts.keys().all(|name| !name.contains('='));
    let data = serde_json::from_str::<Facts>(text).or_else(|_| serde_yaml::from_str::<Facts>(text));
    let facts = data.ok().filter(is_data).unwrap_or_else(|| pairs(text));
    if facts.is_empty() && !matches!(text.trim(), "" | "{}" | "---") {
        return Err("it printed neither `name=value` lines nor a YAML or JSON hash".into());
    }
    Ok(facts)
}

fn hash(document: Value) -> Result<Facts, String> {
    match document {
        Value::Object(facts) => Ok(facts),
        Value::Null => Ok(Facts::new()),
        _ => Err("it must hold a hash of names and values".into()),
    }
}

fn pairs(text: &str) -> Facts {
    let lines = text.lines().filter(|line| !line.trim_start().starts_with('#'));
    let pairs = lines.filter_map(|line| line.split_once('='));
    let whole = pairs.filter(|(name, value)| !name.trim().is_empty() && !value.is_empty());
    whole.map(|(name, value)| (name.trim().to_owned(), value.into())).collect()
}

#[cfg(test)]
mod tests {
    use serde_json::{Value, json};

    #[test]
    fn a_script_may_print_pairs_yaml_or_json() {
        for (text, expected) in [
            ("a=1\r\n# b=2\nc=x=y\nd=\n", json!({"a": "1", "c": "x=y"})),
            ("motd=note: hello\n", json!({"motd": "note: hello"})),
            ("---\na: [1, true]\nb: x=y\n", json!({"a": [1, true], "b": "x=y"})),
            ("{\n\t\"a\": {\"b\": 1}}", json!({"a": {"b": 1}})),
            ("\n", json!({})),
        ] {
            assert_eq!(Value::from(super::printed(text).unwrap()), expected, "{text:?}");
        }
        assert!(super::printed("hello\n").is_err());
    }
}
