//! `notice`: a message in every run, which is never a change.

use std::convert::Infallible;

use cm_catalog::types::Notice;

use crate::change::{Applied, Description};
use crate::converge::{Change, Converge, Declared};
use crate::error::Result;
use crate::host::{Reader, Writer};

impl Change for Infallible {
    fn describe(&self) -> Description {
        match *self {}
    }
}

impl Converge for Notice {
    type State = ();
    type Change = Infallible;

    fn observe(&self, it: &Declared, host: &Reader) -> Result<()> {
        host.messages.say(self.message.as_deref().unwrap_or(it.title));
        Ok(())
    }

    fn diff(&self, _: &Declared, (): ()) -> Result<Option<Infallible>> {
        Ok(None)
    }

    fn apply(&self, _: &Declared, change: &Infallible, _: &mut Writer) -> Result<Applied> {
        match *change {}
    }
}
