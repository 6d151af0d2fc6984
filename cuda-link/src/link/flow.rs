//! One link from end to end.

use super::backend::{self, Output};
use super::format::Parsed;
use super::plan::{self, Planner, Route};
use super::request::{Backend, Emit, Mode, Recovery, Request, Settings};
use super::select::{self, Selection};
use super::{Linked, Plan, assemble, front, verify};
use crate::engine::{Executor, Role, Runner, ToolFile, Wire, cores};
use crate::error::append_log;
use crate::{Error, ErrorKind, Input, Result};

pub(super) fn link(request: Request, runner: &Runner) -> Result<Linked> {
    let (executor, files) = start(request, runner)?;
    if request.inputs.is_empty() {
        return Err(Error::new(ErrorKind::InvalidArgument, "there is no input to link"));
    }
    let linked = executor.cached(|| key(request, &executor), &files, || run(request, &executor))?;
    Ok(executor.finish(linked))
}

pub(super) fn plan(request: Request, runner: &Runner) -> Result<Plan> {
    let (executor, _) = &start(request, runner)?;
    Ok(first_stages(request, &front::parse(request.inputs, executor)?, executor)?.route.plan)
}

/// Takes turns until one succeeds or no recovery is left.
fn run(request: Request, executor: &Executor) -> Result<Linked> {
    let parsed = &front::parse(request.inputs, executor)?;
    let mut made = Vec::new();
    loop {
        let left = made.iter().find_map(Recovery::failed_backend);
        if left.is_some() || made.iter().any(|it| it.ptxas_fault().is_some()) {
            executor.note_fault();
        }
        let Failure { error, ways_out } =
            match turn(Request { recoveries: &made, ..request }, parsed, executor) {
                Ok(linked) => return Ok(linked),
                Err(failure) => failure,
            };
        match (ways_out.into_iter().find(|recovery| !recovery.is_in(&made)), left) {
            (Some(recovery), _) => made.push(recovery),
            (None, Some((backend, first))) => {
                return Err(plan::neither(first.clone(), backend.other(), error));
            }
            (None, None) => return Err(error),
        }
    }
}

/// What is known before any machine code is made.
struct Planned {
    notes: front::Notes,
    selection: Selection,
    /// Those that the front ends have not applied.
    settings: Settings,
    route: Route,
}

fn first_stages(
    request: Request,
    parsed: &[Option<Parsed>],
    executor: &Executor,
) -> Result<Planned> {
    let (inputs, notes) = front::compile(request, parsed, executor)?;
    let selection = select::modules(request, inputs, executor)?;
    front::check_calls(request, &selection, executor)?;
    let settings = front::settings_left(request, selection.lto);
    let request = Request { settings: &settings, ..request };
    let route = Planner { request, selection: &selection, executor }.route()?;
    Ok(Planned { notes, selection, settings, route })
}

/// Every stage, once.
fn turn(
    request: Request,
    parsed: &[Option<Parsed>],
    executor: &Executor,
) -> Result<Linked, Failure> {
    let planned = &first_stages(request, parsed, executor)?;
    let Planned { notes, selection, settings, route } = planned;
    let request = Request { settings, ..request };

    let (code, assembly_log) = assemble::pieces(request, selection, route, executor)
        .map_err(|error| Failure::of_ptxas(error, planned))?;
    let mut output = match &code[..] {
        [only] if route.finishes_in_ptxas() || settings.emit == Emit::Relocatable => {
            Output { image: only.shared_bytes(), ..Output::default() }
        }
        _ => backend::link(request, &route.library, selection, &code, executor)
            .map_err(|error| Failure::of_backend(verify::explain(selection, error), planned))?,
    };
    request.observer.report(route.pieces.len() + 1, route.pieces.len() + 1);
    let backend_log = std::mem::replace(&mut output.info_log, notes.log.clone());
    [assembly_log, backend_log].iter().for_each(|log| append_log(&mut output.info_log, log));

    let mut plan = route.plan.clone();
    let kernels = verify::output(settings, selection, &output, &mut plan.warnings)
        .map_err(|error| Failure::of_backend(error, planned))?;
    if let Some(error) = verify::moved_constants(&code, &output.image)? {
        return Err(Failure::of_constants(error, planned));
    }
    let Output { image, info_log, error_log, .. } = output;
    Ok(Linked { image, kernels, info_log, error_log, plan, is_cached: false })
}

/// Why a turn failed, and the recoveries that may help, the likeliest first.
struct Failure {
    error: Error,
    ways_out: Vec<Recovery>,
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

    fn of_ptxas(error: Error, Planned { settings, route, .. }: &Planned) -> Self {
        let is_refusal = matches!(error.kind(), ErrorKind::Rejected | ErrorKind::Crashed);
        let shares_a_run = route.pieces.iter().any(|piece| piece.modules.len() > 1);
        let is_avoidable = error.kind() == ErrorKind::Io && !settings.must_split();
        Self::from(error.clone())
            .or_try(is_refusal && shares_a_run, Recovery::CompileApart)
            .or_try(is_avoidable, Recovery::DoWithoutPtxas(error))
    }

    fn of_backend(error: Error, Planned { notes, selection, settings, route }: &Planned) -> Self {
        let error = route.library.blame(error);
        let may_lack_weak = notes.may_lack_weak_functions
            && selection.has_opaque_code()
            && matches!(error.kind(), ErrorKind::Rejected | ErrorKind::UndefinedSymbol);
        let lacks_runtime = verify::lacks_device_runtime(&error) && !selection.has_device_runtime;
        let may_leave = settings.backend.is_none() && plan::allows_fallback(&error);
        Self::from(error.clone())
            .or_try(lacks_runtime, Recovery::AddDeviceRuntime)
            .or_try(may_lack_weak, Recovery::KeepWeakFunctions)
            .or_try(may_leave, Recovery::LeaveBackend(route.library.backend, error))
    }

    fn of_constants(error: Error, Planned { route, .. }: &Planned) -> Self {
        let may_be_ours = route.pieces.iter().any(|piece| piece.mode == Mode::Extensible);
        Self::from(route.library.blame(error)).or_try(may_be_ours, Recovery::CompileRelocatable)
    }
}

/// The checks that cost next to nothing, and every file that could shape the result. Which ones do
/// is not known before parsing. A wrong choice of any file is found here.
fn start<'a>(request: Request, runner: &'a Runner) -> Result<(Executor<'a>, Vec<ToolFile>)> {
    let settings = request.settings;
    settings.validate(request.arch)?;
    if settings.split_compile_extended.is_some() && runner.worker.is_none() {
        let message = "split_compile_extended needs a worker, because it can crash nvJitLink";
        return Err(Error::new(ErrorKind::InvalidArgument, message).with_fix("call `worker` too"));
    }
    let (mut executor, mut roles) = (runner.start(request.inputs)?, front::tools(request.inputs));
    executor.compiler = roles.first().copied();
    roles.extend([Role::Driver, Role::DeviceRuntime]);
    if settings.backend != Some(Backend::Driver) {
        roles.extend([Role::Linker, Role::Ptxas]);
    }
    let files = executor.identify(&roles)?;
    Ok((executor, files))
}

/// `None` if an option names a file, whose content no key would cover.
fn key(Request { arch, inputs, settings, .. }: Request, executor: &Executor) -> Option<Vec<u8>> {
    if settings.names_a_file() {
        return None;
    }
    let threads = executor.threads_to_read(inputs.iter().map(Input::unhashed_bytes).sum());
    let digests = cores::map(inputs, threads, |it| Ok((it.name().to_owned(), it.digest())));
    Some((format!("link {arch} {settings:?} {:?}", executor.runner.limits), digests).encode())
}
