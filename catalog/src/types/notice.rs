use super::ResourceType;
use crate::attribute::{Text, attributes};

attributes! {
    /// A message that the run prints. It changes nothing.
    pub struct Notice {
        /// What to print. Defaults to the title.
        message: Text,
    }
}

impl ResourceType for Notice {}
