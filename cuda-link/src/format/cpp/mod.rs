//! C++ as it passes between nvcc's steps: preprocessed, or written out by the front end.

mod device_code;
mod kernels;
mod markers;
mod tokens;

pub(crate) use self::device_code::DeviceCode;
pub(crate) use self::kernels::{KernelBodies, KernelId};
pub(crate) use self::markers::{Included, included_files};
