//! `notice`: a message in every run, which is a change only if it is declared to count as one.

use cm_catalog::report::Step;
use cm_catalog::types::Notice;

use crate::change::{Applied, Description, Sign};
use crate::converge::{Change, Converge, Declared};
use crate::error::Result;
use crate::host::{Reader, Writer};

pub struct Said;

impl Change for Said {
    fn describe(&self) -> Description {
        Description::new(Sign::Update, [Step::action("notify")])
    }
}

impl Converge for Notice {
    type State = ();
    type Change = Said;

    fn observe(&self, it: &Declared, host: &Reader) -> Result<()> {
        host.messages.say(self.message.as_deref().unwrap_or(it.title));
        Ok(())
    }

    fn diff(&self, _: &Declared, (): ()) -> Result<Option<Said>> {
        Ok(if self.counts_as_change == Some(true) { Some(Said) } else { None })
    }

    fn apply(&self, _: &Declared, _: &Said, _: &mut Writer) -> Result<Applied> {
        Ok(Applied::Done)
    }
}
