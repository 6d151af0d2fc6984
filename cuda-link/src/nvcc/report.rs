//! What each compile cost, and why the cache did not have it.

use std::collections::HashSet;
use std::ffi::OsString;
use std::time::{Duration, SystemTime};

use serde::{Deserialize, Serialize};

use super::tally;
use crate::Cache;

/// Outside `exec`, a pause this long between two compiles starts a new build.
const PAUSE_SECONDS: f64 = 10.0;

/// What one source cost.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Report {
    /// The source's path.
    pub source: String,
    /// The files that it wrote.
    pub outputs: Vec<String>,
    /// When it started, in seconds since 1970.
    pub started: f64,
    /// How long it took, with the waits for a core.
    pub seconds: f64,
    /// The steps that ran.
    pub steps: Vec<StepCost>,
    /// How many kernels were compiled. A kernel counts once for each target.
    pub compiled: u64,
    /// How many came from the cache.
    pub reused: u64,
    /// What changed since it was last compiled. There is none for a hit.
    pub causes: Vec<String>,
    /// The costliest of the kernels that were compiled.
    pub kernels: Vec<KernelCost>,
}

/// What the runs of one tool cost.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[non_exhaustive]
pub struct StepCost {
    /// The tool.
    pub tool: String,
    /// The CPU time of all of them.
    pub cpu_seconds: f64,
    /// The most memory that one of them held.
    pub peak_bytes: u64,
}

/// What one kernel cost, for one target.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[non_exhaustive]
pub struct KernelCost {
    /// Its name in C++.
    pub name: String,
    /// The target, such as `compute_90`.
    pub target: String,
    /// Its part of the time of `cicc` and `ptxas`, estimated from the size of its PTX.
    pub cpu_seconds: f64,
    /// The most memory that `cicc` or `ptxas` held for its file.
    pub peak_bytes: u64,
    /// Why the cache lacked it, where that is more than the file's own cause.
    pub cause: Option<String>,
}

/// A report, and what tells one `exec` from another.
type Line = (Option<OsString>, Report);

impl Report {
    pub(crate) fn since(start: SystemTime, source: String, causes: Vec<String>) -> Self {
        let seconds = |time: Result<Duration, _>| time.unwrap_or_default().as_secs_f64();
        let started = seconds(start.duration_since(SystemTime::UNIX_EPOCH));
        Self { source, started, seconds: seconds(start.elapsed()), causes, ..Self::default() }
    }

    pub(crate) fn of_plain_nvcc(arguments: &[OsString], start: SystemTime, why: &str) -> Self {
        let words = Vec::from_iter(arguments.iter().map(|word| word.to_string_lossy()));
        let source = words.iter().find(|word| word.ends_with(".cu"));
        let source =
            source.map_or_else(|| format!("nvcc {}", words.join(" ")), |name| name.to_string());
        Self::since(start, source, vec![format!("it is left to nvcc, because {why}")])
    }

    /// The CPU time of its steps. For a compile that is left to nvcc, it is the wall time.
    pub fn cpu_seconds(&self) -> f64 {
        match self.steps.is_empty() && !self.causes.is_empty() {
            true => self.seconds,
            false => self.steps.iter().fold(0.0, |sum, step| sum + step.cpu_seconds),
        }
    }

    /// The most memory that one of its steps held.
    pub fn peak_bytes(&self) -> u64 {
        self.steps.iter().map(|step| step.peak_bytes).max().unwrap_or(0)
    }

    /// A cache that can't be written has a warning of its own.
    pub(crate) fn record(self, cache: &Cache) {
        let line: Line = (std::env::var_os(tally::VARIABLE), self);
        let _ = serde_json::to_string(&line).map(|line| cache.add_to_journal(&line));
    }
}

/// The compiles of the last `exec`, or else those since a pause or since a command was repeated.
/// The costliest come first.
pub fn last_build(cache: &Cache) -> Vec<Report> {
    let journal = cache.journal();
    let mut lines =
        journal.lines().rev().filter_map(|line| serde_json::from_str::<Line>(line).ok());
    let Some((build, last)) = lines.next() else { return Vec::new() };
    let mut seen = HashSet::from([(last.source.clone(), last.outputs.clone())]);
    let (mut start, mut reports) = (last.started, vec![last]);
    for (_, report) in lines.filter(|(other, _)| *other == build) {
        let is_repeated = !seen.insert((report.source.clone(), report.outputs.clone()));
        if build.is_none()
            && (is_repeated || report.started + report.seconds + PAUSE_SECONDS < start)
        {
            break;
        }
        start = start.min(report.started);
        reports.push(report);
    }
    reports.sort_by(|a, b| b.cpu_seconds().total_cmp(&a.cpu_seconds()));
    reports
}
