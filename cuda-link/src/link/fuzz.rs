//! Entry points for the targets in `fuzz/`. Each panics where a promise is broken.

#![allow(clippy::unwrap_used, reason = "a panic is how a fuzzer learns of a fault")]

use super::select::Selection;
pub use super::select::cut_check::cut;
use super::verify::explain::{explain, log_failure};
use super::verify::result::verify;
use crate::format::{InputKind, clean_text, demangle, kernels, parse, sniff};
use crate::{Arch, Error, ErrorKind, Input, Limits, Version, format};

fn limits() -> Limits {
    Limits::default().max_decompressed_size(16 << 20)
}

/// Cleans `bytes` as PTX and as IR, and reads the PTX.
pub fn text(bytes: &[u8]) {
    for kind in [InputKind::Ptx, InputKind::NvvmIr] {
        let Ok(text) = clean_text("input", kind, bytes) else { continue };
        if !crate::input::sniff::is_bitcode(bytes) {
            assert!(text.ends_with(b"\n") && !text.contains(&0) && !text.contains(&b'\r'));
        }
        let _ = format::read(kind, &text);
    }
    let _ = sniff(bytes);
}

/// Reads `bytes` as each thing that comes from a worker, the cache or the command line.
pub fn messages(bytes: &[u8]) {
    use crate::exec::{decode, encode};
    if let Some(result) = decode::<crate::Result<crate::link::Linked>>(bytes) {
        let again: crate::Result<crate::link::Linked> = decode(&encode(&result).unwrap()).unwrap();
        assert_eq!(encode(&again), encode(&result));
    }
    crate::exec::worker::fuzz(bytes);
    if let Ok(arch) = String::from_utf8_lossy(bytes).parse::<Arch>() {
        assert_eq!(arch.to_string().parse::<Arch>().unwrap(), arch);
    }
}

/// Reads `bytes` as a cubin.
pub fn cubin(bytes: &[u8]) {
    if let Ok(code) = format::read(InputKind::Cubin, bytes) {
        let symbols = code.symbols.as_deref().unwrap_or_default();
        let defined = symbols.iter().filter(|symbol| symbol.is_defined_kernel());
        assert_eq!(kernels(bytes).unwrap().len(), defined.count());
    }
}

/// Runs every check of a link on `bytes`, of any kind.
pub fn container(bytes: &[u8]) {
    let input = Input::new("input", bytes);
    let _ = input.inspect(&limits());
    let Ok(parsed) = parse(&input, &limits()) else { return };
    for arch in [Arch::SM_87, Arch::SM_90, Arch::SM_100.specific()] {
        let options = Default::default();
        let request = super::request::Request::new(arch, &[], &options);
        let selection = Selection::new(std::slice::from_ref(&parsed), arch);
        let Ok(selection) = selection.and_then(|selection| selection.with_lto_decided(request))
        else {
            continue;
        };
        assert!(selection.modules().all(|module| !module.code().bytes().is_empty()));
        let _ = selection.readable_by(Version::new(12, 3), arch);
        let _ = verify(request, &selection, bytes);
    }
}

/// Reads `text` as a linker's log, and as a mangled name.
pub fn log(text: &str) {
    let ptx = b".version 8.0\n.extern .func f();\n.visible .entry k() { call f; }\n";
    let parsed = parse(&Input::new("input", ptx), &limits()).unwrap();
    let selection = Selection::new(&[parsed], Arch::SM_90).unwrap();
    let failure = explain(&selection, Error::new(ErrorKind::Rejected, "failed").with_log(text));
    assert_eq!(failure.log(), text);
    let _ = (log_failure(text), demangle(text));
}
