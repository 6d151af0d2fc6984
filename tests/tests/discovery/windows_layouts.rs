//! Every way that CUDA gets installed on Windows. These run on any system.

use cuda_dyn::catalog::{
    CUDADEVRT, CUDART, DRIVER, LIBDEVICE, NVJITLINK, NVML, NVRTC, NVVM, PTXAS,
};
use cuda_dyn::{Component, FoundVia, Platform, Reason};

use crate::machine::{Machine, via};

const TOOLKIT_12: &[(Component, &str)] = &[
    (NVJITLINK, "bin/nvJitLink_120_0.dll"),
    (CUDART, "bin/cudart64_12.dll"),
    (NVVM, "nvvm/bin/nvvm64_40_0.dll"),
    (LIBDEVICE, "nvvm/libdevice/libdevice.10.bc"),
    (PTXAS, "bin/ptxas.exe"),
    (CUDADEVRT, "lib/x64/cudadevrt.lib"),
];

const TOOLKIT_13: &[(Component, &str)] = &[
    (NVJITLINK, "bin/x64/nvJitLink_130_0.dll"),
    (NVRTC, "bin/x64/nvrtc64_130_0.dll"),
    (NVVM, "nvvm/bin/x64/nvvm64_40_0.dll"),
    (PTXAS, "bin/ptxas.exe"),
];

fn windows() -> Machine {
    Machine::new(Platform::WINDOWS_X86_64)
}

#[test]
fn toolkits() {
    for (version, files) in [("v12.9", TOOLKIT_12), ("v13.0", TOOLKIT_13)] {
        let root = format!("Program Files/NVIDIA GPU Computing Toolkit/CUDA/{version}");
        windows().check_install(&FoundVia::DefaultRoot, &root, files);
        let mut machine = windows();
        machine.set("Cuda_Path", &["elsewhere"]);
        machine.check_install(&via("CUDA_PATH"), "elsewhere", files);
    }
}

#[test]
fn a_toolkit_that_is_only_on_the_path() {
    let mut machine = windows();
    let quoted = format!(";.;\"{}\"", machine.path("my tools/bin/x64").display());
    machine.set_text("Path", quoted);
    machine.check_install(&via("PATH"), "my tools", TOOLKIT_13);
}

#[test]
fn conda() {
    let mut machine = windows();
    machine.set("CONDA_PREFIX", &["env"]);
    machine.check_install(&via("CONDA_PREFIX"), "env/Library", TOOLKIT_12);
}

#[test]
fn wheels() {
    let wheels_12 = [
        (NVJITLINK, "nvjitlink/bin/nvJitLink_120_0.dll"),
        (NVVM, "cuda_nvcc/nvvm/bin/nvvm64_40_0.dll"),
        (PTXAS, "cuda_nvcc/bin/ptxas.exe"),
    ];
    let wheels_13 = [
        (NVJITLINK, "cu13/bin/x86_64/nvJitLink_130_0.dll"),
        (CUDART, "cu13/bin/x86_64/cudart64_13.dll"),
        (PTXAS, "cu13/bin/ptxas.exe"),
    ];
    for files in [wheels_12, wheels_13] {
        for (variable, folder, via) in [
            ("VIRTUAL_ENV", "Lib", via("VIRTUAL_ENV")),
            ("APPDATA", "Python/Python313", FoundVia::SitePackages),
            ("LOCALAPPDATA", "Programs/Python/Python313/Lib", FoundVia::SitePackages),
        ] {
            let mut machine = windows();
            machine.set(variable, &["base"]);
            machine.check_install(&via, &format!("base/{folder}/site-packages/nvidia"), &files);
        }
    }
}

#[test]
fn the_driver_and_nvml() {
    let machine = windows();
    let old = machine.add("Program Files/NVIDIA Corporation/NVSMI/nvml.dll");
    assert_eq!(machine.search().find(&NVML).unwrap().path(), old);
    let files = [(DRIVER, "nvcuda.dll"), (NVML, "nvml.dll")];
    machine.check_install(&FoundVia::SystemFolder, "Windows/System32", &files);
}

#[test]
fn an_arm64_library_in_the_old_folder_is_only_for_arm64() {
    for platform in [Platform::WINDOWS_X86_64, Platform::WINDOWS_AARCH64] {
        let mut machine = Machine::new(platform);
        machine.set("CUDA_PATH", &["cuda"]);
        let arm =
            machine.add_as("cuda/nvvm/bin/nvvm64_40_0.dll", Platform::WINDOWS_AARCH64, "13.4");
        match machine.search().find(&NVVM) {
            Ok(found) => assert_eq!((found.path(), platform), (&*arm, Platform::WINDOWS_AARCH64)),
            Err(error) => {
                assert_eq!(platform, Platform::WINDOWS_X86_64);
                let reason = Reason::WrongPlatform(Platform::WINDOWS_AARCH64);
                assert_eq!(error.skipped()[0].reason(), &reason);
            }
        }
    }
}

#[test]
fn the_newest_runtime_wins_though_an_old_one_has_a_higher_number() {
    let mut machine = windows();
    machine.set("PATH", &["app"]);
    machine.add("app/cudart64_110.dll");
    let newest = machine.add("app/cudart64_12.dll");
    assert_eq!(machine.search().find(&CUDART).unwrap().path(), newest);
}
