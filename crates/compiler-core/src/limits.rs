//! Bounds on the work that modules can ask for. All are far above real use; docs/reference/language.md lists
//! them.

use std::time::Duration;

pub const PROCESSOR_TIME: Duration = Duration::from_secs(3);

/// What one compile may hold at once. One operation can take as much again before it is checked.
pub const MEMORY_BYTES: usize = 400 << 20;

/// The size of a catalog as JSON, with its exports. An agent reads no larger answer.
pub const CATALOG_BYTES: usize = 256 << 20;

pub const RESOURCES: usize = 100_000;

/// The pairs of resources that have an edge which nobody wrote.
pub const IMPLIED_EDGES: usize = 4_000_000;

/// The items of a filter's subject, times the bytes of the argument that it reads for each.
pub const OPERATION_STEPS: usize = 1 << 28;

/// The bytes of a text, times the characters of the regular expression that searches it.
pub const SEARCH_STEPS: usize = 100_000_000;

pub const PATTERN_BYTES: usize = 64 << 10;

/// The classes beyond Latin letters in a regular expression that ignores case.
pub const PATTERN_CLASSES: usize = 64;

/// The memory of the compiled patterns in all the types of a snapshot.
pub const TYPE_PATTERN_BYTES: isize = 128 << 20;

/// The keys that a namespace may be made with.
pub const NAMESPACE_KEYS: usize = 200;

/// The resources on both sides of all edges, added up.
pub const EDGE_ENDS: usize = 10_000_000;

/// Entries and loop items that one compile may evaluate.
pub const STEPS: u64 = 1_000_000;

/// How deep classes, instances, `let`s and `template()` calls may wait for one another.
pub const DEPTH: u32 = 100;

/// How deep the classes, functions, lambdas and templates of Puppet's language may call one another.
pub const CALL_DEPTH: u32 = 1000;

/// Work for one template or expression: about an instruction, or 64 bytes, each.
pub const RENDER_FUEL: u64 = 4_000_000;

/// Work for all the templates and expressions of one compile.
pub const COMPILE_FUEL: u64 = 50_000_000;

/// Bytes of text that one compile may render.
pub const RENDERED_BYTES: u64 = 256 << 20;

/// How deep a template's macros, includes and blocks may nest, as minijinja counts it.
pub const TEMPLATE_RECURSION: usize = 250;

/// Tokens in one `{{ … }}` or `{% … %}`. The depth of its syntax tree can be no greater.
pub const TAG_TOKENS: usize = 20_000;

/// Names and values in one type, with its aliases written out.
pub const TYPE_PARTS: usize = 10_000;

/// A compile gives up after this many errors.
pub const ERRORS: usize = 20;

/// A thread with a stack of this size need not map one for each compile.
pub const STACK_BYTES: usize = 272 << 20;

/// Runs `work` on a stack that holds the deepest recursion which the limits above allow. A stack
/// overflow would end the whole server. Only the pages that are touched cost memory.
pub fn with_deep_stack<T>(work: impl FnOnce() -> T) -> T {
    stacker::maybe_grow(256 << 20, 512 << 20, work)
}

/// Whether the stack has room for one more call, with the deepest expression that it may hold.
pub fn has_stack_for_a_call() -> bool {
    stacker::remaining_stack().is_none_or(|left| left > 64 << 20)
}
