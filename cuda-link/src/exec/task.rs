//! Work that can be awaited, on any executor.

use std::fmt;
use std::panic::{AssertUnwindSafe, RefUnwindSafe, UnwindSafe, catch_unwind, resume_unwind};
use std::pin::Pin;
use std::task::{Context, Poll, ready};

use futures_channel::oneshot;

use super::{CancelToken, DEEP, spawn, trace};
use crate::{Error, Result};

/// A link or a compile to await. It needs no particular runtime, and blocks none of its threads.
///
/// The first poll starts it on a thread of its own, where it waits for the
/// [`Budget`](crate::Budget) as other work does.
///
/// Dropping it cancels the work: `ptxas` and workers are killed, and no further step starts. Without
/// a [`Worker`](crate::Worker), a call into NVIDIA's library runs to its end in the background, and
/// exiting meanwhile can crash.
#[must_use = "it does nothing until it is awaited"]
pub struct Task<T> {
    /// The first poll takes this and calls it.
    start: Option<Box<dyn FnOnce() -> Result<()> + Send + Sync>>,
    outcome: oneshot::Receiver<std::thread::Result<Result<T>>>,
    /// This goes once the result is handed over, because a `Program` goes on using the token.
    cancel_on_drop: Option<CancelToken>,
}

// A task that has passed on a panic is finished, so no one can see it half done.
impl<T> UnwindSafe for Task<T> {}
impl<T> RefUnwindSafe for Task<T> {}

impl<T: Send + 'static> Task<T> {
    /// `work` gets the token that dropping the task cancels.
    pub(crate) fn new(work: impl FnOnce(CancelToken) -> Result<T> + Send + Sync + 'static) -> Self {
        let ((sender, outcome), token) = (oneshot::channel(), CancelToken::new());
        let cancel_on_drop = Some(token.clone());
        let start = move || {
            let span = trace::Context::current();
            // The caller's observer may panic, and the panic then belongs to the caller.
            let work = AssertUnwindSafe(move || span.enter(|| work(token)));
            spawn(DEEP, move || _ = sender.send(catch_unwind(work)))
        };
        Self { start: Some(Box::new(start)), outcome, cancel_on_drop }
    }
}

impl<T: Send + 'static> Future for Task<T> {
    type Output = Result<T>;

    fn poll(mut self: Pin<&mut Self>, context: &mut Context<'_>) -> Poll<Result<T>> {
        if let Some(start) = self.start.take() {
            start()?;
        }
        let outcome = ready!(Pin::new(&mut self.outcome).poll(context));
        self.cancel_on_drop = None;
        let outcome =
            outcome.map_err(|_| Error::invalid("this task has already given its result"))?;
        Poll::Ready(outcome.unwrap_or_else(|panic| resume_unwind(panic)))
    }
}

impl<T> Drop for Task<T> {
    fn drop(&mut self) {
        self.cancel_on_drop.iter().for_each(CancelToken::cancel);
    }
}

impl<T> fmt::Debug for Task<T> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Task").finish_non_exhaustive()
    }
}
