//! Compiles NVVM IR, as text or bitcode, to PTX or LTO-IR, and asks libNVVM what it supports.
//!
//! ```no_run
//! use cuda_link::{Arch, Input, nvvm::Compiler};
//!
//! let compiled = Compiler::new(Arch::SM_90)
//!     .input(Input::read("kernel.ll")?)
//!     .option_if_supported("-jump-table-density=50")
//!     .compile()?;
//! let ptx: Vec<u8> = compiled.into_bytes();
//! # Ok::<(), cuda_link::Error>(())
//! ```
//!
//! libNVVM's own version number is the same in every release. [`Probe`] tries things out instead.

#![warn(clippy::indexing_slicing)]
#![cfg_attr(test, allow(clippy::indexing_slicing))]

mod calls;
mod compiled;
mod compiler;
mod explain;
mod flow;
pub(crate) mod outline;
mod probe;
mod settings;
mod sources;

pub use self::compiled::Compiled;
pub use self::compiler::Compiler;
pub use self::probe::Probe;
pub use self::settings::Emit;

pub(crate) use self::calls::JOBS;

/// Reads any bytes as a module, for the fuzzer.
#[cfg(fuzzing)]
pub fn fuzz(bytes: &[u8]) {
    if let Ok(outline) = outline::Outline::read(bytes) {
        assert!(outline.globals().len() <= bytes.len() * 8);
    }
}

/// The one data layout that every release takes for every architecture.
const DATA_LAYOUT: &str = "e-p:64:64:64-i1:8:8-i8:8:8-i16:16:16-i32:32:32-i64:64:64-i128:128:128-\
                           f32:32:32-f64:64:64-v16:16:16-v32:32:32-v64:64:64-v128:128:128-n16:32:64";
const TRIPLE: &str = "nvptx64-nvidia-cuda";
