//! The formats that `String(value, format)` takes, and which of them applies to a value.

use std::sync::{Arc, LazyLock};

use cm_diagnostic::Diagnostic;
use cm_value::{Kind, Map, Value};

use crate::object::Object;
use crate::types::{Bounds, Type};

const BRACKETS: [(char, [&str; 2]); 5] =
    [('[', ["[", "]"]), ('{', ["{", "}"]), ('(', ["(", ")"]), ('<', ["<", ">"]), ('|', ["|", "|"])];

/// How Puppet's `String(value, format)` writes a value: a format such as `%#10x`, and the options for
/// a list or a hash.
#[derive(Clone, Default)]
pub(super) struct Format {
    flags: String,
    pub width: Option<usize>,
    pub precision: Option<usize>,
    pub letter: char,
    pub separator: Option<String>,
    /// What stands between a key and its value.
    pub arrow: Option<String>,
    /// The formats for members that are no lists or hashes.
    pub members: Option<Arc<Formats>>,
}

impl Format {
    pub fn plain(letter: char) -> Self {
        Self { letter, ..Self::default() }
    }

    fn parse(written: &str) -> Result<Self, Diagnostic> {
        Self::read(written).ok_or_else(|| {
            Diagnostic::error(
                "a format of `String` must look like `%[flags][width][.precision]letter`",
            )
            .hint("`sprintf` takes a format with other text in it")
        })
    }

    fn read(written: &str) -> Option<Self> {
        let mut rest = written.strip_prefix('%')?.chars();
        let letter = rest.next_back().filter(char::is_ascii_alphabetic)?;
        let numbers = rest.as_str().trim_start_matches(|flag| " [{(<|+#0-".contains(flag));
        let flags = rest.as_str().strip_suffix(numbers)?;
        let number = |digits: &str| digits.parse().ok().filter(|_| !digits.starts_with('+'));
        let (width, precision) = match numbers.split_once('.') {
            Some((width, precision)) => (width, Some(number(precision)?)),
            None => (numbers, None),
        };
        let width = if width.is_empty() { None } else { Some(number(width)?) };
        let is_repeated = flags.chars().any(|flag| flags.matches(flag).nth(1).is_some());
        if is_repeated || BRACKETS.iter().filter(|(flag, _)| flags.contains(*flag)).count() > 1 {
            return None;
        }
        Some(Self { flags: flags.to_owned(), width, precision, ..Self::plain(letter) })
    }

    fn of(value: &Value) -> Result<Self, Diagnostic> {
        if let Some(written) = value.as_str() {
            return Self::parse(written);
        }
        let text = |key| value.get(key).and_then(Value::as_str);
        let members = value.get("string_formats").and_then(Value::as_hash).map(Formats::listed);
        Ok(Self {
            separator: text("separator").map(str::to_owned),
            arrow: text("separator2").map(str::to_owned),
            members: members.transpose()?.map(Arc::new),
            ..Self::parse(text("format").unwrap_or_default())?
        })
    }

    /// The format has the flag `#`, which quotes a string or indents a list.
    pub fn is_alternative(&self) -> bool {
        self.flags.contains('#')
    }

    pub fn is_bare(&self) -> bool {
        self.flags.is_empty() && self.width.is_none() && self.precision.is_none()
    }

    pub fn brackets(&self) -> Option<[&'static str; 2]> {
        let given = BRACKETS.iter().find(|(flag, _)| self.flags.contains(*flag));
        given.map(|(_, pair)| *pair).or(if self.flags.contains(' ') {
            Some(["", ""])
        } else {
            None
        })
    }

    /// The format for `sprintf`, with another letter.
    pub fn with_letter(&self, letter: char) -> String {
        self.with_flags(&self.flags, letter)
    }

    /// The format for `sprintf` that only pads or cuts a string.
    pub fn for_padding(&self) -> String {
        self.with_flags(if self.flags.contains('-') { "-" } else { "" }, 's')
    }

    fn with_flags(&self, flags: &str, letter: char) -> String {
        let width = self.width.map(|width| width.to_string()).unwrap_or_default();
        let precision = self.precision.map(|digits| format!(".{digits}")).unwrap_or_default();
        format!("%{flags}{width}{precision}{letter}")
    }
}

/// Formats by the type of value that each is for.
#[derive(Clone)]
pub(super) struct Formats {
    entries: Vec<(Type, Format)>,
    /// The narrowest type that fits wins, and not the first.
    is_ranked: bool,
}

pub(super) static OF_MEMBERS: LazyLock<Formats> =
    LazyLock::new(|| Formats { entries: vec![(Type::Any, Format::plain('p'))], is_ranked: false });

pub(super) static DEFAULTS: LazyLock<Formats> = LazyLock::new(|| {
    let container =
        |letter| Format { members: Some(Arc::new(OF_MEMBERS.clone())), ..Format::plain(letter) };
    let entries = vec![
        (Type::Object, Format::plain('p')),
        (Type::Float(Bounds::OPEN), Format::plain('f')),
        (Type::Numeric, Format::plain('d')),
        (Type::array(Type::Any, None), container('a')),
        (Type::hash(Type::Any, Type::Any, None), container('h')),
        (Type::Binary, Format::plain('B')),
        (Type::Any, Format::plain('s')),
    ];
    Formats { entries, is_ranked: false }
});

impl Formats {
    /// The defaults, overridden by `given`: one format for `value`, or a hash of them by type.
    pub fn for_value(value: &Value, given: &Value) -> Result<Self, Diagnostic> {
        let own = match (given.kind(), value.kind()) {
            (Kind::Hash(map), _) => return DEFAULTS.overridden(Self::listed(map)?),
            _ if Object::is_default(given) => return Ok(DEFAULTS.clone()),
            (_, Kind::Array(_)) => Type::array(Type::Any, None),
            (_, Kind::Hash(_)) => Type::hash(Type::Any, Type::Any, None),
            _ => {
                let mut formats = DEFAULTS.clone();
                formats.entries.insert(0, (Type::infer(value), Format::of(given)?));
                return Ok(formats);
            }
        };
        DEFAULTS.overridden(Self { entries: vec![(own, Format::of(given)?)], is_ranked: false })
    }

    fn listed(map: &Map) -> Result<Self, Diagnostic> {
        let entries = map.iter().filter_map(|(key, format)| Some((Type::of(key)?, format)));
        let entries = entries.map(|(own, format)| Ok((own.clone(), Format::of(format)?)));
        Ok(Self { entries: entries.collect::<Result<_, Diagnostic>>()?, is_ranked: false })
    }

    fn overridden(&self, mut higher: Self) -> Result<Self, Diagnostic> {
        let mut kept = Vec::new();
        for (own, format) in &self.entries {
            let mut wider = higher.entries.iter().filter(|(other, _)| other != own);
            if crate::types::any(&mut wider, |(other, _)| other.checked_includes(own))? {
                continue;
            }
            let Some((_, given)) = higher.entries.iter_mut().find(|(other, _)| other == own) else {
                kept.push((own.clone(), format.clone()));
                continue;
            };
            if let (Some(lower), Some(members)) = (&format.members, &mut given.members) {
                *members = Arc::new(lower.overridden((**members).clone())?);
            }
        }
        kept.append(&mut higher.entries);
        Ok(Self { entries: kept, is_ranked: true })
    }

    pub fn find(&self, value: &Value) -> Result<Option<&Format>, Diagnostic> {
        let mut best: Option<&(Type, Format)> = None;
        for entry in &self.entries {
            if entry.0.matches(value)? && best.is_none_or(|best| goes_before(&entry.0, &best.0)) {
                best = Some(entry);
                if !self.is_ranked {
                    break;
                }
            }
        }
        Ok(best.map(|(_, format)| format))
    }
}

fn goes_before(own: &Type, other: &Type) -> bool {
    let rank = |ranked: &Type| match ranked {
        Type::Struct(_) => Some(0),
        Type::Hash(_) => Some(1),
        Type::Tuple(_) => Some(2),
        Type::Array(_) => Some(3),
        Type::Pattern(_) => Some(4),
        Type::Enum(_) => Some(5),
        Type::String(_) | Type::Literal(_) => Some(6),
        _ => None,
    };
    match (other.includes(own), own.includes(other), rank(own).zip(rank(other))) {
        (true, false, _) => true,
        (false, true, _) => false,
        (.., Some((own, other))) => own < other,
        _ => own.to_string() < other.to_string(),
    }
}
