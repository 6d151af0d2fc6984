//! Compiles NVVM IR, as text or bitcode, to PTX or LTO-IR, and asks libNVVM what it supports.
//!
//! ```no_run
//! use cuda_link::{Arch, Cache, Input, Worker, nvvm::Compiler};
//!
//! fn main() -> cuda_link::Result<()> {
//!     Worker::hook(); // Lets this program be its own worker.
//!     let compiled = Compiler::new(Arch::SM_90)
//!         .input(Input::read("kernel.ll")?)
//!         .option_if_supported("-jump-table-density=50")
//!         .cache(&Cache::user()) // A hit loads no library.
//!         .worker(&Worker::current_exe()?) // A crash in libNVVM is then an error.
//!         .compile()?;
//!     let ptx: Vec<u8> = compiled.into_bytes();
//!     Ok(())
//! }
//! ```
//!
//! IR from rustc, clang or LLVM itself is adapted, and libdevice joins when it is called. For a
//! cubin, give the IR to the linker.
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
