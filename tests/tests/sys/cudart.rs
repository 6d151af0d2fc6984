//! `cudart-sys`.

use std::ffi::{CStr, c_int, c_void};
use std::ptr::NonNull;

use cuda_dyn::{Library, Version};
use cudart_sys::v12::{self, Cudart12};
use cudart_sys::v13::{self, Cudart13};
use cudart_sys::{Cudart, cudaError_t};
use tests::Release;

use crate::{declared, open, stand_in, unbound};

const V12: &str = include_str!("../../../cudart-sys/src/generated/v12.rs");
const V13: &str = include_str!("../../../cudart-sys/src/generated/v13.rs");

fn cudart(release: &Release) -> Library {
    open(&release.file("cuda_runtime/lib/libcudart.so.12", "lib/libcudart.so.13"))
}

/// Whether the tables of CUDA 12 and of CUDA 13 accept the library.
fn accepted(library: &Library) -> [bool; 2] {
    // SAFETY: every caller passes a CUDA runtime or a stand-in for one.
    unsafe { [Cudart12::new(library.clone()).is_ok(), Cudart13::new(library.clone()).is_ok()] }
}

#[test]
fn the_common_table_reads_the_version_of_every_release() {
    for release in tests::releases() {
        let mut number = 0;
        // SAFETY: this is a real runtime, and the function writes one number.
        let result = unsafe {
            Cudart::new(cudart(&release)).cudaRuntimeGetVersion().unwrap().call(&mut number)
        };
        assert_eq!(result, cudaError_t::cudaSuccess);
        assert_eq!(Version::from_cuda_number(number.try_into().unwrap()), release.version);
    }
}

#[test]
fn each_release_is_accepted_by_the_table_of_its_major_only() {
    for release in tests::releases() {
        let expected = [12, 13].map(|major| major == release.version.major());
        assert_eq!(accepted(&cudart(&release)), expected, "{}", release.name);
    }
}

#[test]
fn a_refusal_names_the_file_and_both_majors() {
    let Some(release) = tests::release("12.4") else { return };
    // SAFETY: this is a real runtime.
    let error = unsafe { Cudart13::new(cudart(&release)) }.unwrap_err();
    assert_eq!(error.kind(), cuda_dyn::ErrorKind::WrongChoice);
    let message = error.to_string();
    assert!(["libcudart.so.12", "CUDA 12", "CUDA 13"].iter().all(|part| message.contains(part)));
}

#[test]
fn a_future_major_is_refused() {
    extern "C" fn version(number: &mut c_int) -> c_int {
        *number = 14000;
        0
    }
    let resolver = |name: &CStr| {
        NonNull::new(version as *mut c_void).filter(|_| name == c"cudaRuntimeGetVersion")
    };
    // SAFETY: the one function has the runtime's signature.
    let error = unsafe { Cudart13::from_resolver(resolver) }.unwrap_err();
    assert!(error.message().contains("runtime of CUDA 14"), "{error}");
}

#[test]
fn when_the_version_call_fails_exports_and_then_the_file_name_tell_the_major() {
    for (file_name, flags, expected) in [
        ("cudart64_13.dll", &[][..], [false, true]),
        ("libcudart.so.13.1.80", &[], [false, true]),
        ("libcudart.so.13", &["-DCUDA_12"], [true, false]),
        ("cudart64_130.dll", &[], [false, false]),
        ("libcudart.so", &[], [false, false]),
    ] {
        let (library, _folder) = stand_in("cudart_no_version.c", file_name, flags);
        assert_eq!(accepted(&library), expected, "{file_name}");
    }
}

#[test]
fn both_majors_work_side_by_side() {
    let (Some(old), Some(new)) = (tests::release("12.0"), tests::release("13.5")) else { return };
    // SAFETY: these are real runtimes, and the function only fills in a record.
    let (old, new) = unsafe {
        let (old, new) =
            (Cudart12::new(cudart(&old)).unwrap(), Cudart13::new(cudart(&new)).unwrap());
        let old_kind = v12::cudaChannelFormatKind::cudaChannelFormatKindFloat;
        let new_kind = v13::cudaChannelFormatKind::cudaChannelFormatKindSigned;
        (
            old.cudaCreateChannelDesc().unwrap().call(1, 2, 3, 4, old_kind),
            new.cudaCreateChannelDesc().unwrap().call(5, 6, 7, 8, new_kind),
        )
    };
    assert_eq!((old.x, old.w, old.f.0, new.x, new.w, new.f.0), (1, 4, 2, 5, 8, 0));
}

#[test]
fn every_declared_export_of_every_release_is_bound() {
    for release in tests::releases() {
        let generated = if release.version.major() == 12 { V12 } else { V13 };
        let mut missing = unbound(&cudart(&release), "cuda", generated);
        // These are exported, but no header declares them.
        missing.retain(|name| !name.starts_with("cudaSubgrid"));
        assert_eq!(missing, [""; 0], "{}", release.name);
    }
}

#[test]
fn every_bound_function_is_exported_by_the_newest_release_of_its_major() {
    for (name, generated) in [("12.9", V12), ("13.5", V13)] {
        let Some(release) = tests::release(name) else { continue };
        let (library, mut extra) = (cudart(&release), declared(generated));
        extra.retain(|name| !library.exports(name).any(|export| export == *name));
        assert_eq!(Vec::from_iter(extra), ["cudaWGLGetDevice"], "only Windows has this one");
    }
}

#[test]
fn the_shared_table_of_a_major_is_never_the_other_majors_library() {
    let Some(release) = tests::release("12.6") else { return };
    if tests::in_own_process(|command| _ = command.env("CUDA_DYN_ROOT", &release.root)) {
        let path = Cudart::shared().unwrap().library().unwrap().path();
        assert_eq!(Cudart12::shared().unwrap().library().unwrap().path(), path);
        assert!(Cudart13::shared().is_err());
    }
}
