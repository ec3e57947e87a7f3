//! Bounds on the work that modules can ask for. All are far above real use; docs/language.md lists
//! them.

pub const RESOURCES: usize = 100_000;

/// The resources on both sides of all edges, added up.
pub const EDGE_ENDS: usize = 10_000_000;

/// Entries and loop items that one compile may evaluate.
pub const STEPS: u64 = 1_000_000;

/// How deep classes, instances, `let`s and `template()` calls may wait for one another.
pub const DEPTH: u32 = 100;

/// Work for one template or expression: about an instruction, or 64 bytes, each.
pub const RENDER_FUEL: u64 = 2_000_000;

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
pub(crate) fn with_deep_stack<T>(work: impl FnOnce() -> T) -> T {
    stacker::maybe_grow(256 << 20, 512 << 20, work)
}
