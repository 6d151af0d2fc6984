//! Pieces to machine code, on all cores, each through the cache.

use std::sync::Arc;
use std::time::Instant;

use super::backend::{locate, restore_lines, restore_names};
use super::format::forget_thread_count;
use super::plan::{Piece, Route};
use super::request::{Mode, Request, Settings, Tally, flags};
use super::select::{Selection, some_of};
use crate::engine::{Executor, Recipe, Stored, Wire, cores, span};
use crate::error::append_log;
use crate::{Error, Input, Result};

/// The code for the backend, with the pieces' cubins in place of their modules, and the log.
pub(super) fn pieces(
    request: Request,
    selection: &Selection,
    route: &Route,
    tally: &Tally,
    executor: &Executor,
) -> Result<(Vec<Input>, String)> {
    let _span = span!("assemble");
    let bytes = |piece: &Piece| piece.bytes;
    let all_bytes: usize = route.pieces.iter().map(bytes).sum();
    let compiled = cores::map_largest_first(&route.pieces, executor.jobs(), &bytes, |piece| {
        let _span = span!("piece", kernels = contents(piece, selection));
        let (start, share) = (Instant::now(), (executor.jobs() * piece.bytes).div_ceil(all_bytes));
        let (cubin, mut log) = assemble(request, selection, piece, share, executor)?;
        if request.settings.time {
            append_log(
                &mut log,
                &format!("{}: compiled in {:.1?}\n", cubin.name(), start.elapsed()),
            );
        }
        tally.step(piece.kernels);
        Ok((cubin, log))
    })?;

    let (mut code, mut whole_log) = (Vec::new(), String::new());
    let mut places = vec![None; selection.modules.len()];
    for (piece, (cubin, log)) in route.pieces.iter().zip(compiled) {
        append_log(&mut whole_log, &log);
        piece.modules.iter().for_each(|&index| _ = places[index].get_or_insert_with(Vec::new));
        // The linker lays constants out in order, and this code expects its own at the start.
        let goes_first = piece.mode == Mode::Extensible && piece.has_constants;
        if goes_first { &mut code } else { places[piece.modules[0]].get_or_insert_default() }
            .push(cubin);
    }
    for (cubins, module) in places.into_iter().zip(selection.modules()) {
        code.extend(cubins.unwrap_or_else(|| vec![module.code()]));
    }
    Ok((code, whole_log))
}

/// Its kernels, or if it has none its modules.
fn contents(piece: &Piece, selection: &Selection) -> String {
    let modules = || piece.modules.iter().map(|&index| &selection.modules[index]);
    match &piece.excerpt {
        _ if piece.kernels == 0 => some_of(modules().map(|module| module.name.clone())),
        Some(excerpt) => {
            some_of(excerpt.items().filter(|it| it.is_kernel()).map(|it| it.name().into()))
        }
        None => some_of(modules().flat_map(|module| module.kernels()).map(Into::into)),
    }
}

/// One piece's cubin, and a log that has the names and lines of the inputs.
fn assemble(
    request: Request,
    selection: &Selection,
    piece: &Piece,
    share: usize,
    executor: &Executor,
) -> Result<(Input, String)> {
    let modules = piece.modules.iter().map(|&index| &selection.modules[index]);
    let (sources, lines) = match piece.excerpt.as_ref().map(|excerpt| excerpt.canonical()) {
        Some((text, lines)) => {
            (vec![Input::new(&selection.modules[piece.modules[0]].name, text)], Some(lines))
        }
        None => (modules.map(|module| module.source()).collect::<Result<_>>()?, None),
    };
    let own_float = selection.modules[piece.modules[0]].float();
    let settings = &Settings { own_float, ..request.settings.clone() };
    let (cubin, log) = compile(Request { settings, ..request }, piece, &sources, share, executor)?;
    let log = restore_lines(&log, &|line| lines.as_ref()?.original(line));
    Ok((Input::shared(sources[0].name().into(), cubin), restore_names(&log, &sources)))
}

/// A cubin and its log, which has aliases in place of names.
impl Stored for (Arc<Vec<u8>>, String) {}

/// A piece that wants threads gets its `share` of the jobs.
fn compile(
    Request { arch, settings, .. }: Request,
    piece: &Piece,
    sources: &[Input],
    share: usize,
    executor: &Executor,
) -> Result<(Arc<Vec<u8>>, String)> {
    let (ptxas, flags) = (&piece.ptxas, flags::for_ptxas(arch, settings, piece.mode));
    let has_threads = piece.wants_threads
        && (settings.split, settings.split_compile) == (None, None)
        && flags::leaves_threads_to_us(settings, ptxas.release);
    let make = || {
        let threads = flags::steady_threads(u32::try_from(share).unwrap_or(u32::MAX));
        let threads = has_threads.then(|| format!("--split-compile={threads}"));
        let flags = Vec::from_iter(flags.iter().cloned().chain(threads));
        let (mut cubin, log) = ptxas.compile(&flags, sources, &executor.deadline)?;
        if has_threads {
            forget_thread_count(&mut cubin);
        }
        Ok((Arc::new(cubin), log))
    };
    // The cache holds a finished module already, as the result of the whole link.
    let recipe = || {
        (piece.mode != Mode::Finished || piece.excerpt.is_some()).then(|| {
            let digests = Vec::from_iter(sources.iter().map(Input::digest));
            let request = (("ptxas".to_owned(), flags.clone()), (has_threads, digests)).encode();
            Recipe { request, tools: vec![ptxas.file.clone()], ..Recipe::default() }
        })
    };
    executor.note_use(&ptxas.file);
    let blame = |error: Error| error.with_library(&ptxas.file.path, Some(ptxas.release));
    let cached = executor.cached(recipe, make).map_err(blame);
    Ok(cached.map_err(|error| locate(error.with_input(sources[0].name()), sources))?.value)
}
