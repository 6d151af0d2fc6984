//! How much memory this process may use, and how busy the machine is.

use std::fs;
use std::path::{Path, PathBuf};

/// The machine's memory and the limits of our control groups. Off Linux nothing is known.
pub(super) struct Memory {
    root: PathBuf,
    total_bytes: Option<u64>,
    /// The folder and the limit of each group that allows less than the machine has.
    groups: Vec<(PathBuf, u64)>,
}

fn read(path: PathBuf) -> String {
    fs::read_to_string(path).unwrap_or_default()
}

impl Memory {
    pub(super) fn of_this_process() -> Self {
        Self::under("/".as_ref())
    }

    fn under(root: &Path) -> Self {
        let total_bytes = kib(&read(root.join("proc/meminfo")), "MemTotal:");
        let mut groups = Vec::new();
        for line in read(root.join("proc/self/cgroup")).lines() {
            let (mount, files, group) = match Vec::from_iter(line.splitn(3, ':'))[..] {
                [_, "", group] => ("sys/fs/cgroup", &["memory.max", "memory.high"][..], group),
                [_, "memory", group] => {
                    ("sys/fs/cgroup/memory", &["memory.limit_in_bytes"][..], group)
                }
                _ => continue,
            };
            // A container may see its own group at the top, whatever that is called outside.
            for group in Path::new(group.trim_start_matches('/')).ancestors() {
                let folder = root.join(mount).join(group);
                let limit = |file| read(folder.join(file)).trim().parse::<u64>().ok();
                let limit = files.iter().filter_map(limit).min();
                let limit = limit.filter(|&limit| total_bytes.is_none_or(|total| limit < total));
                groups.extend(limit.map(|limit| (folder, limit)));
            }
        }
        Self { root: root.into(), total_bytes, groups }
    }

    pub(super) fn limit_bytes(&self) -> Option<u64> {
        self.groups.iter().map(|(_, limit)| *limit).chain(self.total_bytes).min()
    }

    /// What could be had now, less a margin for what steps gain between two looks at them.
    pub(super) fn free_bytes(&self) -> u64 {
        let in_group = |(folder, limit): &(PathBuf, u64)| {
            let names = ["memory.current", "memory.usage_in_bytes"];
            let used = names.iter().find_map(|name| read(folder.join(name)).trim().parse().ok())?;
            let figures = read(folder.join("memory.stat"));
            // Version 1 has each figure twice, and the later one includes the groups below.
            let figure = |name: &str| {
                let mut all = figures.lines().filter_map(|line| line.split_once(' '));
                all.rfind(|(label, _)| label.trim_start_matches("total_") == name)?.1.parse().ok()
            };
            let files: u64 = ["active_file", "inactive_file"]
                .into_iter()
                .filter_map(figure)
                .fold(0, u64::saturating_add);
            Some(limit.saturating_add(files).saturating_sub(used))
        };
        let in_machine = kib(&read(self.root.join("proc/meminfo")), "MemAvailable:");
        let free = self.groups.iter().filter_map(in_group).chain(in_machine).min();
        let margin = self.limit_bytes().unwrap_or(0) / 16;
        free.map_or(u64::MAX, |free| free.saturating_sub(margin))
    }
}

/// How many cores the machine has, whichever of them this process may use.
pub(crate) fn cores() -> Option<usize> {
    cores_in(&read("/proc/stat".into()))
}

fn cores_in(figures: &str) -> Option<usize> {
    figures.lines().filter(|line| line.starts_with("cpu")).count().checked_sub(1)
}

/// How many of the machine's cores have nothing to run at this instant, our own work aside.
pub(super) fn idle_cores() -> Option<usize> {
    let figures = fs::read_to_string("/proc/stat").ok()?;
    let running = figures.lines().find_map(|line| line.strip_prefix("procs_running "))?;
    // The thread that asks is one of those that run.
    Some((cores_in(&figures)? + 1).saturating_sub(running.parse().ok()?))
}

/// What a process and all below it hold beyond the files that they have mapped. 0 off Linux.
pub(crate) fn held_by_family(process: u32) -> u64 {
    let children = read(format!("/proc/{process}/task/{process}/children").into());
    let children = children.split_whitespace().filter_map(|child| child.parse().ok());
    held_by(process) + children.map(held_by_family).sum::<u64>()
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
        Memory::under(root.path()).limit_bytes()
    };
    assert_eq!(with("proc/self/cgroup", "4:memory:/docker/abc\n1:cpu:/\n0::/pod/ours\n"), None);
    assert_eq!(with("proc/meminfo", "MemTotal:   8 kB\nMemFree: 1 kB\n"), Some(8192));
    assert_eq!(with("sys/fs/cgroup/pod/ours/memory.max", "max\n"), Some(8192));
    assert_eq!(with("sys/fs/cgroup/pod/other/memory.max", "1\n"), Some(8192));
    assert_eq!(with("sys/fs/cgroup/pod/memory.max", "7000\n"), Some(7000));
    assert_eq!(with("sys/fs/cgroup/pod/ours/memory.high", "6000\n"), Some(6000));
    assert_eq!(with("sys/fs/cgroup/memory/memory.limit_in_bytes", "5000\n"), Some(5000));

    let free = || Memory::under(root.path()).free_bytes() + 5000 / 16;
    with("sys/fs/cgroup/pod/memory.current", "6500\n");
    with("sys/fs/cgroup/pod/memory.stat", "anon 6000\ninactive_file 400\nactive_file 100\n");
    assert_eq!(free(), 1000);
    with("sys/fs/cgroup/memory/memory.usage_in_bytes", "4900\n");
    with("sys/fs/cgroup/memory/memory.stat", "inactive_file 1\ntotal_inactive_file 600\n");
    assert_eq!(free(), 700);
}
