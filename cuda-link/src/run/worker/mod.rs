//! Worker processes, which run NVIDIA's code where it can't harm the caller.

mod frame;
mod process;
mod serve;

use std::path::PathBuf;
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, Mutex};

#[cfg(fuzzing)]
pub(crate) use self::frame::fuzz;
use self::process::Process;
pub(crate) use self::serve::answer;
use super::{Deadline, Job};
use crate::sync::lock;
use crate::wire::Wire;
use crate::{Error, ErrorKind, Result};

/// The first argument of a process that is to be a worker.
const ARGUMENT: &str = "__cuda-link-worker";

/// What a worker says first. Jobs are encoded anew in each version, so the two sides must agree.
const GREETING: &str = concat!("cuda-link ", env!("CARGO_PKG_VERSION"));

/// How many idle processes are kept for later jobs.
const MOST_IDLE: usize = 16;

/// What a worker's environment has beyond its parent's.
type Variables = &'static [(&'static str, &'static str)];

static HOOKED: AtomicBool = AtomicBool::new(false);

/// Runs NVIDIA's code in child processes, so that a crash, an `exit()` or a hang becomes an error.
///
/// Processes start on demand, one for each job that runs at once. They are reused, are replaced
/// after a failure, and end with this value's last clone or with the program.
///
/// ```no_run
/// use cuda_link::Worker;
///
/// fn main() -> cuda_link::Result<()> {
///     Worker::hook();
///     let worker = Worker::current_exe()?;
///     // Pass `&worker` to a linker or a compiler.
///     Ok(())
/// }
/// ```
#[derive(Clone, Debug)]
pub struct Worker(Arc<Pool>);

#[derive(Debug)]
struct Pool {
    executable: PathBuf,
    variables: Variables,
    idle: Mutex<Vec<Process>>,
}

impl Worker {
    /// Lets this program be its own worker. Call it first in `main`.
    ///
    /// In a worker process it serves jobs and never returns. Anywhere else it returns at once.
    /// A set-user-ID program is never a worker, because a job names a library to load.
    pub fn hook() {
        if crate::os::is_privileged() {
            return;
        }
        let mut arguments = std::env::args_os().skip(1);
        if arguments.next().is_some_and(|argument| argument == ARGUMENT) {
            serve::serve(&arguments.next().unwrap_or_default().to_string_lossy());
        }
        HOOKED.store(true, Ordering::Relaxed);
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

    /// Workers that are the `cuda-link` command at `path`, for plug-ins and Python extensions.
    ///
    /// A bare name is looked for on `PATH`. The command must have this crate's version; if it
    /// does not, or can't start, each job fails with [`ErrorKind::Worker`].
    pub fn executable(path: impl Into<PathBuf>) -> Self {
        Self(Arc::new(Pool { executable: path.into(), variables: &[], idle: Mutex::default() }))
    }

    /// Workers of the same executable that share no process with these, and have `variables` set.
    #[cfg(all(feature = "link", feature = "nvvm", feature = "system"))]
    pub(crate) fn apart(&self, variables: Variables) -> Self {
        let executable = self.0.executable.clone();
        Self(Arc::new(Pool { executable, variables, idle: Mutex::default() }))
    }

    /// Runs a job. Also returns what was printed meanwhile.
    pub(crate) fn run<J: Job>(&self, job: &J, deadline: &Deadline) -> Result<(J::Output, String)> {
        let mut request = J::NAME.to_owned().encode();
        job.put(&mut request);
        let deadline = deadline.for_step(request.len());
        let attempt = |mut process: Process| {
            let (reply, printed) = process.call(job.library(), &request, &deadline)?;
            let result = Result::<J::Output>::decode(&reply).unwrap_or_else(|| {
                Err(Error::new(ErrorKind::Worker, "the worker's reply can't be read"))
            });
            // A failure may leave NVIDIA's state spoilt, so only a success keeps the process.
            let output = result.map_err(|error| error.with_log(&printed))?;
            let mut idle = lock(&self.0.idle);
            if idle.len() < MOST_IDLE && !process.is_worn() && !job.needs_own_process() {
                idle.push(process);
            }
            Ok::<_, Error>((output, printed))
        };
        let reused = lock(&self.0.idle)
            .pop_if(|_| !job.needs_own_process())
            .filter(|process| process.can_load(job.library()));
        match reused.map(attempt) {
            // An earlier job, or a signal while it was idle, may be what killed a reused process.
            Some(Err(error)) if error.kind() == ErrorKind::Crashed => {}
            Some(result) => return result,
            None => {}
        }
        attempt(Process::start(&self.0.executable, self.0.variables, &deadline)?)
    }
}
