//! What the running template has read. minijinja's values have no room for a taint or a position,
//! so both are kept beside them, for the thread's innermost render.

use std::cell::RefCell;

use cm_lookup::Value;

const REMEMBERED_SCALARS: usize = 32;

#[derive(Default)]
pub struct Trace {
    pub read_secret: bool,
    /// The hash in which a key was last not found.
    pub missed_in: Option<Value>,
    pub imports: Vec<String>,
    /// Kept for an expression only, whose result may be one of them.
    scalars: Option<Vec<Value>>,
}

thread_local! {
    static TRACE: RefCell<Trace> = RefCell::default();
}

/// Runs one render, and gives what it read.
pub fn record<T>(remember_scalars: bool, render: impl FnOnce() -> T) -> (T, Trace) {
    let scalars = remember_scalars.then(Vec::new);
    let outer = TRACE.replace(Trace { scalars, ..Trace::default() });
    let result = render();
    (result, TRACE.replace(outer))
}

pub fn read_scalar(value: &Value) {
    TRACE.with_borrow_mut(|trace| {
        trace.read_secret |= value.is_secret();
        if let Some(scalars) = trace.scalars.as_mut().filter(|all| all.len() < REMEMBERED_SCALARS) {
            scalars.push(value.clone());
        }
    });
}

pub fn missed_in(hash: &Value) {
    TRACE.with_borrow_mut(|trace| trace.missed_in = Some(hash.clone()));
}

pub fn import(name: &str) {
    TRACE.with_borrow_mut(|trace| {
        if trace.imports.iter().all(|known| known != name) {
            trace.imports.push(name.to_owned());
        }
    });
}

pub fn has_read_secret() -> bool {
    TRACE.with_borrow(|trace| trace.read_secret)
}

pub fn set_read_secret(read_secret: bool) {
    TRACE.with_borrow_mut(|trace| trace.read_secret = read_secret);
}

impl Trace {
    /// A render's result with its taint, and its position if it was only passed through.
    pub fn label(&self, result: Value) -> Value {
        let source = self.scalars.iter().flatten().rfind(|scalar| **scalar == result);
        let position = source.and_then(Value::position).or(result.position());
        let secret = self.read_secret && !result.is_null();
        result.at(position).secret_if(secret)
    }
}
