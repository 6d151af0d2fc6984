//! Pieces to machine code, on all cores, each through the cache.

use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::time::Instant;

use super::backend::{WORTHWHILE_BYTES, locate, restore_names};
use super::plan::{Piece, Route};
use super::request::{Mode, Request, flags};
use super::select::Selection;
use crate::engine::{Executor, Wire, cores};
use crate::error::append_log;
use crate::{Error, Input, Result};

/// The code for the backend, with each piece's cubin in place of its modules, and the log.
pub(super) fn pieces(
    request: Request,
    selection: &Selection,
    route: &Route,
    executor: &Executor,
) -> Result<(Vec<Input>, String)> {
    let (done, total) = (AtomicUsize::new(0), route.pieces.len() + 1);
    request.observer.report(0, total);
    let mut places = Vec::from_iter(selection.modules().map(|module| Some(module.code())));
    let bytes = |piece: &Piece| piece.bytes;
    let all_bytes: usize = route.pieces.iter().map(bytes).sum();
    let compiled = cores::map_largest_first(&route.pieces, executor.jobs(), &bytes, |piece| {
        let (start, share) = (Instant::now(), (executor.jobs() * piece.bytes).div_ceil(all_bytes));
        let sources = piece.modules.iter().map(|&index| selection.modules[index].source());
        let sources = sources.collect::<Result<Vec<_>>>()?;
        let (cubin, log) = compile(request, piece, &sources, share, executor)?;
        let (name, mut log) = (sources[0].name(), restore_names(&log, &sources));
        if request.settings.time {
            append_log(&mut log, &format!("{name}: compiled in {:.1?}\n", start.elapsed()));
        }
        request.observer.report(done.fetch_add(1, Ordering::Relaxed) + 1, total);
        Ok((Input::shared(name.into(), cubin), log))
    })?;

    let (mut first, mut whole_log) = (None, String::new());
    for (piece, (cubin, log)) in route.pieces.iter().zip(compiled) {
        append_log(&mut whole_log, &log);
        piece.modules.iter().for_each(|&index| places[index] = None);
        // The linker lays constants out in order, and this code expects its own at the start.
        let goes_first = piece.mode == Mode::Extensible && piece.has_constants;
        *if goes_first { &mut first } else { &mut places[piece.modules[0]] } = Some(cubin);
    }
    Ok((first.into_iter().chain(places.into_iter().flatten()).collect(), whole_log))
}

/// A large whole program gets its `share` of the jobs as threads, which leave its code as it is.
fn compile(
    Request { arch, settings, .. }: Request,
    piece: &Piece,
    sources: &[Input],
    share: usize,
    executor: &Executor,
) -> Result<(Arc<Vec<u8>>, String)> {
    let (ptxas, flags) = (&piece.ptxas, flags::for_ptxas(arch, settings, piece.mode));
    let wants_threads = piece.mode != Mode::Relocatable
        && piece.bytes >= WORTHWHILE_BYTES
        && share > 1
        && (settings.split, settings.split_compile) == (None, None)
        && flags::leaves_threads_to_us(settings, ptxas.release);
    let make = || {
        let threads = wants_threads.then(|| format!("--split-compile={share}"));
        let flags = Vec::from_iter(flags.iter().cloned().chain(threads));
        ptxas.compile(&flags, sources, &executor.deadline)
    };
    // The cache holds a finished piece already, as the result of the whole link.
    let key = || {
        let digests = || Vec::from_iter(sources.iter().map(Input::digest));
        (piece.mode != Mode::Finished)
            .then(|| (("ptxas".to_owned(), flags.clone()), digests()).encode())
    };
    let blame = |error: Error| error.with_library(&ptxas.file.path, Some(ptxas.release));
    let cached = executor.cached(key, std::slice::from_ref(&ptxas.file), make).map_err(blame);
    Ok(cached.map_err(|error| locate(error.with_input(sources[0].name()), sources))?.value)
}
