//! Globs as Ruby has them: `*`, `?`, `[a-z]`, `**/` and `{a,b}`, and `\` to escape.

use cm_diagnostic::Diagnostic;

use crate::limits::{GLOB_ALTERNATIVES, GLOB_BYTES};
use crate::tree::{PathKind, Tree, path};

pub(super) const SPECIAL: [char; 8] = ['*', '?', '[', ']', '{', '}', ',', '\\'];

pub(super) fn escape(text: &str) -> String {
    let mut escaped = String::with_capacity(text.len());
    for character in text.chars() {
        if SPECIAL.contains(&character) || matches!(character, '-' | '^' | '!') {
            escaped.push('\\');
        }
        escaped.push(character);
    }
    escaped
}

/// The files that match, sorted by byte in each directory. The alternatives in braces keep their
/// written order, except after a `**/`.
pub(super) fn expand(tree: &Tree, dir: &str, pattern: &str) -> Result<Vec<String>, Diagnostic> {
    if pattern.len() > GLOB_BYTES {
        return Err(Diagnostic::error(format!("this glob is longer than {GLOB_BYTES} bytes")));
    }
    alternatives(pattern)?;
    let mut found = Vec::new();
    if !pattern.ends_with('/') {
        let dir = if pattern.starts_with('/') { "/" } else { dir };
        descend(tree, dir, &parts_of(pattern), &mut found)?;
    }
    Ok(found)
}

/// Splits at the slashes that are not inside braces.
fn parts_of(mut pattern: &str) -> Vec<&str> {
    let mut parts = Vec::new();
    let mut searched = 0;
    while let Some(slash) = pattern[searched..].find('/').map(|index| searched + index) {
        match first_group(&pattern[searched..])[..] {
            [open, .., close] if searched + open < slash => searched += close + 1,
            _ => {
                parts.push(&pattern[..slash]);
                (pattern, searched) = (&pattern[slash + 1..], 0);
            }
        }
    }
    parts.push(pattern);
    parts.retain(|part| !part.is_empty());
    parts
}

fn descend(
    tree: &Tree,
    at: &str,
    parts: &[&str],
    found: &mut Vec<String>,
) -> Result<(), Diagnostic> {
    match parts {
        [] => {
            if let PathKind::File(_) = tree.node(at)? {
                found.push(at.to_owned());
            }
        }
        ["**", "**", _, ..] => descend(tree, at, &parts[1..], found)?,
        ["**", rest @ ..] if !rest.is_empty() => {
            let mut below = Vec::new();
            descend(tree, at, rest, &mut below)?;
            for entry in tree.entries(at)?.iter() {
                if entry.is_dir && !entry.name.starts_with('.') {
                    descend(tree, &path::child(at, &entry.name), parts, &mut below)?;
                }
            }
            below.sort_by(|a, b| a.split('/').cmp(b.split('/')));
            below.dedup();
            found.append(&mut below);
        }
        [part, rest @ ..] if !first_group(part).is_empty() => {
            for choice in alternatives(part)? {
                descend(tree, at, &[&parts_of(&choice), rest].concat(), found)?;
            }
        }
        [part, rest @ ..] => {
            let atoms = atoms(part);
            if let Some(name) = atoms.iter().map(Atom::literal).collect::<Option<String>>() {
                return descend(tree, &tree.join(at, &name), rest, found);
            }
            let shows_hidden = atoms.first().and_then(Atom::literal) == Some('.');
            for entry in tree.entries(at)?.iter() {
                if (shows_hidden || !entry.name.starts_with('.')) && matches(&atoms, &entry.name) {
                    descend(tree, &path::child(at, &entry.name), rest, found)?;
                }
            }
        }
    }
    Ok(())
}

/// The patterns without braces that `pattern` stands for.
pub(super) fn alternatives(pattern: &str) -> Result<Vec<String>, Diagnostic> {
    let (mut done, mut pending) = (Vec::new(), vec![pattern.to_owned()]);
    while let Some(pattern) = pending.pop() {
        let marks = first_group(&pattern);
        let [open, .., close] = marks[..] else {
            done.push(pattern);
            continue;
        };
        let (before, after) = (&pattern[..open], &pattern[close + 1..]);
        let choices = marks.windows(2).rev().map(|pair| &pattern[pair[0] + 1..pair[1]]);
        pending.extend(choices.map(|choice| [before, choice, after].concat()));
        if done.len() + pending.len() > GLOB_ALTERNATIVES {
            return Err(Diagnostic::error(format!(
                "the braces of this glob stand for more than {GLOB_ALTERNATIVES} patterns"
            )));
        }
    }
    Ok(done)
}

/// Where the first pair of braces opens, has its own commas, and closes.
fn first_group(pattern: &str) -> Vec<usize> {
    let (mut marks, mut depth) = (Vec::new(), 0);
    let mut bytes = pattern.bytes().enumerate();
    while let Some((index, byte)) = bytes.next() {
        match (byte, depth) {
            (b'\\', _) => drop(bytes.next()),
            (b'{', 0) => (marks, depth) = (vec![index], 1),
            (b'{', _) => depth += 1,
            (b',', 1) => marks.push(index),
            (b'}', 1) => return [marks, vec![index]].concat(),
            (b'}', 2..) => depth -= 1,
            _ => {}
        }
    }
    Vec::new()
}

enum Atom {
    Literal(char),
    Star,
    /// `?` is the negation of an empty set.
    Set {
        negated: bool,
        ranges: Vec<(char, char)>,
    },
}

impl Atom {
    fn literal(&self) -> Option<char> {
        if let Self::Literal(character) = self { Some(*character) } else { None }
    }

    fn accepts(&self, found: char) -> bool {
        match self {
            Self::Literal(character) => *character == found,
            Self::Star => true,
            Self::Set { negated, ranges } => {
                ranges.iter().any(|(from, to)| (*from..=*to).contains(&found)) != *negated
            }
        }
    }
}

type Chars<'a> = std::iter::Peekable<std::str::Chars<'a>>;

fn atoms(part: &str) -> Vec<Atom> {
    let mut chars = part.chars().peekable();
    let mut atoms = Vec::new();
    while let Some(character) = chars.next() {
        atoms.push(match character {
            '*' => Atom::Star,
            '?' => Atom::Set { negated: true, ranges: Vec::new() },
            // A set that is never closed matches nothing.
            '[' => set(&mut chars).unwrap_or(Atom::Set { negated: false, ranges: Vec::new() }),
            '\\' => Atom::Literal(chars.next().unwrap_or('\\')),
            _ => Atom::Literal(character),
        });
    }
    atoms
}

fn set(chars: &mut Chars) -> Option<Atom> {
    fn member(chars: &mut Chars) -> Option<char> {
        chars.next_if_eq(&'\\');
        chars.next()
    }
    let negated = chars.next_if(|first| matches!(first, '!' | '^')).is_some();
    let mut ranges = Vec::new();
    while chars.next_if_eq(&']').is_none() {
        let from = member(chars)?;
        let mut ahead = chars.clone();
        let is_range = ahead.next() == Some('-') && ahead.next() != Some(']');
        let to = if is_range { chars.next().and_then(|_| member(chars))? } else { from };
        ranges.push((from, to));
    }
    Some(Atom::Set { negated, ranges })
}

/// Goes back only to the last star, so the time is at most the product of the two lengths.
fn matches(mut atoms: &[Atom], name: &str) -> bool {
    let mut chars = name.chars();
    let mut last_star = None;
    loop {
        if let [Atom::Star, rest @ ..] = atoms {
            atoms = rest;
            last_star = Some((rest, chars.clone()));
            continue;
        }
        match (atoms.split_first(), chars.next(), &mut last_star) {
            (None, None, _) => return true,
            (Some((atom, rest)), Some(found), _) if atom.accepts(found) => atoms = rest,
            (_, Some(_), Some((after_star, from))) => {
                from.next();
                (atoms, chars) = (after_star, from.clone());
            }
            _ => return false,
        }
    }
}
