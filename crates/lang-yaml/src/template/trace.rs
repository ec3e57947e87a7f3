//! What the running template has read. minijinja's values have no room for a taint or a position,
//! so both are kept beside them.

use std::sync::Arc;

use cm_compiler_core::{Stop, meter};
use cm_value::{Kind, Map, Value};
use foldhash::HashSet;
use indexmap::IndexSet;
use minijinja::Value as Jinja;

/// A result that was only passed through is among the first few scalars that were read.
const POSITIONED_SCALARS: usize = 32;

/// How many of the latest secrets are looked for in the arguments of a filter.
const FOLLOWED_SECRETS: usize = 16;

/// A longer text is a whole file, of which the agent hides each line.
const LONGEST_FOLLOWED: usize = 64 << 10;

#[derive(Default)]
pub struct Trace {
    pub read_secret: bool,
    /// The hash in which a key was last not found.
    pub missed_in: Option<Value>,
    pub imports: IndexSet<String>,
    /// The secret texts that the render read, and what filters made of them.
    pub secrets: IndexSet<Arc<str>>,
    pub namespaces: Vec<Jinja>,
    /// The render ends with this, whatever a filter has made of the value that it stood for.
    pub stop: Option<Stop>,
    /// A lazy hash has handed out a value that stands for an error.
    pub has_failed_value: bool,
    /// The program, as it was written.
    source: Option<Arc<str>>,
    /// The scalars that were read. They are kept only for an expression, whose result may be one of
    /// them or have them as keys.
    scalars: Option<Vec<Value>>,
}

impl Trace {
    pub fn new(source: &Arc<str>, is_expression: bool) -> Self {
        let scalars = if is_expression { Some(Vec::new()) } else { None };
        Self { source: Some(source.clone()), scalars, ..Self::default() }
    }

    pub fn read_scalar(&mut self, value: &Value) {
        if value.is_secret() {
            self.read_secret = true;
            self.secrets.extend(value.scalar_text().map(Arc::from));
        }
        if let Some(scalars) = &mut self.scalars
            && (scalars.len() < POSITIONED_SCALARS || value.as_str().is_some())
        {
            scalars.push(value.clone());
        }
    }

    /// Notes a value of which all is about to become text.
    pub fn read_secrets_in(&mut self, value: &Value) {
        self.read_secret |= value.has_secret();
        value.each_secret_text(&mut |text| _ = self.secrets.insert(text.into()));
    }

    /// Notes that `result` is a secret in another form, if one of the `arguments` holds one.
    pub fn derive(&mut self, arguments: &[Jinja], result: &Jinja) {
        let is_short = |text: &&str| text.len() <= LONGEST_FOLLOWED;
        let Some(made) = result.as_str().filter(is_short) else { return };
        let mut latest = self.secrets.iter().rev().take(FOLLOWED_SECRETS);
        let texts = || arguments.iter().filter_map(Jinja::as_str).filter(is_short);
        if latest.any(|secret| texts().any(|text| text.contains(&**secret))) {
            self.secrets.insert(made.into());
        }
    }

    /// Whether a name or a document may have been made from a secret that this render has read.
    pub fn may_be_secret(&self, text: &str) -> bool {
        self.read_secret && !self.plain_texts().has(text)
    }

    pub fn holds_secret(&self, text: &str) -> bool {
        let mut secrets = self.secrets.iter().take_while(|_| !meter::has_run_out());
        !self.plain_texts().has(text) && secrets.any(|it| !it.is_empty() && text.contains(&**it))
    }

    /// Marks each key in `value` that may have been made from a secret. Its other keys stay plain, so a
    /// hash of attributes with one secret value is still of use.
    pub fn with_secret_keys(&self, value: Value) -> Value {
        if value.depth() == 0 || !self.read_secret {
            return value;
        }
        let plain = self.plain_texts();
        let is_plain = |text: &str| !meter::has_run_out() && plain.has(text);
        mark_keys(&value, &|key| key.scalar_text().is_none_or(|text| !is_plain(&text)))
    }

    /// Notes the keys of data that passes through an expression unread, which keep their own taint.
    pub fn pass_on(&mut self, value: &Value) {
        fn add_keys(value: &Value, scalars: &mut Vec<Value>) {
            for (key, item) in value.as_hash().into_iter().flatten() {
                scalars.push(key.clone().at(None));
                add_keys(item, scalars);
            }
            value.as_array().into_iter().flatten().for_each(|item| add_keys(item, scalars));
        }
        if self.read_secret {
            add_keys(value, self.scalars.get_or_insert_default());
        }
    }

    /// A render's result with its taint, and its position if it was only passed through.
    pub fn label(&self, result: Value) -> Value {
        let first = self.scalars.iter().flatten().take(POSITIONED_SCALARS);
        let source = first.filter(|scalar| **scalar == result).last();
        let secret = self.read_secret && !result.is_null();
        match source {
            Some(source) if source.position().is_some() => {
                result.written_as(source).secret_if(secret)
            }
            _ => result.secret_if(secret),
        }
    }

    fn plain_texts(&self) -> PlainTexts<'_> {
        let plain = self.scalars.iter().flatten().filter(|scalar| !scalar.is_secret());
        let source = self.source.as_deref().unwrap_or_default();
        PlainTexts { source, read: plain.filter_map(Value::scalar_text).collect() }
    }
}

/// Marks the keys, at any depth, that are `secret`.
pub fn mark_keys(value: &Value, secret: &dyn Fn(&Value) -> bool) -> Value {
    let marked: Value = match value.kind() {
        Kind::Array(items) => items.iter().map(|item| mark_keys(item, secret)).collect(),
        Kind::Hash(map) => {
            let pairs = map.iter().map(|(key, item)| {
                (key.clone().secret_if(!key.is_secret() && secret(key)), mark_keys(item, secret))
            });
            pairs.collect::<Map>().into()
        }
        _ => return value.clone(),
    };
    marked.at(value.position()).secret_if(value.is_secret())
}

/// The texts that a render is known not to have made from a secret.
struct PlainTexts<'a> {
    source: &'a str,
    read: HashSet<std::borrow::Cow<'a, str>>,
}

impl PlainTexts<'_> {
    fn has(&self, text: &str) -> bool {
        self.read.contains(text) || self.source.contains(text)
    }
}
