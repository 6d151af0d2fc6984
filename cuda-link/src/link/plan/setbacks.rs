//! What a failure rules out for the rest of a link.

use crate::exec::note;
use crate::options::Backend;
use crate::tools::Executor;
use crate::{Error, ErrorKind};

/// How finely the work may be divided. Each gives up all that those before it do.
#[derive(Clone, Copy, Default, PartialEq, Eq, PartialOrd)]
pub(crate) enum Division {
    #[default]
    ByKernel,
    /// Modules stay whole, so that an error is the true one and has their own lines.
    ByModule,
    /// No two modules share a run of `ptxas`, which may reject them together and neither alone.
    Apart,
    /// No whole-program code is linked, since a linker can move its constants.
    Relocatable,
    /// The backend compiles all PTX.
    WithoutPtxas,
}

#[derive(Clone, Default)]
pub(crate) struct Setbacks {
    pub(crate) division: Division,
    /// The failure that led to that division.
    pub(super) cause: Option<Error>,
    /// A backend that lacks something, or can't read an input.
    pub(crate) failed_backend: Option<(Backend, Error)>,
}

impl Setbacks {
    /// The failure that rules out this division, if one does.
    pub(super) fn against(&self, division: Division) -> Option<&Error> {
        self.cause.as_ref().filter(|_| self.division > division)
    }
}

/// Whether the failure is no fault of the way that was taken, so that no other way would help.
pub(crate) fn is_stopped(error: &Error) -> bool {
    matches!(error.kind(), ErrorKind::Cancelled | ErrorKind::TimedOut)
        || error.is_out_of_resources()
}

/// Tells the trace and the cache that a stage goes on in another way after `error`.
pub(crate) fn note_fallback(way: &str, error: &Error, executor: &Executor) {
    note!("trying another way", way = way, because = error.summary());
    executor.note_if_fault(error);
}
