//! A program as its own worker, and every job that a worker can run.

use std::sync::atomic::{AtomicBool, Ordering};

use crate::engine::exec::{Answer, worker};
use crate::engine::os;
use crate::{Error, ErrorKind, Result, Worker};

const JOBS: &[&[Answer]] = &[
    #[cfg(all(feature = "link", feature = "nvvm", feature = "system"))]
    crate::doctor::JOBS,
    #[cfg(feature = "link")]
    crate::link::JOBS,
    #[cfg(feature = "link")]
    crate::link::FATBIN_JOBS,
    #[cfg(feature = "nvrtc")]
    crate::nvrtc::JOBS,
    #[cfg(feature = "nvvm")]
    crate::nvvm::JOBS,
];

static HOOKED: AtomicBool = AtomicBool::new(false);

impl Worker {
    /// Lets this program be its own worker. Call it first in `main`.
    ///
    /// In a worker process it serves jobs and never returns. Anywhere else it returns at once.
    /// A set-user-ID program is never a worker, because a job names a library to load.
    pub fn hook() {
        if !os::is_privileged() {
            worker::serve_if_asked(JOBS);
            HOOKED.store(true, Ordering::Relaxed);
        }
    }

    /// Workers that are this program again.
    ///
    /// # Errors
    ///
    /// [`ErrorKind::Worker`] if [`hook`](Self::hook) was not called, or this program is set-user-ID.
    pub fn current_exe() -> Result<Self> {
        if !HOOKED.load(Ordering::Relaxed) {
            return Err(Error::new(ErrorKind::Worker, "this program can't act as its own worker")
                .with_fix("call `Worker::hook()` first in `main`, or use `Worker::executable`"));
        }
        let path = std::env::current_exe().map_err(|cause| {
            Error::new(ErrorKind::Worker, format!("this program's path is unknown: {cause}"))
        })?;
        // On Linux this name still works after the program's file was replaced.
        Ok(Self::executable(if cfg!(target_os = "linux") { "/proc/self/exe".into() } else { path }))
    }
}
