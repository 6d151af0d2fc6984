#![doc = include_str!("../README.md")]

mod generated;

pub use cuda_dyn;
pub use generated::*;
