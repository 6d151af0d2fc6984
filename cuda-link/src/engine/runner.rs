//! Runs the jobs of one request: with which files, in which process, and through the cache.

use std::path::PathBuf;
use std::sync::{Mutex, OnceLock};
use std::time::Duration;

use super::cache::{Cache, Key, Lookup, Stored, Watched};
use super::exec::{CancelToken, Deadline, Job, Worker, cores};
use super::input::{Input, Limits};
use super::sync::lock;
use super::tools::{Role, Tool, ToolFile, Toolchain, is_current};
use super::wire::Wire;
use crate::{Error, ErrorKind, Result};

/// The settings that the linker and the compilers share.
#[derive(Clone, Debug, Default)]
pub(crate) struct Runner {
    pub(crate) toolchain: Toolchain,
    pub(crate) worker: Option<Worker>,
    pub(crate) cache: Option<Cache>,
    pub(crate) limits: Limits,
    pub(crate) timeout: Option<Duration>,
    pub(crate) cancel: Option<CancelToken>,
    /// 0 is one for each core.
    pub(crate) jobs: usize,
    pub(crate) forbids_precompiling: bool,
}

impl Runner {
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
            return Err(Error::new(ErrorKind::InvalidArgument, message)
                .with_fix("call `worker` too: code that runs in this process can't be stopped"));
        }
        let deadline = Deadline::new(self.timeout, self.cancel.clone());
        deadline.check()?;
        let (compiler, cache_warning, has_met_fault) = Default::default();
        let watched = Mutex::new(Some(Watched::default()));
        Ok(Executor { runner: self, deadline, compiler, cache_warning, has_met_fault, watched })
    }
}

/// A runner at work on one request.
pub(crate) struct Executor<'a> {
    pub(crate) runner: &'a Runner,
    pub(crate) deadline: Deadline,
    /// The compiler whose output the linker must read. The two are then chosen together.
    pub(crate) compiler: Option<Role>,
    cache_warning: OnceLock<String>,
    has_met_fault: OnceLock<()>,
    /// What the steps so far depend on beyond their requests. `None` if that is not known.
    watched: Mutex<Option<Watched>>,
}

/// A result, and whether the cache had it.
pub(crate) struct Cached<T> {
    pub(crate) value: T,
    pub(crate) is_hit: bool,
}

/// What a whole request gives to the caller.
pub(crate) trait Outcome {
    fn note_cache(&mut self, is_hit: bool, warning: Option<String>);
}

impl Executor<'_> {
    pub(crate) fn tool(&self, role: Role) -> Result<Tool> {
        self.runner.toolchain.find(role, self.compiler)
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
        match &self.runner.worker {
            Some(worker) => worker.run(library, &job, &self.deadline),
            None => job.run_in_host(library.clone()).map(|output| (output, String::new())),
        }
    }

    /// Stores nothing from here on, because no key covers the state of the machine.
    pub(crate) fn note_fault(&self) {
        self.has_met_fault.get_or_init(|| ());
    }

    /// The cached result of a request, or else what `make` gives.
    ///
    /// `request` must encode everything but `files` that could shape the result, or give `None`.
    pub(crate) fn cached<T: Stored>(
        &self,
        request: impl FnOnce() -> Option<Vec<u8>>,
        files: &[ToolFile],
        make: impl FnOnce() -> Result<T>,
    ) -> Result<Cached<T>> {
        let request = self.runner.cache.as_ref().and_then(|_| request());
        let Some((cache, request)) = self.runner.cache.as_ref().zip(request) else {
            return Ok(Cached { value: make()?, is_hit: false });
        };
        let key = key(files, &request);
        let _claim = match cache.look_up(key, &self.deadline)? {
            Lookup::Hit(value) => return Ok(Cached { value, is_hit: true }),
            Lookup::Miss(claim) => claim,
        };
        let value = make()?;
        self.store(cache, key, &value, files);
        Ok(Cached { value, is_hit: false })
    }

    /// The same for work that also depends on files which only doing it reveals, such as headers.
    ///
    /// `make` tells which, or `None` if it can't. One entry lists their paths, and the key of the
    /// result has their content.
    pub(crate) fn cached_with_headers<T: Stored>(
        &self,
        request: impl FnOnce() -> Option<Vec<u8>>,
        files: &[ToolFile],
        make: impl FnOnce() -> Result<(T, Option<Watched>)>,
    ) -> Result<Cached<T>> {
        let request = self.runner.cache.as_ref().and_then(|_| request());
        let Some((cache, request)) = self.runner.cache.as_ref().zip(request) else {
            self.watch(None);
            return Ok(Cached { value: make()?.0, is_hit: false });
        };
        let list_key = key(files, &request);
        let result_key =
            |watched: &Watched| key(files, &[&request[..], &watched.encode()].concat());
        let _claim = match cache.look_up::<Vec<PathBuf>>(list_key, &self.deadline)? {
            Lookup::Miss(claim) => claim,
            Lookup::Hit(paths) => {
                let watched = Watched::read(paths, self.jobs());
                match cache.look_up(result_key(&watched), &self.deadline)? {
                    Lookup::Miss(claim) => claim,
                    Lookup::Hit(value) => {
                        self.watch(Some(watched));
                        return Ok(Cached { value, is_hit: true });
                    }
                }
            }
        };
        let (value, watched) = make()?;
        if let Some(watched) = &watched {
            self.store(cache, result_key(watched), &value, files);
            self.store(cache, list_key, &watched.paths(), files);
        }
        self.watch(watched);
        Ok(Cached { value, is_hit: false })
    }

    /// All that [`cached_with_headers`](Self::cached_with_headers) has learnt in this request.
    pub(crate) fn watched(&self) -> Option<Watched> {
        lock(&self.watched).clone()
    }

    fn watch(&self, more: Option<Watched>) {
        let mut watched = lock(&self.watched);
        *watched = watched.take().zip(more).map(|(all, more)| all.and(more));
    }

    fn store(&self, cache: &Cache, key: Key, value: &impl Stored, files: &[ToolFile]) {
        // A file that was replaced meanwhile may not be the one that did the work.
        let is_sound = files.iter().all(|file| self.is_current(file));
        let may_store = is_sound && self.has_met_fault.get().is_none();
        if may_store && let Some(warning) = cache.store(key, value) {
            self.cache_warning.get_or_init(|| warning);
        }
    }

    /// Ends the request, and tells its result what the cache had to do with it.
    pub(crate) fn finish<T: Outcome>(self, Cached { mut value, is_hit }: Cached<T>) -> T {
        value.note_cache(is_hit, self.cache_warning.into_inner());
        value
    }
}

fn key(files: &[ToolFile], request: &[u8]) -> Key {
    Key::new(&[&files.to_vec().encode(), request].concat())
}

/// The builder methods of a type with a `runner: Runner` field.
macro_rules! runner_methods {
    () => {
        /// Takes CUDA's files from `toolchain`, not from the default search.
        pub fn toolchain(mut self, toolchain: &$crate::Toolchain) -> Self {
            self.runner.toolchain = toolchain.clone();
            self
        }

        /// Runs NVIDIA's code in a worker process.
        ///
        /// Without a worker it runs in this process. Inputs are still checked first, but damage
        /// that no check sees can crash, exit or hang the process, and so can exiting while
        /// another thread links or compiles.
        pub fn worker(mut self, worker: &$crate::Worker) -> Self {
            self.runner.worker = Some(worker.clone());
            self
        }

        /// Reuses results from `cache`, and adds to it.
        pub fn cache(mut self, cache: &$crate::Cache) -> Self {
            self.runner.cache = Some(cache.clone());
            self
        }

        /// Replaces the default limits on inputs.
        pub fn limits(mut self, limits: $crate::Limits) -> Self {
            self.runner.limits = limits;
            self
        }

        /// Gives up after `limit`. Needs a [`worker`](Self::worker).
        ///
        /// Without this, each step in a child process has one minute, plus one second for each
        /// KiB of its input, and NVRTC four minutes more. [`Duration::MAX`](std::time::Duration::MAX) means no limit.
        pub fn timeout(mut self, limit: std::time::Duration) -> Self {
            self.runner.timeout = Some(limit);
            self
        }

        /// Gives up once `token` is cancelled. Needs a [`worker`](Self::worker).
        pub fn cancel_on(mut self, token: &$crate::CancelToken) -> Self {
            self.runner.cancel = Some(token.clone());
            self
        }
    };
}

pub(crate) use runner_methods;
