//! Compiling the device code for one target.
//!
//! nvcc's own step always starts. If cores are idle, the file is also divided among them by kernel,
//! and the first of the two to finish gives the PTX. Both give the same text.

mod division;
mod merging;
mod runs;

use std::collections::HashSet;
use std::sync::atomic::Ordering::SeqCst;

use self::merging::{LEAST_MERGED_BYTES, merged, outline};
use self::runs::{Run, Runs};
use super::unit::Unit;
use crate::exec::trace::Context;
use crate::exec::{cores, lock, note, settings};
use crate::format::cpp::DeviceCode;
use crate::nvcc::halt::{Halt, Outcome};
use crate::nvcc::plan::Step;
use crate::nvcc::session::Work;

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
