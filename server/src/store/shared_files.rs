//! The files of deployed revisions, which one server puts and the others get.
//!
//! A repo may hold secrets in the clear, so content is sealed and named by a keyed digest.
//! Invariant: only a file that is marked whole is ever given out.

use std::collections::{HashMap, HashSet};

use cm_catalog::Digest;
use jiff::Timestamp;
use sqlx::AssertSqlSafe;

use super::{Result, Store, placeholders};

/// Every part but a file's last has this size.
pub const PART_BYTES: usize = 1 << 20;
const IDS_PER_STATEMENT: usize = 500;

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct FileId(pub(super) String);

pub struct Part {
    pub id: FileId,
    pub number: i64,
    pub bytes: Vec<u8>,
    pub is_last: bool,
}

impl Store {
    pub fn file_id(&self, content: Digest) -> FileId {
        FileId(Digest(self.keyed_digest("shared file", &content.0)).to_string())
    }

    /// Counts as a use of each file, and gives those that are yet to be put. No id may be there
    /// twice.
    pub async fn claim_files(&self, ids: &[FileId]) -> Result<HashSet<FileId>> {
        let mut missing = HashSet::new();
        for ids in ids.chunks(IDS_PER_STATEMENT) {
            let mut query = sqlx::query_as::<_, (String, i64)>(AssertSqlSafe(format!(
                "INSERT INTO shared_files (id, whole, used_at) VALUES {} ON CONFLICT (id)
                 DO UPDATE SET used_at = excluded.used_at RETURNING id, whole",
                placeholders(ids.len(), 3)
            )));
            for id in ids {
                query = query.bind(&id.0).bind(0_i64).bind(Timestamp::now().as_millisecond());
            }
            let mut transaction = self.begin().await?;
            let rows = query.fetch_all(&mut *transaction.0).await?;
            transaction.commit().await?;
            missing.extend(rows.into_iter().filter(|row| row.1 == 0).map(|row| FileId(row.0)));
        }
        Ok(missing)
    }

    /// The files must have been claimed, and each one's parts must come in order.
    pub async fn put_parts(&self, parts: &[Part]) -> Result<()> {
        for parts in parts.chunks(IDS_PER_STATEMENT) {
            let mut insert = sqlx::query(AssertSqlSafe(format!(
                "INSERT INTO shared_file_parts (id, part, sealed) VALUES {} ON CONFLICT DO NOTHING",
                placeholders(parts.len(), 3)
            )));
            for Part { id, number, bytes, .. } in parts {
                let sealed = self.key.seal(&purpose(&id.0, *number), bytes)?;
                insert = insert.bind(&id.0).bind(*number).bind(sealed);
            }
            let mut transaction = self.begin().await?;
            insert.execute(&mut *transaction.0).await?;
            let ended: Vec<_> = parts.iter().filter(|part| part.is_last).collect();
            if !ended.is_empty() {
                let list = placeholders(1, ended.len());
                let update = format!("UPDATE shared_files SET whole = 1 WHERE id IN {list}");
                let update = sqlx::query(AssertSqlSafe(update));
                let update = ended.iter().fold(update, |update, part| update.bind(&part.id.0));
                update.execute(&mut *transaction.0).await?;
            }
            transaction.commit().await?;
        }
        Ok(())
    }

    /// Gives the part with this `number` of each file that has one.
    pub async fn parts(&self, ids: &[FileId], number: i64) -> Result<HashMap<FileId, Vec<u8>>> {
        let mut parts = HashMap::new();
        for ids in ids.chunks(IDS_PER_STATEMENT) {
            let query = sqlx::query_as::<_, (String, Vec<u8>)>(AssertSqlSafe(format!(
                "SELECT id, sealed FROM shared_file_parts JOIN shared_files USING (id)
                 WHERE id IN {} AND part = ${} AND whole = 1",
                placeholders(1, ids.len()),
                ids.len() + 1
            )));
            let query = ids.iter().fold(query, |query, id| query.bind(&id.0)).bind(number);
            for (id, sealed) in query.fetch_all(&self.readers).await? {
                let bytes = self.key.unseal(&purpose(&id, number), &sealed)?.to_vec();
                parts.insert(FileId(id), bytes);
            }
        }
        Ok(parts)
    }

    /// Deletes all shared files. A lone server gets them with a backup, and would not keep them up
    /// to date.
    pub async fn forget_shared_files(&self) -> Result<()> {
        const FORGET: &str = "DELETE FROM environments WHERE revision IS NULL;
            UPDATE environments SET image = NULL WHERE image IS NOT NULL;
            DELETE FROM shared_files WHERE id IS NOT NULL";
        let mut transaction = self.begin().await?;
        sqlx::Executor::execute(&mut *transaction.0, FORGET).await?;
        transaction.commit().await
    }

    /// Deletes a few at a time, so other writers get their turns.
    pub async fn forget_files_unused_since(&self, cutoff: Timestamp) -> Result<()> {
        const BATCH: &str = "DELETE FROM shared_files WHERE id IN (
            SELECT id FROM shared_files WHERE used_at < $1 LIMIT 50)";
        self.delete_in_batches(BATCH, cutoff).await
    }
}

fn purpose(id: &str, part: i64) -> String {
    format!("part {part} of the file {id}")
}
