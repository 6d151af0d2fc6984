//! The few calls to the operating system that `std` lacks.

#[cfg(unix)]
mod unix {
    use std::ffi::{c_int, c_ulong};
    use std::fs::Metadata;
    use std::io::PipeReader;
    use std::os::fd::AsRawFd;
    use std::os::unix::fs::MetadataExt;
    use std::os::unix::process::{CommandExt, ExitStatusExt};
    use std::process::{Child, Command, ExitStatus};

    const SIGKILL: c_int = 9;

    type Handler = Option<extern "C" fn()>;

    unsafe extern "C" {
        safe fn geteuid() -> u32;
        safe fn getauxval(kind: c_ulong) -> c_ulong;
        safe fn _exit(status: c_int) -> !;
        safe fn atexit(handler: extern "C" fn()) -> c_int;
        safe fn pthread_atfork(before: Handler, in_parent: Handler, in_child: Handler) -> c_int;
        safe fn kill(process: i32, signal: c_int) -> c_int;
        fn fcntl(descriptor: c_int, command: c_int, ...) -> c_int;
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

    /// A new file that needs no disk, and a path by which this process can open it.
    pub(crate) fn file_in_memory() -> Option<(std::fs::File, std::path::PathBuf)> {
        #[cfg(target_os = "linux")]
        {
            // SAFETY: the name is a C string. The call is made directly, since old glibcs lack it.
            let created = unsafe {
                libc::syscall(libc::SYS_memfd_create, c"cuda-link".as_ptr(), libc::MFD_CLOEXEC)
            };
            let descriptor = c_int::try_from(created).ok().filter(|&number| number >= 0)?;
            // SAFETY: the descriptor is new, so nothing else owns it.
            let file = unsafe { std::os::fd::FromRawFd::from_raw_fd(descriptor) };
            let path = std::path::PathBuf::from(format!("/proc/self/fd/{descriptor}"));
            path.exists().then_some((file, path))
        }
        #[cfg(not(target_os = "linux"))]
        None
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

    pub(crate) fn in_forked_child(handler: extern "C" fn()) {
        pthread_atfork(None, None, Some(handler));
    }

    /// Gives the child a process group of its own, which the terminal's Ctrl-C does not reach.
    pub(crate) fn shield(command: &mut Command) {
        command.process_group(0);
    }

    /// Kills a shielded child that has not been reaped, and its own children.
    pub(crate) fn kill_group(child: &mut Child) {
        kill(-child.id().cast_signed(), SIGKILL);
    }

    /// Has Linux kill a shielded child's group once the writer of `pipe`, which it has open, closes.
    /// That happens however we end. `PR_SET_PDEATHSIG` would need a slow `fork` of the host.
    pub(crate) fn kill_on_close(pipe: &PipeReader, child: &Child) {
        const F_SETFL: c_int = 4;
        const F_SETOWN: c_int = 8;
        const F_SETSIG: c_int = 10;
        const O_ASYNC: c_int = 0x2000;
        let settings =
            [(F_SETOWN, -child.id().cast_signed()), (F_SETSIG, SIGKILL), (F_SETFL, O_ASYNC)];
        for (command, value) in settings.into_iter().filter(|_| cfg!(target_os = "linux")) {
            // SAFETY: the descriptor is open, and each of these commands takes one integer.
            unsafe { fcntl(pipe.as_raw_fd(), command, value) };
        }
    }

    /// Whether it ended by SIGHUP, SIGINT, SIGKILL or SIGTERM, which no fault of its own raises.
    pub(crate) fn was_killed(status: ExitStatus) -> bool {
        matches!(status.signal(), Some(1 | 2 | SIGKILL | 15))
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
    use std::process::{Child, Command, ExitStatus};

    #[link(name = "kernel32")]
    unsafe extern "system" {
        safe fn GetCurrentProcess() -> *mut c_void;
        safe fn SetErrorMode(mode: u32) -> u32;
        fn TerminateProcess(process: *mut c_void, status: u32) -> i32;
    }

    pub(crate) fn is_privileged() -> bool {
        false
    }

    /// Windows has no such file.
    pub(crate) fn file_in_memory() -> Option<(std::fs::File, std::path::PathBuf)> {
        None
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

    /// Windows has no `fork`.
    pub(crate) fn in_forked_child(_: extern "C" fn()) {}

    /// Gives the child a hidden console of its own, which Ctrl-C does not reach.
    pub(crate) fn shield(command: &mut Command) {
        const CREATE_NO_WINDOW: u32 = 0x0800_0000;
        std::os::windows::process::CommandExt::creation_flags(command, CREATE_NO_WINDOW);
    }

    pub(crate) fn kill_group(child: &mut Child) {
        let _ = child.kill();
    }

    /// On Windows the child runs to its end.
    pub(crate) fn kill_on_close(_: &std::io::PipeReader, _: &Child) {}

    /// Windows does not tell.
    pub(crate) fn was_killed(_: ExitStatus) -> bool {
        false
    }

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
