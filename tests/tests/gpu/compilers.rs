//! Kernels from rustc, clang and cuTile give the right numbers.

use cuda_link::link::{Backend, Linker};
use cuda_link::{Arch, FloatOptions, Input};
use cudarc::driver::{LaunchConfig, PushKernelArg};
use cudarc::nvrtc::Ptx;
use tests::{clang, gpu, launch, made_with, sample};

/// A cubin for the first GPU of each generation. Only CUDA 13.5 makes them, and no bundle has that.
fn from_newest_cuda(input: &Input) -> Option<Vec<(Arch, Vec<u8>)>> {
    let cubin = |arch| {
        let link = |release: &tests::Release| {
            let linker = Linker::new(arch).toolchain(&release.toolchain());
            linker.input(input.clone()).link().unwrap().into_bytes()
        };
        Some((arch, made_with("13.5", (input.bytes(), arch), link)?))
    };
    [Arch::SM_80, Arch::SM_90, Arch::SM_100, Arch::SM_120].into_iter().map(cubin).collect()
}

fn for_this_gpu(cubins: &[(Arch, Vec<u8>)]) -> &[u8] {
    let major = Arch::current().unwrap().major();
    &cubins.iter().find(|(arch, _)| arch.major() == major).expect("sm_80 or later").1
}

#[track_caller]
fn assert_close(found: f32, expected: f64, tolerance: f64) {
    let error = (f64::from(found) - expected).abs();
    assert!(error <= tolerance * expected.abs().max(1.0), "{found} is not {expected}");
}

#[test]
fn kernels_of_clang_and_rustc_get_their_functions_from_libdevice() {
    let of_clang = ["waves.ptx", "waves.ll", "waves.bc"].map(clang::waves);
    let [Some(waves), Some(text), Some(bitcode)] = of_clang else { return };
    let from_ir =
        [text, bitcode, sample("compilers/from_rustc.ll")].map(|ir| from_newest_cuda(&ir));
    let [Some(text), Some(bitcode), Some(rust)] = from_ir else { return };
    let Some(context) = gpu() else { return };
    let values = Vec::from_iter((0..1000_u16).map(|index| f32::from(index) / 64.0));
    let check_waves = |cubin: &[u8], tolerance| {
        for (&x, y) in values.iter().zip(launch(&context, cubin, "waves", &values)) {
            let x = f64::from(x);
            assert_close(y, x.sin() + x.sqrt() + x.powf(1.5) + 0.5, tolerance);
        }
    };
    let check_rust = |cubin: &[u8]| {
        for x in [-3.5, 0.25, 1e6_f32] {
            assert_close(launch(&context, cubin, "k", &[x])[0], f64::from(x).sin(), 1e-6);
        }
    };
    check_waves(for_this_gpu(&text), 1e-6);
    check_waves(for_this_gpu(&bitcode), 1e-6);
    check_rust(for_this_gpu(&rust));

    let linker = Linker::new(Arch::current().unwrap()).input(waves);
    check_waves(linker.clone().float(FloatOptions::fast()).link().unwrap().bytes(), 1e-5);
    let both = linker.input(sample("compilers/from_rustc.ptx"));
    for route in [both.clone(), both.backend(Backend::Driver)] {
        let linked = route.link().unwrap();
        check_waves(linked.bytes(), 1e-6);
        check_rust(linked.bytes());
    }
}

#[test]
fn callers_share_the_variable_of_a_library() {
    let Some(context) = gpu() else { return };
    let source = r#"extern "C" __device__ int twice(int);
        extern "C" __global__ void k(int* x) { int first = twice(*x); *x = 100 * first + twice(*x); }"#;
    for lto in [false, true] {
        let linker = Linker::new(Arch::current().unwrap()).input(Input::cuda_cpp("k.cu", source));
        let linked = linker.library(sample("compilers/tally.bc")).lto(lto).link().unwrap();
        assert_eq!(launch(&context, linked.bytes(), "k", &[3]), [612]);
    }
}

#[test]
fn a_tile_kernel_runs_whether_or_not_the_driver_knows_tile_ir() {
    let Some(cubins) = from_newest_cuda(&sample("compilers/vadd.tilebc")) else { return };
    let Some(context) = gpu() else { return };
    let module = context.load_module(Ptx::from_binary(for_this_gpu(&cubins).into())).unwrap();
    let (vadd, stream) = (module.load_function("vadd").unwrap(), context.default_stream());
    let ramp = |slope: f32| Vec::from_iter((0..1000_u16).map(|index| f32::from(index) * slope));
    let mut arrays = [1.0, 0.5, 0.0].map(|slope| stream.clone_htod(&ramp(slope)).unwrap());
    let mut launch = stream.launch_builder(&vadd);
    for array in &mut arrays {
        launch.arg(array).arg(&1000_i32).arg(&1_i32);
    }
    // A tile kernel chooses its own threads.
    let config = LaunchConfig { grid_dim: (63, 1, 1), block_dim: (1, 1, 1), shared_mem_bytes: 0 };
    // SAFETY: these are the kernel's arguments, and it stays within their lengths.
    unsafe { launch.launch(config) }.unwrap();
    assert_eq!(stream.clone_dtoh(&arrays[2]).unwrap(), ramp(1.5));
}
