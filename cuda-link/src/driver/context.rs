//! A context to work in, borrowed or our own.

use std::marker::PhantomData;
use std::ptr;

use super::Driver;
use super::sys::CUdevice;
use crate::Result;
use crate::error::require;

/// Keeps a context current on this thread, and leaves the thread as it was when dropped.
pub(crate) struct Context<'a> {
    driver: &'a Driver,
    retained: Option<CUdevice>,
    is_pushed: bool,
    stays_on_its_thread: PhantomData<*const ()>,
}

impl<'a> Context<'a> {
    /// Uses the current context, or else the first GPU's primary one.
    pub(crate) fn enter(driver: &'a Driver) -> Result<Self> {
        let mut entered =
            Self { driver, retained: None, is_pushed: false, stays_on_its_thread: PhantomData };
        driver.init()?;
        if driver.has_context()? {
            return Ok(entered);
        }
        let api = &driver.api;
        // Without these, what follows could not be undone.
        require!(api, cuCtxPopCurrent_v2)?;
        require!(api, cuDevicePrimaryCtxRelease_v2)?;

        let device = driver.device(0)?;
        let mut context = ptr::null_mut();
        // SAFETY: it writes one handle, and the device is the driver's own.
        let result = unsafe { require!(api, cuDevicePrimaryCtxRetain)?.call(&mut context, device) };
        driver.check(result, "create a context")?;
        entered.retained = Some(device);
        // SAFETY: the context is retained.
        let result = unsafe { require!(api, cuCtxPushCurrent_v2)?.call(context) };
        driver.check(result, "use a context")?;
        entered.is_pushed = true;
        Ok(entered)
    }
}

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
