//! How much memory this process may use.

use std::fs;
use std::path::Path;

/// The least of the machine's memory and the limits of our control groups. `None` off Linux.
pub(super) fn memory_bytes(root: &Path) -> Option<u64> {
    let read = |path: &Path| fs::read_to_string(root.join(path)).unwrap_or_default();
    let mut limits = Vec::from_iter(kib(&read("proc/meminfo".as_ref()), "MemTotal:"));
    for line in read("proc/self/cgroup".as_ref()).lines() {
        let (mount, files, group) = match Vec::from_iter(line.splitn(3, ':'))[..] {
            [_, "", group] => ("sys/fs/cgroup", &["memory.max", "memory.high"][..], group),
            [_, "memory", group] => ("sys/fs/cgroup/memory", &["memory.limit_in_bytes"][..], group),
            _ => continue,
        };
        // A container may see its own group at the top, whatever that is called outside.
        for group in Path::new(group.trim_start_matches('/')).ancestors() {
            let folder = Path::new(mount).join(group);
            let limit = |file| read(&folder.join(file)).trim().parse::<u64>().ok();
            limits.extend(files.iter().filter_map(limit));
        }
    }
    limits.into_iter().min()
}

/// What a process holds beyond the files that it has mapped. 0 off Linux.
pub(super) fn held_by(process: u32) -> u64 {
    let status = fs::read_to_string(format!("/proc/{process}/status")).unwrap_or_default();
    kib(&status, "RssAnon:").unwrap_or(0)
}

/// The bytes of a line such as `MemTotal: 16384 kB`.
fn kib(text: &str, label: &str) -> Option<u64> {
    let number: u64 = text.split_once(label)?.1.split_whitespace().next()?.parse().ok()?;
    Some(number.saturating_mul(1024))
}

#[test]
fn the_lowest_limit_on_the_way_to_our_group_counts() {
    let root = tempfile::tempdir().unwrap();
    let with = |path: &str, text: &str| {
        let path = root.path().join(path);
        fs::create_dir_all(path.parent().unwrap()).unwrap();
        fs::write(path, text).unwrap();
        memory_bytes(root.path())
    };
    assert_eq!(with("proc/self/cgroup", "4:memory:/docker/abc\n1:cpu:/\n0::/pod/ours\n"), None);
    assert_eq!(with("proc/meminfo", "MemTotal:   8 kB\nMemFree: 1 kB\n"), Some(8192));
    assert_eq!(with("sys/fs/cgroup/pod/ours/memory.max", "max\n"), Some(8192));
    assert_eq!(with("sys/fs/cgroup/pod/other/memory.max", "1\n"), Some(8192));
    assert_eq!(with("sys/fs/cgroup/pod/memory.max", "7000\n"), Some(7000));
    assert_eq!(with("sys/fs/cgroup/pod/ours/memory.high", "6000\n"), Some(6000));
    assert_eq!(with("sys/fs/cgroup/memory/memory.limit_in_bytes", "5000\n"), Some(5000));
}
