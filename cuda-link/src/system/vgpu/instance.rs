//! The vGPUs that are running.

use nvml_sys as sys;

use crate::Result;
use crate::system::call::{filled, known, read_list, read_text};
use crate::system::fault::{Answer, Fault};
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
        let ids = get_list!(self, nvmlDeviceGetActiveVgpus())?;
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
        let id = get!(self, nvmlVgpuInstanceGetType())?;
        Ok(VgpuType { device: self.device.clone(), id })
    }

    getters! {
        /// Its UUID.
        #[doc(alias = "nvmlVgpuInstanceGetUUID")]
        fn uuid() -> String = nvmlVgpuInstanceGetUUID();

        /// The UUID of its mediated device, on KVM.
        #[doc(alias = "nvmlVgpuInstanceGetMdevUUID")]
        fn mdev_uuid() -> String = nvmlVgpuInstanceGetMdevUUID();

        /// The memory that its guest uses.
        #[doc(alias = "nvmlVgpuInstanceGetFbUsage")]
        fn used_memory() -> Bytes = nvmlVgpuInstanceGetFbUsage();

        /// Whether memory errors are detected and corrected.
        #[doc(alias = "nvmlVgpuInstanceGetEccMode")]
        fn is_ecc_enabled() -> bool = nvmlVgpuInstanceGetEccMode();

        /// The most frames that it shows in a second.
        #[doc(alias = "nvmlVgpuInstanceGetFrameRateLimit")]
        fn frame_rate_limit() -> u32 = nvmlVgpuInstanceGetFrameRateLimit();

        /// The id of its GPU instance, if it runs on MIG.
        #[doc(alias = "nvmlVgpuInstanceGetGpuInstanceId")]
        fn gpu_instance() -> u32 = nvmlVgpuInstanceGetGpuInstanceId();

        /// The share of the video encoder that it may use.
        #[doc(alias = "nvmlVgpuInstanceGetEncoderCapacity")]
        fn encoder_capacity() -> Percent = nvmlVgpuInstanceGetEncoderCapacity();

        /// Whether the driver keeps an account for each of the guest's processes.
        #[doc(alias = "nvmlVgpuInstanceGetAccountingMode")]
        fn is_accounting() -> bool = nvmlVgpuInstanceGetAccountingMode();

        /// The streams that it is encoding.
        #[doc(alias = "nvmlVgpuInstanceGetEncoderSessions")]
        fn encoder_sessions() -> Vec<EncoderSession> = nvmlVgpuInstanceGetEncoderSessions();

        /// The sessions that capture its frame buffer.
        #[doc(alias = "nvmlVgpuInstanceGetFBCSessions")]
        fn capture_sessions() -> Vec<CaptureSession> = nvmlVgpuInstanceGetFBCSessions();

        /// The guest's processes that have an account.
        #[doc(alias = "nvmlVgpuInstanceGetAccountingPids")]
        fn accounted_pids() -> Vec<u32> = nvmlVgpuInstanceGetAccountingPids();

        /// The account of one of the guest's processes.
        #[doc(alias = "nvmlVgpuInstanceGetAccountingStats")]
        fn account(pid: u32) -> ProcessAccount = nvmlVgpuInstanceGetAccountingStats(pid);
    }

    /// The hypervisor's name for its machine: a UUID, or the number of a domain.
    #[doc = reasons!()]
    #[doc(alias = "nvmlVgpuInstanceGetVmID")]
    pub fn machine_id(&self) -> Result<String> {
        let mut kind = sys::nvmlVgpuVmIdType_t(0);
        // SAFETY: the buffer has that length, and it writes one more number.
        Ok(read_text::<256>("nvmlVgpuInstanceGetVmID", |buffer, length| unsafe {
            call_on!(self, nvmlVgpuInstanceGetVmID(buffer, length, &mut kind))
        })?)
    }

    /// The version of the guest's driver, once it has loaded.
    #[doc = reasons!()]
    #[doc(alias = "nvmlVgpuInstanceGetVmDriverVersion")]
    pub fn guest_driver_version(&self) -> Result<String> {
        let version = get_text!(self, nvmlVgpuInstanceGetVmDriverVersion())?;
        let version = Some(version).filter(|version| version != "Not Available");
        Ok(version.ok_or(Fault::no_value("nvmlVgpuInstanceGetVmDriverVersion"))?)
    }

    /// Its PCI address inside the guest, once the guest's driver has loaded.
    #[doc = reasons!()]
    #[doc(alias = "nvmlVgpuInstanceGetGpuPciId")]
    pub fn guest_pci_bus_id(&self) -> Result<String> {
        const NAME: &str = "nvmlVgpuInstanceGetGpuPciId";
        // SAFETY: the buffer has that length.
        let address = read_text::<256>(NAME, |buffer, mut length| unsafe {
            call_on!(self, nvmlVgpuInstanceGetGpuPciId(buffer, &mut length))
        })?;
        let address = Some(address).filter(|address| address != "00000000:00:00.0");
        Ok(address.ok_or(Fault::no_value(NAME))?)
    }

    /// Its place in the GPU's memory, on a GPU that runs vGPUs of several sizes.
    #[doc = reasons!()]
    #[doc(alias = "nvmlVgpuInstanceGetPlacementId")]
    pub fn placement(&self) -> Result<u32> {
        let version = sys::nvmlVgpuPlacementId_v1;
        let raw = get_record!(self, nvmlVgpuInstanceGetPlacementId(), version)?;
        let place = Some(raw.placementId).filter(|&id| id != sys::NVML_INVALID_VGPU_PLACEMENT_ID);
        Ok(known("nvmlVgpuInstanceGetPlacementId", place.unwrap_or(!0))?)
    }

    /// The size of the state that moving it would copy.
    #[doc = reasons!()]
    #[doc(alias = "nvmlVgpuInstanceGetRuntimeStateSize")]
    pub fn state_size(&self) -> Result<Bytes> {
        let version = sys::nvmlVgpuRuntimeState_v1;
        let raw = get_record!(self, nvmlVgpuInstanceGetRuntimeStateSize(), version)?;
        Ok(Bytes(known("nvmlVgpuInstanceGetRuntimeStateSize", raw.size)?))
    }

    /// What a hypervisor stores to tell later where its machine can move.
    #[doc = reasons!()]
    #[doc(alias = "nvmlVgpuInstanceGetMetadata")]
    pub fn metadata(&self) -> Result<VgpuMetadata> {
        const NAME: &str = "nvmlVgpuInstanceGetMetadata";
        type Record = sys::nvmlVgpuMetadata_t;
        // The record ends in data of any length, so NVML counts in bytes. Each item of the list
        // is a word, which keeps the buffer aligned and leaves room to spare.
        // SAFETY: the buffer has at least `size` bytes.
        let fill = |size: &mut u32, buffer: *mut u32| unsafe {
            call_on!(self, nvmlVgpuInstanceGetMetadata(buffer.cast(), size))
        };
        let words = read_list(NAME, 4096, fill)?;
        if words.len() < size_of::<Record>().div_ceil(4) {
            return Err(Fault::no_value(NAME).into());
        }
        // SAFETY: there are enough bytes for the record, which is all numbers and text.
        let raw = unsafe { words.as_ptr().cast::<Record>().read_unaligned() };
        let size =
            std::mem::offset_of!(Record, opaqueData).saturating_add(raw.opaqueDataSize as usize);
        let has_guest = raw.guestInfoState
            == sys::nvmlVgpuGuestInfoState_t::NVML_VGPU_INSTANCE_GUEST_INFO_STATE_INITIALIZED;
        Ok(VgpuMetadata {
            guest_driver_version: filled(NAME, &raw.guestDriverVersion).ok().filter(|_| has_guest),
            guest_vgpu_version: has_guest.then_some(raw.guestVgpuVersion),
            host_driver_version: filled(NAME, &raw.hostDriverVersion)?,
            bytes: words.iter().flat_map(|word| word.to_ne_bytes()).take(size).collect(),
        })
    }

    setters! {
        /// Sets its [share of the video encoder](Self::encoder_capacity).
        #[doc(alias = "nvmlVgpuInstanceSetEncoderCapacity")]
        fn set_encoder_capacity(share: Percent) = nvmlVgpuInstanceSetEncoderCapacity(share.0);

        /// Drops the accounts of the guest's processes that have ended.
        #[doc(alias = "nvmlVgpuInstanceClearAccountingPids")]
        fn clear_accounts() = nvmlVgpuInstanceClearAccountingPids();
    }

    /// Its video encoder sessions, taken together.
    #[doc = reasons!()]
    #[doc(alias = "nvmlVgpuInstanceGetEncoderStats")]
    pub fn encoder_stats(&self) -> Result<EncoderStats> {
        let mut count = u32::MAX;
        let (frames_per_second, latency) =
            get_pair!(self, nvmlVgpuInstanceGetEncoderStats(&mut count))?;
        let session_count = known("nvmlVgpuInstanceGetEncoderStats", count)?;
        Ok(EncoderStats { session_count, frames_per_second, latency: microseconds(latency) })
    }

    /// The sessions that capture its frame buffer, taken together.
    #[doc = reasons!()]
    #[doc(alias = "nvmlVgpuInstanceGetFBCStats")]
    pub fn capture_stats(&self) -> Result<CaptureStats> {
        let raw = get_record!(self, nvmlVgpuInstanceGetFBCStats())?;
        Ok(CaptureStats::new("nvmlVgpuInstanceGetFBCStats", raw)?)
    }

    /// Gives `call` the id, which NVML checks itself.
    pub(super) fn with_handle(&self, call: impl FnOnce(&Session, u32) -> Answer<()>) -> Answer<()> {
        call(self.device.session(), self.id)
    }
}
