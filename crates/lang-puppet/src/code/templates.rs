//! Keeps the templates of one language that have been compiled.

use std::sync::{Arc, PoisonError, RwLock};

use cm_diagnostic::{Diagnostic, FileName};
use cm_lookup::File;
use cm_value::Value;
use foldhash::HashMap;

/// Code can make any number of inline templates, so no more than this much of their text is kept.
const INLINE_BYTES: usize = 4 << 20;

pub struct Templates<T>(RwLock<Compiled<T>>);

struct Compiled<T> {
    of_files: HashMap<FileName, Arc<T>>,
    inline: HashMap<Box<str>, Arc<T>>,
    inline_bytes: usize,
}

impl<T> Default for Templates<T> {
    fn default() -> Self {
        Self(RwLock::new(Compiled {
            of_files: HashMap::default(),
            inline: HashMap::default(),
            inline_bytes: 0,
        }))
    }
}

impl<T> Templates<T> {
    pub fn of_file(
        &self,
        file: &File,
        compile: fn(&str, FileName) -> Result<T, Diagnostic>,
    ) -> Result<Arc<T>, Diagnostic> {
        if let Some(known) =
            self.0.read().unwrap_or_else(PoisonError::into_inner).of_files.get(&file.name())
        {
            return Ok(known.clone());
        }
        let template = Arc::new(compile(file.text()?, file.name())?);
        self.0
            .write()
            .unwrap_or_else(PoisonError::into_inner)
            .of_files
            .insert(file.name(), template.clone());
        Ok(template)
    }

    /// Only a template that is written out in the repo is kept, and never a secret one.
    pub fn inline(
        &self,
        source: &Value,
        compile: fn(&str, FileName) -> Result<T, Diagnostic>,
    ) -> Result<Arc<T>, Diagnostic> {
        let text = source.as_str().unwrap_or_default();
        if let Some(known) = self.0.read().unwrap_or_else(PoisonError::into_inner).inline.get(text)
        {
            return Ok(known.clone());
        }
        let template = Arc::new(compile(text, inline_file())?);
        if source.position().is_some() && !source.has_secret() && !source.has_claim() {
            let mut compiled = self.0.write().unwrap_or_else(PoisonError::into_inner);
            if compiled.inline_bytes + text.len() <= INLINE_BYTES {
                compiled.inline_bytes += text.len();
                compiled.inline.insert(text.into(), template.clone());
            }
        }
        Ok(template)
    }
}

/// The name under which the positions in an inline template stand.
pub fn inline_file() -> FileName {
    FileName::new("(inline template)")
}
