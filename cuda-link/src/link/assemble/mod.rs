//! Pieces to machine code, on all cores, each through the cache.

use std::cmp::Reverse;
use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::time::Instant;

use super::backend::{Ptxas, WORTHWHILE_BYTES, restore_names};
use super::plan::{Piece, Route};
use super::request::Request;
use super::request::flags::{self, Mode};
use super::select::Selection;
use crate::engine::exec::cores;
use crate::engine::runner::Executor;
use crate::engine::wire::Wire;
use crate::error::append_log;
use crate::{Input, Result};

struct Run<'a> {
    piece: &'a Piece,
    sources: Vec<Input>,
    bytes: usize,
}

/// The code for the backend, with each piece's cubin in place of its modules, and the log.
pub(super) fn pieces(
    request: Request,
    selection: &Selection,
    route: &Route,
    executor: &Executor,
) -> Result<(Vec<Input>, String)> {
    let (done, total) = (AtomicUsize::new(0), route.pieces().len() + 1);
    request.observer.report(0, total);
    let mut places = Vec::from_iter(selection.modules().map(|module| Some(module.code())));
    let (mut first, mut log) = (None, String::new());
    if let Some(assembly) = &route.assembly {
        let runs = assembly.pieces.iter().map(|piece| {
            let sources = piece.modules.iter().map(|&index| selection.modules[index].source());
            let sources = sources.collect::<Result<Vec<_>>>()?;
            Ok(Run { piece, bytes: sources.iter().map(|it| it.bytes().len()).sum(), sources })
        });
        let mut runs = runs.collect::<Result<Vec<_>>>()?;
        // Largest first, so that no core is left with a long piece at the end.
        runs.sort_by_key(|run| Reverse(run.bytes));
        let all_bytes: usize = runs.iter().map(|run| run.bytes).sum();
        let mut compiled = cores::map(&Vec::from_iter(&runs), executor.jobs(), |&run| {
            let (start, share) =
                (Instant::now(), (executor.jobs() * run.bytes).div_ceil(all_bytes));
            let result = compile(request, &assembly.ptxas, run, share, executor)?;
            request.observer.report(done.fetch_add(1, Ordering::Relaxed) + 1, total);
            Ok((run, result, start.elapsed()))
        })?;

        compiled.sort_unstable_by_key(|(run, ..)| run.piece.modules[0]);
        for (Run { piece, sources, .. }, (cubin, printed), took) in compiled {
            let name = sources[0].name();
            append_log(&mut log, &restore_names(&printed, sources));
            if request.settings.time {
                append_log(&mut log, &format!("{name}: compiled in {took:.1?}\n"));
            }
            piece.modules.iter().for_each(|&index| places[index] = None);
            // The linker lays constants out in order, and this code expects its own at the start.
            let goes_first = piece.mode == Mode::Extensible && piece.has_constants;
            let place = if goes_first { &mut first } else { &mut places[piece.modules[0]] };
            *place = Some(Input::shared(name.into(), cubin));
        }
    }
    Ok((first.into_iter().chain(places.into_iter().flatten()).collect(), log))
}

/// A large whole program gets its `share` of the jobs as threads, which leave its code as it is.
fn compile(
    Request { arch, settings, .. }: Request,
    ptxas: &Ptxas,
    Run { piece, sources, bytes }: &Run,
    share: usize,
    executor: &Executor,
) -> Result<(Arc<Vec<u8>>, String)> {
    let flags = flags::for_ptxas(arch, settings, piece.mode);
    let wants_threads = piece.mode != Mode::Relocatable
        && *bytes >= WORTHWHILE_BYTES
        && share > 1
        && (settings.split, settings.split_compile) == (None, None)
        && flags::leaves_threads_to_us(settings, ptxas.release);
    let make = || {
        let threads = wants_threads.then(|| format!("--split-compile={share}"));
        let flags = Vec::from_iter(flags.iter().cloned().chain(threads));
        Ok((ptxas.compile(&flags, sources, &executor.deadline)?, true))
    };
    // The cache holds a finished piece already, as the result of the whole link.
    let key = || {
        let digests = || Vec::from_iter(sources.iter().map(Input::digest));
        (piece.mode != Mode::Finished)
            .then(|| (("ptxas".to_owned(), flags.clone()), digests()).encode())
    };
    Ok(executor.cached(key, std::slice::from_ref(&ptxas.file), make)?.value)
}
