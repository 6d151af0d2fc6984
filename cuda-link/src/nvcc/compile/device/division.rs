//! Dividing a file's kernels among idle cores.
//!
//! A roll call names the kernels. A survey of the unchanged file then gives its warnings, and tells
//! which kernels belong together. With CUTLASS that takes as long as a share, so the shares do not
//! wait for it, and are dealt again if it finds that they parted a group.

use std::collections::{HashMap, HashSet};
use std::sync::OnceLock;
use std::sync::atomic::{AtomicBool, Ordering::SeqCst};
use std::time::{Duration, Instant};

use super::copies::{MOST_SHARES, Roll, Share};
use super::gather::gather;
use super::listing::Survey;
use super::runs::Runs;
use super::source::Source;
use crate::exec::seats::Seat;
use crate::exec::{POLL, cores, note};
use crate::format::cpp::Ties;
use crate::nvcc::halt::{Halt, Outcome, plain};
use crate::nvcc::session::{Work, want};

/// After this the whole file has a head start, which only many cores can make up for.
const EARLY: Duration = Duration::from_secs(1);

/// With this many cores, one more makes little difference.
const MANY: usize = 6;

/// How often to look for idle cores.
const LOOKING: Duration = Duration::from_millis(100);

/// The survey, and the kernels of each group that it finds.
type Surveyed = OnceLock<Outcome<(Survey, Vec<Vec<String>>)>>;

pub(super) fn run(runs: &Runs, source: &Source) -> Outcome<Work> {
    let is_forced = runs.forced_shares.is_some();
    let mut seats = if is_forced { Vec::new() } else { idle_seats(runs)? };
    let start = Instant::now();
    let (roll, called) = Roll::call(runs, source, Vec::new(), seats.first(), &|| false)?;
    if roll.ids.len() < 2 {
        return plain("it has no two kernels");
    }
    let (surveyor, surveyed, has_failed) = (seats.pop(), Surveyed::new(), AtomicBool::new(false));
    let shares = std::thread::scope(|scope| {
        let survey = || {
            let survey = Survey::make(runs, source, surveyor, &|| has_failed.load(SeqCst));
            surveyed.get_or_init(|| {
                let groups =
                    survey.as_ref().map_err(Halt::clone)?.listing.code.groups(&Ties::new());
                Ok((survey?, groups.into_iter().map(|group| group.kernels).collect()))
            });
        };
        std::thread::Builder::new().spawn_scoped(scope, survey)?;
        // The survey's core is worth a wait where there are few. Most take as long as a roll call.
        let patience = Instant::now() + start.elapsed() * u32::from(seats.len() < MANY);
        while surveyed.get().is_none()
            && (Instant::now() < patience || !is_forced && seats.len() < 2)
        {
            std::thread::sleep(POLL / 2);
        }
        first_round((runs, source), &roll, &surveyed, seats)
            .inspect_err(|_| has_failed.store(true, SeqCst))
    })?;
    let (survey, _) = surveyed.into_inner().ok_or(Halt::Stopped)??;
    let shares = [called].into_iter().chain(shares).collect();
    let work = gather((runs, source), &survey, (Some(roll), shares), &|_, _| {
        more_seats(runs, Vec::new())
    })?;
    note!("joined");
    Ok(work)
}

/// Gives no share if the survey finds that they are of no use, or memory gets short.
fn first_round(
    (runs, source): (&Runs, &Source),
    roll: &Roll,
    surveyed: &Surveyed,
    seats: Vec<Seat>,
) -> Outcome<Vec<Share>> {
    let groups = match surveyed.get() {
        Some(survey) => survey.as_ref().map_err(Halt::clone)?.1.clone(),
        None => roll.ids.iter().map(|(name, _)| vec![name.clone()]).collect(),
    };
    let seats = more_seats(runs, seats)?;
    let shares =
        roll.deal(groups.iter().map(Vec::as_slice), runs.forced_shares.unwrap_or(seats.len()));
    if shares.len() < 2 {
        return plain("its kernels all share memory or a function");
    }
    note!("dividing", kernels = roll.ids.len(), shares = shares.len());
    let is_misdealt = OnceLock::new();
    let is_spoilt = || {
        surveyed.get().is_some_and(|survey| {
            let keeps_all =
                || survey.as_ref().is_ok_and(|(_, groups)| keeps_together(&shares, groups));
            *is_misdealt.get_or_init(|| !keeps_all())
        })
    };
    match roll.compile((runs, source), &shares, seats, &is_spoilt) {
        Err(Halt::Stopped) if !runs.is_unwanted() => Ok(Vec::new()),
        compiled => compiled,
    }
}

/// Adds the cores that have become idle. Shares that were asked for wait for seats as any step does.
fn more_seats(runs: &Runs, mut seats: Vec<Seat>) -> Outcome<Vec<Seat>> {
    if runs.forced_shares.is_some() {
        return Ok(seats);
    }
    seats.extend(Seat::spare(want(runs.step), 1, MOST_SHARES - seats.len()));
    if seats.len() >= 2 {
        return Ok(seats);
    }
    drop(seats);
    idle_seats(runs)
}

/// Waits for enough idle cores, and takes them all, so that one file at a time is divided.
fn idle_seats(runs: &Runs) -> Outcome<Vec<Seat>> {
    let start = Instant::now();
    let mut pause = POLL * 4;
    loop {
        let until = Instant::now() + std::mem::replace(&mut pause, LOOKING);
        while Instant::now() < until {
            if runs.is_unwanted() {
                return Err(Halt::Stopped);
            }
            std::thread::sleep(POLL);
        }
        let least =
            if start.elapsed() < EARLY { 2 } else { (cores::count() / 2).clamp(3, MOST_SHARES) };
        let seats = Seat::spare(want(runs.step), least, MOST_SHARES);
        if !seats.is_empty() {
            return Ok(seats);
        }
    }
}

fn keeps_together(shares: &[HashSet<String>], groups: &[Vec<String>]) -> bool {
    let numbered = shares
        .iter()
        .zip(0..)
        .flat_map(|(share, number)| share.iter().map(move |name| (name, number)));
    let share_of: HashMap<&String, usize> = numbered.collect();
    groups
        .iter()
        .all(|group| group.windows(2).all(|pair| share_of.get(&pair[0]) == share_of.get(&pair[1])))
}
