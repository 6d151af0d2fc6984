//! Operating systems and processors, as values.

use std::fmt;

/// An operating system on a processor: what a search looks for, and what a library was built for.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Platform {
    pub(crate) windows: bool,
    pub(crate) processor: Processor,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) enum Processor {
    X86_64,
    Aarch64,
    /// One that CUDA 12 and later don't run on.
    Other,
}

impl Platform {
    /// Linux on x86-64.
    pub const LINUX_X86_64: Self = Self { windows: false, processor: Processor::X86_64 };
    /// Linux on 64-bit Arm: servers and Jetson.
    pub const LINUX_AARCH64: Self = Self { windows: false, processor: Processor::Aarch64 };
    /// Windows on x86-64.
    pub const WINDOWS_X86_64: Self = Self { windows: true, processor: Processor::X86_64 };
    /// Windows on 64-bit Arm.
    pub const WINDOWS_AARCH64: Self = Self { windows: true, processor: Processor::Aarch64 };

    /// What this program was built for. Every system but Windows is searched as Linux is.
    pub const HOST: Self = Self {
        windows: cfg!(windows),
        processor: if cfg!(target_arch = "x86_64") {
            Processor::X86_64
        } else if cfg!(target_arch = "aarch64") {
            Processor::Aarch64
        } else {
            Processor::Other
        },
    };

    /// Whether the system is Windows.
    pub const fn is_windows(self) -> bool {
        self.windows
    }
}

impl fmt::Display for Platform {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let system = if self.windows { "Windows" } else { "Linux" };
        let processor = match self.processor {
            Processor::X86_64 => "x86-64",
            Processor::Aarch64 => "aarch64",
            Processor::Other => "another processor",
        };
        write!(f, "{system} on {processor}")
    }
}
