//! Measuring time and memory.

use std::fs;
use std::time::Instant;

/// How long `work` takes, in milliseconds.
pub fn milliseconds<T>(work: impl FnOnce() -> T) -> f64 {
    let start = Instant::now();
    std::hint::black_box(work());
    start.elapsed().as_secs_f64() * 1e3
}

/// The middle value.
pub fn median(values: impl IntoIterator<Item = f64>) -> f64 {
    let mut values = Vec::from_iter(values);
    values.sort_by(f64::total_cmp);
    values[values.len() / 2]
}

/// The median of what each job measures. Taking turns keeps the machine's drift out of the
/// comparison.
pub fn medians_in_turn<const N: usize>(
    rounds: usize,
    mut jobs: [&mut dyn FnMut() -> f64; N],
) -> [f64; N] {
    let results: Vec<_> = (0..rounds).map(|_| jobs.each_mut().map(|job| job())).collect();
    std::array::from_fn(|job| median(results.iter().map(|round| round[job])))
}

/// A figure in KiB from `/proc/<pid>/status`, such as `VmRSS`, summed over a process and its children.
pub fn memory_kib(process: u32, figure: &str) -> u64 {
    memory_of_each_kib(process, figure).iter().sum()
}

/// The figure that [`memory_kib`] sums, for each process apart.
pub fn memory_of_each_kib(process: u32, figure: &str) -> Vec<u64> {
    let field = |status: &str, name: &str| -> Option<u64> {
        let value = status.lines().find_map(|line| line.strip_prefix(name)?.strip_prefix(':'))?;
        value.split_whitespace().next()?.parse().ok()
    };
    let folders = fs::read_dir("/proc").expect("/proc").flatten();
    let processes =
        folders.filter(|folder| folder.file_name().to_string_lossy().parse::<u32>().is_ok());
    let statuses =
        processes.filter_map(|folder| fs::read_to_string(folder.path().join("status")).ok());
    let is_ours = |status: &String| {
        ["Pid", "PPid"].iter().any(|name| field(status, name) == Some(process.into()))
    };
    statuses.filter(is_ours).filter_map(|status| field(&status, figure)).collect()
}
