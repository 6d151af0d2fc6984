//! Work that can be awaited, on any executor.

use std::fmt;
use std::panic::{AssertUnwindSafe, catch_unwind, resume_unwind};
use std::pin::Pin;
use std::sync::{Arc, Mutex};
use std::task::{Context, Poll, Waker};

use super::sync::lock;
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
    state: Arc<Mutex<State<T>>>,
    dropped: CancelToken,
}

type Work<T> = Box<dyn FnOnce(CancelToken) -> Result<T> + Send>;

enum State<T> {
    New(Work<T>),
    Running(Waker),
    Done(std::thread::Result<Result<T>>),
    Taken,
}

impl<T> Task<T> {
    /// `work` gets the token that dropping this cancels.
    pub(crate) fn new(work: impl FnOnce(CancelToken) -> Result<T> + Send + 'static) -> Self {
        Self {
            state: Arc::new(Mutex::new(State::New(Box::new(work)))),
            dropped: CancelToken::new(),
        }
    }
}

impl<T: Send + 'static> Task<T> {
    fn start(&self, work: Work<T>) -> Result<()> {
        let (state, dropped, span) =
            (self.state.clone(), self.dropped.clone(), trace::Context::current());
        spawn(
            DEEP,
            Box::new(move || {
                // The caller's observer may panic, and the caller would wait for ever.
                let outcome = catch_unwind(AssertUnwindSafe(|| span.enter(|| work(dropped))));
                let before = std::mem::replace(&mut *lock(&state), State::Done(outcome));
                if let State::Running(waker) = before {
                    waker.wake();
                }
            }),
        )
    }
}

impl<T: Send + 'static> Future for Task<T> {
    type Output = Result<T>;

    fn poll(self: Pin<&mut Self>, context: &mut Context<'_>) -> Poll<Result<T>> {
        let mut state = lock(&self.state);
        match std::mem::replace(&mut *state, State::Taken) {
            State::New(work) => self.start(work)?,
            State::Running(_) => {}
            State::Done(outcome) => {
                return Poll::Ready(outcome.unwrap_or_else(|it| resume_unwind(it)));
            }
            State::Taken => {
                let message = "this task has already given its result";
                return Poll::Ready(Err(Error::invalid(message)));
            }
        }
        *state = State::Running(context.waker().clone());
        Poll::Pending
    }
}

impl<T> Drop for Task<T> {
    fn drop(&mut self) {
        // A `Program` that was handed over goes on using the token.
        if matches!(*lock(&self.state), State::Running(_)) {
            self.dropped.cancel();
        }
    }
}

impl<T> fmt::Debug for Task<T> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Task").finish_non_exhaustive()
    }
}
