//! The types of vGPU that a GPU offers.

use nvml_sys as sys;

use crate::Result;
use crate::system::call::{known, read_list, read_text};
use crate::system::fault::Fault;
use crate::system::{Bytes, Device, Session, units};

/// A type of vGPU, from [`Device::supported_vgpu_types`].
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct VgpuType {
    pub(super) device: Device,
    pub(super) id: u32,
}

open_enum! {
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
        // SAFETY: the buffer has room for `count` items.
        let ids = read_list("nvmlDeviceGetSupportedVgpus", 0, 0, |count, buffer| unsafe {
            call_on!(self, nvmlDeviceGetSupportedVgpus(count, buffer))
        })?;
        Ok(ids.into_iter().map(|id| VgpuType { device: self.clone(), id }).collect())
    }

    /// The types of which it can start one more, beside those that run now.
    #[doc = reasons!()]
    #[doc(alias = "nvmlDeviceGetCreatableVgpus")]
    pub fn creatable_vgpu_types(&self) -> Result<Vec<VgpuType>> {
        // SAFETY: the buffer has room for `count` items.
        let ids = read_list("nvmlDeviceGetCreatableVgpus", 0, 0, |count, buffer| unsafe {
            call_on!(self, nvmlDeviceGetCreatableVgpus(count, buffer))
        })?;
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
        // SAFETY: NVML checks the id, and the buffer has that length.
        Ok(read_text::<256>("nvmlVgpuTypeGetName", |buffer, mut length| unsafe {
            call!(self.session(), nvmlVgpuTypeGetName(self.id, buffer, &mut length))
        })?)
    }

    /// Its class, such as `Compute`.
    #[doc = reasons!()]
    #[doc(alias = "nvmlVgpuTypeGetClass")]
    pub fn class(&self) -> Result<String> {
        // SAFETY: NVML checks the id, and the buffer has that length.
        Ok(read_text::<256>("nvmlVgpuTypeGetClass", |buffer, mut length| unsafe {
            call!(self.session(), nvmlVgpuTypeGetClass(self.id, buffer, &mut length))
        })?)
    }

    /// The licences that allow it, each as `name,version`, with semicolons between.
    #[doc = reasons!()]
    #[doc(alias = "nvmlVgpuTypeGetLicense")]
    pub fn licenses(&self) -> Result<String> {
        // SAFETY: NVML checks the id, and the rest is the buffer and its length.
        Ok(unsafe { call_for_text!(self.session(), nvmlVgpuTypeGetLicense(self.id)) }?)
    }

    /// The PCI ids that a guest sees: of the device, then of its subsystem. Each has its
    /// vendor's id beside it, in one number.
    #[doc = reasons!()]
    #[doc(alias = "nvmlVgpuTypeGetDeviceID")]
    pub fn pci_ids(&self) -> Result<(u64, u64)> {
        let mut first = !0;
        // SAFETY: NVML checks the numbers that it is given, and writes two.
        let second = unsafe {
            call_for_number!(self.session(), nvmlVgpuTypeGetDeviceID(self.id, &mut first))
        }?;
        Ok((known("nvmlVgpuTypeGetDeviceID", first)?, second))
    }

    /// The memory that a guest sees.
    #[doc = reasons!()]
    #[doc(alias = "nvmlVgpuTypeGetFramebufferSize")]
    pub fn memory(&self) -> Result<Bytes> {
        // SAFETY: NVML checks the id, and writes one number.
        Ok(Bytes(unsafe {
            call_for_number!(self.session(), nvmlVgpuTypeGetFramebufferSize(self.id))
        }?))
    }

    /// The memory that is set aside for it.
    #[doc = reasons!()]
    #[doc(alias = "nvmlVgpuTypeGetFbReservation")]
    pub fn reserved_memory(&self) -> Result<Bytes> {
        // SAFETY: NVML checks the id, and writes one number.
        Ok(Bytes(unsafe {
            call_for_number!(self.session(), nvmlVgpuTypeGetFbReservation(self.id))
        }?))
    }

    /// The heap that it takes on the GPU's system processor.
    #[doc = reasons!()]
    #[doc(alias = "nvmlVgpuTypeGetGspHeapSize")]
    pub fn gsp_heap(&self) -> Result<Bytes> {
        // SAFETY: NVML checks the id, and writes one number.
        Ok(Bytes(unsafe { call_for_number!(self.session(), nvmlVgpuTypeGetGspHeapSize(self.id)) }?))
    }

    /// The size of its BAR1 window.
    #[doc = reasons!()]
    #[doc(alias = "nvmlVgpuTypeGetBAR1Info")]
    pub fn bar1_memory(&self) -> Result<Bytes> {
        // SAFETY: NVML checks the id, and fills one record.
        let c = unsafe {
            call_for_record!(
                self.session(),
                nvmlVgpuTypeGetBAR1Info(self.id),
                nvmlVgpuTypeBar1Info_t { version: sys::nvmlVgpuTypeBar1Info_v1 }
            )
        }?;
        Ok(units::mebibytes(c.bar1Size).ok_or(Fault::no_value("nvmlVgpuTypeGetBAR1Info"))?)
    }

    /// How many displays it can drive.
    #[doc = reasons!()]
    #[doc(alias = "nvmlVgpuTypeGetNumDisplayHeads")]
    pub fn display_count(&self) -> Result<u32> {
        // SAFETY: NVML checks the id, and writes one number.
        Ok(unsafe { call_for_number!(self.session(), nvmlVgpuTypeGetNumDisplayHeads(self.id)) }?)
    }

    /// The largest width and height of one of its displays, in pixels.
    #[doc = reasons!()]
    #[doc(alias = "nvmlVgpuTypeGetResolution")]
    pub fn max_resolution(&self, display: u32) -> Result<(u32, u32)> {
        let mut first = !0;
        // SAFETY: NVML checks the numbers that it is given, and writes two.
        let second = unsafe {
            call_for_number!(
                self.session(),
                nvmlVgpuTypeGetResolution(self.id, display, &mut first)
            )
        }?;
        Ok((known("nvmlVgpuTypeGetResolution", first)?, second))
    }

    /// The most frames that it shows in a second.
    #[doc = reasons!()]
    #[doc(alias = "nvmlVgpuTypeGetFrameRateLimit")]
    pub fn frame_rate_limit(&self) -> Result<u32> {
        // SAFETY: NVML checks the id, and writes one number.
        Ok(unsafe { call_for_number!(self.session(), nvmlVgpuTypeGetFrameRateLimit(self.id)) }?)
    }

    /// How many of it fit the GPU.
    #[doc = reasons!()]
    #[doc(alias = "nvmlVgpuTypeGetMaxInstances")]
    pub fn max_instances(&self) -> Result<u32> {
        Ok(get!(self.device, nvmlVgpuTypeGetMaxInstances(self.id))?)
    }

    /// How many of it one machine can have.
    #[doc = reasons!()]
    #[doc(alias = "nvmlVgpuTypeGetMaxInstancesPerVm")]
    pub fn max_instances_per_machine(&self) -> Result<u32> {
        // SAFETY: NVML checks the id, and writes one number.
        Ok(unsafe { call_for_number!(self.session(), nvmlVgpuTypeGetMaxInstancesPerVm(self.id)) }?)
    }

    /// The [id](crate::system::MigProfile::id) of its MIG profile, if it runs on MIG.
    #[doc = reasons!()]
    #[doc(alias = "nvmlVgpuTypeGetGpuInstanceProfileId")]
    pub fn mig_profile_id(&self) -> Result<u32> {
        // SAFETY: NVML checks the id, and writes one number.
        Ok(unsafe {
            call_for_number!(self.session(), nvmlVgpuTypeGetGpuInstanceProfileId(self.id))
        }?)
    }

    /// Whether this is true of it.
    #[doc = reasons!()]
    #[doc(alias = "nvmlVgpuTypeGetCapabilities")]
    pub fn has_capability(&self, capability: VgpuCapability) -> Result<bool> {
        // SAFETY: NVML checks the id, and writes one number.
        Ok(unsafe {
            call_for_number!(self.session(), nvmlVgpuTypeGetCapabilities(self.id, capability.c()))
        }? != 0)
    }

    pub(super) fn session(&self) -> &Session {
        self.device.session()
    }
}
