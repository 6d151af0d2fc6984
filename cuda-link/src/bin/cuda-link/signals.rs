//! On SIGINT, SIGTERM or SIGHUP: cancel the work, let it clean up, and then end by that signal.

use std::sync::OnceLock;

use cuda_link::CancelToken;

static STOP: OnceLock<CancelToken> = OnceLock::new();

/// Catches the signals from now on. Call it once there may be children or files to clean up.
pub(crate) fn catch() -> &'static CancelToken {
    let token = STOP.get_or_init(CancelToken::new);
    #[cfg(unix)]
    unix::catch();
    token
}

/// Ends the process if a signal came, so that the shell sees why.
pub(crate) fn end_if_caught() {
    #[cfg(unix)]
    unix::end_if_caught(0);
}

#[cfg(unix)]
mod unix {
    use std::sync::atomic::AtomicI32;
    use std::sync::atomic::Ordering::SeqCst;

    use libc::{SIG_DFL, SIG_IGN, SIGALRM, SIGHUP, SIGINT, SIGTERM, SIGXFSZ, c_int, sighandler_t};

    /// How long cleaning up may take. Writing to a stalled pipe, for one, would never end.
    const GRACE_SECONDS: u32 = 5;

    static CAUGHT: AtomicI32 = AtomicI32::new(0);

    fn handle(signal: c_int, handler: extern "C" fn(c_int)) -> sighandler_t {
        // SAFETY: our handlers use only atomics and calls that are allowed in one.
        unsafe { libc::signal(signal, handler as sighandler_t) }
    }

    pub(super) fn catch() {
        // A write past the limit on a file's size then fails, and can be undone.
        extern "C" fn go_on(_: c_int) {}
        for (signal, handler) in [
            (SIGINT, cancel as extern "C" fn(c_int)),
            (SIGTERM, cancel),
            (SIGHUP, cancel),
            (SIGXFSZ, go_on),
        ] {
            // As under `nohup`, one that was ignored stays so.
            if handle(signal, handler) == SIG_IGN {
                // SAFETY: this names no handler.
                unsafe { libc::signal(signal, SIG_IGN) };
            }
        }
    }

    extern "C" fn cancel(signal: c_int) {
        if CAUGHT.compare_exchange(0, signal, SeqCst, SeqCst).is_ok() {
            super::STOP.get().inspect(|token| token.cancel());
            handle(SIGALRM, end_if_caught);
            // SAFETY: it only sets a timer.
            unsafe { libc::alarm(GRACE_SECONDS) };
        }
    }

    pub(super) extern "C" fn end_if_caught(_: c_int) {
        if let signal @ 1.. = CAUGHT.load(SeqCst) {
            // SAFETY: the signal's default action ends the process.
            unsafe {
                libc::signal(signal, SIG_DFL);
                libc::raise(signal);
            }
        }
    }
}
