//! `cm-server backup`, `restore` and `move-database`.

use std::io::Write;
use std::path::{Path, PathBuf};

use cm_diagnostic::Diagnostic;
use zeroize::Zeroizing;

use crate::context::Context;
use crate::storage::{Storage, explain};
use crate::store::{Contents, Database, Error, Location};

#[derive(Debug, Clone, clap::Subcommand)]
pub enum Command {
    /// Write the database and the store key to one new file, while servers go on running
    Backup {
        file: PathBuf,
        /// Leave the store key out, so that the file gives no private key away
        #[arg(long)]
        without_key: bool,
    },
    /// Fill an empty database from a backup
    Restore { file: PathBuf },
    /// Move all from the embedded database to the one of --database or the settings, and verify it
    ///
    /// The server must be stopped. The command can be interrupted and repeated.
    MoveDatabase {
        /// The embedded database [default: STATE/cm.db]
        #[arg(long, value_name = "FILE")]
        from: Option<PathBuf>,
    },
}

impl Command {
    pub fn run(self, storage: &Storage) -> Result<(), Diagnostic> {
        let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build();
        let done = runtime.context("cannot start")?.block_on(async {
            match self {
                Self::Backup { file, without_key } => backup(storage, &file, !without_key).await,
                Self::Restore { file } => restore(storage, &file).await,
                Self::MoveDatabase { from } => {
                    let from = from.unwrap_or(storage.state_dir.join(Storage::EMBEDDED));
                    move_database(storage, from).await
                }
            }
        })?;
        let _ = writeln!(std::io::stdout(), "{done}");
        Ok(())
    }
}

async fn backup(storage: &Storage, file: &Path, with_key: bool) -> Result<String, Diagnostic> {
    let doing = format!("cannot back up {} to {}", storage.database, file.display());
    let failed = |error| explain(&doing, error);
    if file.symlink_metadata().is_ok() {
        return Err(Diagnostic::error(format!("{} exists", file.display()))
            .hint("a backup replaces nothing: give a new name"));
    }
    let source = existing(&storage.database).await?;
    source.check_key(&storage.store_key_file).await.map_err(failed)?;
    let key = if with_key {
        Some(Zeroizing::new(std::fs::read_to_string(&storage.store_key_file).context(&doing)?))
    } else {
        None
    };

    let partial =
        Scratch::new(file.with_added_extension(format!("{}.partial", std::process::id())));
    let target = Database::connect(&partial.location()).await.map_err(failed)?;
    let contents = source.copy_to(&target).await.map_err(failed)?;
    target.close_as_backup(key.as_deref().map(String::as_str)).await.map_err(failed)?;
    source.close().await;
    cm_system::fs::rename(&partial.0, file).context(&doing)?;
    Ok(format!("backed up {} to {}", summary(&contents), file.display()))
}

async fn restore(storage: &Storage, file: &Path) -> Result<String, Diagnostic> {
    let doing = format!("cannot restore {} to {}", file.display(), storage.database);
    let failed = |error| explain(&doing, error);
    let _lock = storage.lock()?;
    // The backup itself stays as it is, whatever an upgrade does.
    let copy = Scratch::new(storage.state_dir.join("restore.partial"));
    std::fs::File::open(file)
        .and_then(|mut backup| std::io::copy(&mut backup, &mut std::fs::File::create(&copy.0)?))
        .context(&doing)?;
    let not_whole = format!("{} is not a whole backup of cm-server", file.display());
    let source = Database::connect(&copy.location()).await.context(&not_whole)?;
    let key = source.open_backup().await.context(&not_whole)?.map(Zeroizing::new);
    source.upgrade().await.map_err(failed)?;

    let target = Database::connect(&storage.database).await.map_err(failed)?;
    let key = if storage.store_key_file.exists() { None } else { key };
    if key.is_none() {
        let file = storage.store_key_file.display();
        source.check_key(&storage.store_key_file).await.map_err(|error| match error {
            Error::KeyMissing(_) => Diagnostic::error(format!("{doing}: it holds no store key"))
                .hint(format!("put the site's store.key at {file} first")),
            Error::WrongKey(_) => Diagnostic::error(format!("{doing}: {file} is another site's"))
                .hint("restore into an empty state directory"),
            other => failed(other),
        })?;
    }
    let contents = source.copy_to(&target).await.map_err(failed)?;
    if let Some(key) = key {
        cm_system::fs::create(&storage.store_key_file, key.as_bytes(), 0o600).context(&doing)?;
    }
    source.close().await;
    target.close().await;
    Ok(format!("restored {} to {}", summary(&contents), storage.database))
}

async fn move_database(storage: &Storage, from: PathBuf) -> Result<String, Diagnostic> {
    let (from, to) = (Location::Sqlite(from), &storage.database);
    if !matches!(to, Location::Postgres(_)) {
        return Err(Diagnostic::error("no PostgreSQL database is given to move to")
            .hint("add --database postgres://USER@HOST/NAME, or the setting `database`"));
    }
    let failed = |error| explain(format!("cannot move {from} to {to}"), error);
    storage.check_owner()?;
    let source = existing(&from).await?;
    let target = Database::connect(to).await.map_err(failed)?;
    // This comes before taking the lock, which a server that already runs on the new database
    // holds.
    if source.is_marked_moved_to(&target).await.map_err(failed)? {
        return Ok(format!("{from} has already been moved to {to}"));
    }
    let _lock = storage.lock()?;
    source.upgrade().await.map_err(failed)?;
    source.check_key(&storage.store_key_file).await.map_err(failed)?;
    let contents = match source.already_copied_to(&target).await.map_err(failed)? {
        Some(contents) => contents,
        None => source.copy_to(&target).await.map_err(failed)?,
    };
    source.mark_moved(to, &contents).await.map_err(failed)?;
    source.close().await;
    target.close().await;
    Ok(format!(
        "moved {} to {to}\nstart the server with that as its `database`",
        summary(&contents)
    ))
}

async fn existing(location: &Location) -> Result<Database, Diagnostic> {
    let opening = format!("cannot open the database {location}");
    if let Location::Sqlite(file) = location {
        file.metadata().context(&opening)?;
    }
    Database::connect(location).await.context(&opening)
}

fn summary(contents: &Contents) -> String {
    let count = |table| contents.rows().find(|it| it.0 == table).map_or(0, |it| it.1);
    let all: u64 = contents.rows().map(|it| it.1).sum();
    format!("and verified {all} rows (nodes: {}, reports: {})", count("nodes"), count("reports"))
}

/// An SQLite database that is deleted on drop. Whatever an earlier try left under its name is
/// deleted first.
struct Scratch(PathBuf);

impl Scratch {
    fn new(path: PathBuf) -> Self {
        drop(Self(path.clone()));
        Self(path)
    }

    fn location(&self) -> Location {
        Location::Sqlite(self.0.clone())
    }
}

impl Drop for Scratch {
    fn drop(&mut self) {
        for suffix in ["", "-wal", "-shm", "-journal"] {
            let mut name = self.0.clone().into_os_string();
            name.push(suffix);
            let _ = std::fs::remove_file(name);
        }
    }
}
