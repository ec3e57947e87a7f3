//! The limit on the memory that requests under way hold: their bodies, what those are parsed into,
//! and their answers until they are sent.

use std::collections::HashMap;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use axum::body::{Body, Bytes, HttpBody};
use axum::response::Response;
use cm_api::Code;
use http_body_util::BodyExt;

use crate::error::ApiError;

/// Smaller answers leave at once, through the socket's buffer.
const SMALL_ANSWER: usize = 64 << 10;

pub struct RequestMemory {
    limit: usize,
    used: Mutex<Used>,
}

#[derive(Default)]
struct Used {
    all: usize,
    by_caller: HashMap<Arc<str>, usize>,
}

/// What one request holds, until the last clone is dropped.
#[derive(Clone)]
pub struct Hold(Arc<Held>);

struct Held {
    memory: Arc<RequestMemory>,
    caller: Arc<str>,
    bytes: AtomicUsize,
}

impl RequestMemory {
    pub fn new(limit: usize) -> Arc<Self> {
        Arc::new(Self { limit, used: Mutex::default() })
    }

    /// All callers without a certificate count as one.
    pub fn admit(self: &Arc<Self>, caller: &str) -> Result<Hold, ApiError> {
        let held = Held { memory: self.clone(), caller: caller.into(), bytes: AtomicUsize::new(0) };
        let hold = Hold(Arc::new(held));
        hold.take(0).map(|()| hold)
    }

    fn used(&self) -> MutexGuard<'_, Used> {
        self.used.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

impl Hold {
    /// One caller gets half of the limit, so that it cannot keep the others out.
    pub fn take(&self, bytes: usize) -> Result<(), ApiError> {
        let Held { memory, caller, bytes: own } = &*self.0;
        let (mut used, share) = (memory.used(), memory.limit / 2);
        if own.load(Ordering::Relaxed) + bytes > share {
            let message = format!("the body would take over {} MiB of memory", share >> 20);
            return Err(ApiError::new(Code::TooLarge, message)
                .hint("send less, or raise the server's `request_memory_mib`"));
        }
        let of_caller = used.by_caller.get(caller).copied().unwrap_or(0);
        if used.all + bytes > memory.limit || of_caller + bytes > share {
            let message = "the server has no memory to spare for another request";
            return Err(ApiError::new(Code::Unavailable, message));
        }
        self.add(&mut used, bytes);
        Ok(())
    }

    fn add(&self, used: &mut Used, bytes: usize) {
        if bytes > 0 {
            used.all += bytes;
            *used.by_caller.entry(self.0.caller.clone()).or_default() += bytes;
            self.0.bytes.fetch_add(bytes, Ordering::Relaxed);
        }
    }

    /// Counts a large answer until its reader has had it. It exists by now, so it is never refused.
    pub fn until_sent(self, response: Response) -> Response {
        let size = response.body().size_hint().exact().and_then(|size| usize::try_from(size).ok());
        let Some(size) = size.filter(|size| *size > SMALL_ANSWER) else { return response };
        self.add(&mut self.0.memory.used(), size);
        let (mut head, body) = response.into_parts();
        head.headers.insert(axum::http::header::CONTENT_LENGTH, size.into());
        let body = body.map_frame(move |frame| {
            frame.map_data(|bytes| Bytes::from_owner(Sending { bytes, _hold: self.clone() }))
        });
        Response::from_parts(head, Body::new(body))
    }
}

struct Sending {
    bytes: Bytes,
    _hold: Hold,
}

impl AsRef<[u8]> for Sending {
    fn as_ref(&self) -> &[u8] {
        &self.bytes
    }
}

impl Drop for Held {
    fn drop(&mut self) {
        let (bytes, mut used) = (*self.bytes.get_mut(), self.memory.used());
        used.all -= bytes;
        if let Some(of_caller) = used.by_caller.get_mut(&self.caller) {
            *of_caller -= bytes;
            if *of_caller == 0 {
                used.by_caller.remove(&self.caller);
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn one_caller_gets_half_and_all_together_the_limit() {
        let memory = RequestMemory::new(100);
        let holding = |caller, bytes| {
            let hold = memory.admit(caller).and_then(|hold| hold.take(bytes).map(|()| hold));
            hold.map_err(|refusal| refusal.0.code)
        };
        assert_eq!(holding("a", 51).err(), Some(Code::TooLarge));
        let first = holding("a", 40).unwrap();
        assert_eq!(holding("a", 11).err(), Some(Code::Unavailable));
        let _second = holding("b", 50).unwrap();
        assert_eq!(holding("c", 11).err(), Some(Code::Unavailable));
        drop(first);
        assert!(holding("c", 50).is_ok());
    }
}
