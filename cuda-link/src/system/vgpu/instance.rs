//! The vGPUs that are running.

use nvml_sys as sys;

use crate::Result;
use crate::system::call::{filled, known, read_list, read_text};
use crate::system::fault::Fault;
use crate::system::units::microseconds;
use crate::system::{
    Bytes, CaptureSession, CaptureStats, Device, EncoderSession, EncoderStats, Percent,
    ProcessAccount, Session, VgpuType,
};

/// A running vGPU, from [`Device::vgpus`]. Once it has stopped, its calls give
/// [`NotFound`](crate::ErrorKind::NotFound).
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Vgpu {
    device: Device,
    id: u32,
}

records! {
    /// What a hypervisor stores to tell later where a vGPU's machine can move.
    #[derive(Eq)]
    pub struct VgpuMetadata {
        /// The version of the guest's driver, once it has loaded.
        pub guest_driver_version: Option<String>,
        /// The version of the vGPU protocol that it speaks, once it has loaded.
        pub guest_vgpu_version: Option<u32>,
        /// The version of the host's driver.
        pub host_driver_version: String,
        /// The whole `nvmlVgpuMetadata_t`, with the part that only the driver reads.
        pub bytes: Vec<u8>,
    }
}

impl Device {
    /// The vGPUs that run on this GPU.
    #[doc = reasons!()]
    #[doc(alias = "nvmlDeviceGetActiveVgpus")]
    pub fn vgpus(&self) -> Result<Vec<Vgpu>> {
        // SAFETY: the buffer has room for `count` items.
        let ids = read_list("nvmlDeviceGetActiveVgpus", 0, 0, |count, buffer| unsafe {
            call_on!(self, nvmlDeviceGetActiveVgpus(count, buffer))
        })?;
        Ok(ids.into_iter().map(|id| Vgpu { device: self.clone(), id }).collect())
    }
}

impl Vgpu {
    /// The driver's number for it.
    pub fn id(&self) -> u32 {
        self.id
    }

    /// The GPU that it runs on.
    pub fn device(&self) -> &Device {
        &self.device
    }

    /// Its type.
    #[doc = reasons!()]
    #[doc(alias = "nvmlVgpuInstanceGetType")]
    pub fn vgpu_type(&self) -> Result<VgpuType> {
        // SAFETY: NVML checks the id, and writes one number.
        let id = unsafe { call_for_number!(self.session(), nvmlVgpuInstanceGetType(self.id)) }?;
        Ok(VgpuType { device: self.device.clone(), id })
    }

    /// Its UUID.
    #[doc = reasons!()]
    #[doc(alias = "nvmlVgpuInstanceGetUUID")]
    pub fn uuid(&self) -> Result<String> {
        // SAFETY: NVML checks the id, and the rest is the buffer and its length.
        Ok(unsafe { call_for_text!(self.session(), nvmlVgpuInstanceGetUUID(self.id)) }?)
    }

    /// The UUID of its mediated device, on KVM.
    #[doc = reasons!()]
    #[doc(alias = "nvmlVgpuInstanceGetMdevUUID")]
    pub fn mdev_uuid(&self) -> Result<String> {
        // SAFETY: NVML checks the id, and the rest is the buffer and its length.
        Ok(unsafe { call_for_text!(self.session(), nvmlVgpuInstanceGetMdevUUID(self.id)) }?)
    }

    /// The hypervisor's name for its machine: a UUID, or the number of a domain.
    #[doc = reasons!()]
    #[doc(alias = "nvmlVgpuInstanceGetVmID")]
    pub fn machine_id(&self) -> Result<String> {
        let mut kind = sys::nvmlVgpuVmIdType_t(0);
        // SAFETY: NVML checks the id, the buffer has that length, and it writes one more number.
        Ok(read_text::<256>("nvmlVgpuInstanceGetVmID", |buffer, length| unsafe {
            call!(self.session(), nvmlVgpuInstanceGetVmID(self.id, buffer, length, &mut kind))
        })?)
    }

    /// The version of the guest's driver, once it has loaded.
    #[doc = reasons!()]
    #[doc(alias = "nvmlVgpuInstanceGetVmDriverVersion")]
    pub fn guest_driver_version(&self) -> Result<String> {
        // SAFETY: NVML checks the id, and the rest is the buffer and its length.
        let version =
            unsafe { call_for_text!(self.session(), nvmlVgpuInstanceGetVmDriverVersion(self.id)) }?;
        let version = Some(version).filter(|version| version != "Not Available");
        Ok(version.ok_or(Fault::no_value("nvmlVgpuInstanceGetVmDriverVersion"))?)
    }

    /// Its PCI address inside the guest, once the guest's driver has loaded.
    #[doc = reasons!()]
    #[doc(alias = "nvmlVgpuInstanceGetGpuPciId")]
    pub fn guest_pci_bus_id(&self) -> Result<String> {
        const NAME: &str = "nvmlVgpuInstanceGetGpuPciId";
        // SAFETY: NVML checks the id, and the buffer has that length.
        let address = read_text::<256>(NAME, |buffer, mut length| unsafe {
            call!(self.session(), nvmlVgpuInstanceGetGpuPciId(self.id, buffer, &mut length))
        })?;
        Ok(Some(address).filter(|it| it != "00000000:00:00.0").ok_or(Fault::no_value(NAME))?)
    }

    /// The memory that its guest uses.
    #[doc = reasons!()]
    #[doc(alias = "nvmlVgpuInstanceGetFbUsage")]
    pub fn used_memory(&self) -> Result<Bytes> {
        // SAFETY: NVML checks the id, and writes one number.
        Ok(Bytes(unsafe { call_for_number!(self.session(), nvmlVgpuInstanceGetFbUsage(self.id)) }?))
    }

    /// Whether memory errors are detected and corrected.
    #[doc = reasons!()]
    #[doc(alias = "nvmlVgpuInstanceGetEccMode")]
    pub fn is_ecc_enabled(&self) -> Result<bool> {
        // SAFETY: NVML checks the id, and writes one number.
        Ok(unsafe { call_for_number!(self.session(), nvmlVgpuInstanceGetEccMode(self.id)) }? != 0)
    }

    /// The most frames that it shows in a second.
    #[doc = reasons!()]
    #[doc(alias = "nvmlVgpuInstanceGetFrameRateLimit")]
    pub fn frame_rate_limit(&self) -> Result<u32> {
        // SAFETY: NVML checks the id, and writes one number.
        Ok(unsafe { call_for_number!(self.session(), nvmlVgpuInstanceGetFrameRateLimit(self.id)) }?)
    }

    /// The id of its GPU instance, if it runs on MIG.
    #[doc = reasons!()]
    #[doc(alias = "nvmlVgpuInstanceGetGpuInstanceId")]
    pub fn gpu_instance(&self) -> Result<u32> {
        // SAFETY: NVML checks the id, and writes one number.
        Ok(unsafe { call_for_number!(self.session(), nvmlVgpuInstanceGetGpuInstanceId(self.id)) }?)
    }

    /// Its place in the GPU's memory, on a GPU that runs vGPUs of several sizes.
    #[doc = reasons!()]
    #[doc(alias = "nvmlVgpuInstanceGetPlacementId")]
    pub fn placement(&self) -> Result<u32> {
        // SAFETY: NVML checks the id, and fills one record.
        let c = unsafe {
            call_for_record!(
                self.session(),
                nvmlVgpuInstanceGetPlacementId(self.id),
                nvmlVgpuPlacementId_t { version: sys::nvmlVgpuPlacementId_v1 }
            )
        }?;
        let place = Some(c.placementId).filter(|&id| id != sys::NVML_INVALID_VGPU_PLACEMENT_ID);
        Ok(known("nvmlVgpuInstanceGetPlacementId", place.unwrap_or(!0))?)
    }

    /// The size of the state that moving it would copy.
    #[doc = reasons!()]
    #[doc(alias = "nvmlVgpuInstanceGetRuntimeStateSize")]
    pub fn state_size(&self) -> Result<Bytes> {
        // SAFETY: NVML checks the id, and fills one record.
        let c = unsafe {
            call_for_record!(
                self.session(),
                nvmlVgpuInstanceGetRuntimeStateSize(self.id),
                nvmlVgpuRuntimeState_t { version: sys::nvmlVgpuRuntimeState_v1 }
            )
        }?;
        Ok(Bytes(known("nvmlVgpuInstanceGetRuntimeStateSize", c.size)?))
    }

    /// What a hypervisor stores to tell later where its machine can move.
    #[doc = reasons!()]
    #[doc(alias = "nvmlVgpuInstanceGetMetadata")]
    pub fn metadata(&self) -> Result<VgpuMetadata> {
        const NAME: &str = "nvmlVgpuInstanceGetMetadata";
        type Record = sys::nvmlVgpuMetadata_t;
        // The record ends in data of any length, so NVML counts in bytes. Each item of the list
        // is a word, which keeps the buffer aligned and leaves room to spare.
        // SAFETY: NVML checks the id, and the buffer has at least `size` bytes.
        let fill = |size: &mut u32, buffer: *mut u32| unsafe {
            call!(self.session(), nvmlVgpuInstanceGetMetadata(self.id, buffer.cast(), size))
        };
        let words = read_list(NAME, 4096, 0, fill)?;
        if words.len() < size_of::<Record>().div_ceil(4) {
            return Err(Fault::no_value(NAME).into());
        }
        // SAFETY: there are enough bytes for the record, which is all numbers and text.
        let c = unsafe { words.as_ptr().cast::<Record>().read_unaligned() };
        let size =
            std::mem::offset_of!(Record, opaqueData).saturating_add(c.opaqueDataSize as usize);
        let has_guest = c.guestInfoState
            == sys::nvmlVgpuGuestInfoState_t::NVML_VGPU_INSTANCE_GUEST_INFO_STATE_INITIALIZED;
        Ok(VgpuMetadata {
            guest_driver_version: filled(NAME, &c.guestDriverVersion).ok().filter(|_| has_guest),
            guest_vgpu_version: has_guest.then_some(c.guestVgpuVersion),
            host_driver_version: filled(NAME, &c.hostDriverVersion)?,
            bytes: words.iter().flat_map(|word| word.to_ne_bytes()).take(size).collect(),
        })
    }

    /// The share of the video encoder that it may use.
    #[doc = reasons!()]
    #[doc(alias = "nvmlVgpuInstanceGetEncoderCapacity")]
    pub fn encoder_capacity(&self) -> Result<Percent> {
        // SAFETY: NVML checks the id, and writes one number.
        Ok(Percent(unsafe {
            call_for_number!(self.session(), nvmlVgpuInstanceGetEncoderCapacity(self.id))
        }?))
    }

    /// Sets its [share of the video encoder](Self::encoder_capacity).
    #[doc = refusals!()]
    #[doc(alias = "nvmlVgpuInstanceSetEncoderCapacity")]
    pub fn set_encoder_capacity(&self, share: Percent) -> Result<()> {
        // SAFETY: NVML checks both numbers.
        Ok(unsafe { call!(self.session(), nvmlVgpuInstanceSetEncoderCapacity(self.id, share.0)) }?)
    }

    /// Its video encoder sessions, taken together.
    #[doc = reasons!()]
    #[doc(alias = "nvmlVgpuInstanceGetEncoderStats")]
    pub fn encoder_stats(&self) -> Result<EncoderStats> {
        let mut numbers = [u32::MAX; 3];
        let [count, rate, latency] = &mut numbers;
        // SAFETY: NVML checks the id, and writes three numbers.
        unsafe {
            call!(self.session(), nvmlVgpuInstanceGetEncoderStats(self.id, count, rate, latency))
        }?;
        let [count, rate, latency] =
            numbers.map(|number| known("nvmlVgpuInstanceGetEncoderStats", number));
        Ok(EncoderStats {
            session_count: count?,
            frames_per_second: rate?,
            latency: microseconds(latency?),
        })
    }

    /// The streams that it is encoding.
    #[doc = reasons!()]
    #[doc(alias = "nvmlVgpuInstanceGetEncoderSessions")]
    pub fn encoder_sessions(&self) -> Result<Vec<EncoderSession>> {
        // SAFETY: NVML checks the id, and the buffer has room for `count` items.
        let fill = |count: &mut u32, buffer| unsafe {
            call!(self.session(), nvmlVgpuInstanceGetEncoderSessions(self.id, count, buffer))
        };
        let list = read_list("nvmlVgpuInstanceGetEncoderSessions", 0, Default::default(), fill)?;
        Ok(list.iter().map(EncoderSession::new).collect())
    }

    /// The sessions that capture its frame buffer, taken together.
    #[doc = reasons!()]
    #[doc(alias = "nvmlVgpuInstanceGetFBCStats")]
    pub fn capture_stats(&self) -> Result<CaptureStats> {
        // SAFETY: NVML checks the id, and fills one record.
        let c = unsafe {
            call_for_record!(
                self.session(),
                nvmlVgpuInstanceGetFBCStats(self.id),
                nvmlFBCStats_t {}
            )
        }?;
        Ok(CaptureStats::new("nvmlVgpuInstanceGetFBCStats", c)?)
    }

    /// The sessions that capture its frame buffer.
    #[doc = reasons!()]
    #[doc(alias = "nvmlVgpuInstanceGetFBCSessions")]
    pub fn capture_sessions(&self) -> Result<Vec<CaptureSession>> {
        // SAFETY: NVML checks the id, and the buffer has room for `count` items.
        let fill = |count: &mut u32, buffer| unsafe {
            call!(self.session(), nvmlVgpuInstanceGetFBCSessions(self.id, count, buffer))
        };
        let list = read_list("nvmlVgpuInstanceGetFBCSessions", 0, Default::default(), fill)?;
        Ok(list.iter().map(CaptureSession::new).collect())
    }

    /// Whether the driver keeps an account for each of the guest's processes.
    #[doc = reasons!()]
    #[doc(alias = "nvmlVgpuInstanceGetAccountingMode")]
    pub fn is_accounting(&self) -> Result<bool> {
        // SAFETY: NVML checks the id, and writes one number.
        Ok(unsafe { call_for_number!(self.session(), nvmlVgpuInstanceGetAccountingMode(self.id)) }?
            != 0)
    }

    /// The guest's processes that have an account.
    #[doc = reasons!()]
    #[doc(alias = "nvmlVgpuInstanceGetAccountingPids")]
    pub fn accounted_pids(&self) -> Result<Vec<u32>> {
        // SAFETY: NVML checks the id, and the buffer has room for `count` items.
        let fill = |count: &mut u32, buffer| unsafe {
            call!(self.session(), nvmlVgpuInstanceGetAccountingPids(self.id, count, buffer))
        };
        let list = read_list("nvmlVgpuInstanceGetAccountingPids", 0, Default::default(), fill)?;
        Ok(list)
    }

    /// The account of one of the guest's processes.
    #[doc = reasons!()]
    #[doc(alias = "nvmlVgpuInstanceGetAccountingStats")]
    pub fn account(&self, pid: u32) -> Result<ProcessAccount> {
        // SAFETY: NVML checks the id, and fills one record.
        let c = unsafe {
            call_for_record!(
                self.session(),
                nvmlVgpuInstanceGetAccountingStats(self.id, pid),
                nvmlAccountingStats_t {}
            )
        }?;
        Ok(ProcessAccount::new(c))
    }

    /// Drops the accounts of the guest's processes that have ended.
    #[doc = refusals!()]
    #[doc(alias = "nvmlVgpuInstanceClearAccountingPids")]
    pub fn clear_accounts(&self) -> Result<()> {
        // SAFETY: NVML checks the id.
        Ok(unsafe { call!(self.session(), nvmlVgpuInstanceClearAccountingPids(self.id)) }?)
    }

    pub(super) fn session(&self) -> &Session {
        self.device.session()
    }
}
