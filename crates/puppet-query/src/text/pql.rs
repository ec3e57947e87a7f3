//! PQL, such as `inventory[certname] { facts.os.family = "Debian" order by certname }`.

use cm_compiler_core::meter;
use serde_json::Value as Json;

use super::{Scanner, comparison, is_in_word, list};
use crate::Result;

const OPERATORS: [&str; 9] = ["~>", "!=", "!~", "<=", ">=", "=", "~", "<", ">"];
const CLAUSES: [&str; 4] = ["group by ", "order by ", "limit ", "offset "];

pub fn pql(text: &str) -> Result<Json> {
    Scanner::whole(text, query)
}

fn query(scanner: &mut Scanner) -> Result<Json> {
    let entity = scanner.take_while(is_in_word);
    if entity.is_empty() {
        return Err(scanner.expected("a name such as `nodes`"));
    }
    let mut query = vec!["from".into(), entity.into()];
    if scanner.sees("[") {
        query.push(list(["extract".into(), bracketed(scanner, column)?]));
    }
    add_body(scanner, &mut query)?;
    Ok(query.into())
}

/// Reads the braces, with the condition and the clauses in them.
fn add_body(scanner: &mut Scanner, query: &mut Vec<Json>) -> Result<()> {
    scanner.expect("{")?;
    if !scanner.sees("}") && !CLAUSES.iter().any(|clause| scanner.sees(clause)) {
        query.push(expression(scanner)?);
    }
    while let Some(clause) = scanner.takes_one_of(&CLAUSES.map(str::trim_end)) {
        query.push(match clause {
            "group by" => [vec!["group_by".into()], separated(scanner, field)?].concat().into(),
            "order by" => list(["order_by".into(), separated(scanner, order)?.into()]),
            _ => list([clause.into(), literal(scanner)?]),
        });
    }
    scanner.expect("}")
}

fn expression(scanner: &mut Scanner) -> Result<Json> {
    scanner.joined("or", |it| it.joined("and", |it| it.nested(operand)))
}

fn operand(scanner: &mut Scanner) -> Result<Json> {
    if scanner.takes("!") {
        return Ok(list(["not".into(), scanner.nested(operand)?]));
    }
    if scanner.takes("(") {
        let inner = expression(scanner)?;
        return scanner.expect(")").map(|()| inner);
    }
    let left = if scanner.sees("[") { bracketed(scanner, field)? } else { field(scanner)? };
    if scanner.sees("{") {
        let mut subquery = vec!["subquery".into(), left];
        return add_body(scanner, &mut subquery).map(|()| subquery.into());
    }
    if let Some(test) = scanner.takes_one_of(&["is null", "is not null"]) {
        return Ok(list(["null?".into(), left, (test == "is null").into()]));
    }
    if scanner.takes("in") {
        let among = if scanner.sees("[") {
            list(["array".into(), literal(scanner)?])
        } else {
            query(scanner)?
        };
        return Ok(list(["in".into(), left, among]));
    }
    let operator =
        scanner.takes_one_of(&OPERATORS).ok_or_else(|| scanner.expected("an operator"))?;
    Ok(comparison(operator, left, literal(scanner)?))
}

fn order(scanner: &mut Scanner) -> Result<Json> {
    let field = field(scanner)?;
    Ok(list([field, scanner.takes_one_of(&["asc", "desc"]).unwrap_or("asc").into()]))
}

fn column(scanner: &mut Scanner) -> Result<Json> {
    let name = field(scanner)?;
    if !scanner.takes("(") {
        return Ok(name);
    }
    let argument =
        |it: &mut Scanner| it.quoted()?.map_or_else(|| field(it), |text| Ok(text.into()));
    let arguments = if scanner.sees(")") { Vec::new() } else { separated(scanner, argument)? };
    scanner.expect(")")?;
    Ok([vec!["function".into(), name], arguments].concat().into())
}

/// Takes a field as it is written, with any keys and indexes after its dots.
fn field(scanner: &mut Scanner) -> Result<Json> {
    let (mut is_dotted, mut in_quotes, mut in_index) = (false, false, false);
    let written = scanner.take_while(|letter| match letter {
        '"' if is_dotted => {
            in_quotes = !in_quotes;
            true
        }
        _ if in_quotes => true,
        '.' => {
            is_dotted = true;
            true
        }
        '[' => {
            in_index = is_dotted;
            in_index
        }
        ']' => std::mem::take(&mut in_index),
        _ if is_dotted => !letter.is_whitespace() && !",!<=>~{}".contains(letter),
        _ => is_in_word(letter) || letter == '?',
    });
    if written.is_empty() { Err(scanner.expected("a field")) } else { Ok(written.into()) }
}

fn literal(scanner: &mut Scanner) -> Result<Json> {
    if let Some(text) = scanner.quoted()? {
        return Ok(text.into());
    }
    if let Some(word) = scanner.takes_one_of(&["true", "false"]) {
        return Ok((word == "true").into());
    }
    if scanner.sees("[") {
        return scanner.nested(|it| bracketed(it, literal));
    }
    let expected = scanner.expected("a string, a number or a boolean");
    let number = scanner.take_while(|letter| letter.is_ascii_digit() || "+-.eE".contains(letter));
    number.parse().map(Json::Number).map_err(|_| expected)
}

fn bracketed(scanner: &mut Scanner, item: fn(&mut Scanner) -> Result<Json>) -> Result<Json> {
    scanner.expect("[")?;
    let items = if scanner.sees("]") { Vec::new() } else { separated(scanner, item)? };
    scanner.expect("]").map(|()| items.into())
}

fn separated(scanner: &mut Scanner, item: fn(&mut Scanner) -> Result<Json>) -> Result<Vec<Json>> {
    let mut items = vec![item(scanner)?];
    while scanner.takes(",") {
        meter::check()?;
        items.push(item(scanner)?);
    }
    Ok(items)
}
