//! Acting before the first 221, against a stand-in that is spoilt by it as the real driver is.

use std::ffi::c_void;
use std::process::Command;
use std::ptr::null_mut;

use cuda_link::cuda_dyn::{Library, catalog};
use cuda_link::link::{Backend, Linker};
use cuda_link::{Arch, ErrorKind, Input, InputKind, driver};
use tests::{answer_ptx, in_own_process, release};

use crate::stage::*;

const RIGHT: &str = "libnvidia-ptxjitcompiler.so.580.82.09";

fn ptx(version: &str, target: &str) -> Input {
    let text = format!(
        ".version {version}\n.target {target}\n.address_size 64\n.visible .entry k() {{ ret; }}\n"
    );
    Input::ptx("k.ptx", text).unwrap()
}

/// What the driver answers to a program that loads an image itself.
fn load(image: &[u8]) -> i32 {
    type Load =
        unsafe extern "C" fn(*mut *mut c_void, *const u8, u32, *mut i32, *mut c_void) -> i32;
    let address =
        Library::shared(&catalog::DRIVER).unwrap().address(c"cuModuleLoadDataEx").unwrap();
    // SAFETY: that is the stand-in's signature, and it reads four bytes of the image.
    unsafe {
        let load = std::mem::transmute::<*mut c_void, Load>(address.as_ptr());
        load(&mut null_mut(), image.as_ptr(), 0, null_mut(), null_mut())
    }
}

/// Runs the test again with the stand-in driver, after `damage`. `first` comes before it.
fn on_host(damage: impl FnOnce(&Stage, &mut Command)) -> bool {
    let stage = Stage::empty();
    let (true, Some(old), Some(new)) = (has_no_real_driver(), release("13.0"), release("13.2"))
    else {
        return false;
    };
    in_own_process(|command| {
        stage.whole_driver("driver", HOST, &["-DBRANCH=580"]);
        command.env("LD_LIBRARY_PATH", stage.library_path(&["first", "driver"]));
        command.env("CUDA_PATH", &old.root).env("CUDA_HOME", &new.root);
        damage(&stage, command);
    })
}

fn wrong_version(stage: &Stage, _: &mut Command) {
    stage.companion("first", "ptxjitcompiler", NEWER, &[]);
}

fn no_compiler(stage: &Stage, _: &mut Command) {
    stage.remove("driver", RIGHT);
}

fn kind_of(image: &[u8]) -> InputKind {
    Input::new("image", image).kind()
}

#[test]
fn without_help_the_process_is_spoilt_and_is_told_why() {
    if on_host(wrong_version) {
        assert_eq!([load(b".version"), load(b"\x7fELF")], [221, 999]);
        assert_says(driver::explain(999).unwrap(), &["if this process has tried to load PTX"]);
        assert_says(driver::explain(221).unwrap(), &["first/libnvidia-ptxjitcompiler.so.1", NEWER]);
        assert_says(driver::explain(999).unwrap(), &["had error 221", "start the program again"]);
        assert_eq!(driver::prepare_jit().unwrap_err().code(), Some(221), "it is too late");
    }
}

#[track_caller]
fn assert_mended() {
    for _ in 0..2 {
        assert!(driver::prepare_jit().unwrap().unwrap().ends_with(RIGHT));
        assert_eq!([load(b".version"), load(b"\x7fELF")], [0, 0]);
    }
}

#[test]
fn the_right_file_is_opened_in_place_of_a_wrong_one() {
    if on_host(wrong_version) {
        assert_mended();
    }
}

#[test]
fn the_right_file_is_opened_where_its_link_is_absent() {
    if on_host(|stage, _| stage.remove("driver", JIT)) {
        assert_mended();
    }
}

#[test]
fn a_healthy_host_is_left_alone() {
    if on_host(|_, _| {}) {
        assert_eq!(driver::prepare_jit().unwrap(), None);
        let input = ptx("8.0", "sm_75");
        assert_eq!(driver::make_loadable(&input).unwrap(), [input.bytes(), &[0]].concat());
        let maps = std::fs::read_to_string("/proc/self/maps").unwrap();
        assert!(!maps.contains("ptxjitcompiler") && !maps.contains("nvJitLink"));
        let not_ptx = driver::make_loadable(&Input::new("text", "text")).unwrap_err();
        assert_eq!(not_ptx.kind(), ErrorKind::InvalidInput);
    }
}

#[test]
fn the_driver_backend_takes_that_step_itself() {
    if on_host(wrong_version) {
        let linker = Linker::new(Arch::SM_90).backend(Backend::Driver).inputs(answer_ptx());
        assert_eq!(linker.link().unwrap_err().code(), Some(801), "as far as the stand-in goes");
        assert_eq!(load(b".version"), 0);
    }
}

#[test]
fn with_no_right_file_the_process_is_kept_unspoilt_and_gets_a_cubin() {
    if on_host(no_compiler) {
        let linker = Linker::new(Arch::SM_90).backend(Backend::Driver).inputs(answer_ptx());
        for error in [linker.link().unwrap_err(), driver::prepare_jit().unwrap_err()] {
            assert_eq!((error.kind(), error.code()), (ErrorKind::Driver, Some(221)));
            assert_says(error, &["dangling link", RIGHT]);
        }
        for target in ["sm_75", "sm_90a"] {
            let image = driver::make_loadable(&ptx("8.0", target)).unwrap();
            assert_eq!((kind_of(&image), load(&image)), (InputKind::Cubin, 0));
        }
    }
}

#[test]
fn a_disabled_compiler_gives_a_cubin() {
    if on_host(|_, command| _ = command.env("CUDA_DISABLE_PTX_JIT", "1")) {
        assert_eq!(driver::prepare_jit().unwrap_err().code(), Some(223));
        assert_eq!(
            kind_of(&driver::make_loadable(&ptx("8.0", "sm_75")).unwrap()),
            InputKind::Cubin
        );
        let linker = Linker::new(Arch::SM_80).worker(&tests::worker());
        let image =
            Input::new("image", driver::make_loadable_with(&ptx("8.0", "sm_75"), &linker).unwrap());
        assert_eq!(image.inspect(&Default::default()).unwrap().architectures(), [Arch::SM_80]);
    }
}

#[test]
fn ptx_too_new_for_the_driver_goes_to_an_nvjitlink_that_reads_it() {
    if on_host(|_, _| {}) {
        assert_eq!(
            kind_of(&driver::make_loadable(&ptx("9.2", "sm_75")).unwrap()),
            InputKind::Cubin
        );
        let error = driver::make_loadable(&ptx("9.5", "sm_75")).unwrap_err();
        assert_eq!((error.kind(), error.code()), (ErrorKind::InputTooNew, Some(222)));
        assert_says(
            error,
            &["PTX 9.5 needs CUDA 13.5", "runs CUDA 13.0", "nvJitLink can't take over"],
        );
    }
}

#[test]
fn a_cubin_that_the_driver_could_not_load_is_no_success() {
    if on_host(|stage, _| _ = stage.driver("driver", HOST, &["-DVERSION=12090"])) {
        let error = driver::make_loadable(&ptx("9.0", "sm_75")).unwrap_err();
        assert_says(error, &["runs CUDA 12.9, and no cubin from CUDA 13.0"]);
    }
}

fn vadd() -> Input {
    tests::sample("compilers/vadd.tilebc")
}

#[test]
fn tile_ir_becomes_a_cubin_for_a_driver_with_no_compiler_for_it() {
    let Some(newest) = release("13.5") else { return };
    if on_host(|_, command| _ = command.env("CUDA_HOME", &newest.root)) {
        let image = driver::make_loadable(&vadd()).unwrap();
        assert_eq!((kind_of(&image), load(&image)), (InputKind::Cubin, 0));
        let report = cuda_link::doctor::Doctor::new().run();
        assert_eq!(report.tile_ir_assembler.problem, None);
        assert_says(report, &["Tile IR assembler in place"]);
    }
}

#[test]
fn without_tileiras_an_old_driver_is_an_error_and_the_doctor_says_so() {
    if on_host(|_, _| {}) {
        let error = driver::make_loadable(&vadd()).unwrap_err();
        assert_says(
            error,
            &["nvidia-cuda-tileiras", "runs CUDA 13.0, and can't compile Tile IR 13.3"],
        );
        let report = cuda_link::doctor::Doctor::new().run();
        assert_says(report, &["Tile IR assembler missing", "cuda-link which tileiras"]);
    }
}

#[test]
fn without_tileiras_a_new_driver_gets_the_bytecode() {
    if on_host(|stage, _| _ = stage.driver("driver", HOST, &["-DVERSION=13030"])) {
        assert_eq!(driver::make_loadable(&vadd()).unwrap(), vadd().bytes());
    }
}
