//! llama.cpp's CUDA library, built with its own CMake files. `kernels` uses the builds of `build`.

use std::collections::BTreeMap;
use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;

use tests::Likeness;

use super::cost::{Cost, Sccache, TITLES, measure};
use super::{copy_of, edit, in_folder, nvcc, project};
use crate::print_header;

/// The operations whose speed is compared, where `perf` would take long for all of them.
const TIMED: [&str; 2] = [
    "-oMUL_MAT -ptype_a=(q4_K|q8_0|f16),.*m=4096,n=(1|8|512),k=14336",
    "-oSOFT_MAX -pne=.(4096,4096|1024,1024),",
];

/// What each edit is called, its file, and the text before and after. Every CUDA source includes
/// both files. Neither edit changes what a kernel computes.
pub(super) const EDITS: [(&str, &str, &str, &str); 2] = [
    ("a comment", "vendors/cuda.h", "#pragma once\n", "#pragma once\n// A new line.\n"),
    ("a function", "common.cuh", "return (float) e;", "return fabsf((float) e);"),
];

pub(super) fn folder(tool: &str) -> PathBuf {
    std::env::temp_dir().join("cuda-link-llama").join(tool)
}

pub(super) fn succeed(command: &mut Command) -> String {
    let output = command.output().expect("a process");
    assert!(output.status.success(), "{command:?}: {}", String::from_utf8_lossy(&output.stderr));
    String::from_utf8_lossy(&output.stdout).into_owned()
}

/// A command of the build, which for us is run by `cuda-link exec`.
pub(super) fn of_build(tool: &str, program: &str) -> Command {
    let is_ours = tool.starts_with("cuda-link");
    let mut command =
        in_folder(if is_ours { tests::executable() } else { program.into() }, &folder(tool));
    command.args(["exec", "--", program].iter().filter(|_| is_ours)).env("CUDACXX", nvcc());
    command
}

fn configure(tool: &str) {
    configure_from(tool, &folder("sources"));
}

pub(super) fn configure_from(tool: &str, sources: &Path) {
    let _ = fs::remove_dir_all(folder(tool));
    let mut cmake = of_build(tool, "cmake");
    let launcher = format!("-DCMAKE_CUDA_COMPILER_LAUNCHER={}", project("sccache").display());
    cmake.args((tool == "sccache").then_some(launcher));
    cmake.arg(sources).args([
        "-GNinja",
        "-DGGML_CUDA=ON",
        "-DCMAKE_CUDA_ARCHITECTURES=90-real",
        "-DGGML_CCACHE=OFF",
    ]);
    cmake.args(
        ["COMMON", "TESTS", "TOOLS", "EXAMPLES", "SERVER", "APP"]
            .map(|part| format!("-DLLAMA_BUILD_{part}=OFF")),
    );
    succeed(&mut cmake);
}

pub(super) fn objects(tool: &str) -> Vec<String> {
    let targets = succeed(in_folder("ninja", &folder(tool)).args(["-t", "targets", "all"]));
    let names = targets.lines().filter_map(|line| line.split_once(": ")).map(|(name, _)| name);
    names.filter(|name| name.ends_with(".cu.o")).map(String::from).collect()
}

fn row(case: &str, cost: &Cost, more: impl std::fmt::Display) {
    assert!(cost.succeeded, "{case} failed");
    println!("| {case} | {cost} | {more} |");
}

fn remove(tool: &str, objects: &[String]) {
    objects.iter().for_each(|name| fs::remove_file(folder(tool).join(name)).expect("an object"));
}

fn likeness(objects: impl IntoIterator<Item = String>) -> Likeness {
    let read = |tool: &str, name: &String| fs::read(folder(tool).join(name)).expect("an object");
    let of = |name| Likeness::of_objects(&read("cuda-link", &name), &read("nvcc", &name));
    objects.into_iter().map(of).fold(Likeness::default(), Likeness::and)
}

/// nvcc compiles every file again after either edit, so its cold build stands for those too.
pub(super) fn build() {
    let headers = copy_of(&project("llama.cpp"), &folder("sources")).join("ggml/src/ggml-cuda");
    std::thread::scope(|scope| {
        ["nvcc", "sccache", "cuda-link"].map(|tool| scope.spawn(move || configure(tool))).len()
    });
    print_header(&[&["`ninja ggml`"][..], &TITLES, &["On one core"]].concat());
    let server = Sccache::start(&folder("sccache"));
    let ninja = |tool: &str, case: &str| {
        let mut command = of_build(tool, "ninja");
        command.arg("ggml");
        let cost =
            if tool == "sccache" { server.measure(&mut command) } else { measure(&mut command) };
        row(&format!("{tool}, {case}"), &cost, format!("{:.1} s", cost.seconds_on_one_core));
    };
    let ours =
        |words: &[&str]| succeed(in_folder(tests::executable(), &folder("cuda-link")).args(words));
    ["nvcc", "cuda-link"].into_iter().for_each(|tool| ninja(tool, "cold"));
    let objects = objects("nvcc");
    remove("cuda-link", &objects);
    ninja("cuda-link", "all hits");
    let count = objects.len();
    eprintln!("{count} files. {}\n{}", likeness(objects), ours(&["cache", "info"]));
    for (case, file, old, new) in EDITS {
        edit(&headers.join(file), old, new);
        ninja("cuda-link", case);
        eprintln!("{}", ours(&["why", "--top", "3"]));
    }
    // Its rows take the longest, so a run that is cut short lacks only them.
    ninja("sccache", "cold");
    for (case, file, old, new) in EDITS {
        edit(&headers.join(file), new, old);
        ninja("sccache", case);
    }
}

/// Every tenth file, one after another on one core, which a small machine can do. The two cold
/// builds run side by side, so that the machine's drift stays out of their ratio.
pub(super) fn sample() {
    let headers = copy_of(&project("llama.cpp"), &folder("sources")).join("ggml/src/ggml-cuda");
    configure("cuda-link");
    let listing = fs::read(folder("cuda-link").join("compile_commands.json")).expect("commands");
    let listing: Vec<BTreeMap<String, String>> = serde_json::from_slice(&listing).expect("JSON");
    let sources = listing.iter().filter(|entry| entry["file"].ends_with(".cu")).step_by(10);
    let flags = sources.map(|entry| {
        let command = entry["command"].split_once(' ').expect("flags").1;
        command.rsplit_once(" -o ").expect("an output").0
    });
    let flags = Vec::from_iter(flags);
    let build = |tool: &str| {
        let line = |(number, flags)| format!("\"$@\" {flags} -o {number}.o\n");
        let mut shell = in_folder("sh", &folder(tool));
        shell.args(["-ec", &String::from_iter(flags.iter().enumerate().map(line)), "sh"]);
        shell.args((tool == "cuda-link").then(tests::executable)).arg(nvcc());
        measure(shell.env("CUDA_LINK_JOBS", "1").env("CUDA_LINK_BUDGET_DIR", folder(tool)))
    };
    let title = format!("{} files", flags.len());
    print_header(&[&[&*title][..], &TITLES, &["CPU time, against nvcc's"]].concat());
    let [plain, cold] = std::thread::scope(|scope| {
        let builds = ["nvcc", "cuda-link"].map(|tool| scope.spawn(move || build(tool)));
        builds.map(|thread| thread.join().expect("a build"))
    });
    let compare = |case: &str, cost: &Cost| {
        row(case, cost, format!("{:.3}", cost.cpu_seconds / plain.cpu_seconds))
    };
    compare("nvcc", &plain);
    compare("cuda-link, cold", &cold);
    eprintln!("{}", likeness((0..flags.len()).map(|number| format!("{number}.o"))));
    for (case, file, old, new) in EDITS {
        edit(&headers.join(file), old, new);
        compare(&format!("cuda-link, {case}"), &build("cuda-link"));
    }
}

/// Runs llama.cpp's own test of every operation, and times some, with each build's library.
pub(super) fn kernels() {
    let (llama, program) = (project("llama.cpp"), folder("nvcc").join("test-backend-ops"));
    let mut compiler = in_folder("c++", &folder("nvcc"));
    compiler
        .args(["-O1", "-std=c++17", "-pthread", "-o"])
        .arg(&program)
        .arg(llama.join("tests/test-backend-ops.cpp"));
    compiler
        .args(["ggml/include", "ggml/src"].map(|name| format!("-I{}", llama.join(name).display())));
    if !program.exists() {
        succeed(compiler.args([
            "-Lbin",
            "-lggml",
            "-lggml-base",
            "-lggml-cpu",
            "-Wl,-rpath-link,bin",
        ]));
    }
    let run = |tool: &str, mode: &str| {
        let inherited = std::env::var("LD_LIBRARY_PATH").unwrap_or_default();
        let mut command = Command::new(&program);
        command
            .env("LD_LIBRARY_PATH", format!("{}:{inherited}", folder(tool).join("bin").display()));
        command.args([mode, "-b", "CUDA0"]);
        command
    };
    let times = |tool: &str| {
        let filters = TIMED.map(|filter| {
            Vec::from_iter(filter.split(' ').flat_map(|word| [&word[..2], &word[2..]]))
        });
        microseconds(&filters.map(|filter| succeed(run(tool, "perf").args(filter))).concat())
    };
    let (ours, theirs) = (times("cuda-link"), times("nvcc"));
    let mut ratios = Vec::from_iter(ours.iter().map(|(case, time)| time / theirs[case]));
    ratios.sort_by(f64::total_cmp);
    let mean = (ratios.iter().map(|ratio| ratio.ln()).sum::<f64>() / ratios.len() as f64).exp();
    let (least, most) = (ratios[0], ratios[ratios.len() - 1]);
    println!(
        "`perf`, {} cases: our time is {mean:.4} of nvcc's, from {least:.3} to {most:.3}.",
        ratios.len()
    );
    // Where ours passes everything, nvcc's build need not be asked.
    for tool in ["cuda-link", "nvcc"] {
        let log = folder(tool).join("test.log");
        let status = run(tool, "test")
            .args(["-j", "14"])
            .stdout(fs::File::create(&log).expect("a file"))
            .status()
            .expect("the test");
        let text = fs::read_to_string(log).expect("its log");
        let told =
            text.lines().filter(|line| line.contains("tests passed") || line.contains("FAIL"));
        println!("`test` with {tool}: {status}; {}", Vec::from_iter(told.take(20)).join("; "));
        if status.success() {
            break;
        }
    }
}

/// Reads lines such as `CPY(type=f32): 100 runs - 3.5 us/run - ...`.
fn microseconds(report: &str) -> BTreeMap<String, f64> {
    let case = |line: &str| {
        let (start, _) = line.split_once(" us/run")?;
        Some((line.split_once("):")?.0.into(), start.rsplit(' ').next()?.parse().ok()?))
    };
    report.lines().filter_map(case).collect()
}
