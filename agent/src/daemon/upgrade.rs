//! Switches to a newly installed program in place.
//!
//! The package's scripts therefore restart nothing, and cannot end the run that installs them.

use std::io;
use std::os::unix::fs::MetadataExt;
use std::os::unix::process::CommandExt;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};

use signal_hook::consts::SIGTERM;

pub struct Upgrade {
    program: PathBuf,
    running: Option<(u64, u64)>,
    terminated: Arc<AtomicBool>,
    /// While this flag is set, SIGTERM ends the process at once: the next program would not hear of
    /// it.
    switching: Arc<AtomicBool>,
}

impl Upgrade {
    pub fn watch() -> io::Result<Self> {
        let program = std::env::current_exe().unwrap_or_default();
        let (terminated, switching) = (Arc::default(), Arc::default());
        signal_hook::flag::register(SIGTERM, Arc::clone(&terminated))?;
        signal_hook::flag::register_conditional_default(SIGTERM, Arc::clone(&switching))?;
        Ok(Self { running: file_at(&program), program, terminated, switching })
    }

    pub fn is_installed(&self) -> bool {
        file_at(&self.program).is_some_and(|found| Some(found) != self.running)
    }

    /// Executes the new program, and returns only if that failed. That file is then not tried
    /// again.
    pub fn switch(&mut self) -> io::Error {
        self.running = file_at(&self.program);
        self.switching.store(true, Ordering::SeqCst);
        let error = if self.terminated.load(Ordering::SeqCst) {
            io::Error::other("the daemon is stopping")
        } else {
            std::process::Command::new(&self.program).args(std::env::args_os().skip(1)).exec()
        };
        self.switching.store(false, Ordering::SeqCst);
        error
    }
}

fn file_at(path: &Path) -> Option<(u64, u64)> {
    path.metadata().ok().map(|found| (found.dev(), found.ino()))
}
