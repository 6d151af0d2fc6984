#![cfg_attr(feature = "link", doc = include_str!("../README.md"))]
#![cfg_attr(not(feature = "link"), doc = "Works with whichever CUDA the machine has.")]
#![cfg_attr(docsrs, feature(doc_cfg))]
#![warn(clippy::unwrap_used, clippy::expect_used, clippy::panic)]
#![cfg_attr(test, allow(clippy::unwrap_used, clippy::expect_used, clippy::panic))]

mod arch;
#[cfg(all(feature = "link", feature = "nvvm", feature = "system"))]
pub mod doctor;
pub mod driver;
mod error;
#[cfg(feature = "link")]
pub mod link;
#[cfg(feature = "nvvm")]
pub mod nvvm;
pub mod runtime;
#[cfg(feature = "system")]
pub mod system;

pub use arch::Arch;
pub use cuda_dyn::{self, Version};
pub use error::{Error, ErrorKind, Result};
#[cfg(fuzzing)]
pub use format::fuzz;

// What linking and compiling share.
#[cfg(any(feature = "link", feature = "nvvm"))]
mod cache;
#[cfg(any(feature = "link", feature = "nvvm"))]
mod files;
#[cfg(any(feature = "link", feature = "nvvm"))]
mod format;
#[cfg(any(feature = "link", feature = "nvvm"))]
mod input;
#[cfg(any(feature = "link", feature = "nvvm"))]
mod jobs;
#[cfg(any(feature = "link", feature = "nvvm"))]
mod limits;
#[cfg(any(feature = "link", feature = "nvvm"))]
mod loaded;
#[cfg(any(feature = "link", feature = "nvvm"))]
mod options;
#[cfg(any(feature = "link", feature = "nvvm"))]
mod os;
#[cfg(any(feature = "link", feature = "nvvm"))]
mod run;
#[cfg(any(feature = "link", feature = "nvvm"))]
mod sync;
#[cfg(any(feature = "link", feature = "nvvm"))]
mod toolchain;
#[cfg(any(feature = "link", feature = "nvvm"))]
mod wire;

#[cfg(any(feature = "link", feature = "nvvm"))]
pub use {
    cache::{Cache, CacheUsage},
    format::InputKind,
    input::Input,
    limits::Limits,
    options::{FastCompile, FloatOptions},
    run::{CancelToken, Worker},
    toolchain::Toolchain,
};
