//! The failures that a link recovers from. Each recovery is tried once, with a new plan.

use std::mem::discriminant;

use super::Backend;
use crate::Error;

pub(super) enum Recovery {
    /// In LTO-IR, only a failure shows that a kernel launches others.
    AddDeviceRuntime,
    /// libNVVM drops unused weak functions, and opaque code may have needed one.
    KeepWeakFunctions,
    /// `ptxas` rejected several modules together, which may not be the fault of any.
    CompileApart,
    /// Linking moved the constants of whole-program code.
    CompileRelocatable(Error),
    /// `ptxas` could not be started, or had no folder to work in.
    DoWithoutPtxas(Error),
    /// This backend is missing something, or can't read an input.
    LeaveBackend(Backend, Error),
}

/// Those that were made so far.
#[derive(Default)]
pub(super) struct Recoveries(Vec<Recovery>);

impl Recoveries {
    pub(super) fn has(&self, recovery: &Recovery) -> bool {
        self.0.iter().any(|made| discriminant(made) == discriminant(recovery))
    }

    pub(super) fn add(&mut self, recovery: Recovery) {
        self.0.push(recovery);
    }

    pub(super) fn compiles_apart(&self) -> bool {
        self.has(&Recovery::CompileApart)
    }

    pub(super) fn moved_constants(&self) -> Option<&Error> {
        self.0.iter().find_map(|made| match made {
            Recovery::CompileRelocatable(cause) => Some(cause),
            _ => None,
        })
    }

    pub(super) fn ptxas_fault(&self) -> Option<&Error> {
        self.0.iter().find_map(|made| match made {
            Recovery::DoWithoutPtxas(cause) => Some(cause),
            _ => None,
        })
    }

    pub(super) fn failed_backend(&self) -> Option<(Backend, &Error)> {
        self.0.iter().find_map(|made| match made {
            Recovery::LeaveBackend(backend, cause) => Some((*backend, cause)),
            _ => None,
        })
    }

    /// Whether the state of the machine shaped the result, which no cache key covers.
    pub(super) fn depend_on_the_machine(&self) -> bool {
        self.ptxas_fault().is_some() || self.failed_backend().is_some()
    }
}
