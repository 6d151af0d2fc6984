//! Compiling in the background, behind the requests.

use std::sync::mpsc::{Receiver, channel};
use std::sync::{Arc, Condvar};

use crate::exec::trace::Context;
use crate::exec::{DEEP, PerProcess, cores, spawn};
use crate::{CancelToken, Error, ErrorKind, Result};

/// How many requests are being served.
#[derive(Clone, Debug, Default)]
pub(super) struct Requests(Arc<(PerProcess<usize>, Condvar)>);

/// Counts as one request, until it is dropped.
pub(super) struct Urgent<'a>(&'a Requests);

impl Requests {
    pub(super) fn begin(&self) -> Urgent<'_> {
        *self.0.0.lock() += 1;
        Urgent(self)
    }

    fn wait_for_none(&self) {
        let (count, changed) = &*self.0;
        // A poisoned lock ends the wait too.
        drop(changed.wait_while(count.lock(), |count| *count > 0));
    }
}

impl Drop for Urgent<'_> {
    fn drop(&mut self) {
        let (count, changed) = &*self.0.0;
        *count.lock() -= 1;
        changed.notify_all();
    }
}

/// The background work of [`Program::warm`](super::Program::warm).
///
/// Dropping it starts no further kernel, and waits for those under way. Drop it before the process
/// ends, unless the link has a worker: exiting while NVIDIA's code runs can crash.
#[derive(Debug)]
#[must_use = "dropping it stops the work"]
pub struct Warming {
    stop: CancelToken,
    /// A forked child has no work to wait for.
    outcome: PerProcess<Option<Receiver<Result<()>>>>,
}

impl Warming {
    pub(super) fn start(
        groups: usize,
        threads: usize,
        requests: Requests,
        link: Box<dyn Fn(usize) -> Result<()> + Send + Sync>,
    ) -> Result<Self> {
        let (stop, (sender, outcome)) = (CancelToken::new(), channel());
        let (stopped, context) = (stop.clone(), Context::current());
        let work = move || {
            // One kernel's failure is no reason to leave the others cold.
            let outcomes = cores::map(&Vec::from_iter(0..groups), threads, |&group| {
                requests.wait_for_none();
                Ok(if stopped.is_cancelled() { Ok(()) } else { link(group) })
            });
            let _ = sender.send(outcomes.and_then(|all| all.into_iter().collect()));
        };
        spawn(DEEP, move || context.enter(work))?;
        let warming = Self { stop, outcome: PerProcess::default() };
        *warming.outcome.lock() = Some(outcome);
        Ok(warming)
    }

    /// Waits until every kernel is compiled.
    ///
    /// # Errors
    ///
    /// The error of the first kernel that failed. The others are compiled all the same.
    pub fn wait(self) -> Result<()> {
        let lost = || Error::new(ErrorKind::Crashed, "the background work ended early");
        self.finish().unwrap_or_else(|| Err(lost()))
    }

    fn finish(&self) -> Option<Result<()>> {
        self.outcome.lock().take()?.recv().ok()
    }
}

impl Drop for Warming {
    fn drop(&mut self) {
        self.stop.cancel();
        self.finish();
    }
}
