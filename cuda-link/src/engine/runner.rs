//! Runs the jobs of one request: with which files, in which process, and through the cache.

use std::time::Duration;

use super::cache::{Cache, Key, Lookup, Stored};
use super::exec::{CancelToken, Deadline, Job, Worker};
use super::input::Limits;
use super::tools::{ToolFile, Toolchain, is_current};
use super::wire::Wire;
use crate::{Error, ErrorKind, Result};

/// The settings that the linker and the NVVM compiler share.
#[derive(Clone, Debug, Default)]
pub(crate) struct Runner {
    pub(crate) toolchain: Toolchain,
    pub(crate) worker: Option<Worker>,
    pub(crate) cache: Option<Cache>,
    pub(crate) limits: Limits,
    pub(crate) timeout: Option<Duration>,
    pub(crate) cancel: Option<CancelToken>,
}

impl Runner {
    /// Starts the clock for one request.
    pub(crate) fn start(&self) -> Result<Deadline> {
        if self.worker.is_none() && (self.timeout.is_some() || self.cancel.is_some()) {
            let message = "a time limit or cancellation needs a worker process";
            return Err(Error::new(ErrorKind::InvalidArgument, message)
                .with_fix("call `worker` too: code that runs in this process can't be stopped"));
        }
        let deadline = Deadline::new(self.timeout, self.cancel.clone());
        deadline.check()?;
        Ok(deadline)
    }

    /// Runs a job. Also returns what NVIDIA's code printed, which only a worker can capture.
    pub(crate) fn run<J: Job>(&self, job: J, deadline: &Deadline) -> Result<(J::Output, String)> {
        match &self.worker {
            Some(worker) => worker.run(&job, deadline),
            None => job.run_in_host().map(|output| (output, String::new())),
        }
    }
}

/// A result, and what the cache had to do with it.
pub(crate) struct Cached<T> {
    pub(crate) value: T,
    pub(crate) is_hit: bool,
    /// Why the result could not be stored.
    pub(crate) warning: Option<String>,
}

impl<T> Cached<T> {
    pub(crate) fn miss(value: T) -> Self {
        Self { value, is_hit: false, warning: None }
    }
}

impl Runner {
    /// The cached result of a request, or else what `make` gives.
    ///
    /// `request` must encode everything but `files` that could shape the result. It is not
    /// called when there is no cache.
    pub(crate) fn cached<T: Stored>(
        &self,
        request: impl FnOnce() -> Vec<u8>,
        files: &[ToolFile],
        deadline: &Deadline,
        make: impl FnOnce() -> Result<T>,
    ) -> Result<Cached<T>> {
        self.cached_if(request, files, deadline, || Ok((make()?, true)))
    }

    /// The same, but `make` also says whether its result may be stored.
    pub(crate) fn cached_if<T: Stored>(
        &self,
        request: impl FnOnce() -> Vec<u8>,
        files: &[ToolFile],
        deadline: &Deadline,
        make: impl FnOnce() -> Result<(T, bool)>,
    ) -> Result<Cached<T>> {
        let Some(cache) = &self.cache else { return Ok(Cached::miss(make()?.0)) };
        let key = Key::new(&[files.to_vec().encode(), request()].concat());
        let _claim = match cache.look_up(key, deadline)? {
            Lookup::Hit(value) => return Ok(Cached { value, is_hit: true, warning: None }),
            Lookup::Miss(claim) => claim,
        };
        let (value, may_store) = make()?;
        let is_sound =
            may_store && files.iter().all(|file| is_current(file, self.worker.is_none()));
        let warning = is_sound.then(|| cache.store(key, &value)).flatten();
        Ok(Cached { value, is_hit: false, warning })
    }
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
        /// KiB of its input. [`Duration::MAX`](std::time::Duration::MAX) means no limit.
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
