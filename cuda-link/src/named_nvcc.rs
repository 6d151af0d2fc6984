//! The nvcc that a user has named for cc, cudaforge or CMake.

use std::path::PathBuf;

use crate::{Error, Result};

pub(crate) const NAME_NVCC: [&str; 2] = ["NVCC", "CUDACXX"];

/// A bare `nvcc` is left to discovery.
pub(crate) fn named_nvcc() -> Option<Result<PathBuf>> {
    let named = |name| Some((name, PathBuf::from(std::env::var_os(name)?)));
    let (name, path) =
        NAME_NVCC.into_iter().filter_map(named).find(|(_, path)| path.is_absolute())?;
    let absent = Error::invalid(format!("{name} names {}, which is no file", path.display()));
    Some(if path.is_file() {
        Ok(path)
    } else {
        Err(absent.with_fix("give it nvcc's full path and nothing else, or unset it"))
    })
}
