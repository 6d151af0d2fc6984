//! Whether the toolkit suits the driver and the GPU, and which toolkit won.

use cuda_link::doctor::{Ability, FindingId, Outcome, Severity};
use tests::{Release, release};

use crate::stage::*;

fn using(mut stage: Stage, release: &Release) -> Stage {
    stage.set("CUDA_DYN_ROOT", &release.root);
    stage
}

fn with_driver(version: &str, flags: &[&str]) -> Stage {
    let stage = Stage::with_gpu();
    stage.write("proc/driver/nvidia/version", &format!("NVRM version: Kernel Module  {version}"));
    stage.whole_driver(SYSTEM, version, flags);
    stage
}

#[test]
fn a_major_release_that_the_driver_does_not_run() {
    for (name, driver, lowest) in [("13.0", OLDER, "580"), ("12.0", "520.61.05", "525")] {
        let Some(release) = release(name) else { return };
        let stage = using(with_driver(driver, &[]), &release);
        let report = stage.look();
        let found = only(&report, FindingId::CudaTooNew);
        assert_eq!(found.path(), Some(&*release.nvjitlink()));
        assert_says(found, &[name, driver, lowest]);
        assert_eq!(found.fix().contains("use CUDA"), name == "13.0");
        assert_says(stage.explain(35), &["libcudart", name, driver, lowest]);
    }
}

#[test]
fn ptx_that_is_newer_than_the_driver() {
    let Some(release) = release("13.2") else { return };
    let stage = using(Stage::healthy(), &release);
    let report = stage.doctor().run();
    assert_eq!(problems(&report), [], "{report}");
    let found = finding(&report, FindingId::PtxTooNew);
    assert!(found.path().unwrap().starts_with(&release.root));
    assert_says(found, &["CUDA 13.2", "runs CUDA 13.0", "222", "cubin"]);
    assert_says(stage.explain(222), &[HOST, "CUDA 13.0", "is from CUDA 13.2", "make_loadable"]);
}

#[test]
fn a_gpu_that_the_toolkit_has_dropped() {
    let (Some(old), Some(new)) = (release("12.9"), release("13.0")) else { return };
    let stage = using(with_driver(HOST, &["-DARCH=61"]), &new);
    let report = stage.doctor().run();
    let found = finding(&report, FindingId::GpuTooOld);
    // It accounts for libNVVM's refusals. The PTX went to the stand-in driver, which can't link.
    assert_eq!(check(&report, Ability::CompileNvvmIr).outcome, Outcome::Fails);
    assert!(
        report.findings().iter().all(|finding| !finding.message().contains("NVVM IR")),
        "{report}"
    );
    assert_eq!((found.path(), found.severity()), (Some(&*new.nvjitlink()), Severity::Error));
    assert_says(found, &["CUDA 13.0", "sm_75", "sm_61", "CUDA 12.x"]);
    assert_eq!(problems(&using(stage, &old).doctor().run()), []);
}

#[test]
fn two_variables_that_disagree() {
    let (Some(old), Some(new)) = (release("12.9"), release("13.0")) else { return };
    let mut stage = Stage::healthy();
    stage.set("CUDA_HOME", &old.root);
    stage.set("CUDA_PATH", &new.root);
    let report = stage.look();
    let found = only(&report, FindingId::VariablesDisagree);
    assert_says(found, &[text(&old.root), text(&new.root), "CUDA_PATH won", "unset CUDA_HOME"]);
    assert_eq!(
        Vec::from_iter(report.installs.iter().filter_map(|install| install.version.as_deref())),
        ["13.0", "12.9"]
    );
    assert_eq!(report.libraries[0].found_via.as_ref().unwrap().as_str(), "CUDA_PATH");

    stage.set("CUDA_PATH", stage.path("usr"));
    assert_says(only(&stage.look(), FindingId::VariablesDisagree), &["CUDA_HOME won"]);
    stage.set("CUDA_PATH", stage.link("opt", "cuda", &old.root));
    assert_eq!(problems(&stage.look()), []);
}

#[test]
fn an_old_toolkit_on_the_library_path() {
    let (Some(old), Some(new)) = (release("12.0"), release("12.9")) else { return };
    let mut stage = using(Stage::healthy(), &new);
    stage.set("LD_LIBRARY_PATH", old.nvjitlink().parent().unwrap());
    let report = stage.look();
    let found = only(&report, FindingId::LibraryShadowed);
    assert_eq!(found.path(), Some(&*old.nvjitlink()));
    assert_says(found, &["CUDA 12.0", "CUDA 12.9", "from LD_LIBRARY_PATH"]);
}

#[test]
fn a_linker_older_than_every_compiler() {
    let (Some(old), Some(new)) = (release("12.0"), release("12.9")) else { return };
    let mut stage = using(Stage::empty(), &new);
    stage.set("CUDA_DYN_NVJITLINK", old.nvjitlink());
    assert_eq!(only(&stage.look(), FindingId::LinkerTooOld).path(), Some(&*old.nvjitlink()));
}

#[test]
fn two_releases_with_one_version_of_ptx() {
    let Some(release) = release("12.6") else { return };
    for (runs, is_too_new) in [("-DVERSION=12050", false), ("-DVERSION=12040", true)] {
        let report = using(with_driver("555.42.02", &[runs]), &release).doctor().run();
        let says_so = report.findings().iter().any(|finding| finding.id() == FindingId::PtxTooNew);
        assert_eq!(says_so, is_too_new, "{report}");
    }
}

#[test]
fn a_ptxas_that_cannot_be_used_and_headers_that_are_missing() {
    let Some(release) = release("13.0") else { return };
    let mut stage = Stage::empty();
    stage.set("CUDA_DYN_ROOT", stage.path("cuda"));
    std::fs::create_dir_all(stage.path("cuda/lib")).unwrap();
    for name in ["libnvJitLink.so.13", "libnvrtc.so.13", "libnvrtc-builtins.so.13.0"] {
        std::fs::copy(release.file("", "lib").join(name), stage.file("cuda/lib", name)).unwrap();
    }
    let report = stage.look();
    assert_says(
        finding(&report, FindingId::HeadersMissing),
        &["cuda_fp16.h", "\"nvidia-cuda-runtime==13.0.*\""],
    );
    assert_says(&report, &["ptxas", "\"nvidia-cuda-nvcc==13.0.*\""]);

    let ptxas = stage.write("cuda/bin/ptxas", "cut short");
    assert_eq!(only(&stage.look(), FindingId::PtxasUnusable).path(), Some(&*ptxas));
    stage.link("cuda/bin", "ptxas", "/bin/false");
    assert_says(only(&stage.doctor().run(), FindingId::PtxasUnusable), &["does not run"]);
}

#[test]
fn nvrtc_without_its_builtins_has_a_cause_and_a_fix() {
    let Some(release) = release("13.0") else { return };
    let mut stage = Stage::empty();
    stage.set("CUDA_DYN_ROOT", stage.path("cuda"));
    std::fs::create_dir_all(stage.path("cuda/lib")).unwrap();
    for name in ["libnvJitLink.so.13", "libnvrtc.so.13"] {
        std::fs::copy(release.file("", "lib").join(name), stage.file("cuda/lib", name)).unwrap();
    }
    let words = ["libnvrtc-builtins.so.13.0", "\"nvidia-cuda-nvrtc==13.0.*\""];
    let linker = cuda_link::link::Linker::new(cuda_link::Arch::SM_90).worker(&tests::worker());
    let linker = linker.toolchain(&cuda_link::Toolchain::new(&stage.search()));
    let error = linker.input(tests::sample("scale.cu")).link().unwrap_err();
    assert_eq!(error.kind(), cuda_link::ErrorKind::MissingLibrary);
    assert_says(&error, &words);
    assert_says(only(&stage.doctor().run(), FindingId::BuiltinsMissing), &words);
}
