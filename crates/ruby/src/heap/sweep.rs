//! Frees what a long loop has left behind, such as the old texts of `text += line`.
//!
//! Rust code holds objects where no search can find them. But between two rounds of a loop, the
//! code that is waiting for the loop holds only objects that are older than it. So those count as
//! reachable, and only cells that were made since the loop began are freed.

use super::Heap;
use super::library::Library;
use super::modules::{Code, Role};
use super::object::{Content, Object, Proc, Source};
use super::table::Fallback;

/// A sweep is worth its time once this many bytes were made since the last.
const SWEEP_AFTER_BYTES: usize = 16 << 20;

/// The size of the heap when a loop began.
#[derive(Clone, Copy)]
pub struct LoopStart(usize);

impl Heap {
    pub(crate) fn loop_start(&self) -> LoopStart {
        LoopStart(self.cells.len())
    }

    /// Keeps all present cells for good, because the host may hold them.
    pub(crate) fn pin(&mut self) {
        self.pinned = self.cells.len();
    }

    /// Call this between two rounds. `held` is all that the loop has kept from its rounds.
    #[inline]
    pub(crate) fn sweep_if_due(&mut self, start: LoopStart, held: &[Object]) {
        if self.bytes_made > SWEEP_AFTER_BYTES + self.objects_at_last_sweep * 64 {
            self.sweep(start.0.max(self.pinned), held);
        }
    }

    #[cold]
    fn sweep(&mut self, first_young: usize, held: &[Object]) {
        let mut pending: Vec<Object> = self.frames.objects().chain(held.iter().copied()).collect();
        pending.extend(self.handled_exception.iter().chain(&self.random));
        for module in self.modules.all() {
            let named = module.constants.iter().chain(module.variables.iter());
            pending.extend(named.map(|(_, object)| *object));
            for (_, method) in module.methods.iter() {
                if let Code::Block(block) = method.code {
                    pending.push(block);
                }
            }
            if let Role::Singleton(object) = module.role {
                pending.push(object);
            }
        }
        let mut is_reached = vec![false; self.cells.len()];
        for ((index, cell), is_reached) in self.cells.iter().enumerate().zip(&mut is_reached) {
            if index < first_young || matches!(cell.source, Source::Host | Source::Converted(_)) {
                *is_reached = true;
                add_members(&cell.content, &mut pending);
            }
        }
        self.objects_at_last_sweep = self.cells.len();
        while let Some(object) = pending.pop() {
            self.objects_at_last_sweep += 1;
            if let Some(id) = object.id()
                && let Some(is_reached @ false) = is_reached.get_mut(id.0)
            {
                *is_reached = true;
                add_members(&self.cell(id).content, &mut pending);
            }
        }
        for (cell, _) in self.cells.iter_mut().zip(is_reached).filter(|(_, is)| !is) {
            cell.content = Content::Freed;
        }
        self.bytes_made = 0;
    }
}

fn add_members(content: &Content, members: &mut Vec<Object>) {
    match content {
        Content::Array(items) => members.extend(items),
        Content::Hash(table) | Content::Set(table) => {
            let (Fallback::Value(fallback) | Fallback::Proc(fallback)) = table.fallback;
            members.extend(table.entries().flat_map(|(key, value)| [key, value]).chain([fallback]));
        }
        Content::Range(range) => members.extend([range.start, range.end]),
        Content::Proc(proc) => match **proc {
            Proc::Code { .. } | Proc::Symbol(_) => {}
            Proc::Method { receiver, .. } => members.push(receiver),
            Proc::WithIndex { block, .. } => members.push(block),
            Proc::WithObject { block, memo } => members.extend([block, memo]),
            Proc::Collect { items, .. } => members.push(items),
        },
        Content::Enumerator(call) => members.extend(call.arguments.iter().chain([&call.receiver])),
        Content::Instance(instance) => {
            members.extend(instance.variables.iter().map(|(_, object)| *object));
        }
        Content::Library(own) if let Library::Marshalled(copy) = **own => members.push(copy),
        Content::Shared(_) | Content::Text(_) | Content::Symbol(_) | Content::Big(_) => {}
        Content::Regexp(_) | Content::Match(_) | Content::Library(_) | Content::Freed => {}
    }
}
