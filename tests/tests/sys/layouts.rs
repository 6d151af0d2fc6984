//! Every record's size, alignment and field offsets, against the C compiler's.

use std::fmt::Write;
use std::path::PathBuf;
use std::process::Output;

use tests::Release;

#[derive(Clone, Copy)]
struct Layout {
    c_name: &'static str,
    size: usize,
    alignment: usize,
    offsets: &'static [(&'static str, usize)],
}

macro_rules! layouts {
    ($($c_name:literal $Record:ident { $($($field:ident).+),* })*) => {
        pub(super) const LAYOUTS: &[super::Layout] = &[$(super::Layout {
            c_name: $c_name,
            size: size_of::<$Record>(),
            alignment: align_of::<$Record>(),
            offsets: &[$((stringify!($($field).+), std::mem::offset_of!($Record, $($field).+))),*],
        }),*];
    };
}

mod nvml {
    use nvml_sys::*;
    include!("generated/nvml.rs");
}

mod cudart12 {
    use cudart_sys::v12::*;
    include!("generated/cudart12.rs");
}

mod cudart13 {
    use cudart_sys::v13::*;
    include!("generated/cudart13.rs");
}

const NVML_SOURCE: &str = include_str!("../../../xtask/src/codegen/headers/nvml.h");
const CUDART_SOURCE: &str = include_str!("../../../xtask/src/codegen/headers/cudart.h");

/// A field's path in C, where anonymous members have no name and Rust's own words are free.
fn c_path(path: &str) -> String {
    const RENAMED: [&str; 3] = ["fn_", "str_", "type_"];
    let names = path.split('.').map(str::trim).filter(|name| !name.starts_with("__bindgen_anon"));
    names
        .map(|name| if RENAMED.contains(&name) { name.trim_end_matches('_') } else { name })
        .collect::<Vec<_>>()
        .join(".")
}

/// Compiles `source` against the release's headers, with an assertion for each fact in `layouts`.
fn compile(release: &Release, source: &str, layouts: &[Layout]) -> Output {
    let mut source = format!("#include <stddef.h>\n{source}");
    for Layout { c_name, size, alignment, offsets } in layouts {
        let offsets = offsets
            .iter()
            .map(|(path, offset)| format!("offsetof({c_name}, {}) == {offset}", c_path(path)));
        let whole = format!("sizeof({c_name}) == {size} && _Alignof({c_name}) == {alignment}");
        for fact in offsets.chain([whole]) {
            writeln!(source, "_Static_assert({fact}, \"Rust has {fact}\");").unwrap();
        }
    }

    let folder = tempfile::tempdir().unwrap();
    for graphics_header in ["EGL/egl.h", "EGL/eglext.h", "GL/gl.h", "vdpau/vdpau.h"] {
        let path = folder.path().join(graphics_header);
        std::fs::create_dir_all(path.parent().unwrap()).unwrap();
        std::fs::write(path, "").unwrap();
    }
    std::fs::write(folder.path().join("layouts.c"), source).unwrap();
    let includes: [PathBuf; 3] = [
        folder.path().into(),
        release.file("cuda_runtime/include", "include"),
        release.file("cuda_nvcc/include", "include"),
    ];
    tests::c_compiler()
        .args(["-std=gnu11", "-fsyntax-only", "-w"])
        .args(includes.iter().flat_map(|folder| ["-I".as_ref(), folder.as_os_str()]))
        .arg(folder.path().join("layouts.c"))
        .output()
        .expect("a C compiler")
}

fn check(release: &'static str, source: &str, layouts: &[Layout]) {
    let Some(release) = tests::release(release) else { return };
    assert!(layouts.len() > 50, "only {} records are listed", layouts.len());
    let output = compile(&release, source, layouts);
    assert!(output.status.success(), "{}", String::from_utf8_lossy(&output.stderr));
}

#[test]
fn nvml_matches_c() {
    check("13.5", NVML_SOURCE, nvml::LAYOUTS);
}

#[test]
fn cudart_12_matches_c() {
    check("12.9", CUDART_SOURCE, cudart12::LAYOUTS);
}

#[test]
fn cudart_13_matches_c() {
    check("13.5", CUDART_SOURCE, cudart13::LAYOUTS);
}

#[test]
fn the_records_of_one_major_do_not_pass_for_the_others() {
    let Some(release) = tests::release("13.5") else { return };
    let output = compile(&release, CUDART_SOURCE, cudart12::LAYOUTS);
    let errors = String::from_utf8_lossy(&output.stderr);
    assert!(errors.contains("Rust has sizeof(struct cudaDeviceProp) == 1032"), "{errors}");
}
