//! One link from end to end.

use super::modules::Modules;
use super::request::Request;
use super::select::{Sharers, some_of};
use super::{Linked, Plan, assemble, front, join, key, optimise, plan, tile, verify};
use crate::exec::span;
use crate::format::Parsed;
use crate::tools::nvrtc::SourceFacts;
use crate::tools::{Cached, Executor, Role, Runner};
use crate::{Error, InputKind, Result};

/// Every stage, once. A stage that can recover from a failure does so before it returns.
fn run(request: Request, parsed: &[Option<Parsed>], executor: &Executor) -> Result<Linked> {
    let front = front::compile(request, parsed, executor)?;
    let modules = Modules::select(request, front, executor)?;
    let planned = plan::route(request, modules, executor)?;
    let optimised = optimise::in_shares(request, planned, executor)?;
    let assembled = assemble::pieces(request, optimised, executor)?;
    let (work, output) = join::link(request, assembled, executor)?;
    verify::result(request, work, output)
}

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
    let names = request.inputs.iter().map(|input| input.name().into());
    let _span = span!("link", arch = request.arch, inputs = some_of(names.clone()));
    let link = || match parsed {
        _ if tile::is_for(request) => tile::compile(request, executor),
        Some(parsed) => run(request, parsed, executor),
        None => run(request, &front::parse(request.inputs, executor)?, executor),
    };
    executor
        .cached_with_headers(|| key::parts(request, executor), || Ok((link()?, executor.watched())))
}

/// The stages that come before any optimisation or machine code.
fn prepare(request: Request, parsed: &[Option<Parsed>], executor: &Executor) -> Result<plan::Work> {
    let front = front::compile(request, parsed, executor)?;
    plan::route(request, Modules::select(request, front, executor)?, executor)
}

pub(super) fn plan(request: Request, runner: &Runner) -> Result<Plan> {
    let executor = &start(request, runner)?;
    if tile::is_for(request) {
        return tile::plan(request, executor);
    }
    Ok(prepare(request, &front::parse(request.inputs, executor)?, executor)?.route.plan)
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
    let work = prepare(request, &parsed, executor)?;
    let selection = &work.modules.selection;
    let explain = |error| work.route.library.blame(verify::explain(selection, error));
    let listing =
        if selection.lto { work.listing(request, executor).map_err(explain)? } else { None };
    let sharers =
        request.has(InputKind::CudaCpp).then(|| selection.sharers(listing.as_ref(), executor));
    Ok(Survey {
        sharers: sharers.transpose()?.unwrap_or_default(),
        kernel_groups: selection.kernel_groups(listing.as_ref(), executor)?,
        facts: work.modules.front.cpp.facts,
        parsed,
    })
}

pub(super) fn require_inputs(request: Request) -> Result<()> {
    request.inputs.first().map(drop).ok_or_else(|| Error::invalid("there is no input to link"))
}

/// The checks that cost next to nothing. A wrong choice of any file is found here.
pub(super) fn start<'a>(request: Request, runner: &'a Runner) -> Result<Executor<'a>> {
    request.check()?;
    tile::check(request)?;
    if request.options.split_compile_extended.is_some() && runner.worker.is_none() {
        let message = "split_compile_extended needs a worker, because it can crash nvJitLink";
        return Err(Error::invalid(message).with_fix("call `worker` too"));
    }
    let mut executor = runner.start(&[request.inputs, request.libraries].concat())?;
    executor.compiler = front::tools(request).first().copied().or(Some(Role::Linker));
    executor.identify(&key::roles(request))?;
    Ok(executor)
}
