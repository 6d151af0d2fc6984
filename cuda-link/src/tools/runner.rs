//! Runs the jobs of one request: with which files, and in which process.

use std::collections::HashMap;
use std::sync::{Mutex, OnceLock};
use std::time::{Duration, Instant};

use super::{Role, Tool, Toolchain};
use crate::cache::{Cache, CacheCounters, Snapshot, Visit, Watched};
use crate::exec::file::is_current;
use crate::exec::slot::{Need, Slot};
use crate::exec::sync::lock;
use crate::exec::trace::span;
use crate::exec::{CancelToken, Deadline, Job, ToolFile, Worker, cores};
use crate::input::{Input, Limits};
use crate::{Arch, Error, ErrorKind, Result};

/// The settings that the linker and the compilers share.
#[derive(Clone, Debug, Default)]
pub(crate) struct Runner {
    pub(crate) toolchain: Toolchain,
    pub(crate) worker: Option<Worker>,
    pub(crate) cache: Option<Cache>,
    pub(crate) limits: Limits,
    pub(crate) timeout: Option<Duration>,
    pub(crate) cancel: Option<CancelToken>,
    /// The token of the `Task` that this runs in. It needs no worker, and stops what can be stopped.
    pub(crate) dropped: Option<CancelToken>,
    /// 0 is one for each core.
    pub(crate) jobs: usize,
    pub(crate) forbids_precompiling: bool,
    /// Requests that share one see the same headers. Without it, each reads them afresh.
    pub(crate) snapshot: Option<Snapshot>,
}

impl Runner {
    pub(crate) fn new(arch: Arch) -> Self {
        Self { toolchain: Toolchain::knowing(arch), ..Self::default() }
    }

    pub(crate) fn jobs(&self) -> usize {
        if self.jobs == 0 { cores::count() } else { self.jobs.min(cores::count()) }
    }

    /// Checks one request's inputs against the limits, and starts its clock.
    pub(crate) fn start(&self, inputs: &[Input]) -> Result<Executor<'_>> {
        self.limits.check_count(inputs.len())?;
        for input in inputs {
            self.limits.check_size(input.name(), input.bytes().len() as u64)?;
        }
        if self.worker.is_none() && (self.timeout.is_some() || self.cancel.is_some()) {
            let message = "a time limit or cancellation needs a worker process";
            return Err(Error::invalid(message)
                .with_fix("call `worker` too: code that runs in this process can't be stopped"));
        }
        let deadline =
            Deadline::new(self.timeout).cancelled_by([self.cancel.clone(), self.dropped.clone()]);
        deadline.check()?;
        let (compiler, tools, used, fault) = Default::default();
        let visit = self.cache.as_ref().map(|cache| Visit::new(cache, deadline.clone()));
        let (watched, start) = (Mutex::new(Some(Watched::default())), Instant::now());
        let snapshot = self.snapshot.clone().unwrap_or_default();
        Ok(Executor {
            runner: self,
            deadline,
            compiler,
            snapshot,
            visit,
            start,
            tools,
            used,
            fault,
            watched,
        })
    }
}

/// A runner at work on one request.
pub(crate) struct Executor<'a> {
    pub(crate) runner: &'a Runner,
    pub(crate) deadline: Deadline,
    /// The compiler whose output the linker must read. The two are then chosen together.
    pub(crate) compiler: Option<Role>,
    pub(crate) snapshot: Snapshot,
    pub(super) visit: Option<Visit<'a>>,
    start: Instant,
    /// The first answer for each role. A second search might give what the key does not have.
    tools: Mutex<HashMap<Role, Result<Tool>>>,
    used: Mutex<Vec<ToolFile>>,
    fault: OnceLock<()>,
    /// What the steps so far depend on beyond their requests. `None` if that is not known.
    watched: Mutex<Option<Watched>>,
}

/// What a whole request gives to the caller.
pub(crate) trait Outcome {
    fn note_cache(&mut self, is_hit: bool, warnings: Vec<String>);
}

impl Executor<'_> {
    pub(crate) fn tool(&self, role: Role) -> Result<Tool> {
        let find = || self.runner.toolchain.find(role, self.compiler);
        lock(&self.tools).entry(role).or_insert_with(find).clone()
    }

    pub(crate) fn how_to_install(
        &self,
        part: &cuda_dyn::Component,
        release: Option<crate::Version>,
    ) -> String {
        self.runner.toolchain.search().how_to_install(part, release)
    }

    /// The file for `role`, if this request has looked for one and found it.
    pub(super) fn found(&self, role: Role) -> Option<ToolFile> {
        Some(lock(&self.tools).get(&role)?.as_ref().ok()?.file.clone())
    }

    /// The identities of those files that are present, for a cache key.
    pub(crate) fn identify(&self, roles: &[Role]) -> Result<Vec<ToolFile>> {
        // A wrong choice must not look like an absence, or a hit would hide it.
        let is_absent = |error: &Error| error.kind() == ErrorKind::MissingLibrary;
        let found = roles.iter().map(|&role| self.tool(role).map(|tool| tool.file));
        found.filter(|found| !found.as_ref().is_err_and(is_absent)).collect()
    }

    /// Whether `file` is still the one that a job would run.
    pub(crate) fn is_current(&self, file: &ToolFile) -> bool {
        is_current(file, self.runner.worker.is_none())
    }

    /// How many things may be compiled at once.
    pub(crate) fn jobs(&self) -> usize {
        self.runner.jobs()
    }

    /// The threads that pay for hashing or parsing this many bytes.
    pub(crate) fn threads_to_read(&self, bytes: usize) -> usize {
        self.jobs().min(bytes / (512 << 10))
    }

    /// Runs a job. Also returns what NVIDIA's code printed, which only a worker can capture.
    pub(crate) fn run<J: Job>(&self, library: &ToolFile, job: J) -> Result<(J::Output, String)> {
        let result = match &self.runner.worker {
            Some(worker) => worker.run(library, &job, &self.deadline),
            None => {
                let _slot = Slot::acquire(Need::of(job.expected_memory()), &self.deadline)?;
                let _span = span!("job", name = J::NAME, library = library.path.display());
                let output = job.run_in_host(library.clone()).map_err(Error::or_shortage);
                output.map(|output| (output, String::new()))
            }
        };
        result.inspect_err(|error| self.note_if_fault(error))
    }

    /// Stores nothing from here on, because no key covers the state of the machine.
    pub(crate) fn note_fault(&self) {
        self.fault.get_or_init(|| ());
    }

    /// Stores nothing more if `error` tells of the machine and not of the request.
    pub(crate) fn note_if_fault(&self, error: &Error) {
        use ErrorKind::{Crashed, Driver, Io, MissingLibrary, TimedOut, Worker};
        if matches!(error.kind(), Crashed | Driver | Io | MissingLibrary | TimedOut | Worker)
            || error.is_out_of_resources()
        {
            self.note_fault();
        }
    }

    pub(super) fn has_met_fault(&self) -> bool {
        self.fault.get().is_some()
    }

    /// Makes the result depend on all of this tool's content.
    pub(crate) fn note_use(&self, file: &ToolFile) {
        if !self.has_used(file) {
            lock(&self.used).push(file.clone());
        }
    }

    pub(super) fn has_used(&self, file: &ToolFile) -> bool {
        lock(&self.used).contains(file)
    }

    /// The headers that the steps so far depend on, if they are known.
    pub(crate) fn watched(&self) -> Option<Watched> {
        lock(&self.watched).clone()
    }

    pub(super) fn watch(&self, more: Option<Watched>) {
        if more != Some(Watched::default()) {
            let mut watched = lock(&self.watched);
            *watched = watched.take().zip(more).and_then(|(all, more)| all.and(more));
        }
    }

    /// Ends the request, and tells its result what the cache had to do with it. A hit has a `cost`.
    pub(crate) fn finish<T: Outcome>(self, mut value: T, cost: Option<Duration>) -> T {
        let hits = u64::from(cost.is_some());
        let time_saved = cost.unwrap_or_default().saturating_sub(self.start.elapsed());
        let counts = CacheCounters { hits, misses: 1 - hits, time_saved };
        value.note_cache(hits == 1, self.visit.map(|visit| visit.end(counts)).unwrap_or_default());
        value
    }
}
