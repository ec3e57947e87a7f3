//! The arguments that each type can be made from, for `new` and for `Init`.

use std::sync::{Arc, OnceLock};

use cm_diagnostic::Diagnostic;
use cm_value::Value;

use super::matches::{Trail, all, any};
use super::{InitType, Size, TupleType, Type};

/// The forms of one constructor, each as the parameters of a `Tuple`. The names that are not built
/// in come from [`part`].
fn written_forms(target: &Type) -> Option<(usize, &'static [&'static str])> {
    Some(match target {
        Type::Integer(_) => (
            0,
            &[
                "IntegerSource, Radix, Boolean, 1, 3",
                "Struct[{from => IntegerSource, Optional[radix] => Radix, \
                 Optional[abs] => Boolean}]",
            ],
        ),
        Type::Float(_) | Type::Numeric => (
            1,
            &[
                "FloatSource, Boolean, 1, 2",
                "Struct[{from => FloatSource, Optional[abs] => Boolean}]",
            ],
        ),
        Type::Boolean(_) => {
            (2, &["Variant[Numeric, Boolean, Enum['true', 'false', 'yes', 'no', 'y', 'n', true]]"])
        }
        Type::String(_) | Type::Literal(_) => {
            (3, &["Any, Variant[Default, String[1], Hash[Type, Variant[String, Layout]]], 1, 2"])
        }
        Type::Array(_) | Type::Tuple(_) => (
            4,
            &["Variant[Array, Hash, Binary, Iterable], Boolean[false], 1, 2", "Any, Boolean[true]"],
        ),
        Type::Hash(_) | Type::Struct(_) => {
            (5, &["Any", "Array[Tuple[Array, Any], 1], Enum[tree, hash_tree]"])
        }
        Type::Binary => (
            6,
            &[
                "String, Encoding, 1, 2",
                "Bytes",
                "Variant[Struct[{value => String, format => Optional[Encoding]}], \
                 Struct[{value => Bytes}]]",
            ],
        ),
        Type::Regexp(_) => (7, &["String, Boolean, 1, 2"]),
        Type::Type(_) => (8, &["String[1]"]),
        Type::Sensitive(_) => (9, &["Any"]),
        Type::Deferred => (
            10,
            &[
                "FunctionName, Optional[Array], 1, 2",
                "Struct[{name => FunctionName, arguments => Optional[Array]}]",
            ],
        ),
        Type::Error(_) => (
            11,
            &[
                "String[1], Word, Details, Word, 1, 4",
                "Struct[{msg => String[1], kind => Word, details => Details, issue_code => Word}]",
            ],
        ),
        Type::Timespan(_) => (
            12,
            &[
                "Numeric",
                "String[1], Formats, 1, 2",
                "Integer, 4, 7",
                "Struct[{string => String[1], Optional[format] => Formats}]",
                "Struct[{Optional[negative] => Boolean, Optional[days] => Integer, \
                 Optional[hours] => Integer, Optional[minutes] => Integer, \
                 Optional[seconds] => Integer, Optional[milliseconds] => Integer, \
                 Optional[microseconds] => Integer, Optional[nanoseconds] => Integer}]",
            ],
        ),
        Type::Timestamp(_) => (
            13,
            &[
                "Numeric, 0, 1",
                "String[1], Formats, String[1], 1, 3",
                "Struct[{string => String[1], Optional[format] => Formats, \
                 Optional[timezone] => String[1]}]",
            ],
        ),
        Type::SemVer(_) => (
            14,
            &[
                r"Pattern[/\A\d+\.\d+\.\d+([-+][-+.0-9A-Za-z]+)?\Z/]",
                "Integer[0], Integer[0], Integer[0], Label, Label, 3, 5",
                "Struct[{major => Integer[0], minor => Integer[0], patch => Integer[0], \
                 Optional[prerelease] => Label, Optional[build] => Label}]",
            ],
        ),
        Type::SemVerRange => (
            15,
            &[
                "String[1]",
                "End, End, Boolean, 2, 3",
                "Struct[{min => End, Optional[max] => End, Optional[exclude_max] => Boolean}]",
            ],
        ),
        Type::Uri(_) => (
            16,
            &[
                "String[1]",
                "Struct[{Optional[scheme] => String[1], Optional[userinfo] => String[1], \
                 Optional[host] => String[1], Optional[port] => Integer[0], \
                 Optional[path] => String[1], Optional[query] => String[1], \
                 Optional[fragment] => String[1], Optional[opaque] => String[1]}]",
            ],
        ),
        _ => return None,
    })
}

/// How many constructors [`written_forms`] numbers.
const CONSTRUCTORS: usize = 17;

fn part(name: &str) -> Result<Type, Diagnostic> {
    let written = match name {
        "Number" => "Variant[Numeric, Boolean, Timespan, Timestamp]",
        "IntegerSource" => r"Variant[Number, Pattern[/\A[+-]?\s*(\d+|0[xX]\h+|0[bB][01]+)\z/]]",
        "FloatSource" => {
            r"Variant[Number, Pattern[/\A[+-]?\s*(0|[1-9]\d*)(\.\d+)?([eE]-?\d+)?\z/,
                /\A[+-]?\s*(0[0-7]+|0[xX]\h+|0[bB][01]+)\z/]]"
        }
        "Radix" => {
            "Variant[Default, Integer[2, 2], Integer[8, 8], Integer[10, 10], Integer[16, 16]]"
        }
        "Layout" => {
            "Struct[{Optional[format] => String, Optional[separator] => String, \
             Optional[separator2] => String, Optional[string_formats] => Hash[Type, String]}]"
        }
        "Encoding" => "Enum['%b', '%u', '%B', '%s', '%r']",
        "Bytes" => "Array[Integer[0, 255]]",
        "FunctionName" => r"Pattern[/\A[$]?[a-z][a-z0-9_]*(::[a-z][a-z0-9_]*)*\z/]",
        "Word" => "Optional[String[1]]",
        "Details" => "Optional[Hash[String[1], Data]]",
        "Formats" => "Variant[String[2], Array[String[2], 1]]",
        "Label" => r"Pattern[/\A[-0-9A-Za-z]+(\.[-0-9A-Za-z]+)*\z/]",
        "End" => "Variant[Default, SemVer]",
        _ => return Err(Diagnostic::error(format!("there is no type `{name}`"))),
    };
    Type::parse(written, &part)
}

impl Type {
    /// The lists of arguments that `new` takes for this type, which is no alias.
    pub(crate) fn constructor_forms(&self) -> Result<&'static [Arc<TupleType>], Diagnostic> {
        static PARSED: [OnceLock<Vec<Arc<TupleType>>>; CONSTRUCTORS] =
            [const { OnceLock::new() }; CONSTRUCTORS];
        let found =
            written_forms(self).and_then(|(index, forms)| Some((PARSED.get(index)?, forms)));
        let Some((parsed, written)) = found else {
            return Err(Diagnostic::error(format!(
                "a `{}` cannot be made with `new`",
                self.name()
            )));
        };
        if let Some(forms) = parsed.get() {
            return Ok(forms);
        }
        let mut forms = Vec::new();
        for form in written {
            if let Self::Tuple(tuple) = Self::parse(&format!("Tuple[{form}]"), &part)? {
                forms.push(tuple);
            }
        }
        Ok(parsed.get_or_init(|| forms))
    }
}

impl InitType {
    /// The type of all that the target can be made from.
    pub(super) fn sources(&self) -> Result<Type, Diagnostic> {
        let mut sources = vec![self.target.clone()];
        for form in self.target.resolved().constructor_forms()? {
            let mut further = self.arguments.iter().enumerate();
            if form.allowed_size().contains(1 + self.arguments.len())
                && all(&mut further, |(index, given)| form.item(index + 1).matches(given))?
            {
                sources.push(form.item(0).clone());
            }
            if self.arguments.is_empty() && form.allowed_size() != Size::exactly(1) {
                sources.push(Type::Tuple(form.clone()));
            }
        }
        if sources.len() == 1 {
            let name = self.target.name();
            return Err(Diagnostic::error(format!("the arguments of `Init` do not fit `{name}`")));
        }
        Ok(Type::variant(sources))
    }

    pub(super) fn matches_at(&self, value: &Value, trail: Trail) -> Result<bool, Diagnostic> {
        self.sources()?.matches_at(value, trail)
    }

    /// Whether a list is the constructor's one argument, and not the list of its arguments.
    pub(crate) fn takes_whole(&self, list: &Value) -> Result<bool, Diagnostic> {
        let forms = self.target.resolved().constructor_forms()?;
        let single = forms.iter().filter(|form| form.allowed_size() == Size::exactly(1));
        any(single.map(|form| form.item(0)).chain([&self.target]), |source| source.matches(list))
    }
}
