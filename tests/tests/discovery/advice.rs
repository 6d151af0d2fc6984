//! The line that installs what is lacking.

use cuda_dyn::catalog::{CCCL, CRT_HEADERS, CUDART, HEADERS, NVJITLINK, NVVM, TILEIRAS};
use cuda_dyn::{Component, Version};

use crate::machine::Machine;

fn with(wheels: &[&str], driver: Option<&str>) -> Machine {
    let mut machine = Machine::linux();
    machine.write("venv/lib/python3.12/site-packages/README", "");
    for wheel in wheels {
        machine.write(
            format!("venv/lib/python3.12/site-packages/nvidia_{wheel}.dist-info/RECORD"),
            "",
        );
    }
    machine.set("VIRTUAL_ENV", &["venv"]);
    if let Some(version) = driver {
        machine.link("usr/lib/libcuda.so.1", machine.add(format!("usr/lib/libcuda.so.{version}")));
    }
    machine
}

/// What follows `pip install`, in short.
fn pins(machine: &Machine, component: &Component) -> String {
    let fix = machine.search().find(component).unwrap_err().fix().unwrap().to_owned();
    let command = fix.split('`').nth(1).unwrap().strip_prefix("pip install ").unwrap();
    command.replace("nvidia-", "").replace("cuda-", "").replace(".*", "").replace('"', "")
}

const PYTORCH: [&str; 3] = ["nvjitlink-13.0.39", "cuda_nvrtc-13.0.48", "cuda_runtime-13.0.48"];

#[test]
fn it_fits_the_installed_wheels_and_leaves_them_alone() {
    let expected = "cccl==13.0 crt==13.0 nvcc==13.0 nvfatbin==13.0 nvvm==13.0";
    assert_eq!(pins(&with(&PYTORCH, None), &NVVM), expected);
    assert_eq!(pins(&with(&PYTORCH, Some("595.45.04")), &NVVM), expected);
    let older_compiler =
        ["nvjitlink_cu12-12.9.86", "cuda_nvrtc_cu12-12.1.105", "cuda_runtime_cu12-12.1.105"];
    assert_eq!(
        pins(&with(&older_compiler, None), &NVVM),
        "cccl-cu12==12.9 nvcc-cu12==12.9 nvfatbin-cu12==12.9"
    );
}

#[test]
fn it_takes_back_what_is_newer_than_the_linker() {
    let unpinned = ["nvvm-13.5.79", "cuda_nvcc-13.5.37", "cuda_crt-13.5.79", "nvfatbin-13.5.76"];
    let machine = with(&[&PYTORCH[..], &unpinned].concat(), None);
    assert_eq!(pins(&machine, &NVVM), "cccl==13.0 crt==13.0 nvcc==13.0 nvvm==13.0");
}

#[test]
fn it_fits_the_driver() {
    let expected = "cccl-cu12==12.6 nvcc-cu12==12.2 nvrtc-cu12==12.2 runtime-cu12==12.2 nvfatbin-cu12==12.4 nvjitlink-cu12==12.2";
    assert_eq!(pins(&with(&[], Some("535.104.05")), &NVJITLINK), expected);
    assert_eq!(pins(&with(&PYTORCH, Some("535.104.05")), &NVJITLINK), expected);
    assert_eq!(pins(&with(&[], Some("590.44.01")), &CUDART), "runtime==13.1");
    assert_eq!(pins(&with(&[], None), &CUDART), "runtime==13.0");
}

#[test]
fn wheels_with_numbers_of_their_own() {
    let machine = with(&["nvjitlink-13.5.79"], None);
    assert!(pins(&machine, &CCCL).starts_with("cccl==13 crt==13.5"));
    assert!(pins(&machine, &TILEIRAS).contains("tileiras==13.5 nvfatbin==13.5"));
    let apart = with(&PYTORCH, None).search().how_to_install(&TILEIRAS, Some(Version::new(13, 2)));
    assert!(apart.contains("--target tile ") && apart.contains("tileiras==13.2.*"), "{apart}");
    assert!(apart.contains("\"nvidia-nvvm==13.2.*\"") && apart.contains("CUDA_DYN_TILEIRAS"));
}

#[test]
fn headers_for_an_older_compiler_leave_the_linker_alone() {
    let machine = with(&["nvjitlink_cu12-12.9.86", "cuda_nvrtc_cu12-12.1.105"], None);
    let advice = |part| machine.search().how_to_install(part, Some(Version::new(12, 1)));
    for part in [&HEADERS, &CRT_HEADERS] {
        assert!(advice(part).contains("nvcc-cu12==12.9") && !advice(part).contains("nvjitlink"));
    }
    assert!(advice(&HEADERS).contains("runtime-cu12==12.1"));
}

#[test]
fn where_a_plain_pip_install_would_do_nothing() {
    assert!(pins(&with(&PYTORCH, None), &NVJITLINK).starts_with("--force-reinstall --no-deps "));

    let mut machine = with(&[], None);
    machine.add_release("conda/lib/libnvJitLink.so.12", "12.4");
    machine.set("CUDA_DYN_ROOT", &["conda"]);
    assert!(pins(&machine, &NVVM).starts_with("--target cuda cccl-cu12==12.6 nvcc-cu12==12.4"));
    machine.write("conda/conda-meta/cuda-version-12.4-h3060b56_3.json", "");
    let advice = machine.search().how_to_install(&NVVM, None);
    assert!(
        advice.contains("conda install -c conda-forge cuda-version=12.4 cuda-nvcc-impl"),
        "{advice}"
    );
}

#[test]
fn the_conda_line_pins_each_package_to_one_release() {
    let mut machine = with(&[], None);
    machine.add_release("conda/lib/libnvJitLink.so.12", "12.9");
    machine.write("conda/conda-meta/cuda-version-12.6-h7480c83_3.json", "");
    machine.set("CUDA_DYN_ROOT", &["conda"]);
    for (minor, pinned) in [(None, "12.6"), (Some(9), "12.6"), (Some(8), "12.8")] {
        let advice =
            machine.search().how_to_install(&NVVM, minor.map(|minor| Version::new(12, minor)));
        let pins = "cuda-version= cuda-nvcc-impl= cuda-nvrtc= libnvjitlink= libnvfatbin=`";
        assert!(advice.ends_with(&pins.replace('=', &format!("={pinned}"))), "{advice}");
    }
}
