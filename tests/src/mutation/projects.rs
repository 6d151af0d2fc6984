//! The sources that a long run mutates, and the run itself.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::process::{Command, ExitCode};
use std::sync::Mutex;

use super::subject::{Round, Subject};

/// The mutants of one batch share a cache.
const BATCH: usize = 25;

const CANDLE: [&str; 7] = ["affine", "sort", "ternary", "fill", "affine", "sort", "conv"];
const LLAMA: [&str; 8] =
    ["norm", "argmax", "quantize", "rope", "cross-entropy-loss", "sumrows", "ssm-conv", "wkv"];

/// Each batch of a source has the next of these. From sm_100 on there is another optimiser.
const OUTPUTS: [&str; 5] = [
    "-ptx -arch=sm_90",
    "-cubin -arch=sm_90",
    "-ptx -arch=sm_100",
    "-c -arch=sm_90",
    "-ptx -arch=sm_90 -lineinfo",
];

fn project(name: &str) -> PathBuf {
    std::path::absolute(crate::downloads().join("projects").join(name)).expect("a path")
}

/// Copies what the subjects need, since a batch copies all of its subject's folder.
fn gather(nvcc: &Path, scratch: &Path) {
    let cub = nvcc.with_file_name("../include/cccl/cub");
    let ggml = [
        "include",
        "src/ggml-cuda",
        "src/ggml-common.h",
        "src/ggml-impl.h",
        "src/ggml-backend-impl.h",
    ];
    let ggml = ggml.map(|name| (project("llama.cpp/ggml").join(name), "llama"));
    for (from, to) in
        [(cub, "cub"), (crate::input("nvcc/cub_kernels.cu"), "cub")].into_iter().chain(ggml)
    {
        std::fs::create_dir_all(scratch.join(to)).expect("a folder");
        let copied = Command::new("cp").arg("-RL").arg(from).arg(scratch.join(to)).status();
        assert!(copied.expect("cp").success());
    }
}

fn subject(name: &str, batch: usize, nvcc: &Path, scratch: &Path) -> Subject {
    let output = OUTPUTS[batch % OUTPUTS.len()];
    let (folder, source, flags) = match name {
        // Its sources are written for the device alone.
        "candle" => {
            let flags = format!("{} --expt-relaxed-constexpr", output.replace("-c ", "-fatbin "));
            (project("candle-kernels/src"), format!("{}.cu", CANDLE[batch % CANDLE.len()]), flags)
        }
        "llama" => {
            let flags = format!("{output} -use_fast_math -extended-lambda -DNDEBUG -Iinclude -I.");
            (scratch.join(name), format!("ggml-cuda/{}.cu", LLAMA[batch % LLAMA.len()]), flags)
        }
        "cub" => (scratch.join(name), "cub_kernels.cu".into(), format!("{output} -I.")),
        _ => panic!("the projects are candle, llama and cub"),
    };
    Subject::new(nvcc, &folder, &source, &format!("{flags} -std=c++17 -O3"))
}

/// Takes a seed, and then words such as `candle=1000`. Each core takes a batch at a time.
pub fn run(arguments: &[String]) -> ExitCode {
    let (seed, counts) = arguments.split_first().expect("a seed");
    let seed: usize = seed.parse().expect("a seed");
    let (nvcc, scratch) =
        (cuda_link::nvcc::find().expect("nvcc"), tempfile::tempdir().expect("a folder"));
    gather(&nvcc, scratch.path());
    let mut batches = Vec::new();
    for (name, count) in counts.iter().map(|word| word.split_once('=').expect("PROJECT=COUNT")) {
        let count = count.parse::<usize>().expect("a count").div_ceil(BATCH);
        batches.extend((0..count).map(|batch| (batch * 1000 / count, name, seed + batch)));
    }
    // A run that is cut short has then had some of each project.
    batches.sort_unstable();
    let (batches, sums) =
        (Mutex::new(batches.into_iter()), Mutex::new(BTreeMap::<_, Round>::new()));
    let work = || {
        while let Some((_, name, batch)) = { batches.lock().expect("a lock").next() } {
            let round =
                subject(name, batch, &nvcc, scratch.path()).mutate(batch as u64, BATCH, &|_| true);
            println!("{name}, seed {batch}: {round}");
            sums.lock().expect("a lock").entry(name).or_default().add(round);
        }
    };
    let cores = std::thread::available_parallelism().map_or(1, usize::from);
    std::thread::scope(|scope| (0..cores).for_each(|_| drop(scope.spawn(work))));
    let sums = sums.into_inner().expect("a lock");
    sums.iter().for_each(|(name, round)| println!("\nAll of {name}: {round}"));
    if sums.values().all(|round| round.differences.is_empty()) {
        ExitCode::SUCCESS
    } else {
        ExitCode::FAILURE
    }
}
