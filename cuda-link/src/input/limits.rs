//! Limits on inputs.

use std::time::Duration;

use crate::{Error, ErrorKind, Result};

/// How much input a job accepts. Past a limit, it fails at once with
/// [`ErrorKind::LimitExceeded`].
///
/// The defaults are far above real use. Lower them for input that you don't trust.
///
/// ```
/// let limits = cuda_link::Limits::default().max_input_size(16 << 20).max_input_count(100);
/// ```
#[derive(Clone, Debug, PartialEq, Eq, serde::Serialize, serde::Deserialize)]
pub struct Limits {
    pub(super) input_size: u64,
    input_count: u64,
    decompressed_size: u64,
    nesting: u32,
    include_depth: u32,
    pub(super) read_time: Option<Duration>,
}

impl Default for Limits {
    fn default() -> Self {
        Self {
            input_size: 2 << 30,
            input_count: 65_536,
            decompressed_size: 2 << 30,
            nesting: 8,
            include_depth: 200,
            read_time: None,
        }
    }
}

impl Limits {
    /// The default limits.
    pub fn new() -> Self {
        Self::default()
    }

    /// The most bytes in one input, or in one header. The default is 2 GiB.
    #[must_use]
    pub fn max_input_size(self, bytes: u64) -> Self {
        Self { input_size: bytes, ..self }
    }

    /// The most inputs in one job, and the most modules in one input. The default is 65,536.
    #[must_use]
    pub fn max_input_count(self, count: usize) -> Self {
        Self { input_count: count as u64, ..self }
    }

    /// The most bytes that the compressed images of one input hold, over all of its
    /// architectures. The default is 2 GiB.
    #[must_use]
    pub fn max_decompressed_size(self, bytes: u64) -> Self {
        Self { decompressed_size: bytes, ..self }
    }

    /// The most containers around a module: a fatbin in an object in an archive is three. The
    /// default is 8.
    #[must_use]
    pub fn max_nesting(self, depth: u32) -> Self {
        Self { nesting: depth, ..self }
    }

    /// The longest chain of headers that include each other. The default is 200.
    #[must_use]
    pub fn max_include_depth(self, depth: u32) -> Self {
        Self { include_depth: depth, ..self }
    }

    /// How long [`Input::read_within`](crate::Input::read_within) waits for a pipe or a device, before
    /// it fails with [`ErrorKind::TimedOut`]. By default it waits for ever.
    ///
    /// A read can't be stopped, so a thread then stays until the writer goes on or closes.
    #[must_use]
    pub fn max_read_time(self, time: Duration) -> Self {
        Self { read_time: Some(time), ..self }
    }

    pub(crate) fn check_include_depth(&self, depth: usize) -> Result<()> {
        check(depth as u64, self.include_depth.into(), "nested headers", "include_depth")
    }

    pub(crate) fn check_count(&self, count: usize) -> Result<()> {
        check(count as u64, self.input_count, "inputs or modules", "input_count")
    }

    pub(crate) fn check_size(&self, name: &str, bytes: u64) -> Result<()> {
        check(bytes, self.input_size, "bytes", "input_size").map_err(|error| error.with_input(name))
    }

    pub(crate) fn check_decompressed(&self, bytes: u64) -> Result<()> {
        check(bytes, self.decompressed_size, "decompressed bytes", "decompressed_size")
    }

    pub(crate) fn check_nesting(&self, depth: usize) -> Result<()> {
        check(depth as u64, self.nesting.into(), "nested containers", "nesting")
    }
}

fn check(found: u64, limit: u64, unit: &str, setter: &str) -> Result<()> {
    if found <= limit {
        return Ok(());
    }
    let message = format!("{found} {unit} are more than the limit of {limit}");
    let flag = setter.replace('_', "-");
    Err(Error::new(ErrorKind::LimitExceeded, message).with_fix(format!(
        "if the input is sound, raise the limit with `Limits::max_{setter}` or --max-{flag}"
    )))
}
