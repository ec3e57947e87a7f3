//! Checks a query in the form of nested lists, such as `['from', 'nodes', ['=', 'certname', 'a']]`.

use std::cmp::Ordering;

use cm_compiler_core::meter;
use cm_diagnostic::Diagnostic;
use serde_json::{Value as Json, json};

use crate::Result;
use crate::compare::regexp;
use crate::entity::Entity;
use crate::query::{Column, Field, Filter, Query, Step, StepPattern, Test};

/// `environment` is that of the node which asks.
pub fn query(list: &Json, environment: &str) -> Result<Query> {
    match operation(list)? {
        ("from", [Json::String(entity), clauses @ ..]) => {
            Reader { entity: Entity::named(entity)?, environment }.query(clauses)
        }
        _ => Err(malformed(list).hint("a query starts with `from` and what it asks for")),
    }
}

#[derive(Clone, Copy)]
struct Reader<'a> {
    entity: Entity,
    environment: &'a str,
}

impl Reader<'_> {
    fn query(self, clauses: &[Json]) -> Result<Query> {
        let mut query = Query {
            entity: self.entity,
            columns: Vec::new(),
            filter: Filter::And(Vec::new()),
            group_by: Vec::new(),
            order_by: Vec::new(),
            offset: 0,
            limit: usize::MAX,
        };
        clauses.iter().try_for_each(|clause| self.add_clause(clause, &mut query))?;
        let is_grouped = !query.group_by.is_empty() || query.columns.contains(&Column::Count);
        let mut fields = query.columns.iter().filter_map(Column::field);
        match fields.find(|field| is_grouped && !query.group_by.contains(field)) {
            Some(loose) => {
                Err(Diagnostic::error(format!("the query must group by `{}`", loose.written)))
            }
            None => Ok(query),
        }
    }

    fn add_clause(self, clause: &Json, query: &mut Query) -> Result<()> {
        if clause.is_null() {
            return Ok(());
        }
        let count = |number: &Json| {
            number.as_u64().and_then(|it| usize::try_from(it).ok()).ok_or_else(|| malformed(clause))
        };
        match operation(clause)? {
            ("extract", [columns, clauses @ ..]) => {
                query.columns =
                    items(columns).iter().map(|it| self.column(it)).collect::<Result<_>>()?;
                clauses.iter().try_for_each(|clause| self.add_clause(clause, query))?;
            }
            ("group_by", fields) => query.group_by = self.fields(fields)?,
            ("limit", [number]) => query.limit = count(number)?,
            ("offset", [number]) => query.offset = count(number)?,
            ("order_by", [columns]) => {
                query.order_by =
                    items(columns).iter().map(|it| self.order(it)).collect::<Result<_>>()?;
            }
            _ if matches!(&query.filter, Filter::And(all) if all.is_empty()) => {
                query.filter = self.filter(clause)?;
            }
            _ => return Err(malformed(clause).hint("join two conditions with `and`")),
        }
        Ok(())
    }

    fn column(self, column: &Json) -> Result<Column> {
        if column.is_string() {
            return self.field(column).map(Column::Field);
        }
        match operation(column)? {
            ("function", [name]) if name == "count" => Ok(Column::Count),
            ("function", [name, field]) if name == "count" && field == "certname" => {
                Ok(Column::Count)
            }
            ("function", [Json::String(name), ..]) => Err(Diagnostic::error(format!(
                "cm cannot answer a query with this call of `{name}`"
            ))
            .hint("of the functions, only `count()` is supported")),
            _ => Err(malformed(column)),
        }
    }

    fn order(self, order: &Json) -> Result<(Column, bool)> {
        let (column, descends) = match items(order) {
            [column] => (column, false),
            [column, way] if way == "asc" || way == "desc" => (column, way == "desc"),
            _ => return Err(malformed(order)),
        };
        Ok((if column == "count" { Column::Count } else { self.column(column)? }, descends))
    }

    fn filter(self, filter: &Json) -> Result<Filter> {
        meter::check()?;
        let all = |parts: &[Json]| parts.iter().map(|it| self.filter(it)).collect::<Result<_>>();
        Ok(match operation(filter)? {
            ("and", parts @ [_, ..]) => Filter::And(all(parts)?),
            ("or", parts @ [_, ..]) => Filter::Or(all(parts)?),
            ("not", [inner]) => Filter::Not(self.filter(inner)?.into()),
            ("subquery", [Json::String(entity), inner @ ..]) => {
                let (entity, has_name) =
                    (Entity::named(entity)?, |it: Entity| it.field("name").is_ok());
                let shared = if has_name(entity) && has_name(self.entity) { 2 } else { 1 };
                let shared = &[json!("certname"), json!("name")][..shared];
                let mut query = Self { entity, ..self }.query(inner)?;
                query.columns = Self { entity, ..self }
                    .fields(shared)?
                    .into_iter()
                    .map(Column::Field)
                    .collect();
                Filter::In(self.fields(shared)?, query.into())
            }
            (operator, [field, value]) => self.condition(operator, field, value, filter)?,
            _ => return Err(malformed(filter)),
        })
    }

    fn condition(self, operator: &str, field: &Json, value: &Json, whole: &Json) -> Result<Filter> {
        let text = || value.as_str().ok_or_else(|| malformed(whole));
        let test = |name: &str, test| Ok(Filter::Test(self.field(&name.into())?, test));
        match (operator, items(field).iter().map(Json::as_str).collect::<Vec<_>>().as_slice()) {
            ("=", [Some("node"), Some("active")]) => only_active(value == true),
            ("=", [Some("node_state")]) => only_active(text()?.eq_ignore_ascii_case("active")),
            (_, [Some("fact"), Some(name)]) => {
                let of_fact = json!(["and", ["=", "name", name], [operator, "value", value]]);
                self.filter(&json!([
                    "in",
                    "certname",
                    ["from", "facts", ["extract", "certname", of_fact]]
                ]))
            }
            ("=", [Some("parameter"), Some(name)]) => {
                test("parameters", Test::ParameterEquals((*name).into(), value.clone()))
            }
            ("~", [Some("parameter"), Some(name)]) => test(
                "parameters",
                Test::ParameterMatches((*name).into(), regexp(&value.to_string())?),
            ),
            ("=" | "~", [Some("tag")]) => {
                self.condition(operator, &"tags".into(), &text()?.to_lowercase().into(), whole)
            }
            ("in", _) if operation(value)?.0 != "array" => self.subquery(items(field), value),
            _ => {
                let field = self.field(field)?;
                let test = read_test(operator, &field, value, whole)?;
                self.refuse_other_environments(&field, &test)?;
                Ok(Filter::Test(field, test))
            }
        }
    }

    fn subquery(self, fields: &[Json], inner: &Json) -> Result<Filter> {
        let query = match operation(inner)? {
            ("extract", [columns, select]) => {
                let (name, clauses) = operation(select)?;
                let entity =
                    Entity::named(name.strip_prefix("select_").ok_or_else(|| malformed(select))?)?;
                Self { entity, ..self }
                    .query(&[&[json!(["extract", columns])], clauses].concat())?
            }
            _ => query(inner, self.environment)?,
        };
        if query.columns.len() != fields.len() {
            return Err(Diagnostic::error(
                "the query after `in` must give as many fields as stand before it",
            ));
        }
        Ok(Filter::In(self.fields(fields)?, query.into()))
    }

    /// A PuppetDB has all environments, so a query for another would miss its nodes in silence.
    fn refuse_other_environments(self, field: &Field, test: &Test) -> Result<()> {
        let named = match test {
            Test::Equals(value) => std::slice::from_ref(value),
            Test::OneOf(values) => values,
            _ => &[],
        };
        match named.iter().find(|it| field.name.ends_with("environment") && *it != self.environment)
        {
            Some(other) => {
                Err(Diagnostic::error(format!("`{}` cannot be compared with {other}", field.name))
                    .note(format!(
                        "a node sees only its own environment, which is {}",
                        self.environment
                    )))
            }
            None => Ok(()),
        }
    }

    fn fields(self, fields: &[Json]) -> Result<Vec<Field>> {
        fields.iter().map(|field| self.field(field)).collect()
    }

    fn field(self, field: &Json) -> Result<Field> {
        let written = field.as_str().ok_or_else(|| malformed(field))?;
        let (name, rest) = written.split_at(written.find('.').unwrap_or(written.len()));
        let name = self.entity.field(name)?;
        let has_parts = matches!(name, "facts" | "trusted" | "parameters");
        let path = path(rest).filter(|path| has_parts || path.is_empty()).ok_or_else(|| {
            Diagnostic::error(format!("cm cannot read the field `{written}`"))
                .hint("write it like `facts.os.family`, `facts.\"a.b\"` or `facts.disks[0]`")
        })?;
        Ok(Field { written: written.to_owned(), name, path })
    }
}

fn read_test(operator: &str, field: &Field, value: &Json, whole: &Json) -> Result<Test> {
    let is_ordered = !field.path.is_empty() || field.name == "value" && value.is_number();
    let ordered = |holds: fn(Ordering) -> bool| Test::Ordered(holds, value.clone());
    Ok(match (operator, value) {
        ("=", Json::Null) => Test::IsNull(true),
        ("=", _) => Test::Equals(value.clone()),
        ("~", Json::String(pattern)) => Test::Matches(regexp(pattern)?),
        ("~>", Json::Array(steps)) if field.name == "path" => {
            Test::PathMatches(steps.iter().map(step_pattern).collect::<Result<_>>()?)
        }
        ("null?", Json::Bool(is_null)) => Test::IsNull(*is_null),
        ("in", _) => match operation(value)? {
            (_, [Json::Array(values)]) => Test::OneOf(values.clone()),
            _ => return Err(malformed(value)),
        },
        ("<", _) if is_ordered => ordered(Ordering::is_lt),
        ("<=", _) if is_ordered => ordered(Ordering::is_le),
        (">", _) if is_ordered => ordered(Ordering::is_gt),
        (">=", _) if is_ordered => ordered(Ordering::is_ge),
        _ => return Err(malformed(whole)),
    })
}

fn step_pattern(step: &Json) -> Result<StepPattern> {
    match (step.as_u64(), step.as_str()) {
        (Some(index), _) => Ok(StepPattern::Index(index)),
        (_, Some(digits)) if digits.parse::<u64>().is_ok() => regexp(digits).map(StepPattern::Key),
        (_, Some(pattern)) => regexp(pattern).map(StepPattern::KeyOrIndex),
        _ => Err(malformed(step)),
    }
}

/// Reads `.os."a.b".disks[0]`.
fn path(mut rest: &str) -> Option<Vec<Step>> {
    let mut steps = Vec::new();
    while !rest.is_empty() {
        let (step, after) = if let Some(quoted) = rest.strip_prefix(".\"") {
            quoted.split_once('"').map(|(key, after)| (Step::Key(key.into()), after))?
        } else if let Some(bracketed) = rest.strip_prefix('[') {
            let (index, after) = bracketed.split_once(']')?;
            (Step::Index(index.parse().ok()?), after)
        } else {
            let bare = rest.strip_prefix('.').filter(|it| !it.starts_with("match("))?;
            let (key, after) = bare.split_at(bare.find(['.', '[']).unwrap_or(bare.len()));
            (Step::Key(key.into()), after)
        };
        steps.push(step);
        rest = after;
    }
    Some(steps)
}

fn only_active(asks_for_active: bool) -> Result<Filter> {
    if asks_for_active {
        return Ok(Filter::And(Vec::new()));
    }
    Err(Diagnostic::error("`node_state` can only be `active`")
        .note("cm withdraws all that a retired node has published"))
}

fn operation(list: &Json) -> Result<(&str, &[Json])> {
    match list.as_array().map(Vec::as_slice) {
        Some([Json::String(operator), operands @ ..]) => Ok((operator, operands)),
        _ => Err(malformed(list)),
    }
}

fn items(value: &Json) -> &[Json] {
    value.as_array().map_or(std::slice::from_ref(value), Vec::as_slice)
}

fn malformed(part: &Json) -> Diagnostic {
    let shown: String = part.to_string().chars().take(200).collect();
    Diagnostic::error(format!("this part of the query is not valid: {shown}"))
}
