//! Waiting for Xid errors and a GPU's other events.

use std::ptr;
use std::time::{Duration, Instant};

use nvml_sys as sys;

use super::call::optional;
use super::fault::{Answer, Fallback};
use super::{Device, Session};
use crate::Result;

flags! {
    /// What can happen to a GPU.
    EventKinds {
        SINGLE_BIT_ECC_ERROR = nvmlEventTypeSingleBitEccError,
        DOUBLE_BIT_ECC_ERROR = nvmlEventTypeDoubleBitEccError,
        PERFORMANCE_STATE = nvmlEventTypePState,
        /// A fault that the driver reports by number: see [`Event::xid`].
        XID = nvmlEventTypeXidCriticalError,
        CLOCK = nvmlEventTypeClock,
        POWER_SOURCE = nvmlEventTypePowerSourceChange,
        MIG_CONFIGURATION = nvmlEventMigConfigChange,
        SINGLE_BIT_ECC_STORM = nvmlEventTypeSingleBitEccErrorStorm,
        DRAM_RETIREMENT = nvmlEventTypeDramRetirementEvent,
        DRAM_RETIREMENT_FAILURE = nvmlEventTypeDramRetirementFailure,
        NON_FATAL_POISON = nvmlEventTypeNonFatalPoisonError,
        FATAL_POISON = nvmlEventTypeFatalPoisonError,
        UNAVAILABLE = nvmlEventTypeGpuUnavailableError,
        RECOVERY_ACTION = nvmlEventTypeGpuRecoveryAction,
    }
}

/// Something that happened to a GPU.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Event {
    /// The GPU, if the driver names one.
    pub device: Option<Device>,
    /// What happened.
    pub kind: EventKinds,
    /// A number whose meaning depends on the kind.
    pub data: u64,
    /// The GPU instance that caused it, with MIG on.
    pub gpu_instance: Option<u32>,
    /// The compute instance that caused it, with MIG on.
    pub compute_instance: Option<u32>,
}

impl Event {
    /// The number of the Xid error, if this is one. The driver gives 999 if it does not know.
    pub fn xid(&self) -> Option<u64> {
        self.kind.contains(EventKinds::XID).then_some(self.data)
    }
}

/// A queue for the events of any number of GPUs.
///
/// ```no_run
/// use cuda_link::system::{DeviceIndex, EventKinds, Session};
///
/// let session = Session::open()?;
/// let mut events = session.event_set()?;
/// events.register(&session.device(DeviceIndex(0))?, EventKinds::XID)?;
/// while let Some(event) = events.wait(std::time::Duration::from_secs(60))? {
///     println!("Xid {:?}", event.xid());
/// }
/// # Ok::<(), cuda_link::Error>(())
/// ```
#[derive(Debug)]
pub struct EventSet {
    session: Session,
    handle: sys::nvmlEventSet_t,
    /// Each device, with the handle by which it was registered. An event can outlast that handle.
    registered: Vec<(sys::nvmlDevice_t, Device, EventKinds)>,
}

// SAFETY: NVML is thread-safe, and the set is used only through `&mut self`.
unsafe impl Send for EventSet {}
// SAFETY: as above.
unsafe impl Sync for EventSet {}

impl Session {
    /// An empty queue for GPUs' events.
    #[doc = reasons!()]
    #[doc(alias = "nvmlEventSetCreate", alias = "nvmlEventSetFree")]
    pub fn event_set(&self) -> Result<EventSet> {
        let mut handle = ptr::null_mut();
        // SAFETY: it writes one handle.
        unsafe { call!(self, nvmlEventSetCreate(&mut handle)) }?;
        Ok(EventSet { session: self.clone(), handle, registered: Vec::new() })
    }
}

impl Device {
    getters! {
        /// The events that this GPU can report.
        #[doc(alias = "nvmlDeviceGetSupportedEventTypes")]
        fn supported_events() -> EventKinds = nvmlDeviceGetSupportedEventTypes();
    }
}

impl EventSet {
    /// Starts to queue these events of a GPU, on Linux.
    ///
    /// If one of them is not [supported](Device::supported_events), none is registered.
    #[doc = reasons!()]
    #[doc(alias = "nvmlDeviceRegisterEvents")]
    pub fn register(&mut self, device: &Device, kinds: EventKinds) -> Result<()> {
        let hold = self.session.hold();
        let gpu = device.handle_in(&self.session, &hold)?;
        // SAFETY: both handles are alive, and from this library.
        unsafe { call!(self.session, nvmlDeviceRegisterEvents(gpu, kinds.0, self.handle)) }?;
        let earlier = self.registered.iter().filter(|(handle, ..)| *handle == gpu);
        let kinds = earlier.fold(kinds, |all, (.., earlier)| all | *earlier);
        self.registered.retain(|(handle, ..)| *handle != gpu);
        self.registered.push((gpu, device.clone(), kinds));
        Ok(())
    }

    /// Registers each device again whose handle has been renewed since.
    fn follow_renewals(&mut self) -> Answer<()> {
        let hold = self.session.hold();
        for (known, device, kinds) in &mut self.registered {
            if let Some(gpu) = device.handle(&hold).ok().filter(|gpu| gpu != known) {
                // SAFETY: both handles are alive, and `register` checked that they are of one library.
                unsafe {
                    call!(self.session, nvmlDeviceRegisterEvents(gpu, kinds.0, self.handle))
                }?;
                *known = gpu;
            }
        }
        Ok(())
    }

    /// The next event, or `None` once `limit` has passed without one.
    #[doc = reasons!()]
    #[doc(alias = "nvmlEventSetWait")]
    pub fn wait(&mut self, limit: Duration) -> Result<Option<Event>> {
        self.follow_renewals()?;
        let (session, set) = (&self.session, self.handle);
        wait_for(limit, |milliseconds| {
            let mut raw = sys::nvmlEventData_t {
                gpuInstanceId: !0,
                computeInstanceId: !0,
                ..Default::default()
            };
            // SAFETY: the set is alive, and each function gets its own record.
            unsafe {
                call!(session, nvmlEventSetWait_v2(set, &mut raw, milliseconds)).or_older(|| {
                    let mut old = sys::nvmlEventDataLegacy_t::default();
                    call!(session, nvmlEventSetWait(set, &mut old, milliseconds))?;
                    (raw.device, raw.eventType, raw.eventData) =
                        (old.device, old.eventType, old.eventData);
                    Ok(())
                })
            }?;
            let source = self.registered.iter().find(|(handle, ..)| *handle == raw.device);
            Ok(Some(Event {
                device: source.map(|(_, device, _)| device.clone()),
                kind: EventKinds(raw.eventType),
                data: raw.eventData,
                gpu_instance: optional(raw.gpuInstanceId),
                compute_instance: optional(raw.computeInstanceId),
            }))
        })
    }
}

impl Drop for EventSet {
    fn drop(&mut self) {
        // SAFETY: the set is ours, and is not used again.
        let _ = unsafe { call!(self.session, nvmlEventSetFree(self.handle)) };
    }
}

/// Calls `wait` with the milliseconds that are left, until it has an event or none are.
///
/// NVML reports a signal as a timeout, so one call may not last the whole time.
pub(super) fn wait_for<T>(
    limit: Duration,
    mut wait: impl FnMut(u32) -> Answer<Option<T>>,
) -> Result<Option<T>> {
    let start = Instant::now();
    loop {
        let left = limit.saturating_sub(start.elapsed()).as_micros().div_ceil(1000);
        match wait(left.min(i32::MAX as u128) as u32) {
            Ok(Some(event)) => return Ok(Some(event)),
            Err(fault) if !fault.is(sys::nvmlReturn_t::NVML_ERROR_TIMEOUT) => {
                return Err(fault.into());
            }
            _ if start.elapsed() >= limit => return Ok(None),
            // So that a driver which never waits does not take a whole core.
            _ => std::thread::sleep(Duration::from_millis(1)),
        }
    }
}
