//! Finds CUDA's libraries however they were installed, loads them and owns their lifetime.
//!
//! It knows pip wheels, conda, toolkits, the HPC SDK, distributions' packages, containers, WSL,
//! NixOS and Jetson, on Linux and Windows. It needs no CUDA to build.
//!
//! ```
//! use cuda_dyn::{Search, catalog};
//!
//! match Search::new().find(&catalog::NVRTC) {
//!     Ok(found) => {
//!         println!("{} via {}", found.path().display(), found.found_via());
//!         let library = found.load()?;
//!         assert!(library.address(c"nvrtcVersion").is_some());
//!     } // The library is unloaded here.
//!     Err(error) => println!("{error}"), // What was tried, and what to install.
//! }
//! # Ok::<(), cuda_dyn::Error>(())
//! ```
//!
//! - A [`Search`] looks for a [`Component`]: one from the [`catalog`], or one that you describe.
//!   Looking reads headers and runs nothing, so it leaves the process as it was.
//! - A [`Found`] says where the file is, how it was found and what was passed over.
//! - A [`Library`] owns one reference to the loaded file.
//!
//! Whatever the machine's own set-up leads to is trusted, as the system's loader trusts it. The
//! functions that let a caller choose a file are `unsafe`.

pub mod catalog;
mod component;
mod environment;
mod error;
mod found;
mod inspect;
mod install;
mod library;
mod platform;
mod process;
mod release;
mod report;
mod search;
mod slot;
mod version;

pub use component::Component;
pub use environment::Environment;
pub use error::{Error, ErrorKind};
pub use found::Found;
pub use inspect::LibraryFile;
pub use install::Install;
pub use library::Library;
pub use platform::Platform;
pub use report::{Candidate, FoundVia, Reason, Skipped};
pub use search::{Need, Search};
pub use slot::*;
pub use version::Version;
