//! The versions of the installed CUDA runtime and driver. Neither needs a GPU.
//!
//! ```
//! use cuda_link::runtime;
//!
//! match runtime::version() {
//!     Ok(version) => println!("CUDA runtime {version}"),
//!     Err(error) => println!("{error}"),
//! }
//! match runtime::driver_release() {
//!     Ok(Some(version)) => println!("the driver runs CUDA up to {version}"),
//!     Ok(None) => println!("there is no driver"),
//!     Err(error) => println!("{error}"),
//! }
//! ```

use cuda_dyn::{Found, Library, Reason, Search, Skipped, catalog};
use cudart_sys::{Cudart, cudaError_t};

use crate::driver::Driver;
use crate::error::require;
use crate::{Error, ErrorKind, Result, Version};

/// The version of the CUDA runtime that discovery finds here, such as 12.9.
///
/// The library is loaded, asked and unloaded. A copy that the process had already loaded is the
/// one that is asked, and it stays.
///
/// # Errors
///
/// [`ErrorKind::MissingLibrary`] if there is no runtime, and otherwise as for [`version_of`].
#[doc(alias = "cudaRuntimeGetVersion")]
pub fn version() -> Result<Version> {
    version_of(&Search::new().find(&catalog::CUDART)?)
}

/// The version of one copy of the runtime, from a search of your own for [`catalog::CUDART`].
///
/// # Errors
///
/// If the file is some other component, does not load, or does not tell. Each error names it.
pub fn version_of(runtime: &Found) -> Result<Version> {
    ask(runtime).map_err(|error| error.with_library(runtime.path(), runtime.release()))
}

fn ask(runtime: &Found) -> Result<Version> {
    if *runtime.component() != catalog::CUDART {
        let message = format!("{} is not the CUDA runtime", runtime.component().name());
        return Err(Error::invalid(message));
    }
    // SAFETY: discovery chose this file as the runtime.
    let cudart = unsafe { Cudart::new(runtime.load()?) };
    let mut number = 0;
    // SAFETY: it writes one integer.
    let result = unsafe { require!(cudart, cudaRuntimeGetVersion)?.call(&mut number) };
    if result == cudaError_t::cudaSuccess && number > 0 {
        return Ok(Version::from_cuda_number(number.unsigned_abs()));
    }
    // From 13.0 the Windows library needs a driver to answer, but its file describes it.
    let described = runtime.release().filter(|_| cfg!(windows));
    described.map(Version::without_patch).ok_or_else(|| {
        let message = format!("the runtime did not tell its version: it returned {}", result.0);
        Error::new(ErrorKind::Driver, message).with_code(result.0.cast_signed())
    })
}

/// The newest CUDA that the installed driver runs, such as 13.0, or `None` if there is no driver.
///
/// This loads the driver, which then stays, but does not initialise it.
///
/// # Errors
///
/// If a driver is there but is damaged, was wrongly chosen, does not load, or does not tell.
#[doc(alias = "cuDriverGetVersion", alias = "cudaDriverGetVersion")]
pub fn driver_release() -> Result<Option<Version>> {
    let is_no_driver =
        |file: &Skipped| matches!(file.reason(), Reason::Stub | Reason::WrongPlatform(_));
    match Library::shared(&catalog::DRIVER) {
        Ok(_) => Driver::shared()?.release().map(Some),
        Err(error)
            if error.kind() == cuda_dyn::ErrorKind::NotInstalled
                && error.skipped().iter().all(is_no_driver) =>
        {
            Ok(None)
        }
        Err(error) => Err(error.into()),
    }
}
