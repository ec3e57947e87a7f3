use super::ResourceType;
use crate::attribute::{Text, attributes};

attributes! {
    /// A message that the run prints. It changes nothing.
    pub struct Notice {
        /// What to print. Defaults to the title.
        message: Text,
        /// Report it as a change in every run, which refreshes what subscribes to it.
        counts_as_change: bool,
    }
}

impl ResourceType for Notice {}
