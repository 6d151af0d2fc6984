//! The sizes and signs of C++'s types on the machine that launches the kernels.

use crate::options::Options;
use crate::{Error, Result};

/// What the types of a kernel's arguments depend on. They must be those of the program that
/// launches it.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct DataModel {
    /// On Windows `long` has 4 bytes, and `wchar_t` has 2.
    pub(crate) is_windows: bool,
    /// On Linux for Arm `wchar_t` is unsigned, and `long double` has 113 digits.
    pub(crate) is_arm_linux: bool,
    pub(crate) has_unsigned_char: bool,
}

impl DataModel {
    /// The data model of this program, and so of the NVRTC that it loads.
    pub(crate) const NATIVE: Self = Self {
        is_windows: cfg!(windows),
        is_arm_linux: cfg!(all(target_arch = "aarch64", not(windows))),
        has_unsigned_char: std::ffi::c_char::MIN == 0,
    };

    /// Gives `None` unless the target is a known one with pointers of 64 bits and the GPU's byte order.
    pub(crate) fn of_target(triple: &str) -> Option<Self> {
        let is_windows = triple.contains("-windows");
        let follows_processor = !is_windows && !triple.contains("-apple");
        let (is_arm, prefers_unsigned) = match triple.split('-').next()? {
            _ if triple.ends_with("x32") || triple.ends_with("ilp32") => return None,
            "x86_64" => (false, false),
            "aarch64" | "arm64ec" => (true, true),
            "powerpc64le" | "riscv64gc" => (false, true),
            _ => return None,
        };
        Some(Self {
            is_windows,
            is_arm_linux: is_arm && follows_processor,
            has_unsigned_char: prefers_unsigned && follows_processor,
        })
    }

    /// A target that has no data model is refused before this is asked.
    pub(crate) fn of(options: &Options) -> Self {
        options.host_target.as_deref().and_then(Self::of_target).unwrap_or(Self::NATIVE)
    }

    /// Refuses a target whose types NVRTC can't be given.
    pub(super) fn check(options: &Options) -> Result<()> {
        let Some(triple) = &options.host_target else { return Ok(()) };
        let why = match Self::of_target(triple) {
            None => "CUDA has no such platform",
            Some(model) if cfg!(windows) && !model.is_windows => {
                "on Windows, NVRTC's `long` always has 4 bytes"
            }
            Some(_) => return Ok(()),
        };
        let message = format!("C++ can't be compiled for {triple}: {why}");
        Err(Error::unsupported(message)
            .with_fix("build on the target's system, or leave the kernels out for this target"))
    }

    /// What gives the types the meaning that they have for nvcc on the target.
    pub(super) fn flags(self) -> impl Iterator<Item = String> {
        let (model, native) = (self, Self::NATIVE);
        let narrows_long = model.is_windows && !native.is_windows;
        let flags = [
            (!model.is_windows, "-device-int128"),
            (model.has_unsigned_char && !native.has_unsigned_char, "-Xcudafe=--unsigned_chars"),
            (native.has_unsigned_char && !model.has_unsigned_char, "-Xcudafe=--signed_chars"),
            (model.is_arm_linux && !native.is_arm_linux, "-Xcudafe=--unsigned_wchar_t"),
            (narrows_long, "-Xcudafe=--force-llp64"),
            (narrows_long, "-Xcudafe=-U__LP64__"),
            (narrows_long, "-D_WIN64"),
        ];
        flags.into_iter().filter(|(is_on, _)| *is_on).map(|(_, flag)| flag.into())
    }
}
