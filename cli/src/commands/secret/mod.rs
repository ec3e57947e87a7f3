//! `cm secret`: values encrypted as hiera-eyaml encrypts them.

mod edit;
mod files;
mod keys;
mod prompt;

use std::io::{IsTerminal, Read, Write};
use std::path::{Path, PathBuf};
use std::process::ExitCode;

use cm_agent::output::counted;
use cm_diagnostic::FileName;
use cm_lookup::eyaml::edit::{Opened, decrypt, rekey, wrap};
use cm_lookup::eyaml::{PublicKey, tokens};
use keys::{KeyArgs, Keys};

use crate::failure::{Failure, Outcome};
use crate::listing::print;

/// Make keys, and encrypt, decrypt and edit secrets in Hiera data
#[derive(clap::Args)]
pub struct Args {
    #[command(subcommand)]
    action: Action,
    #[command(flatten)]
    keys: KeyArgs,
}

#[derive(clap::Subcommand)]
enum Action {
    /// Make a key pair; an existing one is never replaced
    Keygen,
    /// Print a value as ENC[PKCS7,...]
    Encrypt {
        /// The value, which other users can see if it is given here [default: ask, or read stdin]
        value: Option<String>,
        /// Encrypt this file's content
        #[arg(long, short, conflicts_with = "value")]
        file: Option<PathBuf>,
        /// Print the result as the value of this key
        #[arg(long, short, value_name = "KEY")]
        label: Option<String>,
        /// Print the result as a YAML block of short lines
        #[arg(long)]
        block: bool,
    },
    /// Print a value's plaintext, or a file with its values decrypted
    Decrypt {
        /// ENC[PKCS7,...] or a file. Without it, stdin is read
        #[arg(value_name = "VALUE|FILE")]
        input: Option<String>,
    },
    /// Edit a file with its values decrypted, in $VISUAL or $EDITOR
    Edit { file: PathBuf },
    /// Encrypt values again for a new key
    Rekey {
        /// The files to change [default: all those of the eyaml levels]
        files: Vec<PathBuf>,
        /// The public half of the new key
        #[arg(long, value_name = "FILE")]
        new_public_key: PathBuf,
    },
}

pub fn run(Args { action, keys }: Args) -> Outcome {
    let keys = Keys::new(keys)?;
    match action {
        Action::Keygen => keys.generate(),
        Action::Encrypt { value, file, label, block } => {
            let key = keys.public(None)?;
            let token = key.encrypt(&plaintext(value, file)?)?;
            let label = label.map(|label| format!("{label}: ")).unwrap_or_default();
            let value = if block { format!(">\n  {}", wrap(&token, "\n  ")) } else { token };
            print(&format!("{label}{value}\n"))
        }
        Action::Decrypt { input } => print_decrypted(&keys, input),
        Action::Edit { file } => edit::run(&keys, &file),
        Action::Rekey { files, new_public_key } => {
            rekey_files(&keys, files, &PublicKey::read(&new_public_key)?)
        }
    }
}

fn plaintext(value: Option<String>, file: Option<PathBuf>) -> Outcome<Vec<u8>> {
    let plain = match (value, file) {
        (Some(value), _) => value.into_bytes(),
        (_, Some(path)) => files::read_bytes(&path)?,
        _ if std::io::stdin().is_terminal() => prompt::secret()?.into_bytes(),
        _ => stdin()?,
    };
    if plain.is_empty() {
        return Err(Failure::new("there is nothing to encrypt: the value is empty"));
    }
    // Binary data is not interpolated.
    if std::str::from_utf8(&plain).is_ok_and(|text| text.contains("%{") && !text.contains('\0')) {
        say!(
            "warning: `%{{` is interpolated after decryption; to keep it, encrypt \
             `%{{literal('%')}}{{` in its place"
        );
    }
    Ok(plain)
}

fn stdin() -> Outcome<Vec<u8>> {
    let mut bytes = Vec::new();
    std::io::stdin().read_to_end(&mut bytes)?;
    Ok(bytes)
}

fn print_decrypted(keys: &Keys, input: Option<String>) -> Outcome {
    let (text, path) = match input {
        Some(value) if value.contains("ENC[") => (value, None),
        Some(path) if path != "-" => (files::read(path.as_ref())?, Some(PathBuf::from(path))),
        _ => (String::from_utf8_lossy(&stdin()?).into_owned(), None),
    };
    let name = path.as_deref().map_or_else(|| FileName::new("the input"), files::name);
    let text = if path.is_some() { &text } else { text.trim_start_matches('\u{feff}') };
    let Some(first) = tokens(text).next() else {
        return Err(Failure::new(format!("{name} holds no ENC[PKCS7,...]")));
    };
    let private = keys.private(path.as_deref())?;
    if text[first.range.clone()] == *text.trim() {
        let plain = decrypt(&first, &private)?;
        let mut stdout = std::io::stdout();
        let needs_line_end = stdout.is_terminal() && !plain.ends_with(b"\n");
        stdout.write_all(&plain)?;
        return print(if needs_line_end { "\n" } else { "" });
    }
    let opened = Opened::new(text, name, &private);
    print(&opened.text)?;
    if opened.skipped.is_empty() {
        Ok(ExitCode::SUCCESS)
    } else {
        Err(Failure::all(opened.skipped))
    }
}

/// Writes nothing unless every value of every file could be decrypted.
fn rekey_files(keys: &Keys, files: Vec<PathBuf>, new: &PublicKey) -> Outcome {
    let mut files = if files.is_empty() { keys.data_files()? } else { files };
    let mut seen = std::collections::HashSet::new();
    files.retain(|path| seen.insert(path.canonicalize().unwrap_or_else(|_| path.clone())));
    let (mut changed, mut errors, mut values): (Vec<(&Path, _)>, _, _) = (vec![], vec![], 0);
    for path in &files {
        let text = files::read(path)?;
        if tokens(&text).next().is_none() {
            continue;
        }
        match rekey(&text, files::name(path), &keys.private(Some(path))?, new) {
            Ok((_, 0)) => {}
            Ok((text, count)) => {
                changed.push((path, text));
                values += count;
            }
            Err(found) => errors.extend(found.into_iter().map(|e| e.note("no file was changed"))),
        }
    }
    if !errors.is_empty() {
        return Err(Failure::all(errors));
    }
    if changed.is_empty() {
        return Err(Failure::new("found no encrypted value: name the files that hold them"));
    }
    let staged = changed.iter().map(|(path, text)| files::stage(path, text));
    for file in staged.collect::<Outcome<Vec<_>>>()? {
        file.commit()?;
    }
    let (values, files) = (counted(values, "value"), counted(changed.len(), "file"));
    say!("Encrypted {values} in {files} for the new key.");
    Ok(ExitCode::SUCCESS)
}
