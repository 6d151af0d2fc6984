//! The types of vGPU that a GPU offers.

use nvml_sys as sys;

use crate::Result;
use crate::system::call::read_text;
use crate::system::fault::{Answer, Fault};
use crate::system::{Bytes, Device, Session, units};

/// A type of vGPU, from [`Device::supported_vgpu_types`].
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct VgpuType {
    pub(super) device: Device,
    pub(super) id: u32,
}

open_enums! {
    /// Something that may be true of a type of vGPU.
    VgpuCapability: nvmlVgpuCapability_t {
        NVLINK_P2P = NVML_VGPU_CAP_NVLINK_P2P,
        GPUDIRECT = NVML_VGPU_CAP_GPUDIRECT,
        /// A machine that has it can have no other type.
        ONLY_TYPE_IN_MACHINE = NVML_VGPU_CAP_MULTI_VGPU_EXCLUSIVE,
        /// A GPU that runs it can run no other type.
        ONLY_TYPE_ON_GPU = NVML_VGPU_CAP_EXCLUSIVE_TYPE,
        /// A GPU that runs it can run no other size.
        ONLY_SIZE_ON_GPU = NVML_VGPU_CAP_EXCLUSIVE_SIZE,
    }
}

impl Device {
    /// The types of vGPU that this GPU can run.
    #[doc = reasons!()]
    #[doc(alias = "nvmlDeviceGetSupportedVgpus")]
    pub fn supported_vgpu_types(&self) -> Result<Vec<VgpuType>> {
        let ids = get_list!(self, nvmlDeviceGetSupportedVgpus())?;
        Ok(ids.into_iter().map(|id| VgpuType { device: self.clone(), id }).collect())
    }

    /// The types of which it can start one more, beside those that run now.
    #[doc = reasons!()]
    #[doc(alias = "nvmlDeviceGetCreatableVgpus")]
    pub fn creatable_vgpu_types(&self) -> Result<Vec<VgpuType>> {
        let ids = get_list!(self, nvmlDeviceGetCreatableVgpus())?;
        Ok(ids.into_iter().map(|id| VgpuType { device: self.clone(), id }).collect())
    }
}

impl VgpuType {
    /// The driver's number for it.
    pub fn id(&self) -> u32 {
        self.id
    }

    /// The GPU that offers it.
    pub fn device(&self) -> &Device {
        &self.device
    }

    /// Its name, such as `GRID A100-4C`.
    #[doc = reasons!()]
    #[doc(alias = "nvmlVgpuTypeGetName")]
    pub fn name(&self) -> Result<String> {
        // SAFETY: the buffer has that length.
        Ok(read_text::<256>("nvmlVgpuTypeGetName", |buffer, mut length| unsafe {
            call_on!(self, nvmlVgpuTypeGetName(buffer, &mut length))
        })?)
    }

    /// Its class, such as `Compute`.
    #[doc = reasons!()]
    #[doc(alias = "nvmlVgpuTypeGetClass")]
    pub fn class(&self) -> Result<String> {
        // SAFETY: the buffer has that length.
        Ok(read_text::<256>("nvmlVgpuTypeGetClass", |buffer, mut length| unsafe {
            call_on!(self, nvmlVgpuTypeGetClass(buffer, &mut length))
        })?)
    }

    getters! {
        /// The licences that allow it, each as `name,version`, with semicolons between.
        #[doc(alias = "nvmlVgpuTypeGetLicense")]
        fn licenses() -> String = nvmlVgpuTypeGetLicense();

        /// The memory that a guest sees.
        #[doc(alias = "nvmlVgpuTypeGetFramebufferSize")]
        fn memory() -> Bytes = nvmlVgpuTypeGetFramebufferSize();

        /// The memory that is set aside for it.
        #[doc(alias = "nvmlVgpuTypeGetFbReservation")]
        fn reserved_memory() -> Bytes = nvmlVgpuTypeGetFbReservation();

        /// The heap that it takes on the GPU's system processor.
        #[doc(alias = "nvmlVgpuTypeGetGspHeapSize")]
        fn gsp_heap() -> Bytes = nvmlVgpuTypeGetGspHeapSize();

        /// How many displays it can drive.
        #[doc(alias = "nvmlVgpuTypeGetNumDisplayHeads")]
        fn display_count() -> u32 = nvmlVgpuTypeGetNumDisplayHeads();

        /// The most frames that it shows in a second.
        #[doc(alias = "nvmlVgpuTypeGetFrameRateLimit")]
        fn frame_rate_limit() -> u32 = nvmlVgpuTypeGetFrameRateLimit();

        /// How many of it one machine can have.
        #[doc(alias = "nvmlVgpuTypeGetMaxInstancesPerVm")]
        fn max_instances_per_machine() -> u32 = nvmlVgpuTypeGetMaxInstancesPerVm();

        /// The [id](crate::system::MigProfile::id) of its MIG profile, if it runs on MIG.
        #[doc(alias = "nvmlVgpuTypeGetGpuInstanceProfileId")]
        fn mig_profile_id() -> u32 = nvmlVgpuTypeGetGpuInstanceProfileId();

        /// Whether this is true of it.
        #[doc(alias = "nvmlVgpuTypeGetCapabilities")]
        fn has_capability(capability: VgpuCapability) -> bool =
            nvmlVgpuTypeGetCapabilities(capability.to_c());
    }

    /// The PCI ids that a guest sees: of the device, then of its subsystem. Each has its
    /// vendor's id beside it, in one number.
    #[doc = reasons!()]
    #[doc(alias = "nvmlVgpuTypeGetDeviceID")]
    pub fn pci_ids(&self) -> Result<(u64, u64)> {
        Ok(get_pair!(self, nvmlVgpuTypeGetDeviceID())?)
    }

    /// The size of its BAR1 window.
    #[doc = reasons!()]
    #[doc(alias = "nvmlVgpuTypeGetBAR1Info")]
    pub fn bar1_memory(&self) -> Result<Bytes> {
        let version = sys::nvmlVgpuTypeBar1Info_v1;
        let raw = get_record!(self, nvmlVgpuTypeGetBAR1Info(), version)?;
        Ok(units::mebibytes(raw.bar1Size).ok_or(Fault::no_value("nvmlVgpuTypeGetBAR1Info"))?)
    }

    /// The largest width and height of one of its displays, in pixels.
    #[doc = reasons!()]
    #[doc(alias = "nvmlVgpuTypeGetResolution")]
    pub fn max_resolution(&self, display: u32) -> Result<(u32, u32)> {
        Ok(get_pair!(self, nvmlVgpuTypeGetResolution(display))?)
    }

    /// How many of it fit the GPU.
    #[doc = reasons!()]
    #[doc(alias = "nvmlVgpuTypeGetMaxInstances")]
    pub fn max_instances(&self) -> Result<u32> {
        Ok(get!(self.device, nvmlVgpuTypeGetMaxInstances(self.id))?)
    }

    /// Gives `call` the id, which NVML checks itself.
    pub(super) fn with_handle(&self, call: impl FnOnce(&Session, u32) -> Answer<()>) -> Answer<()> {
        call(self.device.session(), self.id)
    }
}
