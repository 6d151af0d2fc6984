//! Compiles CUDA C++ to PTX, LTO-IR, a cubin or OptiX IR, with its headers found and cached soundly.
//!
//! ```no_run
//! use cuda_link::nvrtc::{Compiler, Emit};
//! use cuda_link::{Arch, Cache, Input, Worker};
//!
//! fn main() -> cuda_link::Result<()> {
//!     Worker::hook(); // Lets this program be its own worker.
//!     let source = "#include <cuda_fp16.h>
//!         template <class T> __global__ void halve(T* value) { *value /= T(2); }";
//!     let compiled = Compiler::new(Arch::SM_90)
//!         .input(Input::cuda_cpp("halve.cu", source))
//!         .instantiate("halve<half>")
//!         .emit(Emit::Cubin)
//!         .cache(&Cache::user()) // A hit needs every header to be unchanged.
//!         .worker(&Worker::current_exe()?) // A crash in NVRTC is then an error.
//!         .compile()?;
//!     println!("load {:?}", compiled.real_name("halve<half>"));
//!     Ok(())
//! }
//! ```
//!
//! NVRTC compiles one source on one core. For a source with many kernels, give it to the linker,
//! which spreads them over the cores or compiles only those that you ask for.

#![warn(clippy::indexing_slicing)]
#![cfg_attr(test, allow(clippy::indexing_slicing))]

mod calls;
mod compiled;
mod compiler;
mod explain;
pub(crate) mod flow;
mod headers;
mod listing;
mod preprocessor;
mod probe;
mod runs;
mod settings;

pub use self::compiled::Compiled;
pub use self::compiler::Compiler;
pub use self::probe::Probe;
pub use self::settings::Emit;
pub use crate::engine::cpp::CppStandard;

pub(crate) use self::calls::JOBS;
#[cfg(all(feature = "link", feature = "nvvm", feature = "system"))]
pub(crate) use self::headers::BUNDLES_HEADERS;
#[cfg(feature = "link")]
pub(crate) use self::headers::launches_kernels;
#[cfg(fuzzing)]
pub use self::listing::fuzz;
pub(crate) use self::settings::Settings;
