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

pub(crate) mod adapt;
mod calls;
mod compiled;
mod compiler;
mod explain;
pub(crate) mod flow;
mod kept;
pub(crate) mod outline;
mod probe;
mod settings;
mod sources;

pub use self::compiled::Compiled;
pub use self::compiler::Compiler;
pub use self::probe::Probe;
pub use self::settings::Emit;

pub(crate) use self::calls::JOBS;
#[cfg(fuzzing)]
pub use self::outline::fuzz;
