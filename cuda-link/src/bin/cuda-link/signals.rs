//! On SIGINT, SIGTERM or SIGHUP: cancel the work, let it clean up, and then end by that signal.

use std::sync::atomic::AtomicI32;
use std::sync::atomic::Ordering::SeqCst;

use libc::{SIG_DFL, SIG_IGN, SIGALRM, SIGHUP, SIGINT, SIGTERM, SIGXFSZ, c_int, sighandler_t};

use crate::shared::STOP;

/// How long cleaning up may take. Writing to a stalled pipe, for one, would never end.
const GRACE_SECONDS: u32 = 5;

static CAUGHT: AtomicI32 = AtomicI32::new(0);

type Handler = extern "C" fn(c_int);

fn handle(signal: c_int, handler: Handler) -> sighandler_t {
    // SAFETY: our handlers use only atomics and calls that are allowed in one.
    unsafe { libc::signal(signal, handler as sighandler_t) }
}

/// Catches the signals from now on. Call it once there may be children or files to clean up.
pub(crate) fn catch() {
    // A write past the limit on a file's size then fails, and can be undone.
    extern "C" fn go_on(_: c_int) {}
    let stopping = [SIGINT, SIGTERM, SIGHUP].map(|signal| (signal, cancel as Handler));
    for (signal, handler) in stopping.into_iter().chain([(SIGXFSZ, go_on as Handler)]) {
        // A signal that was ignored, as under `nohup`, stays so.
        if handle(signal, handler) == SIG_IGN {
            // SAFETY: this names no handler.
            unsafe { libc::signal(signal, SIG_IGN) };
        }
    }
}

/// Runs a build, which decides for itself when to end. The terminal tells it of Ctrl-C, and we pass
/// on the signals that are sent to us alone.
#[cfg(target_os = "linux")]
pub(crate) fn run_to_its_end(
    build: &mut std::process::Command,
) -> std::io::Result<std::process::ExitStatus> {
    static BUILD: AtomicI32 = AtomicI32::new(0);
    extern "C" fn pass_on(signal: c_int, info: *mut libc::siginfo_t, _: *mut libc::c_void) {
        CAUGHT.store(signal, SeqCst);
        // SAFETY: the kernel gives a valid record to a handler with `SA_SIGINFO`.
        let is_from_terminal = unsafe { (*info).si_code } == libc::SI_KERNEL;
        if let (build @ 1.., false) = (BUILD.load(SeqCst), is_from_terminal) {
            // SAFETY: the call takes plain numbers, and is allowed in a handler.
            unsafe { libc::kill(build, signal) };
        }
    }
    // It starts first, and so inherits which signals are ignored.
    let mut child = build.spawn()?;
    BUILD.store(child.id().cast_signed(), SeqCst);
    for signal in [SIGINT, SIGTERM, SIGHUP] {
        // SAFETY: zeroes are a valid `sigaction`, and the handler has the form that its flag needs.
        unsafe {
            let [mut action, mut old]: [libc::sigaction; 2] = std::mem::zeroed();
            action.sa_sigaction = pass_on as *const () as sighandler_t;
            action.sa_flags = libc::SA_SIGINFO | libc::SA_RESTART;
            libc::sigaction(signal, &raw const action, &raw mut old);
            if old.sa_sigaction == SIG_IGN {
                libc::signal(signal, SIG_IGN);
            }
        }
    }
    let status = child.wait();
    BUILD.store(0, SeqCst);
    status
}

extern "C" fn cancel(signal: c_int) {
    if CAUGHT.compare_exchange(0, signal, SeqCst, SeqCst).is_ok() {
        STOP.get().inspect(|token| token.cancel());
        extern "C" fn give_up(_: c_int) {
            end_if_caught();
        }
        handle(SIGALRM, give_up);
        // SAFETY: it only sets a timer.
        unsafe { libc::alarm(GRACE_SECONDS) };
    }
}

/// Ends the process if a signal came, so that the shell sees why.
pub(crate) fn end_if_caught() {
    if let signal @ 1.. = CAUGHT.load(SeqCst) {
        // SAFETY: the signal's default action ends the process.
        unsafe {
            libc::signal(signal, SIG_DFL);
            libc::raise(signal);
        }
    }
}
