//! The registry's releases and their archives. One commit holds both, so no release lacks its files.

use cm_catalog::Digest;
use cm_registry::api::Release;
use cm_registry::{Name, Version};

use super::{Result, Store, Transaction, damaged, from_json, time, to_json};

type Row = (String, String, i64, i64, String, Option<String>);

impl Store {
    /// Gives the releases of one module or of all, by name and then oldest version first.
    pub async fn releases(&self, name: Option<&Name>) -> Result<Vec<Release>> {
        let query = match name {
            Some(name) => sqlx::query_as(
                "SELECT about, sha256, size, published_at, publisher, yanked FROM module_releases
                 WHERE name = $1",
            )
            .bind(name.as_str()),
            None => sqlx::query_as(
                "SELECT about, sha256, size, published_at, publisher, yanked FROM module_releases",
            ),
        };
        let rows: Vec<Row> = query.fetch_all(&self.readers).await?;
        let mut releases = rows.into_iter().map(release).collect::<Result<Vec<_>>>()?;
        releases.sort_by_cached_key(|it| (it.about.name.clone(), it.about.version.clone()));
        Ok(releases)
    }

    pub async fn release(&self, name: &Name, version: &Version) -> Result<Option<Release>> {
        Ok(self.releases(Some(name)).await?.into_iter().find(|it| it.about.version == *version))
    }

    pub async fn archive(&self, sha256: Digest) -> Result<Vec<u8>> {
        let query = sqlx::query_scalar("SELECT archive FROM module_archives WHERE sha256 = $1");
        Ok(query.bind(sha256.to_string()).fetch_one(&self.readers).await?)
    }
}

impl Transaction {
    /// Gives false, and changes nothing, if that version exists.
    pub async fn add_release(&mut self, release: &Release, archive: Vec<u8>) -> Result<bool> {
        let added = sqlx::query(
            "INSERT INTO module_releases (name, version, about, sha256, size, published_at, publisher)
             VALUES ($1, $2, $3, $4, $5, $6, $7) ON CONFLICT DO NOTHING",
        )
        .bind(release.about.name.as_str())
        .bind(release.about.version.to_string())
        .bind(to_json(&release.about)?)
        .bind(release.sha256.to_string())
        .bind(release.size as i64)
        .bind(release.published.as_millisecond())
        .bind(&release.publisher)
        .execute(&mut *self.0)
        .await?;
        if added.rows_affected() == 0 {
            return Ok(false);
        }
        let insert = sqlx::query("INSERT INTO module_archives (sha256, archive) VALUES ($1, $2)");
        insert.bind(release.sha256.to_string()).bind(archive).execute(&mut *self.0).await?;
        Ok(true)
    }

    pub async fn save_yank(&mut self, release: &Release) -> Result<()> {
        sqlx::query("UPDATE module_releases SET yanked = $1 WHERE name = $2 AND version = $3")
            .bind(release.yanked.clone())
            .bind(release.about.name.as_str())
            .bind(release.about.version.to_string())
            .execute(&mut *self.0)
            .await?;
        Ok(())
    }
}

fn release((about, sha256, size, published, publisher, yanked): Row) -> Result<Release> {
    Ok(Release {
        about: from_json(&about)?,
        sha256: sha256.parse().map_err(damaged)?,
        size: size as u64,
        published: time(published)?,
        publisher,
        yanked,
    })
}
