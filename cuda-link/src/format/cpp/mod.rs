//! C++ as it passes between nvcc's steps: preprocessed, or written out by the front end.

mod device_code;
mod entity;
mod hints;
mod kernels;
mod markers;
mod preprocessed;
mod statement;
mod tokens;
mod types;
mod without_lines;

pub(crate) use self::device_code::{DeviceCode, Group, Ties};
pub(crate) use self::entity::{Entity, ModuleId, Span};
pub(crate) use self::hints::Hints;
pub(crate) use self::kernels::{KernelBodies, KernelId, Sketch};
pub(crate) use self::markers::{Included, included_files};
pub(crate) use self::preprocessed::Preprocessed;
pub(crate) use self::types::digest_of_types;
pub(crate) use self::without_lines::{digest_without_lines, line_markers};
