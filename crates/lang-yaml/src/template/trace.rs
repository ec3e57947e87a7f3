//! What the running template has read. minijinja's values have no room for a taint or a position,
//! so both are kept beside them, for the thread's innermost render.

use std::cell::RefCell;
use std::sync::Arc;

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
    /// The secret texts that it read, and what filters made of them.
    pub secrets: IndexSet<Arc<str>>,
    pub namespaces: Vec<Jinja>,
    /// The program, as it was written.
    source: Option<Arc<str>>,
    /// Kept for an expression only, whose result may be one of them or have them as keys.
    scalars: Option<Vec<Value>>,
}

thread_local! {
    static TRACE: RefCell<Trace> = RefCell::default();
}

/// Runs one render of `source`, and gives what it read.
pub fn record<T>(source: &Arc<str>, is_expression: bool, render: impl FnOnce() -> T) -> (T, Trace) {
    let (source, scalars) = (Some(source.clone()), is_expression.then(Vec::new));
    let outer = TRACE.replace(Trace { source, scalars, ..Trace::default() });
    let result = render();
    (result, TRACE.replace(outer))
}

pub fn read_scalar(value: &Value) {
    TRACE.with_borrow_mut(|trace| {
        if value.is_secret() {
            trace.read_secret = true;
            trace.secrets.extend(value.scalar_text().map(Arc::from));
        }
        let is_kept =
            |all: &&mut Vec<_>| all.len() < POSITIONED_SCALARS || value.as_str().is_some();
        if let Some(scalars) = trace.scalars.as_mut().filter(is_kept) {
            scalars.push(value.clone());
        }
    });
}

/// For a value of which all is about to become text.
pub fn read_secrets_in(value: &Value) {
    if value.has_secret() {
        TRACE.with_borrow_mut(|trace| {
            trace.read_secret = true;
            value.each_secret_text(&mut |text| _ = trace.secrets.insert(text.into()));
        });
    }
}

/// Notes that `result` is a secret in another form, if one of the `arguments` holds one.
pub fn derive(arguments: &[Jinja], result: &Jinja) {
    let is_short = |text: &&str| text.len() <= LONGEST_FOLLOWED;
    let Some(made) = result.as_str().filter(is_short) else { return };
    TRACE.with_borrow_mut(|trace| {
        let mut latest = trace.secrets.iter().rev().take(FOLLOWED_SECRETS);
        let texts = || arguments.iter().filter_map(Jinja::as_str).filter(is_short);
        if latest.any(|secret| texts().any(|text| text.contains(&**secret))) {
            trace.secrets.insert(made.into());
        }
    });
}

pub fn missed_in(hash: &Value) {
    TRACE.with_borrow_mut(|trace| trace.missed_in = Some(hash.clone()));
}

pub fn import(name: &str) {
    TRACE.with_borrow_mut(|trace| trace.imports.insert(name.to_owned()));
}

pub fn made_namespace(namespace: &Jinja) {
    TRACE.with_borrow_mut(|trace| trace.namespaces.push(namespace.clone()));
}

pub fn has_read_secret() -> bool {
    TRACE.with_borrow(|trace| trace.read_secret)
}

pub fn set_read_secret(read_secret: bool) {
    TRACE.with_borrow_mut(|trace| trace.read_secret = read_secret);
}

/// Whether a name or a document may have been made from a secret that this render has read.
pub fn may_be_secret(text: &str) -> bool {
    TRACE.with_borrow(|trace| trace.read_secret && !trace.plain_texts().has(text))
}

/// Whether `text` has a secret that this render has read, or made with a filter.
pub fn holds_secret(text: &str) -> bool {
    TRACE.with_borrow(|trace| {
        let mut secrets = trace.secrets.iter().take_while(|_| !crate::meter::has_run_out());
        !trace.plain_texts().has(text) && secrets.any(|it| !it.is_empty() && text.contains(&**it))
    })
}

/// Marks each key in `value` that may have been made from a secret. Its other keys stay plain, so a
/// hash of attributes with one secret value is still of use.
pub fn with_secret_keys(value: Value) -> Value {
    if value.depth() == 0 || !has_read_secret() {
        return value;
    }
    TRACE.with_borrow(|trace| {
        let plain = trace.plain_texts();
        let is_plain = |text: &str| !crate::meter::has_run_out() && plain.has(text);
        mark_keys(&value, &|key| key.scalar_text().is_none_or(|text| !is_plain(&text)))
    })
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

/// Notes the keys of data that passes through an expression unread, which keep their own taint.
pub fn pass_on(value: &Value) {
    fn add_keys(value: &Value, scalars: &mut Vec<Value>) {
        for (key, item) in value.as_hash().into_iter().flatten() {
            scalars.push(key.clone().at(None));
            add_keys(item, scalars);
        }
        value.as_array().into_iter().flatten().for_each(|item| add_keys(item, scalars));
    }
    TRACE.with_borrow_mut(|trace| {
        if trace.read_secret {
            add_keys(value, trace.scalars.get_or_insert_default());
        }
    });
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

impl Trace {
    fn plain_texts(&self) -> PlainTexts<'_> {
        let plain = self.scalars.iter().flatten().filter(|scalar| !scalar.is_secret());
        let source = self.source.as_deref().unwrap_or_default();
        PlainTexts { source, read: plain.filter_map(Value::scalar_text).collect() }
    }

    /// A render's result with its taint, and its position if it was only passed through.
    pub fn label(&self, result: Value) -> Value {
        let first = self.scalars.iter().flatten().take(POSITIONED_SCALARS);
        let source = first.filter(|scalar| **scalar == result).last();
        let position = source.and_then(Value::position).or(result.position());
        let secret = self.read_secret && !result.is_null();
        result.at(position).secret_if(secret)
    }
}
