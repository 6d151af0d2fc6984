#![doc = include_str!("../README.md")]

pub mod catalog;
mod component;
mod environment;
mod error;
mod inspect;
mod install;
mod library;
mod list;
mod platform;
mod process;
mod report;
mod search;
#[cfg(feature = "serde")]
mod serialize;
mod shared;
mod slot;
mod version;

pub use component::Component;
pub use environment::Environment;
pub use error::{Error, ErrorKind};
pub use inspect::LibraryFile;
pub use install::Install;
pub use library::Library;
/// A table's `shared()` uses this. A `OnceLock` would hang a child forked while it is being set.
#[doc(hidden)]
pub use once_cell::race::OnceBox as __OnceBox;
pub use platform::Platform;
pub use report::{Candidate, FoundVia, Need, Reason, Skipped};
pub use search::{Found, Search};
pub use slot::*;
pub use version::{ParseVersionError, Version};
