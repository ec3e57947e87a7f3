//! The language of the module puppetdbquery, such as `Class[Apache] and os.family=Debian`.

use cm_catalog::capitalised;
use cm_diagnostic::Diagnostic;
use serde_json::{Value as Json, json};

use super::{Scanner, comparison, is_in_word, list};
use crate::Result;

const OPERATORS: [&str; 8] = ["!=", "!~", "<=", ">=", "=", "~", "<", ">"];

/// What a condition picks.
#[derive(Clone, Copy, PartialEq)]
pub enum Subject {
    /// Nodes, by their facts and by the resources that they have.
    Nodes,
    Resources,
    /// The condition stands in the braces of a resource, and names its parameters.
    Parameters,
    /// The condition stands after `#node` or its like, and names that entity's fields.
    Fields,
}

/// One part of a dotted name, or a title.
enum Name {
    Plain(Json),
    Pattern(String),
}

/// An empty text gives null, which picks all.
pub fn condition(text: &str, subject: Subject) -> Result<Json> {
    if text.trim().is_empty() {
        Ok(Json::Null)
    } else {
        Scanner::whole(text, |it| expression(it, subject))
    }
}

fn expression(scanner: &mut Scanner, subject: Subject) -> Result<Json> {
    scanner.joined("or", |it| it.joined("and", |it| it.nested(|it| operand(it, subject))))
}

fn operand(scanner: &mut Scanner, subject: Subject) -> Result<Json> {
    if scanner.takes("not") {
        return Ok(list(["not".into(), scanner.nested(|it| operand(it, subject))?]));
    }
    if scanner.sees("(") {
        return enclosed(scanner, ["(", ")"], subject);
    }
    if scanner.takes("#") {
        let entity = format!("{}s", scanner.take_while(is_in_word));
        let inner = if scanner.takes(".") {
            scanner.nested(|it| operand(it, Subject::Fields))?
        } else {
            enclosed(scanner, ["{", "}"], Subject::Fields)?
        };
        return Ok(of_nodes_with(&entity, inner, subject));
    }
    let is_exported = scanner.takes("@@");
    let mut path = vec![name(scanner)?];
    if is_exported || scanner.sees("[") {
        return resource(scanner, &path[0].pattern(), is_exported, subject);
    }
    while scanner.takes(".") {
        path.push(name(scanner)?);
    }
    let Some(operator) = scanner.takes_one_of(&OPERATORS) else {
        let parts: Vec<_> = path.iter().map(Name::pattern).collect();
        return Ok(json!(["~", "certname", parts.join(r"\.")]));
    };
    let value = literal(scanner)?;
    let plain: Option<Vec<&Json>> = path.iter().map(Name::plain).collect();
    Ok(match (subject, plain.as_deref()) {
        (Subject::Parameters, Some([tag])) if *tag == "tag" => {
            comparison(operator, "tag".into(), value)
        }
        (Subject::Parameters, Some([name, ..])) => {
            comparison(operator, json!(["parameter", name]), value)
        }
        (Subject::Fields, Some([field])) => comparison(operator, (*field).clone(), value),
        (Subject::Fields, Some(field)) => comparison(operator, json!(field), value),
        (_, plain) => {
            let of_path = match plain {
                Some(steps) => json!(["=", "path", steps]),
                None => json!(["~>", "path", Vec::from_iter(path.iter().map(Name::pattern))]),
            };
            let of_value = comparison(operator, "value".into(), value);
            of_nodes_with("fact_contents", list(["and".into(), of_path, of_value]), subject)
        }
    })
}

/// Reads `[title]` and any `{ parameters }` after the name of a type.
fn resource(
    scanner: &mut Scanner,
    r#type: &str,
    is_exported: bool,
    subject: Subject,
) -> Result<Json> {
    let r#type = capitalised(&r#type.to_lowercase());
    scanner.expect("[")?;
    let of_title = match name(scanner)? {
        Name::Pattern(pattern) => json!(["~", "title", pattern]),
        Name::Plain(Json::String(class)) if r#type == "Class" => {
            json!(["=", "title", capitalised(&class.to_lowercase())])
        }
        Name::Plain(title) => json!(["=", "title", title]),
    };
    scanner.expect("]")?;
    let mut all = vec![
        "and".into(),
        json!(["=", "type", r#type]),
        of_title,
        json!(["=", "exported", is_exported]),
    ];
    if scanner.sees("{") {
        all.push(enclosed(scanner, ["{", "}"], Subject::Parameters)?);
    }
    Ok(of_nodes_with("resources", all.into(), subject))
}

fn enclosed(scanner: &mut Scanner, [open, close]: [&str; 2], subject: Subject) -> Result<Json> {
    scanner.expect(open)?;
    let inner = expression(scanner, subject)?;
    scanner.expect(close).map(|()| inner)
}

fn of_nodes_with(entity: &str, condition: Json, subject: Subject) -> Json {
    if subject == Subject::Resources {
        return condition;
    }
    let select = list([format!("select_{entity}").into(), condition]);
    list(["in".into(), "certname".into(), list(["extract".into(), "certname".into(), select])])
}

fn name(scanner: &mut Scanner) -> Result<Name> {
    if scanner.takes("*") {
        return Ok(Name::Pattern(".*".into()));
    }
    let is_pattern = scanner.takes("~");
    Ok(match word(scanner)? {
        Json::String(pattern) if is_pattern => Name::Pattern(pattern),
        other => Name::Plain(other),
    })
}

fn literal(scanner: &mut Scanner) -> Result<Json> {
    if scanner.takes("@") {
        return Err(Diagnostic::error(
            "cm cannot answer a query with a date, as it keeps no timestamps",
        ));
    }
    if let Some(word) = scanner.takes_one_of(&["true", "false"]) {
        return Ok((word == "true").into());
    }
    let whole = word(scanner)?;
    if !whole.is_number() || !scanner.takes(".") {
        return Ok(whole);
    }
    let float = format!("{whole}.{}", scanner.take_while(|letter| letter.is_ascii_digit()));
    float.parse().map(Json::Number).map_err(|_| scanner.expected("a number"))
}

/// Takes an integer, or a string with or without quotes.
fn word(scanner: &mut Scanner) -> Result<Json> {
    if let Some(text) = scanner.quoted()? {
        return Ok(text.into());
    }
    let sign = if scanner.takes("-") { -1 } else { 1 };
    let word = scanner.take_while(is_in_word);
    match word.parse::<i64>() {
        Ok(number) => Ok((sign * number).into()),
        Err(_) if sign == 1 && !word.is_empty() => Ok(word.into()),
        Err(_) => Err(scanner.expected("a word, a string or a number")),
    }
}

impl Name {
    fn plain(&self) -> Option<&Json> {
        if let Self::Plain(name) = self { Some(name) } else { None }
    }

    fn pattern(&self) -> String {
        match self {
            Self::Pattern(pattern) => pattern.clone(),
            Self::Plain(Json::String(text)) => cm_ruby_library::regexp::escape(text).to_string(),
            Self::Plain(number) => number.to_string(),
        }
    }
}
