//! Dividing a file's kernels among idle cores.
//!
//! A roll call names the kernels. A survey of the unchanged file then gives its warnings, and tells
//! which kernels belong together. With CUTLASS that takes as long as a share, so the shares do not
//! wait for it, and are dealt again if it finds that they parted a group.

use std::collections::{HashMap, HashSet};
use std::fs;
use std::sync::OnceLock;
use std::sync::atomic::{AtomicBool, Ordering::SeqCst};
use std::time::{Duration, Instant};

use super::merging::{check_divisible, merged, outline};
use super::runs::{self, Purpose, Run, Runs};
use crate::exec::seats::Seat;
use crate::exec::{POLL, cores, note};
use crate::format::cpp::{DeviceCode, KernelBodies, KernelId};
use crate::format::{ItemKind, Outline};
use crate::nvcc::halt::{Halt, Outcome, plain};
use crate::nvcc::plan::Words;
use crate::nvcc::process::Log;
use crate::nvcc::session::want;
use crate::nvcc::threads::all_at_once;

/// Each share reads the whole file, so more would only cost memory.
const MOST_SHARES: usize = 32;

/// After this the whole file has a head start, which only many cores can make up for.
const EARLY: Duration = Duration::from_secs(1);

/// With this many cores, one more makes little difference.
const MANY: usize = 6;

/// How often to look for idle cores.
const LOOKING: Duration = Duration::from_millis(100);

/// The first may be dealt blindly, the second by the survey, and the third by the calls it found.
const MOST_ROUNDS: usize = 3;

struct Survey {
    run: Run,
    code: Vec<u8>,
    groups: Vec<Vec<String>>,
}

struct Division<'a> {
    runs: &'a Runs<'a>,
    /// The count of shares, if the user chose one. They then wait for seats as any step does.
    forced: Option<usize>,
    bodies: KernelBodies<'a>,
    /// The kernels, in the order of the source.
    ids: Vec<(String, KernelId)>,
    survey: OnceLock<Outcome<Survey>>,
}

/// Gives the PTX, and a run with the step's log, stubs and time.
pub(super) fn run(runs: &Runs, forced: Option<usize>) -> Outcome<(Run, Vec<u8>)> {
    let mut seats = if forced.is_some() { Vec::new() } else { idle_seats(runs)? };
    let (text, start) = (fs::read(&runs.step.operand)?, Instant::now());
    let Some(bodies) = KernelBodies::find(&text, runs.step.words.has("-generate-line-info")) else {
        return plain("its brackets do not match");
    };
    let roll_call =
        succeeded(runs.run(Purpose::Copy(&bodies.roll_call()), seats.first(), &|| false)?)?;
    let ids = bodies.ids(&roll_call.read(runs::PTX)?);
    if ids.len() < 2 {
        return plain("it has no two kernels");
    }
    let division = Division { runs, forced, bodies, ids, survey: OnceLock::new() };
    let (surveyor, has_ended) = (seats.pop(), AtomicBool::new(false));
    std::thread::scope(|scope| {
        let survey = || {
            let survey = division.survey(surveyor, &|| has_ended.load(SeqCst));
            division.survey.get_or_init(|| survey);
        };
        std::thread::Builder::new().spawn_scoped(scope, survey)?;
        // The survey's core is worth a wait where there are few. Most take as long as a roll call.
        let patience = Instant::now() + start.elapsed() * u32::from(seats.len() < MANY);
        while division.survey.get().is_none()
            && (Instant::now() < patience || forced.is_none() && seats.len() < 2)
        {
            std::thread::sleep(POLL / 2);
        }
        let ptx = division.rounds(seats, roll_call.ran.cpu_time);
        has_ended.store(true, SeqCst);
        ptx
    })
    .and_then(|(ptx, cpu_time)| {
        let mut run = division.survey.into_inner().ok_or(Halt::Stopped)??.run;
        run.ran.cpu_time = cpu_time;
        Ok((run, ptx))
    })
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

/// The whole file's run is the one to tell of an error.
fn succeeded(run: Run) -> Outcome<Run> {
    let first_line = || {
        String::from_utf8_lossy(&run.ran.log.stderr)
            .lines()
            .find(|line| line.contains("error"))
            .map(String::from)
    };
    match run.ran.log.status {
        0 => Ok(run),
        _ => plain(format!("a part of it does not compile: {}", first_line().unwrap_or_default())),
    }
}

impl Division<'_> {
    fn survey(&self, seat: Option<Seat>, has_ended: &dyn Fn() -> bool) -> Outcome<Survey> {
        let run = succeeded(self.runs.run(Purpose::Survey, seat.as_ref(), has_ended)?)?;
        self.runs.provide_stubs(&run)?;
        let code = run.read(runs::DEVICE_CODE)?;
        let groups = self.groups(&read(&code)?, &HashSet::new())?;
        Ok(Survey { run, code, groups })
    }

    fn groups(&self, code: &DeviceCode, called: &HashSet<String>) -> Outcome<Vec<Vec<String>>> {
        check_divisible(code)?;
        let named: HashSet<&str> = self.ids.iter().map(|(name, _)| name.as_str()).collect();
        if named != code.kernels().collect() {
            return plain("the roll call missed some of its kernels");
        }
        Ok(code
            .groups(called)
            .iter()
            .map(|group| group.iter().map(|&name| name.into()).collect())
            .collect())
    }

    /// The survey, once it has ended.
    fn surveyed(&self) -> Outcome<&Survey> {
        self.survey.wait().as_ref().map_err(Halt::clone)
    }

    /// Gives the PTX, and the time that one run would have taken for it.
    fn rounds(&self, mut seats: Vec<Seat>, reading: Duration) -> Outcome<(Vec<u8>, Duration)> {
        let mut groups = match self.survey.get() {
            Some(_) => self.surveyed()?.groups.clone(),
            None => self.ids.iter().map(|(name, _)| vec![name.clone()]).collect(),
        };
        for _ in 0..MOST_ROUNDS {
            if self.forced.is_none() {
                seats.extend(Seat::spare(want(self.runs.step), 1, MOST_SHARES - seats.len()));
            }
            if self.forced.is_none() && seats.len() < 2 {
                seats.clear();
                seats = idle_seats(self.runs)?;
            }
            let shares =
                deal(&groups, &self.ids, self.forced.unwrap_or(seats.len()).min(MOST_SHARES));
            if shares.len() < 2 {
                return plain("its kernels all share memory or a function");
            }
            note!("dividing", kernels = self.ids.len(), shares = shares.len());
            let compiled = self.compile(&shares, std::mem::take(&mut seats));
            let survey = self.surveyed()?;
            let compiled = match compiled {
                Err(Halt::Stopped) if !self.runs.is_unwanted() => {
                    groups.clone_from(&survey.groups);
                    continue;
                }
                compiled => compiled?,
            };
            let code = read(&survey.code)?;
            let items = compiled.iter().flat_map(|(_, outline)| &outline.items);
            let called = items.filter(|item| item.kind == ItemKind::Function && item.is_definition);
            let called: HashSet<String> = called.map(|item| item.name().into()).collect();
            groups = if called.is_empty() {
                survey.groups.clone()
            } else {
                self.groups(&code, &called)?
            };
            if !keeps_together(&shares, &groups) {
                continue;
            }
            if compiled.iter().any(|(run, _)| says_more(&run.ran.log, &survey.run.ran.log)) {
                return plain("the optimiser has something to say");
            }
            let parts = Vec::from_iter(
                compiled
                    .iter()
                    .map(|(_, outline)| outline)
                    .zip(shares.iter().map(|share| share.iter().map(String::as_str).collect())),
            );
            let ptx = merged(&code, &parts)?;
            note!("joined", shares = shares.len());
            let own_times =
                compiled.iter().map(|(run, _)| run.ran.cpu_time.saturating_sub(reading));
            return Ok((ptx, reading + own_times.sum()));
        }
        plain("memory was short, or its kernels kept turning out to share functions")
    }

    /// Stops all shares if one must stop, or if the survey finds that they are of no use.
    fn compile(
        &self,
        shares: &[HashSet<String>],
        seats: Vec<Seat>,
    ) -> Outcome<Vec<(Run, Outline)>> {
        let (has_failed, is_misdealt) = (AtomicBool::new(false), OnceLock::new());
        let is_spoilt = || {
            let misdealt = |survey: &Outcome<Survey>| {
                survey.as_ref().map_or(true, |survey| !keeps_together(shares, &survey.groups))
            };
            has_failed.load(SeqCst)
                || self
                    .survey
                    .get()
                    .is_some_and(|survey| *is_misdealt.get_or_init(|| misdealt(survey)))
        };
        let all = Vec::from_iter(self.ids.iter().map(|(_, id)| *id));
        let compile = |share: &HashSet<String>, seat: Option<Seat>| {
            let ids = self.ids.iter().filter(|(name, _)| share.contains(name)).map(|(_, id)| *id);
            let ids = Vec::from_iter(ids);
            let run = self.runs.run(
                Purpose::Copy(&self.bodies.share(&ids, &all)),
                seat.as_ref(),
                &is_spoilt,
            );
            let compiled =
                run.and_then(succeeded).and_then(|run| Ok((outline(run.read(runs::PTX)?)?, run)));
            has_failed.fetch_or(compiled.is_err(), SeqCst);
            compiled.map(|(outline, run)| (run, outline))
        };
        let mut seats = seats.into_iter();
        let work = Vec::from_iter(shares.iter().map(|share| (share, seats.next())));
        drop(seats);
        all_at_once(work, |(share, seat)| compile(share, seat))
    }
}

fn read(code: &[u8]) -> Outcome<DeviceCode<'_>> {
    DeviceCode::read(code).map_or_else(|| plain("its device code is not understood"), Ok)
}

/// Deals back and forth, since the instances of a template often grow from the first to the last.
fn deal(groups: &[Vec<String>], ids: &[(String, KernelId)], most: usize) -> Vec<HashSet<String>> {
    let ids: HashMap<&String, KernelId> = ids.iter().map(|(name, id)| (name, *id)).collect();
    let (mut shares, mut holders) = (vec![HashSet::new(); most], HashMap::new());
    let mut turns = (0..most).chain((0..most).rev()).cycle();
    for group in groups {
        // A share that has one kernel of an id compiles all of them anyway.
        let own = || group.iter().filter_map(|name| ids.get(name));
        let holder = own().find_map(|id| holders.get(id).copied());
        let Some(share) = holder.or_else(|| turns.next()) else { break };
        holders.extend(own().map(|id| (id, share)));
        shares[share].extend(group.iter().cloned());
    }
    shares.retain(|share| !share.is_empty());
    shares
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

/// Whether a share's log starts a message that the survey's lacks. Quoted lines are indented.
fn says_more(share: &Log, survey: &Log) -> bool {
    let lines = |log: &Log| {
        let text =
            String::from_utf8_lossy(&[&log.stdout[..], b"\n", &log.stderr].concat()).into_owned();
        HashSet::<String>::from_iter(
            text.lines()
                .filter(|line| line.starts_with(|first: char| first != ' '))
                .map(Into::into),
        )
    };
    // In C++14 our own guards draw a warning, whose number differs between releases.
    let is_ours = |line: &String| {
        line.ends_with("constexpr if statements are a C++17 feature")
            || line.starts_with("Remark: ")
    };
    !lines(share).difference(&lines(survey)).all(is_ours)
}
