//! Faults staged on a real driver, in a scratch folder on `LD_LIBRARY_PATH` or by a variable.

#![cfg(target_os = "linux")]

use std::path::{Path, PathBuf};
use std::process::Command;

use cuda_link::cuda_dyn::{LibraryFile, Search, catalog};
use cuda_link::doctor::{Ability, Doctor, Finding, FindingId, Outcome, Report, Severity};
use cuda_link::link::{Backend, Linker};
use cuda_link::{Arch, Input, InputKind, Version, driver, runtime};
use cudarc::driver::CudaContext;
use cudarc::nvrtc::Ptx;
use tempfile::TempDir;
use tests::{answer_ptx, gpu, has_gpu, in_own_process, launch, skip};

const JIT: &str = "libnvidia-ptxjitcompiler.so.1";

/// Names the folder of an older driver, such as conda-forge's `cuda-compat`, if no toolkit has one.
const OLD_DRIVER: &str = "CUDA_LINK_TEST_OLD_DRIVER";

fn answer(version: &str) -> Input {
    let text = format!(
        ".version {version}\n.target sm_75\n.address_size 64\n\
         .visible .entry answer(.param .u64 out) {{\n.reg .b64 %a;\nld.param.u64 %a, [out];\n\
         cvta.to.global.u64 %a, %a;\nst.global.u32 [%a], 42;\nret;\n}}\n"
    );
    Input::ptx("answer.ptx", text).unwrap()
}

/// The code with which plain cudarc fails to load `image`.
fn cudarc_fails(image: &[u8]) -> i32 {
    let image = Ptx::from_binary([image, &[0]].concat());
    CudaContext::new(0).and_then(|context| context.load_module(image)).unwrap_err().0 as i32
}

#[track_caller]
fn assert_runs(image: &[u8]) {
    assert_eq!(launch(&gpu().unwrap(), image, "answer", &[0]), [42]);
}

/// Runs the test again with the folder that `stage` fills first on the loader's path.
fn staged(stage: impl FnOnce(&Path, &mut Command)) -> bool {
    let scratch = TempDir::new().unwrap();
    in_own_process(|command| {
        put_first(scratch.path(), command);
        // A hit in the driver's cache would spare it its compiler.
        command.env("CUDA_CACHE_DISABLE", "1");
        stage(scratch.path(), command);
    })
}

fn put_first(folder: &Path, command: &mut Command) {
    let rest = std::env::var_os("LD_LIBRARY_PATH").unwrap_or_default();
    let rest = std::env::split_paths(&rest).filter(|entry| !entry.as_os_str().is_empty());
    let folders = std::iter::once(folder.to_owned()).chain(rest);
    command.env("LD_LIBRARY_PATH", std::env::join_paths(folders).unwrap());
}

fn first_on_path() -> PathBuf {
    std::env::split_paths(&std::env::var_os("LD_LIBRARY_PATH").unwrap()).next().unwrap()
}

fn examine() -> Report {
    Doctor::new().worker(&tests::worker()).run()
}

/// Checks that `id` is the one error, and which checks fail with which codes.
#[track_caller]
fn diagnose(id: FindingId, failures: &[(Ability, i32)]) -> Finding {
    let report = examine();
    let failed = report.checks.iter().filter(|check| check.outcome == Outcome::Fails);
    let failed = Vec::from_iter(failed.map(|check| (check.ability, check.code.unwrap_or(0))));
    let errors = report.findings().iter().filter(|finding| finding.severity() == Severity::Error);
    assert_eq!(
        (Vec::from_iter(errors.map(Finding::id)), &failed[..]),
        (vec![id], failures),
        "{report}"
    );
    report.findings()[0].clone()
}

#[track_caller]
fn assert_explained(code: i32, finding: &Finding) {
    let error = driver::explain(code).unwrap();
    assert!(error.message().contains(finding.id().as_str()), "{error}");
    assert_eq!(error.fix(), Some(finding.fix()));
}

#[test]
fn a_healthy_host_has_no_error_or_warning() {
    if has_gpu() && in_own_process(|_| {}) {
        let report = examine();
        assert!(
            report.findings().iter().all(|finding| finding.severity() == Severity::Info),
            "{report}"
        );
        assert!(report.checks.iter().all(|check| check.outcome == Outcome::Works), "{report}");
        assert_eq!(report.gpus[0].arch, Some(Arch::current().unwrap()));
        assert!(report.companions.iter().any(|companion| companion.name == JIT), "{report}");
        assert_eq!(driver::prepare_jit().unwrap(), None);
        let image = driver::make_loadable(&answer("8.0")).unwrap();
        assert!(image.starts_with(b".version"));
        assert_runs(&image);
    }
}

fn with_unusable_jit() -> bool {
    has_gpu() && staged(|folder, _| std::fs::write(folder.join(JIT), "no library").unwrap())
}

#[test]
fn error_221_spoils_plain_cudarc_and_is_diagnosed() {
    if with_unusable_jit() {
        let cubin = Linker::new(Arch::current().unwrap()).input(answer("8.0")).link().unwrap();
        assert_eq!(cudarc_fails(answer("8.0").bytes()), 221);
        let finding = diagnose(FindingId::CompanionUnusable, &[(Ability::DriverPtxJit, 221)]);
        assert_eq!(finding.path(), Some(&*first_on_path().join(JIT)));
        assert_explained(221, &finding);
        assert_eq!(cudarc_fails(cubin.bytes()), 999);
        assert!(driver::explain(999).unwrap().message().contains("had error 221"));
    }
}

#[test]
fn under_221_cudarc_runs_ptx_once_the_compiler_is_prepared() {
    if with_unusable_jit() {
        assert!(driver::prepare_jit().unwrap().is_some());
        assert_runs(&[answer("8.0").bytes(), &[0]].concat());
    }
}

#[test]
fn under_221_the_driver_backend_links() {
    if with_unusable_jit() {
        let linker = Linker::new(Arch::current().unwrap()).backend(Backend::Driver);
        assert_runs(linker.inputs(answer_ptx()).link().unwrap().bytes());
    }
}

/// PTX one step beyond what the driver reads.
fn too_new() -> Option<(Input, Version)> {
    let runs = runtime::driver_release().unwrap().unwrap();
    if runs.major() != 13 {
        skip("only CUDA 13 numbers its PTX as it does its releases");
        return None;
    }
    let next = runs.minor() + 1;
    Some((answer(&format!("9.{next}")), Version::new(13, next)))
}

#[test]
fn error_222_is_diagnosed() {
    if has_gpu()
        && staged(|_, _| {})
        && let Some((ptx, _)) = too_new()
    {
        assert_eq!(cudarc_fails(ptx.bytes()), 222);
        let error = driver::explain(222).unwrap();
        let runs = runtime::driver_release().unwrap().unwrap();
        assert!(error.message().contains(&format!("reads PTX from CUDA {runs}")), "{error}");
    }
}

#[test]
fn under_222_a_newer_toolkit_runs_the_kernel() {
    if has_gpu()
        && staged(|_, _| {})
        && let Some((ptx, needs)) = too_new()
    {
        let newer = tests::downloads().join(format!("linux-{}/{needs}", std::env::consts::ARCH));
        if !newer.exists() {
            return tests::skip_unless_strict(&format!(
                "CUDA {needs} is absent: run `cargo xtask fetch {needs}`"
            ));
        }
        // SAFETY: this process runs this one test, and has started no thread of the driver's.
        unsafe { std::env::set_var("CUDA_TOOLKIT_PATH", newer) };
        let image = driver::make_loadable(&ptx).unwrap();
        assert_runs(&image);
        assert_eq!(cudarc_fails(ptx.bytes()), 222);
    }
}

#[test]
fn error_223_is_diagnosed_and_the_kernel_still_runs() {
    if has_gpu() && staged(|_, command| _ = command.env("CUDA_DISABLE_PTX_JIT", "1")) {
        let image = driver::make_loadable(&answer("8.0")).unwrap();
        assert_eq!(Input::new("image", image.clone()).kind(), InputKind::Cubin);
        assert_runs(&image);
        assert_eq!(cudarc_fails(answer("8.0").bytes()), 223);
        assert_explained(223, &diagnose(FindingId::JitDisabled, &[(Ability::DriverPtxJit, 223)]));
    }
}

#[test]
fn error_34_is_diagnosed() {
    if !has_gpu() {
        return;
    }
    let installs = Search::new().installs();
    let mut stubs = installs.iter().map(|install| install.root().join("lib64/stubs/libcuda.so"));
    let Some(stub) = stubs.find(|stub| stub.exists()) else {
        return skip("no toolkit here has the driver's stub");
    };
    let copy = |folder: &Path, name| _ = std::fs::copy(&stub, folder.join(name)).unwrap();
    if staged(|folder, _| _ = ["libcuda.so", "libcuda.so.1"].map(|name| copy(folder, name))) {
        assert_eq!(cudarc_fails(answer("8.0").bytes()), 34);
        let finding = diagnose(FindingId::DriverStub, &[]);
        assert_eq!(finding.path(), Some(&*first_on_path().join("libcuda.so.1")));
        assert_explained(34, &finding);
    }
}

/// The folder of a real driver that is older than the kernel module.
fn older_driver() -> Option<PathBuf> {
    let numbers =
        |version: &str| Vec::from_iter(version.split('.').map(|part| part.parse::<u32>().ok()));
    let report = Doctor::new().run();
    let is_older = |folder: &PathBuf| {
        let file = LibraryFile::inspect(folder.join("libcuda.so.1")).ok();
        let version = file.as_ref().and_then(LibraryFile::driver_version);
        version
            .zip(report.kernel_module.as_deref())
            .is_some_and(|(driver, kernel)| numbers(driver) < numbers(kernel))
    };
    let mut compat =
        report.installs.iter().filter_map(|install| Some(install.path.as_ref()?.join("compat")));
    std::env::var_os(OLD_DRIVER).map(PathBuf::from).or_else(|| compat.find(is_older))
}

#[test]
fn error_803_is_diagnosed() {
    if !has_gpu() {
        return;
    }
    let Some(old) = older_driver() else {
        return skip(&format!(
            "no toolkit here has an older compat driver, and {OLD_DRIVER} is unset"
        ));
    };
    if in_own_process(|command| put_first(&old, command)) {
        assert_eq!(cudarc_fails(answer("8.0").bytes()), 803);
        let report = examine();
        let finding = &report.findings()[0];
        let driver = Search::new().find(&catalog::DRIVER).unwrap();
        assert!(driver.path().starts_with(&old));
        assert_eq!((finding.id(), report.checks[0].code), (FindingId::OldDriverFirst, Some(803)));
        assert!(
            finding.fix().starts_with(&format!("remove {} from LD_", old.display())),
            "{report}"
        );
        assert_explained(803, finding);
    }
}

#[test]
fn error_100_is_put_down_to_an_empty_list_of_devices() {
    if has_gpu() && in_own_process(|command| _ = command.env("CUDA_VISIBLE_DEVICES", "")) {
        let error = Arch::current().unwrap_err();
        assert_eq!(error.code(), Some(100));
        assert!(error.message().contains("gpus-hidden"), "{error}");
    }
}
