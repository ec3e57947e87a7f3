//! Removes the keys that the catalog does not declare.

use std::cell::OnceCell;
use std::collections::HashSet;
use std::rc::Rc;

use cm_catalog::report::Step;
use cm_catalog::types::Attributes;

use super::entry::Entry;
use super::plan::DeclaredKeys;
use crate::change::Sign;
use crate::host::Reader;
use crate::host::shared::{Edit, Lines};
use crate::types::entries::{Plan, shown};

/// The comments of all the catalog's keys, for any user.
pub struct Comments(HashSet<Vec<u8>>);

pub fn declared_comments(host: &Reader) -> Rc<Comments> {
    let gather = || {
        let resources = host.context.catalog().resources.iter();
        let comments = resources.filter_map(|resource| match &resource.attributes {
            Attributes::SshAuthorizedKey(key) => Some(key.comment(&resource.title).into()),
            _ => None,
        });
        Rc::new(Comments(comments.collect()))
    };
    host.kept::<OnceCell<Rc<Comments>>>().get_or_init(gather).clone()
}

pub fn plan(lines: &Lines, comments: &Comments, keys: &DeclaredKeys) -> Option<Plan> {
    let (mut edit, mut steps) = (Edit::default(), Vec::new());
    for line in lines.all() {
        if let Some(entry) = Entry::parse(lines.text(line))
            && !comments.0.contains(entry.comment)
            && !keys.has_key(entry.key)
        {
            edit.remove(line);
            let name = if entry.comment.is_empty() { entry.kind } else { entry.comment };
            steps.push(Step::set("remove", shown(name)));
        }
    }
    Plan::new(Sign::Remove, steps, edit)
}
