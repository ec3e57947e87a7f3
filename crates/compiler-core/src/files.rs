//! The `files/` of modules, by the name `module:file`.

use std::borrow::Cow;
use std::collections::BTreeMap;
use std::io::Read;
use std::sync::{Arc, OnceLock};

use cm_catalog::attribute::{Blob, Input};
use cm_catalog::{Digest, Hasher};
use cm_diagnostic::{Diagnostic, did_you_mean};
use cm_lookup::{Content, File};
use cm_value::Value;

use crate::provenance::Recorder;

/// Text up to this size travels in the catalog, which saves a request and lets a plan show it.
const INLINE_BYTES: u64 = 16 << 10;

#[derive(Default)]
pub struct Files(BTreeMap<String, ServedFile>);

pub struct ServedFile {
    pub blob: Blob,
    file: Arc<File>,
    text: OnceLock<Option<Value>>,
}

/// What a `source` names.
pub enum Found<'a> {
    File(&'a ServedFile),
    /// The files in it, with their paths relative to it.
    Directory(Vec<(&'a str, &'a ServedFile)>),
}

/// The full name, `module:file`, of a file or template that is named in `module`.
pub fn qualify<'a>(name: &'a str, module: &str) -> Cow<'a, str> {
    if name.bytes().any(|byte| byte == b':') {
        name.into()
    } else {
        [module, ":", name].concat().into()
    }
}

impl ServedFile {
    pub fn read(file: Arc<File>) -> Result<Self, Diagnostic> {
        let sha256 = match file.content() {
            Content::Memory(bytes) => Digest::of(bytes),
            Content::Disk(path) => {
                let mut hasher = Hasher::default();
                let copied = std::fs::File::open(path)
                    .and_then(|mut file| std::io::copy(&mut file, &mut hasher));
                copied
                    .map_err(|e| Diagnostic::error(format!("cannot read {}: {e}", file.name())))?;
                hasher.finish()
            }
        };
        Ok(Self { blob: Blob { sha256, size: file.size() }, file, text: OnceLock::new() })
    }

    /// The file's path in the repo.
    pub fn name(&self) -> &'static str {
        self.file.name().as_str()
    }

    /// A large file is read from the repo, where it may have changed: check it against `blob`.
    pub fn open(&self) -> std::io::Result<Box<dyn Read + '_>> {
        Ok(match self.file.content() {
            Content::Memory(bytes) => Box::new(&**bytes),
            Content::Disk(path) => Box::new(std::fs::File::open(path)?),
        })
    }

    /// The exact text, or `None` if the file is not UTF-8, or too large to be held in memory.
    pub fn text(&self) -> Option<&Value> {
        let read = || match self.file.content() {
            Content::Memory(bytes) => std::str::from_utf8(bytes).ok().map(Value::from),
            Content::Disk(_) => None,
        };
        self.text.get_or_init(read).as_ref()
    }

    /// The text, if it is to travel in the catalog. A private key always does.
    pub(crate) fn inline(&self) -> Option<&Value> {
        self.text().filter(|text| text.is_secret() || self.blob.size <= INLINE_BYTES)
    }

    pub fn note_use(&self, recorder: &Recorder) {
        recorder.source(|| Value::from(self.blob.sha256.to_string()).at(self.file.name().at(0, 0)));
    }

    pub fn is_secret(&self) -> bool {
        self.text().is_some_and(Value::is_secret)
    }

    /// The digest and size, in the form that a `source` takes.
    pub(crate) fn blob_fields(&self) -> Vec<(Arc<str>, Input)> {
        let Blob { sha256, size } = self.blob;
        vec![
            ("sha256".into(), (*sha256.to_string()).into()),
            ("size".into(), Input::Int(size as i64)),
        ]
    }

    pub fn is_executable(&self) -> bool {
        self.file.is_executable()
    }
}

impl Files {
    pub fn add(&mut self, module: &str, path: &str, file: ServedFile) {
        self.0.insert(format!("{module}:{path}"), file);
    }

    pub fn served(&self) -> impl Iterator<Item = &ServedFile> {
        self.0.values().filter(|file| !file.is_secret())
    }

    /// Finds what `name` means in `module`. Data from Puppet may say `puppet:///modules/other/file`.
    pub fn find(
        &self,
        name: &str,
        module: &str,
        recorder: &Recorder,
    ) -> Result<Found<'_>, Diagnostic> {
        let full = match name.strip_prefix("puppet:///modules/") {
            Some(path) => path.replacen('/', ":", 1).into(),
            None => qualify(name, module),
        };
        recorder.module(&full);
        if let Some(file) = self.0.get(&*full) {
            file.note_use(recorder);
            return Ok(Found::File(file));
        }
        // `puppet:///modules/ntp/` is all that the module serves.
        let is_whole_module = name.starts_with("puppet:") && full.ends_with(':');
        let slash = if is_whole_module { "" } else { "/" };
        let within = self.under(&format!("{}{slash}", full.trim_end_matches('/')));
        if !within.is_empty() {
            within.iter().for_each(|(_, file)| file.note_use(recorder));
            return Ok(Found::Directory(within));
        }
        let error = Diagnostic::error(format!("there is no file `{name}`"));
        Err(match full.split_once(':').unwrap_or_default() {
            ("", _) => error.hint("outside a module, write `module:file`"),
            (module, file) => {
                let siblings = self.under(&format!("{module}:")).into_iter().map(|(path, _)| path);
                error
                    .note(format!("it would be modules/{module}/files/{file}"))
                    .maybe_hint(did_you_mean(file, siblings))
            }
        })
    }

    fn under(&self, prefix: &str) -> Vec<(&str, &ServedFile)> {
        let from = self.0.range(prefix.to_owned()..);
        from.map_while(|(name, file)| Some((name.strip_prefix(prefix)?, file))).collect()
    }
}
