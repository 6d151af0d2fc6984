//! How much the compiles of one build did, and were spared.

use std::fs;
use std::io::Write;
use std::path::Path;
use std::time::Duration;

use serde::{Deserialize, Serialize};

/// Names the file to which each compile under `cuda-link exec` adds a line.
pub(crate) const VARIABLE: &str = "CUDA_LINK_TALLY";

/// What the compiles of one build did. A kernel counts once for each target.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Tally {
    /// The kernels that were compiled.
    pub compiled: u64,
    /// The kernels that came from the cache.
    pub reused: u64,
    /// The CPU time that what came from the cache had taken.
    pub saved: Duration,
    /// The compiles that were left to nvcc.
    pub plain: u64,
    /// The sources that a node compiled.
    pub remote: u64,
}

/// A line of the file.
#[derive(Serialize, Deserialize)]
enum Line {
    Tally(Tally),
    Warning(String),
}

impl Line {
    /// Fails outside `exec`.
    fn append(&self) -> Option<()> {
        let line = serde_json::to_string(self).ok()? + "\n";
        let mut file = fs::File::options().append(true).open(std::env::var_os(VARIABLE)?).ok()?;
        // One short write is whole, however many processes add theirs.
        file.write_all(line.as_bytes()).ok()
    }
}

impl Tally {
    pub(crate) fn report(self) {
        Line::Tally(self).append();
    }

    pub(crate) fn add(&mut self, more: Self) {
        self.compiled = self.compiled.saturating_add(more.compiled);
        self.reused = self.reused.saturating_add(more.reused);
        self.saved = self.saved.saturating_add(more.saved);
        self.plain = self.plain.saturating_add(more.plain);
        self.remote = self.remote.saturating_add(more.remote);
    }
}

/// Leaves a warning for `exec` to give at the end, and tells whether there is an `exec`.
pub(crate) fn leave_warning(warning: &str) -> bool {
    Line::Warning(warning.into()).append().is_some()
}

/// The sum of a build's compiles, and their warnings.
pub(crate) fn read(file: &Path) -> (Tally, Vec<String>) {
    let (mut sum, mut warnings) = (Tally::default(), Vec::new());
    for line in fs::read_to_string(file).unwrap_or_default().lines().flat_map(serde_json::from_str)
    {
        match line {
            Line::Tally(tally) => sum.add(tally),
            Line::Warning(warning) => warnings.push(warning),
        }
    }
    (sum, warnings)
}
