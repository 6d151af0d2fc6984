//! Links in a running process: cold, repeated, and after an edit.

use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::time::Duration;

use cuda_link::Input;
use cuda_link::link::Linker;
use tests::measure::{median, medians_in_turn, memory_kib, milliseconds};
use tests::workload;

use crate::chart::{self, Group};
use crate::contestant::{Arena, Contestant};
use crate::{print_header, show};

const EDITS: usize = 7;
const CASES: [&str; 3] = ["cold", "cache hit", "one module edited"];

/// Copies of the second module, each with a constant of its own added.
fn edits(arena: &Arena, files: &[PathBuf]) -> Vec<Vec<PathBuf>> {
    let text = fs::read_to_string(&files[1]).expect("PTX");
    let edit = |number| {
        let mut files = files.to_vec();
        files[1] = arena.scratch.path().join(format!("edit{number}.ptx"));
        let edited = format!("{text}\n.visible .global .u32 edit = {number};\n");
        fs::write(&files[1], edited).expect("room for an edit");
        files
    };
    (1..=EDITS).map(edit).collect()
}

fn compile_alone(arena: &Arena, ptx: &Path) -> f64 {
    let mut ptxas = Command::new(workload::default_ptxas());
    ptxas
        .args(["-c", &format!("-arch={}", arena.arch), "-o"])
        .arg(arena.scratch.path().join("alone"))
        .arg(ptx);
    milliseconds(|| assert!(ptxas.status().expect("ptxas").success()))
}

pub(crate) fn workloads(arena: &Arena) {
    let mut groups = Vec::new();
    for (name, files) in
        [("pipeline", workload::pipeline(32, false)), ("CUB", workload::cub(false))]
    {
        let edits = edits(arena, &files);
        let mut ours = arena.ours(&["cache"]);
        let cold = median((0..3).map(|_| Contestant::cold(&mut ours).link(&files)));
        let mut ours = Contestant::cold(&mut ours);
        ours.link(&files);
        let hit = median((0..51).map(|_| ours.link(&files)));
        let (mut first, mut second) = (edits.iter().cycle(), edits.iter().cycle());
        let [edited, alone] = medians_in_turn(
            EDITS,
            [&mut || ours.link(first.next().expect("an edit")), &mut || {
                compile_alone(arena, &second.next().expect("an edit")[1])
            }],
        );

        let mut rows = vec![("cuda-link", [Some(cold), Some(hit), Some(edited)])];
        let peers = [
            ("nvJitLink from C", Some(arena.nvjitlink(&[]))),
            ("cuLink", arena.culink()),
            ("cuda.core", arena.cuda_core()),
        ];
        for (peer, command) in peers {
            let Some(mut contestant) = command.map(|mut command| Contestant::cold(&mut command))
            else {
                continue;
            };
            let cold = contestant.link(&files);
            // Without a driver, nvJitLink has no cache.
            let hit = arena.has_gpu.then(|| median((0..11).map(|_| contestant.link(&files))));
            let edited =
                arena.has_gpu.then(|| median(edits.iter().map(|files| contestant.link(files))));
            rows.push((peer, [Some(cold), hit, edited]));
        }

        let bytes: u64 = files.iter().map(|file| file.metadata().expect("a module").len()).sum();
        println!("{name}: {} modules, {:.1} MB of PTX\n", files.len(), bytes as f64 / 1e6);
        print_header(
            &[
                &["Case"],
                &Vec::from_iter(rows.iter().map(|row| row.0))[..],
                &["Fastest peer / ours"],
            ]
            .concat(),
        );
        for (index, case) in CASES.into_iter().enumerate() {
            let bars: Vec<_> =
                rows.iter().filter_map(|(who, times)| Some((*who, times[index]?))).collect();
            let best = bars[1..].iter().map(|bar| bar.1).min_by(f64::total_cmp);
            let ratio = best.map_or("-".into(), |best| format!("{:.1}x", best / bars[0].1));
            let cells = rows.iter().map(|(_, times)| times[index].map_or("-".into(), show));
            println!("| {case} | {} | {ratio} |", Vec::from_iter(cells).join(" | "));
            groups.push(Group { title: format!("{name}: {case}"), bars });
        }
        println!(
            "\n`ptxas` takes {} for the edited module alone: our link is {:.2}x that.\n",
            show(alone),
            edited / alone
        );
        if arena.has_gpu {
            let cold = Contestant::cold(&mut arena.ours(&["driver"])).link(&files);
            println!(
                "Our driver backend takes {} cold, the start of its context included.\n",
                show(cold)
            );
        }
    }
    let path = arena.chart_folder.join("link-times.svg");
    fs::write(&path, chart::draw(&groups, arena.cores)).expect("room for the chart");
    eprintln!("The chart is {}", path.display());
}

pub(crate) fn overhead(arena: &Arena) {
    let pipeline = workload::pipeline(32, false);
    let (tiny, large) = (tests::input("link/fusable.ptx"), workload::cub(false).swap_remove(0));
    print_header(&[
        "One module, uncached",
        "nvJitLink from C",
        "cuda-link",
        "Ratio",
        "In a warm worker",
        "Added",
    ]);
    for (name, file, rounds) in [("6 instructions", tiny, 501), ("a CUB module", large, 9)] {
        let files = [file];
        let [mut plain, mut ours, mut worker] =
            [arena.nvjitlink(&["-no-cache"]), arena.ours(&[]), arena.ours(&["worker"])]
                .map(|mut command| Contestant::cold(&mut command));
        let [plain, ours, worker] = medians_in_turn(
            rounds,
            [&mut || plain.link(&files), &mut || ours.link(&files), &mut || worker.link(&files)],
        );
        println!(
            "| {name} | {} | {} | {:.3}x | {} | {:+.2} ms |",
            show(plain),
            show(ours),
            ours / plain,
            show(worker),
            worker - ours
        );
    }

    let linker = Linker::new(arena.arch)
        .inputs(pipeline.iter().map(|file| Input::read(file).expect("a module")));
    let [checks, link] = medians_in_turn(
        3,
        [&mut || milliseconds(|| linker.plan().expect("a plan")), &mut || {
            milliseconds(|| linker.link().expect("a link"))
        }],
    );
    println!(
        "\nChecking and planning the pipeline takes {}: {:.2}% of its uncached link.",
        show(checks),
        checks / link * 100.0
    );
}

/// The most that a contestant and its children hold at once, in MiB.
pub(crate) fn peak(mut command: Command, files: &[PathBuf]) -> f64 {
    let mut contestant = Contestant::cold(&mut command);
    let process = contestant.process.id();
    std::thread::scope(|scope| {
        let link = scope.spawn(|| contestant.link(files));
        let mut peak = 0;
        while !link.is_finished() {
            peak = peak.max(memory_kib(process, "VmHWM"));
            std::thread::sleep(Duration::from_millis(2));
        }
        peak.max(memory_kib(process, "VmHWM")) as f64 / 1024.0
    })
}

pub(crate) fn memory(arena: &Arena) {
    let files = workload::pipeline(32, false);
    let plain = peak(arena.nvjitlink(&["-no-cache"]), &files);
    let ours = peak(arena.ours(&["one-job"]), &files);
    println!(
        "Peak memory for the pipeline: nvJitLink from C {plain:.0} MiB, cuda-link with one job {ours:.0} MiB, {:.2}x.",
        ours / plain
    );
}
