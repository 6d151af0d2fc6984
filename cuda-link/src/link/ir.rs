//! NVVM IR as an input to a link.

use super::Linker;
use super::prepare::Module;
use crate::run::Deadline;
use crate::{Error, ErrorKind, Input, Result};

/// Compiles each source to one module of PTX or LTO-IR, in the same order.
pub(super) fn compile(_: &Linker, _: &[&Input], _: bool, _: &Deadline) -> Result<Vec<Module>> {
    Err(Error::new(ErrorKind::NotSupported, "linking NVVM IR needs cuda-link's `nvvm` feature"))
}
