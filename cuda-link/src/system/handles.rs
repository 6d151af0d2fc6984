//! Device handles, and how they stay valid.
//!
//! A few of NVML's calls end handles, in every session of the process. So a handle is read only
//! under a [`Hold`], and such a call runs alone in [`Session::renewing`], which then finds each
//! device again by its UUID.

use std::ffi::CString;
use std::ptr;
use std::sync::PoisonError;
use std::sync::atomic::Ordering;

use nvml_sys::{nvmlDevice_t, nvmlReturn_t as Code};

use super::fault::{Answer, Fault};
use super::gate::{Hold, Slot};
use super::{Device, Session};
use crate::{Error, Result};

/// A renewal asks through its own session, which runs on the same copy of NVML as the slot.
impl Slot {
    #[inline]
    fn current(&self) -> Answer<nvmlDevice_t> {
        let handle = self.handle.load(Ordering::Relaxed);
        if handle.is_null() { Err(Fault::gone()) } else { Ok(handle) }
    }

    /// Whether this is that GPU, or one of its MIG devices. Only for a renewal.
    fn is_part_of(&self, session: &Session, gpu: nvmlDevice_t) -> bool {
        let Ok(handle) = self.current() else { return false };
        let mut parent = ptr::null_mut();
        // SAFETY: the renewal has not ended the handle yet, and the call writes one more.
        let found = unsafe {
            call!(session, nvmlDeviceGetDeviceHandleFromMigDeviceHandle(handle, &mut parent))
        };
        handle == gpu || (found.is_ok() && parent == gpu)
    }

    /// Remembers the UUID before a renewal ends the handle.
    fn note_uuid(&self, session: &Session) {
        let Ok(handle) = self.current() else { return };
        // SAFETY: the renewal has not ended the handle yet.
        let uuid = unsafe { call_for_text!(session, nvmlDeviceGetUUID(handle)) };
        if let Some(uuid) = uuid.ok().and_then(|uuid| CString::new(uuid).ok()) {
            *self.uuid.lock().unwrap_or_else(PoisonError::into_inner) = Some(uuid);
        }
    }

    /// Looks the device up by its UUID, at the end of a renewal.
    fn find_again(&self, session: &Session) {
        let uuid = self.uuid.lock().unwrap_or_else(PoisonError::into_inner);
        let mut handle = ptr::null_mut();
        // SAFETY: it reads a C string and writes one handle.
        let is_found = uuid.as_ref().is_some_and(|uuid| unsafe {
            call!(session, nvmlDeviceGetHandleByUUID(uuid.as_ptr(), &mut handle)).is_ok()
        });
        self.handle.store(if is_found { handle } else { ptr::null_mut() }, Ordering::Relaxed);
    }
}

impl Device {
    /// The handle, which is valid until the hold ends.
    #[inline]
    pub(super) fn handle(&self, _: &Hold) -> Answer<nvmlDevice_t> {
        self.slot.current()
    }

    /// Gives `call` the handle, and keeps it valid until `call` returns.
    #[inline]
    pub(super) fn with_handle(
        &self,
        call: impl FnOnce(&Session, nvmlDevice_t) -> Answer<()>,
    ) -> Answer<()> {
        let hold = self.session().hold();
        call(self.session(), self.handle(&hold)?)
    }

    /// The handle, for a call through a session that may not be this device's own.
    pub(super) fn handle_in(&self, session: &Session, hold: &Hold) -> Result<nvmlDevice_t> {
        if session.shares_library_with(self.session()) {
            return Ok(self.handle(hold)?);
        }
        let message = "the device is from another copy of NVML";
        Err(Error::invalid(message).with_fix("use one session for both"))
    }

    /// Makes a call that can end this GPU's handle, which it is given, and its MIG devices'.
    pub(super) fn renewing(&self, call: impl FnOnce(nvmlDevice_t) -> Answer<()>) -> Answer<()> {
        let _alone = self.session().gate().close();
        let gpu = self.slot.current()?;
        renew(self.session(), |slot| slot.is_part_of(self.session(), gpu), || call(gpu))
    }
}

impl Session {
    /// Makes a call that can end every device's handle.
    pub(super) fn renewing(&self, call: impl FnOnce() -> Answer<()>) -> Answer<()> {
        let _alone = self.gate().close();
        renew(self, |_| true, call)
    }
}

/// Makes the call, and then finds the devices at risk again. The caller has closed the gate.
fn renew(
    session: &Session,
    is_at_risk: impl Fn(&Slot) -> bool,
    call: impl FnOnce() -> Answer<()>,
) -> Answer<()> {
    let mut slots = session.gate().slots();
    slots.retain(|slot| slot.library == session.library_id() && is_at_risk(slot));
    slots.iter().for_each(|slot| slot.note_uuid(session));
    let answer = call();
    // Any other failure may have come halfway.
    let refusals = [Code::NVML_ERROR_NO_PERMISSION, Code::NVML_ERROR_NOT_SUPPORTED];
    if !answer.is_err_and(|fault| refusals.into_iter().any(|code| fault.is(code))) {
        slots.iter().for_each(|slot| slot.find_again(session));
    }
    answer
}
