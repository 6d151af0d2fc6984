//! State that a forked child starts afresh, because it has none of its parent's threads.

use std::mem;
use std::ops::{Deref, DerefMut};
use std::sync::{Mutex, MutexGuard, PoisonError};

use crate::engine::sync::lock;

#[derive(Debug, Default)]
pub(crate) struct PerProcess<T: Default>(Mutex<OfProcess<T>>);

/// A value, and the id of the process that it belongs to.
#[derive(Debug, Default)]
pub(crate) struct OfProcess<T>(u32, T);

impl<T: Default> PerProcess<T> {
    pub(crate) const fn new(empty: T) -> Self {
        Self(Mutex::new(OfProcess(0, empty)))
    }

    pub(crate) fn lock(&self) -> MutexGuard<'_, OfProcess<T>> {
        let mut state = lock(&self.0);
        state.forget_if_inherited();
        state
    }
}

impl<T: Default> OfProcess<T> {
    /// Dropping the value would end workers that still serve the parent.
    fn forget_if_inherited(&mut self) {
        let process = std::process::id();
        if mem::replace(&mut self.0, process) != process {
            mem::forget(mem::take(&mut self.1));
        }
    }
}

impl<T: Default> Drop for PerProcess<T> {
    fn drop(&mut self) {
        self.0.get_mut().unwrap_or_else(PoisonError::into_inner).forget_if_inherited();
    }
}

impl<T> Deref for OfProcess<T> {
    type Target = T;

    fn deref(&self) -> &T {
        &self.1
    }
}

impl<T> DerefMut for OfProcess<T> {
    fn deref_mut(&mut self) -> &mut T {
        &mut self.1
    }
}
