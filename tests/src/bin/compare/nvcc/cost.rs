//! What a command costs, with every process that it starts.

use std::fs;
use std::path::Path;
use std::process::{Child, Command, Stdio};
use std::sync::atomic::{AtomicUsize, Ordering};
use std::time::{Duration, Instant};

use tests::processes::{resident_kib, with_variable};

use super::project;
use crate::show;

const MARK: &str = "CUDA_LINK_TEST_MARK";
const SAMPLING: Duration = Duration::from_millis(100);

pub(super) const TITLES: [&str; 3] = ["Wall time", "CPU time", "Peak memory"];

pub(super) struct Cost {
    pub(super) succeeded: bool,
    pub(super) seconds: f64,
    pub(super) cpu_seconds: f64,
    /// That of the command itself, without what it starts.
    pub(super) own_cpu_seconds: f64,
    peak_kib: u64,
    /// For how long fewer than two of the machine's cores were busy.
    pub(super) seconds_on_one_core: f64,
}

impl std::fmt::Display for Cost {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        let [wall, cpu] = [self.seconds, self.cpu_seconds].map(|seconds| show(seconds * 1e3));
        write!(f, "{wall} | {cpu} | {} MB", self.peak_kib / 1000)
    }
}

/// sccache's server, which does its compiles. It is our child, so that its time can be read.
pub(super) struct Sccache {
    server: Child,
    socket: std::path::PathBuf,
    mark: String,
}

impl Sccache {
    pub(super) fn start(folder: &Path) -> Self {
        let (socket, mark) = (folder.join("socket"), new_mark());
        let mut server = super::in_folder(project("sccache"), folder);
        server.envs([("SCCACHE_START_SERVER", "1"), ("SCCACHE_NO_DAEMON", "1"), (MARK, &mark)]);
        server.env("SCCACHE_DIR", folder.join("sccache")).env("SCCACHE_SERVER_UDS", &socket);
        let server =
            server.env("SCCACHE_IDLE_TIMEOUT", "0").stdout(Stdio::null()).spawn().expect("sccache");
        let start = Instant::now();
        while !socket.exists() {
            assert!(start.elapsed().as_secs() < 20, "sccache's server did not start");
            std::thread::sleep(SAMPLING);
        }
        Self { server, socket, mark }
    }

    pub(super) fn measure(&self, command: &mut Command) -> Cost {
        let before = cpu_seconds(self.server.id());
        let cost = marked(command.env("SCCACHE_SERVER_UDS", &self.socket), &self.mark);
        Cost { cpu_seconds: cost.cpu_seconds + cpu_seconds(self.server.id()) - before, ..cost }
    }
}

impl Drop for Sccache {
    fn drop(&mut self) {
        let _ = (self.server.kill(), self.server.wait());
    }
}

fn new_mark() -> String {
    static COUNT: AtomicUsize = AtomicUsize::new(0);
    format!("{}-{}.", std::process::id(), COUNT.fetch_add(1, Ordering::Relaxed))
}

/// Sums some of the counts of hundredths of a second in a line of `/proc`.
fn seconds_in(line: &str, skipped: usize, count: usize) -> f64 {
    line.split_whitespace().skip(skipped).take(count).flat_map(str::parse::<f64>).sum::<f64>()
        / 100.0
}

/// Of a process and of the children that it has waited for.
fn cpu_seconds(process: u32) -> f64 {
    times(process, 4)
}

/// The first two are its own.
fn times(process: u32, count: usize) -> f64 {
    let figures = fs::read_to_string(format!("/proc/{process}/stat")).expect("a process");
    seconds_in(figures.rsplit(") ").next().unwrap_or_default(), 11, count)
}

fn busy_seconds() -> f64 {
    seconds_in(&fs::read_to_string("/proc/stat").expect("/proc"), 1, 3)
}

pub(super) fn measure(command: &mut Command) -> Cost {
    marked(command, &new_mark())
}

fn marked(command: &mut Command, mark: &str) -> Cost {
    let log = tempfile::NamedTempFile::new().expect("a file");
    command
        .env(MARK, mark)
        .stdout(log.as_file().try_clone().expect("a file"))
        .stderr(log.as_file().try_clone().expect("a file"));
    let start = Instant::now();
    let mut child = command.spawn().expect("a process");
    let (mut peak_kib, mut seconds_on_one_core, mut last) = (0, 0.0, (start, busy_seconds()));
    let mut pause = Duration::from_millis(10);
    while tests::processes::is_running(child.id()) {
        std::thread::sleep(Duration::from_millis(1));
        if last.0.elapsed() >= pause {
            let all = with_variable(&format!("{MARK}={mark}"));
            peak_kib = peak_kib.max(all.into_iter().map(resident_kib).sum());
            let (time, busy) = (last.0.elapsed().as_secs_f64(), busy_seconds());
            seconds_on_one_core += if busy - last.1 < 1.5 * time { time } else { 0.0 };
            (last, pause) = ((Instant::now(), busy), (pause * 2).min(SAMPLING * 3));
        }
    }
    let (seconds, cpu_seconds) = (start.elapsed().as_secs_f64(), cpu_seconds(child.id()));
    let own_cpu_seconds = times(child.id(), 2);
    let succeeded = child.wait().expect("its status").success();
    let log = String::from_utf8_lossy(&fs::read(log).expect("its log")).into_owned();
    let is_telling = |line: &&str| {
        line.starts_with("cuda-link: ")
            || line.contains(" because=")
            || !succeeded && line.contains("rror")
    };
    log.lines().filter(is_telling).take(30).for_each(|line| eprintln!("{line:.300}"));
    Cost { succeeded, seconds, cpu_seconds, own_cpu_seconds, peak_kib, seconds_on_one_core }
}
