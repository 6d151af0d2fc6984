//! The functions that we rename with a macro, and refusing a symbol that the macro has caught.

use crate::{Error, Result};

/// The functions to which NVRTC gives other types than nvcc does. `mistyped.h` tells how we cope.
pub(crate) const MISTYPED: [&str; 5] = ["pow", "isfinite", "isinf", "isnan", "signbit"];

/// Fails if a kernel in this PTX or cubin has lost its name to the macro for `pow` or its like.
pub(crate) fn check_kernel_names(image: &[u8]) -> Result<()> {
    // Only a kernel has one of these before its name.
    let starts = [&b".entry "[..], b".nv.constant0."]
        .into_iter()
        .flat_map(|mark| memchr::memmem::find_iter(image, mark).map(move |at| at + mark.len()));
    let mut names =
        starts.filter_map(|at| image.get(at..)?.split(|byte| b"(\0\n".contains(byte)).next());
    names.try_for_each(|name| check_symbol_name(&String::from_utf8_lossy(name)))
}

/// Fails if `symbol` has lost its name to the macro for `pow` or its like.
pub(crate) fn check_symbol_name(symbol: &str) -> Result<()> {
    let is_renamed = |function: &&str| symbol.contains(&format!("__cuda_link_{function}"));
    let Some(function) = MISTYPED.into_iter().find(is_renamed) else { return Ok(()) };
    let message = format!(
        "the source calls the global {function}, which takes a macro to get nvcc's type from NVRTC, \
         and that macro would rename its own {function} to {symbol}"
    );
    Err(Error::unsupported(message)
        .with_fix(format!("call std::{function} instead of the global one")))
}
