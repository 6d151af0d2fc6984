//! A program as its own worker, and every job that a worker can run.

use once_cell::race::OnceBox;

use crate::exec::{Answer, os, worker};
use crate::{Error, ErrorKind, Result, Worker};

const JOBS: &[&[Answer]] = &[
    #[cfg(all(feature = "link", feature = "system"))]
    crate::doctor::JOBS,
    #[cfg(feature = "link")]
    crate::tools::culink::JOBS,
    #[cfg(feature = "link")]
    crate::tools::nvfatbin::JOBS,
    #[cfg(feature = "link")]
    crate::tools::nvjitlink::JOBS,
    #[cfg(feature = "nvrtc")]
    crate::tools::nvrtc::JOBS,
    #[cfg(feature = "nvvm")]
    crate::tools::nvvm::JOBS,
];

/// The hook notes here the arguments with which this program would reach it again.
static WORKER_ARGUMENTS: OnceBox<Vec<String>> = OnceBox::new();

/// Rust's test harness names each test's thread after it, and takes our own arguments for filters.
fn arguments_to_reach_hook() -> Vec<String> {
    let thread = std::thread::current();
    let test = thread.name().filter(|&name| name != "main");
    let flags = ["--exact", "--include-ignored", "--nocapture", "--test-threads=1"];
    test.into_iter().flat_map(|test| std::iter::once(test).chain(flags)).map(Into::into).collect()
}

impl Worker {
    /// Lets this program be its own worker. Call it first in `main`, and under `cargo test` first
    /// in each test that needs a worker.
    ///
    /// In a worker process it serves jobs and never returns. Anywhere else it returns at once.
    /// A set-user-ID program is never a worker, because a job names a library to load.
    pub fn hook() {
        if !os::is_privileged() {
            worker::serve_if_asked(JOBS);
            WORKER_ARGUMENTS.get_or_init(|| Box::new(arguments_to_reach_hook()));
        }
    }

    /// Workers that are this program again.
    ///
    /// # Errors
    ///
    /// [`ErrorKind::Worker`] if [`hook`](Self::hook) was not called, or this program is set-user-ID.
    pub fn current_exe() -> Result<Self> {
        let Some(arguments) = WORKER_ARGUMENTS.get() else {
            return Err(Error::new(ErrorKind::Worker, "this program can't act as its own worker")
                .with_fix("call `Worker::hook()` first in `main` or in the test, or use `Worker::executable`"));
        };
        let path = std::env::current_exe().map_err(|cause| {
            Error::new(ErrorKind::Worker, format!("this program's path is unknown: {cause}"))
        })?;
        // On Linux this name still works after the program's file was replaced.
        let path = if cfg!(target_os = "linux") { "/proc/self/exe".into() } else { path };
        Ok(Self::started_with(path, arguments.clone()))
    }
}
