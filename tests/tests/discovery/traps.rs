//! Files of the right name that must be passed over.

use std::ffi::OsStr;
use std::fs;
use std::os::unix::ffi::OsStrExt;
use std::path::Path;

use cuda_dyn::catalog::{DRIVER, LIBDEVICE, NVJITLINK, NVML, PTXAS};
use cuda_dyn::{Component, ErrorKind, LibraryFile, Platform, Reason};
use proptest::prelude::*;

use crate::fake;
use crate::machine::{Machine, via};

/// Copies a stub out of its `stubs` folder, so that only its content gives it away.
fn check_stub_is_passed_over(stub: &Path, component: &Component, name: &str) {
    let platform = LibraryFile::inspect(stub).unwrap().platform();
    let mut machine = Machine::new(platform);
    let copy = machine.write(format!("first/{name}"), fs::read(stub).unwrap());
    let real = machine.add(format!("second/{name}"));
    machine.set("LD_LIBRARY_PATH", &["first", "second"]);
    let found = machine.search().find(component).unwrap();
    assert_eq!(found.path(), real);
    assert_eq!((found.skipped()[0].path(), found.skipped()[0].reason()), (&*copy, &Reason::Stub));
    assert!(!fs::read_to_string("/proc/self/maps").unwrap().contains(copy.to_str().unwrap()));
}

#[test]
fn conda_forges_real_stubs() {
    for major in ["12", "13"] {
        let stubs =
            tests::downloads().join("stubs").join(major).join("targets/x86_64-linux/lib/stubs");
        if !stubs.exists() {
            return tests::skip_unless_strict(
                "run `cargo xtask test`, which fetches conda-forge's stubs",
            );
        }
        check_stub_is_passed_over(&stubs.join("libcuda.so"), &DRIVER, "libcuda.so.1");
        check_stub_is_passed_over(&stubs.join("libnvidia-ml.so"), &NVML, "libnvidia-ml.so.1");
    }
}

/// No package that can be fetched has the toolkit's nvJitLink stub.
#[test]
fn a_stub_linker() {
    let machine = Machine::linux();
    let stub = machine.path("libnvJitLink.so");
    tests::build_library("stub-nvjitlink.c", &stub, &[]);
    check_stub_is_passed_over(&stub, &NVJITLINK, "libnvJitLink.so.12");
}

#[test]
fn anything_in_or_linked_into_a_stubs_folder() {
    let mut machine = Machine::linux();
    let stub = machine.add("cuda/lib64/stubs/libcuda.so");
    machine.link("links/libcuda.so.1", stub);
    for folder in ["cuda/lib64/stubs", "links"] {
        machine.set("LD_LIBRARY_PATH", &[folder]);
        let error = machine.search().find(&DRIVER).unwrap_err();
        assert_eq!(error.skipped()[0].reason(), &Reason::Stub);
    }
}

#[test]
fn each_unusable_file_is_passed_over_with_its_reason() {
    let mut machine = Machine::linux();
    let file = |folder: &str| format!("{folder}/libnvJitLink.so.13");
    let good = machine.add(file("good"));
    let whole = fake::library(Platform::LINUX_X86_64, "x", &["nvJitLinkCreate"]);
    machine.add_as(file("arm"), Platform::LINUX_AARCH64, "13.0");
    machine.add_as(file("dll"), Platform::WINDOWS_X86_64, "13.0");
    machine.write(file("cut"), &whole[..whole.len() - 1]);
    machine.write(file("empty"), "");
    machine.write(file("text"), "version https://git-lfs.github.com/spec/v1");
    machine.write(file("other"), fake::library(Platform::LINUX_X86_64, "x", &["inflate"]));
    machine.link(&file("dangling"), "gone");
    machine.link(&file("device"), "/dev/null");
    machine.write(file("folder") + "/inside", "");
    let no_library = Reason::WrongKind("a shared library");
    let expected = [
        ("arm", Reason::WrongPlatform(Platform::LINUX_AARCH64)),
        ("dll", Reason::WrongPlatform(Platform::WINDOWS_X86_64)),
        ("cut", Reason::Damaged),
        ("empty", no_library.clone()),
        ("text", no_library.clone()),
        ("other", Reason::OtherLibrary("nvJitLink")),
        ("dangling", Reason::Dangling("gone".into())),
        ("device", no_library.clone()),
        ("folder", no_library),
    ];
    let folders: Vec<_> = expected.iter().map(|(folder, _)| *folder).chain(["good"]).collect();
    machine.set("LD_LIBRARY_PATH", &folders);

    let found = machine.search().find(&NVJITLINK).unwrap();
    assert_eq!(found.path(), good);
    let skipped = found.skipped().iter().map(|file| (file.path().into(), file.reason().clone()));
    let expected = expected.map(|(folder, reason)| (machine.path(file(folder)), reason));
    assert_eq!(skipped.collect::<Vec<_>>(), expected);

    fs::remove_file(good).unwrap();
    let error = machine.search().find(&NVJITLINK).unwrap_err();
    assert_eq!((error.kind(), error.skipped()), (ErrorKind::NotInstalled, found.skipped()));
    assert!(
        error.to_string().contains("arm/libnvJitLink.so.13 (via LD_LIBRARY_PATH): it was built")
    );
}

#[test]
fn a_program_is_not_a_library() {
    let reason = LibraryFile::inspect(std::env::current_exe().unwrap()).unwrap_err();
    assert_eq!(reason, Reason::WrongKind("a shared library"));
}

#[test]
fn a_launcher_script_and_a_ptxas_on_the_path_are_not_the_installs_own() {
    let mut machine = Machine::linux();
    machine.set("CONDA_PREFIX", &["env"]);
    machine.set("PATH", &["other/bin"]);
    machine.add("other/bin/ptxas");
    machine.add("env/lib/libnvJitLink.so.13");
    machine.write("env/bin/ptxas", "#!/usr/bin/env python3\n");
    machine.write("env/nvvm/libdevice/libdevice.10.bc", "not bitcode");
    let linker = machine.search().find(&NVJITLINK).unwrap();
    let reason = |component| linker.beside(component).unwrap_err().skipped()[0].reason().clone();
    assert_eq!(reason(&PTXAS), Reason::WrongKind("a native program"));
    assert_eq!(reason(&LIBDEVICE), Reason::WrongKind("LLVM bitcode"));
}

#[test]
fn paths_with_spaces_other_scripts_and_invalid_utf8() {
    for name in ["with spaces".as_bytes(), "ライブラリ".as_bytes(), b"caf\xe9\xff"] {
        for (variable, folder) in [("CUDA_DYN_ROOT", ""), ("LD_LIBRARY_PATH", "lib")] {
            let mut machine = Machine::new(Platform::HOST);
            let root = machine.path(OsStr::from_bytes(name));
            let library = root.join("lib/libnvJitLink.so.13");
            tests::build_library("named.c", &library, &["-DNAME=nvJitLinkVersion"]);
            machine.set_text(variable, root.join(folder));
            let found = machine.search().find(&NVJITLINK).unwrap();
            assert_eq!((found.path(), found.found_via()), (library.as_path(), &via(variable)));
            assert!(found.load().unwrap().address(c"nvJitLinkVersion").is_some());
        }
    }
}

proptest! {
    #![proptest_config(ProptestConfig { failure_persistence: None, rng_seed: proptest::test_runner::RngSeed::Fixed(1), ..ProptestConfig::with_cases(2000) })]

    #[test]
    fn damaged_headers_are_read_or_refused_and_never_panic(
        is_windows: bool,
        damage in prop::collection::vec((any::<prop::sample::Index>(), any::<u8>()), 1..12),
    ) {
        let platform = if is_windows { Platform::WINDOWS_X86_64 } else { Platform::LINUX_X86_64 };
        let mut bytes = fake::library(platform, "name", &["first", "second"]);
        for (at, byte) in damage {
            *at.get_mut(&mut bytes) = byte;
        }
        let file = tempfile::NamedTempFile::new().unwrap();
        fs::write(&file, &bytes).unwrap();
        let outcome = LibraryFile::inspect(&file);
        prop_assert!(matches!(outcome, Ok(_) | Err(Reason::Damaged | Reason::WrongKind(_))));
    }
}
