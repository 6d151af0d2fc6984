//! Telling the caller how far a link has come.

use std::fmt;
use std::sync::{Arc, Mutex};

use crate::engine::lock;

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

/// Counts the steps of one turn, for its observer.
pub(crate) struct Tally(Observer, Mutex<Progress>);

impl Tally {
    /// `steps` come before the link itself.
    pub(crate) fn start(observer: &Observer, steps: usize, kernels_total: usize) -> Self {
        let progress = Progress { done: 0, total: steps + 1, kernels_done: 0, kernels_total };
        let tally = Self(observer.clone(), Mutex::new(progress));
        tally.report(&|it| it);
        tally
    }

    pub(crate) fn step(&self, kernels: usize) {
        self.report(&|it| Progress {
            done: it.done + 1,
            kernels_done: it.kernels_done + kernels,
            ..it
        });
    }

    pub(crate) fn finish(self) {
        self.report(&|it| Progress { done: it.total, kernels_done: it.kernels_total, ..it });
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
