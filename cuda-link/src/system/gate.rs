//! The lock that keeps device handles from ending while they are in use.

use std::ffi::CString;
use std::sync::atomic::AtomicPtr;
use std::sync::{Arc, Mutex, PoisonError, RwLock, RwLockReadGuard, RwLockWriteGuard, Weak};

use nvml_sys::{nvmlDevice_st, nvmlDevice_t};
use once_cell::race::OnceBox;

/// Where a device and its clones keep their handle.
#[derive(Debug)]
pub(super) struct Slot {
    /// The id of the loaded copy of NVML that the handle is from.
    pub(super) library: usize,
    /// Null while the device is gone. The gate orders every access.
    pub(super) handle: AtomicPtr<nvmlDevice_st>,
    /// The UUID from before the handle ended, by which a device that comes back is found.
    pub(super) uuid: Mutex<Option<CString>>,
}

/// The lock. Each process has its own, because a forked child can't wait for its parent's threads.
pub(super) struct Gate {
    process: u32,
    in_use: RwLock<()>,
    slots: Mutex<Vec<Weak<Slot>>>,
    of_child: OnceBox<Gate>,
}

/// While this lives, no handle ends. A thread must never take a second one.
pub(super) struct Hold {
    _guard: RwLockReadGuard<'static, ()>,
}

impl Gate {
    pub(super) fn of_this_process() -> &'static Self {
        static FIRST: OnceBox<Gate> = OnceBox::new();
        let process = std::process::id();
        let new = || {
            let (in_use, slots, of_child) = Default::default();
            Box::new(Self { process, in_use, slots, of_child })
        };
        let mut gate = FIRST.get_or_init(new);
        while gate.process != process {
            gate = gate.of_child.get_or_init(new);
        }
        gate
    }

    #[inline]
    pub(super) fn hold(&'static self) -> Hold {
        Hold { _guard: self.in_use.read().unwrap_or_else(PoisonError::into_inner) }
    }

    /// Waits until no handle is in use, and keeps it so.
    pub(super) fn close(&self) -> RwLockWriteGuard<'_, ()> {
        self.in_use.write().unwrap_or_else(PoisonError::into_inner)
    }

    /// `handle` must have come from that library under this hold.
    pub(super) fn new_slot(&self, library: usize, handle: nvmlDevice_t, _: &Hold) -> Arc<Slot> {
        let slot = Arc::new(Slot { library, handle: handle.into(), uuid: Mutex::new(None) });
        let mut slots = self.slots.lock().unwrap_or_else(PoisonError::into_inner);
        slots.retain(|slot| slot.strong_count() > 0);
        slots.push(Arc::downgrade(&slot));
        slot
    }

    /// The slots of all the devices that exist now.
    pub(super) fn slots(&self) -> Vec<Arc<Slot>> {
        let slots = self.slots.lock().unwrap_or_else(PoisonError::into_inner);
        slots.iter().filter_map(Weak::upgrade).collect()
    }
}
