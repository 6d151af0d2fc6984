//! The checks that run NVIDIA's code.

use std::time::Duration;

use cuda_link::doctor::{Ability, FindingId, Outcome, Report};
use cuda_link::{Arch, Version, Worker};
use tests::{release, releases};

use crate::stage::*;

fn working(report: &Report) -> Vec<Ability> {
    let checks = report.checks.iter().filter(|check| check.outcome == Outcome::Works);
    checks.map(|check| check.ability).collect()
}

const WITHOUT_A_GPU: [Ability; 3] = [Ability::LinkPtx, Ability::LinkLtoIr, Ability::CompileNvvmIr];

fn host(flags: &[&str]) -> Option<Stage> {
    let mut stage = Stage::with_gpu();
    stage.set("CUDA_DYN_ROOT", release("13.0")?.root);
    stage.whole_driver(SYSTEM, HOST, flags);
    Some(stage)
}

#[test]
fn a_machine_with_no_gpu_is_told_what_each_release_can_still_do() {
    for release in releases() {
        let mut stage = Stage::empty();
        stage.set("CUDA_DYN_ROOT", &release.root);
        let report = stage.doctor().run();
        assert_eq!(
            (problems(&report), working(&report)),
            (vec![], WITHOUT_A_GPU.into()),
            "{report}"
        );
        assert_says(
            finding(&report, FindingId::NoGpu),
            &["link PTX, link LTO-IR, compile NVVM IR"],
        );
        assert_says(&check(&report, Ability::LinkPtx).detail, &[release.name]);
    }
}

#[test]
fn a_machine_with_nothing_starts_no_process() {
    let stage = Stage::empty();
    let report = stage.doctor().worker(&Worker::executable(stage.path("absent"))).run();
    assert_eq!(problems(&report), [], "{report}");
    assert!(report.checks.iter().all(|check| check.outcome == Outcome::NotTried));
    assert_says(finding(&report, FindingId::LibraryMissing), &["pip install"]);
}

#[test]
fn everything_works_on_a_healthy_host() {
    let Some(stage) = host(&[]) else { return };
    let report = stage.doctor().run();
    assert_eq!((problems(&report), working(&report).len()), (vec![], 7), "{report}");
    assert_eq!(report.driver_release, Some(Version::new(13, 0)));
    let gpu = &report.gpus[0];
    assert_eq!((gpu.name.as_deref(), gpu.arch), (Some("Stand-in GPU"), Some(Arch::SM_90)));
    assert!(report.to_string().lines().count() <= 45, "{report}");
}

#[test]
fn lto_ir_comes_from_nvrtc_where_there_is_no_libnvvm() {
    for name in ["12.0", "13.0"] {
        let Some(release) = release(name) else { return };
        let mut stage = Stage::empty();
        // A copy, because the rest of a chosen file's install is found too.
        let alone = stage.write("alone/libnvJitLink.so", "");
        std::fs::copy(release.nvjitlink(), &alone).unwrap();
        stage.set("CUDA_DYN_NVJITLINK", alone);
        let report = stage.doctor().run();
        let not_tried = check(&report, Ability::LinkLtoIr);
        assert_eq!(not_tried.outcome, Outcome::NotTried);
        assert_says(&not_tried.detail, &["no libNVVM or NVRTC"]);

        stage.set(
            "CUDA_DYN_NVRTC",
            release.file("cuda_nvrtc/lib/libnvrtc.so.12", "lib/libnvrtc.so.13"),
        );
        let report = stage.doctor().run();
        assert_eq!(check(&report, Ability::LinkLtoIr).outcome, Outcome::Works, "{report}");
        assert_says(&check(&report, Ability::LinkLtoIr).detail, &[name, "from NVRTC"]);
    }
}

#[test]
fn a_driver_that_crashes_is_a_finding_and_the_rest_is_still_tried() {
    let Some(stage) = host(&["-DON_INIT=abort()"]) else { return };
    let report = stage.doctor().run();
    assert_eq!(
        only(&report, FindingId::CheckCrashed).path(),
        Some(&*stage.file(SYSTEM, "libcuda.so.1"))
    );
    assert_eq!(working(&report), [&WITHOUT_A_GPU[..], &[Ability::Nvml]].concat());
}

#[test]
fn a_driver_that_hangs_is_a_finding() {
    let stage = Stage::with_gpu();
    let driver = stage.compat_driver(SYSTEM, HOST, &["-DON_INIT=for (;;) pause()"]);
    let report = stage.doctor().timeout(Duration::from_secs(1)).run();
    assert_eq!(only(&report, FindingId::CheckHung).path(), Some(&*driver));
    assert_eq!(check(&report, Ability::StartDriver).outcome, Outcome::Fails);
}

#[test]
fn a_kernel_with_the_wrong_result_is_a_failure() {
    let Some(stage) = host(&["-DRESULT=41"]) else { return };
    let report = stage.doctor().run();
    assert!(report.has_errors());
    for ability in [Ability::DriverPtxJit, Ability::RunCubin] {
        assert_eq!(check(&report, ability).outcome, Outcome::Fails);
        assert_says(&check(&report, ability).detail, &["stored 41"]);
    }
}

#[test]
fn the_drivers_cache_is_off_in_each_check() {
    let Some(stage) = host(&["-DON_INIT=if (!getenv(\"CUDA_CACHE_DISABLE\")) abort()"]) else {
        return;
    };
    assert_eq!(problems(&stage.doctor().run()), []);
}

#[test]
fn a_worker_that_does_not_start_is_not_blamed_on_cuda() {
    let stage = Stage::healthy();
    let report = stage.doctor().worker(&Worker::executable(stage.path("absent"))).run();
    assert_says(only(&report, FindingId::CheckNotRun), &[text(&stage.path("absent"))]);
    assert_eq!(check(&report, Ability::StartDriver).outcome, Outcome::NotTried);
}

#[test]
fn a_gpu_that_nvml_calls_lost_or_faulty_has_a_cause_and_a_fix() {
    let Some(stage) = host(&[]) else { return };
    for (flag, id, words) in [
        ("-DINIT=15", FindingId::GpuLost, ["is lost", "Xid"]),
        ("-DHANDLE=15", FindingId::GpuLost, ["index 0: the GPU is lost", "Xid"]),
        ("-DMEMORY=16", FindingId::GpuLost, ["index 0", "reset the GPU"]),
        ("-DHANDLE=8", FindingId::DriverRefused, ["lacks power", "cables"]),
    ] {
        stage.nvml(SYSTEM, HOST, &[flag]);
        assert_says(only(&stage.doctor().run(), id), &words);
    }
    // The driver says only that something unknown has happened.
    stage.driver(SYSTEM, HOST, &["-DINIT=999"]);
    stage.nvml(SYSTEM, HOST, &["-DHANDLE=15"]);
    only(&stage.doctor().run(), FindingId::GpuLost);
}
