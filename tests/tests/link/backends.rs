//! Choosing between nvJitLink and a stand-in for the driver.

use std::ffi::c_void;

use cuda_link::cuda_dyn::{Search, catalog};
use cuda_link::link::{Backend, Linked, Linker};
use cuda_link::{Arch, Cache, ErrorKind, FloatOptions, Toolchain, Version};
use tests::{answer_lto_ir, answer_ptx, release, sample};

use crate::support::{
    Scratch, edited, linker, need, padded, refused, relocatable, toolchain_of, wait_until,
};

fn with_driver(scratch: &Scratch, name: &'static str, defines: &[&str]) -> Option<Linker> {
    let toolchain = toolchain_of(&release(name)?.nvjitlink(), Some(&scratch.driver(defines)?));
    Some(Linker::new(Arch::SM_90).toolchain(&toolchain))
}

#[track_caller]
fn assert_fell_back(linked: &Linked, cause: &str) {
    assert_eq!(linked.plan().backend(), Backend::Driver);
    assert!(linked.plan().library().ends_with("driver.so"));
    assert!(linked.plan().reason().contains(cause), "{linked:?}");
    assert!(linked.warnings()[0].contains(cause), "{linked:?}");
    assert_eq!(linked.info_log(), "the driver's note");
}

#[test]
fn the_driver_gets_each_option_and_the_thread_is_left_as_it_was() {
    let scratch = Scratch::new();
    let base =
        need!(with_driver(&scratch, "13.0", &[])).backend(Backend::Driver).inputs(answer_ptx());
    let linker =
        base.clone().max_registers(32).opt_level(0).debug(true).line_info(true).split_compile(2);
    let linked = linker.link().unwrap();
    assert_eq!(linked.bytes(), std::fs::read(scratch.path("result.cubin")).unwrap());
    assert_eq!((linked.plan().release(), linked.warnings()), (Version::new(13, 0), &[][..]));
    assert_eq!(
        scratch.driver_calls(),
        "load, init, retain, push, create, add 1, add 1, option 9=90, option 0=32, option 7=0, \
         option 11=1, option 13=1, option 34=2, destroy, pop, release"
    );

    // SAFETY: the stand-in has this function, which only keeps the pointer.
    unsafe {
        let driver = libloading::Library::new(scratch.path("driver.so")).unwrap();
        let push = driver
            .get::<unsafe extern "C" fn(*const c_void) -> i32>(c"cuCtxPushCurrent_v2")
            .unwrap();
        push(std::ptr::dangling());
    }
    base.link().unwrap();
    assert_eq!(scratch.driver_calls(), "push, init, create, add 1, add 1, option 9=90, destroy");
}

#[test]
fn the_driver_first_compiles_large_modules_on_threads_in_the_same_context() {
    let scratch = Scratch::new();
    let base = need!(with_driver(&scratch, "13.0", &[])).backend(Backend::Driver);
    let base = base.inputs(answer_ptx().map(|ptx| padded(&ptx)));
    let counts = |linker: Linker| {
        linker.link().unwrap();
        let calls = scratch.driver_calls();
        ["retain", "push", "pop", "create", "destroy", "add"]
            .map(|call| calls.matches(call).count())
    };
    assert_eq!(counts(base.clone().jobs(1)), [1, 1, 1, 1, 1, 2]);
    assert_eq!(counts(base.clone().split(false)), [1, 1, 1, 1, 1, 2]);
    match std::thread::available_parallelism().unwrap().get() {
        1 => tests::skip("one core"),
        _ => assert_eq!(counts(base), [1, 3, 3, 3, 3, 4]),
    }
}

#[test]
fn the_driver_refuses_what_it_would_drop() {
    let scratch = Scratch::new();
    let base = need!(with_driver(&scratch, "13.0", &["-DVERSION=12080"])).backend(Backend::Driver);
    let ptx = || base.clone().inputs(answer_ptx());
    for (name, linker) in [
        ("ftz", ptx().float(FloatOptions::new().ftz(true))),
        ("fma", ptx().float(FloatOptions::new().fma(false))),
        ("kernel_used", ptx().kernel_used("answer")),
        ("ptxas_option", ptx().ptxas_option("-v")),
        ("split_compile", ptx().split_compile(2)),
        ("lto", base.clone().inputs(need!(answer_lto_ir()))),
    ] {
        refused(
            linker.link(),
            ErrorKind::NotSupported,
            &[name, "the driver (CUDA 12.8)", "driver.so"],
        );
    }
    assert_eq!(scratch.driver_calls(), "load");
}

#[test]
fn the_driver_takes_over_when_nvjitlink_is_absent_or_lacks_a_function() {
    let scratch = Scratch::new();
    let driver = need!(scratch.driver(&[]));
    let only_a_compiler = scratch.toolkit_with(&need!(release("13.0")).nvvm());
    // SAFETY: the driver is our stand-in.
    let absent = Toolchain::new(&unsafe { only_a_compiler.file(&catalog::DRIVER, &driver) });
    let lacking =
        toolchain_of(&need!(scratch.faulty_nvjitlink(&["-DLACKS_COMPLETE"])), Some(&driver));
    for (toolchain, cause) in [(absent, "nvjitlink"), (lacking, "nvJitLinkComplete")] {
        let linker = Linker::new(Arch::SM_90).toolchain(&toolchain).inputs(answer_ptx());
        assert_eq!(linker.plan().unwrap().backend(), Backend::Driver);
        assert_fell_back(&linker.link().unwrap(), cause);
        assert_fell_back(&linker.clone().worker(&tests::worker()).link().unwrap(), cause);
        assert!(linker.backend(Backend::NvJitLink).link().unwrap_err().to_string().contains(cause));
    }
}

#[test]
fn the_driver_takes_over_when_nvjitlink_will_not_load() {
    let scratch = Scratch::new();
    let driver = need!(scratch.driver(&[]));
    let unresolvable = need!(scratch.faulty_nvjitlink(&["-DLACKS_DEPENDENCY"]));
    let linker = Linker::new(Arch::SM_90).toolchain(&toolchain_of(&unresolvable, Some(&driver)));
    assert_fell_back(&linker.inputs(answer_ptx()).link().unwrap(), "no_such_variable");
}

#[test]
fn the_driver_takes_over_when_nvjitlink_is_too_old_for_an_input() {
    let scratch = Scratch::new();
    let base = need!(with_driver(&scratch, "12.0", &[]));
    let ptx = |version| answer_ptx().map(|ptx| edited(&ptx, ".version 8.0", version));
    assert_fell_back(&base.clone().inputs(ptx(".version 9.0")).link().unwrap(), "kernel.ptx");
    let too_new_for_both = base.inputs(ptx(".version 9.4")).link();
    refused(
        too_new_for_both,
        ErrorKind::InputTooNew,
        &["kernel.ptx", "9.4", "12.0", "the driver can't", "13.0"],
    );
}

#[test]
fn a_cubin_that_the_driver_could_not_load_is_avoided_unless_only_nvjitlink_can_link() {
    let scratch = Scratch::new();
    let base = need!(with_driver(&scratch, "13.0", &["-DVERSION=12080"]));
    assert_fell_back(
        &base.clone().inputs(answer_ptx()).link().unwrap(),
        "can't load cubins from nvJitLink 13.0",
    );
    let lto = base.inputs(need!(answer_lto_ir())).link().unwrap();
    assert_eq!(lto.plan().backend(), Backend::NvJitLink);
    assert!(lto.warnings()[0].contains("install nvJitLink 12.x"), "{lto:?}");
}

#[test]
fn a_newer_driver_does_not_take_links_from_nvjitlink_and_is_not_initialised() {
    let scratch = Scratch::new();
    let base = need!(with_driver(&scratch, "12.9", &[]));
    for inputs in [answer_ptx(), need!(answer_lto_ir())] {
        let linked = base.clone().inputs(inputs).link().unwrap();
        assert_eq!((linked.plan().backend(), linked.warnings()), (Backend::NvJitLink, &[][..]));
    }
    assert_eq!(scratch.driver_calls(), "load");
}

#[test]
fn an_old_driver_with_no_gpu_leaves_the_link_to_nvjitlink_and_out_of_the_cache() {
    let scratch = Scratch::new();
    let base = need!(with_driver(&scratch, "13.0", &["-DVERSION=12080", "-DINIT=100"]));
    let linker = base.inputs(answer_ptx()).cache(&Cache::in_memory());
    for _ in 0..2 {
        let linked = linker.link().unwrap();
        assert_eq!((linked.plan().backend(), linked.is_cached()), (Backend::NvJitLink, false));
        assert!(linked.warnings().concat().contains("error 100"), "{linked:?}");
    }
    let error = refused(
        linker.backend(Backend::Driver).link(),
        ErrorKind::Driver,
        &["CUDA_ERROR_NO_DEVICE"],
    );
    assert_eq!(error.code(), Some(100));
}

#[test]
fn a_false_success_from_the_driver_is_an_error() {
    let scratch = Scratch::new();
    let base = need!(with_driver(&scratch, "13.0", &["-DERRORS=\"error   : out of luck\""]));
    refused(
        base.backend(Backend::Driver).inputs(answer_ptx()).link(),
        ErrorKind::Rejected,
        &["out of luck"],
    );

    let scratch = Scratch::new();
    let base = need!(with_driver(&scratch, "13.0", &[])).backend(Backend::Driver);
    refused(base.input(sample("link/fusable.ptx")).link(), ErrorKind::BadOutput, &["fusable"]);
}

#[test]
fn a_wrong_choice_is_an_error_and_no_reason_to_fall_back() {
    let scratch = Scratch::new();
    let toolchain = toolchain_of(&scratch.path("absent.so"), Some(&need!(scratch.driver(&[]))));
    let linker = Linker::new(Arch::SM_90).toolchain(&toolchain).inputs(answer_ptx());
    refused(linker.link(), ErrorKind::InvalidArgument, &["absent.so"]);
    refused(
        linker.clone().cache(&Cache::in_memory()).link(),
        ErrorKind::InvalidArgument,
        &["absent.so"],
    );
    let wrong_driver =
        toolchain_of(&need!(release("12.9")).nvjitlink(), Some(&scratch.path("absent.so")));
    refused(linker.toolchain(&wrong_driver).link(), ErrorKind::InvalidArgument, &["absent.so"]);
}

#[test]
fn with_no_cuda_each_call_says_what_to_install() {
    let scratch = Scratch::new();
    let machine = cuda_link::cuda_dyn::Environment::staged(
        cuda_link::cuda_dyn::Platform::HOST,
        scratch.path(""),
    );
    // SAFETY: the machine is an empty folder.
    let toolchain = Toolchain::new(&unsafe { Search::in_environment(machine) });
    let base = Linker::new(Arch::SM_90).toolchain(&toolchain);
    refused(base.plan(), ErrorKind::MissingLibrary, &["pip install", "nvidia-nvjitlink=="]);
    let base = base.inputs(answer_ptx());
    refused(
        base.link(),
        ErrorKind::MissingLibrary,
        &["pip install", "nvidia-nvjitlink==", "driver"],
    );
    refused(
        base.backend(Backend::Driver).link(),
        ErrorKind::MissingLibrary,
        &["install NVIDIA's driver"],
    );
}

#[test]
fn a_library_installed_after_a_failure_is_found() {
    let (scratch, release) = (Scratch::new(), need!(release("13.0")));
    let toolchain = Toolchain::new(&scratch.toolkit_with(&release.nvvm()));
    let cubins = answer_ptx().map(|ptx| relocatable(&release, Arch::SM_90, &ptx));
    let linker = linker(&release).toolchain(&toolchain).backend(Backend::NvJitLink).inputs(cubins);
    refused(linker.link(), ErrorKind::MissingLibrary, &["nvjitlink"]);
    let _ = scratch.toolkit_with(&release.nvjitlink());
    wait_until("it is found", || linker.plan().is_ok());
    assert!(linker.link().unwrap().plan().library().starts_with(scratch.path("toolkit")));
}

#[test]
fn a_device_runtime_that_joins_late_must_suit_the_linker_too() {
    use cuda_link::cuda_dyn::{Search, catalog};
    let (old, new) = need!(release("12.4").zip(release("13.0")));
    let source = "__global__ void child() {} __global__ void parent() { child<<<1, 1>>>(); }";
    let opaque = need!(tests::compile_cuda("parent.cu", source, &["-dlto"]));
    // SAFETY: these are NVIDIA's files.
    let search = unsafe {
        Search::new().root(&old.root).file(&catalog::CUDADEVRT, new.file("", "lib/libcudadevrt.a"))
    };
    let linker = Linker::new(Arch::SM_90).toolchain(&cuda_link::Toolchain::new(&search));
    let result = linker.worker(&tests::worker()).input(opaque).link();
    refused(result, ErrorKind::InputTooNew, &["libcudadevrt.a", "needs CUDA 13.0"]);
}
