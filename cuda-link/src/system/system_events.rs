//! Waiting for GPUs to join or leave the driver.

use std::time::Duration;

use nvml_sys as sys;

use super::Session;
use super::events::wait_for;
use crate::Result;

flags! {
    /// What can happen to the driver.
    SystemEventKinds {
        /// A GPU left it.
        UNBIND = nvmlSystemEventTypeGpuDriverUnbind,
        /// A GPU joined it.
        BIND = nvmlSystemEventTypeGpuDriverBind,
    }
}

records! {
    /// Something that happened to the driver.
    #[derive(Eq)]
    pub struct SystemEvent {
        /// What happened.
        pub kind: SystemEventKinds,
        /// The GPU's address, as [`Session::device_by_pci_bus_id`] takes it.
        pub pci_bus_id: String,
    }
}

/// A queue for the driver's events, from [`Session::system_event_set`].
#[derive(Debug)]
pub struct SystemEventSet {
    session: Session,
    handle: sys::nvmlSystemEventSet_t,
}

// SAFETY: NVML is thread-safe, and the set is used only through `&mut self`.
unsafe impl Send for SystemEventSet {}
// SAFETY: as above.
unsafe impl Sync for SystemEventSet {}

impl Session {
    /// An empty queue for the driver's events.
    #[doc = reasons!()]
    #[doc(alias = "nvmlSystemEventSetCreate", alias = "nvmlSystemEventSetFree")]
    pub fn system_event_set(&self) -> Result<SystemEventSet> {
        let version = sys::nvmlSystemEventSetCreateRequest_v1;
        // SAFETY: the record states its version.
        let request = unsafe { call_for_record!(self, nvmlSystemEventSetCreate(), version) }?;
        Ok(SystemEventSet { session: self.clone(), handle: request.set })
    }
}

impl SystemEventSet {
    /// Starts to queue these events, on Linux.
    #[doc = reasons!()]
    #[doc(alias = "nvmlSystemRegisterEvents")]
    pub fn register(&mut self, kinds: SystemEventKinds) -> Result<()> {
        let mut request = sys::nvmlSystemRegisterEventRequest_t {
            version: sys::nvmlSystemRegisterEventRequest_v1,
            eventTypes: kinds.0,
            set: self.handle,
        };
        // SAFETY: the record states its version, and the set is alive.
        Ok(unsafe { call!(self.session, nvmlSystemRegisterEvents(&mut request)) }?)
    }

    /// The next event, or `None` once `limit` has passed without one.
    #[doc = reasons!()]
    #[doc(alias = "nvmlSystemEventSetWait")]
    pub fn wait(&mut self, limit: Duration) -> Result<Option<SystemEvent>> {
        wait_for(limit, |milliseconds| {
            let mut raw = sys::nvmlSystemEventData_v1_t::default();
            let mut request = sys::nvmlSystemEventSetWaitRequest_t {
                version: sys::nvmlSystemEventSetWaitRequest_v1,
                timeoutms: milliseconds,
                set: self.handle,
                data: &mut raw,
                dataSize: 1,
                numEvent: 0,
            };
            // SAFETY: the record states its version, the set is alive, and there is room for one.
            unsafe { call!(self.session, nvmlSystemEventSetWait(&mut request)) }?;
            let (domain, bus, device) = (raw.gpuId >> 16, raw.gpuId >> 8 & 0xff, raw.gpuId & 0xff);
            Ok((request.numEvent > 0).then(|| SystemEvent {
                kind: SystemEventKinds(raw.eventType),
                pci_bus_id: format!("{domain:08X}:{bus:02X}:{device:02X}.0"),
            }))
        })
    }
}

impl Drop for SystemEventSet {
    fn drop(&mut self) {
        let version = sys::nvmlSystemEventSetFreeRequest_v1;
        let mut request = sys::nvmlSystemEventSetFreeRequest_t { version, set: self.handle };
        // SAFETY: the set is ours, and is not used again.
        let _ = unsafe { call!(self.session, nvmlSystemEventSetFree(&mut request)) };
    }
}
