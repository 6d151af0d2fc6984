//! A child that is forked while other threads hold our locks.

use std::sync::atomic::{AtomicBool, Ordering};

use super::*;

/// Runs `work` in a forked child, which has 20 seconds, and gives the status that `wait` gives.
fn in_fork(work: impl FnOnce() -> bool) -> i32 {
    let mut status = -1;
    // SAFETY: the child runs only what this test is about, and leaves without any clean-up.
    unsafe {
        let child = libc::fork();
        if child == 0 {
            libc::alarm(20);
            let outcome = std::panic::catch_unwind(std::panic::AssertUnwindSafe(work));
            libc::_exit(i32::from(!outcome.unwrap_or(false)));
        }
        assert_eq!(libc::waitpid(child, &mut status, 0), child);
    }
    status
}

#[test]
fn a_thousand_forks_beside_busy_threads_never_hang() {
    let release = need!(release("13.0"));
    if !in_own_process(|_| {}) {
        return;
    }
    let linker = linker(&release).input(whole_answer()).cache(&Cache::in_memory());
    let (expected, program) = (linker.link().unwrap(), linker.program().unwrap());
    program.kernel("answer").unwrap();
    assert_eq!(
        in_fork(|| linker.link().unwrap().is_cached()),
        0,
        "a quiet parent's memory is kept"
    );

    let is_right =
        || linker.link().unwrap().bytes() == expected.bytes() && program.kernel("answer").is_ok();
    let is_done = AtomicBool::new(false);
    let statuses = together(3, |index| {
        while index > 0 && !is_done.load(Ordering::Relaxed) {
            assert!(is_right());
        }
        let failed = (0..1000 * usize::from(index == 0))
            .map(|_| in_fork(is_right))
            .find(|&status| status != 0);
        is_done.store(true, Ordering::Relaxed);
        failed
    });
    assert_eq!(statuses, [None; 3]);
}

#[test]
fn a_child_does_not_wait_for_work_that_only_its_parent_is_doing() {
    let (release, scratch) = (need!(release("13.0")), Scratch::new());
    if !in_own_process(|_| {}) {
        return;
    }
    cuda_link::Budget::current().max_jobs(1).apply();
    let first = "[ -e $here/first ] || { echo $$ > $here/first; until [ -e $here/go ]; do sleep 0.01; done; }";
    let program =
        linker_with(&release, wrapped_ptxas(&scratch, &release, first)).input(whole_answer());
    let program = program.program().unwrap();
    let mut warming = Some(program.warm().unwrap());
    noted_process(&scratch, "first");
    let status = in_fork(|| (drop(warming.take()), program.kernel("answer").is_ok()).1);
    scratch.write("go", "");
    assert_eq!((status, warming.unwrap().wait()), (0, Ok(())));
}
