//! From CUDA C++ to cubins, beside nvcc, NVRTC and cuda.core.

use std::path::PathBuf;
use std::process::{Command, Stdio};

use cuda_link::link::Linker;
use cuda_link::nvrtc::{Compiler, Emit};
use cuda_link::{Cache, Input, Worker};
use tempfile::TempDir;
use tests::measure::{median, milliseconds};
use tests::{kernel_shapes, workload};

use crate::contestant::Arena;
use crate::loading::MEDIAN_KERNEL;
use crate::{plain_nvrtc, print_header, show};

const WITH_HALF: &str = "#include <cuda_fp16.h>
extern \"C\" __global__ void scale(half* v) { v[threadIdx.x] = __hfma(v[threadIdx.x], half(NUMBER), v[0]); }";

const WITH_CUB: &str = "#include <cub/block/block_reduce.cuh>
#include <cub/block/block_scan.cuh>
extern \"C\" __global__ void sum(int* v) {
    using Reduce = cub::BlockReduce<int, 32 * NUMBER>;
    __shared__ Reduce::TempStorage room;
    v[threadIdx.x] = Reduce(room).Sum(v[threadIdx.x]);
}";

pub(crate) fn print_row(case: &str, peer: &str, theirs: f64, ours: f64) {
    println!("| {case} | {peer} | {} | {} | {:.1}x |", show(theirs), show(ours), theirs / ours);
}

/// The median time of `work`, each time with an empty cache and workers that have yet to start.
fn cold(rounds: usize, work: impl Fn(&Worker, &Cache)) -> f64 {
    median((0..rounds).map(|_| {
        let (folder, worker) =
            (TempDir::new().expect("a folder"), Worker::current_exe().expect("the hook"));
        milliseconds(|| work(&worker, &Cache::at(folder.path())))
    }))
}

pub(crate) fn at_once<T: Sync, R: Send>(items: &[T], work: impl Fn(&T) -> R + Sync) -> Vec<R> {
    std::thread::scope(|scope| {
        let threads = Vec::from_iter(items.iter().map(|item| scope.spawn(|| work(item))));
        threads.into_iter().map(|thread| thread.join().expect("its result")).collect()
    })
}

/// With the flags of candle's build.
pub(crate) fn nvcc(source: &Input) -> Command {
    let mut nvcc = Command::new(workload::default_ptxas().with_file_name("nvcc"));
    nvcc.args(["--expt-relaxed-constexpr", "-std=c++17", "-O3", "-w", source.name()]);
    nvcc
}

pub(crate) fn numbered(arena: &Arena, name: &str, text: &str, count: usize) -> Vec<PathBuf> {
    Vec::from_iter((1..=count).map(|number| {
        let path = arena.scratch.path().join(format!("{name}{number}.cu"));
        std::fs::write(&path, text.replace("NUMBER", &number.to_string())).expect("room");
        path
    }))
}

pub(crate) fn run(arena: &Arena) {
    print_header(&["Case", "Peer", "Its time", "cuda-link", "Ratio"]);
    whole_process(arena);
    let linker =
        |worker: &Worker, cache: &Cache| Linker::new(arena.arch).worker(worker).cache(cache);
    let compiler = |worker: &Worker, cache: &Cache| {
        Compiler::new(arena.arch).worker(worker).cache(cache).emit(Emit::Cubin)
    };
    let quantized = vec![tests::downloads().join("candle/src/quantized.cu")];
    let sets =
        [quantized, numbered(arena, "half", WITH_HALF, 64), numbered(arena, "cub", WITH_CUB, 16)];
    // Each uses one core.
    let nvrtc = at_once(&sets, |files| plain_nvrtc::time(arena, files));
    let [quantized, half, cub] = sets
        .map(|files| Vec::from_iter(files.iter().map(|file| Input::read(file).expect("a source"))));

    let one_kernel = cold(3, |worker, cache| {
        let program = linker(worker, cache).inputs(quantized.clone()).program();
        program.and_then(|program| program.kernel(MEDIAN_KERNEL)).expect("a kernel");
    });
    print_row("One kernel of `quantized.cu`, cold", "NVRTC on that file", nvrtc[0], one_kernel);
    let (case, in_turn) =
        ("64 small kernels with `cuda_fp16.h`, at once", "NVRTC, one after another");
    let compiled = cold(3, |worker, cache| {
        drop(compiler(worker, cache).inputs(half.clone()).compile_each().expect("cubins"))
    });
    print_row(case, in_turn, nvrtc[1], compiled);
    let compiled = cold(1, |worker, cache| {
        cub.iter().for_each(|source| {
            drop(compiler(worker, cache).input(source.clone()).compile().expect("a cubin"))
        });
    });
    print_row("16 small CUB kernels, one at a time", in_turn, nvrtc[2], compiled);
    let linked = cold(1, |worker, cache| {
        cub.iter().for_each(|source| {
            drop(linker(worker, cache).input(source.clone()).link().expect("a cubin"))
        });
    });
    print_row("16 small CUB kernels, through the linker", in_turn, nvrtc[2], linked);

    let sources = workload::candle_sources().expect("candle's sources");
    let ours = cold(1, |worker, cache| {
        drop(at_once(&sources, |source| {
            linker(worker, cache).input(source.clone()).link().expect("a cubin")
        }))
    });
    let by_nvcc = |source: &Input| {
        let flags = ["-cubin", "-o", "/dev/null", &format!("-arch={}", arena.arch)];
        assert!(nvcc(source).args(flags).status().expect("nvcc").success());
    };
    print_row(
        "All of candle, cold",
        "`nvcc -cubin`, a process for each file",
        milliseconds(|| at_once(&sources, by_nvcc)),
        ours,
    );
}

fn whole_process(arena: &Arena) {
    let (source, caches) = (tests::input("scale.cu"), TempDir::new().expect("a folder"));
    let (mut ours, mut python) = (Command::new(tests::executable()), Command::new("python3"));
    ours.args(["link", "--arch", &arena.arch.to_string(), "-o"])
        .arg(caches.path().join("out"))
        .arg(&source);
    ours.env("CUDA_LINK_CACHE_DIR", caches.path());
    python
        .arg(tests::folder().join("peers/cuda_core_compile.py"))
        .arg(arena.arch.to_string())
        .arg(&source);
    python.arg(&plain_nvrtc::header_folders()[0]).arg(caches.path().join("python"));
    let hit = |mut command: Command, rounds| {
        command.stdout(Stdio::null()).stderr(Stdio::null());
        let mut run = || milliseconds(|| assert!(command.status().expect("a process").success()));
        median((0..=rounds).map(|_| run()).skip(1))
    };
    let (case, ours) = ("A whole process that hits the cache", hit(ours, 41));
    if arena.has_cuda_core {
        print_row(case, "Python with cuda.core and its cache", hit(python, 5), ours);
    } else {
        println!("| {case} | - | - | {} | - |", show(ours));
    }
}

/// Whether going through LTO-IR costs any of candle's kernels a register.
pub(crate) fn registers(arena: &Arena) {
    let (sources, worker) = (
        workload::candle_sources().expect("candle's sources"),
        Worker::current_exe().expect("the hook"),
    );
    let plain = Compiler::new(arena.arch).worker(&worker).emit(Emit::Cubin).inputs(sources.clone());
    let mut counts = [0; 3];
    for (source, plain) in sources.into_iter().zip(plain.compile_each().expect("cubins")) {
        let linked = Linker::new(arena.arch).worker(&worker).input(source).link().expect("a cubin");
        let ours = kernel_shapes(linked.bytes());
        for (name, shape) in kernel_shapes(plain.bytes()) {
            counts[(ours[&name].registers.cmp(&shape.registers) as isize + 1) as usize] += 1;
        }
    }
    print_header(&[
        "Kernels with fewer registers than in NVRTC's own cubin",
        "With as many",
        "With more",
    ]);
    println!("| {} | {} | {} |", counts[0], counts[1], counts[2]);
}
