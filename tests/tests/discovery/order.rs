//! Which of several copies wins.

use std::fs;
use std::process::Command;

use cuda_dyn::catalog::{CUDART, DRIVER, NVJITLINK, NVML};
use cuda_dyn::{ErrorKind, FoundVia, LibraryFile, Platform, Reason, Search};

use crate::machine::{Machine, via};

#[test]
fn each_step_comes_before_the_next() {
    let mut machine = Machine::linux();
    let wheel = "lib/python3.12/site-packages/nvidia/cu13/lib";
    let steps = [
        ("VIRTUAL_ENV", wheel),
        ("CONDA_PREFIX", "lib"),
        ("CUDA_PATH", "lib64"),
        ("CUDA_HOME", "lib64"),
        ("CUDA_ROOT", "lib64"),
        ("CUDA_TOOLKIT_PATH", "lib64"),
        ("LD_LIBRARY_PATH", "."),
    ];
    let mut expected = Vec::new();
    for (variable, folder) in steps {
        machine.set(variable, &[variable]);
        expected.push((machine.add(format!("{variable}/{folder}/libcudart.so.13")), via(variable)));
    }
    for (folder, via) in [
        ("usr/lib", FoundVia::SystemFolder),
        ("usr/local/cuda/lib64", FoundVia::DefaultRoot),
        (&format!("usr/{wheel}"), FoundVia::SitePackages),
    ] {
        expected.push((machine.add(format!("{folder}/libcudart.so.13")), via));
    }
    assert_eq!(machine.search().installs().len(), expected.len());
    for (path, via) in expected {
        let found = machine.search().find(&CUDART).unwrap();
        assert_eq!((found.path(), found.found_via()), (path.as_path(), &via));
        fs::remove_file(path).unwrap();
    }
    let error = machine.search().find(&CUDART).unwrap_err();
    assert_eq!(error.kind(), ErrorKind::NotInstalled);
    assert!(error.searched().contains(&machine.path("CUDA_HOME/lib64")), "{error}");
    assert!(error.fix().unwrap().contains("pip install \"nvidia-cuda-runtime=="), "{error}");
}

#[test]
fn an_old_toolkit_on_the_loaders_path_loses_and_is_reported() {
    let mut machine = Machine::linux();
    machine.set("CONDA_PREFIX", &["env"]);
    let conda = machine.add_release("env/lib/libnvJitLink.so.12", "12.4");
    let old = machine.add_release("old/lib64/libnvJitLink.so.12", "12.1");
    machine.set("LD_LIBRARY_PATH", &["old/lib64", "env/lib"]);
    let found = machine.search().find(&NVJITLINK).unwrap();
    assert_eq!(found.path(), conda);
    let shadow = found.shadowed_by().unwrap();
    assert_eq!((shadow.path(), shadow.found_via()), (old.as_path(), &via("LD_LIBRARY_PATH")));

    machine.set("LD_LIBRARY_PATH", &["env/lib", "old/lib64"]);
    assert_eq!(machine.search().find(&NVJITLINK).unwrap().shadowed_by(), None);
}

#[test]
fn the_driver_comes_only_from_where_the_loader_would_take_it() {
    let mut machine = Machine::linux();
    for variable in ["CUDA_DYN_ROOT", "CONDA_PREFIX", "CUDA_HOME"] {
        machine.set(variable, &["usr/local/cuda"]);
    }
    machine.add("usr/local/cuda/lib64/libnvidia-ml.so.1");
    assert_eq!(machine.search().find(&NVML).unwrap_err().kind(), ErrorKind::NotInstalled);

    let [compat, host] = [("usr/local/cuda/compat", "590.44.01"), ("usr/lib64", "580.82.09")].map(
        |(folder, version)| {
            let real = machine.add(format!("{folder}/libcuda.so.{version}"));
            machine.link(&format!("{folder}/libcuda.so.1"), real)
        },
    );
    let version = |search: Search| {
        let found = search.find(&DRIVER).unwrap();
        found.file().unwrap().driver_version().unwrap().to_owned()
    };
    assert_eq!(version(machine.search()), "580.82.09");

    // The loader is asked for `libcuda.so.1`, so an earlier plain name counts for nothing.
    machine.add("plain/libcuda.so");
    let dangling = machine.link("broken/libcuda.so.1", "gone");
    machine.set("LD_LIBRARY_PATH", &["plain", "broken", "usr/local/cuda/compat"]);
    assert_eq!(version(machine.search()), "590.44.01");
    let all = machine.search().loader_candidates("libcuda.so.1");
    assert_eq!(all.iter().map(|file| file.path()).collect::<Vec<_>>(), [&dangling, &compat, &host]);
    assert_eq!(LibraryFile::inspect(dangling).unwrap_err(), Reason::Dangling("gone".into()));
}

#[test]
fn the_loaders_cache_is_read() {
    let machine = Machine::new(Platform::HOST);
    let library = machine.path("odd/place/libcudart.so.12");
    tests::build_library("named.c", &library, &["-DNAME=cudaFree", "-Wl,-soname,libcudart.so.12"]);
    let list = machine.write("etc/ld.so.conf", machine.path("odd/place").to_str().unwrap());
    let cache = machine.path("etc/ld.so.cache");
    for format in ["new", "compat"] {
        let mut ldconfig = Command::new("/sbin/ldconfig");
        ldconfig.args(["-X", "-i", "-c", format, "-f"]).arg(&list).arg("-C").arg(&cache);
        let Ok(output) = ldconfig.output() else { return tests::skip("there is no ldconfig") };
        assert!(output.status.success(), "{output:?}");
        let found = machine.search().find(&CUDART).unwrap();
        assert_eq!((found.path(), found.found_via()), (library.as_path(), &FoundVia::LoaderCache));
    }
    let whole = fs::read(&cache).unwrap();
    fs::write(&cache, &whole[..whole.len() / 3]).unwrap();
    assert_eq!(machine.search().find(&CUDART).unwrap_err().kind(), ErrorKind::NotInstalled);
}

#[test]
fn the_working_directory_is_never_searched() {
    let machine = Machine::new(Platform::HOST);
    // SAFETY: nothing is loaded.
    let component = unsafe { cuda_dyn::Component::library("local", &["libonly-here.so"], &[]) };
    machine.add("libonly-here.so");
    machine.add("lib/libonly-here.so");
    let is_child = tests::in_own_process(|command| {
        command.current_dir(machine.path("")).env("LD_LIBRARY_PATH", ":.:./:");
        command.env("CUDA_HOME", "").env("CUDA_PATH", ".").env("CUDA_DYN_ROOT", "");
    });
    if is_child {
        assert!(LibraryFile::inspect("libonly-here.so").is_ok());
        assert_eq!(Search::new().find(&component).unwrap_err().kind(), ErrorKind::NotInstalled);
    }
}
