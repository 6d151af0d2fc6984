//! Time limits and cancellation.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::mpsc::{Receiver, RecvTimeoutError};
use std::time::{Duration, Instant};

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

/// A longer pause in a wait means that this process was suspended.
const LONGEST_PAUSE: Duration = Duration::from_millis(500);

/// When one request must give up.
#[derive(Clone, Debug)]
pub(crate) struct Deadline {
    start: Instant,
    limit: Option<Duration>,
    /// The longest wait for a child process, not counting the time that we spend suspended.
    patience: Option<Duration>,
    /// The first token is the caller's, and dropping a `Task` cancels the second.
    cancel: [Option<CancelToken>; 2],
}

impl Deadline {
    pub(crate) fn new(limit: Option<Duration>) -> Self {
        Self { start: Instant::now(), limit, patience: None, cancel: [None, None] }
    }

    pub(crate) fn cancelled_by(self, cancel: [Option<CancelToken>; 2]) -> Self {
        Self { cancel, ..self }
    }

    /// The deadline of one step in a child process. If the caller set none, it is one that real
    /// work stays far below, so that a hang still ends.
    pub(crate) fn for_step(&self, input_bytes: usize) -> Self {
        let patience = Duration::from_secs(60 + input_bytes as u64 / 1024);
        Self { patience: self.limit.is_none().then_some(patience), ..self.clone() }
    }

    pub(crate) fn check(&self) -> Result<()> {
        if self.cancel.iter().flatten().any(CancelToken::is_cancelled) {
            return Err(Error::new(ErrorKind::Cancelled, "the job was cancelled"));
        }
        within(self.limit, self.start.elapsed())
    }

    /// The next message, or `None` once the sender is gone.
    pub(crate) fn receive<T>(&self, receiver: &Receiver<T>) -> Result<Option<T>> {
        let mut waited = Duration::ZERO;
        loop {
            let start = Instant::now();
            self.check().and_then(|()| within(self.patience, waited))?;
            match receiver.recv_timeout(POLL) {
                Ok(message) => return Ok(Some(message)),
                Err(RecvTimeoutError::Disconnected) => return Ok(None),
                Err(RecvTimeoutError::Timeout) => waited += start.elapsed().min(LONGEST_PAUSE),
            }
        }
    }
}

fn within(limit: Option<Duration>, spent: Duration) -> Result<()> {
    match limit.filter(|&limit| spent >= limit) {
        Some(limit) => Err(Error::new(ErrorKind::TimedOut, format!("no result within {limit:?}"))
            .with_fix("raise the time limit, or rebuild an input that may be damaged")),
        None => Ok(()),
    }
}

#[cfg(all(test, unix))]
#[test]
fn time_spent_suspended_does_not_count_against_a_step() {
    let (sender, receiver) = std::sync::mpsc::channel();
    let step = Deadline { patience: Some(Duration::from_secs(3)), ..Deadline::new(None) };
    let script = format!(
        "sleep 0.1; kill -STOP {0}; sleep 3.5; kill -CONT {0}; sleep 0.1",
        std::process::id()
    );
    std::thread::spawn(move || {
        sender.send(std::process::Command::new("sh").args(["-c", &script]).status().is_ok())
    });
    assert_eq!(step.receive(&receiver), Ok(Some(true)));

    let (_sender, silent) = std::sync::mpsc::channel::<()>();
    let short = Deadline { patience: Some(5 * POLL), ..step };
    assert_eq!(short.receive(&silent).unwrap_err().kind(), ErrorKind::TimedOut);
}
