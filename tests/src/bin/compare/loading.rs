//! From PTX to kernels on the GPU, beside the driver's JIT, which is how candle loads them.

use std::collections::BTreeMap;
use std::path::PathBuf;
use std::process::Command;
use std::sync::Arc;

use cuda_link::link::Linker;
use cuda_link::{Arch, Cache, Input};
use cudarc::driver::{CudaContext, CudaModule, LaunchConfig, PushKernelArg};
use cudarc::nvrtc::Ptx;
use tests::measure::{median, milliseconds};
use tests::workload;

use crate::contestant::{Arena, use_caches};
use crate::{print_header, show};

/// The first argument that makes this program load files once, with empty caches.
pub(crate) const LOADER: &str = "--loader";

/// The kernel of `quantized` whose PTX has the median length.
pub(crate) const MEDIAN_KERNEL: &str = "mul_mat_vec_q8_0_q8_1_cuda4";

/// The time, and the registers of each kernel that was loaded.
type Outcome = (f64, BTreeMap<String, i32>);

pub(crate) fn run(arena: &Arena) {
    if !arena.has_gpu {
        return;
    }
    let load = |way: &str, files: &[PathBuf]| -> Outcome {
        let caches = tempfile::tempdir().expect("a temporary folder");
        let mut command = Command::new(std::env::current_exe().expect("this program"));
        let output = use_caches(command.args([LOADER, way]).args(files), caches.path()).output();
        let output = output.expect("a loader");
        serde_json::from_slice(&output.stdout).unwrap_or_else(|_| panic!("{output:?}"))
    };
    let (all, quantized) = (workload::candle(), [tests::downloads().join("candle/quantized.ptx")]);
    // Each uses one core.
    let (jit_all, jit_one) = std::thread::scope(|scope| {
        let one = scope.spawn(|| load("jit-launch", &quantized));
        (load("jit", &all), one.join().expect("its outcome"))
    });
    print_header(&["Case", "The driver's JIT", "cuda-link", "Ratio", "Kernels with its registers"]);
    for (case, (theirs, registers), way, files) in [
        ("All of candle, to loaded modules, file after file", &jit_all, "in-turn", &all[..]),
        ("The same, a thread for each file", &jit_all, "at-once", &all),
        ("One kernel of `quantized`, to its first launch", &jit_one, "on-demand", &quantized),
    ] {
        let runs = [(); 3].map(|()| load(way, files));
        let (ours, found) = (median(runs.iter().map(|run| run.0)), &runs[0].1);
        let same = found.iter().filter(|(name, count)| registers.get(*name) == Some(count)).count();
        let (ratio, all) = (theirs / ours, found.len());
        println!("| {case} | {} | {} | {ratio:.1}x | {same} of {all} |", show(*theirs), show(ours));
    }
}

fn launch(context: &Arc<CudaContext>, module: &Arc<CudaModule>) {
    let (kernel, stream) =
        (module.load_function(MEDIAN_KERNEL).expect("the kernel"), context.default_stream());
    let room = stream.alloc_zeros::<u8>(1 << 16).expect("room");
    let config = LaunchConfig { grid_dim: (1, 1, 1), block_dim: (32, 4, 1), shared_mem_bytes: 0 };
    let mut launch = stream.launch_builder(&kernel);
    launch.arg(&room).arg(&room).arg(&room).arg(&32).arg(&2).arg(&32).arg(&2);
    // SAFETY: two rows of 32 values take far less room than there is.
    unsafe { launch.launch(config) }.expect("a launch");
    stream.synchronize().expect("its end");
}

/// Loads the files in one way, and prints the [`Outcome`]. The context is there before the clock starts.
pub(crate) fn be_loader(arguments: &[String]) {
    let (way, files) = arguments.split_first().expect("a way");
    let context = tests::gpu().expect("a GPU");
    let inputs = Vec::from_iter(files.iter().map(|file| Input::read(file).expect("PTX")));
    let base = Linker::new(Arch::current().expect("a GPU")).cache(&Cache::user());
    let load = |input: &Input| {
        let linker = base.clone().input(input.clone());
        let image = match &**way {
            "jit" | "jit-launch" => Ptx::from_src(String::from_utf8_lossy(input.bytes())),
            "on-demand" => Ptx::from_binary(
                linker
                    .program()
                    .and_then(|program| program.kernel(MEDIAN_KERNEL))
                    .expect("a link")
                    .into_bytes(),
            ),
            _ => Ptx::from_binary(linker.link().expect("a link").into_bytes()),
        };
        let module = context.load_module(image).expect("a module");
        if ["jit-launch", "on-demand"].contains(&&**way) {
            launch(&context, &module);
        }
        module
    };
    let mut modules = Vec::new();
    let took = milliseconds(|| {
        modules = std::thread::scope(|scope| {
            let threads = inputs.iter().map(|input| scope.spawn(move || load(input)));
            let join = |thread: std::thread::ScopedJoinHandle<_>| thread.join().expect("a module");
            if way == "at-once" {
                Vec::from_iter(threads).into_iter().map(join).collect()
            } else {
                threads.map(join).collect()
            }
        });
    });
    let registers = inputs.iter().zip(&modules).flat_map(|(input, module)| {
        let symbols = input.inspect(&Default::default()).expect("PTX").symbols().to_vec();
        symbols.into_iter().filter_map(|symbol| {
            Some((
                symbol.name().to_owned(),
                module.load_function(symbol.name()).ok()?.num_regs().ok()?,
            ))
        })
    });
    let outcome: Outcome = (took, registers.collect());
    println!("{}", serde_json::json!(outcome));
}
