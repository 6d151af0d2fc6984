//! Every way that CUDA gets installed on Linux.

use cuda_dyn::catalog::{
    CUDADEVRT, CUDART, DRIVER, LIBDEVICE, NVJITLINK, NVML, NVRTC, NVVM, PTXAS,
};
use cuda_dyn::{Component, ErrorKind, FoundVia, Platform, Version};

use crate::machine::{Machine, via};

const WHEELS_12: &[(Component, &str)] = &[
    (NVJITLINK, "nvidia/nvjitlink/lib/libnvJitLink.so.12"),
    (NVVM, "nvidia/cuda_nvcc/nvvm/lib64/libnvvm.so"),
    (LIBDEVICE, "nvidia/cuda_nvcc/nvvm/libdevice/libdevice.10.bc"),
    (PTXAS, "nvidia/cuda_nvcc/bin/ptxas"),
    (CUDART, "nvidia/cuda_runtime/lib/libcudart.so.12"),
    (CUDADEVRT, "nvidia/cuda_runtime/lib/libcudadevrt.a"),
    (NVRTC, "nvidia/cuda_nvrtc/lib/libnvrtc.so.12"),
];

const WHEELS_13: &[(Component, &str)] = &[
    (NVJITLINK, "nvidia/cu13/lib/libnvJitLink.so.13"),
    (NVVM, "nvidia/cu13/lib/libnvvm.so.4"),
    (LIBDEVICE, "nvidia/cu13/nvvm/libdevice/libdevice.10.bc"),
    (PTXAS, "nvidia/cu13/bin/ptxas"),
    (CUDADEVRT, "nvidia/cu13/lib/libcudadevrt.a"),
];

const TOOLKIT: &[(Component, &str)] = &[
    (NVJITLINK, "lib64/libnvJitLink.so.13"),
    (NVVM, "nvvm/lib64/libnvvm.so.4"),
    (LIBDEVICE, "nvvm/libdevice/libdevice.10.bc"),
    (PTXAS, "bin/ptxas"),
    (CUDADEVRT, "lib64/libcudadevrt.a"),
];

#[test]
fn wheels_in_a_virtual_environment() {
    for (python, wheels) in [("python3.9", WHEELS_12), ("python3.14t", WHEELS_13)] {
        let mut machine = Machine::linux();
        machine.set("VIRTUAL_ENV", &["venv"]);
        let site_packages = format!("venv/lib/{python}/site-packages");
        machine.check_install(&via("VIRTUAL_ENV"), &site_packages, wheels);
    }
}

#[test]
fn wheels_of_the_user_and_the_system() {
    for folder in [
        "home/.local/lib/python3.12/site-packages",
        "usr/local/lib/python3.12/dist-packages",
        "usr/lib/python3/dist-packages",
        "usr/lib64/python3.12/site-packages",
    ] {
        let mut machine = Machine::linux();
        machine.set("HOME", &["home"]);
        machine.check_install(&FoundVia::SitePackages, folder, WHEELS_13);
    }
}

#[test]
fn wheels_of_two_majors_in_one_environment_are_not_mixed() {
    let mut machine = Machine::linux();
    machine.set("CUDA_DYN_ROOT", &[""]);
    machine.add("nvidia/cuda_nvcc/bin/ptxas");
    machine.add("nvidia/nvjitlink/lib/libnvJitLink.so.12");
    let newer = machine.add("nvidia/cu13/lib/libnvJitLink.so.13");
    let found = machine.search().find(&NVJITLINK).unwrap();
    assert_eq!(found.path(), newer);
    assert_eq!(found.beside(&PTXAS).unwrap_err().kind(), ErrorKind::NotInstalled);
}

#[test]
fn conda_with_only_versioned_names() {
    let mut machine = Machine::linux();
    machine.set("CONDA_PREFIX", &["env"]);
    let files = [
        (NVJITLINK, "targets/x86_64-linux/lib/libnvJitLink.so.13.0.88"),
        (CUDART, "lib/libcudart.so.13.0.96"),
        (NVVM, "nvvm/lib64/libnvvm.so.4.0.0"),
        (LIBDEVICE, "nvvm/libdevice/libdevice.10.bc"),
        (PTXAS, "bin/ptxas"),
    ];
    machine.check_install(&via("CONDA_PREFIX"), "env", &files);
    machine.write("env/conda-meta/cuda-version-13.2-he2cc418_3.json", "{}");
    let release = |component| machine.search().find(component).unwrap().release();
    assert_eq!(release(&LIBDEVICE), Some(Version::new(13, 2)));
    assert_eq!(release(&CUDART), Some(Version::new(13, 0).with_patch(96)));
}

#[test]
fn old_conda_and_wheels_inside_conda() {
    let old = [(NVVM, "lib/libnvvm.so.4"), (LIBDEVICE, "lib/libdevice.10.bc")];
    for (root, files) in [("env", &old[..]), ("env/lib/python3.12/site-packages", WHEELS_12)] {
        let mut machine = Machine::linux();
        machine.set("CONDA_PREFIX", &["env"]);
        machine.check_install(&via("CONDA_PREFIX"), root, files);
    }
}

#[test]
fn toolkits_at_default_roots() {
    let sdk = "opt/nvidia/hpc_sdk/Linux_x86_64/25.9/cuda/13.0";
    for root in ["usr/local/cuda", "usr/local/cuda-13.0", "opt/cuda", sdk] {
        Machine::linux().check_install(&FoundVia::DefaultRoot, root, TOOLKIT);
    }
    let sdk = "opt/nvidia/hpc_sdk/Linux_aarch64/25.9/cuda/13.0";
    Machine::new(Platform::LINUX_AARCH64).check_install(&FoundVia::DefaultRoot, sdk, TOOLKIT);
}

#[test]
fn the_default_toolkit_comes_first_and_then_the_newest() {
    let machine = Machine::linux();
    let roots = ["cuda", "cuda-13.10", "cuda-13.9", "cuda-12.9"];
    let files = roots.map(|root| machine.add(format!("usr/local/{root}/lib64/libcudart.so")));
    let all = machine.search().find_all(&CUDART);
    assert_eq!(all.iter().map(|found| found.path()).collect::<Vec<_>>(), files);
}

#[test]
fn each_library_folder_of_a_toolkit() {
    for (platform, folder) in [
        (Platform::LINUX_X86_64, "lib"),
        (Platform::LINUX_X86_64, "targets/x86_64-linux/lib"),
        (Platform::LINUX_AARCH64, "targets/sbsa-linux/lib"),
        (Platform::LINUX_AARCH64, "targets/aarch64-linux/lib"),
    ] {
        let mut machine = Machine::new(platform);
        machine.set("CUDA_HOME", &["cuda"]);
        let library = format!("{folder}/libnvJitLink.so.13");
        machine.check_install(
            &via("CUDA_HOME"),
            "cuda",
            &[(NVJITLINK, &library), (PTXAS, "bin/ptxas")],
        );
    }
}

#[test]
fn a_toolkit_tells_its_release() {
    let machine = Machine::linux();
    machine.add("opt/cuda/nvvm/libdevice/libdevice.10.bc");
    assert_eq!(machine.search().find(&LIBDEVICE).unwrap().release(), None);
    machine.write(
        "opt/cuda/version.json",
        r#"{"cuda" : {"name" : "CUDA SDK", "version" : "12.9.1"}}"#,
    );
    assert_eq!(machine.search().find(&LIBDEVICE).unwrap().release(), Some(Version::new(12, 9)));
}

#[test]
fn a_toolkit_that_is_only_on_the_loaders_path() {
    let mut machine = Machine::linux();
    machine.set("LD_LIBRARY_PATH", &["modules/cuda/lib64"]);
    machine.check_install(&via("LD_LIBRARY_PATH"), "modules/cuda", TOOLKIT);
}

#[test]
fn debian() {
    let machine = Machine::linux();
    let linker = machine.add("usr/lib/x86_64-linux-gnu/libnvJitLink.so.12");
    let found = machine.search().find(&NVJITLINK).unwrap();
    assert_eq!((found.path(), found.found_via()), (linker.as_path(), &FoundVia::SystemFolder));
    for (component, file) in [
        (LIBDEVICE, "usr/lib/cuda/nvvm/libdevice/libdevice.10.bc"),
        (PTXAS, "usr/bin/ptxas"),
        (DRIVER, "usr/lib/x86_64-linux-gnu/nvidia/current/libcuda.so.1"),
    ] {
        let path = machine.add(file);
        assert_eq!(machine.search().find(&component).unwrap().path(), path);
        assert_eq!(found.beside(&component).unwrap().path(), path);
    }
}

#[test]
fn drivers_of_nixos_and_containers() {
    for folder in ["run/opengl-driver/lib", "usr/local/nvidia/lib64"] {
        let files = [(DRIVER, "libcuda.so.1"), (NVML, "libnvidia-ml.so.1")];
        Machine::linux().check_install(&FoundVia::DefaultRoot, folder, &files);
    }
}

#[test]
fn wsl_driver_beats_a_native_package_that_shadows_it() {
    let machine = Machine::linux();
    let native = machine.add("usr/lib/x86_64-linux-gnu/libcuda.so.1");
    machine.add("usr/lib/wsl/lib/libcuda.so.1.1");
    let wsl = machine.link("usr/lib/wsl/lib/libcuda.so.1", "libcuda.so.1.1");
    let found = machine.search().find(&DRIVER).unwrap();
    assert_eq!(found.path(), wsl);
    assert_eq!(found.file().unwrap().driver_version(), None);
    // The fake's soname is the name that it was written under.
    std::fs::rename(machine.add("libcuda.so.1"), &wsl).unwrap();
    assert_eq!(machine.search().find(&DRIVER).unwrap().shadowed_by().unwrap().path(), native);
}

#[test]
fn jetson_has_a_driver_and_no_nvml() {
    let machine = Machine::new(Platform::LINUX_AARCH64);
    let driver = machine.add("usr/lib/aarch64-linux-gnu/tegra/libcuda.so.1");
    assert_eq!(machine.search().find(&DRIVER).unwrap().path(), driver);
    assert_eq!(machine.search().find(&NVML).unwrap_err().kind(), ErrorKind::NotInstalled);
}

#[test]
fn another_crates_library_gets_the_same_search() {
    // SAFETY: nothing is loaded.
    const CUBLAS: Component = unsafe { Component::library("cublas", &["libcublas.so.*"], &[]) }
        .with_wheel("nvidia-cublas", "cublas");
    let mut machine = Machine::linux();
    let error = machine.search().find(&CUBLAS).unwrap_err().to_string();
    assert!(error.contains("pip install nvidia-cublas-cu12") && error.contains("CUDA_DYN_CUBLAS"));

    let sdk = "opt/nvidia/hpc_sdk/Linux_x86_64/25.9/math_libs/13.0";
    machine.check_install(&FoundVia::DefaultRoot, sdk, &[(CUBLAS, "lib64/libcublas.so.13")]);
    machine.set("CUDA_DYN_ROOT", &["wheels"]);
    let files = [(CUBLAS, "nvidia/cublas/lib/libcublas.so.12"), WHEELS_12[0]];
    machine.check_install(&via("CUDA_DYN_ROOT"), "wheels", &files);
}
