//! Decides how an `authorized_keys` file has to change for one key. Nothing here touches the host.
//!
//! Invariant: a comment alone never makes a line the resource's own, unless the resource is to
//! remove keys and names none, or has `by_comment`. Without that, another key is replaced only if the
//! resource itself declared it.

use std::collections::{HashMap, HashSet};
use std::rc::Rc;

use cm_catalog::report::Step;
use cm_catalog::types::{KeyType, ResourceType, SshAuthorizedKey};

use super::entry::{By, Entry, digest};
use crate::change::Sign;
use crate::host::shared::{Edit, Key, LineId, Lines, Position};
use crate::state::Earlier;
use crate::types::entries::{Plan, differing_bytes, duplicates};

type Found<'a> = Vec<(LineId, Entry<'a>)>;

/// The keys that resources declare present in one file. Several may give one key, with different
/// options, and none takes another's line.
#[derive(Default)]
pub struct DeclaredKeys {
    /// How many resources declare each pair of a key and a comment.
    lines: HashMap<Key, usize>,
    /// The title of the first resource that declares each key.
    first: HashMap<Key, String>,
    /// Each declared key with its comment and options.
    grants: HashSet<Key>,
}

impl DeclaredKeys {
    pub fn add(&mut self, declared: &SshAuthorizedKey, title: &str) {
        let options = options_of(declared).unwrap_or_default();
        let entry = new_entry(declared, title, &options);
        self.grants.insert(Key::of((entry.key, entry.comment, entry.options)));
        *self.lines.entry(Key::of((entry.key, entry.comment))).or_default() += 1;
        self.first.entry(Key::of(entry.key)).or_insert_with(|| title.to_owned());
    }

    pub fn has_key(&self, key: &[u8]) -> bool {
        self.first.contains_key(&Key::of(key))
    }

    fn count(&self, entry: &Entry) -> usize {
        self.lines.get(&Key::of((entry.key, entry.comment))).copied().unwrap_or(0)
    }
}

/// What is known, beyond the file, about which resource a line belongs to.
pub struct Context {
    pub claims: Rc<DeclaredKeys>,
    /// What [`own_keys`] gave in the last run.
    pub earlier: Earlier,
}

fn options_of(declared: &SshAuthorizedKey) -> Option<Vec<u8>> {
    let all = declared.options.as_ref()?;
    Some(all.iter().map(|option| option.as_bytes()).collect::<Vec<_>>().join(&b','))
}

fn new_entry<'a>(declared: &'a SshAuthorizedKey, title: &'a str, options: &'a [u8]) -> Entry<'a> {
    Entry {
        options,
        kind: KeyType::in_full(declared.r#type.as_deref().unwrap_or_default()).as_bytes(),
        key: declared.key.as_deref().unwrap_or_default().as_bytes(),
        comment: declared.comment(title).as_bytes(),
    }
}

/// The digests of the declared key and comment, and of those that it is yet to replace.
pub fn own_keys(
    declared: &SshAuthorizedKey,
    title: &str,
    lines: &Lines,
    context: &Context,
) -> Vec<String> {
    let new = new_entry(declared, title, b"");
    let replaced = replaced(&new, lines, context);
    let own = replaced.iter().map(|(_, old)| old).chain([&new]);
    own.flat_map(|it| [digest(it.key), digest(it.comment)]).collect()
}

/// The lines of a key that the resource has declared. Its comment may have changed with the key.
fn earlier_lines<'a>(key: &str, comment: &[u8], lines: &'a Lines, earlier: &[String]) -> Found<'a> {
    let mut found = By::KeyAndComment(key, comment).find(lines);
    if found.is_empty() {
        found = By::Key(key).find(lines);
        found.retain(|(_, old)| earlier.contains(&digest(old.comment)));
    }
    found
}

/// The lines with a key that the resource declared before it declared `new`.
fn replaced<'a>(new: &Entry, lines: &'a Lines, context: &Context) -> Found<'a> {
    let mut found: Found = match &context.earlier {
        Earlier::Values(keys) => {
            let own = digest(new.key);
            let others = keys.iter().filter(|key| **key != own);
            others.flat_map(|key| earlier_lines(key, new.comment, lines, keys)).collect()
        }
        // The version that kept no note left just one line with the comment, which was its own.
        Earlier::Unknown if By::Comment(new.comment).count(lines) == 1 => {
            By::Comment(new.comment).find(lines)
        }
        Earlier::Unknown => Vec::new(),
    };
    found.retain(|(_, old)| old.key != new.key && context.claims.count(old) == 0);
    found.sort_by_key(|(line, _)| *line);
    found.dedup();
    found
}

pub fn plan(
    declared: &SshAuthorizedKey,
    title: &str,
    lines: &Lines,
    context: &Context,
) -> Option<Plan> {
    if declared.is_absent() {
        return remove(&new_entry(declared, title, b""), lines, context);
    }
    let options = options_of(declared);
    let new = new_entry(declared, title, options.as_deref().unwrap_or_default());
    let found = if declared.by_comment == Some(true) {
        Vec::from_iter(By::Comment(new.comment).find(lines).into_iter().max_by_key(|(at, _)| *at))
    } else {
        candidates(&new, title, lines, context)
    };
    let mut edit = Edit::default();

    // A grant for other logins is only taken over where the options are not declared.
    let is_same_grant = |old: &Entry| {
        let conditions = old.conditions();
        old.comment == new.comment || conditions.is_empty() || conditions == new.conditions()
    };
    let best = found.iter().find(|(_, old)| *old == new);
    let best =
        best.or_else(|| found.iter().find(|(_, old)| is_same_grant(old) || old.key != new.key));
    let best = if options.is_none() { best.or(found.first()) } else { best };
    let Some(&(line, old)) = best else {
        edit.insert(Position::End, new.to_line());
        let mut step = Step::action("add");
        if By::Comment(new.comment).count(lines) > 0 {
            step = step.note("keeping another key with this comment");
        }
        return Plan::new(Sign::Create, [step], edit);
    };
    let new = Entry { options: options.as_deref().unwrap_or(old.options), ..new };
    if old != new {
        edit.replace(line, new.to_line());
    }
    let is_surplus = |other: &Entry| {
        other.key != new.key
            || other.conditions() == new.conditions()
            // Without conditions, a copy would let in the very logins that the declared ones keep out.
            || options.is_some() && other.conditions().is_empty()
    };
    let surplus: Vec<_> =
        found.iter().filter(|(at, other)| *at != line && is_surplus(other)).collect();
    surplus.iter().for_each(|(line, _)| edit.remove(*line));
    let has_old_key = surplus.iter().any(|(_, it)| it.key != new.key);
    let steps = [
        differing_bytes("type", old.kind, new.kind),
        if old.key == new.key { None } else { Some(Step::action("key")) },
        differing_bytes("options", old.options, new.options),
        differing_bytes("comment", old.comment, new.comment),
        if has_old_key { Some(Step::action("remove its old key")) } else { None },
        duplicates(surplus.iter().any(|(_, it)| it.key == new.key)),
    ];
    Plan::new(Sign::Update, steps.into_iter().flatten(), edit)
}

/// The lines that may be the resource's, with the likeliest first.
fn candidates<'a>(new: &Entry, title: &str, lines: &'a Lines, context: &Context) -> Found<'a> {
    let (key, claims) = (digest(new.key), &context.claims);
    let mut found = By::KeyAndComment(&key, new.comment).find(lines);
    if claims.count(new) > 1 {
        // Options that no resource with this key declares are the old options of one of those
        // resources.
        let is_stale = |old: &Entry| {
            !new.options.is_empty()
                && !claims.grants.contains(&Key::of((old.key, old.comment, old.options)))
        };
        found.retain(|(_, old)| old.options == new.options || is_stale(old));
    }
    found.extend(replaced(new, lines, context));
    // Only the first resource with this key handles the key's lines that no resource declares.
    if claims.first.get(&Key::of(new.key)).is_none_or(|first| first == title) {
        let is_stray = |old: &Entry| old.comment != new.comment && claims.count(old) == 0;
        found.extend(By::Key(&key).find(lines).into_iter().filter(|(_, old)| is_stray(old)));
    }
    found
}

fn remove(unwanted: &Entry, lines: &Lines, context: &Context) -> Option<Plan> {
    let mut found = if unwanted.key.is_empty() {
        let mut found = By::Comment(unwanted.comment).find(lines);
        found.retain(|(_, old)| unwanted.kind.is_empty() || old.kind == unwanted.kind);
        found
    } else {
        By::Key(&digest(unwanted.key)).find(lines)
    };
    // A key that the resource has put there goes too, but only by the record and not by a guess.
    if matches!(context.earlier, Earlier::Values(_)) {
        found.extend(replaced(unwanted, lines, context));
    }
    found.retain(|(_, old)| context.claims.count(old) == 0);
    found.sort_by_key(|(line, _)| *line);
    found.dedup();
    let mut edit = Edit::default();
    found.iter().for_each(|(line, _)| edit.remove(*line));
    let mut step = Step::action("remove");
    if found.len() > 1 {
        step = step.note(format!("{} lines", found.len()));
    }
    Plan::new(Sign::Remove, [step], edit)
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;
    use crate::types::entries::shown;
    use crate::types::entries::testing::{converge, declared, seeded, used_file};

    const KEY: &str = "type: rsa, key: AAAA1";

    fn edited(attributes: &str, earlier: Earlier, before: &[u8]) -> Vec<u8> {
        let (key, context) = (declared(attributes), Context { claims: Rc::default(), earlier });
        converge(Lines::parse, before, |lines| plan(&key, "app", lines, &context))
    }

    #[test]
    fn a_key_is_known_by_itself_and_not_by_its_comment() {
        let restricted = format!(r#"{KEY}, options: 'from="a"'"#);
        for (attributes, before, after) in [
            (KEY, "ssh-rsa AAAA2 app\n", "ssh-rsa AAAA2 app\nssh-rsa AAAA1 app\n"),
            (KEY, "ssh-rsa AAAA2 app\nssh-rsa  AAAA1 app", "ssh-rsa AAAA2 app\nssh-rsa  AAAA1 app"),
            (KEY, "no-pty ssh-rsa AAAA1 old\n", "no-pty ssh-rsa AAAA1 app\n"),
            (
                KEY,
                "from=\"a\" ssh-rsa AAAA1 app\nfrom=\"b\" ssh-rsa AAAA1 app\n",
                "from=\"a\" ssh-rsa AAAA1 app\nfrom=\"b\" ssh-rsa AAAA1 app\n",
            ),
            (
                &restricted,
                "from=\"b\" ssh-rsa AAAA1 b\n",
                "from=\"b\" ssh-rsa AAAA1 b\nfrom=\"a\" ssh-rsa AAAA1 app\n",
            ),
            (
                KEY,
                "expiry-time=\"20200101\" ssh-rsa AAAA1 app\nssh-rsa AAAA1 app\n",
                "expiry-time=\"20200101\" ssh-rsa AAAA1 app\nssh-rsa AAAA1 app\n",
            ),
            (
                &restricted,
                "from=\"b\" ssh-rsa AAAA1 app\nfrom=\"a\" ssh-rsa AAAA1 app\n",
                "from=\"b\" ssh-rsa AAAA1 app\nfrom=\"a\" ssh-rsa AAAA1 app\n",
            ),
            (&restricted, "ssh-rsa AAAA1 copy\n", "from=\"a\" ssh-rsa AAAA1 app\n"),
            (
                &restricted,
                "ssh-rsa AAAA1 copy\nssh-rsa AAAA1 app\n",
                "from=\"a\" ssh-rsa AAAA1 app\n",
            ),
            (
                "ensure: absent, key: AAAA1",
                "ssh-rsa AAAA1 a\nssh-rsa AAAA2 app\n",
                "ssh-rsa AAAA2 app\n",
            ),
            (
                "ensure: absent, type: rsa",
                "ssh-rsa AAAA1 app\nssh-dss AAAA2 app\n",
                "ssh-dss AAAA2 app\n",
            ),
            (
                "ensure: absent",
                "ssh-rsa AAAA1 app\nssh-dss AAAA2 app\nssh-rsa AAAA3 b\n",
                "ssh-rsa AAAA3 b\n",
            ),
        ] {
            let edited = edited(attributes, Earlier::Values(Vec::new()), before.as_bytes());
            assert_eq!(shown(&edited), after, "{attributes}");
        }
    }

    #[test]
    fn a_new_key_replaces_the_one_that_was_declared_before() {
        let before = b"ssh-rsa AAAA2 app\nno-pty ssh-dss AAAA3 app\n";
        let after = edited(KEY, Earlier::Values(vec![digest(b"AAAA3")]), before);
        assert_eq!(shown(&after), "ssh-rsa AAAA2 app\nno-pty ssh-rsa AAAA1 app\n");
        let after = edited(KEY, Earlier::Unknown, b"ssh-dss AAAA3 app\n");
        assert_eq!(shown(&after), "ssh-rsa AAAA1 app\n");

        let earlier = || Earlier::Values(vec![digest(b"AAAA3"), digest(b"app")]);
        let theirs = "command=\"backup\" ssh-dss AAAA3 backup\nssh-rsa AAAA1 app\n";
        assert_eq!(shown(&edited(KEY, earlier(), theirs.as_bytes())), theirs);
        let after = edited(&format!("{KEY}, comment: new"), earlier(), before);
        assert_eq!(shown(&after), "ssh-rsa AAAA2 app\nno-pty ssh-rsa AAAA1 new\n");
        let after = edited(&format!("{KEY}, ensure: absent"), earlier(), before);
        assert_eq!(shown(&after), "ssh-rsa AAAA2 app\n");
    }

    #[test]
    fn new_options_replace_the_old_ones_where_two_resources_share_a_key() {
        let from =
            |host: &str| declared(&format!(r#"{KEY}, comment: app, options: 'from="{host}"'"#));
        let (tightened, other, mut claims) = (from("a"), from("b"), DeclaredKeys::default());
        claims.add(&tightened, "one");
        claims.add(&other, "two");
        let context = Context { claims: claims.into(), earlier: Earlier::Values(Vec::new()) };
        let file = |first: &str| {
            format!("from=\"{first}\" ssh-rsa AAAA1 app\nfrom=\"b\" ssh-rsa AAAA1 app\n")
        };
        let edit = |lines: &Lines| plan(&tightened, "one", lines, &context);
        assert_eq!(shown(&converge(Lines::parse, file("*").as_bytes(), edit)), file("a"));
    }

    proptest! {
        #![proptest_config(seeded())]

        #[test]
        fn the_keys_editor_keeps_every_byte_that_is_not_its_own(
            file in used_file(
                &[b"ssh-rsa AAAA1 app", b" command=\"caf\xe9 x\"\tssh-rsa  AAAA1 \xe9", b"ssh-rsa AAAA1"],
                &[b"ssh-rsa AAAA2 app", b"ssh-dss  AAAA3 \xe9", b"#ssh-rsa AAAA1 app", b"command=\"open"],
            ),
            rest in "(, options: restrict)?(, ensure: absent)?",
        ) {
            let after = edited(&format!("{KEY}{rest}"), Earlier::Values(Vec::new()), &file.bytes);
            let is_own = |line: &[u8]| !line.starts_with(b"#") && shown(line).contains("AAAA1");
            let own = file.assert_kept(&after, is_own);
            prop_assert_eq!(own.len(), usize::from(!rest.contains("absent")));
            prop_assert!(own.iter().all(|line| line.ends_with(b"AAAA1 app")));
        }
    }
}
