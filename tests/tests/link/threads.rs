//! Many threads on one loaded library, some of them failing.

use std::sync::atomic::{AtomicUsize, Ordering};
use std::sync::mpsc;
use std::time::Duration;

use cuda_link::link::Linker;
use cuda_link::{Arch, ErrorKind, Input};
use tests::{Release, answer_lto_ir, answer_ptx, in_own_process, module_pair, release};

use crate::support::{Scratch, edited, kernel_names, linker, need, relocatable};

/// Runs `work` on another thread, and fails if it hangs.
fn on_another_thread<T: Send + 'static>(work: impl FnOnce() -> T + Send + 'static) -> T {
    let (sender, receiver) = mpsc::channel();
    std::thread::spawn(move || sender.send(work()));
    receiver.recv_timeout(Duration::from_secs(300)).expect("a result from the other thread")
}

pub(crate) fn assert_links_on_another_thread(linker: &Linker) {
    let linker = linker.clone().inputs(answer_ptx());
    assert_eq!(kernel_names(&on_another_thread(move || linker.link()).unwrap()), ["answer"]);
}

/// A link that passes our checks, and that CUDA 13.0 refuses with its lock held.
fn lock_leaker(release: &Release) -> Linker {
    let cubin = relocatable(release, Arch::SM_100, &crate::support::whole_answer());
    Linker::new(Arch::SM_103).toolchain(&release.toolchain()).input(cubin)
}

#[test]
fn a_leaked_lock_blocks_neither_running_links_nor_later_ones() {
    let release = need!(release("13.0"));
    let (ptx, lto_ir) = need!(module_pair("tunable", &[]).zip(answer_lto_ir()));
    if !in_own_process(|_| ()) {
        return;
    }
    let leaker = lock_leaker(&release);
    let good = linker(&release).inputs(ptx);
    let expected = good.link().unwrap().into_bytes();
    on_another_thread(move || {
        std::thread::scope(|scope| {
            for _ in 0..6 {
                scope.spawn(|| {
                    (0..6).for_each(|_| assert!(good.link().unwrap().bytes() == expected))
                });
            }
            for _ in 0..2 {
                scope.spawn(|| {
                    (0..3).for_each(|_| {
                        assert_eq!(leaker.link().unwrap_err().kind(), ErrorKind::WrongArch)
                    })
                });
            }
        });
    });
    assert_links_on_another_thread(&linker(&release));
    let scratch = Scratch::new();
    std::os::unix::fs::symlink(&release.root, scratch.path("cuda")).unwrap();
    assert_links_on_another_thread(&linker(&Release {
        root: scratch.path("cuda"),
        ..release.clone()
    }));
    let lto = linker(&release).inputs(lto_ir);
    assert_eq!(kernel_names(&on_another_thread(move || lto.link()).unwrap()), ["answer"]);
}

/// 16 threads link, one link in ten bad. `cargo xtask soak` sets the count.
fn soak(set_up: fn(Linker) -> Linker, held_kib: fn() -> u64) {
    let release = need!(release("13.0"));
    if !in_own_process(|_| ()) {
        return;
    }
    let total = std::env::var("CUDA_LINK_TEST_SOAK").map_or(600, |count| count.parse().unwrap());
    let base = set_up(linker(&release));
    let [kernel, twice] = answer_ptx();
    let good: Vec<[Input; 2]> =
        (1..=7).map(|n| [edited(&kernel, "21;", &format!("{n};")), twice.clone()]).collect();
    let expected: Vec<_> = good
        .iter()
        .map(|inputs| base.clone().inputs(inputs.clone()).link().unwrap().into_bytes())
        .collect();
    let bad = [
        (vec![kernel.clone()], ErrorKind::UndefinedSymbol),
        (vec![kernel.clone(), twice.clone(), twice.clone()], ErrorKind::DuplicateSymbol),
        (vec![kernel.clone(), edited(&twice, "add.s32", "addle.s32")], ErrorKind::Rejected),
        (vec![kernel, relocatable(&release, Arch::SM_80, &twice)], ErrorKind::WrongArch),
    ];
    let run = |count: usize| {
        let next = AtomicUsize::new(0);
        let link = |n: usize| {
            if n % 10 == 9 {
                let (inputs, kind) = &bad[n / 10 % bad.len()];
                assert_eq!(base.clone().inputs(inputs.clone()).link().unwrap_err().kind(), *kind);
            } else {
                let linked = base.clone().inputs(good[n % good.len()].clone()).link().unwrap();
                assert!(linked.bytes() == expected[n % good.len()]);
            }
        };
        let numbers = || {
            std::iter::repeat_with(|| next.fetch_add(1, Ordering::Relaxed))
                .take_while(|&n| n < count)
        };
        std::thread::scope(|scope| {
            (0..16).for_each(|_| drop(scope.spawn(|| numbers().for_each(link))))
        });
        held_kib()
    };
    let sizes: Vec<_> = (0..5).map(|_| run(total / 5)).collect();
    tests::report(&format!("{total} links; KiB held after each fifth: {sizes:?}"));
    // The first three fifths start every thread. nvJitLink keeps 1.8 MiB after some links only.
    let settled = sizes[..3].iter().max().unwrap();
    assert!(sizes[4] < settled + (settled / 20).max(2 << 10), "memory grew: {sizes:?}");
}

/// The heap that is in use. Resident memory would also count what the allocator keeps for each
/// thread, which is a matter of chance.
fn heap_kib() -> u64 {
    // SAFETY: It has no arguments, and locks what it reads.
    let heap = unsafe { libc::mallinfo2() };
    (heap.uordblks + heap.hblkhd) as u64 >> 10
}

/// Not their sum: how many workers are idle just now is a matter of chance.
fn largest_process_kib() -> u64 {
    tests::measure::memory_of_each_kib(std::process::id(), "RssAnon").into_iter().max().unwrap()
}

#[test]
fn soak_in_process() {
    soak(|linker| linker, heap_kib);
}

#[test]
fn soak_in_workers() {
    soak(|linker| linker.worker(&tests::worker()), largest_process_kib);
}
