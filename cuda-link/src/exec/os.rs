//! The few calls to the operating system that `std` lacks.
#![cfg_attr(not(target_os = "linux"), allow(unused_variables))]

use std::fs::{File, Metadata};
use std::io::PipeReader;
#[cfg(unix)]
use std::os::unix::{fs::MetadataExt, process::CommandExt, process::ExitStatusExt};
use std::path::PathBuf;
use std::process::{Child, Command, ExitStatus};

#[cfg(unix)]
use rustix::process::{self, Resource, Rlimit};
#[cfg(windows)]
use windows_sys::Win32::System::{Diagnostics::Debug, Threading};

/// Whether this process has rights that the user who started it lacks.
pub(crate) fn is_privileged() -> bool {
    #[cfg(target_os = "linux")]
    // SAFETY: the call only reads a value that the kernel gave to this process.
    return unsafe { libc::getauxval(libc::AT_SECURE) } != 0;
    #[cfg(not(target_os = "linux"))]
    false
}

/// Creates a file that needs no disk, and gives a path by which this process can open it.
pub(crate) fn file_in_memory() -> Option<(File, PathBuf)> {
    #[cfg(target_os = "linux")]
    {
        // rustix calls the kernel directly, so an old glibc without this function will do.
        let file = rustix::fs::memfd_create("cuda-link", rustix::fs::MemfdFlags::CLOEXEC).ok()?;
        let path =
            PathBuf::from(format!("/proc/self/fd/{}", rustix::fd::AsRawFd::as_raw_fd(&file)));
        path.exists().then(|| (file.into(), path))
    }
    #[cfg(not(target_os = "linux"))]
    None
}

/// Whether this user owns the file. Windows keeps a user's folders private by inheritance.
pub(crate) fn is_ours(file: &Metadata) -> bool {
    #[cfg(unix)]
    return file.uid() == process::geteuid().as_raw();
    #[cfg(windows)]
    true
}

/// Whether the file has a hard link. `std` does not tell on Windows.
pub(crate) fn has_other_names(file: &Metadata) -> bool {
    #[cfg(unix)]
    return file.nlink() > 1;
    #[cfg(windows)]
    false
}

/// Ends the process without exit handlers, which crash or hang while NVIDIA's code runs.
pub(crate) fn exit_at_once() -> ! {
    #[cfg(unix)]
    // SAFETY: the call has no requirements.
    unsafe {
        libc::_exit(0)
    }
    #[cfg(windows)]
    {
        // SAFETY: the handle of the current process is always valid.
        unsafe { Threading::TerminateProcess(Threading::GetCurrentProcess(), 0) };
        std::process::abort()
    }
}

/// Runs `handler` at exit, before the destructors of the libraries that are loaded by now.
/// Windows needs none, because it ends the other threads before it runs those destructors.
pub(crate) fn at_exit(handler: extern "C" fn()) {
    #[cfg(unix)]
    // SAFETY: the handler is a safe function.
    let _ = unsafe { libc::atexit(handler) };
}

/// Runs `handler` in each child that this process forks.
pub(crate) fn in_forked_child(handler: extern "C" fn()) {
    #[cfg(unix)]
    // SAFETY: the handler is a safe function.
    let _ = unsafe { libc::pthread_atfork(None, None, Some(handler)) };
}

/// Keeps the terminal's Ctrl-C from the child, with a process group or hidden console of its own.
pub(crate) fn shield(command: &mut Command) {
    #[cfg(unix)]
    command.process_group(0);
    #[cfg(windows)]
    std::os::windows::process::CommandExt::creation_flags(command, Threading::CREATE_NO_WINDOW);
}

/// Keeps from later children all that this process has inherited, but for its standard streams.
pub(crate) fn withhold_inherited_files() {
    #[cfg(target_os = "linux")]
    for name in std::fs::read_dir("/proc/self/fd").into_iter().flatten().flatten() {
        if let Ok(descriptor @ 3..) = name.file_name().to_string_lossy().parse() {
            // SAFETY: it takes plain numbers, and only sets a flag that our own files have already.
            unsafe { libc::fcntl(descriptor, libc::F_SETFD, libc::FD_CLOEXEC) };
        }
    }
}

/// Kills a shielded child that has not been reaped, and on Unix its own children too.
pub(crate) fn kill_group(child: &mut Child) {
    #[cfg(unix)]
    // SAFETY: the call takes plain numbers.
    let _ = unsafe { libc::kill(-child.id().cast_signed(), libc::SIGKILL) };
    #[cfg(windows)]
    let _ = child.kill();
}

/// Has Linux kill a shielded child's group once the writer of `pipe`, which it has open, closes.
/// That happens however we end. `PR_SET_PDEATHSIG` would need a slow `fork` of the host.
/// On other systems the child runs to its end.
pub(crate) fn kill_on_close(pipe: &PipeReader, child: &Child) {
    #[cfg(target_os = "linux")]
    {
        use libc::{F_SETFL, F_SETOWN, O_ASYNC, SIGKILL};
        /// Neither libc nor rustix has this one.
        const F_SETSIG: libc::c_int = 10;
        let group = -child.id().cast_signed();
        for (command, value) in [(F_SETOWN, group), (F_SETSIG, SIGKILL), (F_SETFL, O_ASYNC)] {
            // SAFETY: the descriptor is open, and each of these commands takes one integer.
            unsafe { libc::fcntl(std::os::fd::AsRawFd::as_raw_fd(pipe), command, value) };
        }
    }
}

/// Whether a child ended by a signal that no fault of its own raises. Windows does not tell.
pub(crate) fn was_killed(status: ExitStatus) -> bool {
    #[cfg(unix)]
    return matches!(
        status.signal(),
        Some(libc::SIGHUP | libc::SIGINT | libc::SIGKILL | libc::SIGTERM)
    );
    #[cfg(windows)]
    false
}

/// Whether `ulimit -v` is in force.
pub(crate) fn limits_address_space() -> bool {
    #[cfg(target_os = "linux")]
    return process::getrlimit(Resource::As).current.is_some();
    #[cfg(not(target_os = "linux"))]
    false
}

/// Makes a crash leave no core file and open no dialog.
pub(crate) fn crash_quietly() {
    #[cfg(unix)]
    let _ = process::setrlimit(Resource::Core, Rlimit { current: Some(0), maximum: Some(0) });
    #[cfg(windows)]
    // SAFETY: the call only sets flags of this process.
    let _ = unsafe {
        Debug::SetErrorMode(Debug::SEM_FAILCRITICALERRORS | Debug::SEM_NOGPFAULTERRORBOX)
    };
}
