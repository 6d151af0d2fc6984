//! Whole-program code gives the right numbers, alone and beside relocatable code.

use cuda_link::link::Compilation::{Relocatable, WholeProgram};
use cuda_link::link::{Backend, Linked, Linker};
use cuda_link::{Arch, ErrorKind, Input};
use cudarc::driver::{LaunchConfig, PushKernelArg};
use cudarc::nvrtc::Ptx;
use tests::{Conv2d, compile_cuda, compile_cuda_file, gpu, launch, module_pair, sample, workload};

use crate::link::TOUR;

fn linker() -> Linker {
    Linker::new(Arch::current().unwrap())
}

fn whole_programs(linked: &Linked) -> usize {
    linked.plan().modules().iter().filter(|module| module.compilation() == WholeProgram).count()
}

#[test]
fn candles_convolution_launches_with_1024_threads() {
    let (Some(ptx), Some(context)) = (workload::candle_ptx("conv"), gpu()) else { return };
    if Arch::current().unwrap().number() < 90 {
        return tests::skip("the PTX is for sm_90");
    }
    for linker in [linker(), linker().inputs(tests::answer_ptx())] {
        let mut conv = Conv2d::new(&context, linker.input(ptx.clone()).link().unwrap().bytes(), 34);
        conv.launch(1024).unwrap();
        assert!(conv.is_right());
    }
}

#[test]
fn whole_and_relocatable_modules_mix_with_constants_in_both() {
    for options in [&[][..], &["-lineinfo"]] {
        let more = r#"__constant__ int more[2] = {70, 80};
            extern "C" __global__ void c(int* out) { out[threadIdx.x] = more[threadIdx.x & 1]; }"#;
        let modules = [
            compile_cuda_file("whole-program/two_constants.cu", options),
            compile_cuda("more.cu", more, options),
        ];
        let (Some(tour), [Some(two), Some(more)], Some(context)) =
            (module_pair("tour", options), modules, gpu())
        else {
            continue;
        };
        let mut inputs = [tour[0].clone(), two, tour[1].clone(), more];
        for _ in 0..inputs.len() {
            inputs.rotate_left(1);
            let linked =
                linker().inputs(inputs.clone()).line_info(!options.is_empty()).link().unwrap();
            // With line numbers, modules can't share the one run that may have constants.
            assert_eq!(whole_programs(&linked), 2 - options.len(), "{linked:?}");
            assert_eq!(launch(&context, linked.bytes(), "tour", &[0; 16]), TOUR);
            let values =
                ["a", "b", "c"].map(|kernel| launch(&context, linked.bytes(), kernel, &[0; 4]));
            assert_eq!(values, [[1, 2, 3, 4], [5, 6, 7, 8], [70, 80, 70, 80]]);
        }
    }
}

#[test]
fn whole_programs_in_one_link_each_keep_their_own_state() {
    for options in [&[][..], &["-lineinfo"]] {
        let module = |n: i32| {
            let (name, number) = (format!("-DNAME=own{n}"), format!("-DNUMBER={n}"));
            compile_cuda_file(
                "whole-program/own_state.cu",
                &[&[&*name, &*number], options].concat(),
            )
        };
        let ([Some(one), Some(two)], Some(context)) = ([1, 2].map(module), gpu()) else { continue };
        let linked = linker().inputs([one, two]).line_info(!options.is_empty()).link().unwrap();
        assert_eq!(whole_programs(&linked), 2, "{linked:?}");
        for n in [1, 2] {
            let found = launch(&context, linked.bytes(), &format!("own{n}"), &[3; 7]);
            assert_eq!(found, [n + 10, n + 20, n + 30, n + 40, n + 50, 6 * n, n + 60]);
        }
        assert_eq!(launch(&context, linked.bytes(), "_Z7in_bothIiEvPT_", &[0]), [9]);
    }
}

#[test]
fn a_trimmed_kernel_reads_the_constant_that_the_host_set() {
    let ir = compile_cuda_file("wrong-values/host_constant.cu", &["-dlto"]);
    let (Some(ir), Some(context)) = (ir, gpu()) else { return };
    for linker in [linker().kernel_used("get"), linker().remove_unused_variables(true)] {
        let cubin = linker.input(ir.clone()).link().unwrap().into_bytes();
        let (module, stream) =
            (context.load_module(Ptx::from_binary(cubin)).unwrap(), context.default_stream());
        let mut scale = module.get_global("scale", &stream).unwrap();
        stream.memcpy_htod(&5_i32.to_le_bytes(), &mut scale).unwrap();
        let (get, mut out) =
            (module.load_function("get").unwrap(), stream.clone_htod(&[0]).unwrap());
        // SAFETY: the kernel writes one `int`.
        unsafe { stream.launch_builder(&get).arg(&mut out).launch(LaunchConfig::for_num_elems(1)) }
            .unwrap();
        assert_eq!(stream.clone_dtoh(&out).unwrap(), [5]);
    }
}

#[test]
fn a_linkonce_function_is_called_with_and_without_lto() {
    let Some(context) = gpu() else { return };
    let inputs =
        ["callee", "caller"].map(|name| sample(&format!("wrong-values/linkonce_{name}.ll")));
    for lto in [false, true] {
        let linked = linker().inputs(inputs.clone()).lto(lto).link().unwrap();
        assert_eq!(launch(&context, linked.bytes(), "k", &[21]), [42]);
    }
}

#[test]
fn the_drivers_cache_hides_no_undefined_variable() {
    let ir = compile_cuda_file("wrong-values/undefined_variable.cu", &["-dlto"]);
    let (Some(ir), Some(_context)) = (ir, gpu()) else { return };
    let oldest = tests::release("12.0").map(|oldest| linker().toolchain(&oldest.toolchain()));
    for linker in [linker().driver_cache(true)].into_iter().chain(oldest) {
        for _ in 0..3 {
            let error = linker.clone().input(ir.clone()).link().unwrap_err();
            assert_eq!(error.kind(), ErrorKind::UndefinedSymbol, "{error}");
        }
    }
}

#[test]
fn the_driver_backend_warns_of_its_relocatable_code() {
    let ptx: Option<Input> =
        compile_cuda_file("whole-program/setmaxnreg.cu", &["-arch=compute_90a"]);
    let (Some(ptx), Some(_context)) = (ptx, gpu()) else { return };
    let linker = Linker::new(Arch::SM_90.specific()).backend(Backend::Driver).input(ptx);
    // The second link is a hit in the driver's cache.
    for linked in [linker.link().unwrap(), linker.link().unwrap()] {
        assert_eq!(linked.plan().modules()[0].compilation(), Relocatable);
        let [slower, dropped] = linked.warnings() else { panic!("{linked:?}") };
        assert!(slower.contains("may be slower") && dropped.contains("setmaxnreg was dropped"));
    }
}
