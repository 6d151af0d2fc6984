//! How much the compiles of one build did, and were spared.

use std::io::Write;
use std::path::Path;
use std::time::Duration;

/// Names the file to which each compile under `cuda-link exec` adds a line.
pub(crate) const VARIABLE: &str = "CUDA_LINK_TALLY";

/// What the compiles of one build did. A kernel counts once for each target.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Tally {
    /// The kernels that were compiled.
    pub compiled: u64,
    /// The kernels that came from the cache.
    pub reused: u64,
    /// The CPU time that what came from the cache had taken.
    pub saved: Duration,
    /// The compiles that were left to nvcc.
    pub plain: u64,
}

impl Tally {
    pub(crate) fn report(self) {
        let line = format!(
            "{} {} {} {}\n",
            self.compiled,
            self.reused,
            self.saved.as_millis(),
            self.plain
        );
        let file =
            std::env::var_os(VARIABLE).map(|path| std::fs::File::options().append(true).open(path));
        // One short write is whole, however many processes add theirs.
        let _ = file.map(|file| file?.write_all(line.as_bytes()));
    }

    pub(crate) fn sum(file: &Path) -> Self {
        let mut sums = [0_u64; 4];
        for line in std::fs::read_to_string(file).unwrap_or_default().lines() {
            let numbers = line.split(' ').map(|number| number.parse().unwrap_or(0));
            sums.iter_mut()
                .zip(numbers)
                .for_each(|(sum, number)| *sum = sum.saturating_add(number));
        }
        let [compiled, reused, milliseconds, plain] = sums;
        Self { compiled, reused, saved: Duration::from_millis(milliseconds), plain }
    }
}
