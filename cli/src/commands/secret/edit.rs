//! `cm secret edit`.
//!
//! Invariant: plaintext is written only to a private directory, in memory where there is one, and
//! stays there only if the edit could not be saved.

use std::io::IsTerminal;
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};
use std::process::ExitCode;

use cm_diagnostic::Diagnostic;
use cm_lookup::eyaml::edit::Opened;
use cm_lookup::eyaml::{PublicKey, tokens};
use cm_system::command::Command;
use cm_value::yaml::read_data;
use tempfile::TempDir;

use super::{Keys, files, prompt};
use crate::failure::{Failure, Outcome};
use crate::snippet;

const GUIDE: &str = "#| Write a new secret as DEC::PKCS7[the text]! and change one between its \
                     brackets. This line is removed.\n";

pub fn run(keys: &Keys, path: &Path) -> Outcome {
    let present = || if path.exists() { files::read(path) } else { Ok(String::new()) };
    let before = present()?;
    let public = keys.public(Some(path))?;
    // Whoever has only the public key can still add values.
    let has_values = tokens(&before).next().is_some();
    let private = if has_values { keys.private(Some(path)).ok() } else { None };
    let (bom, body) = before.split_at(if before.starts_with('\u{feff}') { 3 } else { 0 });
    let opened = Opened::new(body, files::name(path), private.as_deref().unwrap_or_default());
    warn_of_skipped(&opened, private.is_some());

    // An interrupt ends the editor, and this process lives to remove the plaintext.
    cm_agent::options::stop_on_signals()?;
    let dir = private_dir()?;
    let draft = dir.path().join(path.file_name().unwrap_or("secrets.yaml".as_ref()));
    cm_system::fs::write(&draft, [GUIDE, &opened.text].concat(), 0o600)?;
    let saved = edit_until_valid(&draft, &opened, &public, path).and_then(|sealed| {
        let Some(after) = sealed.map(|sealed| [bom, &sealed].concat()) else { return Ok(None) };
        if after == before {
            return Ok(Some(false));
        }
        if present()? != before {
            return Err(Failure::new(format!("{} changed while it was edited", path.display())));
        }
        files::stage(path, &after)?.commit()?;
        Ok(Some(true))
    });
    let path = path.display();
    match saved {
        Ok(Some(true)) => say!("Saved {path}."),
        Ok(Some(false)) => say!("{path} is unchanged."),
        Ok(None) => return Err(Failure::new(format!("the editor failed, so {path} is unchanged"))),
        Err(failure) => {
            let code = failure.report();
            let _kept = dir.keep();
            let draft = draft.display();
            say!("{path} was not saved. Your edit is in {draft}, in the clear: remove it after.");
            return Ok(code);
        }
    }
    Ok(ExitCode::SUCCESS)
}

fn warn_of_skipped(opened: &Opened, has_key: bool) {
    if !has_key && !opened.skipped.is_empty() {
        say!("warning: the private key cannot be read, so the values stay encrypted");
        return;
    }
    for error in &opened.skipped {
        let place = error.location.as_ref().map(ToString::to_string).unwrap_or_default();
        say!("warning: {place} stays encrypted: {}", error.message);
    }
}

fn private_dir() -> Outcome<TempDir> {
    let mut builder = tempfile::Builder::new();
    builder.prefix("cm-secret-").permissions(PermissionsExt::from_mode(0o700));
    let in_memory =
        [std::env::var_os("XDG_RUNTIME_DIR").map(PathBuf::from), Some("/dev/shm".into())];
    let made = in_memory.into_iter().flatten().find_map(|dir| builder.tempdir_in(dir).ok());
    Ok(made.map_or_else(|| builder.tempdir(), Ok)?)
}

/// Returns the file's new text, or `None` if the editor failed, which is how a user gives up.
fn edit_until_valid(
    draft: &Path,
    opened: &Opened,
    public: &PublicKey,
    path: &Path,
) -> Outcome<Option<String>> {
    let set = |name| std::env::var(name).ok().filter(|editor| !editor.is_empty());
    let editor = set("VISUAL").or_else(|| set("EDITOR")).unwrap_or_else(|| "vi".to_owned());
    loop {
        let command = Command::new("/bin/sh").args(["-c", &format!("{editor} \"$1\""), "sh"]);
        if !command.arg(draft).inherit_env().interactive()?.success() {
            return Ok(None);
        }
        let error = match seal(&files::read(draft)?, opened, public, path) {
            Ok(sealed) => return Ok(Some(sealed)),
            Err(error) if !std::io::stdin().is_terminal() => return Err(error.into()),
            Err(error) => error,
        };
        snippet::print(&[error], None);
        if !prompt::confirm("Edit it again?")? {
            return Err(Failure::all(Vec::new()));
        }
    }
}

fn seal(edited: &str, opened: &Opened, key: &PublicKey, path: &Path) -> Result<String, Diagnostic> {
    let lines = edited.trim_start_matches('\u{feff}').split_inclusive('\n');
    let edited: String =
        lines.filter(|line| !line.starts_with(&GUIDE[..GUIDE.len() / 4])).collect();
    let sealed = opened.seal(&edited, files::name(path), key)?;
    read_data(&sealed, files::name(path))?;
    Ok(sealed)
}
