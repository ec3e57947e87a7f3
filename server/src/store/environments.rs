//! The revision that each environment serves, and the nodes that are pinned to one.

use std::collections::BTreeMap;

use cm_catalog::NodeName;
use cm_git::{Commit, RefName};
use jiff::Timestamp;

use super::{FileId, Result, Store, Topic, Transaction, damaged, from_json, time, to_json};

#[derive(Clone, PartialEq)]
pub struct EnvironmentRecord {
    /// The branch. Only a git repo has this and `commit`.
    pub branch: Option<RefName>,
    pub commit: Option<Commit>,
    /// The time of the deploy, in whole milliseconds.
    pub deployed: Timestamp,
    pub held: bool,
    pub earlier: Vec<Commit>,
    /// The shared file that lists the revision's files, if servers share the database.
    pub image: Option<FileId>,
}

type Row = (String, Option<String>, Option<String>, i64, i64, String, Option<String>);

macro_rules! select {
    ($rest:literal) => {
        concat!(
            "SELECT name, branch, revision, deployed_at, held, earlier, image FROM environments ",
            $rest
        )
    };
}

impl Store {
    pub async fn environments(&self) -> Result<BTreeMap<String, EnvironmentRecord>> {
        let rows: Vec<Row> = sqlx::query_as(select!("")).fetch_all(&self.readers).await?;
        rows.into_iter().map(|row| Ok((row.0.clone(), record(row)?))).collect()
    }

    pub async fn environment(&self, name: &str) -> Result<Option<EnvironmentRecord>> {
        let query = sqlx::query_as(select!("WHERE name = $1")).bind(name);
        query.fetch_optional(&self.readers).await?.map(record).transpose()
    }
}

impl Transaction {
    /// Gives false, and changes nothing, if the record is no longer `old` because another server
    /// was faster. The nodes of an environment that goes stay pinned to it, so that none falls to
    /// `production` unasked.
    pub async fn replace_environment(
        &mut self,
        name: &str,
        old: Option<&EnvironmentRecord>,
        new: Option<&EnvironmentRecord>,
    ) -> Result<bool> {
        let found = sqlx::query_as(select!("WHERE name = $1")).bind(name);
        let found = found.fetch_optional(&mut *self.0).await?.map(record).transpose()?;
        if found.as_ref() != old {
            return Ok(false);
        }
        let delete = sqlx::query("DELETE FROM environments WHERE name = $1").bind(name);
        delete.execute(&mut *self.0).await?;
        if let Some(new) = new {
            sqlx::query(
                "INSERT INTO environments (name, branch, revision, deployed_at, held, earlier, image)
                 VALUES ($1, $2, $3, $4, $5, $6, $7)",
            )
            .bind(name)
            .bind(new.branch.as_ref().map(RefName::to_string))
            .bind(new.commit.as_ref().map(Commit::to_string))
            .bind(new.deployed.as_millisecond())
            .bind(i64::from(new.held))
            .bind(to_json(&new.earlier)?)
            .bind(new.image.clone().map(|id| id.0))
            .execute(&mut *self.0)
            .await?;
        }
        self.announce(Topic::Environments).await.map(|()| true)
    }

    pub async fn pin(&mut self, node: &NodeName, environment: Option<&str>) -> Result<()> {
        let update =
            "UPDATE nodes SET environment = $1, ran_in = NULL, usually_in = NULL WHERE name = $2";
        sqlx::query(update).bind(environment).bind(node.as_str()).execute(&mut *self.0).await?;
        Ok(())
    }
}

fn record((_, branch, commit, deployed, held, earlier, image): Row) -> Result<EnvironmentRecord> {
    Ok(EnvironmentRecord {
        branch: branch.map(|text| text.parse()).transpose().map_err(damaged)?,
        commit: commit.map(|text| text.parse()).transpose().map_err(damaged)?,
        deployed: time(deployed)?,
        held: held != 0,
        earlier: from_json(&earlier)?,
        image: image.map(FileId),
    })
}
