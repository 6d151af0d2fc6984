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
use crate::format::{Lines, calls_warp_helpers, forget_thread_count};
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
    executor.fetch(pieces.iter().flat_map(|it| Run::new(request, selection, it).ok()?.key_parts()));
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
        let (cubin, mut log) = Run::new(request, selection, piece)?.assemble(threads, executor)?;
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

/// One piece as `ptxas` gets it.
struct Run<'a> {
    piece: &'a Piece,
    sources: Vec<Input>,
    /// Where an excerpt's lines are in its module.
    lines: Option<Lines<'a>>,
    flags: Vec<String>,
    has_threads: bool,
}

/// A cubin and its log, which has aliases in place of names.
impl Stored for (Bytes, String) {}

impl<'a> Run<'a> {
    fn new(request: Request, selection: &Selection, piece: &'a Piece) -> Result<Self> {
        let modules = piece.modules.iter().map(|&index| &selection.modules[index]);
        let (sources, lines) = match piece.excerpt.as_ref().map(|excerpt| excerpt.canonical()) {
            Some((text, lines)) => {
                (vec![Input::new(&selection.modules[piece.modules[0]].name, text)], Some(lines))
            }
            None => (modules.map(|module| module.source()).collect::<Result<_>>()?, None),
        };
        let float = selection.modules[piece.modules[0]].float().or(request.options.float());
        let options = &request.options.clone().with_float(float);
        let has_threads = piece.wants_threads
            && (options.split, options.split_compile) == (None, None)
            && ptxas::leaves_threads_to_us(options, piece.ptxas.release);
        let flags = ptxas::flags(request.arch, options, piece.mode);
        Ok(Self { piece, sources, lines, flags, has_threads })
    }

    /// The cache holds a finished module already, as the result of the whole link.
    fn key_parts(&self) -> Option<KeyParts> {
        let Self { piece, sources, flags, has_threads, .. } = self;
        (piece.mode != Mode::Finished || piece.excerpt.is_some()).then_some(())?;
        let digests = Vec::from_iter(sources.iter().map(Input::digest));
        KeyParts::new(&("ptxas", flags, has_threads, digests), vec![piece.ptxas.file.clone()])
    }

    /// Its cubin, and a log that has the names and lines of the inputs. A piece that wants threads
    /// gets about `threads`.
    fn assemble(&self, threads: usize, executor: &Executor) -> Result<(Input, String)> {
        let (ptxas, sources) = (&self.piece.ptxas, &self.sources);
        let make = || {
            let threads = self.has_threads.then(|| ptxas::threads_flag(threads));
            let flags = Vec::from_iter(self.flags.iter().cloned().chain(threads));
            let (mut cubin, log) = ptxas.compile(&flags, sources, &executor.deadline)?;
            if self.has_threads {
                forget_thread_count(&mut cubin);
            }
            Ok((Bytes::from(cubin), log))
        };
        executor.note_use(&ptxas.file);
        let blame = |error: Error| {
            let error = error.with_library(&ptxas.file.path, Some(ptxas.release));
            locate(error.with_input(sources[0].name()), sources)
        };
        let (cubin, log) = executor.cached(|| self.key_parts(), make).map_err(blame)?.value;
        let log = ptxas::restore_lines(&log, &|line| self.lines.as_ref()?.original(line));
        Ok((Input::shared(sources[0].name().into(), cubin), restore_names(&log, sources)))
    }
}
