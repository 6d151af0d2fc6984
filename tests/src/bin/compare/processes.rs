//! Whole processes: how soon one is done, and what many cost together.

use std::fs;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};
use std::time::Duration;

use tempfile::TempDir;
use tests::measure::{median, medians_in_turn, milliseconds};
use tests::workload;

use crate::contestant::{Arena, Contestant, use_caches};
use crate::{print_header, show};

fn command(arena: &Arena, files: &[PathBuf], caches: &Path, output: &str) -> Command {
    let mut command = Command::new(tests::executable());
    command
        .args(["link", "--arch", &arena.arch.to_string(), "-o"])
        .arg(caches.join(output))
        .args(files);
    use_caches(&mut command, caches).stderr(Stdio::null());
    command
}

/// The medians of a run on empty caches and of a second one.
fn cold_and_hit(rounds: usize, mut run: impl FnMut(&Path)) -> [f64; 2] {
    let twice = |_| {
        let caches = TempDir::new().expect("a temporary folder");
        [(); 2].map(|()| milliseconds(|| run(caches.path())))
    };
    let rounds: Vec<_> = (0..rounds).map(twice).collect();
    [0, 1].map(|case| median(rounds.iter().map(|round| round[case])))
}

pub(crate) fn start_up(arena: &Arena) {
    let files = ["kernel.ptx", "twice.ptx"].map(tests::input);
    let ours = cold_and_hit(41, |caches| {
        assert!(command(arena, &files, caches, "out").status().expect("the command").success());
    });
    print_header(&["A process that links two tiny modules", "Cold", "Ratio", "Cache hit", "Ratio"]);
    println!("| `cuda-link link` | {} | | {} | |", show(ours[0]), show(ours[1]));
    for (name, peer) in [
        ("nvJitLink from C", Some(arena.nvjitlink(&[]))),
        ("Python with cuda.core", arena.cuda_core()),
    ] {
        let Some(mut peer) = peer else { continue };
        let [cold, hit] = cold_and_hit(5, |caches| {
            Contestant::start(use_caches(&mut peer, caches)).link(&files);
        });
        println!(
            "| {name} | {} | {:.1}x | {} | {:.0}x |",
            show(cold),
            cold / ours[0],
            show(hit),
            hit / ours[1]
        );
    }
}

/// The whole machine's busy time, which includes the children of killed processes.
fn cpu_seconds() -> f64 {
    let stat = fs::read_to_string("/proc/stat").expect("/proc/stat");
    stat.split_whitespace()
        .skip(1)
        .take(3)
        .map(|ticks| ticks.parse::<f64>().expect("ticks") / 100.0)
        .sum()
}

/// Whether splitting pays, where each module is quicker to compile than a process is to start.
pub(crate) fn tiny_modules(arena: &Arena) {
    let copies = |file: &str, name: &str| {
        let text = fs::read_to_string(tests::input(file)).expect("PTX");
        Vec::from_iter((0..200).map(|n| {
            let path = arena.scratch.path().join(format!("{name}{n}.ptx"));
            fs::write(&path, text.replace(name, &format!("{name}{n}"))).expect("room for a copy");
            path
        }))
    };
    let pair = ["kernel.ptx", "twice.ptx"].map(tests::input).to_vec();
    print_header(&["CPU time for 200 tiny modules", "nvJitLink from C", "cuda-link", "Ratio"]);
    for (name, files) in [
        ("A kernel each", copies("link/fusable.ptx", "fusable")),
        ("A function each", [pair, copies("twice.ptx", "twice")].concat()),
    ] {
        let cpu_time = |mut command: Command| {
            let before = cpu_seconds();
            Contestant::cold(&mut command).link(&files);
            (cpu_seconds() - before) * 1e3
        };
        let [plain, ours] = medians_in_turn(
            3,
            [&mut || cpu_time(arena.nvjitlink(&["-no-cache"])), &mut || cpu_time(arena.ours(&[]))],
        );
        println!("| {name} | {} | {} | {:.2}x |", show(plain), show(ours), ours / plain);
    }
}

pub(crate) fn ranks(arena: &Arena) {
    let files = workload::pipeline(32, false);
    let folders = [(); 2].map(|()| TempDir::new().expect("a temporary folder"));
    let start = |folder: &TempDir, rank: usize| {
        let mut command = command(arena, &files, folder.path(), &rank.to_string());
        command.env("TMPDIR", folder.path()).spawn().expect("the command")
    };
    let result = |folder: &TempDir, rank: usize| {
        fs::read(folder.path().join(rank.to_string())).expect("a result")
    };

    let before = cpu_seconds();
    let wall = milliseconds(|| assert!(start(&folders[0], 0).wait().expect("its end").success()));
    let between = cpu_seconds();
    // A head start makes the first rank the one that does the work, until it is killed.
    let mut ranks = vec![start(&folders[1], 0)];
    std::thread::sleep(Duration::from_millis(30));
    ranks.extend((1..32).map(|rank| start(&folders[1], rank)));
    std::thread::sleep(Duration::from_secs_f64(wall / 3e3));
    ranks.iter_mut().step_by(8).for_each(|rank| rank.kill().expect("a kill"));
    for (rank, mut process) in ranks.into_iter().enumerate() {
        let is_right = process.wait().expect("its end").success()
            && result(&folders[1], rank) == result(&folders[0], 0);
        assert!(is_right || rank % 8 == 0);
    }
    let (one, all) = (between - before, cpu_seconds() - between);
    println!(
        "CPU time for the pipeline: one process {one:.1} s; 32 at once, 4 of them killed, {all:.1} s, {:.2}x.",
        all / one
    );
}
