//! What has to be done to a checkout, and how that is described.

use std::path::PathBuf;

use cm_catalog::report::Step;

use super::repository::Head;
use super::revision::Target;
use crate::change::{Description, Sign};
use crate::converge::Change;

pub struct GitChange {
    /// The checkout's directory, which the title may be a link to.
    pub path: PathBuf,
    pub action: Action,
    /// What the change discards or removes on the way. A real run adds most of these as it gets to
    /// them.
    pub losses: Vec<Step>,
}

pub enum Action {
    Clone {
        target: Wanted,
        replaces: bool,
    },
    /// With neither part, the submodules are updated or an interrupted change is finished.
    Update {
        origin: Option<(String, String)>,
        revision: Option<(Head, Wanted)>,
        resumes: bool,
    },
    Remove,
    /// A removal was cut short.
    FinishRemoval,
}

pub enum Wanted {
    Known(Target),
    /// Noop could not ask the source, for this reason, which an earlier resource may remove.
    Unknown(String),
}

impl Wanted {
    fn describe(&self, step: Step) -> Step {
        match self {
            Self::Known(target) => Step { to: Some(target.to_string()), ..step },
            Self::Unknown(why) => step.note(format!("cannot be checked yet: {why}")),
        }
    }
}

impl Change for GitChange {
    fn describe(&self) -> Description {
        let mut steps = Vec::new();
        let sign = match &self.action {
            Action::Clone { target, replaces } => {
                if *replaces {
                    steps.push(Step::action("remove").note("it is no checkout"));
                }
                steps.push(target.describe(Step::action("clone")));
                Sign::Create
            }
            Action::Update { origin, revision, resumes } => {
                steps.extend(origin.as_ref().map(|(from, to)| Step::update("source", from, to)));
                if let Some((head, target)) = revision {
                    let step = Step { from: Some(head.to_string()), ..Step::action("revision") };
                    steps.push(target.describe(step));
                }
                if steps.is_empty() {
                    let what =
                        if *resumes { "finish the last change" } else { "update submodules" };
                    steps.push(Step::action(what));
                }
                Sign::Update
            }
            Action::Remove | Action::FinishRemoval => {
                steps.push(Step::action("remove"));
                Sign::Remove
            }
        };
        Description::new(sign, steps.into_iter().chain(self.losses.clone()))
    }
}
