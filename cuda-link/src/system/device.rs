//! Devices, and the ways to find one.

use std::sync::Arc;
use std::{fmt, ptr};

use nvml_sys::{nvmlDevice_t, nvmlReturn_t};

use super::Session;
use super::call::{c_string, read_list};
use super::fault::{Answer, Fallback, Fault};
use super::gate::{Hold, Slot};
use crate::{Error, ErrorKind, Result};

/// A GPU, or a MIG device inside one.
///
/// It keeps its [`Session`] alive, is cheap to clone, and can be used from any thread.
#[derive(Clone, Debug)]
pub struct Device {
    pub(super) slot: Arc<Slot>,
    /// It comes last, so that no slot outlives its library.
    session: Session,
}

/// A GPU's place in NVML's list, as `nvidia-smi` shows it.
///
/// CUDA counts differently: see [`CudaOrdinal`](super::CudaOrdinal).
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
#[cfg_attr(feature = "serde", derive(serde::Serialize, serde::Deserialize), serde(transparent))]
pub struct DeviceIndex(pub u32);

impl fmt::Display for DeviceIndex {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.0.fmt(f)
    }
}

impl Session {
    /// How many GPUs there are, with those that are lost or out of this user's reach.
    #[doc = reasons!()]
    #[doc(alias = "nvmlDeviceGetCount")]
    pub fn device_count(&self) -> Result<u32> {
        // SAFETY: each writes one integer.
        Ok(unsafe {
            call_for_number!(self, nvmlDeviceGetCount_v2())
                .or_older(|| call_for_number!(self, nvmlDeviceGetCount()))
        }?)
    }

    /// Every GPU in the order of its index, each with a result of its own.
    ///
    /// # Errors
    ///
    /// As for [`device_count`](Self::device_count).
    pub fn devices(&self) -> Result<Vec<Result<Device>>> {
        Ok((0..self.device_count()?).map(|index| self.device(DeviceIndex(index))).collect())
    }

    /// The GPU with this index.
    #[doc = reasons!()]
    #[doc(alias = "nvmlDeviceGetHandleByIndex")]
    pub fn device(&self, index: DeviceIndex) -> Result<Device> {
        // SAFETY: each writes one handle, and checks the index.
        self.look_up("index", &index, |handle| unsafe {
            call!(self, nvmlDeviceGetHandleByIndex_v2(index.0, handle))
                .or_older(|| call!(self, nvmlDeviceGetHandleByIndex(index.0, handle)))
        })
    }

    /// The GPU or MIG device with this UUID, which starts with `GPU-` or `MIG-`.
    #[doc = reasons!()]
    #[doc(alias = "nvmlDeviceGetHandleByUUID")]
    pub fn device_by_uuid(&self, uuid: &str) -> Result<Device> {
        let text = c_string(uuid)?;
        // SAFETY: it reads a C string and writes one handle.
        self.look_up("UUID", &uuid, |handle| unsafe {
            call!(self, nvmlDeviceGetHandleByUUID(text.as_ptr(), handle))
        })
    }

    /// The GPU at this PCI address, such as `00000000:3B:00.0`.
    #[doc = reasons!()]
    #[doc(alias = "nvmlDeviceGetHandleByPciBusId")]
    pub fn device_by_pci_bus_id(&self, bus_id: &str) -> Result<Device> {
        let text = c_string(bus_id)?;
        // SAFETY: each reads a C string and writes one handle.
        self.look_up("PCI bus id", &bus_id, |handle| unsafe {
            call!(self, nvmlDeviceGetHandleByPciBusId_v2(text.as_ptr(), handle))
                .or_older(|| call!(self, nvmlDeviceGetHandleByPciBusId(text.as_ptr(), handle)))
        })
    }

    /// The GPU on the board with this serial number. A board with several GPUs is not found.
    #[doc = reasons!()]
    #[doc(alias = "nvmlDeviceGetHandleBySerial")]
    pub fn device_by_serial(&self, serial: &str) -> Result<Device> {
        let text = c_string(serial)?;
        // SAFETY: it reads a C string and writes one handle.
        self.look_up("serial number", &serial, |handle| unsafe {
            call!(self, nvmlDeviceGetHandleBySerial(text.as_ptr(), handle))
        })
    }

    fn look_up(
        &self,
        by: &str,
        key: &dyn fmt::Display,
        find: impl FnOnce(&mut nvmlDevice_t) -> Answer<()>,
    ) -> Result<Device> {
        self.read_device("nvmlDeviceGetHandle", |_, handle| find(handle)).map_err(|fault| {
            let mut error = Error::from(fault);
            // The key is the only argument that can be wrong.
            if fault.is(nvmlReturn_t::NVML_ERROR_INVALID_ARGUMENT) {
                error = error.with_kind(ErrorKind::NotFound);
            }
            let outcome =
                if error.kind() == ErrorKind::NotFound { "no GPU has" } else { "the GPU with" };
            error.prefixed(&format!("{outcome} the {by} {key}"))
        })
    }

    /// The device whose handle `fill` gets from this session's NVML.
    pub(super) fn read_device(
        &self,
        function: &'static str,
        fill: impl FnOnce(&Hold, &mut nvmlDevice_t) -> Answer<()>,
    ) -> Answer<Device> {
        let (hold, mut handle) = (self.hold(), ptr::null_mut());
        fill(&hold, &mut handle)?;
        self.adopt(handle, &hold).ok_or(Fault::no_value(function))
    }

    /// The devices whose handles `fill` gets from this session's NVML.
    pub(super) fn read_devices(
        &self,
        function: &'static str,
        room: u32,
        mut fill: impl FnMut(&Hold, &mut u32, *mut nvmlDevice_t) -> Answer<()>,
    ) -> Result<Vec<Device>> {
        let hold = self.hold();
        let handles = read_list(function, room, |count, list| fill(&hold, count, list))?;
        Ok(handles.into_iter().filter_map(|handle| self.adopt(handle, &hold)).collect())
    }

    fn adopt(&self, handle: nvmlDevice_t, hold: &Hold) -> Option<Device> {
        let slot = || self.gate().new_slot(self.library_id(), handle, hold);
        (!handle.is_null()).then(|| Device { slot: slot(), session: self.clone() })
    }
}

impl Device {
    /// The session that this device keeps alive.
    #[inline]
    pub fn session(&self) -> &Session {
        &self.session
    }

    getters! {
        /// NVML's index for this GPU.
        #[doc(alias = "nvmlDeviceGetIndex")]
        fn index() -> DeviceIndex = nvmlDeviceGetIndex();
    }

    /// The `nvmlDevice_t`, for calls through `nvidia-ml-sys` that have no safe form.
    ///
    /// It is valid while this device lives, in the [library](Session::library) of its session. Ask
    /// again after [`set_persistent`](Self::set_persistent), [`set_mig_mode`](Self::set_mig_mode),
    /// and draining, removing or discovering GPUs. It is null if one of those took the device away.
    #[inline]
    pub fn as_raw(&self) -> *mut std::ffi::c_void {
        self.handle(&self.session().hold()).map_or(ptr::null_mut(), |handle| handle.cast())
    }
}

/// Devices are equal if they are the same GPU or MIG device, however each was found.
impl PartialEq for Device {
    fn eq(&self, other: &Self) -> bool {
        let hold = self.session().hold();
        match (self.handle(&hold), other.handle(&hold)) {
            (Ok(ours), Ok(theirs)) => {
                ours == theirs && self.session().shares_library_with(other.session())
            }
            _ => Arc::ptr_eq(&self.slot, &other.slot),
        }
    }
}

impl Eq for Device {}
