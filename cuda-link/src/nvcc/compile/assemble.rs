//! Running `ptxas`: in pieces, or else in more threads where cores are idle.

use std::fs;

use super::pieces;
use super::unit::Unit;
use crate::exec::seats::{Seat, Want};
use crate::exec::{machine, note};
use crate::format::forget_thread_count;
use crate::nvcc::halt::Outcome;
use crate::nvcc::plan::Step;
use crate::nvcc::session::{Work, want};
use crate::options::{Backend, Feature};

/// Pieces and threads save little on less PTX, whose cubin is then nvcc's to the last byte.
const WORTHWHILE_BYTES: u64 = 256 << 10;

/// The cubin notes the count, and a second digit would move what follows.
const MOST_THREADS: usize = 9;

pub(super) fn run_ptxas(step: &Step, unit: &Unit) -> Outcome<Work> {
    let session = unit.session;
    let may_spread = step.against_spreading().is_none()
        && fs::metadata(&step.operand)?.len() >= WORTHWHILE_BYTES;
    if may_spread {
        match pieces::assemble(step, unit)? {
            Ok(work) => return Ok(work),
            Err(why) => note!("assembled whole", because = why),
        }
    }
    let has_threads = session
        .release
        .is_some_and(|release| Backend::NvJitLink.supports(Feature::SplitCompilePtx, release));
    let ([cubin], true) = (&step.writes[..], may_spread && has_threads) else {
        return session.run(step, &step.words).map(Work::from);
    };
    let is_unwanted = |_| session.is_unwanted(step);
    let ran = session.runner.until_done(&step.words[0], want(step), &is_unwanted, &|seat| {
        let of_a_thread = Want { memory_bytes: want(step).memory_bytes / 4, ..Want::default() };
        let mut spare = Seat::spare(of_a_thread, 1, usize::MAX);
        // 0 is a thread for each core. Its threads are too often idle to crowd one other step.
        let has_all = machine::cores().is_some_and(|cores| spare.len() + 2 >= cores);
        let threads = if spare.len() >= MOST_THREADS && has_all {
            0
        } else {
            spare.truncate(MOST_THREADS - 1);
            1 + spare.len()
        };
        note!("assembling", cores = 1 + spare.len());
        let words = [&step.words[..], &[format!("--split-compile={threads}")]].concat();
        session.runner.attempt(&words, seat, &is_unwanted)
    })?;
    let ran = session.check(step, session.spend(step, ran))?;
    let mut bytes = fs::read(cubin)?;
    forget_thread_count(&mut bytes);
    fs::write(cubin, bytes)?;
    Ok(ran.into())
}
