//! Links CUDA C++, PTX, cubins, fatbins, objects, archives, LTO-IR and NVVM IR into a loadable cubin.
//!
//! ```no_run
//! use cuda_link::{Arch, Cache, Input, Worker, link::Linker};
//!
//! fn main() -> cuda_link::Result<()> {
//!     Worker::hook(); // Lets this program be its own worker.
//!     let linker = Linker::new(Arch::current()?)
//!         .inputs([Input::read("kernels.cu")?, Input::read("udf.ptx")?])
//!         .cache(&Cache::user()) // The next run compiles only what has changed.
//!         .worker(&Worker::current_exe()?); // A crash in NVIDIA's code is then an error.
//!
//!     let all: Vec<u8> = linker.link()?.into_bytes();
//!     let one: Vec<u8> = linker.program()?.kernel("softmax")?.into_bytes();
//!     Ok(())
//! }
//! ```
//!
//! [`Linker::link`] compiles every kernel, on all cores. A [`Program`] compiles each one when you
//! first ask for it. [`Linker::also_for`] makes one fatbin for several GPUs. The
//! [`Cache`](crate::Cache) and the [`Worker`](crate::Worker) are optional.
//!
//! Each link chooses between two backends, nvJitLink and the driver. [`Linker::plan`] tells which
//! one beforehand, and [`Linked::plan`] afterwards.

mod assemble;
mod fatbin;
mod front;
#[cfg(fuzzing)]
pub mod fuzz;
mod join;
mod key;
mod linked;
mod linker;
mod modules;
mod optimise;
mod pipeline;
mod plan;
mod program;
mod request;
mod select;
mod tile;
mod verify;

pub use self::linked::Linked;
pub use self::linker::Linker;
pub use self::plan::{Compilation, Plan, PlannedModule};
pub(crate) use self::plan::{excerpts, keeps_its_code};
pub use self::program::{Program, Warming};
pub use self::request::{Emit, Progress};
pub use crate::format::{ImageInfo, Inspection, Kernel, Linkage, Symbol, SymbolKind};
pub use crate::options::{Backend, Compression, Feature};
