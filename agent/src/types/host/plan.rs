//! Decides how a hosts file has to change for one name. Nothing here touches the host.
//!
//! Invariant: every name that is not the resource's own keeps its address.

use std::collections::HashSet;
use std::net::IpAddr;
use std::rc::Rc;

use cm_catalog::Digest;
use cm_catalog::report::Step;
use cm_catalog::types::{Address, Host, ResourceType};

use super::entry::{self, ByName, Entry};
use crate::change::Sign;
use crate::host::shared::{Edit, Key, Lines, Position};
use crate::types::entries::{Plan, differing_bytes, duplicates, shown};

/// The [`claim`] of each alias in the catalog.
pub type DeclaredAliases = HashSet<Key>;

/// What is known, beyond the file, about which resource a name belongs to.
#[derive(Default)]
pub struct Context {
    pub declared_aliases: Rc<DeclaredAliases>,
    /// The [`digest`] of each alias that this resource last declared.
    pub earlier_aliases: Vec<String>,
}

pub fn claim(file: &str, name: &[u8], alias: &[u8]) -> Key {
    Key::of((file, name.to_ascii_lowercase(), alias.to_ascii_lowercase()))
}

pub fn digest(name: &[u8]) -> String {
    Digest::of(name.to_ascii_lowercase()).to_string()
}

/// One resource, looking at one file.
struct Editor<'a> {
    host: &'a Host,
    name: &'a [u8],
    address: Option<IpAddr>,
    aliases: Option<Vec<&'a [u8]>>,
    lines: &'a Lines,
    context: &'a Context,
}

pub fn plan(host: &Host, name: &str, lines: &Lines, context: &Context) -> Option<Plan> {
    let editor = Editor::new(host, name, lines, context);
    if host.is_absent() { editor.remove() } else { editor.put() }
}

/// Warns of each declared name that will still resolve to another address, by an earlier line that
/// is not this resource's to change.
pub fn shadows(host: &Host, name: &str, lines: &Lines, context: &Context) -> Vec<String> {
    if host.is_absent() {
        return Vec::new();
    }
    let editor = Editor::new(host, name, lines, context);
    let own = editor.entries().into_iter().find(|entry| editor.is_own(entry));
    let first_with = |name: &[u8]| {
        let line = lines.find_first::<ByName>(ByName::key(name, editor.is_ipv4()))?;
        Entry::parse(lines, line).filter(|first| {
            first.has(name)
                && !editor.is_own(first)
                && first.address() != editor.address
                && own.as_ref().is_none_or(|own| first.line < own.line)
        })
    };
    let by_alias = first_with(editor.name).filter(|first| editor.must_stay_on(first));
    // Several hosts may declare one alias on purpose, to give it several addresses.
    let of_aliases = editor.aliases.iter().flatten().filter_map(|alias| {
        Some((*alias, first_with(alias).filter(|first| !editor.is_claimed(first, alias))?))
    });
    let warning = |(name, first): (&[u8], Entry)| {
        format!(
            "`{}` resolves to {} first, by the line of `{}` in {}: take the name off that line",
            shown(name),
            shown(first.ip()),
            shown(first.first_name()),
            host.file()
        )
    };
    by_alias.map(|first| (editor.name, first)).into_iter().chain(of_aliases).map(warning).collect()
}

impl<'a> Editor<'a> {
    fn new(host: &'a Host, name: &'a str, lines: &'a Lines, context: &'a Context) -> Self {
        let aliases = host.host_aliases.as_ref();
        Self {
            host,
            name: name.as_bytes(),
            address: host.ip.as_deref().and_then(Address::of),
            aliases: aliases.map(|all| all.iter().map(|alias| alias.as_bytes()).collect()),
            lines,
            context,
        }
    }

    fn is_ipv4(&self) -> Option<bool> {
        self.address.map(|address| address.is_ipv4())
    }

    /// The lines of the declared IP version that have the name, and from which it may be taken.
    fn entries(&self) -> Vec<Entry<'a>> {
        let versions = match self.address {
            Some(_) => vec![self.is_ipv4()],
            None => vec![Some(true), Some(false), None],
        };
        let keys = versions.into_iter().map(|version| ByName::key(self.name, version));
        let lines = keys.flat_map(|key| self.lines.find::<ByName>(key));
        let entries = lines.filter_map(|line| Entry::parse(self.lines, line));
        let is_free = |entry: &Entry| self.is_own(entry) || !self.must_stay_on(entry);
        entries.filter(|entry| entry.has(self.name) && is_free(entry)).collect()
    }

    fn is_own(&self, entry: &Entry) -> bool {
        entry.first_name().eq_ignore_ascii_case(self.name)
    }

    /// Whether another resource declares the name as an alias on this line, or the line gives the
    /// machine's full name: `hostname -f` finds that through `127.0.1.1 box.example.com box`.
    fn must_stay_on(&self, entry: &Entry) -> bool {
        let first_label = entry.first_name().split(|byte| *byte == b'.').next().unwrap_or_default();
        let gives_full_name = !self.host.is_absent()
            && first_label.eq_ignore_ascii_case(self.name)
            && entry.address().is_some_and(|address| address.is_loopback());
        gives_full_name || self.is_claimed(entry, self.name)
    }

    fn is_claimed(&self, entry: &Entry, alias: &[u8]) -> bool {
        self.context.declared_aliases.contains(&claim(self.host.file(), entry.first_name(), alias))
    }

    /// Whether the resource gives this alias, or gave it when it last had any.
    fn gives(&self, alias: &[u8]) -> bool {
        match &self.aliases {
            Some(aliases) => aliases.iter().any(|it| it.eq_ignore_ascii_case(alias)),
            None => self.context.earlier_aliases.contains(&digest(alias)),
        }
    }

    /// Takes the resource's names off a line, and gives the names that stay there.
    fn leave(&self, entry: &Entry<'a>, edit: &mut Edit) -> Vec<&'a [u8]> {
        let stays = |name: &[u8]| {
            let goes_along = self.is_own(entry) && self.gives(name) && !is_localhost(name);
            !goes_along && !name.eq_ignore_ascii_case(self.name)
        };
        match entry.with_only(stays) {
            Some(text) => edit.replace(entry.line, text),
            None => edit.remove(entry.line),
        }
        entry.names().filter(|name| stays(name)).collect()
    }

    fn remove(&self) -> Option<Plan> {
        let mut edit = Edit::default();
        let staying: Vec<_> =
            self.entries().iter().flat_map(|entry| self.leave(entry, &mut edit)).collect();
        let mut step = Step::action("remove");
        if !staying.is_empty() {
            step = step.note(format!("keeping {}", shown(&staying.join(&b' '))));
        }
        Plan::new(Sign::Remove, [step], edit)
    }

    fn put(&self) -> Option<Plan> {
        let (own, aliasing): (Vec<_>, Vec<_>) =
            self.entries().into_iter().partition(|entry| self.is_own(entry));
        let main = own.iter().find(|entry| entry.address() == self.address).or(own.first());
        let mut edit = Edit::default();
        let (sign, mut steps) = match main {
            Some(old) => (Sign::Update, self.update(old, &mut edit)),
            None => {
                let ip = self.host.ip.as_deref().unwrap_or_default();
                let names = [&[self.name], self.aliases.as_deref().unwrap_or_default()].concat();
                let comment = self.host.comment.as_deref().unwrap_or_default().trim();
                edit.insert(Position::End, entry::line(ip.as_bytes(), &names, comment.as_bytes()));
                (Sign::Create, vec![Step::action("add"), Step::set("ip", ip)])
            }
        };
        for entry in own.iter().filter(|entry| main.is_some_and(|main| main.line != entry.line)) {
            self.leave(entry, &mut edit);
        }
        steps.extend(duplicates(own.len() > 1));
        // An alias at the right address stays, since `hostname -f` gives the first name of its line.
        for entry in aliasing.iter().filter(|entry| entry.address() != self.address) {
            self.leave(entry, &mut edit);
            let line = format!("{} {}", shown(entry.ip()), shown(entry.first_name()));
            steps.push(Step::set("take the name off", line));
        }
        Plan::new(sign, steps, edit)
    }

    fn update(&self, old: &Entry<'a>, edit: &mut Edit) -> Vec<Step> {
        // `::1` may be spelled in many ways, and the file's spelling stays.
        let moves = old.address() != self.address;
        let ip =
            if moves { self.host.ip.as_deref().map_or(old.ip(), str::as_bytes) } else { old.ip() };
        let is_loopback = old.address().is_some_and(|address| address.is_loopback());
        // Declared aliases replace the others, but the machine's own names must keep resolving.
        let stays = |name: &[u8]| match self.aliases {
            _ if name.eq_ignore_ascii_case(self.name) => false,
            Some(_) => !self.gives(name) && (is_localhost(name) || moves && is_loopback),
            None => moves && (is_localhost(name) || !self.gives(name)),
        };
        let (staying, old_aliases): (Vec<_>, Vec<_>) =
            old.names().skip(1).partition(|name| stays(name));
        let aliases = self.aliases.as_deref().unwrap_or(&old_aliases);
        let is_split = moves && !staying.is_empty();
        let old_comment = if is_split { b"" } else { old.comment };
        let comment = self.host.comment.as_deref().map_or(old_comment, |it| it.trim().as_bytes());
        let steps = [
            differing_bytes("ip", old.ip(), ip),
            differing_bytes("host_aliases", &old_aliases.join(&b' '), &aliases.join(&b' ')),
            self.host
                .comment
                .as_ref()
                .and_then(|_| differing_bytes("comment", old.comment, comment)),
        ];
        let mut steps: Vec<Step> = steps.into_iter().flatten().collect();
        if steps.is_empty() {
            return steps;
        }
        // At its old address the line stays whole, so that the address keeps its first name.
        let kept = if is_split { &[][..] } else { &staying };
        let new = entry::line(ip, &[&[old.first_name()], aliases, kept].concat(), comment);
        let rest = if is_split { old.with_only(stays) } else { None };
        match rest {
            None => edit.replace(old.line, new),
            Some(rest) => {
                edit.replace(old.line, rest);
                edit.insert(Position::End, new);
                let staying = staying.join(&b' ');
                steps
                    .push(Step::set("keep", format!("{} at {}", shown(&staying), shown(old.ip()))));
            }
        }
        steps
    }
}

/// These are the names that distributions give the loopback addresses.
fn is_localhost(name: &[u8]) -> bool {
    let label = name.split(|byte| *byte == b'.').next().unwrap_or_default().to_ascii_lowercase();
    matches!(
        &label[..],
        b"localhost" | b"localhost4" | b"localhost6" | b"ip6-localhost" | b"ip6-loopback"
    )
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;
    use crate::types::entries::testing::{converge, declared, seeded, used_file};

    fn edited(attributes: &str, before: &[u8]) -> Vec<u8> {
        let host = declared(attributes);
        converge(Lines::parse, before, |lines| plan(&host, "box", lines, &Context::default()))
    }

    #[test]
    fn the_other_names_of_a_line_keep_their_address() {
        for (attributes, before, after) in [
            ("ip: 192.0.2.7", "127.0.0.1 box localhost\n", "127.0.0.1 localhost\n192.0.2.7\tbox\n"),
            ("ip: 192.0.2.7", "192.0.2.1  Box www # a\n", "192.0.2.1  www # a\n192.0.2.7\tBox\n"),
            ("ip: 192.0.2.7", "192.0.2.1 box # a\r\n", "192.0.2.7\tbox\t# a\r\n"),
            ("ip: 192.0.2.7", "192.0.2.1 a box\tb\n", "192.0.2.1 a\tb\n192.0.2.7\tbox\n"),
            ("ip: 192.0.2.7", "192.0.2.1 box a\n192.0.2.7 box", "192.0.2.1 a\n192.0.2.7 box"),
            ("ip: 192.0.2.7", "192.0.2.7 box\n192.0.2.7 a box", "192.0.2.7 box\n192.0.2.7 a box"),
            ("ip: 192.0.2.7", "192.0.2.7 box.a box\n", "192.0.2.7 box.a box\n192.0.2.7\tbox\n"),
            ("ip: 192.0.2.7", "127.0.1.1 box.a box\n", "127.0.1.1 box.a box\n192.0.2.7\tbox\n"),
            ("ip: 192.0.2.7", "::1 box\n", "::1 box\n192.0.2.7\tbox\n"),
            ("ip: 192.0.2.7, host_aliases: b", "192.0.2.1 box a\n", "192.0.2.7\tbox b\n"),
            (
                "ip: 192.0.2.7, host_aliases: b",
                "127.0.1.1 box a b\n",
                "127.0.1.1 a\n192.0.2.7\tbox b\n",
            ),
            (
                "ip: 127.0.0.1, host_aliases: []",
                "127.0.0.1 box a localhost\n",
                "127.0.0.1\tbox localhost\n",
            ),
            (
                "ensure: absent",
                "127.0.0.1 box localhost\n::1 a box\n::2 box\n",
                "127.0.0.1 localhost\n::1 a\n",
            ),
            ("ensure: absent, host_aliases: a", "192.0.2.1 box a b\n", "192.0.2.1 b\n"),
            ("ensure: absent, ip: '::2'", "192.0.2.1 box\n::1 box\n", "192.0.2.1 box\n"),
        ] {
            assert_eq!(shown(&edited(attributes, before.as_bytes())), after, "{attributes}");
        }
    }

    proptest! {
        #![proptest_config(seeded())]

        #[test]
        fn the_hosts_editor_keeps_every_byte_that_is_not_its_own(
            file in used_file(
                &[b"192.0.2.1 box", b" 192.0.2.7\tBOX # caf\xe9", b"192.0.2.7  box"],
                &[b"192.0.2.1 boxes  \xe9", b"::1 box", b"#192.0.2.1 box", b"192.0.2.7 a # box", b"box"],
            ),
            attributes in "ip: 192\\.0\\.2\\.7(, host_aliases: b)?(, comment: c)?(, ensure: absent)?",
        ) {
            let is_own = |line: &[u8]| {
                let line = shown(line).to_lowercase();
                line.starts_with("192") && line.split_whitespace().nth(1) == Some("box")
            };
            let own = file.assert_kept(&edited(&attributes, &file.bytes), is_own);
            prop_assert_eq!(own.len(), usize::from(!attributes.contains("absent")));
            prop_assert!(own.iter().all(|line| line.starts_with(b"192.0.2.7")));
        }

        #[test]
        fn no_other_name_moves(
            before in "((127\\.0\\.0\\.1|192\\.0\\.2\\.[17]|::1)([ \t](box|a|b|localhost)){1,3}\n){0,4}",
            attributes in "ip: 192\\.0\\.2\\.7(, ensure: absent)?",
        ) {
            let others = |file: &str| -> Vec<(String, String)> {
                let lines = file.lines().map(|line| line.split_whitespace().collect::<Vec<_>>());
                let pairs = lines.flat_map(|words| {
                    words[1..].iter().map(|name| (words[0].into(), (*name).into())).collect::<Vec<_>>()
                });
                pairs.filter(|(ip, name)| name != "box" || ip == "::1").collect()
            };
            prop_assert_eq!(others(&shown(&edited(&attributes, before.as_bytes()))), others(&before));
        }
    }
}
