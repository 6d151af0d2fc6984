//! Pieces to machine code, on all cores, each through the cache.

use std::cmp::Reverse;
use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::time::Instant;

use super::backend::{self, Unit};
use super::check::Part;
use super::pieces::{Assembly, Mode, Piece, WORTHWHILE_BYTES};
use super::ptxas::{Ptxas, restore_names};
use super::{Linker, Plan, flags};
use crate::engine::exec::{Deadline, cores};
use crate::engine::runner::Cached;
use crate::engine::wire::Wire;
use crate::error::append_log;
use crate::link::format::InputKind;
use crate::{Error, Input, Result};

/// What is left for the backend, and what there is to tell.
#[derive(Default)]
pub(super) struct Assembled {
    pub(super) units: Vec<Unit>,
    pub(super) log: String,
    pub(super) cache_warning: Option<String>,
}

struct Run<'a> {
    piece: &'a Piece,
    sources: Vec<Input>,
    bytes: usize,
}

/// Puts each piece's cubin in place of its modules. `parts` and `units` are in the plan's order.
pub(super) fn assemble(
    linker: &Linker,
    plan: &Plan,
    Assembly { ptxas, pieces }: &Assembly,
    (parts, units): (&[&Part], Vec<Unit>),
    deadline: &Deadline,
) -> Result<Assembled> {
    let source = |&index: &usize| {
        let unpacked = parts[index].unpack_ptx()?;
        let input = &units[index].input;
        unpacked.map_or(Ok(input.clone()), |ptx| Input::new(input.name(), ptx).cleaned())
    };
    let runs = pieces.iter().map(|piece| {
        let sources = piece.modules.iter().map(source).collect::<Result<Vec<_>>>()?;
        Ok(Run { piece, bytes: sources.iter().map(|it| it.bytes().len()).sum(), sources })
    });
    let mut runs = runs.collect::<Result<Vec<_>>>()?;
    // Largest first, so that no core is left with a long piece at the end.
    runs.sort_by_key(|run| Reverse(run.bytes));
    let all_bytes = runs.iter().map(|run| run.bytes).sum();
    let (done, total) = (AtomicUsize::new(0), runs.len() + 1);
    linker.report(0, total);

    let compiled = cores::map(&runs, linker.job_count(), |run| {
        let start = Instant::now();
        let cached = compile(linker, ptxas, run, threads(linker, plan, run, all_bytes), deadline)?;
        linker.report(done.fetch_add(1, Ordering::Relaxed) + 1, total);
        Ok((cached, start.elapsed()))
    })?;

    let mut compiled = Vec::from_iter(runs.iter().zip(compiled));
    compiled.sort_unstable_by_key(|(run, _)| run.piece.modules[0]);
    let mut assembled = Assembled::default();
    let mut places = Vec::from_iter(units.into_iter().map(Some));
    for (Run { piece, sources, .. }, (cached, took)) in compiled {
        let (name, (cubin, log)) = (sources[0].name(), cached.value);
        append_log(&mut assembled.log, &restore_names(&log, sources));
        if linker.settings.time {
            append_log(&mut assembled.log, &format!("{name}: compiled in {took:.1?}\n"));
        }
        assembled.cache_warning = assembled.cache_warning.or(cached.warning);
        piece.modules.iter().for_each(|&index| places[index] = None);
        let unit = Unit { kind: InputKind::Cubin, input: Input::shared(name.into(), cubin) };
        // The linker lays constants out in order, and this code expects its own at the start.
        if piece.mode == Mode::Extensible && piece.has_constants {
            assembled.units.push(unit);
        } else {
            places[piece.modules[0]] = Some(unit);
        }
    }
    assembled.units.extend(places.into_iter().flatten());
    Ok(assembled)
}

/// A large whole program gets its share of the jobs as threads, which leave its code as it is.
fn threads(linker: &Linker, plan: &Plan, run: &Run, all_bytes: usize) -> Option<usize> {
    let settings = &linker.settings;
    let is_allowed = run.piece.mode != Mode::Relocatable
        && settings.split.is_none()
        && settings.split_compile.is_none()
        && flags::leaves_threads_to_us(settings, plan);
    (is_allowed && run.bytes >= WORTHWHILE_BYTES)
        .then(|| (linker.job_count() * run.bytes).div_ceil(all_bytes))
        .filter(|&threads| threads > 1)
}

fn compile(
    linker: &Linker,
    ptxas: &Ptxas,
    Run { piece, sources, .. }: &Run,
    threads: Option<usize>,
    deadline: &Deadline,
) -> Result<Cached<(Arc<Vec<u8>>, String)>> {
    let flags = flags::for_ptxas(linker.arch, &linker.settings, piece.mode);
    let digests = || Vec::from_iter(sources.iter().map(Input::digest));
    let request = || (("ptxas".to_owned(), flags.clone()), digests()).encode();
    let make = || {
        let threads = threads.map(|threads| format!("--split-compile={threads}"));
        ptxas.run(&Vec::from_iter(flags.iter().cloned().chain(threads)), sources, deadline)
    };
    let explain = |error: Error| {
        let error =
            error.with_names(|text| restore_names(text, sources)).with_input(sources[0].name());
        backend::locate(error.with_library(&ptxas.file.path, Some(ptxas.release)))
    };
    // The cache holds a finished piece already, as the result of the whole link.
    match piece.mode {
        Mode::Finished => make().map(Cached::miss),
        _ => linker.runner.cached(request, std::slice::from_ref(&ptxas.file), deadline, make),
    }
    .map_err(explain)
}
