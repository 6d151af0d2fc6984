#![cfg_attr(feature = "link", doc = include_str!("../README.md"))]
#![cfg_attr(not(feature = "link"), doc = "Works with whichever CUDA the machine has.")]
#![cfg_attr(docsrs, feature(doc_cfg))]
#![warn(clippy::unwrap_used, clippy::expect_used, clippy::panic)]
#![cfg_attr(test, allow(clippy::unwrap_used, clippy::expect_used, clippy::panic))]

mod arch;
#[cfg(feature = "build")]
pub mod build;
#[cfg(all(feature = "link", feature = "nvvm", feature = "system"))]
pub mod doctor;
pub mod driver;
#[cfg(any(feature = "link", feature = "nvrtc"))]
mod engine;
mod error;
#[cfg(any(feature = "link", feature = "nvrtc"))]
mod hook;
#[cfg(feature = "link")]
pub mod link;
#[cfg(feature = "link")]
mod loadable;
#[cfg(feature = "nvrtc")]
pub mod nvrtc;
#[cfg(feature = "nvvm")]
pub mod nvvm;
pub mod runtime;
#[cfg(feature = "system")]
pub mod system;

pub use arch::Arch;
pub use cuda_dyn::{self, Version};
#[cfg(any(feature = "link", feature = "nvrtc"))]
pub use engine::{
    cache::{Cache, CacheCounters, CacheUsage, Store},
    exec::{Budget, CancelToken, Task, Worker},
    input::{Input, InputKind, Limits},
    options::{FastCompile, FloatOptions},
    tools::Toolchain,
};
pub use error::{Error, ErrorKind, Result};
#[cfg(fuzzing)]
pub use link::fuzz;
