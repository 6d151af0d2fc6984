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
