//! One large module, cut by kernel or shared among LTO links, beside the plain tools.

use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;

use cuda_dyn::{Search, catalog};
use cuda_link::Input;
use cuda_link::link::Linker;
use tests::measure::{median, medians_in_turn, milliseconds};
use tests::{kernel_shapes, workload};

use crate::contestant::{Arena, Contestant};
use crate::links::peak;
use crate::loading::MEDIAN_KERNEL;
use crate::{print_header, show};

/// A plain tool's command for one file, and where it leaves the cubin.
struct Peer(Command, PathBuf);

impl Peer {
    fn ptxas(arena: &Arena, file: &Path, flags: &[&str]) -> Self {
        let mut command = Command::new(workload::default_ptxas());
        // Runs with different flags take turns, and each keeps its cubin.
        let output = arena.scratch.path().join(format!("peer{}", flags.concat()));
        command.arg(format!("-arch={}", arena.arch)).args(flags).arg(file).arg("-o").arg(&output);
        Self(command, output)
    }

    fn lto(arena: &Arena, file: &Path) -> Self {
        let (program, output) =
            (arena.scratch.path().join("plain_link"), arena.scratch.path().join("peer"));
        tests::build_program("plain_link.c", &program, &["-std=gnu11", "-ldl", "-pthread"]);
        let mut command = Command::new(program);
        command.arg(Search::new().find(&catalog::NVJITLINK).expect("nvJitLink").path());
        command.args([&format!("-arch={}", arena.arch), "-no-cache", "-lto"]);
        command.args([
            format!("ltoir:{}", file.display()),
            "complete".into(),
            format!("out:{}", output.display()),
        ]);
        Self(command, output)
    }

    fn time(&mut self) -> f64 {
        milliseconds(|| assert!(self.0.output().expect("a peer").status.success()))
    }

    /// How many of the kernels that we make of `file` are like those of its last run.
    fn likeness(&self, arena: &Arena, file: &Path) -> String {
        let linker = Linker::new(arena.arch).input(Input::read(file).expect("a module"));
        let ours = kernel_shapes(linker.link().expect("a link").bytes());
        let theirs = kernel_shapes(&fs::read(&self.1).expect("its cubin"));
        let same = theirs.iter().filter(|(name, shape)| ours.get(*name) == Some(shape));
        format!("{} of {}", same.count(), theirs.len())
    }
}

fn print_titles() {
    print_header(&[
        "Case",
        "Peer",
        "Its time",
        "cuda-link",
        "Ratio",
        "Kernels with its registers and code size",
    ]);
}

fn print_row(case: &str, peer: &str, [theirs, ours]: [f64; 2], likeness: &str) {
    println!(
        "| {case} | {peer} | {} | {} | {:.2}x | {likeness} |",
        show(theirs),
        show(ours),
        theirs / ours
    );
}

/// Times a new process of ours with an empty cache.
fn our_cold_link(arena: &Arena, file: &Path) -> f64 {
    Contestant::cold(&mut arena.ours(&["cache"])).link(&[file.into()])
}

/// Times a peer and a cold link of ours, in turns.
fn cold(arena: &Arena, (case, name): (&str, &str), mut peer: Peer, file: &Path, rounds: usize) {
    let times = medians_in_turn(rounds, [&mut || peer.time(), &mut || our_cold_link(arena, file)]);
    print_row(case, name, times, &peer.likeness(arena, file));
}

pub(crate) fn quantized(arena: &Arena) {
    let ptx = tests::downloads().join("candle/quantized.ptx");
    let threads = format!("--split-compile={}", arena.cores);
    let (case, with_threads) = ("`quantized` PTX, cold", "`ptxas --split-compile`");
    print_titles();
    let [mut plain, mut threaded] =
        [&[][..], &[&*threads]].map(|flags| Peer::ptxas(arena, &ptx, flags));
    let [by_plain, by_threaded, ours] = medians_in_turn(
        5,
        [&mut || plain.time(), &mut || threaded.time(), &mut || our_cold_link(arena, &ptx)],
    );
    print_row(case, "`ptxas`", [by_plain, ours], &plain.likeness(arena, &ptx));
    print_row(case, with_threads, [by_threaded, ours], &threaded.likeness(arena, &ptx));

    let (text, edited) =
        (fs::read_to_string(&ptx).expect("PTX"), arena.scratch.path().join("edited.ptx"));
    let (before, after) =
        text.split_at(text.find(&format!(".entry {MEDIAN_KERNEL}(")).expect("the kernel"));
    let mut ours = Contestant::cold(&mut arena.ours(&["cache"]));
    ours.link(std::slice::from_ref(&ptx));
    let mut peer = Peer::ptxas(arena, &edited, &[&threads]);
    let rounds = Vec::from_iter((1..=5).map(|edit| {
        let after = after.replacen("ret;", &format!("pmevent {edit};\nret;"), 1);
        fs::write(&edited, [before, &after].concat()).expect("room for an edit");
        [peer.time(), ours.link(std::slice::from_ref(&edited))]
    }));
    let times = [0, 1].map(|who| median(rounds.iter().map(|round| round[who])));
    print_row(
        "`quantized` PTX, one median kernel edited",
        with_threads,
        times,
        &peer.likeness(arena, &edited),
    );

    let ir = ptx.with_extension("ltoir");
    cold(arena, ("`quantized` LTO-IR, cold", "One nvJitLink link"), Peer::lto(arena, &ir), &ir, 1);
}

/// Meant for two cores: run it under `taskset -c 0,1` on a larger host.
pub(crate) fn eight_heavy(arena: &Arena) {
    let [ptx, ir] = [false, true].map(|lto| workload::alone("eight_heavy", lto));
    print_titles();
    cold(arena, ("Eight heavy kernels, PTX", "`ptxas`"), Peer::ptxas(arena, &ptx, &[]), &ptx, 5);
    cold(
        arena,
        ("Eight heavy kernels, LTO-IR", "One nvJitLink link"),
        Peer::lto(arena, &ir),
        &ir,
        5,
    );
    let sorts = workload::alone("eight_sorts", true);
    let case = ("Eight of CUB's block sorts, LTO-IR", "One nvJitLink link");
    cold(arena, case, Peer::lto(arena, &sorts), &sorts, 5);
    many_tiny(arena);
    println!();
    print_header(&["Peak memory", "Plain tool", "cuda-link, one job", "Ratio"]);
    for (case, file, mut peer) in
        [("PTX", &ptx, Peer::ptxas(arena, &ptx, &[])), ("LTO-IR", &ir, Peer::lto(arena, &ir))]
    {
        let mut process = peer.0.stdout(std::process::Stdio::null()).spawn().expect("a peer");
        let mut theirs = 0.0_f64;
        while process.try_wait().expect("its status").is_none() {
            theirs = theirs.max(tests::measure::memory_kib(process.id(), "VmHWM") as f64 / 1024.0);
        }
        let ours = peak(arena.ours(&["one-job"]), std::slice::from_ref(file));
        println!("| {case} | {theirs:.0} MiB | {ours:.0} MiB | {:.2} |", ours / theirs);
    }
}

fn many_tiny(arena: &Arena) {
    let kernel = |n| {
        format!(
            ".visible .entry k{n}(.param .u64 p) {{ .reg .b64 %p; ld.param.u64 %p, [p]; st.u32 [%p], {n}; ret; }}\n"
        )
    };
    let tiny = arena.scratch.path().join("tiny.ptx");
    fs::write(&tiny, tests::ptx_module("", &String::from_iter((0..4000).map(kernel))).bytes())
        .expect("room");
    cold(
        arena,
        ("4,000 tiny kernels, cold", "`ptxas --split-compile`"),
        Peer::ptxas(arena, &tiny, &[&format!("--split-compile={}", arena.cores)]),
        &tiny,
        3,
    );
}
