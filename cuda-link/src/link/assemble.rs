//! Pieces to machine code, on all cores, each through the cache.

use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::time::Instant;

use bytes::Bytes;

use super::plan::{Division, Piece, Work, is_stopped};
use super::request::{Request, Tally};
use super::select::{Selection, some_of};
use crate::cache::Stored;
use crate::error::append_log;
use crate::exec::{cores, note, span};
use crate::format::{calls_warp_helpers, forget_thread_count};
use crate::tools::exchange::{locate, restore_names};
use crate::tools::ptxas::{self, Mode};
use crate::tools::{Executor, KeyParts};
use crate::{Error, ErrorKind, Input, Result};

pub(super) struct Assembled {
    pub(super) work: Work,
    /// The code for the backend, with the pieces' cubins in place of their modules.
    pub(super) code: Vec<Input>,
    pub(super) log: String,
    pub(super) tally: Tally,
}

/// If `ptxas` fails in a way that the division of the work may have caused, it gets coarser pieces.
pub(super) fn pieces(request: Request, mut work: Work, executor: &Executor) -> Result<Assembled> {
    if work.ir_image(request).is_some() {
        return Ok(Assembled { work, code: Vec::new(), log: String::new(), tally: Tally::quiet() });
    }
    loop {
        let (selection, options, pieces) = work.to_compile();
        let kernels =
            selection.kernels().count().max(pieces.iter().map(|piece| piece.kernels).sum());
        let tally = match work.optimised {
            Some(_) => Tally::quiet(),
            None => Tally::start(request.observer, pieces.len(), kernels),
        };
        let error = match compile_all(
            Request { options, ..request },
            selection,
            pieces,
            &tally,
            executor,
        ) {
            Ok(Some((code, log))) => return Ok(Assembled { work, code, log, tally }),
            Ok(None) => {
                note!("assembled whole", because = "a piece has more code for warps that diverge");
                work.undo_cut();
                continue;
            }
            Err(error) => error,
        };
        let is_refusal = matches!(error.kind(), ErrorKind::Rejected | ErrorKind::Crashed);
        let shares_a_run = pieces.iter().any(|piece| piece.modules.len() > 1);
        let division = match is_stopped(&error) {
            false if work.is_divided_by_kernel() => Division::ByModule,
            false if is_refusal && shares_a_run => Division::Apart,
            // It could not be started, or had no folder to work in.
            _ if error.kind() == ErrorKind::Io && !request.must_split() => Division::WithoutPtxas,
            _ => return Err(error),
        };
        work = work.divided(request, division, error, executor)?;
    }
}

/// `None` if cutting the module has changed a kernel.
fn compile_all(
    request: Request,
    selection: &Selection,
    pieces: &[Piece],
    tally: &Tally,
    executor: &Executor,
) -> Result<Option<(Vec<Input>, String)>> {
    let _span = span!("assemble");
    let has_other_code = AtomicBool::new(false);
    let bytes = |piece: &Piece| piece.bytes;
    let all_bytes: usize = pieces.iter().map(bytes).sum();
    let compiled = cores::map_largest_first(pieces, executor.jobs(), &bytes, |piece| {
        if has_other_code.load(Relaxed) {
            return Ok(None);
        }
        let _span = span!("piece", kernels = contents(piece, selection));
        let (start, threads) =
            (Instant::now(), (executor.jobs() * piece.bytes).div_ceil(all_bytes));
        let (cubin, mut log) = assemble(request, selection, piece, threads, executor)?;
        if request.options.time {
            append_log(
                &mut log,
                &format!("{}: compiled in {:.1?}\n", cubin.name(), start.elapsed()),
            );
        }
        has_other_code
            .fetch_or(piece.uncut.is_some() && calls_warp_helpers(cubin.bytes()), Relaxed);
        tally.step(piece.kernels);
        Ok(Some((cubin, log)))
    })?;
    if has_other_code.into_inner() {
        return Ok(None);
    }

    let (mut code, mut whole_log) = (Vec::new(), String::new());
    let mut places = vec![None; selection.modules.len()];
    for (piece, (cubin, log)) in pieces.iter().zip(compiled.into_iter().flatten()) {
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
    Ok(Some((code, whole_log)))
}

/// Its kernels, or if it has none its modules.
fn contents(piece: &Piece, selection: &Selection) -> String {
    let modules = || piece.modules.iter().map(|&index| &selection.modules[index]);
    match &piece.excerpt {
        _ if piece.kernels == 0 => some_of(modules().map(|module| module.name.clone())),
        Some(excerpt) => {
            some_of(excerpt.items().filter(|item| item.is_kernel()).map(|item| item.name().into()))
        }
        None => some_of(modules().flat_map(|module| module.kernels()).map(Into::into)),
    }
}

/// One piece's cubin, and a log that has the names and lines of the inputs.
fn assemble(
    request: Request,
    selection: &Selection,
    piece: &Piece,
    threads: usize,
    executor: &Executor,
) -> Result<(Input, String)> {
    let modules = piece.modules.iter().map(|&index| &selection.modules[index]);
    let (sources, lines) = match piece.excerpt.as_ref().map(|excerpt| excerpt.canonical()) {
        Some((text, lines)) => {
            (vec![Input::new(&selection.modules[piece.modules[0]].name, text)], Some(lines))
        }
        None => (modules.map(|module| module.source()).collect::<Result<_>>()?, None),
    };
    let float = selection.modules[piece.modules[0]].float().or(request.options.float());
    let options = &request.options.clone().with_float(float);
    let (cubin, log) = compile(Request { options, ..request }, piece, &sources, threads, executor)?;
    let log = ptxas::restore_lines(&log, &|line| lines.as_ref()?.original(line));
    Ok((Input::shared(sources[0].name().into(), cubin), restore_names(&log, &sources)))
}

/// A cubin and its log, which has aliases in place of names.
impl Stored for (Bytes, String) {}

/// A piece that wants threads gets about `threads`.
fn compile(
    Request { arch, options, .. }: Request,
    piece: &Piece,
    sources: &[Input],
    threads: usize,
    executor: &Executor,
) -> Result<(Bytes, String)> {
    let (ptxas, flags) = (&piece.ptxas, ptxas::flags(arch, options, piece.mode));
    let has_threads = piece.wants_threads
        && (options.split, options.split_compile) == (None, None)
        && ptxas::leaves_threads_to_us(options, ptxas.release);
    let make = || {
        let threads = has_threads.then(|| ptxas::threads_flag(threads));
        let flags = Vec::from_iter(flags.iter().cloned().chain(threads));
        let (mut cubin, log) = ptxas.compile(&flags, sources, &executor.deadline)?;
        if has_threads {
            forget_thread_count(&mut cubin);
        }
        Ok((cubin.into(), log))
    };
    // The cache holds a finished module already, as the result of the whole link.
    let parts = || {
        (piece.mode != Mode::Finished || piece.excerpt.is_some()).then_some(())?;
        let digests = Vec::from_iter(sources.iter().map(Input::digest));
        KeyParts::new(&("ptxas", &flags, has_threads, digests), vec![ptxas.file.clone()])
    };
    executor.note_use(&ptxas.file);
    let blame = |error: Error| error.with_library(&ptxas.file.path, Some(ptxas.release));
    let cached = executor.cached(parts, make).map_err(blame);
    Ok(cached.map_err(|error| locate(error.with_input(sources[0].name()), sources))?.value)
}
