//! A context to work in, borrowed or our own.

use std::ptr;

use super::sys::{CUcontext, CUdevice};
use super::{Driver, checked};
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
        let mut handle = ptr::null_mut();
        // SAFETY: it writes one handle.
        unsafe { checked!(driver, "tell the current context", cuCtxGetCurrent(&mut handle)) }?;
        if handle.is_null() { Self::primary(driver) } else { Ok(Self::borrow(driver, handle)) }
    }

    /// Uses the first GPU's primary context. The driver must be initialised.
    pub(crate) fn primary(driver: &'a Driver) -> Result<Self> {
        // Without this function, the context could not be given back.
        require!(driver.api, cuDevicePrimaryCtxRelease_v2)?;
        let (device, mut handle) = (driver.device(0)?, ptr::null_mut());
        // SAFETY: it writes one handle, and the device is the driver's own.
        unsafe {
            checked!(driver, "create a context", cuDevicePrimaryCtxRetain(&mut handle, device))
        }?;
        Self { driver, handle, retained: Some(device), is_pushed: false }.push()
    }

    fn borrow(driver: &'a Driver, handle: CUcontext) -> Self {
        Self { driver, handle, retained: None, is_pushed: false }
    }

    fn push(mut self) -> Result<Self> {
        require!(self.driver.api, cuCtxPopCurrent_v2)?;
        // SAFETY: the context is live: it is retained, or current on a thread that waits for us.
        unsafe { checked!(self.driver, "use a context", cuCtxPushCurrent_v2(self.handle)) }?;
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
