//! Links CUDA C++, PTX, cubins, fatbins, objects, archives, LTO-IR and NVVM IR into a loadable cubin.
//!
//! ```no_run
//! use cuda_link::{Arch, Input, link::Linker};
//!
//! let linked = Linker::new(Arch::SM_90)
//!     .input(Input::read("kernel.ltoir")?)
//!     .input(Input::read("udf.ptx")?)
//!     .link()?;
//! let cubin: Vec<u8> = linked.into_bytes();
//! # Ok::<(), cuda_link::Error>(())
//! ```
//!
//! [`Linker::program`] compiles only the kernels that you ask for, when you ask.
//! [`Linker::also_for`] makes one fatbin for several GPUs.
//!
//! Each link chooses between two backends, nvJitLink and the driver. [`Linker::plan`] tells which
//! one beforehand, and [`Linked::plan`] afterwards.

mod assemble;
mod backend;
mod failure;
mod fatbin;
mod flow;
pub(crate) mod format;
mod front;
#[cfg(fuzzing)]
pub mod fuzz;
mod kept;
mod linked;
mod linker;
mod plan;
mod program;
mod recipe;
mod request;
mod select;
mod shares;
mod tile;
mod verify;

pub(crate) use self::backend::JOBS;
pub(crate) use self::fatbin::JOBS as FATBIN_JOBS;
#[cfg(all(feature = "nvvm", feature = "system"))]
pub(crate) use self::format::releases::writes_newer_ptx;
pub use self::format::{ImageInfo, Inspection, Kernel, Linkage, Symbol, SymbolKind};
pub use self::linked::Linked;
pub use self::linker::Linker;
pub use self::plan::{Compilation, Plan, PlannedModule};
pub use self::program::{Program, Warming};
pub use self::request::{Backend, Compression, Emit, Feature, Progress};
