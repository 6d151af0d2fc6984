//! Assembling a file in pieces, each of which the cache may have, and linking those.
//!
//! Whether a file is cut, and where, depends only on its PTX. So a clean build gives the same bytes.

use std::collections::HashSet;
use std::fs;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};

use super::unit::Unit;
use crate::Input;
use crate::cache::Key;
use crate::exec::{cores, note};
use crate::format::{self, Excerpt, InputKind, ItemKind, Outline, Symbol};
use crate::link::{excerpts, keeps_its_code};
use crate::nvcc::halt::Outcome;
use crate::nvcc::plan::{Step, Words};
use crate::nvcc::process::Log;
use crate::nvcc::session::{Work, want_for};
use crate::tools::nvjitlink::LINKS_WHOLE_PROGRAMS;

/// About 64 KiB of PTX. With less, starting `ptxas` would add too much to a cold build.
const WORTH_A_RUN: usize = 16 << 10;

/// The inner error says why the file is to be assembled whole.
pub(super) fn assemble(step: &Step, unit: &Unit) -> Outcome<Result<Work, &'static str>> {
    let session = unit.session;
    let linker = unit.identity.and_then(|identity| identity.linker.as_ref()?.to_str());
    let links = session.release.is_some_and(|release| LINKS_WHOLE_PROGRAMS.contains(release));
    let (Some(linker), Some(arch)) = (linker.filter(|_| links), step.words.value("-arch")) else {
        return Ok(Err("there is no nvlink that can join its pieces"));
    };
    if step.words.iter().any(|word| matches!(word.trim_start_matches('-'), "v" | "verbose")) {
        return Ok(Err("ptxas is asked to tell of it"));
    }
    // A profiler finds a kernel's PTX by its line in one text, which the linker does not renumber.
    if step.knows_file_times() {
        return Ok(Err("it has line information"));
    }
    let ptx = Input::new("", fs::read(&step.operand)?);
    let Some(outline) = Outline::read(&ptx, 1).map(Arc::new) else {
        return Ok(Err("its PTX is not understood"));
    };
    // `ptxas` then gives every kernel a section of shared memory, and the linker does not.
    if outline.items.iter().any(|item| item.kind == ItemKind::Setting && !item.names.is_empty()) {
        return Ok(Err("it has dynamic shared memory"));
    }
    if !keeps_its_code(&outline) {
        return Ok(Err("a kernel needs the address of a variable or a function"));
    }
    let Some(pieces) = excerpts(&outline, WORTH_A_RUN) else {
        return Ok(Err("it makes only one piece"));
    };
    let pieces = Vec::from_iter(pieces.into_iter().map(|(excerpt, _)| excerpt).enumerate());
    session.visit.fetch(pieces.iter().flat_map(|(_, it)| key(step, unit, &it.canonical().0)));
    let size = |(_, piece): &(usize, Excerpt)| piece.items().map(|item| item.content.tokens).sum();
    let has_other_code = AtomicBool::new(false);
    let assemble = |(number, piece): &(usize, Excerpt)| {
        if has_other_code.load(Relaxed) {
            return Ok(Default::default());
        }
        let (cubin, work) = one(step, unit, *number, piece)?;
        for cubin in &cubin {
            has_other_code.fetch_or(format::calls_warp_helpers(&fs::read(cubin)?), Relaxed);
        }
        Ok((cubin, work))
    };
    let assembled =
        cores::map_largest_first(&pieces, cores::count(), &size, |it| Ok(assemble(it)))?;
    let (cubins, works): (Vec<Vec<String>>, Vec<Work>) =
        assembled.into_iter().collect::<Outcome<_>>()?;
    if has_other_code.into_inner() {
        return Ok(Err("a piece would have more code for warps that diverge"));
    }
    let is_quiet = |log: &Log| log.status == 0 && log.is_silent();
    if !works.iter().flat_map(|work| &work.logs).all(is_quiet) {
        return Ok(Err("ptxas has something to say"));
    }
    let mut cpu_time = works.iter().map(|work| work.cpu_time).sum();
    // Where nvcc wants only PTX, `ptxas` checks it and writes nothing.
    if let [cubin] = &step.writes[..] {
        let words = [linker, "-m64", "-arch", arch, "-o", cubin].map(String::from);
        let ran =
            session.try_run(step, &[words.into(), cubins.concat()].concat(), want_for(step, 0))?;
        if !is_quiet(&ran.log) || !has_all(&fs::read(cubin)?, &outline) {
            return Ok(Err("nvlink does not join its pieces"));
        }
        cpu_time += ran.cpu_time;
    }
    note!("assembled in pieces", pieces = pieces.len());
    Ok(Ok(Work { logs: vec![Log::default()], cpu_time, ..Work::default() }))
}

/// The step's program and flags, without its files.
fn flags(step: &Step) -> Vec<String> {
    let is_flag =
        |word: &&String| **word != step.operand && !step.writes.contains(word) && *word != "-o";
    step.words.iter().filter(is_flag).cloned().collect()
}

fn key(step: &Step, unit: &Unit, piece: &[u8]) -> Option<Key> {
    unit.key(&("piece", &flags(step)[1..], step.writes.len(), blake3::hash(piece).as_bytes()))
}

/// Gives the piece's cubin, if the step writes one.
fn one(step: &Step, unit: &Unit, number: usize, piece: &Excerpt) -> Outcome<(Vec<String>, Work)> {
    let (session, text) = (unit.session, piece.canonical().0);
    let own = format!("{}/{}-piece-{number}", session.scratch, step.index);
    let (input, cubin) =
        (format!("{own}.ptx"), Vec::from_iter(step.writes.first().map(|_| format!("{own}.cubin"))));
    let mut words = flags(step);
    let work = unit.cached(&session.visit, (key(step, unit, &text), None), &cubin, || {
        fs::write(&input, &text)?;
        words.push(input);
        if let [cubin] = &cubin[..] {
            words.extend(["-ewp", "-o", cubin].map(String::from));
        }
        let ran = session.try_run(step, &words, want_for(step, text.len() as u64))?;
        // One that fails writes none, and the whole file is the one to say why.
        cubin.iter().filter(|_| ran.log.status != 0).try_for_each(|cubin| fs::write(cubin, []))?;
        Ok(Work { is_fleeting: ran.log.status != 0, ..ran.into() })
    })?;
    Ok((cubin, work))
}

/// Whether the cubin has every kernel and variable that the host may ask for.
fn has_all(cubin: &[u8], outline: &Outline) -> bool {
    let Ok(code) = format::read(InputKind::Cubin, cubin) else { return false };
    let names: HashSet<&str> = code.symbols().iter().map(Symbol::name).collect();
    let is_named = |kind| matches!(kind, ItemKind::Kernel | ItemKind::Global | ItemKind::Constant);
    let mut items = outline.items.iter().filter(|item| is_named(item.kind) && item.is_definition);
    items.all(|item| names.contains(item.name()))
}
