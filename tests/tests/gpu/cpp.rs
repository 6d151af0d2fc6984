//! Kernels that we compile from C++ give the numbers that nvcc's give.

use std::process::Command;

use cuda_link::link::Linker;
use cuda_link::{Arch, Input};
use cudarc::driver::{LaunchConfig, PushKernelArg};
use cudarc::nvrtc::Ptx;
use tests::{Conv2d, gpu, has_gpu, launch, workload};

#[test]
fn candles_kernels_give_nvccs_numbers() {
    let Some((sources, context)) = workload::candle_sources().zip(gpu()) else { return };
    let (arch, stream) = (Arch::current().unwrap(), context.default_stream());
    let source = |name| sources.iter().find(|source| source.name().ends_with(name)).unwrap();
    let program = |name| Linker::new(arch).input(source(name).clone()).program().unwrap();

    let mut convolution =
        Conv2d::new(&context, program("conv.cu").kernel("conv2d_f32").unwrap().bytes(), 18);
    convolution.launch(1024).unwrap();
    assert!(convolution.is_right());

    let folder = tempfile::tempdir().unwrap();
    let mut nvcc = Command::new(workload::default_ptxas().with_file_name("nvcc"));
    nvcc.args([
        "-ptx",
        "--expt-relaxed-constexpr",
        "-std=c++17",
        "-O3",
        "-w",
        &format!("-arch={arch}"),
    ]);
    let theirs = folder.path().join("unary.ptx");
    assert!(nvcc.arg(source("unary.cu").name()).arg("-o").arg(&theirs).status().unwrap().success());
    let (theirs, ours) = (
        Linker::new(arch).input(Input::read(theirs).unwrap()).program().unwrap(),
        program("unary.cu"),
    );
    let values = Vec::from_iter((1..=1000).map(|n| n as f32 / 73.0));
    for name in ["ugelu_f32", "usilu_f32", "usin_f32", "ulog_f32", "uerf_f32", "usqrt_f32"] {
        let [ours, theirs] = [&ours, &theirs].map(|program| {
            let cubin = Ptx::from_binary(program.kernel(name).unwrap().into_bytes());
            let kernel = context.load_module(cubin).unwrap().load_function(name).unwrap();
            let (mut data, count) = (stream.clone_htod(&values).unwrap(), values.len());
            let mut launch = stream.launch_builder(&kernel);
            // No dimensions, no strides, and no input apart from the output.
            launch.arg(&count).arg(&0_usize).arg(&0_usize).arg(&0_usize).arg(&mut data);
            // SAFETY: the kernel takes these arguments, and stays within `count` values.
            unsafe { launch.launch(LaunchConfig::for_num_elems(1000)) }.unwrap();
            stream.clone_dtoh(&data).unwrap()
        });
        assert!(ours == theirs && ours != values, "{name}");
    }
}

#[test]
fn an_instance_that_is_asked_for_later_runs() {
    let Some(context) = gpu() else { return };
    let code = "template <int N> __global__ void add(int* v, unsigned n) { if (threadIdx.x < n) v[threadIdx.x] += N; }";
    let program =
        Linker::new(Arch::current().unwrap()).input(Input::cuda_cpp("add.cu", code)).program();
    let linked = program.unwrap().instantiate("add<40>").unwrap();
    assert_eq!(
        launch(&context, linked.bytes(), linked.real_name("add<40>").unwrap(), &[1, 2]),
        [41, 42]
    );
}

#[test]
fn the_tensor_example_computes_its_values() {
    if has_gpu() {
        let output = Command::new(tests::built("tensor")).output().unwrap();
        let printed = String::from_utf8_lossy(&output.stdout);
        assert!(
            printed.contains("[0.0, 0.0, 2.0, 7.0]") && printed.contains("[0, 0, 2, 7]"),
            "{output:?}"
        );
    }
}
