//! The programs of script types, by their path in the repo.

use std::collections::BTreeMap;
use std::io::Read;

use cm_catalog::attribute::Blob;
use cm_compiler_core::files::ServedFile;
use cm_compiler_core::provenance::Recorder;
use cm_diagnostic::{Diagnostic, did_you_mean};

use crate::manifest::ScriptType;

/// The kernel reads no more of a `#!` line than this.
const HEAD_BYTES: u64 = 256;

#[derive(Default)]
pub struct Programs(BTreeMap<&'static str, ProgramFile>);

struct ProgramFile {
    file: ServedFile,
    /// Why no node could run it.
    flaw: Option<&'static str>,
}

impl Programs {
    pub(super) fn add(&mut self, file: ServedFile) {
        self.0.insert(file.name(), ProgramFile { flaw: flaw(&file), file });
    }

    pub fn served(&self) -> impl Iterator<Item = &ServedFile> {
        self.0.values().filter(|program| program.flaw.is_none()).map(|program| &program.file)
    }

    pub fn of(&self, script: &ScriptType, recorder: &Recorder) -> Result<Blob, Diagnostic> {
        let (name, path) = (script.name.as_str(), &script.program);
        let error = match self.0.get(&**path) {
            Some(ProgramFile { file, flaw: None }) => {
                file.note_use(recorder);
                return Ok(file.blob);
            }
            Some(ProgramFile { flaw: Some(flaw), .. }) => {
                Diagnostic::error(format!("{path} cannot be the program of `{name}`: {flaw}"))
            }
            None => {
                let (folder, file) = path.split_once("/types/").unwrap_or_default();
                let beside = || {
                    self.0.keys().filter_map(|it| it.strip_prefix(folder)?.strip_prefix("/types/"))
                };
                let same_stem = beside().find(|it| it.split('.').next() == Some(file));
                Diagnostic::error(format!("`{name}` has no program: there is no {path}"))
                    .maybe_hint(
                        same_stem
                            .map(|it| format!("add `program: {it}`"))
                            .or_else(|| did_you_mean(file, beside())),
                    )
            }
        };
        Err(error.at(script.position))
    }
}

fn flaw(file: &ServedFile) -> Option<&'static str> {
    let mut head = Vec::new();
    if file.open().and_then(|file| file.take(HEAD_BYTES).read_to_end(&mut head)).is_err() {
        return Some("it cannot be read");
    }
    let first_line = head.split(|byte| *byte == b'\n').next().unwrap_or_default();
    if file.is_secret() {
        Some("it holds a private key, which belongs in an attribute")
    } else if head.starts_with(b"\x7fELF") {
        None
    } else if !head.starts_with(b"#!") {
        Some("it must start with a line such as `#!/bin/sh`, or be a binary")
    } else if first_line.ends_with(b"\r") {
        Some("its lines end in CRLF, which Linux does not run")
    } else {
        None
    }
}
