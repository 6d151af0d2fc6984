//! Watching processes, on Linux.

use std::fs;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::Duration;

fn listed_children(process: u32) -> Vec<u32> {
    let threads = fs::read_dir(format!("/proc/{process}/task")).into_iter().flatten().flatten();
    let lists =
        threads.filter_map(|thread| fs::read_to_string(thread.path().join("children")).ok());
    let mut all = Vec::from_iter(String::from_iter(lists).split_whitespace().flat_map(str::parse));
    all.sort_unstable();
    all.dedup();
    all
}

/// The children that were all alive at one moment. Listing takes time, in which some end.
pub fn children(process: u32) -> Vec<u32> {
    let mut all = listed_children(process);
    all.retain(|&child| is_running(child));
    all
}

/// Whether it exists, and is no zombie.
pub fn is_running(process: u32) -> bool {
    let stat = fs::read_to_string(format!("/proc/{process}/stat")).unwrap_or_default();
    stat.rsplit_once(") ").is_some_and(|(_, rest)| !rest.starts_with(['Z', 'X']))
}

/// The running processes that have this text in their environment.
pub fn with_variable(text: &str) -> Vec<u32> {
    let names = fs::read_dir("/proc").expect("/proc").flatten().map(|entry| entry.file_name());
    let has_it = |id: &u32| {
        let variables = fs::read(format!("/proc/{id}/environ")).unwrap_or_default();
        String::from_utf8_lossy(&variables).contains(text)
    };
    names.filter_map(|name| name.to_str()?.parse().ok()).filter(has_it).collect()
}

/// What `work` gives, and the highest that `figure` was meanwhile.
pub fn watch<T, F: Ord + Send>(figure: impl Fn() -> F + Sync, work: impl FnOnce() -> T) -> (T, F) {
    struct Stop<'a>(&'a AtomicBool);
    impl Drop for Stop<'_> {
        fn drop(&mut self) {
            self.0.store(true, Ordering::Relaxed);
        }
    }
    let is_done = AtomicBool::new(false);
    std::thread::scope(|scope| {
        let watcher = scope.spawn(|| {
            let mut most = figure();
            while !is_done.load(Ordering::Relaxed) {
                std::thread::sleep(Duration::from_millis(10));
                most = most.max(figure());
            }
            most
        });
        let stop = Stop(&is_done);
        let value = work();
        drop(stop);
        (value, watcher.join().expect("the watcher"))
    })
}

/// The memory that one process has resident, or 0 if it has gone.
pub fn resident_kib(process: u32) -> u64 {
    let status = fs::read_to_string(format!("/proc/{process}/status")).unwrap_or_default();
    let figure = status.split_once("VmRSS:").and_then(|(_, rest)| rest.split_whitespace().next());
    figure.map_or(0, |figure| figure.parse().expect("a number"))
}
