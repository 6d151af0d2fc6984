//! Compiling the device code for one target.
//!
//! nvcc's own step always starts. If cores are idle, the file is also divided among them by kernel,
//! and the first of the two to finish gives the PTX. Both give the same text.

mod division;
mod runs;

use std::collections::HashSet;
use std::sync::atomic::Ordering::SeqCst;

use self::runs::{Run, Runs};
use super::Unit;
use crate::Input;
use crate::exec::trace::Context;
use crate::exec::{cores, lock, note, settings};
use crate::format::cpp::DeviceCode;
use crate::format::{Item, Outline, merge};
use crate::nvcc::halt::{Halt, Outcome, plain};
use crate::nvcc::plan::Step;
use crate::nvcc::session::Work;

/// Less PTX than this is left as `cicc` wrote it, and so never comes from shares.
const LEAST_MERGED_BYTES: usize = 64 << 10;

pub(super) fn compile(step: &Step, unit: &Unit) -> Outcome<Work> {
    let runs = Runs::new(step, unit);
    let forced = settings::shares().ok().flatten();
    let work = match step.against_spreading() {
        Some(flag) => {
            note!("not divided", because = format!("cicc gets {flag}"));
            runs.adopt(runs.whole()?, None)?
        }
        None if forced.map_or(cores::count() < 3, |shares| shares < 2) => {
            undivided(&runs, runs.whole()?)?
        }
        None => race(&runs, forced)?,
    };
    lock(&unit.session.tally).compiled += work.kernels;
    Ok(work)
}

fn race(runs: &Runs, forced: Option<usize>) -> Outcome<Work> {
    let context = Context::current();
    let divide = || {
        let divided = context.enter(|| division::run(runs, forced));
        runs.is_decided.fetch_or(divided.is_ok(), SeqCst);
        if let Err(Halt::Plain(why)) = &divided {
            note!("not divided", because = why);
        }
        divided
    };
    std::thread::scope(|scope| {
        let division = std::thread::Builder::new().spawn_scoped(scope, divide)?;
        let whole = runs.whole();
        // A division that was asked for gets its time.
        runs.is_decided.fetch_or(forced.is_none() || whole.is_err(), SeqCst);
        match division.join() {
            Ok(Ok((survey, ptx))) => runs.adopt(survey, Some(ptx)),
            _ => undivided(runs, whole?),
        }
    })
}

/// Gives the whole file's PTX the form that shares of it would have had.
fn undivided(runs: &Runs, whole: Run) -> Outcome<Work> {
    let ptx = whole.read(runs::PTX)?;
    // Merging adds no more than a prototype for each function.
    let may_be_large = ptx.len() >= LEAST_MERGED_BYTES / 2;
    let code = may_be_large.then(|| whole.read(runs::DEVICE_CODE)).transpose()?;
    let merged = code.as_ref().and_then(|code| {
        let code = DeviceCode::read(code)?;
        let all = HashSet::from_iter(code.kernels());
        let merged = outline(ptx).and_then(|outline| merged(&code, &[(&outline, all)]));
        merged.inspect_err(|why| note!("the PTX stays as it is", because = why)).ok()
    });
    runs.adopt(whole, merged)
}

fn outline(ptx: Vec<u8>) -> Outcome<Outline> {
    Outline::read(&Input::new("", ptx), 1).map_or_else(|| plain("its PTX is not understood"), Ok)
}

/// What keeps a file's kernels from being taken apart, if anything does.
fn check_divisible(code: &DeviceCode) -> Outcome<()> {
    match code.has_numbered_parts() {
        Some(why) => plain(why),
        None if code.kernels().nth(1).is_none() => plain("it has no two kernels"),
        None => Ok(()),
    }
}

fn merged(code: &DeviceCode, parts: &[(&Outline, HashSet<&str>)]) -> Outcome<Vec<u8>> {
    check_divisible(code)?;
    let all: HashSet<&str> = code.kernels().collect();
    let kernels = |outline: &'_ Outline| {
        HashSet::from_iter(
            outline.items.iter().filter(|item| item.is_kernel()).map(Item::name).map(String::from),
        )
    };
    let expected: HashSet<String> = all.iter().map(|name| (*name).into()).collect();
    if parts.iter().any(|(outline, _)| kernels(outline) != expected) {
        return plain("its kernels depend on each other's bodies");
    }
    let ptx = merge(parts, &|name| code.position(name)).map_err(Halt::Plain)?;
    if ptx.len() < LEAST_MERGED_BYTES { plain("its PTX is small") } else { Ok(ptx) }
}
