//! Which nodes have a resource, and when each last changed it. That outlives the report.

use std::collections::BTreeMap;

use cm_api::{LastChange, NodeResource, ResourceName};
use cm_catalog::NodeName;
use cm_catalog::report::{Outcome, Report};
use jiff::Timestamp;
use sqlx::Row;
use sqlx::any::AnyRow;

use super::resource_lists::stored_reference;
use super::sql::{ROWS_PER_STATEMENT, Sql};
use crate::store::{Result, Store, Transaction, damaged, scrub, shortened, time};

const MAX_SUMMARY_BYTES: usize = 200;

/// What one run changed: a summary for each resource.
pub struct Changes(Vec<(String, String)>);

impl Changes {
    pub fn of(report: &Report) -> Self {
        if report.noop {
            return Self(Vec::new());
        }
        let events = report.events.iter().filter(|it| it.outcome == Outcome::Changed);
        let changes = events.map(|event| {
            let steps: Vec<_> = event.changes.iter().map(ToString::to_string).collect();
            let summary = shortened(&scrub::text(&steps.join(", ")), MAX_SUMMARY_BYTES).to_owned();
            (stored_reference(&event.resource), summary)
        });
        // A service can have two turns in a run, and one statement may not write a row twice.
        Self(changes.collect::<BTreeMap<_, _>>().into_iter().collect())
    }
}

impl Transaction {
    /// Call this after the report is stored. A report that comes late replaces no later change.
    pub(in crate::store) async fn write_changes(
        &mut self,
        node: &NodeName,
        run_id: &str,
        revision: Option<&str>,
        changes: &Changes,
    ) -> Result<()> {
        for changes in changes.0.chunks(ROWS_PER_STATEMENT) {
            let mut sql = Sql::new(
                "INSERT INTO resource_changes (node, changed_at, report, resource, summary, revision)
                 SELECT node, ended_at, number, column1, column2, ",
            );
            sql.bind(revision.unwrap_or_default()).push(" FROM reports CROSS JOIN (VALUES ");
            sql.each(changes, ", ", |sql, (resource, summary)| {
                sql.push("(").bind(resource.as_str()).push(", ").bind(summary.as_str()).push(")")
            });
            sql.push(") AS changes WHERE node = ").bind(node.as_str());
            sql.push(" AND run_id = ").bind(run_id).push(
                " ON CONFLICT (node, resource) DO UPDATE SET changed_at = excluded.changed_at,
                    report = excluded.report, summary = excluded.summary, revision = excluded.revision
                  WHERE resource_changes.changed_at <= excluded.changed_at
                    OR resource_changes.changed_at > ",
            );
            // A change in the future means that this server's clock was set back.
            sql.bind(Timestamp::now().as_millisecond()).query().execute(&mut *self.0).await?;
        }
        Ok(())
    }
}

/// The start of a query for the resources that nodes have. [`WITH_CHANGES`] ends it, and adds their
/// last changes.
const HELD: &str = "SELECT held.*, changed_at, report, summary, c.revision FROM (
    SELECT name, resource, class, declared FROM nodes
    JOIN resource_lists l ON l.id = resource_list JOIN resource_parts p ON p.id = l.part
    WHERE retired_at IS NULL AND ";
const WITH_CHANGES: &str =
    ") AS held LEFT JOIN resource_changes c ON c.node = held.name AND c.resource = held.resource";

impl Store {
    /// Gives the resource once for each node that has it, in order of name.
    pub async fn nodes_with(
        &self,
        resource: &ResourceName,
        after: &str,
        limit: u32,
    ) -> Result<Vec<NodeResource>> {
        let mut sql = Sql::new(HELD);
        sql.push("resource = ").bind(stored_reference(resource.as_str()).as_str());
        sql.push(" AND name > ").bind(after).push(" ORDER BY name LIMIT ").bind(i64::from(limit));
        self.held(sql.push(WITH_CHANGES).push(" ORDER BY name")).await
    }

    /// The nodes that changed the resource most recently, newest first.
    pub async fn latest_changes_of(
        &self,
        resource: &ResourceName,
        limit: u32,
    ) -> Result<Vec<NodeResource>> {
        // CROSS JOIN has SQLite start at the newest change, and stop when it has enough.
        let mut sql = Sql::new(
            "SELECT name, c.resource, class, declared, changed_at, report, summary, c.revision
             FROM resource_changes c CROSS JOIN nodes CROSS JOIN resource_lists l
               CROSS JOIN resource_parts p
             WHERE name = c.node AND l.id = resource_list AND p.id = l.part
               AND p.resource = c.resource AND c.resource = ",
        );
        sql.bind(stored_reference(resource.as_str()).as_str());
        sql.push(" ORDER BY changed_at DESC LIMIT ");
        self.held(sql.bind(i64::from(limit))).await
    }

    /// Lists the node's resources in order of reference. `containing` is looked for in references
    /// and classes.
    pub async fn resources_of(
        &self,
        node: &NodeName,
        containing: &str,
        after: &str,
        limit: u32,
    ) -> Result<Vec<NodeResource>> {
        let mut sql = Sql::new(HELD);
        // The expression keeps SQLite from walking all nodes' resources in their index's order.
        sql.push("name = ").bind(node.as_str()).push(" AND resource || '' > ").bind(after);
        if !containing.is_empty() {
            let text = containing.replace('!', "!!").replace('%', "!%").replace('_', "!_");
            sql.push(" AND LOWER(resource || ' ' || class) LIKE ");
            sql.bind(format!("%{}%", text.to_ascii_lowercase()).as_str()).push(" ESCAPE '!'");
        }
        sql.push(" ORDER BY resource || '' LIMIT ").bind(i64::from(limit));
        self.held(sql.push(WITH_CHANGES).push(" ORDER BY held.resource")).await
    }

    async fn held(&self, sql: &mut Sql) -> Result<Vec<NodeResource>> {
        sql.query().fetch_all(&self.readers).await?.iter().map(node_resource).collect()
    }
}

fn node_resource(row: &AnyRow) -> Result<NodeResource> {
    let text_of = |column: &str| row.try_get::<String, _>(column);
    let unless_empty = |text: String| Some(text).filter(|text| !text.is_empty());
    let last_change = match row.try_get::<Option<i64>, _>("changed_at")? {
        Some(changed) => Some(LastChange {
            time: time(changed)?,
            report: row.try_get("report")?,
            revision: unless_empty(text_of("revision")?),
            summary: text_of("summary")?,
        }),
        None => None,
    };
    Ok(NodeResource {
        node: text_of("name")?.parse().map_err(damaged)?,
        resource: text_of("resource")?,
        class: unless_empty(text_of("class")?),
        position: text_of("declared")?,
        last_change,
    })
}
