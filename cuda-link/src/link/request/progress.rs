//! Telling the caller how far a link has come.

use std::fmt;
use std::sync::Arc;

/// How far a link has come.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Progress {
    /// The steps that are finished.
    pub done: usize,
    /// All steps: one for each run of `ptxas`, and one for the link.
    pub total: usize,
}

#[derive(Clone, Default)]
pub(crate) struct Observer(pub(crate) Option<Arc<dyn Fn(Progress) + Send + Sync>>);

impl Observer {
    pub(crate) fn report(&self, done: usize, total: usize) {
        self.0.iter().for_each(|observer| observer(Progress { done, total }));
    }
}

impl fmt::Debug for Observer {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("Observer")
    }
}
