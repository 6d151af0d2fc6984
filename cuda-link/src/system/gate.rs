//! The lock that keeps device handles from ending while they are in use.

use std::any::Any;
use std::sync::{Arc, Mutex, PoisonError, RwLock, RwLockReadGuard, RwLockWriteGuard, Weak};

use once_cell::race::OnceBox;

type Holder = dyn Any + Send + Sync;

/// One for each process, because a forked child can't wait for its parent's threads.
pub(super) struct Gate {
    process: u32,
    in_use: RwLock<()>,
    holders: Mutex<Vec<Weak<Holder>>>,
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
            let (in_use, holders, of_child) = Default::default();
            Box::new(Self { process, in_use, holders, of_child })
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

    pub(super) fn add_holder(&self, holder: Weak<Holder>) {
        let mut holders = self.holders.lock().unwrap_or_else(PoisonError::into_inner);
        holders.retain(|it| it.strong_count() > 0);
        holders.push(holder);
    }

    /// Whatever has a handle now.
    pub(super) fn holders<T: Any + Send + Sync>(&self) -> Vec<Arc<T>> {
        let holders = self.holders.lock().unwrap_or_else(PoisonError::into_inner);
        holders.iter().filter_map(|it| it.upgrade()?.downcast().ok()).collect()
    }
}
