#![doc = include_str!("../README.md")]
//!
//! ## Notice
//!
//! ```text
#![doc = include_str!("../NOTICE")]
//! ```

mod generated;

pub use cuda_dyn;
pub use generated::*;
