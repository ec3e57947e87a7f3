//! The commit that each environment serves, and the nodes that are pinned to one.

use cm_catalog::NodeName;
use cm_git::{Commit, RefName};
use jiff::Timestamp;

use super::{Result, Store, damaged, from_json, time, to_json};

pub struct EnvironmentRecord {
    pub name: String,
    pub branch: RefName,
    pub commit: Commit,
    pub deployed: Timestamp,
    pub held: bool,
    pub earlier: Vec<Commit>,
}

type Row = (String, String, String, i64, i64, String);

impl Store {
    pub async fn environments(&self) -> Result<Vec<EnvironmentRecord>> {
        let query = sqlx::query_as(
            "SELECT name, branch, revision, deployed_at, held, earlier FROM environments",
        );
        let rows: Vec<Row> = query.fetch_all(&self.readers).await?;
        let read = |(name, branch, commit, deployed, held, earlier): Row| {
            Ok(EnvironmentRecord {
                name,
                branch: branch.parse().map_err(damaged)?,
                commit: commit.parse().map_err(damaged)?,
                deployed: time(deployed)?,
                held: held != 0,
                earlier: from_json(&earlier)?,
            })
        };
        rows.into_iter().map(read).collect()
    }

    pub async fn save_environment(&self, record: &EnvironmentRecord) -> Result<()> {
        sqlx::query(
            "INSERT INTO environments (name, branch, revision, deployed_at, held, earlier)
             VALUES ($1, $2, $3, $4, $5, $6) ON CONFLICT (name)
             DO UPDATE SET branch = $2, revision = $3, deployed_at = $4, held = $5, earlier = $6",
        )
        .bind(&record.name)
        .bind(record.branch.as_str())
        .bind(record.commit.as_str())
        .bind(record.deployed.as_millisecond())
        .bind(i64::from(record.held))
        .bind(to_json(&record.earlier)?)
        .execute(&self.writer)
        .await?;
        Ok(())
    }

    /// Its nodes stay pinned to it, so that none falls to `production` unasked.
    pub async fn forget_environment(&self, name: &str) -> Result<()> {
        sqlx::query("DELETE FROM environments WHERE name = $1")
            .bind(name)
            .execute(&self.writer)
            .await?;
        Ok(())
    }

    pub async fn pin(&self, node: &NodeName, environment: Option<String>) -> Result<()> {
        let update =
            sqlx::query("UPDATE nodes SET environment = $1, ran_in = NULL WHERE name = $2");
        update.bind(environment).bind(node.as_str()).execute(&self.writer).await?;
        Ok(())
    }
}
