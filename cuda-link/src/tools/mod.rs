//! One room for each of NVIDIA's tools: its flags, its quirks by release, its job and its log.
//!
//! Beside them are the choice of the tools' files, and the runner that takes a job through the cache.

mod caching;
mod commented;
mod methods;
mod runner;
mod toolchain;

#[cfg(feature = "link")]
pub(crate) mod backend;
#[cfg(feature = "link")]
pub(crate) mod culink;
#[cfg(feature = "link")]
pub(crate) mod exchange;
#[cfg(feature = "link")]
pub(crate) mod nvfatbin;
#[cfg(feature = "link")]
pub(crate) mod nvjitlink;
#[cfg(feature = "nvrtc")]
pub(crate) mod nvrtc;
#[cfg(feature = "nvvm")]
pub(crate) mod nvvm;
#[cfg(feature = "link")]
pub(crate) mod ptxas;
#[cfg(feature = "link")]
pub(crate) mod tileiras;

pub(crate) use self::caching::{Cached, KeyParts};
pub(crate) use self::methods::{probe_methods, runner_methods};
pub(crate) use self::runner::{Executor, Outcome, Runner};
pub use self::toolchain::Toolchain;
pub(crate) use self::toolchain::{Role, Tool};
