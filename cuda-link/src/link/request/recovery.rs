//! The failures that a link recovers from. Each recovery is tried once, with a new plan.

use std::mem::discriminant;

use super::Backend;
use crate::Error;

pub(crate) enum Recovery {
    /// In LTO-IR, only a failure shows that a kernel launches others.
    AddDeviceRuntime,
    /// libNVVM drops unused weak functions, and opaque code may have needed one.
    KeepWeakFunctions,
    /// In LTO-IR, only a failure shows that these are wanted of a library.
    Supply(Vec<String>),
    /// Work that was divided by kernel failed. The whole tells the true error, with its own lines.
    KeepWhole,
    /// `ptxas` rejected several modules together, which may not be the fault of any.
    CompileApart,
    /// Linking moved the constants of whole-program code.
    CompileRelocatable,
    /// `ptxas` could not be started, or had no folder to work in.
    DoWithoutPtxas(Error),
    /// This backend is missing something, or can't read an input.
    LeaveBackend(Backend, Error),
}

impl Recovery {
    /// Whether one of its kind is among `made`. A linker may name only one symbol in each turn.
    pub(crate) fn is_in(&self, made: &[Self]) -> bool {
        match self {
            Self::Supply(names) => names.iter().all(|it| Self::supplied(made).any(|old| old == it)),
            _ => made.iter().any(|it| discriminant(it) == discriminant(self)),
        }
    }

    pub(crate) fn describe(&self) -> &'static str {
        match self {
            Self::AddDeviceRuntime => "add the device runtime",
            Self::KeepWeakFunctions => "keep weak functions",
            Self::Supply(_) => "take more from libraries",
            Self::KeepWhole => "don't divide by kernel",
            Self::CompileApart => "compile each module apart",
            Self::CompileRelocatable => "compile relocatable code",
            Self::DoWithoutPtxas(_) => "do without ptxas",
            Self::LeaveBackend(..) => "use the other backend",
        }
    }

    pub(crate) fn supplied(made: &[Self]) -> impl Iterator<Item = &str> {
        let lists =
            made.iter().filter_map(|it| if let Self::Supply(it) = it { Some(it) } else { None });
        lists.flatten().map(String::as_str)
    }

    pub(crate) fn ptxas_fault(&self) -> Option<&Error> {
        if let Self::DoWithoutPtxas(cause) = self { Some(cause) } else { None }
    }

    pub(crate) fn failed_backend(&self) -> Option<(Backend, &Error)> {
        if let Self::LeaveBackend(backend, cause) = self { Some((*backend, cause)) } else { None }
    }
}
