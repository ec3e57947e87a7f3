//! A query that has been checked, and what can be told of its rows before any is fetched.

use std::cmp::Ordering;

use cm_ruby_library::regexp::Regexp;
use serde_json::Value as Json;

use crate::entity::Entity;

/// The titles of the classes that every one of Puppet's catalogs has.
pub const BUILT_IN_CLASSES: [&str; 2] = ["main", "Settings"];

pub struct Query {
    pub entity: Entity,
    /// A query with no columns gives whole rows.
    pub columns: Vec<Column>,
    pub filter: Filter,
    pub group_by: Vec<Field>,
    /// Each column, and whether it descends.
    pub order_by: Vec<(Column, bool)>,
    pub offset: usize,
    pub limit: usize,
}

#[derive(PartialEq)]
pub enum Column {
    Field(Field),
    Count,
}

/// A field, or a part of one such as `facts.os.family`.
#[derive(PartialEq)]
pub struct Field {
    pub written: String,
    pub name: &'static str,
    pub path: Vec<Step>,
}

#[derive(PartialEq)]
pub enum Step {
    Key(String),
    Index(usize),
}

pub enum Filter {
    /// With no filter in it, this passes every row.
    And(Vec<Filter>),
    Or(Vec<Filter>),
    Not(Box<Filter>),
    Test(Field, Test),
    /// The fields are a row of the query's answer.
    In(Vec<Field>, Box<Query>),
}

pub enum Test {
    Equals(Json),
    OneOf(Vec<Json>),
    Ordered(fn(Ordering) -> bool, Json),
    Matches(Regexp),
    PathMatches(Vec<StepPattern>),
    IsNull(bool),
    /// `["parameter", NAME]` compares the JSON of a whole parameter.
    ParameterEquals(String, Json),
    ParameterMatches(String, Regexp),
}

pub enum StepPattern {
    Index(u64),
    /// Digits alone match a key, and no index.
    Key(Regexp),
    KeyOrIndex(Regexp),
}

impl Query {
    /// The class that every node with a row in the answer must have, which spares loading the facts
    /// of all the others.
    pub fn required_class(&self) -> Option<String> {
        self.filter.required_class()
    }

    /// All the fields that the query reads of its own rows.
    pub fn fields(&self) -> Vec<&Field> {
        let columns = self.columns.iter().chain(self.order_by.iter().map(|(column, _)| column));
        let mut fields: Vec<_> = columns.filter_map(Column::field).chain(&self.group_by).collect();
        self.filter.add_fields(&mut fields);
        fields
    }
}

impl Column {
    pub fn field(&self) -> Option<&Field> {
        if let Self::Field(field) = self { Some(field) } else { None }
    }

    pub fn name(&self) -> &str {
        self.field().map_or("count", |field| &field.written)
    }
}

impl Filter {
    /// The only texts that the field can have in a row that passes, if the filter names them.
    pub fn only_values(&self, name: &str) -> Option<Vec<&str>> {
        let mut values: Vec<&str> = match self {
            Self::And(all) => all.iter().find_map(|it| it.only_values(name))?,
            Self::Or(any) => {
                any.iter().map(|it| it.only_values(name)).collect::<Option<Vec<_>>>()?.concat()
            }
            Self::Test(field, Test::Equals(value)) if field.name == name => vec![value.as_str()?],
            Self::Test(field, Test::OneOf(values)) if field.name == name => {
                values.iter().map(Json::as_str).collect::<Option<_>>()?
            }
            _ => return None,
        };
        values.sort_unstable();
        values.dedup();
        Some(values)
    }

    fn required_class(&self) -> Option<String> {
        let is_certname = |field: &Field| field.name == "certname";
        match self {
            Self::And(all) => all.iter().find_map(Self::required_class),
            Self::In(fields, query) if fields.first().is_some_and(is_certname) => {
                query.columns.first()?.field().filter(|it| is_certname(it))?;
                if query.entity != Entity::Resources {
                    return query.required_class();
                }
                match (&*query.filter.only_values("type")?, &*query.filter.only_values("title")?) {
                    (["Class"], [title]) if !BUILT_IN_CLASSES.contains(title) => {
                        Some(title.to_lowercase())
                    }
                    _ => None,
                }
            }
            _ => None,
        }
    }

    fn add_fields<'a>(&'a self, all: &mut Vec<&'a Field>) {
        match self {
            Self::And(parts) | Self::Or(parts) => parts.iter().for_each(|it| it.add_fields(all)),
            Self::Not(inner) => inner.add_fields(all),
            Self::Test(field, _) => all.push(field),
            Self::In(fields, _) => all.extend(fields),
        }
    }
}
