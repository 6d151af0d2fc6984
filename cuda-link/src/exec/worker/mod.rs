//! Worker processes, which run NVIDIA's code where it can't harm the caller.

mod frame;
mod process;
mod serve;

use std::path::PathBuf;
use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering};

#[cfg(fuzzing)]
pub(crate) use self::frame::fuzz;
use self::process::{Process, Start, Variables};
pub(crate) use self::serve::serve_if_asked;
use super::slot::{self, Idle, Need};
use super::{Deadline, Job, ToolFile, decode, encode, span};
use crate::{Error, ErrorKind, Result};

/// Runs NVIDIA's code in child processes, so that a crash, an `exit()` or a hang becomes an error.
///
/// Processes start on demand, within the [`Budget`](crate::Budget). They are reused, are replaced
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
pub struct Worker(Arc<Processes>);

#[derive(Debug)]
struct Processes {
    id: u64,
    start: Start,
    is_exempt: bool,
}

impl Drop for Processes {
    fn drop(&mut self) {
        slot::dismiss(self.id);
    }
}

impl Worker {
    /// Workers that are the `cuda-link` command at `path`, for plug-ins and Python extensions.
    ///
    /// A bare name is looked for on `PATH`. The command must be built from this crate's source; if it
    /// is not, or can't start, each job fails with [`ErrorKind::Worker`].
    pub fn executable(path: impl Into<PathBuf>) -> Self {
        Self::started_with(path.into(), Vec::new())
    }

    /// Each process gets `arguments` after the ones that make it a worker.
    pub(crate) fn started_with(executable: PathBuf, arguments: Vec<String>) -> Self {
        Self::with(Start { executable, arguments, variables: &[] }, false)
    }

    /// Workers that share no process with these, have `variables` set, and wait for no budget.
    pub(crate) fn apart(&self, variables: Variables) -> Self {
        Self::with(Start { variables, ..self.0.start.clone() }, true)
    }

    fn with(start: Start, is_exempt: bool) -> Self {
        static COUNT: AtomicU64 = AtomicU64::new(0);
        Self(Arc::new(Processes { id: COUNT.fetch_add(1, Ordering::Relaxed), start, is_exempt }))
    }

    /// Runs a job. Also returns what was printed meanwhile.
    pub(crate) fn run<J: Job>(
        &self,
        library: &ToolFile,
        job: &J,
        deadline: &Deadline,
    ) -> Result<(J::Output, String)> {
        let (&Processes { id, is_exempt, .. }, may_share) = (&*self.0, !job.needs_own_process());
        let need = Need {
            memory_bytes: job.expected_memory(),
            worker: may_share.then_some(id),
            is_exempt,
        };
        slot::run(need, deadline, &|slot| {
            let _span = span!("job", name = J::NAME, library = library.path.display());
            let request = encode(&(J::NAME, library, job))?;
            let deadline = deadline.for_step(job.timed_bytes(request.len()));
            let attempt = |mut process: Box<Process>| {
                let (reply, printed) = process.call(library, &request, &deadline)?;
                let result = decode::<Result<J::Output>>(&reply).unwrap_or_else(|| {
                    Err(Error::new(ErrorKind::Worker, "the worker's reply can't be read"))
                });
                // A failure may leave NVIDIA's state spoilt, so only a success keeps the process.
                Ok((result.map_err(|error| error.with_log(&printed))?, printed, process))
            };
            let reused = slot.idle.take().and_then(|idle| idle.process.downcast::<Process>().ok());
            let reused = reused.and_then(|mut idle| idle.can_run(library).then_some(idle));
            // An earlier job may be what made a reused process crash.
            let is_crash =
                |error: &Error| error.kind() == ErrorKind::Crashed && !error.is_out_of_resources();
            let result = reused.map(attempt).filter(|result| !result.as_ref().is_err_and(is_crash));
            let fresh = || attempt(Box::new(Process::start(&self.0.start, &deadline)?));
            let (output, printed, process) =
                result.unwrap_or_else(fresh).map_err(Error::or_shortage)?;
            if may_share && !process.is_worn() {
                slot.idle =
                    Some(Idle { worker: id, memory_bytes: process.memory_bytes(), process });
            }
            Ok((output, printed))
        })
    }
}
