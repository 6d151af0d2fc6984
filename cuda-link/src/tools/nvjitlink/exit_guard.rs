//! Keeps the process from exiting under a lane that no caller waits for.
//!
//! nvJitLink's destructors free what a running link still uses.

use std::sync::atomic::Ordering::SeqCst;
use std::sync::atomic::{AtomicBool, AtomicUsize};
use std::time::{Duration, Instant};

/// A lane that takes longer is taken to be blocked, which is harmless.
const PATIENCE: Duration = Duration::from_secs(2);

static RUNNING: AtomicUsize = AtomicUsize::new(0);
static IS_EXITING: AtomicBool = AtomicBool::new(false);

/// Runs `task`, or drops it if the process is exiting.
pub(crate) fn run(task: impl FnOnce()) {
    RUNNING.fetch_add(1, SeqCst);
    if !IS_EXITING.load(SeqCst) {
        task();
    }
    RUNNING.fetch_sub(1, SeqCst);
}

/// Makes exit wait for the lanes. Needed anew each time, because exit handlers run last to first
/// and nvJitLink adds its own as it works.
pub(crate) fn arm() {
    crate::exec::os::at_exit(wait_for_lanes);
}

extern "C" fn wait_for_lanes() {
    let start = Instant::now();
    if !IS_EXITING.swap(true, SeqCst) {
        while RUNNING.load(SeqCst) > 0 && start.elapsed() < PATIENCE {
            std::thread::sleep(Duration::from_millis(1));
        }
    }
}
