//! Time limits and cancellation.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::mpsc::RecvTimeoutError;
use std::time::{Duration, Instant};

use super::Receiver;
use crate::{Error, ErrorKind, Result};

/// How soon a wait notices that it was cancelled or is out of time.
pub(crate) const POLL: Duration = Duration::from_millis(10);

/// Stops links and compiles from another thread. Clones share one state.
#[derive(Clone, Debug, Default)]
pub struct CancelToken(Arc<AtomicBool>);

impl CancelToken {
    /// A token that is not cancelled.
    pub fn new() -> Self {
        Self::default()
    }

    /// Makes every job that has this token, now or later, fail with [`ErrorKind::Cancelled`].
    pub fn cancel(&self) {
        self.0.store(true, Ordering::Relaxed);
    }

    /// Whether [`cancel`](Self::cancel) was called.
    pub fn is_cancelled(&self) -> bool {
        self.0.load(Ordering::Relaxed)
    }
}

/// When one request must give up.
#[derive(Clone, Debug)]
pub(crate) struct Deadline {
    start: Instant,
    limit: Option<Duration>,
    cancel: Option<CancelToken>,
}

impl Deadline {
    pub(crate) fn new(limit: Option<Duration>, cancel: Option<CancelToken>) -> Self {
        Self { start: Instant::now(), limit, cancel }
    }

    /// The deadline of one step in a child process. If the caller set none, it is one that real
    /// work stays far below, so that a hang still ends.
    pub(crate) fn for_step(&self, input_bytes: usize) -> Self {
        match self.limit {
            Some(_) => self.clone(),
            None => {
                let limit = Duration::from_secs(60 + input_bytes as u64 / 1024);
                Self::new(Some(limit), self.cancel.clone())
            }
        }
    }

    pub(crate) fn check(&self) -> Result<()> {
        if self.cancel.as_ref().is_some_and(CancelToken::is_cancelled) {
            return Err(Error::new(ErrorKind::Cancelled, "the job was cancelled"));
        }
        match self.limit.filter(|&limit| self.start.elapsed() >= limit) {
            Some(limit) => {
                Err(Error::new(ErrorKind::TimedOut, format!("no result within {limit:?}"))
                    .with_fix("raise the time limit, or rebuild an input that may be damaged"))
            }
            None => Ok(()),
        }
    }

    /// The next message, or `None` once the sender is gone.
    pub(crate) fn receive<T: 'static>(&self, receiver: &Receiver<T>) -> Result<Option<T>> {
        loop {
            self.check()?;
            match receiver.within(POLL) {
                Ok(message) => return Ok(Some(message)),
                Err(RecvTimeoutError::Disconnected) => return Ok(None),
                Err(RecvTimeoutError::Timeout) => {}
            }
        }
    }
}
