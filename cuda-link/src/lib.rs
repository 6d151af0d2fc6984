//! Links and compiles GPU code with whichever CUDA the machine has.

#![warn(clippy::unwrap_used, clippy::expect_used, clippy::panic)]
#![cfg_attr(test, allow(clippy::unwrap_used, clippy::expect_used, clippy::panic))]

mod arch;
mod error;
#[cfg(any(feature = "link", feature = "nvvm"))]
mod format;
#[cfg(any(feature = "link", feature = "nvvm"))]
mod limits;
#[cfg(feature = "link")]
pub mod link;

pub use arch::Arch;
pub use cuda_dyn::{self, Version};
pub use error::{Error, ErrorKind, Result};
#[cfg(fuzzing)]
pub use format::fuzz;
#[cfg(any(feature = "link", feature = "nvvm"))]
pub use limits::Limits;
