//! What NVIDIA's own threads gain for LTO and for one big module, and what they cost the kernel.

use cuda_link::link::{Emit, Linked, Linker};
use cuda_link::{Input, Worker};
use cudarc::driver::{LaunchConfig, PushKernelArg};
use cudarc::nvrtc::Ptx;
use tests::measure::{median, milliseconds};
use tests::workload;

use crate::contestant::Arena;
use crate::{print_header, show};

/// How long the pipeline's kernel takes for four million values.
fn run_time(linked: &Linked) -> f64 {
    const COUNT: u32 = 1 << 22;
    let context = tests::gpu().expect("a GPU");
    let module = context.load_module(Ptx::from_binary(linked.bytes().into())).expect("a module");
    let kernel = module.load_function("pipeline").expect("the kernel");
    let stream = context.default_stream();
    let values: Vec<f64> = (0..COUNT).map(|n| f64::from(n % 1000) / 500.0).collect();
    let mut values = stream.clone_htod(&values).expect("room on the GPU");
    let config =
        LaunchConfig { grid_dim: (COUNT / 128, 1, 1), block_dim: (128, 1, 1), shared_mem_bytes: 0 };
    let mut launch = || {
        // SAFETY: the kernel takes these arguments, and stays within `COUNT` values.
        unsafe { stream.launch_builder(&kernel).arg(&mut values).arg(&COUNT).launch(config) }
            .expect("a launch");
        stream.synchronize().expect("its end");
    };
    median((0..11).map(|_| milliseconds(&mut launch)))
}

pub(crate) fn run(arena: &Arena) {
    let read = |file: &std::path::PathBuf| Input::read(file).expect("a module");
    let lto = Linker::new(arena.arch).inputs(workload::pipeline(8, true).iter().map(read));
    let to_ptx = lto.clone().emit(Emit::Ptx);
    let big = Linker::new(arena.arch).input(to_ptx.link().expect("PTX").into_input("big"));
    let cub = Linker::new(arena.arch).inputs(workload::cub(true).iter().map(read));
    let plain = Linker::new(arena.arch).inputs(workload::pipeline(8, false).iter().map(read));
    let worker = Worker::current_exe().expect("the hook");
    print_header(&["Link", "Time", "Kernel's run time"]);
    for (name, linker) in [
        ("Pipeline of 9 modules, LTO, one thread", lto.clone().split(false)),
        ("by default", lto.clone()),
        ("with `split_compile(0)`", lto.clone().split_compile(0)),
        ("with `split_compile_extended(0)`", lto.split_compile_extended(0).worker(&worker)),
        ("to PTX only", to_ptx),
        ("That PTX as one module, one thread", big.clone().split(false)),
        ("by default", big),
        ("The 9 modules as PTX, split", plain),
        ("CUB's 64 kernels, LTO, one thread", cub.clone().split(false)),
        ("by default", cub.clone()),
        ("with `split_compile(0)`", cub.clone().split_compile(0)),
        ("with `split_compile_extended(0)`", cub.split_compile_extended(0).worker(&worker)),
    ] {
        let mut results = Vec::new();
        let time = median((0..3).map(|_| milliseconds(|| results.push(linker.link()))));
        let linked = match results.into_iter().collect::<Result<Vec<_>, _>>() {
            Ok(mut results) => results.pop(),
            Err(error) => {
                println!("| {name} | {} | - |", error.message());
                continue;
            }
        };
        let has_kernel = |linked: &Linked| {
            arena.has_gpu && linked.kernels().iter().any(|kernel| kernel.name() == "pipeline")
        };
        let kernel = linked.filter(has_kernel).map_or("-".into(), |linked| show(run_time(&linked)));
        println!("| {name} | {} | {kernel} |", show(time));
    }
}
