//! `ssh_authorized_key`: one line of a file that its user may also write to, so no link of theirs
//! is followed.

use std::fmt;
use std::path::PathBuf;

use cm_catalog::attribute::Account;
use cm_catalog::report::Step;
use cm_catalog::types::{Attributes, KeyOption, KeyType, ResourceType, SshAuthorizedKey};

use super::Accounts;
use crate::engine::{Applied, Change, Converge, Declared, Description, Sign};
use crate::host::{
    Body, Error, FileChange, FileState, Foresight, ManagedFile, Reader, Result, Shape, TextFile,
    Writer,
};
use crate::types::entries::{self, Edit, differing};

#[derive(Default)]
struct Entry {
    options: String,
    kind: String,
    key: String,
    comment: String,
}

impl Entry {
    fn parse(line: &str) -> Option<Self> {
        fn word(text: &str) -> (&str, &str) {
            text.trim_start().split_once([' ', '\t']).unwrap_or((text.trim_start(), ""))
        }
        let (first, rest) = KeyOption::split(line).filter(|_| !line.starts_with('#'))?;
        let (options, rest) = if KeyType::is_one(first) { ("", line) } else { (first, rest) };
        let (kind, rest) = word(rest);
        let (key, comment) = word(rest);
        let [options, kind, key, comment] = [options, kind, key, comment.trim()].map(String::from);
        (!key.is_empty()).then_some(Self { options, kind, key, comment })
    }

    /// The declared line, with the options of `old` if none are declared.
    fn declared(key: &SshAuthorizedKey, title: &str, old: Option<&Self>) -> Self {
        let options = key
            .options
            .as_ref()
            .map(|all| all.iter().map(|it| &**it).collect::<Vec<_>>().join(","));
        Self {
            options: options.or(old.map(|old| old.options.clone())).unwrap_or_default(),
            kind: KeyType::in_full(key.r#type.as_deref().unwrap_or_default()).into(),
            key: key.key.as_deref().unwrap_or_default().into(),
            comment: key.comment(title).into(),
        }
    }
}

impl fmt::Display for Entry {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Self { options, kind, key, comment } = self;
        f.write_str(format!("{options} {kind} {key} {comment}").trim_start())
    }
}

pub enum State {
    /// There is neither a file nor anything to put in one.
    Nothing,
    NoFile {
        directory: Option<Box<FileState>>,
        file: Box<FileState>,
    },
    /// With the comments of the user's other keys that are declared present.
    File {
        file: Box<TextFile>,
        claimed: Vec<String>,
    },
}

pub struct KeyChange {
    directory: Option<FileChange>,
    edit: Edit,
}

impl Change for KeyChange {
    fn describe(&self) -> Description {
        self.edit.describe()
    }
}

impl Converge for SshAuthorizedKey {
    type State = State;
    type Change = KeyChange;

    fn observe(&self, it: &Declared, host: &Reader) -> Result<State> {
        let name = self.user.as_deref().unwrap_or_default();
        let user = Accounts::of(host).user(name)?;
        let path = match (&self.target, &user) {
            (_, None) if !self.is_absent() => {
                return Err(Error::missing(format!("there is no user `{name}`: declare it")));
            }
            (Some(target), _) => PathBuf::from(&**target),
            (None, Some(user)) => user.home.join(".ssh/authorized_keys"),
            (None, None) => return Ok(State::Nothing),
        };
        if !path.is_absolute() {
            return Err(Error::new(format!("`{name}` has no home directory: give a `target`")));
        }
        let file = host.text_file(&path)?;
        if file.exists() {
            return Ok(State::File { file: file.into(), claimed: claimed(self, it, host) });
        }
        if self.is_absent() {
            return Ok(State::Nothing);
        }
        let owned = |path: &std::path::Path, shape, mode| ManagedFile {
            owner: Some(Account::Name(name.into())),
            group: user.as_ref().and_then(|user| user.gid).map(Account::Id),
            new_mode: Some(mode),
            // Other keys will join this one, so the file is not this resource's to prune.
            replace: false,
            ..ManagedFile::new(path, shape)
        };
        let line = Body::text(format!("{}\n", Entry::declared(self, it.title, None)));
        let new = owned(&file.path, Shape::File(Some(line)), 0o600);
        Ok(match path.parent().filter(|parent| parent.ends_with(".ssh")) {
            Some(parent) if !host.exists(parent)? => State::NoFile {
                directory: Some(host.inspect(owned(parent, Shape::Directory, 0o700))?.into()),
                file: host.inspect_found(new, None)?.into(),
            },
            _ => State::NoFile { directory: None, file: host.inspect(new)?.into() },
        })
    }

    fn diff(&self, it: &Declared, state: State) -> Result<Option<KeyChange>> {
        let (directory, edit) = match state {
            State::Nothing => return Ok(None),
            State::NoFile { directory, file } => {
                let added =
                    |file| Edit { file, sign: Sign::Create, steps: vec![Step::action("add")] };
                (
                    directory.map(|state| state.diff()).transpose()?.flatten(),
                    file.diff()?.map(added),
                )
            }
            State::File { file, claimed } => (None, edit(self, it.title, &file, &claimed)?),
        };
        Ok(edit.map(|edit| KeyChange { directory, edit }))
    }

    fn apply(&self, _: &Declared, change: &KeyChange, host: &mut Writer) -> Result<Applied> {
        change
            .directory
            .iter()
            .chain([&change.edit.file])
            .try_for_each(|it| host.change_file(it))?;
        Ok(Applied::Done)
    }

    fn foresee(&self, _: &Declared, change: &KeyChange, future: &mut Foresight) {
        change.directory.iter().chain([&change.edit.file]).for_each(|it| future.change_file(it));
    }

    fn paths(&self, _title: &str) -> Vec<PathBuf> {
        let home = || Some(nix::unistd::User::from_name(self.user.as_deref()?).ok()??.dir);
        let default = || Some(home()?.join(".ssh/authorized_keys"));
        self.target.as_deref().map(PathBuf::from).or_else(default).into_iter().collect()
    }
}

/// Two resources may give one key, with different options. Neither takes the other's line.
fn claimed(key: &SshAuthorizedKey, it: &Declared, host: &Reader) -> Vec<String> {
    let others = host.catalog().resources.iter().filter(|other| *other.title != *it.title);
    let comments = others.filter_map(|other| match &other.attributes {
        Attributes::SshAuthorizedKey(that) if !that.is_absent() && that.key == key.key => {
            let same_file = (&that.user, &that.target) == (&key.user, &key.target);
            same_file.then(|| that.comment(&other.title).to_owned())
        }
        _ => None,
    });
    comments.collect()
}

fn edit(
    key: &SshAuthorizedKey,
    title: &str,
    file: &TextFile,
    claimed: &[String],
) -> Result<Option<Edit>> {
    let (lines, found) = entries::find(file.bytes(), |line| {
        Entry::parse(line).filter(|entry| {
            entry.comment == key.comment(title)
                || key.key.as_deref() == Some(&entry.key) && !claimed.contains(&entry.comment)
        })
    });
    let new = Entry::declared(key, title, found.first());
    let (sign, steps) = match (found.first(), key.is_absent()) {
        (None, true) => return Ok(None),
        (Some(_), true) => (Sign::Remove, vec![Step::action("remove")]),
        (None, false) => (Sign::Create, vec![Step::action("add")]),
        (Some(old), false) => {
            let steps = [
                differing("type", &old.kind, &new.kind),
                (old.key != new.key).then(|| Step::action("key")),
                differing("options", &old.options, &new.options),
                differing("comment", &old.comment, &new.comment),
                entries::duplicates(&found),
            ];
            (Sign::Update, steps.into_iter().flatten().collect())
        }
    };
    if steps.is_empty() {
        return Ok(None);
    }
    let text = entries::splice(file.bytes(), &lines, (!key.is_absent()).then(|| new.to_string()));
    Ok(file.rewrite(text, 0o600)?.map(|file| Edit { file, sign, steps }))
}

#[cfg(test)]
mod tests {
    use super::Entry;

    #[test]
    fn a_line_is_read_as_sshd_reads_it() {
        let parts =
            |line| Entry::parse(line).map(|it| [it.options, it.kind, it.key, it.comment].join("|"));
        assert_eq!(parts("ssh-rsa  AAAA").unwrap(), "|ssh-rsa|AAAA|");
        assert_eq!(
            parts(r#"command="say \"ssh-rsa B\" c",restrict ssh-ed25519 AAAA my laptop"#).unwrap(),
            r#"command="say \"ssh-rsa B\" c",restrict|ssh-ed25519|AAAA|my laptop"#
        );
        assert_eq!(
            ["", "# ssh-rsa AAAA x", "command=\"a ssh-rsa AAAA"].map(parts),
            [None, None, None]
        );
    }
}
