//! Notes that a change of several steps has begun. Its first steps can make the host look right,
//! so without the note a failure or a crash would leave the last ones undone for good.

use cm_catalog::Resource;

use super::Writer;
use crate::error::Result;

impl Writer<'_> {
    pub fn begin_steps(&mut self, resource: &Resource) -> Result<()> {
        cm_system::fs::create_dirs(self.context.state_dir().join("unfinished"), 0o700)?;
        Ok(cm_system::fs::write(
            self.context.unfinished_note(resource),
            format!("{resource}\n"),
            0o600,
        )?)
    }

    pub fn end_steps(&mut self, resource: &Resource) -> Result<()> {
        Ok(cm_system::fs::remove(self.context.unfinished_note(resource))?)
    }
}
