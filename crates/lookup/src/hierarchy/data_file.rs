//! A file as Hiera data, parsed once however many nodes and levels read it.

use cm_diagnostic::Diagnostic;
use cm_value::yaml::{Document, read_data};

use super::Backend;
use crate::tree::File;

impl File {
    pub(crate) fn yaml(&self) -> Result<&Document, Diagnostic> {
        let parsed = self.as_yaml.get_or_init(|| read_data(self.text()?, self.name()));
        parsed.as_ref().map_err(Clone::clone)
    }

    /// A YAML file that is not a hash holds no keys. A JSON file must be one.
    pub(crate) fn data(&self, backend: &Backend) -> Result<&Document, Diagnostic> {
        match backend {
            Backend::Yaml | Backend::Eyaml => self.yaml(),
            Backend::Json => {
                self.as_json.get_or_init(|| self.json()).as_ref().map_err(Clone::clone)
            }
            Backend::Unsupported(error) => Err(error.clone()),
        }
    }

    fn json(&self) -> Result<Document, Diagnostic> {
        let document = cm_value::json::read(self.text()?, self.name())?;
        if document.root.as_hash().is_some() {
            return Ok(document);
        }
        let found = document.root.describe_kind();
        Err(Diagnostic::error(format!("a JSON data file must hold an object, not {found}"))
            .at(document.root.position())
            .masked())
    }
}
