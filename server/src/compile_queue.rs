//! Runs compiles off the I/O threads, a few at a time, and turns away what would wait too long.

use std::sync::Arc;

use tokio::sync::Semaphore;

pub struct CompileQueue {
    /// Those that run and those that wait.
    places: Semaphore,
    threads: Arc<Semaphore>,
}

#[derive(Debug, PartialEq)]
pub enum Error {
    Full,
    Panicked,
}

impl CompileQueue {
    pub fn new(threads: usize, waiting: usize) -> Self {
        Self { places: Semaphore::new(threads + waiting), threads: Semaphore::new(threads).into() }
    }

    pub async fn run<T: Send + 'static>(
        &self,
        job: impl FnOnce() -> T + Send + 'static,
    ) -> Result<T, Error> {
        let _place = self.places.try_acquire().map_err(|_| Error::Full)?;
        let thread = self.threads.clone().acquire_owned().await.map_err(|_| Error::Full)?;
        let work = move || {
            let _thread = thread;
            job()
        };
        tokio::task::spawn_blocking(work).await.map_err(|_| Error::Panicked)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[tokio::test]
    async fn d3_a_full_queue_refuses_and_a_panic_frees_its_place() {
        let queue = CompileQueue::new(1, 1);
        let (release, gate) = std::sync::mpsc::channel();
        let (running, waiting, refused) = tokio::join!(
            biased;
            queue.run(move || gate.recv().unwrap()),
            queue.run(|| panic!("a fault in the compiler")),
            async {
                let refused = queue.run(|| 3).await;
                release.send(1).unwrap();
                refused
            }
        );
        assert_eq!((running, refused), (Ok(1), Err(Error::Full)));
        assert_eq!(waiting, Err::<(), _>(Error::Panicked));
        assert_eq!(queue.run(|| 4).await, Ok(4));
    }
}
