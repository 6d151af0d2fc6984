//! The top level of an IR module: its target, and what it defines and needs.
//!
//! libNVVM tells none of this, and drops some kernels without a word.

mod bitcode;
mod bitstream;
mod outline;
#[cfg(test)]
mod tests;
mod text;

pub(crate) use self::outline::{Binding, Global, Kind, Outline, SHARED};
pub(crate) use self::text::head_statements;
use crate::{Error, Result};

/// The one data layout that every release takes for every architecture.
pub(crate) const DATA_LAYOUT: &str = "e-p:64:64:64-i1:8:8-i8:8:8-i16:16:16-i32:32:32-i64:64:64-i128:128:128-\
                           f32:32:32-f64:64:64-v16:16:16-v32:32:32-v64:64:64-v128:128:128-n16:32:64";
pub(crate) const TRIPLE: &str = "nvptx64-nvidia-cuda";
const LIBDEVICE_TRIPLE: &str = "nvptx64-nvidia-gpulibs";

impl Outline {
    /// Reads bitcode, or cleaned text. Faults in text are left for libNVVM, which can place them.
    pub(crate) fn read(bytes: &[u8]) -> Result<Self> {
        let mut outline = match bitcode::unwrapped(bytes) {
            None => text::read(bytes),
            Some(stream) => bitcode::read(stream).ok_or_else(|| {
                Error::bad_input("cut or damaged bitcode")
                    .with_fix("build or copy the file again, in binary mode")
            })?,
        };
        // Text gives a nameless global a number. No other module can refer to it.
        if let Some(globals) = &mut outline.globals {
            globals.retain(|global| !global.name.bytes().all(|byte| byte.is_ascii_digit()));
        }
        Ok(outline)
    }
}

pub(crate) fn is_text(bytes: &[u8]) -> bool {
    bitcode::unwrapped(bytes).is_none()
}

/// Whether this is NVIDIA's libdevice, which names a target of its own.
pub(crate) fn is_libdevice(bytes: &[u8]) -> bool {
    bitcode::unwrapped(bytes).and_then(bitcode::triple).as_deref() == Some(LIBDEVICE_TRIPLE)
}

/// Reads any bytes as a module, for the fuzzer.
#[cfg(fuzzing)]
pub fn fuzz(bytes: &[u8]) {
    if let Ok(outline) = Outline::read(bytes) {
        assert!(outline.globals().len() <= bytes.len() * 8);
    }
}
