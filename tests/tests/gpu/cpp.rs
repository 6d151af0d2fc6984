//! Kernels that we compile from C++ give the numbers that nvcc's give.

use std::process::Command;

use cuda_link::link::Linker;
use cuda_link::nvrtc::Compiler;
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

#[test]
fn kernels_on_other_peoples_libraries_compute_their_values() {
    // These are the numbers that Philox's authors give for that key and counter.
    let philox = [0x6627_e8d5_u32, 0xe169_c58d, 0xbc57_ac4c, 0x9b00_dbd8].map(u32::cast_signed);
    let matrices = [1, 2, 3, 4, 5, 6, 7, 8];
    let (product, zeros) = ([26, 38, 30, 44], [0; 4]);
    let cases: [(&str, &[i32], &[i32]); 5] = [
        ("with_cub", &[3; 32], &[96; 32]),
        ("with_complex", &[1, 2, 3, 4], &[-3, 4, 5, 4]),
        ("with_curand", &zeros, &philox),
        ("with_cute", &[&matrices[..], &zeros].concat(), &[&matrices[..], &product].concat()),
        ("with_glm", &[1, 2, 3, 4, 5, 6], &[-3, 6, -3, 4, 5, 6]),
    ];
    let compile = |name: &str| {
        tests::made_with("13.0", name, |release| {
            let folders = workload::header_libraries().unwrap().into_iter();
            let compiler = Compiler::new(Arch::SM_75).toolchain(&release.toolchain());
            let compiler = folders.fold(compiler, |compiler, it| compiler.include_folder(it));
            let source = Input::read(tests::input(&format!("cpp/{name}.cu"))).unwrap();
            compiler.input(source).compile().unwrap().bytes().to_vec()
        })
    };
    let all: Option<Vec<_>> = cases.iter().map(|(name, ..)| compile(name)).collect();
    let Some((all, context)) = all.zip(gpu()) else { return };
    for ((name, before, after), ptx) in cases.into_iter().zip(all) {
        let linked = Linker::new(Arch::current().unwrap()).input(Input::new("k.ptx", ptx)).link();
        assert_eq!(launch(&context, linked.unwrap().bytes(), name, before), after, "{name}");
    }
}
