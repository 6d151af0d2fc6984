//! Finds CUDA's libraries, loads them and owns their lifetime.

mod slot;
mod version;

pub use slot::*;
pub use version::Version;
