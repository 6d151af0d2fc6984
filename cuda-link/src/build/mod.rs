//! For build scripts: GPU code becomes a static library, PTX text or fatbins. No GPU is needed.
//!
//! | To make | Call | It needs |
//! |---|---|---|
//! | A static library with host code, and its link lines | [`library`](Build::library) | nvcc and a C++ compiler |
//! | PTX, as `&str` constants and files | [`ptx`](Build::ptx) | nvcc and a C++ compiler |
//! | Fatbins, and a module that has them | Neither | NVRTC alone |
//!
//! `cuda-link install` fetches all of NVIDIA's part. In `build.rs`:
//!
//! ```no_run
//! use cuda_link::build::Build;
//!
//! fn main() -> cuda_link::Result<()> {
//!     Build::new("src/**/*.cu").flags(["-O3", "--use_fast_math"]).library("kernels").run()
//! }
//! ```
//!
//! Results go through [`Cache::user`](crate::Cache::user), so an edit costs the kernels that it
//! changes, and a build after `cargo clean` compiles nothing. On docs.rs nothing is compiled, and
//! each fatbin and text is empty.
//!
//! # Fatbins
//!
//! ```no_run
//! use cuda_link::{Arch, Worker, build::Build};
//!
//! fn main() -> cuda_link::Result<()> {
//!     Worker::hook();
//!     Build::new("kernels")
//!         .architectures([Arch::SM_80, Arch::SM_90, Arch::SM_90.to_virtual()])
//!         .run()
//! }
//! ```
//!
//! The crate then has `kernels::SCALE.fatbin` for `kernels/scale.cu`, which the driver loads on any
//! of those GPUs:
//!
//! ```text
//! mod kernels {
//!     include!(concat!(env!("OUT_DIR"), "/kernels.rs"));
//! }
//! ```
//!
//! The module has a `Module` for each source, and `ALL`, which lists them. A `Module` has the fields
//! `name`, `fatbin` and `kernels`, and the method `real_name` for what was
//! [instantiated](crate::link::Linker::instantiate). It depends on nothing, not even `std`. The hook
//! lets the script be its own [`Worker`](crate::Worker).

mod builder;
mod cargo;
mod choice;
mod compiler;
mod flags;
mod headers;
mod host;
mod library;
mod module;
mod recipe;
mod run;
mod sources;
mod terminal;
mod together;
mod watch;
mod with_linker;
mod with_nvcc;

pub use self::builder::Build;
pub use self::choice::Choice;
