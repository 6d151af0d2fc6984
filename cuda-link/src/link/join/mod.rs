//! Joining the code into one result, by a linker unless `ptxas` has made all of it.

mod ir;
mod linker;
mod variables;

use super::assemble::{self, Assembled};
use super::plan::{self, Division, Work, is_stopped, note_fallback};
use super::request::{Emit, Request};
use super::{optimise, verify};
use crate::error::append_log;
use crate::tools::Executor;
use crate::tools::exchange::Output;
use crate::tools::nvjitlink::log;
use crate::tools::ptxas::Mode;
use crate::{Error, ErrorKind, Result};

/// Gives a sound output, and the work as it was done in the end.
pub(super) fn link(
    request: Request,
    mut assembled: Assembled,
    executor: &Executor,
) -> Result<(Work, Output)> {
    loop {
        let work = match join(request, &assembled, executor) {
            Ok(output) => {
                let undefined = ir::undefined(&assembled.work.modules.selection, &output)?;
                let names = Vec::from_iter(undefined.iter().map(String::as_str));
                if !names.is_empty()
                    && let Some(work) = complete(request, &assembled.work, &names, executor)?
                {
                    work
                } else {
                    return Ok((assembled.work, output));
                }
            }
            Err(error) => fall_back(request, assembled.work, error, executor)?,
        };
        assembled = assemble::pieces(request, work, executor)?;
    }
}

fn join(request: Request, assembled: &Assembled, executor: &Executor) -> Result<Output> {
    let Assembled { work, code, log, tally } = assembled;
    let (selection, options, pieces) = work.to_compile();
    let (request, library) = (Request { options, ..request }, &work.route.library);
    let is_finished = request.emit == Emit::Relocatable
        || pieces.iter().any(|piece| piece.mode == Mode::Finished);
    let mut output = match (work.ir_image(request), &code[..]) {
        (Some(kind), _) => ir::image(request, kind, work, executor)?,
        (None, [only]) if is_finished => Output { image: only.shared_bytes(), ..Output::default() },
        (None, _) => match verify::undefined_symbols(request, library, selection, code, executor) {
            Some(error) => Err(error),
            None => linker::link(request, library, selection, code, executor),
        }
        .map_err(|error| verify::explain(selection, library.blame(error)))?,
    };
    let mut whole_log = work.modules.ir.log.clone();
    let optimiser_log = work.optimised.as_ref().map_or("", |optimised| &optimised.log);
    for more in [&work.modules.front.cpp.log, optimiser_log, log, &output.info_log] {
        append_log(&mut whole_log, more);
    }
    output.info_log = whole_log;
    verify::soundness(request, work, code, &output).map_err(|error| library.blame(error))?;
    tally.finish();
    work.optimised.iter().for_each(|optimised| optimised.tally.finish());
    Ok(output)
}

/// The work that may succeed where this has failed. Each fallback gives something up, so they run out.
fn fall_back(request: Request, work: Work, error: Error, executor: &Executor) -> Result<Work> {
    if work.is_divided_by_kernel() && !is_stopped(&error) {
        return work.divided(request, Division::ByModule, error, executor);
    }
    let links_whole_programs = work.route.pieces.iter().any(|piece| piece.mode == Mode::Extensible);
    if links_whole_programs && error.kind() == ErrorKind::BadOutput {
        return work.divided(request, Division::Relocatable, error, executor);
    }
    let undefined = Vec::from_iter(log::undefined(error.log()).into_iter().map(|(name, _)| name));
    // Some releases don't log which symbol they lack.
    let is_refusal = matches!(error.kind(), ErrorKind::Rejected | ErrorKind::UndefinedSymbol);
    if (is_refusal || !undefined.is_empty())
        && let Some(work) = complete(request, &work, &undefined, executor)?
    {
        note_fallback("add what opaque code needs", &error, executor);
        return Ok(work);
    }
    let error = work.modules.advise(request, error);
    let may_choose = request.options.backend.is_none() && work.ir_image(request).is_none();
    match &work.setbacks.failed_backend {
        Some((failed, first)) => Err(plan::neither(first.clone(), failed.other(), error)),
        None if may_choose && plan::allows_fallback(&error) => {
            work.on_other_backend(request, error, executor)
        }
        None => Err(error),
    }
}

/// The work with more modules, if there are any that may define the `undefined` symbols.
fn complete(
    request: Request,
    work: &Work,
    undefined: &[&str],
    executor: &Executor,
) -> Result<Option<Work>> {
    let Some(modules) = work.modules.completed(request, undefined, executor)? else {
        return Ok(None);
    };
    optimise::in_shares(request, work.with_modules(request, modules, executor)?, executor).map(Some)
}
