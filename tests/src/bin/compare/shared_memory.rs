//! Kernels that work in shared memory, which an older NVRTC addresses with 64 bits and nvcc with 32.

use std::sync::Arc;

use cuda_link::Input;
use cuda_link::link::Linker;
use cudarc::driver::{CudaContext, LaunchConfig, PushKernelArg};
use cudarc::nvrtc::Ptx;
use tests::kernel_shapes;
use tests::measure::{medians_in_turn, milliseconds};

use crate::contestant::Arena;
use crate::print_header;
use crate::sources::{at_once, nvcc};

/// Each kernel fills a square with this side.
const SIDE: u32 = 2048;
const ITEMS: usize = (SIDE * SIDE) as usize;

/// A kernel that takes some inputs, an output and some numbers.
struct Case {
    kernel: &'static str,
    inputs: usize,
    numbers: &'static [u32],
    config: LaunchConfig,
}

fn of_ours(kernel: &'static str) -> Case {
    let (grid_dim, block_dim) = ((SIDE * SIDE / 256, 1, 1), (256, 1, 1));
    let config = LaunchConfig { grid_dim, block_dim, shared_mem_bytes: 0 };
    Case { kernel, inputs: 1, numbers: &[], config }
}

fn product(kernel: &'static str, (rows, columns): (u32, u32)) -> Case {
    let (grid_dim, block_dim) = ((SIDE / rows, SIDE / columns, 1), (32, 4, 1));
    let config = LaunchConfig { grid_dim, block_dim, shared_mem_bytes: 0 };
    Case { kernel, inputs: 2, numbers: &[SIDE; 5], config }
}

pub(crate) fn run(arena: &Arena) {
    let Some(context) = arena.has_gpu.then(tests::gpu).flatten() else { return };
    let (grid_dim, block_dim) = ((SIDE, 1, 1), (1024, 1, 1));
    let config = LaunchConfig { grid_dim, block_dim, shared_mem_bytes: 4 * SIDE };
    let candle = tests::downloads().join("candle/src");
    let files = [
        (
            tests::input("cpp/shared_memory.cu"),
            ["product", "bitonic", "histogram", "radix_sort"].map(of_ours).into(),
        ),
        (
            candle.join("sort.cu"),
            vec![Case { kernel: "asort_asc_f32", inputs: 1, numbers: &[SIDE; 2], config }],
        ),
        (
            candle.join("quantized.cu"),
            vec![
                product("mul_mat_q4_0", (128, 64)),
                product("mul_mat_q8_0", (64, 128)),
                product("mul_mat_q4_K", (128, 64)),
                product("mul_mat_q6_K", (64, 64)),
            ],
        ),
    ];
    let cubins = at_once(&files, |(path, _)| {
        let source = Input::read(path).expect("a source");
        let output = arena.scratch.path().join(path.file_name().expect("a name"));
        let output = output.with_extension("cubin");
        let mut plain = nvcc(&source);
        plain.args(["-cubin", &format!("-arch={}", arena.arch), "-o"]).arg(&output);
        assert!(plain.status().expect("nvcc").success());
        let ours = Linker::new(arena.arch).input(source).link().expect("a cubin");
        [std::fs::read(output).expect("a cubin"), ours.into_bytes()]
    });
    print_header(&["Kernel", "nvcc's registers", "Ours", "nvcc's run time", "Ours", "Ratio"]);
    for ((_, cases), cubins) in files.iter().zip(&cubins) {
        cases.iter().for_each(|case| compare(&context, case, cubins));
    }
}

fn compare(context: &Arc<CudaContext>, case: &Case, cubins: &[Vec<u8>; 2]) {
    const LAUNCHES: u32 = 20;
    let stream = &context.default_stream();
    // These bytes give finite numbers, whether they are read as floats or as quantised blocks.
    let scatter = |at: u32| at.wrapping_mul(0x9e37_79b9) & 0x0f0f_0f0f | 0x3030_3030;
    let input = &stream.clone_htod(&Vec::from_iter((0..ITEMS as u32).map(scatter))).expect("room");
    let mut outputs = [(); 2].map(|()| stream.alloc_zeros::<u32>(ITEMS).expect("room"));
    let times = {
        let mut outputs = outputs.iter_mut();
        let mut timers = cubins.each_ref().map(|cubin| {
            let module = context.load_module(Ptx::from_binary(cubin.clone())).expect("a module");
            let kernel = module.load_function(case.kernel).expect("the kernel");
            let output = outputs.next().expect("one for each");
            move || {
                let mut launch = stream.launch_builder(&kernel);
                (0..case.inputs).for_each(|_| _ = launch.arg(input));
                launch.arg(&mut *output);
                case.numbers.iter().for_each(|number| _ = launch.arg(number));
                let all = || {
                    for _ in 0..LAUNCHES {
                        // SAFETY: the kernel takes these arguments, and stays within the squares.
                        unsafe { launch.launch(case.config) }.expect("a launch");
                    }
                    context.synchronize().expect("their end");
                };
                milliseconds(all) / f64::from(LAUNCHES)
            }
        });
        medians_in_turn(31, timers.each_mut().map(|timer| timer as &mut dyn FnMut() -> f64))
    };
    let [theirs, ours] = outputs.map(|output| stream.clone_dtoh(&output).expect("the output"));
    assert!(ours.iter().any(|&bits| bits != 0), "{} wrote nothing", case.kernel);
    assert!(ours == theirs, "{} gave other values", case.kernel);
    let [theirs, ours] = cubins.each_ref().map(|cubin| kernel_shapes(cubin)[case.kernel].registers);
    println!(
        "| `{}` | {theirs} | {ours} | {:.3} ms | {:.3} ms | {:.3} |",
        case.kernel,
        times[0],
        times[1],
        times[1] / times[0]
    );
}
