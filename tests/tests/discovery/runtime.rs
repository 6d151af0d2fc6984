//! `cuda_link::runtime`.

use cuda_dyn::catalog::{CUDART, NVVM};
use cuda_link::{ErrorKind, runtime};

use crate::lifetimes::is_loaded;
use crate::real_wheels::{releases, search};

#[test]
fn every_release_tells_its_version_in_process() {
    for release in releases() {
        let found = search(&release).find(&CUDART).unwrap();
        // On a thread that ends afterwards, which would run any destructor that was left behind.
        let version = std::thread::spawn(move || runtime::version_of(&found)).join().unwrap();
        assert_eq!(version.unwrap(), release.version);
    }
}

#[test]
fn our_copy_is_unloaded_and_anothers_is_left_alone() {
    let (Some(ours), Some(theirs)) = (tests::release("13.0"), tests::release("12.9")) else {
        return;
    };
    if !tests::in_own_process(|_| ()) {
        return;
    }
    let found = search(&ours).find(&CUDART).unwrap();
    assert_eq!(runtime::version_of(&found).unwrap(), ours.version);
    assert!(!is_loaded(found.path()));

    let path = search(&theirs).find(&CUDART).unwrap().path().to_owned();
    // SAFETY: this is NVIDIA's library.
    let library = unsafe { libloading::Library::new(&path) }.unwrap();
    assert_eq!(runtime::version().unwrap(), theirs.version);
    assert!(is_loaded(&path));
    drop(library);
    assert!(!is_loaded(&path));
}

#[test]
fn another_component_is_refused() {
    let Some(release) = tests::release("13.0") else { return };
    let found = search(&release).find(&NVVM).unwrap();
    let error = runtime::version_of(&found).unwrap_err();
    assert_eq!((error.kind(), error.library()), (ErrorKind::InvalidArgument, Some(found.path())));
}

#[cfg(target_os = "linux")]
mod stand_ins {
    use cuda_dyn::catalog::DRIVER;
    use cuda_dyn::{Platform, Search, Version};

    use super::*;
    use crate::machine::Machine;

    fn machine_with(file: &str, function: &str, version: i32, result: i32) -> Machine {
        let machine = Machine::new(Platform::HOST);
        let flags = format!("-DNAME={function} -DVERSION={version} -DRESULT={result}");
        let flags: Vec<_> = flags.split(' ').collect();
        tests::build_library("versioned.c", &machine.path("usr/lib").join(file), &flags);
        machine
    }

    #[test]
    fn an_unknown_version_or_code_is_kept_and_errors_name_the_file() {
        let ask = |function, result| {
            let machine = machine_with("libcudart.so.27", function, 27110, result);
            let found = machine.search().find(&CUDART).unwrap();
            let version = runtime::version_of(&found);
            version.inspect_err(|error| assert_eq!(error.library(), Some(found.path())))
        };
        assert_eq!(ask("cudaRuntimeGetVersion", 0).unwrap(), Version::new(27, 11));
        assert_eq!(ask("cudaRuntimeGetVersion", 123456).unwrap_err().code(), Some(123456));
        assert_eq!(ask("cudaSomethingElse", 0).unwrap_err().kind(), ErrorKind::MissingFunction);
    }

    #[test]
    fn the_driver_tells_its_cuda_version() {
        let machine = machine_with("libcuda.so.1", "cuDriverGetVersion", 12080, 0);
        if tests::in_own_process(|run| _ = run.env("LD_LIBRARY_PATH", machine.path("usr/lib"))) {
            assert_eq!(runtime::driver_release().unwrap(), Some(Version::new(12, 8)));
        }
    }

    #[test]
    fn no_driver_is_not_an_error_but_a_damaged_one_is() {
        if Search::new().find(&DRIVER).is_ok() {
            return tests::skip("this machine has a driver");
        }
        let machine = Machine::new(Platform::HOST);
        if tests::in_own_process(|run| _ = run.env("LD_LIBRARY_PATH", machine.path(""))) {
            assert_eq!(runtime::driver_release().unwrap(), None);
            let folder = std::env::var("LD_LIBRARY_PATH").unwrap();
            let file = std::path::Path::new(&folder).join("libcuda.so.1");
            std::fs::write(&file, "").unwrap();
            let error = runtime::driver_release().unwrap_err();
            assert!(error.message().contains(file.to_str().unwrap()), "{error}");
        }
    }
}
