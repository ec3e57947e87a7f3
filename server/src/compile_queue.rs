//! Runs compiles off the I/O threads, a few at a time, and turns away what would wait too long.

use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::{Arc, Mutex, mpsc};

use tokio::sync::{Semaphore, oneshot};

type Job = Box<dyn FnOnce() + Send>;

pub struct CompileQueue {
    /// One permit for each job that runs or waits.
    places: Arc<Semaphore>,
    jobs: mpsc::Sender<Job>,
}

#[derive(Debug, PartialEq)]
pub enum Error {
    Full,
    Panicked,
}

impl CompileQueue {
    /// The queue has threads of its own, as the compiler would otherwise map a deep stack for every
    /// compile.
    pub fn start(threads: usize, waiting: usize) -> std::io::Result<Self> {
        let (jobs, queue) = mpsc::channel::<Job>();
        let queue = Arc::new(Mutex::new(queue));
        for _ in 0..threads {
            let (queue, runtime) = (queue.clone(), tokio::runtime::Handle::current());
            let next = move || queue.lock().ok()?.recv().ok();
            let thread = std::thread::Builder::new().stack_size(cm_compiler::limits::STACK_BYTES);
            thread.name("compile".into()).spawn(move || {
                let _runtime = runtime.enter();
                while let Some(job) = next() {
                    let _ = catch_unwind(AssertUnwindSafe(job));
                }
            })?;
        }
        Ok(Self { places: Semaphore::new(threads + waiting).into(), jobs })
    }

    pub async fn run<T: Send + 'static>(
        &self,
        job: impl FnOnce() -> T + Send + 'static,
    ) -> Result<T, Error> {
        let place = self.places.clone().try_acquire_owned().map_err(|_| Error::Full)?;
        let (done, result) = oneshot::channel();
        let work = move || {
            // Whoever asked may have hung up.
            if !done.is_closed() {
                let result = job();
                drop(place);
                let _ = done.send(result);
            }
        };
        self.jobs.send(Box::new(work)).map_err(|_| Error::Full)?;
        result.await.map_err(|_| Error::Panicked)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[tokio::test]
    async fn a_full_queue_refuses_and_a_panic_frees_its_place() {
        let queue = CompileQueue::start(1, 1).unwrap();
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
