//! Which recoveries may help after each stage's failure.

use super::plan::{self, Route};
use super::request::{Mode, Recovery, Settings};
use super::select::Selection;
use super::{front, verify};
use crate::{Error, ErrorKind};

/// What is known before any machine code is made.
pub(super) struct Planned {
    pub(super) notes: front::Notes,
    pub(super) selection: Selection,
    /// Those that the front ends have not applied.
    pub(super) settings: Settings,
    pub(super) route: Route,
}

/// Why a turn failed, and the recoveries that may help, the likeliest first.
pub(super) struct Failure {
    pub(super) error: Error,
    pub(super) ways_out: Vec<Recovery>,
}

impl From<Error> for Failure {
    fn from(error: Error) -> Self {
        Self { error, ways_out: Vec::new() }
    }
}

impl Failure {
    fn or_try(mut self, may_help: bool, recovery: Recovery) -> Self {
        self.ways_out.extend(may_help.then_some(recovery));
        self
    }

    /// Of work that was divided by kernel, if it was.
    fn of_work(error: Error, is_divided: bool) -> Self {
        let is_stopped = matches!(error.kind(), ErrorKind::Cancelled | ErrorKind::TimedOut)
            || error.is_out_of_resources();
        Self::from(error).or_try(is_divided && !is_stopped, Recovery::KeepWhole)
    }

    pub(super) fn of_parts(error: Error) -> Self {
        Self::of_work(error, true)
    }

    pub(super) fn of_ptxas(error: Error, Planned { settings, route, .. }: &Planned) -> Self {
        let is_refusal = matches!(error.kind(), ErrorKind::Rejected | ErrorKind::Crashed)
            && !error.is_out_of_resources();
        let shares_a_run = route.pieces.iter().any(|piece| piece.modules.len() > 1);
        let is_avoidable = error.kind() == ErrorKind::Io && !settings.must_split();
        Self::of_work(error.clone(), route.has_excerpts())
            .or_try(is_refusal && shares_a_run, Recovery::CompileApart)
            .or_try(is_avoidable, Recovery::DoWithoutPtxas(error))
    }

    pub(super) fn of_backend(
        error: Error,
        Planned { notes, selection, settings, route }: &Planned,
    ) -> Self {
        let error = route.library.blame(error);
        let may_lack_weak = notes.may_lack_weak_functions
            && selection.has_opaque_code()
            && matches!(error.kind(), ErrorKind::Rejected | ErrorKind::UndefinedSymbol);
        let lacks_runtime = verify::lacks_device_runtime(&error) && !selection.has_device_runtime;
        let open = verify::undefined_names(&error)
            .filter(|it| notes.has_libraries || it.starts_with("__nv_"));
        let open = Vec::from_iter(open.map(String::from));
        let error = match &notes.libdevice_fault {
            Some(fault) if error.message().contains("__nv_") => {
                error.with_fix(format!("libdevice has such functions, but {}", fault.summary()))
            }
            _ if notes.has_libraries && error.kind() == ErrorKind::UndefinedSymbol => {
                let usual = error.fix().unwrap_or_default().to_owned();
                error.with_fix(format!("name each library before those that it uses; or {usual}"))
            }
            _ => error,
        };
        let may_leave = settings.backend.is_none() && plan::allows_fallback(&error);
        Self::of_work(error.clone(), route.has_excerpts())
            .or_try(lacks_runtime, Recovery::AddDeviceRuntime)
            .or_try(selection.has_opaque_code(), Recovery::Supply(open))
            .or_try(may_lack_weak, Recovery::KeepWeakFunctions)
            .or_try(may_leave, Recovery::LeaveBackend(route.library.backend, error))
    }

    pub(super) fn of_constants(error: Error, Planned { route, .. }: &Planned) -> Self {
        let may_be_ours = route.pieces.iter().any(|piece| piece.mode == Mode::Extensible);
        Self::of_work(route.library.blame(error), route.has_excerpts())
            .or_try(may_be_ours, Recovery::CompileRelocatable)
    }
}
