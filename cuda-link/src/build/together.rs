//! Compiling all sources side by side, with their progress and all of their errors.

use std::sync::Mutex;
use std::sync::mpsc::{self, RecvTimeoutError};
use std::time::{Duration, Instant};

use super::cargo::Cargo;
use super::flags::Flags;
use super::sources::Source;
use crate::exec::{cores, lock};
use crate::{Arch, Error, Result};

/// How long a build runs before it shows progress, and how often that is drawn.
const TICK: Duration = Duration::from_secs(1);

/// One source, and how it is built.
pub(super) struct Job<'a> {
    /// Its place among the sources.
    pub(super) number: usize,
    pub(super) source: &'a Source,
    pub(super) flags: Flags,
    pub(super) targets: Vec<Arch>,
    /// Whether nobody named the PTX among the targets.
    pub(super) is_ptx_a_default: bool,
}

impl Job<'_> {
    /// The one whose PTX all of the targets can take.
    pub(super) fn target_of_ptx(&self) -> Arch {
        let lowest = self.targets.iter().map(|arch| arch.to_virtual()).min().unwrap_or(Arch::SM_75);
        let serves_all = self.targets.iter().all(|&arch| lowest.runs_on(arch));
        if serves_all { lowest } else { Arch::sm(lowest.number()).to_virtual() }
    }
}

/// A source that fails stops no other.
pub(super) fn compile_all<R: Send>(
    jobs: &[Job],
    cargo: &Cargo,
    compile: impl Fn(&Job) -> Result<R> + Sync,
) -> Result<Vec<R>> {
    let (state, start) = (Mutex::new((0, Vec::<usize>::new())), Instant::now());
    let size = |job: &Job| job.source.path.metadata().map_or(0, |file| file.len() as usize);
    let work = |job: &Job| {
        lock(&state).1.push(job.number);
        let outcome = compile(job);
        let (done, running) = &mut *lock(&state);
        running.retain(|&number| number != job.number);
        *done += 1;
        Ok(outcome)
    };
    let line = || {
        let (done, running) = &*lock(&state);
        let names =
            Vec::from_iter(running.iter().map(|&number| jobs[number].source.file_name.as_str()));
        format!(
            "{:>12} {done}/{} sources, {} s: {}",
            "CUDA",
            jobs.len(),
            start.elapsed().as_secs(),
            names.join(", ")
        )
    };
    let outcomes = std::thread::scope(|scope| {
        let (_running, ended) = mpsc::channel::<()>();
        if let Some(terminal) = cargo.terminal.as_ref().filter(|terminal| terminal.is_live) {
            // Without this thread there is just no progress.
            let _ = std::thread::Builder::new().spawn_scoped(scope, move || {
                while ended.recv_timeout(TICK) == Err(RecvTimeoutError::Timeout) {
                    terminal.show(&line());
                }
                if start.elapsed() >= TICK {
                    terminal.show("");
                }
            });
        }
        cores::map_largest_first(
            jobs,
            cores::sources_at_once(cores::count().min(cargo.jobs)),
            &size,
            work,
        )
    })?;
    let failed = Vec::from_iter(
        jobs.iter()
            .zip(&outcomes)
            .filter_map(|(job, outcome)| Some((job.source, outcome.as_ref().err()?))),
    );
    match failed[..] {
        [] => outcomes.into_iter().collect(),
        // A fault of the machine strikes them all alike.
        [(_, first), ..]
            if failed.iter().all(|(_, error)| error.to_string() == first.to_string()) =>
        {
            Err(first.clone())
        }
        [(_, first), ..] => {
            let names = Vec::from_iter(failed.iter().map(|(source, _)| source.file_name.as_str()));
            let message =
                format!("{} of {} sources failed: {}", failed.len(), jobs.len(), names.join(", "));
            let all = Error::new(first.kind(), message);
            let all = failed.iter().fold(all, |all, (_, error)| {
                all.with_log(&error.to_string().replace("\n  | ", "\n  "))
            });
            // A script that goes on without CUDA shows this.
            let fix =
                first.fix().filter(|&fix| failed.iter().all(|(_, error)| error.fix() == Some(fix)));
            Err(fix.into_iter().fold(all, Error::with_fix))
        }
    }
}
