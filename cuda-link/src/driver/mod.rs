//! For programs that call the CUDA driver themselves, through cudarc or otherwise.
//!
//! - [`explain`] turns one of the driver's codes into the file at fault and the fix.
//! - [`prepare_jit`] keeps error 221 from happening where the right file is on disk.
//! - [`make_loadable`] turns PTX or Tile IR into a cubin where the driver can't compile it.
//!
//! ```
//! // A code from cudarc, as in `error.0 as i32`.
//! if let Some(error) = cuda_link::driver::explain(802) {
//!     println!("{error}");
//! }
//! ```

mod context;
mod explain;
pub(crate) mod health;
mod jit;
mod library;
#[path = "generated.rs"]
pub(crate) mod sys;

use std::ffi::{CStr, c_char};
use std::ptr;

use cuda_dyn::Search;

pub(crate) use self::context::Context;
pub use self::explain::{explain, explain_with};
use self::health::{Machine, codes};
pub use self::jit::prepare_jit;
pub(crate) use self::library::Driver;
use self::sys::{CUdevice, CUresult};
#[cfg(feature = "link")]
pub use crate::loadable::{make_loadable, make_loadable_with};
use crate::{Arch, Error, ErrorKind, Result, Version};

/// Calls one of the driver's functions, and so needs `unsafe`. A failure goes to [`Driver::check`].
macro_rules! checked {
    ($driver:expr, $action:expr, $function:ident($($argument:expr),*)) => {
        $crate::error::require!($driver.api, $function)
            .and_then(|function| $driver.check(function.call($($argument),*), $action))
    };
}

pub(crate) use checked;

impl Driver {
    /// `action` reads as in "the driver could not {action}".
    pub(crate) fn check(&self, result: CUresult, action: &str) -> Result<()> {
        if result == CUresult::CUDA_SUCCESS { Ok(()) } else { Err(self.failure(result, action)) }
    }

    #[cold]
    fn failure(&self, result: CUresult, action: &str) -> Error {
        let code = result.0.cast_signed();
        let name = self.error_name(result).or(codes::meaning(code).map(Into::into));
        let name = name.unwrap_or("unknown to the driver".into());
        let message = format!("the driver could not {action}: error {code} ({name})");
        let error = self.blame(Error::new(ErrorKind::Driver, message).with_code(code));
        explain::remember(code);
        match codes::meaning(code) {
            Some(_) => explain::explained(error, code, &self.machine(), Some(self)),
            None => error,
        }
    }

    /// Names the driver's file and release in `error`.
    fn blame(&self, error: Error) -> Error {
        match self.api.library() {
            Some(library) => error.with_library(library.path(), self.ask_release().ok()),
            None => error,
        }
    }

    pub(crate) fn machine(&self) -> Machine {
        match self.api.library() {
            Some(library) => Machine::using(library.path()),
            None => Machine::new(&Search::new()),
        }
    }

    fn error_name(&self, result: CUresult) -> Option<String> {
        let mut name: *const c_char = ptr::null();
        // SAFETY: it writes one pointer, and takes any code.
        let found = unsafe { self.api.cuGetErrorName()?.call(result, &mut name) };
        let is_known = found == CUresult::CUDA_SUCCESS && !name.is_null();
        // SAFETY: on success the pointer is to a static C string.
        is_known.then(|| unsafe { CStr::from_ptr(name) }.to_string_lossy().into_owned())
    }

    /// The newest CUDA that the driver runs.
    pub(crate) fn release(&self) -> Result<Version> {
        self.ask_release().map_err(|failure| match failure {
            Some(result) => self.failure(result, "tell its version"),
            None => Error::missing_function("cuDriverGetVersion"),
        })
    }

    pub(crate) fn init(&self) -> Result<()> {
        // SAFETY: it takes no pointer, and may be called again and again.
        unsafe { checked!(self, "start", cuInit(0)) }
    }

    /// How many GPUs CUDA sees. The driver must be initialised.
    pub(crate) fn device_count(&self) -> Result<i32> {
        let mut count = 0;
        // SAFETY: it writes one integer.
        unsafe { checked!(self, "count the GPUs", cuDeviceGetCount(&mut count)) }.map(|()| count)
    }

    /// The GPU with this CUDA ordinal. The driver must be initialised.
    pub(crate) fn device(&self, ordinal: i32) -> Result<CUdevice> {
        let mut device = 0;
        // SAFETY: it writes one integer, and checks the ordinal.
        unsafe { checked!(self, "find a GPU", cuDeviceGet(&mut device, ordinal)) }.map(|()| device)
    }

    pub(crate) fn arch(&self, device: CUdevice) -> Result<Arch> {
        self.ask_arch(device).map_err(|failure| match failure {
            Some(result) => self.failure(result, "tell the GPU's architecture"),
            None => Error::missing_function("cuDeviceGetAttribute"),
        })
    }

    fn current_arch(&self) -> Result<Arch> {
        self.init()?;
        self.context_arch().map_or_else(|| self.arch(self.device(0)?), Ok)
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
        arch.map_err(|error| {
            let other = error.fix().map_or(String::new(), |fix| format!("; or {fix}"));
            let fix =
                format!("name the architecture, as with `--arch sm_90` or `Arch::SM_90`{other}");
            error.prefixed("the GPU's architecture is unknown").with_fix(fix)
        })
    }
}
