#![doc = include_str!("../README.md")]

#[path = "generated/common.rs"]
mod common;
#[cfg(any(feature = "v12", feature = "v13"))]
mod major;

/// The whole runtime API of CUDA 12.
#[cfg(feature = "v12")]
#[path = "generated/v12.rs"]
pub mod v12;

/// The whole runtime API of CUDA 13.
#[cfg(feature = "v13")]
#[path = "generated/v13.rs"]
pub mod v13;

pub use common::*;
pub use cuda_dyn;
