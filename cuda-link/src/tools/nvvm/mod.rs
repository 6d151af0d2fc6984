//! libNVVM, which compiles NVVM IR.

#![warn(clippy::indexing_slicing)]
#![cfg_attr(test, allow(clippy::indexing_slicing))]

pub(crate) mod adapt;
mod calls;
mod compiled;
mod explain;
pub(crate) mod flow;
mod keep_alive;
mod prepared;
mod probe;
mod settings;
mod sources;

pub(crate) use self::calls::JOBS;
pub use self::compiled::Compiled;
pub use self::probe::Probe;
pub use self::settings::Emit;
pub(crate) use self::settings::Settings;
