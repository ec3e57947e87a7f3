use std::sync::Arc;

use super::{Implied, ResourceType};
use crate::attribute::{AbsolutePath, Account, CommandLine, List, Seconds, Text, attributes};

attributes! {
    /// A command, run when its guards say that it is needed. Guards also run under noop.
    pub struct Exec {
        /// What to run. Defaults to the title, as text for `/bin/sh`.
        command: CommandLine,
        /// Text for its standard input: the safe way to pass it a secret.
        stdin: Text,
        /// Do not run it if any of these paths exists.
        creates: List<AbsolutePath>,
        /// Do not run it if this command succeeds.
        unless: CommandLine,
        /// Run it only if this command succeeds.
        onlyif: CommandLine,
        /// Run it only when another resource refreshes it.
        refreshonly: bool,
        /// How long it, and each guard, may take. Defaults to 5 minutes.
        timeout: Seconds,
        /// The user to run it and its guards as.
        user: Account,
        /// The group to run it and its guards as.
        group: Account,
        /// The directory to run it and its guards in.
        cwd: AbsolutePath,
    }
}

impl ResourceType for Exec {
    fn implied(&self, _title: &Arc<str>, edges: &mut Vec<Implied>) {
        edges.extend(Implied::accounts(self.user.as_ref(), self.group.as_ref()));
    }
}
