//! The failures that a link recovers from. Each recovery is tried once, with a new plan.

use std::mem::discriminant;

use super::Backend;
use crate::Error;

pub(crate) enum Recovery {
    /// In LTO-IR, only a failure shows that a kernel launches others.
    AddDeviceRuntime,
    /// libNVVM drops unused weak functions, and opaque code may have needed one.
    KeepWeakFunctions,
    /// `ptxas` rejected several modules together, which may not be the fault of any.
    CompileApart,
    /// Linking moved the constants of whole-program code.
    CompileRelocatable,
    /// `ptxas` could not be started, or had no folder to work in.
    DoWithoutPtxas(Error),
    /// This backend is missing something, or can't read an input.
    LeaveBackend(Backend, Error),
}

/// Those that were made so far.
#[derive(Default)]
pub(crate) struct Recoveries(Vec<Recovery>);

impl Recoveries {
    pub(crate) fn has(&self, recovery: &Recovery) -> bool {
        self.0.iter().any(|made| discriminant(made) == discriminant(recovery))
    }

    /// Adds the first of `candidates` that was not made before, and tells whether there was one.
    pub(crate) fn add_new(&mut self, candidates: Vec<Recovery>) -> bool {
        let new = candidates.into_iter().find(|recovery| !self.has(recovery));
        new.map(|recovery| self.0.push(recovery)).is_some()
    }

    pub(crate) fn compiles_apart(&self) -> bool {
        self.has(&Recovery::CompileApart)
    }

    pub(crate) fn ptxas_fault(&self) -> Option<&Error> {
        self.0.iter().find_map(|made| match made {
            Recovery::DoWithoutPtxas(cause) => Some(cause),
            _ => None,
        })
    }

    pub(crate) fn failed_backend(&self) -> Option<(Backend, &Error)> {
        self.0.iter().find_map(|made| match made {
            Recovery::LeaveBackend(backend, cause) => Some((*backend, cause)),
            _ => None,
        })
    }

    /// Whether the state of the machine shaped the result, which no cache key covers.
    pub(crate) fn depend_on_the_machine(&self) -> bool {
        self.ptxas_fault().is_some() || self.failed_backend().is_some()
    }
}
