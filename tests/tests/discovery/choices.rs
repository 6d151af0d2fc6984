//! Explicit choices, right and wrong.

use cuda_dyn::catalog::{self, CUDART, LIBDEVICE, NVJITLINK, NVVM, PTXAS};
use cuda_dyn::{ErrorKind, FoundVia};

use crate::machine::{Machine, via};

/// With a good toolkit that a wrong choice must not fall back to.
fn machine() -> Machine {
    let machine = Machine::linux();
    machine.add("opt/cuda/lib64/libnvJitLink.so.13");
    machine.add("opt/cuda/bin/ptxas");
    machine
}

#[test]
fn a_wrong_file_is_an_error_that_names_the_variable_and_the_path() {
    for component in catalog::ALL {
        for file in ["absent", "junk", "opt"] {
            let mut machine = machine();
            machine.write("junk", "not what it should be");
            machine.set(&component.variable(), &[file]);
            let error = machine.search().find(component).unwrap_err();
            let path = machine.path(file);
            assert_eq!((error.kind(), error.path()), (ErrorKind::WrongChoice, Some(&*path)));
            assert!(error.message().contains(&component.variable()), "{error}");
            assert!(error.message().contains(path.to_str().unwrap()), "{error}");
        }
    }
}

#[test]
fn a_wrong_root_is_told_from_one_that_lacks_the_component() {
    let mut machine = machine();
    machine.write("empty/readme", "");
    machine.add("partial/lib64/libcudart.so.13");
    machine.add("damaged/lib64/libcudart.so.13");
    machine.write("damaged/lib64/libnvJitLink.so.13", "\x7fELF");
    for (root, kind) in [
        ("absent", ErrorKind::WrongChoice),
        ("empty", ErrorKind::WrongChoice),
        ("damaged", ErrorKind::WrongChoice),
        ("partial", ErrorKind::NotInChosenRoot),
    ] {
        machine.set("CUDA_DYN_ROOT", &[root]);
        let error = machine.search().find(&NVJITLINK).unwrap_err();
        assert_eq!(error.kind(), kind, "{error}");
        let named = format!("CUDA_DYN_ROOT names {}", machine.path(root).display());
        assert!(error.message().starts_with(&named), "{error}");
    }
}

#[test]
fn a_root_may_be_any_folder_above_the_wheels() {
    let mut machine = machine();
    let packages = "venv/lib/python3.12/site-packages";
    let library = machine.add(format!("{packages}/nvidia/cu13/lib/libcudart.so.13"));
    let below =
        ["", "/nvidia", "/nvidia/cu13", "/nvidia/cu13/lib"].map(|at| format!("{packages}{at}"));
    for root in below.iter().map(String::as_str).chain(["venv"]) {
        machine.set("CUDA_DYN_ROOT", &[root]);
        assert_eq!(machine.search().find(&CUDART).unwrap().path(), library);
    }
}

#[test]
fn the_program_beats_the_variables_and_a_file_beats_a_root() {
    let mut machine = machine();
    let [a, b, c, d] =
        ["a", "b", "c", "d"].map(|at| machine.add(format!("{at}/lib/libcudart.so.13")));
    machine.set("CUDA_DYN_ROOT", &["a"]);
    assert_eq!(machine.search().find(&CUDART).unwrap().path(), a);
    machine.set("CUDA_DYN_CUDART", &["b/lib/libcudart.so.13"]);
    assert_eq!(machine.search().find(&CUDART).unwrap().path(), b);
    // SAFETY: nothing is loaded.
    let search = unsafe { machine.search().root(machine.path("c")) };
    assert_eq!(search.find(&CUDART).unwrap().path(), c);
    // SAFETY: nothing is loaded.
    let found = unsafe { search.file(&CUDART, &d) }.find(&CUDART).unwrap();
    assert_eq!((found.path(), found.found_via()), (d.as_path(), &FoundVia::Caller));
}

#[test]
fn a_chosen_library_brings_its_own_install() {
    let mut machine = machine();
    machine.add_release("w/nvidia/nvjitlink/lib/libnvJitLink.so.12", "12.9");
    machine.set("CUDA_DYN_NVJITLINK", &["w/nvidia/nvjitlink/lib/libnvJitLink.so.12"]);
    let beside =
        |machine: &Machine, other| machine.search().find(&NVJITLINK).unwrap().beside(other);
    let error = beside(&machine, &PTXAS).unwrap_err();
    assert_eq!(error.kind(), ErrorKind::NotInstalled);
    assert!(error.fix().unwrap().contains("nvidia-cuda-nvcc-cu12"), "{error}");

    let ptxas = machine.add("w/nvidia/cuda_nvcc/bin/ptxas");
    assert_eq!(beside(&machine, &PTXAS).unwrap().path(), ptxas);
    machine.add("w/nvidia/cuda_nvcc/nvvm/libdevice/libdevice.10.bc");
    machine.add("mine/libdevice.10.bc");
    machine.set("CUDA_DYN_LIBDEVICE", &["mine/libdevice.10.bc"]);
    assert_eq!(beside(&machine, &LIBDEVICE).unwrap().found_via(), &via("CUDA_DYN_LIBDEVICE"));
    machine.set("CUDA_DYN_NVVM", &["absent"]);
    assert_eq!(beside(&machine, &NVVM).unwrap_err().kind(), ErrorKind::WrongChoice);
}

#[test]
fn safe_code_cannot_steer_a_search_out_of_the_install() {
    let mut machine = Machine::linux();
    machine.set("CUDA_DYN_ROOT", &["wheels"]);
    machine.add("wheels/nvidia/nvjitlink/lib/libnvJitLink.so.12");
    machine.add("outside/lib/libcudart.so.12");
    let steered = CUDART.with_wheel("nvidia-cuda-runtime", "../../outside");
    assert_eq!(machine.search().find(&steered).unwrap_err().kind(), ErrorKind::NotInChosenRoot);
}

#[test]
#[cfg(target_os = "linux")]
fn a_root_that_is_denied_is_not_called_empty() {
    use std::os::unix::fs::PermissionsExt;
    for denied in ["site", "site/nvidia"] {
        let mut machine = machine();
        machine.add("site/nvidia/cu13/bin/ptxas");
        machine.set("CUDA_DYN_ROOT", &["site"]);
        let allow = |path, mode| {
            std::fs::set_permissions(machine.path(path), PermissionsExt::from_mode(mode)).unwrap()
        };
        allow("", 0o755);
        allow(denied, 0);
        let error = tests::as_nobody(|| machine.search().find(&PTXAS)).unwrap_err().to_string();
        allow(denied, 0o755);
        let cause = format!("may not read {}", machine.path(denied).display());
        assert!(error.contains(&cause) && error.contains("chmod"), "{error}");
    }
}
