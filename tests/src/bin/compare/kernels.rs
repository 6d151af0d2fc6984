//! How good the kernels are, beside those of plain `ptxas` and plain nvJitLink.

use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::sync::Arc;

use cuda_dyn::{Search, catalog};
use cuda_link::link::Linker;
use cuda_link::{Arch, Input};
use cudarc::driver::sys::CUfunction_attribute::CU_FUNC_ATTRIBUTE_MAX_DYNAMIC_SHARED_SIZE_BYTES;
use cudarc::driver::{CudaContext, LaunchConfig, PushKernelArg};
use cudarc::nvrtc::Ptx;
use tests::measure::{medians_in_turn, milliseconds};
use tests::{Conv2d, kernel_shapes, workload};

use crate::contestant::Arena;
use crate::{print_header, show};

const MAKERS: [&str; 3] = ["`ptxas`", "cuda-link", "nvJitLink"];

/// What each of [`MAKERS`] makes of one file, and how long that takes.
fn cubins(arena: &Arena, arch: Arch, ptx: &Path) -> [(Vec<u8>, f64); 3] {
    let output = arena.scratch.path().join("plain.cubin");
    let run = |command: &mut Command| {
        let took = milliseconds(|| assert!(command.output().expect("a peer").status.success()));
        let cubin = fs::read(&output).expect("its cubin");
        fs::remove_file(&output).expect("a removal");
        (cubin, took)
    };
    let arch_flag = format!("-arch={arch}");
    let ptxas = run(Command::new(workload::default_ptxas())
        .arg(&arch_flag)
        .arg(ptx)
        .arg("-o")
        .arg(&output));
    let mut ours = Vec::new();
    let linker = Linker::new(arch).input(Input::read(ptx).expect("PTX"));
    let took = milliseconds(|| ours = linker.link().expect("a link").into_bytes());
    let library = Search::new().find(&catalog::NVJITLINK).expect("nvJitLink");
    let steps =
        [format!("ptx:{}", ptx.display()), "complete".into(), format!("out:{}", output.display())];
    let mut nvjitlink = Command::new(arena.scratch.path().join("plain_link"));
    [
        ptxas,
        (ours, took),
        run(nvjitlink.arg(library.path()).args([&arch_flag, "-no-cache"]).args(steps)),
    ]
}

pub(crate) fn run(arena: &Arena) {
    let program = arena.scratch.path().join("plain_link");
    tests::build_program("plain_link.c", &program, &["-std=gnu11", "-ldl", "-pthread"]);
    let files = workload::candle();
    registers(arena, &files);
    let Some(context) = arena.has_gpu.then(tests::gpu).flatten() else { return };
    println!();
    print_header(&[
        "Kernel",
        "Made by",
        "Registers",
        "Most threads",
        "Run time",
        "Against `ptxas`",
    ]);
    let conv = files.iter().find(|file| file.ends_with("conv.ptx")).expect("conv.ptx");
    conv2d(arena, &context, conv);
    matmul(arena, &context);
}

fn registers(arena: &Arena, files: &[PathBuf]) {
    let (mut kernels, mut totals) = (0, [([0; 3], 0.0); 3]);
    for file in files {
        let cubins = cubins(arena, Arch::SM_90, file);
        let plain = kernel_shapes(&cubins[0].0);
        kernels += plain.len();
        for ((cubin, took), ([same, more, fewer], time)) in cubins.iter().zip(&mut totals) {
            *time += took;
            for (name, shape) in kernel_shapes(cubin) {
                *same += usize::from(shape == plain[&name]);
                *more += usize::from(shape.registers > plain[&name].registers);
                *fewer += usize::from(shape.registers < plain[&name].registers);
            }
        }
    }
    println!("candle: {} files, {kernels} kernels, file after file\n", files.len());
    let same = "Registers and code size of `ptxas`";
    print_header(&["Made by", same, "More registers", "Fewer", "Time"]);
    for (maker, ([same, more, fewer], time)) in MAKERS.iter().zip(totals) {
        println!("| {maker} | {same} | {more} | {fewer} | {} |", show(time));
    }
}

/// Prints a row for each maker. `prepare` gives what launches a cubin's kernel.
fn compare<F: FnMut()>(
    context: &Arc<CudaContext>,
    (title, kernel): (&str, &str),
    cubins: [(Vec<u8>, f64); 3],
    prepare: impl Fn(&[u8]) -> F,
) {
    const LAUNCHES: u32 = 50;
    let mut timers = cubins.each_ref().map(|(cubin, _)| {
        let mut launch = prepare(cubin);
        move || {
            let all = || {
                (0..LAUNCHES).for_each(|_| launch());
                context.synchronize().expect("their end");
            };
            milliseconds(all) / f64::from(LAUNCHES)
        }
    });
    let times =
        medians_in_turn(31, timers.each_mut().map(|timer| timer as &mut dyn FnMut() -> f64));
    for ((maker, (cubin, _)), time) in MAKERS.iter().zip(cubins).zip(times) {
        let registers = kernel_shapes(&cubin)[kernel].registers;
        let module = context.load_module(Ptx::from_binary(cubin)).expect("a module");
        let most =
            module.load_function(kernel).and_then(|function| function.max_threads_per_block());
        let (most, ratio) = (most.expect("the kernel"), time / times[0]);
        println!("| {title} | {maker} | {registers} | {most} | {time:.3} ms | {ratio:.3}x |");
    }
}

fn conv2d(arena: &Arena, context: &Arc<CudaContext>, ptx: &Path) {
    // Each maker's kernel can run this many.
    const THREADS: u32 = 512;
    compare(
        context,
        ("candle's `conv2d_f32`", "conv2d_f32"),
        cubins(arena, arena.arch, ptx),
        |cubin| {
            let mut conv = Conv2d::new(context, cubin, 130);
            conv.launch(THREADS).expect("a launch");
            assert!(conv.is_right());
            move || conv.launch(THREADS).expect("a launch")
        },
    );
}

fn matmul(arena: &Arena, context: &Arc<CudaContext>) {
    const SIZE: u32 = 4096;
    // In half precision, 1/64 and the 1 that 4,096 of its squares add up to.
    const ITEM: u16 = 0x2400;
    const SUM: u16 = 0x3c00;
    let ptx = arena.scratch.path().join("matmul.ptx");
    let mut triton = Command::new("python3");
    triton.arg(tests::folder().join("peers/triton_matmul.py")).arg(&ptx);
    let answer = triton.env("TRITON_CACHE_DIR", arena.scratch.path()).output().expect("Python");
    let numbers = String::from_utf8_lossy(&answer.stdout);
    let numbers =
        Vec::from_iter(numbers.split_whitespace().filter_map(|word| word.parse::<u32>().ok()));
    let [threads, shared_mem_bytes] = numbers[..] else {
        return tests::skip(&format!(
            "Triton made no PTX: {}",
            String::from_utf8_lossy(&answer.stderr)
        ));
    };
    let target =
        Input::read(&ptx).and_then(|input| input.inspect(&Default::default())).expect("PTX");
    let cubins = cubins(arena, target.architectures()[0].to_real(), &ptx);
    compare(context, ("A Triton matrix product", "matmul"), cubins, |cubin| {
        let module = context.load_module(Ptx::from_binary(cubin.into())).expect("a module");
        let kernel = module.load_function("matmul").expect("the kernel");
        let limit = CU_FUNC_ATTRIBUTE_MAX_DYNAMIC_SHARED_SIZE_BYTES;
        kernel.set_attribute(limit, shared_mem_bytes.cast_signed()).expect("shared memory");
        let stream = context.default_stream();
        let matrix = || stream.clone_htod(&vec![ITEM; SIZE.pow(2) as usize]).expect("room");
        let (a, b, mut c) = (matrix(), matrix(), matrix());
        let grid_dim = (SIZE / 64, SIZE / 64, 1);
        let config = LaunchConfig { grid_dim, block_dim: (threads, 1, 1), shared_mem_bytes };
        let mut is_checked = false;
        move || {
            let mut launch = stream.launch_builder(&kernel);
            // SAFETY: the matrices have the size that the kernel is told. Triton adds up to
            // two pointers to scratch memory, which this kernel does not use.
            unsafe {
                launch.arg(&a).arg(&b).arg(&mut c).arg(&SIZE).arg(&0_u64).arg(&0_u64).launch(config)
            }
            .expect("a launch");
            if !std::mem::replace(&mut is_checked, true) {
                assert!(
                    stream.clone_dtoh(&c).expect("the product").iter().all(|&item| item == SUM)
                );
            }
        }
    });
}
