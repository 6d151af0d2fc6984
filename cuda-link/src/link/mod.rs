//! Links PTX, cubins, fatbins, objects, archives, LTO-IR and NVVM IR into a loadable cubin.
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
//! Each link chooses between two backends, nvJitLink and the driver. [`Linker::plan`] tells which
//! one beforehand, and [`Linked::plan`] afterwards.

mod assemble;
mod backend;
pub(crate) mod check;
mod choose;
mod feature;
mod flags;
mod flow;
pub(crate) mod format;
#[cfg(fuzzing)]
pub mod fuzz;
mod independent;
mod ir;
mod linked;
mod linker;
mod pieces;
mod plan;
mod prepare;
mod ptxas;
mod recovery;
mod settings;
mod variables;

pub use self::feature::Feature;
pub use self::format::{ImageInfo, Inspection, Kernel, Linkage, Symbol, SymbolKind};
pub use self::linked::Linked;
pub use self::linker::{Linker, Progress};
pub use self::plan::{Backend, Compilation, Plan, PlannedModule};
pub use self::settings::Emit;

pub(crate) use self::backend::JOBS;
