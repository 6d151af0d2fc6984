//! The driver's library, and the questions whose failure needs no explaining.

use std::path::PathBuf;

use cuda_dyn::{Library, catalog};
use once_cell::race::OnceBox;

use super::sys::{self, CUdevice, CUdevice_attribute, CUresult};
#[cfg(feature = "link")]
use crate::exec::{Loaded, ToolFile};
use crate::{Arch, Result, Version};

/// A loaded driver library.
pub(crate) struct Driver {
    pub(crate) api: sys::Driver,
    /// Set once the PTX compiler's file is known to be right: to the file, if we had to open it.
    pub(super) jit: OnceBox<Option<PathBuf>>,
    /// Set once no variable was seen to turn that compiler off.
    pub(super) jit_is_on: OnceBox<()>,
}

impl Driver {
    /// # Safety
    ///
    /// `library` must be the CUDA driver.
    pub(super) unsafe fn new(library: Library) -> Self {
        // SAFETY: the caller's promise.
        let api = unsafe { sys::Driver::new(library) };
        Self { api, jit: OnceBox::new(), jit_is_on: OnceBox::new() }
    }

    /// The driver that the rest of the process uses. Loading does not initialise it.
    pub(crate) fn shared() -> Result<&'static Self> {
        static SHARED: OnceBox<Driver> = OnceBox::new();
        let library = Library::shared(&catalog::DRIVER)?;
        // SAFETY: discovery chose this file as the driver.
        Ok(SHARED.get_or_init(|| Box::new(unsafe { Self::new(library) })))
    }

    /// The driver that a job names.
    #[cfg(feature = "link")]
    pub(crate) fn from_file(file: &ToolFile) -> Result<&'static Self> {
        static LOADED: Loaded<Driver> = Loaded::new();
        // SAFETY: discovery chose this file as the driver.
        LOADED.get(file, |library| unsafe { Self::new(library) })
    }

    /// The newest CUDA that the driver runs. The error is `None` if the function is missing.
    pub(super) fn ask_release(&self) -> Result<Version, Option<CUresult>> {
        let mut number = 0;
        // SAFETY: it writes one integer, and needs no initialisation.
        match unsafe { self.api.cuDriverGetVersion().ok_or(None)?.call(&mut number) } {
            CUresult::CUDA_SUCCESS => Ok(Version::from_cuda_number(number.unsigned_abs())),
            failure => Err(Some(failure)),
        }
    }

    /// A GPU's architecture. The error is `None` if the function is missing.
    pub(super) fn ask_arch(&self, device: CUdevice) -> Result<Arch, Option<CUresult>> {
        let get = |attribute| {
            let (mut value, ask) = (0, self.api.cuDeviceGetAttribute().ok_or(None)?);
            // SAFETY: it writes one integer, and checks the device.
            match unsafe { ask.call(&mut value, attribute, device) } {
                CUresult::CUDA_SUCCESS => Ok(value.unsigned_abs()),
                failure => Err(Some(failure)),
            }
        };
        let major = get(CUdevice_attribute::CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MAJOR)?;
        let minor = get(CUdevice_attribute::CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MINOR)?;
        Ok(Arch::sm(major.saturating_mul(10).saturating_add(minor)))
    }

    /// The current context's architecture. It makes no error, so explaining one can use it.
    pub(super) fn context_arch(&self) -> Option<Arch> {
        let mut device = 0;
        // SAFETY: it writes one integer.
        let result = unsafe { self.api.cuCtxGetDevice()?.call(&mut device) };
        (result == CUresult::CUDA_SUCCESS).then(|| self.ask_arch(device).ok())?
    }
}
