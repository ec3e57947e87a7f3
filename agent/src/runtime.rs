//! The one set-up of tokio. The agent is blocking code, and only drives a runtime while it waits
//! for the network, systemd or inotify.

use std::io;

/// A runtime that works on the thread that calls [`Runtime::block_on`], and has no worker threads.
/// It does not wait, when it is dropped, for a name lookup that hangs.
pub struct Runtime(Option<tokio::runtime::Runtime>);

impl Runtime {
    pub fn new() -> io::Result<Self> {
        Ok(Self(Some(tokio::runtime::Builder::new_current_thread().enable_all().build()?)))
    }

    pub fn block_on<T>(&self, work: impl Future<Output = T>) -> T {
        match &self.0 {
            Some(runtime) => runtime.block_on(work),
            None => unreachable!("only `drop` takes the runtime"),
        }
    }
}

impl Drop for Runtime {
    fn drop(&mut self) {
        if let Some(runtime) = self.0.take() {
            runtime.shutdown_background();
        }
    }
}
