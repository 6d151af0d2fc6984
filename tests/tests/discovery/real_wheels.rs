//! NVIDIA's own files.

use std::fs;

use cuda_dyn::catalog::{CUDART, LIBDEVICE, NVJITLINK, NVRTC, NVVM, PTXAS};
use cuda_dyn::{Found, Search, Version};
use tests::Release;

/// The releases that every platform's tests fetch.
pub(crate) const TWO_MAJORS: [&str; 2] = ["12.9", "13.0"];

pub(crate) fn releases() -> Vec<Release> {
    if cfg!(all(target_os = "linux", target_arch = "x86_64")) {
        return tests::releases();
    }
    TWO_MAJORS.into_iter().filter_map(tests::release).collect()
}

pub(crate) fn search(release: &Release) -> Search {
    // SAFETY: these are NVIDIA's libraries.
    unsafe { Search::new().root(&release.root) }
}

fn short_release(found: &Found) -> Option<Version> {
    found.release().map(Version::without_patch)
}

#[test]
fn every_component_is_found_with_its_release() {
    for release in releases() {
        let set = search(&release).find_set([&NVJITLINK, &NVVM, &LIBDEVICE, &CUDART, &PTXAS]);
        for found in set.unwrap() {
            assert_eq!(short_release(&found), Some(release.version), "{found:?}");
            assert!(found.path().starts_with(&release.root) && found.skipped().is_empty());
        }
        assert_eq!(search(&release).installs()[0].release(), Some(release.version));
    }
}

#[test]
fn a_source_with_headers_becomes_a_cubin_and_is_cached_until_one_changes() {
    use cuda_link::{Arch, Cache, Input, link::Linker};
    for release in TWO_MAJORS.into_iter().filter_map(tests::release) {
        let folder = tempfile::tempdir().unwrap();
        let (source, header) = (folder.path().join("k.cu"), folder.path().join("sub").join("n.h"));
        let kernel = "extern \"C\" __global__ void k(half* p) { *p = N + INT8_MAX; }";
        fs::create_dir(folder.path().join("sub")).unwrap();
        fs::write(&source, format!("#include <cuda_fp16.h>\n#include \"sub/n.h\"\n{kernel}"))
            .unwrap();
        let linker =
            Linker::new(Arch::SM_90).toolchain(&release.toolchain()).worker(&tests::worker());
        let linker = linker.cache(&Cache::in_memory()).input(Input::read(&source).unwrap());
        for (mark, number, is_cached) in
            [("", 1, false), ("", 1, true), ("\u{feff}", 2, false), ("\u{feff}", 2, true)]
        {
            fs::write(&header, format!("{mark}#include <stdint.h>\r\n#define N {number}\r\n"))
                .unwrap();
            let linked = linker.link().unwrap();
            assert_eq!((linked.is_cached(), linked.warnings()), (is_cached, &[][..]));
            assert_eq!(linked.kernels()[0].name(), "k");
            assert!(linked.included_files().iter().any(|file| file.ends_with("sub/n.h")));
        }
    }
}

#[test]
fn a_file_away_from_its_package_still_tells_its_release() {
    for release in TWO_MAJORS.into_iter().filter_map(tests::release) {
        for component in [NVVM, PTXAS] {
            let original = search(&release).find(&component).unwrap();
            let folder = tempfile::tempdir().unwrap();
            let copy = folder.path().join(original.path().file_name().unwrap());
            fs::copy(original.path(), &copy).unwrap();
            // SAFETY: nothing is loaded.
            let found = unsafe { Search::new().file(&component, &copy) }.find(&component).unwrap();
            assert!(found.release().is_some_and(|release| release.patch().is_some()));
            assert_eq!(found.release(), original.release());
        }
    }
}

#[test]
fn a_wheels_record_counts_only_while_it_describes_the_file() {
    let mut machine = crate::machine::Machine::linux();
    machine.set("CUDA_DYN_ROOT", &[""]);
    let size = machine.add("nvidia/cu13/lib/libnvvm.so.4").metadata().unwrap().len();
    for (size, expected) in [(size, "13.3.33"), (size + 1, "13.0.7")] {
        let record = format!("nvidia/cu13/lib/libnvvm.so.4,sha256=x,{size}\r\n");
        machine.write("nvidia_nvvm-13.3.33.dist-info/RECORD", record);
        assert_eq!(machine.search().find(&NVVM).unwrap().release().unwrap().to_string(), expected);
    }
}

#[test]
fn the_exports_read_from_a_file_are_the_ones_that_the_loader_finds() {
    for release in TWO_MAJORS.into_iter().filter_map(tests::release) {
        let library = search(&release).find(&CUDART).unwrap().load().unwrap();
        assert!(library.exports("cuda").count() > 300);
        for name in library.exports("cuda") {
            assert!(library.address(&std::ffi::CString::new(name).unwrap()).is_some(), "{name}");
        }
        assert_eq!(library.address(c"cudaNoSuchFunction"), None);
    }
}

#[cfg(target_os = "linux")]
#[test]
fn no_export_is_missed() {
    use object::{Object, ObjectSymbol};
    for release in releases() {
        let found = search(&release).find(&CUDART).unwrap();
        let bytes = fs::read(found.path()).unwrap();
        let parsed = object::File::parse(&*bytes).unwrap();
        let defined = parsed.dynamic_symbols().filter(|s| s.is_global() && !s.is_undefined());
        let expected: Vec<_> = defined.map(|symbol| symbol.name().unwrap()).collect();
        assert_eq!(found.file().unwrap().exports().collect::<Vec<_>>(), expected);
        assert!(found.file().unwrap().needed().any(|name| name == "libc.so.6"));
    }
}

/// NVRTC 13.0 has no run path, and asks for its builtins by name only when it first compiles.
#[test]
fn nvrtc_finds_its_builtins() {
    use std::ffi::{c_char, c_int, c_void};
    type Strings = *const *const c_char;
    cuda_dyn::table! {
        struct Nvrtc;
        fn nvrtcCreateProgram(
            program: *mut *mut c_void, source: *const c_char, name: *const c_char,
            header_count: c_int, headers: Strings, header_names: Strings,
        ) -> c_int;
        fn nvrtcCompileProgram(program: *mut c_void, count: c_int, options: Strings) -> c_int;
        fn nvrtcDestroyProgram(program: *mut *mut c_void) -> c_int;
    }
    for release in TWO_MAJORS.into_iter().filter_map(tests::release) {
        let library = search(&release).find(&NVRTC).unwrap().load().unwrap();
        let (source, none) = (c"__global__ void k() {}".as_ptr(), std::ptr::null());
        let mut program = std::ptr::null_mut();
        // SAFETY: this is NVRTC, called as its header says.
        let results = unsafe {
            let nvrtc = Nvrtc::new(library);
            let create = nvrtc.nvrtcCreateProgram().unwrap();
            [
                create.call(&mut program, source, c"k.cu".as_ptr(), 0, none, none),
                nvrtc.nvrtcCompileProgram().unwrap().call(program, 0, none),
                nvrtc.nvrtcDestroyProgram().unwrap().call(&mut program),
            ]
        };
        assert_eq!(results, [0; 3], "CUDA {}", release.name);
    }
}

#[test]
fn the_example_makes_cudarcs_nvrtc_work() {
    let Some(release) = tests::release("12.9") else { return };
    let is_child = tests::in_own_process(|command| {
        command.env("CUDA_DYN_ROOT", &release.root);
    });
    if is_child {
        // SAFETY: this only tries to load NVRTC by name.
        if unsafe { cudarc::nvrtc::sys::is_culib_present() } {
            return tests::skip("cudarc finds an NVRTC by itself on this machine");
        }
        crate::cudarc_nvrtc::main().unwrap();
    }
}
