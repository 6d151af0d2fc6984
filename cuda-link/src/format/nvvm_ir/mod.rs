//! The top level of an IR module: its target, and what it defines and needs.
//!
//! libNVVM tells none of this, and drops some kernels without a word.

#![forbid(unsafe_code)]

mod bitcode;
mod bitstream;
mod module;
#[cfg(test)]
mod tests;
mod text;

pub(crate) use self::module::{Binding, DATA_LAYOUT, Global, Kind, Outline, SHARED, TRIPLE};
pub(crate) use self::text::head_statements;
use crate::{Error, ErrorKind, Result};

const LIBDEVICE_TRIPLE: &str = "nvptx64-nvidia-gpulibs";

pub(crate) fn is_text(bytes: &[u8]) -> bool {
    bitcode::unwrapped(bytes).is_none()
}

/// Whether this is NVIDIA's libdevice, which names a target of its own.
pub(crate) fn is_libdevice(bytes: &[u8]) -> bool {
    bitcode::unwrapped(bytes).and_then(bitcode::triple).is_some_and(|it| it == LIBDEVICE_TRIPLE)
}

impl Outline {
    /// Reads bitcode, or cleaned text. Faults in text are left for libNVVM, which can place them.
    pub(crate) fn read(bytes: &[u8]) -> Result<Self> {
        let mut outline = match bitcode::unwrapped(bytes) {
            None => text::read(bytes),
            Some(stream) => bitcode::read(stream).ok_or_else(|| {
                Error::new(ErrorKind::InvalidInput, "cut or damaged bitcode")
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

/// Reads any bytes as a module, for the fuzzer.
#[cfg(fuzzing)]
pub fn fuzz(bytes: &[u8]) {
    if let Ok(outline) = Outline::read(bytes) {
        assert!(outline.globals().len() <= bytes.len() * 8);
    }
}
