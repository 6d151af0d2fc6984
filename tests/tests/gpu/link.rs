//! Linked kernels give the right numbers. "The host's" nvJitLink is the one that discovery finds.

use std::sync::Arc;

use cuda_link::cuda_dyn::{Search, catalog};
use cuda_link::link::{Backend, Emit, Linker};
use cuda_link::{Arch, ErrorKind, FloatOptions, Input, Toolchain};
use cudarc::driver::CudaContext;
use cudarc::driver::result::ctx;
use tests::{
    answer_lto_ir, answer_ptx, compile_cuda, gpu, has_gpu, in_own_process, launch, module_pair,
    release, sample,
};

/// What `tour.cu` must write.
pub(crate) const TOUR: [i32; 16] = [11, 12, 22, 53, 54, 31, 61, 32, 42, 41, 44, 36, 36, 4, 22, 1];

/// nvJitLink 12.0 and the host's.
fn nvjitlinks() -> Vec<Linker> {
    let base = Linker::new(Arch::current().unwrap()).backend(Backend::NvJitLink);
    let host = Toolchain::default();
    // Before 12.0 is loaded, and so becomes the copy that discovery prefers.
    let plan = base.plan().unwrap();
    tests::report(&format!(
        "the host's nvJitLink is {}: {}",
        plan.release(),
        plan.library().display()
    ));
    let toolchains = release("12.0").map(|oldest| oldest.toolchain()).into_iter().chain([host]);
    toolchains.map(|toolchain| base.clone().toolchain(&toolchain)).collect()
}

fn driver() -> Linker {
    Linker::new(Arch::current().unwrap()).backend(Backend::Driver)
}

#[track_caller]
fn assert_answers(context: &Arc<CudaContext>, linker: &Linker) {
    let linked = linker.link().unwrap();
    assert_eq!(launch(context, linked.bytes(), "answer", &[0]), [42], "{linked:?}");
}

#[test]
fn each_backend_links_each_kind_in_process_and_in_a_worker() {
    let (Some(lto_ir), Some(context)) = (answer_lto_ir(), gpu()) else { return };
    let (ptx, worker) = (answer_ptx(), tests::worker());
    for nvjitlink in nvjitlinks() {
        let compile = |ptx| {
            nvjitlink.clone().input(ptx).emit(Emit::Relocatable).link().unwrap().into_input("cubin")
        };
        let cubins = ptx.clone().map(compile);
        let mixed = [lto_ir[0].clone(), cubins[1].clone()];
        let by_nvjitlink =
            [&ptx, &cubins, &lto_ir, &mixed].map(|inputs| nvjitlink.clone().inputs(inputs.clone()));
        let by_driver = [&ptx, &cubins].map(|inputs| driver().inputs(inputs.clone()));
        for linker in by_nvjitlink.into_iter().chain(by_driver) {
            assert_answers(&context, &linker);
            assert_answers(&context, &linker.worker(&worker));
        }
    }
}

#[test]
fn a_split_link_behaves_like_a_whole_one() {
    type Variant = (&'static [&'static str], fn(Linker) -> Linker);
    let variants: [Variant; 4] = [
        (&[], |linker| linker),
        (&[], |linker| linker.max_registers(24)),
        (&["-G"], |linker| linker.debug(true)),
        (&["-lineinfo"], |linker| linker.line_info(true)),
    ];
    let inputs: Option<Vec<_>> =
        variants.iter().map(|(options, _)| module_pair("tour", options)).collect();
    let (Some(inputs), Some(context)) = (inputs, gpu()) else { return };
    let whole_and_split = nvjitlinks()
        .into_iter()
        .flat_map(|linker| [linker.clone().split(false), linker.split(true)]);
    let on_threads = nvjitlinks().pop().unwrap().split(false).split_compile(4);
    let can_use_threads = on_threads.plan().is_ok();
    for linker in whole_and_split.chain([driver()]).chain(can_use_threads.then_some(on_threads)) {
        for ((options, set), inputs) in variants.iter().zip(&inputs) {
            let linked = set(linker.clone().inputs(inputs.clone())).link().unwrap();
            assert_eq!(
                launch(&context, linked.bytes(), "tour", &[0; 16]),
                TOUR,
                "{options:?} {linked:?}"
            );
        }
    }
}

#[test]
fn the_driver_gives_the_same_bytes_on_threads() {
    let (Some(ptx), Some(context)) = (module_pair("tour", &[]), gpu()) else { return };
    // Long enough for threads, and new to the driver's cache.
    let padding = format!("// {:?}\n", std::time::SystemTime::now()).repeat(1000);
    let linker = driver().inputs(
        ptx.map(|input| Input::new(input.name(), [input.bytes(), padding.as_bytes()].concat())),
    );
    let on_threads = linker.link().unwrap();
    assert_eq!(launch(&context, on_threads.bytes(), "tour", &[0; 16]), TOUR);
    let in_turn = driver().inputs(module_pair("tour", &[]).unwrap()).jobs(1).link().unwrap();
    assert!(on_threads.bytes() == in_turn.bytes());
}

#[test]
fn the_runtime_and_the_driver_tell_their_versions() {
    if has_gpu() {
        let driver = cuda_link::runtime::driver_release().unwrap().expect("a driver");
        assert_eq!(driver, self::driver().plan().unwrap().release());
        assert!(cuda_link::runtime::version().unwrap().major() <= driver.major());
    }
}

#[test]
fn fma_changes_the_rounding_of_ptx() {
    let Some(context) = gpu() else { return };
    let x = 1.0 + f32::EPSILON * 1024.0;
    let values = [x, x, -(x * x)];
    for linker in nvjitlinks() {
        for (split, fma) in [(false, false), (false, true), (true, false), (true, true)] {
            let linker = linker.clone().input(sample("link/fusable.ptx")).split(split);
            let linked = linker.float(FloatOptions::new().fma(fma)).link().unwrap();
            let expected = if fma { x.mul_add(x, values[2]) } else { 0.0 };
            assert_eq!(launch(&context, linked.bytes(), "fusable", &values)[0], expected);
            assert_eq!(expected == 0.0, !fma);
        }
    }
}

#[test]
fn a_kernel_launches_another_with_the_device_runtime() {
    let source = r#"__global__ void child(int* out) { *out = 42; }
        extern "C" __global__ void answer(int* out) { child<<<1, 1>>>(out); }"#;
    let (Some(ptx), Some(context)) = (compile_cuda("parent.cu", source, &[]), gpu()) else {
        return;
    };
    assert_answers(&context, &nvjitlinks().pop().unwrap().input(ptx.clone()));
    assert_answers(&context, &driver().input(ptx));
}

#[test]
fn with_nvjitlink_hidden_the_same_call_falls_back() {
    let (Some(oldest), Some(context)) = (release("12.0"), gpu()) else { return };
    let root = tempfile::tempdir().unwrap();
    std::fs::create_dir(root.path().join("bin")).unwrap();
    std::fs::copy(oldest.ptxas(), root.path().join("bin/ptxas")).unwrap();
    // SAFETY: the folder holds NVIDIA's ptxas alone.
    let toolchain = Toolchain::new(&unsafe { Search::new().root(root.path()) });
    let linker = Linker::new(Arch::current().unwrap()).toolchain(&toolchain).inputs(answer_ptx());
    assert_answers(&context, &linker);
    let linked = linker.link().unwrap();
    assert_eq!(linked.plan().backend(), Backend::Driver);
    assert!(linked.warnings()[0].starts_with("fell back to the driver"), "{linked:?}");
}

#[test]
fn the_drivers_failures_name_their_cause_and_spoil_nothing() {
    let Some(context) = gpu() else { return };
    let [kernel, twice] = answer_ptx();
    let error = driver().input(kernel.clone()).link().unwrap_err();
    assert!(
        error.kind() == ErrorKind::UndefinedSymbol && error.message().contains("twice"),
        "{error}"
    );
    let broken = String::from_utf8_lossy(twice.bytes()).replace("add.s32", "addle.s32");
    let error = driver().inputs([kernel, Input::new("broken", broken)]).link().unwrap_err();
    assert_eq!(
        (error.kind(), error.input(), error.line()),
        (ErrorKind::Rejected, Some("broken"), Some(10)),
        "{error}"
    );
    assert_answers(&context, &driver().inputs(answer_ptx()));
}

#[test]
fn the_driver_links_for_other_architectures() {
    if !has_gpu() {
        return;
    }
    for arch in [Arch::SM_80, Arch::SM_90.specific()] {
        let linked =
            Linker::new(arch).backend(Backend::Driver).inputs(answer_ptx()).link().unwrap();
        let inspection = linked.into_input("cubin").inspect(&Default::default()).unwrap();
        assert_eq!(inspection.architectures(), [arch]);
    }
}

#[test]
fn we_share_cudarcs_driver_and_context_and_leave_the_thread_as_it_was() {
    if !has_gpu() || !in_own_process(|_| ()) {
        return;
    }
    let linker = driver().inputs(answer_ptx());
    linker.link().unwrap();
    assert_eq!(ctx::get_current().unwrap(), None);

    let context = gpu().unwrap();
    assert_answers(&context, &linker);
    assert_eq!(ctx::get_current().unwrap(), Some(context.cu_ctx()));
    drop(context);
    let left_behind = ctx::get_current().unwrap();
    driver().inputs(answer_ptx()).link().unwrap();
    assert_eq!(ctx::get_current().unwrap(), left_behind);

    let ours = Search::new().find(&catalog::DRIVER).unwrap().path().canonicalize().unwrap();
    let maps = std::fs::read_to_string("/proc/self/maps").unwrap();
    let drivers: Vec<_> = maps.lines().filter(|line| line.contains("/libcuda.so")).collect();
    assert!(
        !drivers.is_empty() && drivers.iter().all(|line| line.ends_with(ours.to_str().unwrap())),
        "{drivers:?}"
    );
}

#[test]
fn the_demo_runs_its_kernel() {
    if has_gpu() {
        let output = std::process::Command::new(tests::built("demo")).output().unwrap();
        assert!(
            String::from_utf8_lossy(&output.stdout).contains("times<2> gives 42"),
            "{output:?}"
        );
    }
}
