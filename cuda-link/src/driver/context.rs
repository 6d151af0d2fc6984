//! A context to work in, borrowed or our own.

use std::ptr;

use super::Driver;
use super::sys::{CUcontext, CUdevice};
use crate::Result;
use crate::error::require;

/// Keeps a context current on this thread, and leaves the thread as it was when dropped.
pub(crate) struct Context<'a> {
    driver: &'a Driver,
    handle: CUcontext,
    retained: Option<CUdevice>,
    is_pushed: bool,
}

impl<'a> Context<'a> {
    /// Uses the current context, or else the first GPU's primary one.
    pub(crate) fn enter(driver: &'a Driver) -> Result<Self> {
        driver.init()?;
        match driver.current_context()? {
            handle if handle.is_null() => Self::primary(driver),
            handle => Ok(Self::borrow(driver, handle)),
        }
    }

    /// Uses the first GPU's primary context. The driver must be initialised.
    pub(crate) fn primary(driver: &'a Driver) -> Result<Self> {
        let api = &driver.api;
        // Without it, what follows could not be undone.
        require!(api, cuDevicePrimaryCtxRelease_v2)?;

        let device = driver.device(0)?;
        let mut context = ptr::null_mut();
        // SAFETY: it writes one handle, and the device is the driver's own.
        let result = unsafe { require!(api, cuDevicePrimaryCtxRetain)?.call(&mut context, device) };
        driver.check(result, "create a context")?;
        Self { driver, handle: context, retained: Some(device), is_pushed: false }.push()
    }

    fn borrow(driver: &'a Driver, handle: CUcontext) -> Self {
        Self { driver, handle, retained: None, is_pushed: false }
    }

    fn push(mut self) -> Result<Self> {
        require!(self.driver.api, cuCtxPopCurrent_v2)?;
        // SAFETY: the context is live: it is retained, or current on a thread that waits for us.
        let result = unsafe { require!(self.driver.api, cuCtxPushCurrent_v2)?.call(self.handle) };
        self.driver.check(result, "use a context")?;
        self.is_pushed = true;
        Ok(self)
    }

    /// Makes this context current on the calling thread too.
    pub(crate) fn enter_here(&self) -> Result<Context<'_>> {
        Context::borrow(self.driver, self.handle).push()
    }
}

// SAFETY: a shared reference only lets another thread push the handle, which the driver allows.
// The raw pointer keeps the value itself, and so its drop, on one thread.
unsafe impl Sync for Context<'_> {}

impl Drop for Context<'_> {
    fn drop(&mut self) {
        let api = &self.driver.api;
        if let Some(pop) = api.cuCtxPopCurrent_v2().filter(|_| self.is_pushed) {
            // SAFETY: it writes one handle, and the top of this thread's stack is what we pushed.
            unsafe { pop.call(&mut ptr::null_mut()) };
        }
        if let Some((release, device)) = api.cuDevicePrimaryCtxRelease_v2().zip(self.retained) {
            // SAFETY: this gives back the one reference that we took.
            unsafe { release.call(device) };
        }
    }
}
