#![cfg_attr(feature = "link", doc = include_str!("../README.md"))]
#![cfg_attr(not(feature = "link"), doc = "Works with whichever CUDA the machine has.")]
//!
//! # Where to go
//!
//! | To | Use | Feature |
//! |---|---|---|
//! | Compile and link at run time, all kernels or each on demand | [`mod@link`] | `link` |
//! | Build a static library, PTX or fatbins from `build.rs` | [`build`] | `build` |
//! | Get NVRTC's or libNVVM's own output, or ask what they support | [`nvrtc`], [`nvvm`] | Their names |
//! | Reuse results across runs and machines | [`Cache`] | Any of those |
//! | Share them with a team, through the Redis or S3 that `CUDA_LINK_STORE` names | [`Cache::user`] | `store` |
//! | Survive crashes, set time limits and bound a server | [`Worker`], [`Budget`], [`Task`] | Any of those |
//! | Monitor GPUs | [`system`] | `system` |
//! | Learn what is wrong with a machine, or with one of the driver's codes | [`doctor`], [`driver`] | `link` and `system`; none |
//! | Read the installed versions | [`runtime`] | None |
//!
//! `link` and `system` are the default, and `link` brings both compilers. `serde` makes the results
//! of `system` serialisable, and `cli` builds the `cuda-link` command.
//!
//! # How CUDA is found
//!
//! At run time, when a library is first needed, in this order:
//!
//! 1. `CUDA_DYN_ROOT`, which names a toolkit, a conda prefix or a virtual environment.
//! 2. What the process has loaded already.
//! 3. pip wheels in the active virtual environment, then the active conda prefix.
//! 4. `CUDA_PATH` and `CUDA_HOME`, the system loader's places, and `/usr/local/cuda` and its like.
//! 5. What Python would import, toolkits on `PATH`, and what `cuda-link install` has fetched.
//!
//! The working directory is never searched. PyTorch's wheels are enough for plain C++. When a part
//! is missing, the error has one pinned `pip install` line that fits the other wheels and the driver.
//! [`cuda_dyn::Search`] has the whole order, and a [`Toolchain`] makes another choice.
#![cfg_attr(not(docsrs), allow(rustdoc::broken_intra_doc_links))] // Some need a feature.
#![cfg_attr(docsrs, feature(doc_cfg))]
#![warn(clippy::unwrap_used, clippy::expect_used, clippy::panic)]
#![cfg_attr(test, allow(clippy::unwrap_used, clippy::expect_used, clippy::panic))]
// Only a build for Linux with every feature uses all of the shared rooms.
#![cfg_attr(
    not(all(feature = "build", feature = "cli", target_os = "linux")),
    allow(dead_code, unreachable_pub, unused_imports, unused_macros)
)]

#[cfg(any(feature = "nvrtc", feature = "nvvm"))]
mod any_path;
mod arch;
#[cfg(feature = "build")]
pub mod build;
#[cfg(any(feature = "nvrtc", feature = "nvvm"))]
mod bulk;
#[cfg(any(feature = "nvrtc", feature = "nvvm"))]
mod cache;
#[cfg(all(feature = "link", feature = "system"))]
pub mod doctor;
pub mod driver;
mod error;
#[cfg(any(feature = "nvrtc", feature = "nvvm"))]
mod exec;
#[cfg(feature = "cli")]
#[doc(hidden)]
pub mod flags;
#[cfg(any(feature = "nvrtc", feature = "nvvm"))]
mod format;
#[cfg(any(feature = "nvrtc", feature = "nvvm"))]
mod hook;
#[cfg(any(feature = "nvrtc", feature = "nvvm"))]
mod input;
#[cfg(feature = "install")]
#[doc(hidden)]
pub mod install;
#[cfg(feature = "link")]
pub mod link;
#[cfg(feature = "link")]
mod loadable;
#[cfg(any(feature = "build", feature = "cli"))]
mod named_nvcc;
#[cfg(all(any(feature = "build", feature = "cli"), target_os = "linux"))]
#[doc(hidden)]
pub mod nvcc;
#[cfg(feature = "nvrtc")]
pub mod nvrtc;
#[cfg(feature = "nvvm")]
pub mod nvvm;
#[cfg(any(feature = "nvrtc", feature = "nvvm"))]
mod options;
#[cfg(any(feature = "nvrtc", feature = "nvvm"))]
mod output;
pub mod runtime;
#[cfg(feature = "system")]
pub mod system;
#[cfg(feature = "link")]
mod targets;
#[cfg(any(feature = "install", feature = "store"))]
mod tls;
#[cfg(any(feature = "nvrtc", feature = "nvvm"))]
mod tools;

pub use cuda_dyn::{self, Version};

pub use self::arch::Arch;
pub use self::error::{Error, ErrorKind, Result};
#[cfg(any(feature = "nvrtc", feature = "nvvm"))]
pub use self::{
    cache::{Cache, CacheCounters, CacheUsage, Store},
    exec::{Budget, CancelToken, Task, Worker},
    input::{Input, InputKind, Limits},
    options::{FastCompile, FloatOptions},
    tools::Toolchain,
};
#[cfg(fuzzing)]
pub use self::{
    format::listing::fuzz as fuzz_listing, format::nvvm_ir::fuzz as fuzz_ir, link::fuzz,
};
