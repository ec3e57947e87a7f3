//! Compiles a fleet under two revisions, and says what differs and why.
//!
//! `edits` compares the two repos once, and `exports` predicts what nodes see of each other. `node`
//! compiles one node, `compare` finds the changes between its catalogs, and `causes` traces each to
//! edited lines. `tally` gathers them into a [`Plan`].
//!
//! Invariants: a [`Plan`] holds no secret and no source line. A catalog lives only while its node is
//! compared, so memory grows with the number of different changes, and hardly with that of nodes.

mod causes;
mod compare;
mod edits;
mod exports;
mod fleet;
mod node;
mod plan;
mod tally;

use std::collections::BTreeMap;
use std::num::NonZeroUsize;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::sync::{Arc, mpsc};

use cm_compiler::{OtherNodes, Snapshot};

use exports::PredictedNodes;
pub use fleet::{AsNode, Fleet};
use node::Planner;
pub use plan::*;
use tally::Tally;

pub struct Comparison<'a> {
    pub before: &'a Snapshot,
    pub after: &'a Snapshot,

    /// How many forms of one change keep their details.
    pub variants: usize,
}

impl Comparison<'_> {
    /// Compares the selected nodes on every core, and calls `advance` after each. The first node
    /// that fails to load ends the plan.
    pub fn plan<F: Fleet>(
        &self,
        fleet: &Arc<F>,
        mut advance: impl FnMut(),
    ) -> Result<Plan, F::Error> {
        let (names, snapshots) = (fleet.selected(), [self.before, self.after]);
        let others = snapshots
            .map(|snapshot| Arc::new(PredictedNodes::new(fleet, snapshot)) as Arc<dyn OtherNodes>);
        let planner = Planner::new(snapshots, &others);
        let threads = std::thread::available_parallelism().map_or(1, NonZeroUsize::get);
        let next = AtomicUsize::new(0);
        let mut tally = Tally::new(self.variants);
        std::thread::scope(|scope| {
            let (sender, verdicts) = mpsc::sync_channel(threads * 4);
            for _ in 0..threads.min(names.len()) {
                let (sender, planner, next) = (sender.clone(), &planner, &next);
                let thread =
                    std::thread::Builder::new().stack_size(cm_compiler::limits::STACK_BYTES);
                thread.spawn_scoped(scope, move || {
                    loop {
                        let index = next.fetch_add(1, Ordering::Relaxed);
                        let Some(name) = names.get(index) else { break };
                        let verdict = fleet
                            .load(name)
                            .map(|found| found.map(|it| planner.compare(&it.as_node())));
                        if sender.send((index, verdict)).is_err() {
                            break;
                        }
                    }
                })?;
            }
            drop(sender);
            // Nodes are counted in the order of their names, so that a plan is the same on every
            // run.
            let (mut early, mut counted) = (BTreeMap::new(), 0);
            for (index, verdict) in verdicts {
                early.insert(index, verdict?);
                advance();
                while let Some(verdict) = early.remove(&counted) {
                    tally.add(&names[counted], verdict);
                    counted += 1;
                }
            }
            Ok::<_, F::Error>(())
        })?;
        Ok(tally.finish(planner.warnings()))
    }
}
