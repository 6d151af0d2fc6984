//! The few calls to the operating system that `std` lacks.

#[cfg(unix)]
mod unix {
    use std::ffi::{c_int, c_ulong};
    use std::fs::Metadata;
    use std::os::unix::fs::MetadataExt;

    unsafe extern "C" {
        safe fn geteuid() -> u32;
        safe fn getauxval(kind: c_ulong) -> c_ulong;
        safe fn _exit(status: c_int) -> !;
        safe fn atexit(handler: extern "C" fn()) -> c_int;
        fn setrlimit(resource: c_int, limits: *const [u64; 2]) -> c_int;
    }

    /// Whether this process has rights that the one who started it lacks.
    pub(crate) fn is_privileged() -> bool {
        const AT_SECURE: c_ulong = 23;
        #[cfg(target_os = "linux")]
        return getauxval(AT_SECURE) != 0;
        #[cfg(not(target_os = "linux"))]
        false
    }

    pub(crate) fn is_ours(file: &Metadata) -> bool {
        file.uid() == geteuid()
    }

    /// Whether the file has a hard link.
    pub(crate) fn has_other_names(file: &Metadata) -> bool {
        file.nlink() > 1
    }

    /// Ends the process without exit handlers, which crash or hang while NVIDIA's code runs.
    pub(crate) fn exit_at_once() -> ! {
        _exit(0)
    }

    /// Runs `handler` at exit, before the destructors of the libraries that are loaded by now.
    pub(crate) fn at_exit(handler: extern "C" fn()) {
        atexit(handler);
    }

    /// Makes a crash leave no core file.
    pub(crate) fn crash_quietly() {
        const RLIMIT_CORE: c_int = 4;
        // SAFETY: `struct rlimit` is two integers of at most 64 bits.
        unsafe { setrlimit(RLIMIT_CORE, &[0; 2]) };
    }
}

#[cfg(windows)]
mod windows {
    use std::ffi::c_void;

    #[link(name = "kernel32")]
    unsafe extern "system" {
        safe fn GetCurrentProcess() -> *mut c_void;
        safe fn SetErrorMode(mode: u32) -> u32;
        fn TerminateProcess(process: *mut c_void, status: u32) -> i32;
    }

    pub(crate) fn is_privileged() -> bool {
        false
    }

    /// Windows keeps a user's folders private by inheritance.
    pub(crate) fn is_ours(_: &std::fs::Metadata) -> bool {
        true
    }

    /// `std` does not tell on Windows.
    pub(crate) fn has_other_names(_: &std::fs::Metadata) -> bool {
        false
    }

    /// Ends the process without exit handlers, which crash or hang while NVIDIA's code runs.
    pub(crate) fn exit_at_once() -> ! {
        // SAFETY: the handle of the current process is always valid.
        unsafe { TerminateProcess(GetCurrentProcess(), 0) };
        std::process::abort()
    }

    /// Not needed: Windows ends the other threads before it runs the libraries' destructors.
    pub(crate) fn at_exit(_: extern "C" fn()) {}

    /// Makes a crash open no dialog.
    pub(crate) fn crash_quietly() {
        const SEM_FAILCRITICALERRORS: u32 = 1;
        const SEM_NOGPFAULTERRORBOX: u32 = 2;
        SetErrorMode(SEM_FAILCRITICALERRORS | SEM_NOGPFAULTERRORBOX);
    }
}

#[cfg(unix)]
pub(crate) use unix::*;
#[cfg(windows)]
pub(crate) use windows::*;
