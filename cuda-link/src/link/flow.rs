//! One link from end to end.

use super::backend::{self, Output};
use super::failure::{Failure, Planned};
use super::format::Parsed;
use super::plan::{self, Planner, Route};
use super::request::{Emit, Recovery, Request, Tally};
use super::select::{Sharers, some_of};
use super::shares::{self, Optimised};
use super::{Compilation, Linked, Plan, assemble, front, kept, recipe, select, tile, verify};
use crate::engine::cpp::SourceFacts;
use crate::engine::{Cached, Executor, Role, Runner, note, span};
use crate::error::append_log;
use crate::{Error, ErrorKind, Input, InputKind, Result};

/// `parsed` is what an earlier [`survey`] made of the inputs.
pub(super) fn link(
    request: Request,
    runner: &Runner,
    parsed: Option<&[Option<Parsed>]>,
) -> Result<Linked> {
    let executor = start(request, runner)?;
    require_inputs(request)?;
    let Cached { value, cost } = through_cache(request, parsed, &executor)?;
    Ok(executor.finish(value, cost))
}

pub(super) fn through_cache(
    request: Request,
    parsed: Option<&[Option<Parsed>]>,
    executor: &Executor,
) -> Result<Cached<Linked>> {
    let _span = span!(
        "link",
        arch = request.arch,
        inputs = some_of(request.inputs.iter().map(|it| it.name().into()))
    );
    let make = || match parsed {
        _ if tile::is_for(request) => tile::compile(request, executor),
        Some(parsed) => run(request, parsed, executor),
        None => run(request, &front::parse(request.inputs, executor)?, executor),
    };
    executor
        .cached_with_headers(|| recipe::of(request, executor), || Ok((make()?, executor.watched())))
}

/// What a program knows before it compiles anything.
pub(super) struct Survey {
    pub(super) parsed: Vec<Option<Parsed>>,
    pub(super) kernel_groups: Vec<Vec<String>>,
    /// Empty without C++, since only a later instance can get a second copy of a variable.
    pub(super) sharers: Vec<Sharers>,
    pub(super) facts: SourceFacts,
}

pub(super) fn survey(request: Request, runner: &Runner) -> Result<Survey> {
    let (_span, executor) = (span!("program", arch = request.arch), &start(request, runner)?);
    require_inputs(request)?;
    tile::refuse_on_demand(request)?;
    let parsed = front::parse(request.inputs, executor)?;
    let Planned { notes, selection, settings, route: Route { library, .. } } =
        &first_stages(request, &parsed, executor)?;
    let request = Request { settings, ..request };
    let listing = selection.lto.then(|| library.listing(request, selection, executor)).transpose();
    let listing = listing.map_err(|error| library.blame(verify::explain(selection, error)))?;
    let listing = listing.flatten();
    let has_cpp = request.inputs.iter().any(|input| input.kind() == InputKind::CudaCpp);
    let sharers = has_cpp.then(|| selection.sharers(listing.as_ref(), executor)).transpose()?;
    Ok(Survey {
        sharers: sharers.unwrap_or_default(),
        parsed,
        facts: notes.facts.clone(),
        kernel_groups: selection.kernel_groups(listing.as_ref(), executor)?,
    })
}

pub(super) fn plan(request: Request, runner: &Runner) -> Result<Plan> {
    let executor = &start(request, runner)?;
    if tile::is_for(request) {
        return tile::plan(request, executor);
    }
    Ok(first_stages(request, &front::parse(request.inputs, executor)?, executor)?.route.plan)
}

/// Takes turns until one succeeds or no recovery is left.
fn run(request: Request, parsed: &[Option<Parsed>], executor: &Executor) -> Result<Linked> {
    let mut made = Vec::new();
    loop {
        let left = made.iter().find_map(Recovery::failed_backend);
        let Failure { error, ways_out } =
            match turn(Request { recoveries: &made, ..request }, parsed, executor) {
                Ok(linked) => return Ok(linked),
                Err(failure) => failure,
            };
        match (ways_out.into_iter().find(|recovery| !recovery.is_in(&made)), left) {
            (Some(recovery), _) => {
                note!("trying another way", way = recovery.describe(), because = error.summary());
                executor.note_if_fault(&error);
                if recovery.failed_backend().is_some() {
                    executor.note_fault();
                }
                made.push(recovery);
            }
            (None, Some((backend, first))) => {
                return Err(plan::neither(first.clone(), backend.other(), error));
            }
            (None, None) => return Err(error),
        }
    }
}

fn first_stages(
    request: Request,
    parsed: &[Option<Parsed>],
    executor: &Executor,
) -> Result<Planned> {
    let (mut inputs, mut notes) = front::compile(request, parsed, executor)?;
    let mut selection = select::modules(request, inputs.clone(), executor)?;
    let supplement = front::supplement(request, &selection, &mut notes, executor)?;
    let has_supplement = supplement.is_some();
    if has_supplement {
        inputs.extend(supplement);
        selection = select::modules(request, inputs, executor)?;
    }
    if let Some(clash) = notes.float_clash.take() {
        selection.note_clash(clash);
    }
    front::hidden::check(&notes.hidden, &selection)?;
    front::check_calls(request, &selection, executor)?;
    let settings = front::settings_after(request, &selection, has_supplement);
    let request = Request { settings: &settings, ..request };
    let mut route = Planner { request, selection: &selection, executor }.route()?;
    route.plan.warnings.extend_from_slice(&notes.warnings);
    route.plan.adaptations.clone_from(&notes.adaptations);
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
    let mut plan = route.plan.clone();

    let passed_on = selection.is_passed_on(request).then_some(InputKind::LtoIr);
    let kept = settings.image.filter(|&kind| kind != InputKind::Cubin).or(passed_on);
    let optimised = shares::optimise(request, &route.library, selection, executor);
    let (mut output, code) = match (optimised.map_err(Failure::of_parts)?, kept) {
        (optimised, Some(kind)) => {
            (kept::code(request, kind, planned, optimised, executor)?, Vec::new())
        }
        (Some(optimised), None) => {
            (compile_optimised(request, optimised, &mut plan, executor)?, Vec::new())
        }
        (None, None) => assemble_and_link(request, planned, executor)?,
    };
    let later_log = std::mem::replace(&mut output.info_log, notes.log.clone());
    append_log(&mut output.info_log, &later_log);

    let kernels =
        verify::output(settings, selection, &output, &mut plan.warnings).map_err(|error| {
            if code.is_empty() {
                Failure::of_parts(error)
            } else {
                Failure::of_backend(error, planned)
            }
        })?;
    if let Some(error) = verify::moved_constants(&code, &output.image)? {
        return Err(Failure::of_constants(error, planned));
    }
    plan.warnings.extend(verify::square_roots(request, selection)?);
    let Output { image, info_log, error_log, .. } = output;
    Ok(Linked {
        image,
        kernels,
        info_log,
        error_log,
        plan,
        facts: notes.facts.clone(),
        is_cached: false,
    })
}

/// The result, and the code that the backend made it of.
fn assemble_and_link(
    request: Request,
    planned: &Planned,
    executor: &Executor,
) -> Result<(Output, Vec<Input>), Failure> {
    let Planned { selection, settings, route, .. } = planned;
    let kernels = selection.kernels().count().max(route.pieces.iter().map(|it| it.kernels).sum());
    let tally = Tally::start(request.observer, route.pieces.len(), kernels);
    let (code, mut log) = assemble::pieces(request, selection, route, &tally, executor)
        .map_err(|error| Failure::of_ptxas(error, planned))?;
    let output = match &code[..] {
        [only] if route.finishes_in_ptxas() || settings.emit == Emit::Relocatable => {
            Output { image: only.shared_bytes(), ..Output::default() }
        }
        _ => {
            let library = &route.library;
            let foreseen = verify::undefined_symbols(request, library, selection, &code, executor);
            let output = foreseen
                .map_or_else(|| backend::link(request, library, selection, &code, executor), Err);
            let explain = |error| verify::explain(selection, library.blame(error));
            output.map_err(|error| Failure::of_backend(explain(error), planned))?
        }
    };
    tally.finish();
    append_log(&mut log, &output.info_log);
    Ok((Output { info_log: log, ..output }, code))
}

/// The PTX of LTO is a lone module, and goes through all the stages as one.
fn compile_optimised(
    request: Request,
    Optimised { ptx, mut log, shares, tally }: Optimised,
    plan: &mut Plan,
    executor: &Executor,
) -> Result<Output, Failure> {
    let (settings, observer) = (&shares::settings_left(request.settings), &Default::default());
    let request =
        Request { inputs: &[ptx], libraries: &[], settings, observer, recoveries: &[], ..request };
    let linked = front::parse(request.inputs, executor).and_then(|it| run(request, &it, executor));
    let Linked { image, info_log, error_log, plan: inner, .. } =
        linked.map_err(Failure::of_parts)?;
    if inner.modules.iter().any(|module| module.compilation != Compilation::WholeProgram) {
        return Err(Failure::of_parts(Error::new(ErrorKind::BadOutput, "the code is relocatable")));
    }
    tally.finish();
    append_log(&mut log, &info_log);
    (plan.is_split, plan.ptxas) = (shares > 1, inner.ptxas);
    Ok(Output { image, info_log: log, error_log, ..Output::default() })
}

pub(super) fn require_inputs(request: Request) -> Result<()> {
    let error = || Error::new(ErrorKind::InvalidArgument, "there is no input to link");
    request.inputs.first().map(drop).ok_or_else(error)
}

/// The checks that cost next to nothing. A wrong choice of any file is found here.
pub(super) fn start<'a>(request: Request, runner: &'a Runner) -> Result<Executor<'a>> {
    let settings = request.settings;
    settings.validate(request.arch)?;
    front::check_options(request)?;
    tile::check(request)?;
    if settings.split_compile_extended.is_some() && runner.worker.is_none() {
        let message = "split_compile_extended needs a worker, because it can crash nvJitLink";
        return Err(Error::new(ErrorKind::InvalidArgument, message).with_fix("call `worker` too"));
    }
    let mut executor = runner.start(&[request.inputs, request.libraries].concat())?;
    executor.compiler = front::tools(request.inputs).first().copied().or(Some(Role::Linker));
    executor.identify(&recipe::roles(request))?;
    Ok(executor)
}
