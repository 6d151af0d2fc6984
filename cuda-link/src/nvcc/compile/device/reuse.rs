//! Compiling only the kernels whose keys are new.
//!
//! A survey gives the keys. Meanwhile a roll call compiles the kernels whose own
//! text has changed, so that the commonest edit waits for the front end only once.

use std::sync::atomic::{AtomicBool, Ordering::SeqCst};

use super::copies::{MOST_SHARES, Roll, Share};
use super::gather::gather;
use super::leads::Lead;
use super::listing::Survey;
use super::runs::Runs;
use super::source::Source;
use crate::exec::seats::Seat;
use crate::exec::trace::Context;
use crate::exec::{note, span};
use crate::nvcc::halt::{Halt, Outcome};
use crate::nvcc::session::{Work, want};

pub(super) struct Scouted {
    survey: Survey,
    roll_call: Option<(Roll, Share)>,
}

/// Scouts beside `cudafe++`, with the module id that it gave last time. There is no answer if it
/// need not be waited for, or gives another.
pub(super) fn scout_early(source: &Source, lead: &Lead) -> Option<Outcome<Scouted>> {
    let (Source { step, unit, .. }, id) = (source, lead.module_id(source)?);
    let (file, _) =
        step.module_id_file().filter(|(file, writes)| !writes && !unit.session.has(file))?;
    let digest = |read: &String| {
        if read == file { blake3::hash(id.as_bytes()).into() } else { source.digest }
    };
    let key = unit.key_of_step(step, &Vec::from_iter(step.reads.iter().map(digest)))?;
    if unit.session.visit.has_here(key) {
        return None;
    }
    let _span = span!("early", tool = step.words[0], input = step.operand);
    let runs = Runs::new(step, unit, Some(id));
    let scouted = scout(&runs, source, lead);
    runs.confirm_id().is_ok().then_some(scouted)
}

pub(super) fn scout(runs: &Runs, source: &Source, lead: &Lead) -> Outcome<Scouted> {
    let mut seats = Seat::spare(want(runs.step), 2, 2);
    // Without any of these, it may turn out that nothing needs compiling.
    let working = lead.guess(source);
    let calls_roll = !seats.is_empty() || !working.is_empty() || source.hints.has_directives;
    let (seat, has_failed, context) = (seats.pop(), AtomicBool::new(false), Context::current());
    let call = || {
        let seat = seat;
        context
            .enter(|| Roll::call(runs, source, working, seat.as_ref(), &|| has_failed.load(SeqCst)))
    };
    std::thread::scope(|scope| {
        let roll_call = calls_roll
            .then(|| std::thread::Builder::new().spawn_scoped(scope, call))
            .transpose()?;
        note!("looking for its kernels in the cache");
        let survey = Survey::make(runs, source, seats.pop(), &|| false);
        has_failed.store(survey.is_err(), SeqCst);
        let roll_call = roll_call.and_then(|thread| thread.join().ok()?.ok());
        Ok(Scouted { survey: survey?, roll_call })
    })
}

pub(super) fn complete(
    runs: &Runs,
    source: &Source,
    Scouted { survey, roll_call }: Scouted,
) -> Outcome<Work> {
    let (roll, share) = roll_call.unzip();
    let seating = |groups: usize, is_all| {
        let seats = Seat::spare(want(runs.step), 1, groups.min(MOST_SHARES));
        // nvcc's own step is no slower then, and can still be divided later.
        if is_all && seats.len() < 2 { Err(Halt::Stopped) } else { Ok(seats) }
    };
    gather((runs, source), &survey, (roll, share.into_iter().collect()), &seating)
}
