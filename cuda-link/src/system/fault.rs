//! Why a call gave no answer, in a form that costs nothing until it is reported.

use nvml_sys::nvmlReturn_t as Code;

use crate::{Error, ErrorKind};

pub(super) type Answer<T> = Result<T, Fault>;

#[derive(Clone, Copy)]
pub(super) struct Fault {
    function: &'static str,
    cause: Cause,
}

#[derive(Clone, Copy, PartialEq)]
enum Cause {
    /// The library has no such symbol.
    Missing,
    /// The call succeeded, but left its mark for "not available".
    NoValue,
    /// The device was not found again after its handle ended.
    Gone,
    Failed(Code),
}

impl Fault {
    #[inline]
    pub(super) fn new(function: &'static str, code: Code) -> Self {
        Self { function, cause: Cause::Failed(code) }
    }

    #[inline]
    pub(super) fn missing(function: &'static str) -> Self {
        Self { function, cause: Cause::Missing }
    }

    #[inline]
    pub(super) fn no_value(function: &'static str) -> Self {
        Self { function, cause: Cause::NoValue }
    }

    #[inline]
    pub(super) fn gone() -> Self {
        Self { function: "nvmlDeviceGetHandleByUUID", cause: Cause::Gone }
    }

    #[inline]
    pub(super) fn check(function: &'static str, code: Code) -> Answer<()> {
        if code == Code::NVML_SUCCESS { Ok(()) } else { Err(Self::new(function, code)) }
    }

    #[inline]
    pub(super) fn is(self, code: Code) -> bool {
        self.cause == Cause::Failed(code)
    }

    pub(super) fn kind(self) -> ErrorKind {
        self.describe().0
    }

    /// The kind, what it means, and the fix or nothing.
    fn describe(self) -> (ErrorKind, &'static str, &'static str) {
        use ErrorKind::*;
        const ABSENT: (ErrorKind, &str, &str) =
            (MissingFunction, "not in this driver", "install a newer driver");
        let code = match self.cause {
            Cause::Missing => return ABSENT,
            Cause::NoValue => return (NotSupported, "not supported: the driver has no value", ""),
            Cause::Gone => {
                return (NotFound, "the device was removed or reset", "look the device up again");
            }
            Cause::Failed(code) => code,
        };
        match code {
            Code::NVML_ERROR_FUNCTION_NOT_FOUND | Code::NVML_ERROR_ARGUMENT_VERSION_MISMATCH => {
                ABSENT
            }
            Code::NVML_ERROR_DEPRECATED => (MissingFunction, "no longer in this driver", ""),
            Code::NVML_ERROR_NOT_SUPPORTED
            | Code::NVML_ERROR_VGPU_ECC_NOT_SUPPORTED
            | Code::NVML_ERROR_FREQ_NOT_SUPPORTED
            | Code::NVML_ERROR_RESET_TYPE_NOT_SUPPORTED => (NotSupported, "not supported", ""),
            Code::NVML_ERROR_NO_PERMISSION => {
                (NoPermission, "no permission", "run as root or as an administrator")
            }
            Code::NVML_ERROR_OPERATING_SYSTEM => (
                NoPermission,
                "the operating system blocks access to the GPU",
                "give the container or control group access to the GPU",
            ),
            Code::NVML_ERROR_GPU_IS_LOST => {
                (GpuLost, "the GPU is lost", "look for an Xid in the kernel's log, and reboot")
            }
            Code::NVML_ERROR_RESET_REQUIRED => {
                (GpuLost, "the GPU needs a reset", "reset the GPU, or reboot")
            }
            Code::NVML_ERROR_NOT_FOUND => (NotFound, "not found", ""),
            Code::NVML_ERROR_GPU_NOT_FOUND => (NotFound, "no GPU was found", ""),
            Code::NVML_ERROR_NO_DATA | Code::NVML_ERROR_NOT_READY => (NotFound, "no data yet", ""),
            Code::NVML_ERROR_INVALID_ARGUMENT => (InvalidArgument, "an argument was refused", ""),
            Code::NVML_ERROR_TIMEOUT => (TimedOut, "the driver timed out", ""),
            Code::NVML_ERROR_LIBRARY_NOT_FOUND => {
                (MissingLibrary, "a library of the driver is missing", "reinstall the driver")
            }
            Code::NVML_ERROR_DRIVER_NOT_LOADED => (
                Driver,
                "the NVIDIA kernel driver is not loaded",
                "load the driver, or give the container a GPU",
            ),
            Code::NVML_ERROR_LIB_RM_VERSION_MISMATCH => (
                Driver,
                "the library and the kernel driver are of different versions",
                "reboot after a driver upgrade; in a container, remove the image's driver files",
            ),
            Code::NVML_ERROR_UNINITIALIZED => (
                Driver,
                "NVML was shut down",
                "find the other code in this process that shuts NVML down more often than it starts it",
            ),
            Code::NVML_ERROR_INSUFFICIENT_POWER => {
                (Driver, "the GPU lacks power", "check its power cables")
            }
            Code::NVML_ERROR_INSUFFICIENT_SIZE => (Driver, "the answer outgrew every buffer", ""),
            Code::NVML_ERROR_IRQ_ISSUE => (Driver, "the GPU's interrupts do not work", ""),
            Code::NVML_ERROR_CORRUPTED_INFOROM => (Driver, "the InfoROM is damaged", ""),
            Code::NVML_ERROR_IN_USE => (Driver, "the GPU is in use", "stop its processes first"),
            Code::NVML_ERROR_MEMORY | Code::NVML_ERROR_INSUFFICIENT_RESOURCES => {
                (Driver, "the driver ran out of memory or another resource", "")
            }
            _ => (Driver, "the driver failed", ""),
        }
    }
}

impl From<Fault> for Error {
    #[cold]
    fn from(fault: Fault) -> Self {
        let ((kind, meaning, fix), function) = (fault.describe(), fault.function);
        let error = match fault.cause {
            Cause::Failed(Code(code)) => {
                Self::new(kind, format!("{meaning} ({function} gave error {code})"))
                    .with_code(code.cast_signed())
            }
            _ => Self::new(kind, format!("{meaning} ({function})")),
        };
        if fix.is_empty() { error } else { error.with_fix(fix) }
    }
}

pub(super) trait Fallback<T> {
    /// Tries an older form of the function, if the driver lacks this one or its record.
    fn or_older(self, older: impl FnOnce() -> Answer<T>) -> Answer<T>;

    /// For the lists that NVML calls "not found" when they are empty.
    fn or_empty(self) -> Answer<T>
    where
        T: Default;
}

impl<T> Fallback<T> for Answer<T> {
    #[inline]
    fn or_older(self, older: impl FnOnce() -> Self) -> Self {
        match self {
            Err(fault) if fault.kind() == ErrorKind::MissingFunction => older(),
            answer => answer,
        }
    }

    fn or_empty(self) -> Self
    where
        T: Default,
    {
        match self {
            Err(fault) if fault.is(Code::NVML_ERROR_NOT_FOUND) => Ok(T::default()),
            answer => answer,
        }
    }
}
