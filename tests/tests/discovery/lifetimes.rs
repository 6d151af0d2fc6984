//! Libraries really leave the process, and only when they should.
//!
//! Each test has a process to itself, because what is loaded is the same for all its threads.

use std::path::Path;

use cuda_dyn::catalog::{CUDART, NVJITLINK, NVRTC, NVVM};
use cuda_dyn::{ErrorKind, FoundVia, Library, Search};
use tests::{Release, in_own_process};

use crate::real_wheels::{TWO_MAJORS, search};

/// Asks the system, not the code under test.
pub(crate) fn is_loaded(path: &Path) -> bool {
    #[cfg(windows)]
    return libloading::os::windows::Library::open_already_loaded(path).is_ok();
    #[cfg(not(windows))]
    return std::fs::read_to_string("/proc/self/maps")
        .unwrap()
        .contains(path.canonicalize().unwrap().to_str().unwrap());
}

/// A release, if it was fetched and this is the test's own process.
fn alone_with(name: &'static str) -> Option<Release> {
    tests::release(name).filter(|_| in_own_process(|_| ()))
}

#[test]
fn a_library_leaves_with_its_last_owner_and_comes_back() {
    if !in_own_process(|_| ()) {
        return;
    }
    for release in TWO_MAJORS.into_iter().filter_map(tests::release) {
        for component in [NVJITLINK, NVVM, CUDART] {
            let found = search(&release).find(&component).unwrap();
            assert!(found.release().is_some() && !is_loaded(found.path()), "looking loads nothing");
            for _ in 0..2 {
                let library = found.load().unwrap();
                let clone = library.clone();
                drop(library);
                assert!(is_loaded(found.path()));
                std::thread::spawn(move || drop(clone)).join().unwrap();
                assert!(!is_loaded(found.path()), "{found:?}");
            }
        }
    }
}

#[test]
fn a_copy_that_someone_else_loaded_is_used_and_left_loaded() {
    let Some(release) = alone_with("12.9") else { return };
    let path = search(&release).find(&NVVM).unwrap().path().to_owned();
    // SAFETY: this is NVIDIA's library.
    let theirs = unsafe { libloading::Library::new(&path) }.unwrap();
    let found = Search::new().find(&NVVM).unwrap();
    assert_eq!((found.path(), found.found_via()), (path.as_path(), &FoundVia::AlreadyLoaded));
    drop(found.load().unwrap());
    assert!(is_loaded(&path));

    let ours = found.load().unwrap();
    drop(theirs);
    assert!(is_loaded(&path));
    drop(ours);
    assert!(!is_loaded(&path));
}

#[test]
fn two_releases_with_one_name_work_side_by_side() {
    cuda_dyn::table! {
        struct Nvvm;
        fn nvvmIRVersion(major: *mut i32, minor: *mut i32, debug: *mut i32, debug_minor: *mut i32) -> i32;
    }
    let (Some(old), Some(new)) = (tests::release("12.9"), alone_with("13.0")) else { return };
    let found = [old, new].map(|release| search(&release).find(&NVVM).unwrap());
    let [old, new] = found.each_ref().map(|found| found.load().unwrap());
    assert_ne!(old.address(c"nvvmIRVersion"), new.address(c"nvvmIRVersion"));
    drop(old);
    assert_eq!(found.each_ref().map(|found| is_loaded(found.path())), [false, true]);
    let [mut major, mut minor, mut debug, mut debug_minor] = [0; 4];
    // SAFETY: this is libNVVM, and the function writes four numbers.
    let result = unsafe {
        Nvvm::new(new).nvvmIRVersion().unwrap().call(
            &mut major,
            &mut minor,
            &mut debug,
            &mut debug_minor,
        )
    };
    assert_eq!((result, major), (0, 2));
}

#[test]
fn shared_and_kept_libraries_stay() {
    let Some(release) = tests::release("13.0") else { return };
    if in_own_process(|command| _ = command.env("CUDA_DYN_ROOT", &release.root)) {
        let shared = Library::shared(&CUDART).unwrap().path().to_owned();
        assert!(is_loaded(&shared));
        let found = Search::new().find(&NVVM).unwrap();
        found.load().unwrap().keep_loaded();
        assert!(is_loaded(found.path()));
    }
}

#[test]
fn a_sibling_comes_and_goes_with_its_library() {
    let Some(release) = alone_with("13.0") else { return };
    let found = search(&release).find(&NVRTC).unwrap();
    let name = if cfg!(windows) { "nvrtc-builtins64_130.dll" } else { "libnvrtc-builtins.so.13.0" };
    let builtins = found.path().with_file_name(name);
    let library = found.load().unwrap();
    assert!(is_loaded(&builtins));
    #[cfg(unix)]
    {
        let global_scope = libloading::os::unix::Library::this();
        // SAFETY: the symbol is only looked for.
        assert!(unsafe { global_scope.get::<*mut u8>(c"nvrtcVersion") }.is_err());
    }
    drop(library);
    assert!(!is_loaded(&builtins) && !is_loaded(found.path()));
}

#[test]
fn a_cut_library_is_an_error_and_not_a_crash() {
    let Some(release) = tests::release("13.0") else { return };
    let whole = std::fs::read(search(&release).find(&CUDART).unwrap().path()).unwrap();
    let folder = tempfile::tempdir().unwrap();
    let cut = folder.path().join("cut");
    std::fs::write(&cut, &whole[..whole.len() / 2]).unwrap();
    // SAFETY: what is left of the file is NVIDIA's.
    let error = unsafe { Library::open(&cut) }.unwrap_err();
    assert_eq!((error.kind(), error.path()), (ErrorKind::Load, Some(cut.as_path())));
}

#[cfg(target_os = "linux")]
mod stand_ins {
    use cuda_dyn::Platform;
    use cuda_dyn::catalog::DRIVER;

    use super::*;
    use crate::machine::Machine;

    #[test]
    fn the_driver_is_never_unloaded() {
        if in_own_process(|_| ()) {
            let machine = Machine::new(Platform::HOST);
            let driver = machine.path("usr/lib/libcuda.so.1");
            tests::build_library("named.c", &driver, &["-DNAME=cuInit"]);
            drop(machine.search().find(&DRIVER).unwrap().load().unwrap());
            assert!(is_loaded(&driver));
        }
    }

    #[test]
    fn of_several_siblings_the_one_of_its_own_release_is_loaded() {
        let machine = Machine::new(Platform::HOST);
        let files =
            ["libnvrtc.so.12.4.99", "libnvrtc-builtins.so.12.4", "libnvrtc-builtins.so.12.9"]
                .map(|name| machine.path("opt/cuda/lib64").join(name));
        for file in &files {
            tests::build_library("named.c", file, &["-DNAME=nvrtcVersion"]);
        }
        let _library = machine.search().find(&NVRTC).unwrap().load().unwrap();
        assert_eq!(files.map(|file| is_loaded(&file)), [true, true, false]);
    }

    #[test]
    fn a_missing_dependency_is_named() {
        let machine = Machine::new(Platform::HOST);
        let (library, needed) = (machine.path("usr/lib/libnvvm.so"), machine.path("libgone.so"));
        tests::build_library("named.c", &needed, &["-DNAME=gone", "-Wl,-soname,libgone.so"]);
        let flags = ["-DNAME=nvvmVersion", "-Wl,--no-as-needed", needed.to_str().unwrap()];
        tests::build_library("named.c", &library, &flags);
        let error = machine.search().find(&NVVM).unwrap().load().unwrap_err();
        assert_eq!((error.kind(), error.path()), (ErrorKind::Load, Some(library.as_path())));
        assert!(error.message().contains("libgone.so"), "{error}");
    }
}
