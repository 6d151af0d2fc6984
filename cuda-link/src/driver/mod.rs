//! The driver library: its version, its GPUs and its errors.

#[cfg(feature = "link")]
mod context;
#[path = "generated.rs"]
pub(crate) mod sys;

use std::ffi::{CStr, c_char};
use std::ptr;
use std::sync::OnceLock;

use cuda_dyn::{Library, catalog};

#[cfg(feature = "link")]
pub(crate) use self::context::Context;
use self::sys::{CUdevice, CUdevice_attribute, CUresult};
use crate::error::require;
use crate::{Arch, Error, ErrorKind, Result, Version};

/// A loaded driver library.
pub(crate) struct Driver {
    pub(crate) api: sys::Driver,
}

impl Driver {
    /// # Safety
    ///
    /// `library` must be the CUDA driver.
    unsafe fn new(library: Library) -> Self {
        // SAFETY: the caller's promise.
        Self { api: unsafe { sys::Driver::new(library) } }
    }

    /// The driver that the rest of the process uses. Loading does not initialise it.
    pub(crate) fn shared() -> Result<&'static Self> {
        static SHARED: OnceLock<Driver> = OnceLock::new();
        let library = Library::shared(&catalog::DRIVER)?;
        // SAFETY: discovery chose this file as the driver.
        Ok(SHARED.get_or_init(|| unsafe { Self::new(library) }))
    }

    /// The driver that a job names.
    #[cfg(feature = "link")]
    pub(crate) fn from_file(file: &crate::toolchain::ToolFile) -> Result<&'static Self> {
        // SAFETY: discovery chose this file as the driver.
        crate::loaded::get(file, |library| unsafe { Self::new(library) })
    }

    /// `action` reads as in "the driver could not {action}".
    pub(crate) fn check(&self, result: CUresult, action: &str) -> Result<()> {
        if result == CUresult::CUDA_SUCCESS {
            return Ok(());
        }
        let (code, name) =
            (result.0, self.error_name(result).unwrap_or("unknown to the driver".into()));
        let message = format!("the driver could not {action}: error {code} ({name})");
        let error = Error::new(ErrorKind::Driver, message).with_code(code.cast_signed());
        Err(match self.api.library() {
            Some(library) => error.with_library(library.path(), self.number().ok()),
            None => error,
        })
    }

    fn error_name(&self, result: CUresult) -> Option<String> {
        let mut name: *const c_char = ptr::null();
        // SAFETY: it writes one pointer, and takes any code.
        let found = unsafe { self.api.cuGetErrorName()?.call(result, &mut name) };
        let is_known = found == CUresult::CUDA_SUCCESS && !name.is_null();
        // SAFETY: on success the pointer is to a static C string.
        is_known.then(|| unsafe { CStr::from_ptr(name) }.to_string_lossy().into_owned())
    }

    fn number(&self) -> Result<Version, Option<CUresult>> {
        let mut number = 0;
        // SAFETY: it writes one integer, and needs no initialisation.
        match unsafe { self.api.cuDriverGetVersion().ok_or(None)?.call(&mut number) } {
            CUresult::CUDA_SUCCESS => Ok(Version::from_cuda_number(number.unsigned_abs())),
            failure => Err(Some(failure)),
        }
    }

    /// The newest CUDA that the driver runs.
    pub(crate) fn release(&self) -> Result<Version> {
        self.number().map_err(|failure| {
            let error = failure.and_then(|result| self.check(result, "tell its version").err());
            error.unwrap_or_else(|| Error::missing_function("cuDriverGetVersion"))
        })
    }

    pub(crate) fn init(&self) -> Result<()> {
        // SAFETY: it takes no pointer, and may be called again and again.
        self.check(unsafe { require!(self.api, cuInit)?.call(0) }, "start")
    }

    /// Whether the calling thread has a current context. The driver must be initialised.
    pub(crate) fn has_context(&self) -> Result<bool> {
        let mut context = ptr::null_mut();
        // SAFETY: it writes one handle.
        let result = unsafe { require!(self.api, cuCtxGetCurrent)?.call(&mut context) };
        self.check(result, "tell the current context").map(|()| !context.is_null())
    }

    /// The GPU with this CUDA ordinal. The driver must be initialised.
    pub(crate) fn device(&self, ordinal: i32) -> Result<CUdevice> {
        let mut device = 0;
        // SAFETY: it writes one integer, and checks the ordinal.
        let result = unsafe { require!(self.api, cuDeviceGet)?.call(&mut device, ordinal) };
        self.check(result, "find a GPU").map(|()| device)
    }

    pub(crate) fn arch(&self, device: CUdevice) -> Result<Arch> {
        let get = |attribute| {
            let mut value = 0;
            // SAFETY: it writes one integer, and checks the device.
            let result = unsafe {
                require!(self.api, cuDeviceGetAttribute)?.call(&mut value, attribute, device)
            };
            self.check(result, "tell the GPU's architecture").map(|()| value.unsigned_abs())
        };
        let major = get(CUdevice_attribute::CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MAJOR)?;
        let minor = get(CUdevice_attribute::CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MINOR)?;
        Ok(Arch::sm(major.saturating_mul(10).saturating_add(minor)))
    }

    fn current_arch(&self) -> Result<Arch> {
        self.init()?;
        if !self.has_context()? {
            return self.arch(self.device(0)?);
        }
        let mut device = 0;
        // SAFETY: it writes one integer.
        let result = unsafe { require!(self.api, cuCtxGetDevice)?.call(&mut device) };
        self.check(result, "tell the current GPU")?;
        self.arch(device)
    }
}

impl Arch {
    /// The architecture of the current context's GPU, or else of the first one.
    ///
    /// This initialises the driver, which takes a tenth of a second or more.
    ///
    /// # Errors
    ///
    /// [`ErrorKind::MissingLibrary`] without a driver, and [`ErrorKind::Driver`] without a GPU.
    pub fn current() -> Result<Self> {
        let arch = Driver::shared().and_then(Driver::current_arch);
        arch.map_err(|error| error.prefixed("the GPU's architecture is unknown"))
    }
}
