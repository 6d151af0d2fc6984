//! Telling the caller how far a link has come.

use std::fmt;
use std::sync::{Arc, Mutex};

use crate::exec::lock;

/// How far a link has come.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Progress {
    /// The steps that are finished.
    pub done: usize,
    /// All steps: one for each run of `ptxas` or share of an LTO link, and one for the link.
    pub total: usize,
    /// The kernels that are compiled.
    pub kernels_done: usize,
    /// All kernels, as far as they are known. Those of LTO-IR may not be.
    pub kernels_total: usize,
}

#[derive(Clone, Default)]
pub(crate) struct Observer(pub(crate) Option<Arc<dyn Fn(Progress) + Send + Sync>>);

/// Counts the steps of a link, for its observer.
pub(crate) struct Tally(Observer, Mutex<Progress>);

impl Tally {
    /// `steps` come before the link itself.
    pub(crate) fn start(observer: &Observer, steps: usize, kernels_total: usize) -> Self {
        let progress = Progress { done: 0, total: steps + 1, kernels_done: 0, kernels_total };
        let tally = Self(observer.clone(), Mutex::new(progress));
        tally.report(&|progress| progress);
        tally
    }

    /// One that tells no one.
    pub(crate) fn quiet() -> Self {
        Self::start(&Observer(None), 0, 0)
    }

    pub(crate) fn step(&self, kernels: usize) {
        self.report(&|old| Progress {
            done: old.done + 1,
            kernels_done: old.kernels_done + kernels,
            ..old
        });
    }

    pub(crate) fn finish(&self) {
        self.report(&|old| Progress { done: old.total, kernels_done: old.kernels_total, ..old });
    }

    /// The lock keeps the reports in order.
    fn report(&self, change: &dyn Fn(Progress) -> Progress) {
        let mut progress = lock(&self.1);
        *progress = change(*progress);
        self.0.0.iter().for_each(|observer| observer(*progress));
    }
}

impl fmt::Debug for Observer {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("Observer")
    }
}
