//! Locks that neither a panic nor a fork can spoil.
//!
//! A forked child has none of its parent's other threads, so a lock that one of them held stays held.
//! Whatever outlives one request is therefore in a [`Shared`], a [`PerProcess`] or a `OnceBox`.

use std::cell::UnsafeCell;
use std::fmt;
use std::panic::{RefUnwindSafe, UnwindSafe};
use std::sync::atomic::Ordering::{Acquire, Relaxed, Release};
use std::sync::atomic::{AtomicBool, AtomicU64};
use std::sync::{Condvar, Mutex, MutexGuard, PoisonError, TryLockError};
use std::time::Duration;

use super::os;

/// Locks `mutex`. Our locked sections keep their data whole, so poison means nothing to them.
pub(crate) fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}

/// Waits for `signal`, but no longer than `most`.
pub(crate) fn wait<'a, T>(
    signal: &Condvar,
    guard: MutexGuard<'a, T>,
    most: Duration,
) -> MutexGuard<'a, T> {
    signal.wait_timeout(guard, most).unwrap_or_else(PoisonError::into_inner).0
}

/// An even number that is higher in each forked child. Asking for the process's id would cost a
/// call to the system for each lock.
pub(crate) fn generation() -> u64 {
    static GENERATION: AtomicU64 = AtomicU64::new(2);
    static IS_COUNTING: AtomicBool = AtomicBool::new(false);
    extern "C" fn count() {
        GENERATION.fetch_add(2, Relaxed);
    }
    // Threads that come at once each add a handler, which does no harm.
    if !IS_COUNTING.load(Acquire) {
        os::in_forked_child(count);
        IS_COUNTING.store(true, Release);
    }
    GENERATION.load(Relaxed)
}

/// A mutex whose value a forked child keeps, unless it was locked. Then the child starts afresh.
pub(crate) struct Shared<T: Default, const IS_INHERITED: bool = true> {
    /// The generation that may use the mutex. It is one higher while a thread takes over.
    owner: AtomicU64,
    mutex: UnsafeCell<Mutex<T>>,
}

/// A [`Shared`] that a forked child always starts afresh. It suits threads and processes, which
/// the child does not inherit.
pub(crate) type PerProcess<T> = Shared<T, false>;

// SAFETY: it gives access as a `Mutex` does, and replaces that only while no reference to it is in use.
unsafe impl<T: Default + Send, const I: bool> Sync for Shared<T, I> {}
impl<T: Default, const I: bool> UnwindSafe for Shared<T, I> {}
impl<T: Default, const I: bool> RefUnwindSafe for Shared<T, I> {}

impl<T: Default, const IS_INHERITED: bool> Shared<T, IS_INHERITED> {
    /// `empty` must be the default value.
    pub(crate) const fn new(empty: T) -> Self {
        Self { owner: AtomicU64::new(0), mutex: UnsafeCell::new(Mutex::new(empty)) }
    }

    /// No code of the caller's, which might fork, may run under the guard.
    pub(crate) fn lock(&self) -> MutexGuard<'_, T> {
        self.take_over();
        // SAFETY: once this generation owns the mutex, none of its threads replaces it.
        lock(unsafe { &*self.mutex.get() })
    }

    fn take_over(&self) {
        let ours = generation();
        loop {
            let owner = self.owner.load(Acquire);
            if owner == ours {
                return;
            }
            if owner == ours + 1
                || self.owner.compare_exchange(owner, ours + 1, Acquire, Relaxed).is_err()
            {
                std::thread::yield_now();
                continue;
            }
            let mutex = self.mutex.get();
            // SAFETY: the other threads of this process wait above, and those of earlier ones are
            // gone. An odd owner may have left it half written, so it is then not read.
            let is_free =
                || !matches!(unsafe { &*mutex }.try_lock(), Err(TryLockError::WouldBlock));
            if !(IS_INHERITED && owner.is_multiple_of(2) && is_free()) {
                // SAFETY: as above. The old value is not dropped: it may be torn, or the parent's.
                unsafe { mutex.write(Mutex::default()) };
            }
            self.owner.store(ours, Release);
        }
    }
}

impl<T: Default, const I: bool> Default for Shared<T, I> {
    fn default() -> Self {
        Self { owner: AtomicU64::new(generation()), mutex: UnsafeCell::default() }
    }
}

impl<T: Default, const I: bool> Drop for Shared<T, I> {
    fn drop(&mut self) {
        self.take_over();
    }
}

impl<T: Default, const I: bool> fmt::Debug for Shared<T, I> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("..")
    }
}

#[test]
fn a_child_keeps_only_a_value_that_was_not_locked() {
    let (free, held, own) = <(Shared<u8>, Shared<u8>, PerProcess<u8>)>::default();
    (*free.lock(), *held.lock(), *own.lock()) = (1, 2, 3);
    std::mem::forget(held.lock());
    [&free.owner, &held.owner, &own.owner].iter().for_each(|owner| owner.store(0, Relaxed));
    assert_eq!([*free.lock(), *held.lock(), *own.lock()], [1, 0, 0]);
}
