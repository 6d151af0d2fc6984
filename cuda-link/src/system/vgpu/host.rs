//! What the host's driver and GPUs can do for vGPUs.

use std::ops::RangeInclusive;

use nvml_sys as sys;

use crate::Result;
use crate::system::call::switch;
use crate::system::{Device, Session};

open_enums! {
    /// How a GPU offers its vGPUs to the hypervisor.
    VgpuHostMode: nvmlHostVgpuMode_t {
        NON_SRIOV = NVML_HOST_VGPU_MODE_NON_SRIOV,
        SRIOV = NVML_HOST_VGPU_MODE_SRIOV,
    }

    /// Something that the host's driver may be able to do.
    VgpuDriverCapability: nvmlVgpuDriverCapability_t {
        /// One machine can have vGPUs of several types.
        MIXED_TYPES = NVML_VGPU_DRIVER_CAP_HETEROGENEOUS_MULTI_VGPU,
        /// It can be updated while machines run.
        WARM_UPDATE = NVML_VGPU_DRIVER_CAP_WARM_UPDATE,
    }

    /// Something that a GPU may be able to do for vGPUs. A capability without a unit is 0 or 1.
    VgpuHostCapability: nvmlDeviceVgpuCapability_t {
        FRACTIONAL_MULTI_VGPU = NVML_DEVICE_VGPU_CAP_FRACTIONAL_MULTI_VGPU,
        MIXED_TYPES = NVML_DEVICE_VGPU_CAP_HETEROGENEOUS_TIMESLICE_PROFILES,
        MIXED_SIZES = NVML_DEVICE_VGPU_CAP_HETEROGENEOUS_TIMESLICE_SIZES,
        READ_MB_PER_SECOND = NVML_DEVICE_VGPU_CAP_READ_DEVICE_BUFFER_BW,
        WRITE_MB_PER_SECOND = NVML_DEVICE_VGPU_CAP_WRITE_DEVICE_BUFFER_BW,
        MIGRATION_STREAMING = NVML_DEVICE_VGPU_CAP_DEVICE_STREAMING,
        /// It can be set.
        MINI_QUARTER_TYPES = NVML_DEVICE_VGPU_CAP_MINI_QUARTER_GPU,
        /// It can be set.
        MEDIA_ENGINE_TYPES = NVML_DEVICE_VGPU_CAP_COMPUTE_MEDIA_ENGINE_GPU,
        WARM_UPDATE = NVML_DEVICE_VGPU_CAP_WARM_UPDATE,
        HOMOGENEOUS_PLACEMENTS = NVML_DEVICE_VGPU_CAP_HOMOGENEOUS_PLACEMENTS,
        MIG_TIMESLICING_SUPPORTED = NVML_DEVICE_VGPU_CAP_MIG_TIMESLICING_SUPPORTED,
        /// It can be set.
        MIG_TIMESLICING_ENABLED = NVML_DEVICE_VGPU_CAP_MIG_TIMESLICING_ENABLED,
    }
}

records! {
    /// The versions of the vGPU protocol that guests' drivers may speak.
    #[derive(Eq)]
    pub struct VgpuVersions {
        /// The versions that the host's driver knows.
        pub supported: RangeInclusive<u32>,
        /// The versions that it accepts now.
        pub current: RangeInclusive<u32>,
    }
}

impl Session {
    /// Whether the host's driver can do this.
    #[doc = reasons!()]
    #[doc(alias = "nvmlGetVgpuDriverCapabilities")]
    pub fn has_vgpu_capability(&self, capability: VgpuDriverCapability) -> Result<bool> {
        // SAFETY: it checks the capability, and writes one number.
        let flag =
            unsafe { call_for_number!(self, nvmlGetVgpuDriverCapabilities(capability.to_c())) }?;
        Ok(flag != 0)
    }

    /// The versions of the vGPU protocol that guests' drivers may speak.
    #[doc = reasons!()]
    #[doc(alias = "nvmlGetVgpuVersion")]
    pub fn vgpu_versions(&self) -> Result<VgpuVersions> {
        let mut ranges = [sys::nvmlVgpuVersion_t::default(); 2];
        let [supported, current] = &mut ranges;
        // SAFETY: it fills two records.
        unsafe { call!(self, nvmlGetVgpuVersion(supported, current)) }?;
        let [supported, current] = ranges.map(|raw| raw.minVersion..=raw.maxVersion);
        Ok(VgpuVersions { supported, current })
    }

    /// Narrows the [versions](Self::vgpu_versions) that are accepted, while no machine runs.
    #[doc = refusals!()]
    #[doc(alias = "nvmlSetVgpuVersion")]
    pub fn set_vgpu_versions(&self, versions: RangeInclusive<u32>) -> Result<()> {
        let mut raw =
            sys::nvmlVgpuVersion_t { minVersion: *versions.start(), maxVersion: *versions.end() };
        // SAFETY: it reads one record.
        Ok(unsafe { call!(self, nvmlSetVgpuVersion(&mut raw)) }?)
    }
}

impl Device {
    getters! {
        /// How the GPU offers its vGPUs to the hypervisor.
        #[doc(alias = "nvmlDeviceGetHostVgpuMode")]
        fn vgpu_host_mode() -> VgpuHostMode = nvmlDeviceGetHostVgpuMode();

        /// The GPU's figure for this capability.
        #[doc(alias = "nvmlDeviceGetVgpuCapabilities")]
        fn vgpu_capability(capability: VgpuHostCapability) -> u32 =
            nvmlDeviceGetVgpuCapabilities(capability.to_c());
    }

    setters! {
        /// Turns a capability on or off.
        #[doc(alias = "nvmlDeviceSetVgpuCapabilities")]
        fn set_vgpu_capability(capability: VgpuHostCapability, is_enabled: bool) =
            nvmlDeviceSetVgpuCapabilities(capability.to_c(), switch(is_enabled));
    }
}
