//! Compiling the device code for one target.
//!
//! If the cache may have some of the file's kernels, only the others are compiled. Otherwise nvcc's
//! own step starts. If cores are idle, the file is then also divided among them by kernel, and the
//! first of the two to finish gives the PTX. All three ways give the same text.

mod causes;
mod copies;
mod division;
mod gather;
mod kept;
mod keys;
mod leads;
mod listing;
mod reuse;
mod runs;
mod source;
mod whole;

use std::fs;
use std::sync::atomic::Ordering::SeqCst;

use self::leads::Lead;
use self::runs::Runs;
use self::source::Source;
use super::unit::Unit;
use crate::exec::trace::Context;
use crate::exec::{cores, note};
use crate::format::cpp::Preprocessed;
use crate::nvcc::halt::{Halt, Outcome};
use crate::nvcc::plan::Step;
use crate::nvcc::session::Work;

pub(super) fn compile(step: &Step, unit: &Unit) -> Outcome<Work> {
    let runs = Runs::new(step, unit, None);
    if let Some(flag) = step.against_spreading() {
        let why = format!("cicc gets {flag}");
        note!("not divided", because = why);
        return unit.through_cache(step, || whole::as_it_is(&runs, &runs.whole()?, &why));
    }
    let [digest] = unit.session.wait_for(step, std::slice::from_ref(&step.operand))?[..] else {
        return Err(Halt::Stopped);
    };
    let text = fs::read(&step.operand)?;
    let text = Preprocessed::new(&text);
    let source = Source::new(step, unit, &text, digest);
    let lead = Lead::find(&source);
    let early = lead.as_ref().and_then(|lead| reuse::scout_early(&source, lead));
    unit.through_cache(step, || {
        if let Some(lead) = &lead {
            let scouted = early.unwrap_or_else(|| reuse::scout(&runs, &source, lead));
            match scouted.and_then(|scouted| reuse::complete(&runs, &source, scouted)) {
                Err(Halt::Plain(why)) => {
                    note!("no kernel is reused", because = why);
                    source.setback.get_or_init(|| why);
                }
                Err(Halt::Stopped) if !runs.is_unwanted() => {}
                outcome => return outcome,
            }
        }
        match runs.forced_shares.map_or(cores::count() < 3, |shares| shares < 2) {
            true => whole::by_kernel(&runs, &source, &runs.whole()?),
            false => race(&runs, &source),
        }
    })
}

fn race(runs: &Runs, source: &Source) -> Outcome<Work> {
    let context = Context::current();
    let divide = || {
        let divided = context.enter(|| division::run(runs, source));
        if let Err(Halt::Plain(why)) = &divided {
            note!("not divided", because = why);
        }
        divided
    };
    std::thread::scope(|scope| {
        let division = std::thread::Builder::new().spawn_scoped(scope, divide)?;
        let whole = runs.whole();
        // A division that was asked for gets its time.
        runs.is_decided.fetch_or(runs.forced_shares.is_none() || whole.is_err(), SeqCst);
        match division.join() {
            Ok(Ok(work)) => Ok(work),
            _ => whole::by_kernel(runs, source, &whole?),
        }
    })
}
