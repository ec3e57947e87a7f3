//! `host`: one name in a hosts file.

mod entry;
mod plan;
mod whole_line;

use std::collections::HashSet;
use std::path::PathBuf;
use std::rc::Rc;

use cm_catalog::types::{Attributes, Host, ResourceType};

use self::plan::{Context, DeclaredAliases};
use super::entries::EntryChange;
use crate::change::Applied;
use crate::converge::{Converge, Declared};
use crate::error::Result;
use crate::host::shared::NewFile;
use crate::host::{Reader, SharedFile, SimulatedHost, Writer};

impl Converge for Host {
    type State = (SharedFile, Context);
    type Change = EntryChange;

    const EDITS_SHARED_FILE: bool = true;

    fn observe(&self, it: &Declared, host: &Reader) -> Result<Self::State> {
        let mut file = host.shared_files().open(self.file())?;
        if !self.is_absent() {
            file = file.or_new(NewFile::PUBLIC, host)?;
        }
        let context = Context {
            declared_aliases: declared_aliases(host),
            earlier_aliases: host.context.declared_earlier(it.resource).values().to_vec(),
        };
        if self.whole_line == Some(true) {
            return Ok((file, context));
        }
        if let Some(aliases) = &self.host_aliases {
            let digests = aliases.iter().map(|alias| plan::digest(alias.as_bytes()));
            host.context.remember_declared(it.resource, digests.collect());
        }
        for warning in plan::shadows(self, Host::name_in(it.title), &file.lines(), &context) {
            host.messages.warn_of_resource(warning);
        }
        Ok((file, context))
    }

    fn diff(&self, it: &Declared, (file, context): Self::State) -> Result<Option<EntryChange>> {
        let name = Host::name_in(it.title);
        let plan = if self.whole_line == Some(true) {
            whole_line::plan(self, name, &file.lines())?
        } else {
            plan::plan(self, name, &file.lines(), &context)
        };
        Ok(plan.map(|plan| plan.for_file(file)))
    }

    fn apply(&self, _: &Declared, change: &EntryChange, host: &mut Writer) -> Result<Applied> {
        host.edit_file(&change.edit).map(|()| Applied::Done)
    }

    fn simulate(&self, _: &Declared, change: &EntryChange, host: &mut SimulatedHost) {
        host.edit_file(&change.edit);
    }

    fn paths(&self, _title: &str) -> Vec<PathBuf> {
        vec![self.file().into()]
    }
}

fn declared_aliases(host: &Reader) -> Rc<DeclaredAliases> {
    let gather = || {
        let mut all = HashSet::new();
        for resource in &host.context.catalog().resources {
            if let Attributes::Host(declared) = &resource.attributes
                && !declared.is_absent()
            {
                let name = Host::name_in(&resource.title).as_bytes();
                let aliases = declared.host_aliases.iter().flat_map(|aliases| aliases.iter());
                all.extend(aliases.map(|it| plan::claim(declared.file(), name, it.as_bytes())));
            }
        }
        Rc::new(all)
    };
    host.kept::<std::cell::OnceCell<Rc<DeclaredAliases>>>().get_or_init(gather).clone()
}
