//! A getter that succeeds does not allocate, even when it has to fall back.

use std::alloc::{GlobalAlloc, Layout, System};
use std::cell::Cell;

use cuda_link::system::Clock;

use crate::stand_in::*;

thread_local!(static ALLOCATIONS: Cell<usize> = const { Cell::new(0) });

struct Counting;

// SAFETY: the system's allocator does the work.
unsafe impl GlobalAlloc for Counting {
    unsafe fn alloc(&self, layout: Layout) -> *mut u8 {
        ALLOCATIONS.set(ALLOCATIONS.get() + 1);
        // SAFETY: the caller's promise.
        unsafe { System.alloc(layout) }
    }

    unsafe fn dealloc(&self, block: *mut u8, layout: Layout) {
        // SAFETY: the caller's promise.
        unsafe { System.dealloc(block, layout) }
    }
}

#[global_allocator]
static ALLOCATOR: Counting = Counting;

#[test]
fn numbers_and_records_cost_no_allocation() {
    for driver in [OLDEST, CURRENT] {
        let gpu = StandIn::new(driver, &[]).gpu(0);
        let allocations = || {
            let before = ALLOCATIONS.get();
            assert!(gpu.memory().is_ok() && gpu.temperature().is_ok() && gpu.power().is_ok());
            assert!(gpu.clock(Clock::SM).is_ok() && gpu.clock_event_reasons().is_ok());
            assert!(gpu.utilization().is_ok() && gpu.memory_temperature().is_ok());
            ALLOCATIONS.get() - before
        };
        // The first round looks the functions up.
        allocations();
        assert_eq!(allocations(), 0);
    }
}
