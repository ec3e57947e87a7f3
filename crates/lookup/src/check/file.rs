//! Checks how one data file is written, its keys and its `lookup_options`.

use cm_diagnostic::{Diagnostic, Position, did_you_mean};
use cm_value::yaml::Remark;
use cm_value::{Secrets, Value};

use super::Checker;
use super::levels::DataFile;
use crate::errors::odd_key;
use crate::eyaml;
use crate::session::convert::Conversion;
use crate::session::options::{self, LOOKUP_OPTIONS, Options, is_of_module};

const OPTIONS: [&str; 2] = ["merge", "convert_to"];

impl Checker<'_> {
    pub(super) fn file(&mut self, file: &DataFile) {
        let Some(document) = file.document() else { return };
        let root = &document.root;
        if root.as_hash().is_none() && !root.is_null() {
            let message = format!("this file is {}, so it holds no keys", root.describe_kind());
            let warning = Diagnostic::warning(message).at(root.position()).masked();
            self.report(warning.hint("a data file is a hash: `key: value`, with the space"));
        }
        let mut keys: Vec<_> = file.entries().map(|(key, _)| key).collect();
        keys.sort_by_key(|key| key.position());
        for remark in &document.remarks {
            // A value that a repeated key has replaced is under no key any more, so it may be a secret key's.
            let secret_repeats = |remark: &Remark| matches!(remark, Remark::RepeatedKey { key, .. } if self.secrecy.covers(key));
            let is_secret = |position: Option<Position>| {
                let above = &keys[..keys.partition_point(|key| key.position() <= position)];
                above.last().is_some_and(|key| self.secrecy.covers(key))
                    || document.remarks.iter().any(secret_repeats)
            };
            self.report(remark_warning(remark, is_secret));
        }
        for (key, value) in file.entries() {
            self.entry(file, key, value);
        }
    }

    fn entry(&mut self, file: &DataFile, key: &Value, value: &Value) {
        let unreachable = match (key.as_str(), &file.module) {
            (Some(LOOKUP_OPTIONS), module) => return self.options(value, module.as_deref()),
            (None, _) => Some(format!("it is {}: put quotes around it", key.describe_kind())),
            (Some(name), Some(module)) if !is_of_module(name, module) => {
                Some(format!("a module's data holds only keys that start with `{module}::`"))
            }
            _ => None,
        };
        if let Some(hint) = unreachable {
            let warning = Diagnostic::warning("no lookup can reach this key");
            return self.report(warning.at(key.position()).masked().hint(hint));
        }
        if value.has_odd_key() {
            self.report(odd_key(value));
        }
        if !file.is_decrypted && value.has_ciphertext() {
            self.found.extend(eyaml::left_encrypted(value));
        }
        self.value(value, self.secrecy.covers(key), file.is_decrypted);
    }

    fn options(&mut self, value: &Value, module: Option<&str>) {
        if value.is_null() {
            let warning = Diagnostic::warning(format!(
                "this `{LOOKUP_OPTIONS}` is null, which fails every lookup if another level has some"
            ));
            return self.report(warning.at(value.position()).hint("remove it"));
        }
        self.value(value, false, false);
        let is_written_out = |value: &Value| !value.has_token();
        if value.as_hash().map_or(is_written_out(value), |map| map.keys().all(is_written_out)) {
            self.found.extend(Options::new(self.hiera, value, module).err());
        }
        let entries = value.as_hash().into_iter().flat_map(|map| map.values());
        for entry in entries.filter(|entry| is_written_out(entry)) {
            self.found.extend(options::check_entry(entry).err());
            self.found.extend(options::merge_of(Some(entry)).err());
            self.found.extend(Conversion::of(Some(entry)).and_then(|to| to.check().err()));
            if entry.as_str().is_some() {
                let warning = Diagnostic::warning("this has no effect, as it is not a hash");
                self.report(warning.at(entry.position()).hint("write it like `{ merge: deep }`"));
            }
            for name in entry.as_hash().into_iter().flat_map(|map| map.keys()) {
                let text = name.to_text(Secrets::Redact);
                if !OPTIONS.contains(&&*text) {
                    self.report(
                        Diagnostic::warning(format!("`{text}` is not an option, so has no effect"))
                            .at(name.position())
                            .hint("a merge's options go beside its `strategy`, under `merge`")
                            .maybe_hint(did_you_mean(&text, OPTIONS)),
                    );
                }
            }
        }
    }
}

fn remark_warning(remark: &Remark, is_secret: impl Fn(Option<Position>) -> bool) -> Diagnostic {
    let (warning, position) = match remark {
        Remark::RepeatedKey { key, earlier } => {
            let warning = format!("{} is repeated, and only this one counts", key.describe_key());
            let hint = earlier.map(|earlier| format!("the other is at {earlier}"));
            (Diagnostic::warning(warning).maybe_hint(hint), key.position())
        }
        Remark::KeyLostToMerge { key } => {
            let warning = format!("{} is overwritten by the `<<` below it", key.describe_key());
            (Diagnostic::warning(warning).hint("move the `<<` above it"), key.position())
        }
        Remark::NoBreakSpace(position) => {
            let warning = Diagnostic::warning("a no-break space (U+00A0) is read as text here");
            (warning.hint("type a plain space in its place"), Some(*position))
        }
        Remark::SecondDocument(position) => {
            let warning = Diagnostic::warning("a second YAML document starts here, and is ignored");
            (warning.masked().hint("remove the `---` above it"), Some(*position))
        }
        Remark::SurprisingScalar { typed, value } => {
            let warning = if is_secret(value.position()) {
                format!("YAML reads this secret as {}", value.describe_kind())
            } else {
                format!("YAML reads `{typed}` as {}", value.describe())
            };
            (
                Diagnostic::warning(warning)
                    .hint("put quotes around it to keep it as it is written"),
                value.position(),
            )
        }
    };
    if is_secret(position) { warning.masked() } else { warning }.at(position)
}
