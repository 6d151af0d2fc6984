//! One call into NVIDIA's code, as a value that can travel to a worker.

use serde::Serialize;
use serde::de::DeserializeOwned;

use super::ToolFile;
use super::encoding::{decode, encode};
use crate::Result;

pub(crate) const MIB: u64 = 1 << 20;

/// A call into one NVIDIA library, which can be made here or in a worker.
pub(crate) trait Job: Serialize + DeserializeOwned + Send + Sync + 'static {
    type Output: Serialize + DeserializeOwned + Send;

    /// Tells the worker which job follows. List the job in its module's `JOBS` too.
    const NAME: &'static str;

    /// How much input its default time limit should allow for, if it travels as `encoded` bytes.
    fn timed_bytes(&self, encoded: usize) -> usize {
        encoded
    }

    /// About how much memory the job needs at most. The default is what a loaded library takes.
    fn expected_memory(&self) -> u64 {
        64 * MIB
    }

    /// Whether it must be the only job that its worker process ever runs.
    fn needs_own_process(&self) -> bool {
        false
    }

    /// Runs on this thread.
    fn run(&self, library: &ToolFile) -> Result<Self::Output>;

    /// Runs in the caller's process. A job that needs a large stack moves to a thread of ours.
    fn run_in_host(self, library: ToolFile) -> Result<Self::Output> {
        self.run(&library)
    }
}

/// Runs a request and encodes its result, if the request is for its job.
pub(crate) type Answer = fn(name: &str, request: &[u8]) -> Option<Vec<u8>>;

/// The [`Answer`] for `J`.
pub(crate) fn answer<J: Job>(name: &str, request: &[u8]) -> Option<Vec<u8>> {
    let (library, job): (_, J) = (name == J::NAME).then(|| decode(request))??;
    encode(&job.run(&library)).ok()
}
