//! Runs a test on both kinds of database:
//!
//! ```text
//! on_both!(tokens_are_spent);
//! async fn tokens_are_spent(db: Database) {
//!     let store = db.open().await;
//! }
//! ```

use cm_test_postgres::Postgres;
use tempfile::TempDir;

use super::{IfEmpty, Location, Result, Store};

/// An empty database.
pub struct Database {
    pub location: Location,
    pub dir: TempDir,
}

impl Database {
    pub fn sqlite() -> Self {
        let dir = tempfile::tempdir().unwrap();
        // The name has all that a URL would read as something else.
        Self { location: Location::Sqlite(dir.path().join("a b?mode=ro#%41.db")), dir }
    }

    pub fn postgres() -> Self {
        let url = Postgres::shared().unwrap().create_database().unwrap();
        Self { location: Location::parse(&url).unwrap(), dir: tempfile::tempdir().unwrap() }
    }

    /// On PostgreSQL, each call is one more server.
    pub async fn open(&self) -> Store {
        self.try_open().await.unwrap()
    }

    pub async fn try_open(&self) -> Result<Store> {
        Store::open(&self.location, &self.dir.path().join("store.key"), IfEmpty::Fill).await
    }
}

macro_rules! on_both {
    ($($test:ident),+ $(,)?) => {$(
        mod $test {
            use $crate::store::testing::Database;

            #[tokio::test]
            async fn sqlite() {
                super::$test(Database::sqlite()).await;
            }

            #[tokio::test]
            async fn postgres() {
                super::$test(Database::postgres()).await;
            }
        }
    )+};
}
pub(crate) use on_both;
