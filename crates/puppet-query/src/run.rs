//! Answers a query: fetches its rows, filters, groups and sorts them, and takes the columns.

use std::cmp::Ordering;

use cm_catalog::capitalised;
use cm_compiler_core::meter;
use cm_diagnostic::Diagnostic;
use cm_value::{Map, Value};
use indexmap::IndexMap;
use serde_json::Value as Json;

use crate::compare::order;
use crate::entity::{Entity, not_kept_for_classes};
use crate::filter::Subqueries;
use crate::query::{BUILT_IN_CLASSES, Column, Field, Query};
use crate::row::{Node, Of, Row};
use crate::{Database, Result};

/// The fields of `resources` that a class lacks.
const OF_EXPORTS: [&str; 2] = ["tags", "parameters"];

/// One row of an answer. `None` is SQL's null.
struct Found {
    columns: Vec<Option<Json>>,
    sorted_by: Vec<Option<Json>>,
    is_class: bool,
}

type Visit<'a> = &'a mut dyn FnMut(&Row) -> Result<()>;

impl Database<'_> {
    /// Gives a hash for each row.
    pub(crate) fn answer(self, query: &Query) -> Result<Vec<Value>> {
        let entity = query.entity;
        let (names, unknown): (Vec<&str>, _) = match &*query.columns {
            [] => (entity.fields().into(), entity.unknown_fields()),
            columns => (columns.iter().map(Column::name).collect(), &[][..]),
        };
        let names: Vec<Value> = names.into_iter().map(Value::from).collect();
        let placeholders =
            |names: &[&str], error: &dyn Fn(&str) -> Diagnostic| -> Vec<(Value, Value)> {
                names
                    .iter()
                    .map(|name| ((*name).into(), self.unknown_fields.placeholder(error(name))))
                    .collect()
            };
        let unknown = placeholders(unknown, &|name| entity.not_kept(name));
        let of_classes = placeholders(&OF_EXPORTS, &not_kept_for_classes);
        let hash = |Found { columns, is_class, .. }| {
            let values = columns.iter().map(|it| it.as_ref().map_or(Value::NULL, Value::from));
            let mut hash: Map = names.iter().cloned().zip(values).collect();
            let lacking = of_classes.iter().filter(|_| is_class && query.columns.is_empty());
            for (name, placeholder) in lacking.chain(&unknown).cloned() {
                hash.insert(name, placeholder);
            }
            meter::check().map(|()| hash.into())
        };
        self.find(query)?.into_iter().map(hash).collect()
    }

    fn find(self, query: &Query) -> Result<Vec<Found>> {
        let mut subqueries = Subqueries::default();
        query.filter.each_subquery(&mut |inner| {
            let rows = self.find(inner)?.into_iter();
            let keys = rows.filter_map(|row| {
                Some(row.columns.into_iter().collect::<Option<Json>>()?.to_string())
            });
            subqueries.insert(inner, keys.collect());
            Ok(())
        })?;
        let is_grouped = !query.group_by.is_empty() || query.columns.contains(&Column::Count);
        let (mut found, mut groups) = (Vec::new(), IndexMap::<String, (Found, u64)>::new());
        self.each_row(query, &mut |row| {
            meter::check()?;
            if !query.filter.passes(row, &subqueries)? {
                return Ok(());
            }
            if is_grouped {
                let key: Json = query.group_by.iter().map(|it| owned(row, it)).collect();
                groups.entry(key.to_string()).or_insert_with(|| (Found::of(row, query), 0)).1 += 1;
            } else {
                found.push(Found::of(row, query));
            }
            Ok(())
        })?;
        found.extend(groups.into_values().map(|(first, count)| first.with_count(count, query)));
        if is_grouped && query.group_by.is_empty() && found.is_empty() {
            let columns = vec![Some(0.into()); query.columns.len()];
            found.push(Found { columns, sorted_by: Vec::new(), is_class: false });
        }
        found.sort_by(|a, b| a.compare(b, query));
        Ok(found.into_iter().skip(query.offset).take(query.limit).collect())
    }

    fn each_row(self, query: &Query, visit: Visit) -> Result<()> {
        if query.entity == Entity::Resources {
            return self.each_resource(query, visit);
        }
        let environment = self.compilation.environment();
        for node in &*self.compilation.stored_nodes(query.required_class().as_deref())? {
            let certname = &node.name;
            Node::new(node, (self.added_facts)(&node.facts))
                .each_row(query.entity, &mut |of| visit(&Row { certname, environment, of }))?;
        }
        Ok(())
    }

    /// The store has classes and exported resources, so the filter must rule out all others.
    fn each_resource(self, query: &Query, visit: Visit) -> Result<()> {
        const KEPT: &str = "of a node's resources, cm keeps only its classes and what it exports";
        let environment = self.compilation.environment();
        let types = query.filter.only_values("type").ok_or_else(|| {
            Diagnostic::error("a query for resources must name their `type`").note(KEPT)
        })?;
        for r#type in types {
            let wants_unexported =
                query.filter.may_pass(&[("type", r#type.into()), ("exported", false.into())])?;
            match (r#type, wants_unexported) {
                ("Class", true) => self.each_class(query, visit)?,
                ("Class", false) => {}
                (_, true) => {
                    let message =
                        format!("a query for `{type}` resources must have `exported = true`");
                    return Err(Diagnostic::error(message)
                        .note(KEPT)
                        .hint("ask for the class that declares them, or export them"));
                }
                (_, false) => {
                    for export in &*self.compilation.stored_exports(&r#type.to_lowercase())? {
                        if capitalised(&export.define) == r#type {
                            visit(&Row {
                                certname: &export.node,
                                environment,
                                of: Of::Export(export),
                            })?;
                        }
                    }
                }
            }
        }
        Ok(())
    }

    fn each_class(self, query: &Query, visit: Visit) -> Result<()> {
        if let Some(field) = query.fields().iter().find(|it| OF_EXPORTS.contains(&it.name)) {
            return Err(not_kept_for_classes(field.name));
        }
        let environment = self.compilation.environment();
        let titles = query.filter.only_values("title");
        let titles = titles.map_or(vec![None], |all| all.into_iter().map(Some).collect());
        for wanted in titles {
            for class in
                &*self.compilation.stored_classes(wanted.map(str::to_lowercase).as_deref())?
            {
                let title = &capitalised(&class.class);
                if wanted.is_none_or(|wanted| wanted == title) {
                    visit(&Row { certname: &class.node, environment, of: Of::Class { title } })?;
                }
            }
        }
        for title in BUILT_IN_CLASSES {
            if query.filter.may_pass(&[("type", "Class".into()), ("title", title.into())])? {
                for node in &*self.compilation.stored_nodes(None)? {
                    visit(&Row { certname: &node.name, environment, of: Of::Class { title } })?;
                }
            }
        }
        Ok(())
    }
}

impl Found {
    fn of(row: &Row, query: &Query) -> Self {
        let column = |column: &Column| owned(row, column.field()?);
        let columns = match &*query.columns {
            [] => query
                .entity
                .fields()
                .iter()
                .map(|name| Some(row.part(name, &[])?.into_owned()))
                .collect(),
            columns => columns.iter().map(column).collect(),
        };
        // Rows that the query does not order come by node.
        let sorted_by = query.order_by.iter().map(|(it, _)| column(it));
        let sorted_by = sorted_by.chain([Some(row.certname.as_str().into())]).collect();
        Self { columns, sorted_by, is_class: matches!(row.of, Of::Class { .. }) }
    }

    fn with_count(mut self, count: u64, query: &Query) -> Self {
        let sorted_by = query.order_by.iter().map(|(column, _)| column).zip(&mut self.sorted_by);
        for (column, value) in query.columns.iter().zip(&mut self.columns).chain(sorted_by) {
            if *column == Column::Count {
                *value = Some(count.into());
            }
        }
        self
    }

    /// As in PostgreSQL, null comes after every value.
    fn compare(&self, other: &Self, query: &Query) -> Ordering {
        let descends = query.order_by.iter().map(|(_, descends)| *descends).chain([false]);
        let mut orders =
            self.sorted_by.iter().zip(&other.sorted_by).zip(descends).map(|((a, b), descends)| {
                let ascending = match (a, b) {
                    (Some(a), Some(b)) => order(a, b),
                    _ => a.is_none().cmp(&b.is_none()),
                };
                if descends { ascending.reverse() } else { ascending }
            });
        orders.find(|it| it.is_ne()).unwrap_or(Ordering::Equal)
    }
}

fn owned(row: &Row, field: &Field) -> Option<Json> {
    row.get(field).map(std::borrow::Cow::into_owned)
}
