//! Reads, writes and sums up whole tables, whichever the schema has.

use cm_catalog::Hasher;
use futures_util::TryStreamExt;
use sqlx::any::AnyRow;
use sqlx::{AnyConnection, AssertSqlSafe, Connection, Row};

use crate::store::location::Dialect;
use crate::store::{Result, placeholders, schema};

/// These tables describe the database itself, and not the site.
const NOT_COPIED: [&str; 3] = ["schema_versions", "copied_from", "moved_to"];
const BATCH_ROWS: usize = 200;
const BATCH_BYTES: usize = 4 << 20;

pub(super) struct Table {
    pub name: String,
    columns: Vec<(String, Kind)>,
}

#[derive(Clone, Copy, PartialEq)]
enum Kind {
    /// An integer that the database counts up.
    Counter,
    Integer,
    Text,
    Bytes,
}

enum Cell {
    Integer(Option<i64>),
    Text(Option<String>),
    Bytes(Option<Vec<u8>>),
}

/// The checksum of a table's rows, in whatever order they come.
#[derive(Clone, Copy, Default, PartialEq)]
pub(super) struct Sum {
    pub rows: u64,
    pub digests: u128,
}

/// Gives every table, each after those that it refers to. They are read from a new database in
/// memory.
pub(super) async fn all() -> Result<Vec<Table>> {
    let mut model = AnyConnection::connect("sqlite::memory:").await?;
    schema::migrate(&mut model, Dialect::Sqlite).await?;
    let columns: Vec<(String, String, String)> = sqlx::query_as(
        "SELECT t.name, c.name, c.type FROM sqlite_schema t JOIN pragma_table_info(t.name) c
         WHERE t.type = 'table' AND t.name NOT LIKE 'sqlite%' ORDER BY t.rowid, c.cid",
    )
    .fetch_all(&mut model)
    .await?;
    let column = |(_, name, kind): &(String, String, String)| {
        let kind = match kind.as_str() {
            "INTEGER" => Kind::Counter,
            "BIGINT" => Kind::Integer,
            "BLOB" => Kind::Bytes,
            _ => Kind::Text,
        };
        (name.clone(), kind)
    };
    let tables = columns.chunk_by(|a, b| a.0 == b.0).map(|columns| Table {
        name: columns[0].0.clone(),
        columns: columns.iter().map(column).collect(),
    });
    Ok(tables.filter(|table| !NOT_COPIED.contains(&table.name.as_str())).collect())
}

impl Table {
    pub async fn sum(&self, connection: &mut AnyConnection) -> Result<Sum> {
        let (mut rows, mut sum) = (sqlx::query(self.select()).fetch(connection), Sum::default());
        while let Some(row) = rows.try_next().await? {
            sum.add(&self.cells(&row)?);
        }
        Ok(sum)
    }

    /// Gives the sum of what was read.
    pub async fn copy(&self, from: &mut AnyConnection, to: &mut AnyConnection) -> Result<Sum> {
        let (mut rows, mut sum) = (sqlx::query(self.select()).fetch(from), Sum::default());
        let (mut batch, mut bytes) = (Vec::new(), 0);
        while let Some(row) = rows.try_next().await? {
            let cells = self.cells(&row)?;
            bytes += sum.add(&cells);
            batch.push(cells);
            if batch.len() == BATCH_ROWS || bytes >= BATCH_BYTES {
                self.insert(std::mem::take(&mut batch), to).await?;
                bytes = 0;
            }
        }
        self.insert(batch, to).await.map(|()| sum)
    }

    /// The last number that the table has given out, if it counts. Its row may be gone.
    pub async fn counter(&self, on: &mut AnyConnection, dialect: Dialect) -> Result<Option<i64>> {
        let Some(column) = self.counting_column() else { return Ok(None) };
        let query = match dialect {
            Dialect::Sqlite => {
                sqlx::query_scalar("SELECT seq FROM sqlite_sequence WHERE name = $1")
                    .bind(&self.name)
            }
            Dialect::Postgres => sqlx::query_scalar(
                "SELECT pg_sequence_last_value(pg_get_serial_sequence($1, $2)::regclass)",
            )
            .bind(&self.name)
            .bind(column),
        };
        let last: Option<Option<i64>> = query.fetch_optional(on).await?;
        Ok(last.flatten().filter(|last| *last > 0))
    }

    pub async fn set_counter(
        &self,
        on: &mut AnyConnection,
        dialect: Dialect,
        last: i64,
    ) -> Result<()> {
        let query = match dialect {
            Dialect::Sqlite => {
                let forget = sqlx::query("DELETE FROM sqlite_sequence WHERE name = $1");
                forget.bind(&self.name).execute(&mut *on).await?;
                sqlx::query("INSERT INTO sqlite_sequence (seq, name) VALUES ($1, $2)")
                    .bind(last)
                    .bind(&self.name)
            }
            Dialect::Postgres => sqlx::query("SELECT setval(pg_get_serial_sequence($2, $3), $1)")
                .bind(last)
                .bind(&self.name)
                .bind(self.counting_column().unwrap_or_default()),
        };
        Ok(query.execute(on).await.map(drop)?)
    }

    fn counting_column(&self) -> Option<&str> {
        self.columns.iter().find(|it| it.1 == Kind::Counter).map(|it| it.0.as_str())
    }

    fn column_names(&self) -> String {
        Vec::from_iter(self.columns.iter().map(|it| it.0.as_str())).join(", ")
    }

    fn select(&self) -> AssertSqlSafe<String> {
        AssertSqlSafe(format!("SELECT {} FROM {}", self.column_names(), self.name))
    }

    fn cells(&self, row: &AnyRow) -> Result<Vec<Cell>> {
        let cell = |(index, (_, kind)): (usize, &(String, Kind))| {
            Ok(match kind {
                Kind::Counter | Kind::Integer => Cell::Integer(row.try_get(index)?),
                Kind::Text => Cell::Text(row.try_get(index)?),
                Kind::Bytes => Cell::Bytes(row.try_get(index)?),
            })
        };
        self.columns.iter().enumerate().map(cell).collect()
    }

    async fn insert(&self, rows: Vec<Vec<Cell>>, into: &mut AnyConnection) -> Result<()> {
        if rows.is_empty() {
            return Ok(());
        }
        let values = placeholders(rows.len(), self.columns.len());
        let insert = format!("INSERT INTO {} ({}) VALUES {values}", self.name, self.column_names());
        let insert = sqlx::query(AssertSqlSafe(insert));
        let insert = rows.into_iter().flatten().fold(insert, |insert, cell| match cell {
            Cell::Integer(value) => insert.bind(value),
            Cell::Text(value) => insert.bind(value),
            Cell::Bytes(value) => insert.bind(value),
        });
        Ok(insert.execute(into).await.map(drop)?)
    }
}

impl Sum {
    /// Gives the row's size.
    fn add(&mut self, row: &[Cell]) -> usize {
        let (mut hasher, mut size) = (Hasher::default(), 0);
        let mut add = |bytes: Option<&[u8]>| {
            hasher.update(&bytes.map_or(u64::MAX, |it| it.len() as u64).to_be_bytes());
            hasher.update(bytes.unwrap_or_default());
            size += bytes.map_or(0, <[u8]>::len);
        };
        for cell in row {
            match cell {
                Cell::Integer(value) => add(value.map(i64::to_be_bytes).as_ref().map(|it| &it[..])),
                Cell::Text(value) => add(value.as_deref().map(str::as_bytes)),
                Cell::Bytes(value) => add(value.as_deref()),
            }
        }
        let digest = hasher.finish().0.first_chunk().copied().unwrap_or_default();
        self.digests = self.digests.wrapping_add(u128::from_be_bytes(digest));
        self.rows += 1;
        size
    }
}
