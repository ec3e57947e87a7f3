use std::sync::Arc;

use super::user::account_title;
use super::{AccountName, Membership, Presence, ResourceType};
use crate::attribute::{List, attributes};

attributes! {
    /// A local group. The title is its name.
    pub struct Group {
        /// Whether the group exists. Defaults to `present`.
        ensure: Presence,
        /// The group's name, when the title is only a name for edges.
        name: AccountName,
        /// The group's numeric id. When it changes, files keep the old one.
        gid: u32,
        /// The users that it lists, which must exist by then. A user's `groups` does the same, and
        /// needs no edge.
        members: List<AccountName>,
        /// `inclusive` takes out every user that `members` does not list. Defaults to `minimum`,
        /// which leaves those.
        membership: Membership,
        /// Whether a new group gets an id from the range for services.
        system: bool,
        /// Whether it may have the `gid` of another group. Defaults to `false`.
        allowdupe: bool,
        /// Look only at /etc/group, and so make the group there even if a directory service has
        /// one of this name.
        forcelocal: bool,
    }
}

impl ResourceType for Group {
    const NAMED_BY: Option<&'static str> = Some("name");

    fn title(written: &Arc<str>) -> Result<Arc<str>, String> {
        account_title(written)
    }

    fn is_absent(&self) -> bool {
        self.ensure == Some(Presence::Absent)
    }
}
