//! Worker processes, which run NVIDIA's code where it can't harm the caller.

mod frame;
mod process;
mod serve;

use std::path::PathBuf;
use std::sync::Arc;

#[cfg(fuzzing)]
pub(crate) use self::frame::fuzz;
use self::process::{Process, Variables};
pub(crate) use self::serve::serve_if_asked;
use super::{Deadline, Job, PerProcess};
use crate::engine::tools::ToolFile;
use crate::engine::wire::Wire;
use crate::{Error, ErrorKind, Result};

/// How many idle processes are kept for later jobs.
const MOST_IDLE: usize = 16;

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
pub struct Worker(Arc<Processes>);

#[derive(Debug)]
struct Processes {
    executable: PathBuf,
    variables: Variables,
    idle: PerProcess<Vec<Process>>,
}

impl Worker {
    /// Workers that are the `cuda-link` command at `path`, for plug-ins and Python extensions.
    ///
    /// A bare name is looked for on `PATH`. The command must be built from this crate's source; if it
    /// is not, or can't start, each job fails with [`ErrorKind::Worker`].
    pub fn executable(path: impl Into<PathBuf>) -> Self {
        Self::with(path.into(), &[])
    }

    /// Workers of the same executable that share no process with these, and have `variables` set.
    pub(crate) fn apart(&self, variables: Variables) -> Self {
        Self::with(self.0.executable.clone(), variables)
    }

    fn with(executable: PathBuf, variables: Variables) -> Self {
        Self(Arc::new(Processes { executable, variables, idle: PerProcess::default() }))
    }

    /// Runs a job. Also returns what was printed meanwhile.
    pub(crate) fn run<J: Job>(
        &self,
        library: &ToolFile,
        job: &J,
        deadline: &Deadline,
    ) -> Result<(J::Output, String)> {
        let mut request = (J::NAME.to_owned(), library.clone()).encode();
        job.put(&mut request);
        let deadline = deadline.for_step(request.len() + J::UNSEEN_BYTES);
        let attempt = |mut process: Process| {
            let (reply, printed) = process.call(library, &request, &deadline)?;
            let result = Result::<J::Output>::decode(&reply).unwrap_or_else(|| {
                Err(Error::new(ErrorKind::Worker, "the worker's reply can't be read"))
            });
            // A failure may leave NVIDIA's state spoilt, so only a success keeps the process.
            let output = result.map_err(|error| error.with_log(&printed))?;
            let mut idle = self.0.idle.lock();
            if idle.len() < MOST_IDLE && !process.is_worn() && !job.needs_own_process() {
                idle.push(process);
            }
            Ok::<_, Error>((output, printed))
        };
        let reused = self.0.idle.lock().pop_if(|_| !job.needs_own_process());
        match reused.filter(|process| process.can_load(library)).map(attempt) {
            // An earlier job, or a signal while it was idle, may be what killed a reused process.
            Some(Err(error)) if error.kind() == ErrorKind::Crashed => {}
            Some(result) => return result,
            None => {}
        }
        attempt(Process::start(&self.0.executable, self.0.variables, &deadline)?)
    }
}
