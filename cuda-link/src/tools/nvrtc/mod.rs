//! NVRTC, which compiles CUDA C++.

#![warn(clippy::indexing_slicing)]
#![cfg_attr(test, allow(clippy::indexing_slicing))]

mod calls;
mod compiled;
mod data_model;
mod explain;
mod facts;
mod fault;
pub(crate) mod flow;
mod headers;
pub(crate) mod in_links;
mod layouts;
pub(crate) mod mistyped;
mod probe;
mod runs;
mod settings;

pub(crate) use self::calls::JOBS;
pub use self::compiled::Compiled;
pub(crate) use self::data_model::DataModel;
pub(crate) use self::facts::SourceFacts;
pub(crate) use self::headers::{BUNDLES_HEADERS, launches_kernels};
pub use self::probe::Probe;
pub use self::settings::Emit;
pub(crate) use self::settings::Settings;
