//! `host`: one line of a hosts file.

use std::fmt;
use std::net::IpAddr;
use std::path::PathBuf;

use cm_catalog::report::Step;
use cm_catalog::types::{Address, Host, ResourceType};

use super::entries::{self, Edit, differing};
use crate::engine::{Applied, Converge, Declared, Sign};
use crate::host::{Foresight, Reader, Result, TextFile, Writer};

#[derive(Default)]
struct Entry {
    ip: String,
    name: String,
    aliases: String,
    comment: String,
}

impl Entry {
    fn parse(line: &str) -> Option<Self> {
        let (fields, comment) = line.split_once('#').unwrap_or((line, ""));
        let mut fields = fields.split_whitespace();
        Some(Self {
            ip: fields.next()?.into(),
            name: fields.next()?.into(),
            aliases: fields.collect::<Vec<_>>().join(" "),
            comment: comment.trim().into(),
        })
    }
}

impl fmt::Display for Entry {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}\t{}", self.ip, format!("{} {}", self.name, self.aliases).trim_end())?;
        if self.comment.is_empty() { Ok(()) } else { write!(f, "\t# {}", self.comment) }
    }
}

impl Converge for Host {
    type State = TextFile;
    type Change = Edit;

    fn observe(&self, _: &Declared, host: &Reader) -> Result<TextFile> {
        host.text_file(self.file())
    }

    fn diff(&self, it: &Declared, file: TextFile) -> Result<Option<Edit>> {
        let address = self.ip.as_deref().and_then(Address::of);
        let is_v4 = |ip: IpAddr| ip.is_ipv4();
        let (lines, found) = entries::find(file.bytes(), |line| {
            Entry::parse(line).filter(|entry| {
                entry.name.eq_ignore_ascii_case(it.title)
                    && (address.is_none()
                        || address.map(is_v4) == Address::of(&entry.ip).map(is_v4))
            })
        });
        let blank = Entry { name: it.title.into(), ..Entry::default() };
        let old = found.first().unwrap_or(&blank);
        let aliases =
            self.host_aliases.as_ref().map(|all| all.iter().map(|it| &**it).collect::<Vec<_>>());
        let new = Entry {
            // `::1` may be spelled in many ways.
            ip: self
                .ip
                .as_deref()
                .filter(|_| address != Address::of(&old.ip))
                .unwrap_or(&old.ip)
                .into(),
            name: old.name.clone(),
            aliases: aliases.map_or(old.aliases.clone(), |all| all.join(" ")),
            comment: self.comment.as_deref().unwrap_or(&old.comment).trim().into(),
        };
        let (sign, steps) = match (found.is_empty(), self.is_absent()) {
            (true, true) => return Ok(None),
            (false, true) => (Sign::Remove, vec![Step::action("remove")]),
            (true, false) => (Sign::Create, vec![Step::action("add"), Step::set("ip", &new.ip)]),
            (false, false) => {
                let steps = [
                    differing("ip", &old.ip, &new.ip),
                    differing("host_aliases", &old.aliases, &new.aliases),
                    differing("comment", &old.comment, &new.comment),
                    entries::duplicates(&found),
                ];
                (Sign::Update, steps.into_iter().flatten().collect())
            }
        };
        if steps.is_empty() {
            return Ok(None);
        }
        let text =
            entries::splice(file.bytes(), &lines, (!self.is_absent()).then(|| new.to_string()));
        Ok(file.rewrite(text, 0o644)?.map(|file| Edit { file, sign, steps }))
    }

    fn apply(&self, _: &Declared, change: &Edit, host: &mut Writer) -> Result<Applied> {
        host.change_file(&change.file).map(|()| Applied::Done)
    }

    fn foresee(&self, _: &Declared, change: &Edit, future: &mut Foresight) {
        future.change_file(&change.file);
    }

    fn paths(&self, _title: &str) -> Vec<PathBuf> {
        vec![self.file().into()]
    }
}
