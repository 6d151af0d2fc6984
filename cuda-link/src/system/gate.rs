//! The lock that keeps device handles from ending while they are in use.

use std::sync::{Arc, Mutex, PoisonError, RwLock, RwLockReadGuard, RwLockWriteGuard, Weak};

use once_cell::race::OnceBox;

use super::handles::Slot;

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

    pub(super) fn add_slot(&self, slot: &Arc<Slot>) {
        let mut slots = self.slots.lock().unwrap_or_else(PoisonError::into_inner);
        slots.retain(|slot| slot.strong_count() > 0);
        slots.push(Arc::downgrade(slot));
    }

    /// The slots of all the devices that exist now.
    pub(super) fn slots(&self) -> Vec<Arc<Slot>> {
        let slots = self.slots.lock().unwrap_or_else(PoisonError::into_inner);
        slots.iter().filter_map(Weak::upgrade).collect()
    }
}
