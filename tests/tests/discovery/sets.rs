//! Needs, lists of installs, and components that work together.

use std::path::PathBuf;

use cuda_dyn::catalog::{LIBDEVICE, NVJITLINK, NVVM};
use cuda_dyn::{ErrorKind, Found, Need, Reason, Version};

use crate::machine::{Machine, via};

/// Its installs are searched in the order `a`, `b`, `c`.
fn machine() -> Machine {
    let mut machine = Machine::linux();
    for (variable, root) in [("CUDA_PATH", "a"), ("CUDA_HOME", "b"), ("CUDA_ROOT", "c")] {
        machine.set(variable, &[root]);
    }
    machine
}

fn add_linker(machine: &Machine, root: &str, release: &str) -> PathBuf {
    machine.add_release(&format!("{root}/lib64/libnvJitLink.so"), release)
}

fn add_compiler(machine: &Machine, root: &str, release: &str) -> [PathBuf; 2] {
    ["lib64/libnvvm.so", "libdevice/libdevice.10.bc"]
        .map(|file| machine.add_release(&format!("{root}/nvvm/{file}"), release))
}

fn set(machine: &Machine) -> Result<[Found; 3], cuda_dyn::Error> {
    machine.search().find_set([&NVJITLINK, &NVVM, &LIBDEVICE])
}

fn paths(machine: &Machine) -> [PathBuf; 3] {
    set(machine).unwrap().map(|found| found.path().into())
}

#[test]
fn needs_pass_over_copies_and_say_why() {
    let mut machine = machine();
    let [old, new] = [("a", "12.1"), ("b", "13.10")].map(|(at, v)| add_linker(&machine, at, v));
    let find =
        |machine: &Machine, need| machine.search().require(&NVJITLINK, need).find(&NVJITLINK);
    let lowest = Need::AtLeast(Version::new(13, 9));
    let patch = Need::AtLeast(Version::new(13, 10).with_patch(7));
    for need in [Need::Major(13), lowest, patch, Need::Symbol("__nvJitLinkCreate_13_10")] {
        let found = find(&machine, need).unwrap();
        assert_eq!((found.path(), found.skipped()[0].path()), (&*new, &*old));
        assert!(matches!(found.skipped()[0].reason(), Reason::Unmet(unmet, _) if *unmet == need));
    }
    let error = find(&machine, Need::AtLeast(Version::new(13, 10).with_patch(8))).unwrap_err();
    assert!(error.message().contains("its release is 12.1, and 13.10.8 or later"), "{error}");

    machine.set_text("CUDA_DYN_NVJITLINK", old);
    assert_eq!(find(&machine, lowest).unwrap_err().kind(), ErrorKind::WrongChoice);
}

#[test]
fn one_whole_install_beats_an_earlier_part() {
    let machine = machine();
    let lonely = add_linker(&machine, "a", "13.1");
    let linker = add_linker(&machine, "b", "12.9");
    let [compiler, libdevice] = add_compiler(&machine, "b", "12.9");
    assert_eq!(paths(&machine), [linker, compiler, libdevice]);
    assert_eq!(set(&machine).unwrap()[0].skipped()[0].path(), lonely);
}

#[test]
fn a_mixed_set_keeps_libdevice_with_its_compiler_and_the_linker_no_older() {
    let machine = machine();
    let linker = add_linker(&machine, "a", "12.6");
    add_compiler(&machine, "b", "12.8");
    let error = set(&machine).unwrap_err();
    assert_eq!(error.kind(), ErrorKind::Incompatible);
    assert!(error.message().contains("(12.6) would be older than the compiler (12.8)"), "{error}");

    let [compiler, libdevice] = add_compiler(&machine, "c", "12.4");
    assert_eq!(paths(&machine), [linker, compiler, libdevice]);
}

#[test]
fn an_install_whose_linker_is_older_than_its_compiler_borrows_a_newer_one() {
    let machine = machine();
    add_linker(&machine, "a", "12.4");
    let [compiler, libdevice] = add_compiler(&machine, "a", "12.9");
    let linker = add_linker(&machine, "b", "12.9");
    assert_eq!(paths(&machine), [linker, compiler, libdevice]);
}

#[test]
fn a_set_names_the_component_that_is_missing() {
    let machine = machine();
    assert!(set(&machine).unwrap_err().message().contains("nvjitlink"));
    add_linker(&machine, "a", "13.0");
    let error = set(&machine).unwrap_err();
    assert!(error.kind() == ErrorKind::NotInstalled && error.message().contains("nvvm"), "{error}");
}

#[test]
fn a_major_that_the_driver_runs_is_preferred() {
    let mut machine = machine();
    let [new, old] = [("a", "13.0"), ("b", "12.9")].map(|(root, release)| {
        add_compiler(&machine, root, release);
        add_linker(&machine, root, release)
    });
    assert_eq!(paths(&machine)[0], new);
    for (driver, expected) in [("580.82.09", &new), ("470.256.02", &new), ("575.57.08", &old)] {
        let file = machine.add(format!("libcuda.so.{driver}"));
        machine.set_text("CUDA_DYN_DRIVER", file);
        assert_eq!(&paths(&machine)[0], expected, "{driver}");
        assert_eq!(machine.search().find_set([&NVJITLINK]).unwrap()[0].path(), expected);
    }
    let skipped = set(&machine).unwrap()[0].skipped()[0].to_string();
    assert!(skipped.ends_with("driver 575 can't run code from CUDA 13"), "{skipped}");

    machine.set_text("CUDA_DYN_NVJITLINK", &new);
    assert_eq!(paths(&machine)[0], new);
}

#[test]
fn every_install_is_listed_once() {
    let mut machine = machine();
    machine.set("CUDA_TOOLKIT_PATH", &["a"]);
    machine.set("CUDA_DYN_ROOT", &["b"]);
    add_linker(&machine, "a", "12.4");
    add_linker(&machine, "b", "13.1");
    let [compiler, _] = add_compiler(&machine, "b", "13.1");
    let installs = machine.search().installs();
    let summary = installs.iter().map(|install| {
        let release = install.release().unwrap().to_string();
        (install.root().into(), install.found_via().clone(), release, install.components().len())
    });
    let expected = [
        (machine.path("b"), via("CUDA_DYN_ROOT"), "13.1".into(), 3),
        (machine.path("a"), via("CUDA_PATH"), "12.4".into(), 1),
    ];
    assert_eq!(summary.collect::<Vec<_>>(), expected);
    assert_eq!(installs[0].get(&NVVM).unwrap().path(), compiler);
}

#[test]
fn the_kernel_module_tells_the_version_of_a_driver_whose_name_does_not() {
    let machine = machine();
    add_linker(&machine, "a", "13.0");
    let old = add_linker(&machine, "b", "12.9");
    machine.add("usr/lib64/libcuda.so.1");
    let banner = "NVRM version: NVIDIA UNIX x86_64 Kernel Module  570.133.20  Sun Apr 13 2025\n";
    machine.write("proc/driver/nvidia/version", banner);
    assert_eq!(machine.search().find_set([&NVJITLINK]).unwrap()[0].path(), old);
}

#[test]
fn a_chosen_root_stands_beside_a_chosen_file() {
    let mut machine = machine();
    let linker = add_linker(&machine, "a", "13.0");
    add_compiler(&machine, "a", "13.0");
    let [compiler, libdevice] = add_compiler(&machine, "b", "12.9");
    machine.set_text("CUDA_DYN_NVJITLINK", &linker);
    machine.set("CUDA_DYN_ROOT", &["b"]);
    assert_eq!(paths(&machine), [linker, compiler, libdevice]);
}
