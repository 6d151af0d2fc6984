//! What a device is.

use std::time::{Duration, SystemTime};

use super::call::{known, read_text};
use super::{Device, units};
use crate::{Arch, Result};

open_enums! {
    /// A product line.
    Brand: nvmlBrandType_t {
        UNKNOWN = NVML_BRAND_UNKNOWN,
        QUADRO = NVML_BRAND_QUADRO,
        TESLA = NVML_BRAND_TESLA,
        NVS = NVML_BRAND_NVS,
        GRID = NVML_BRAND_GRID,
        GEFORCE = NVML_BRAND_GEFORCE,
        TITAN = NVML_BRAND_TITAN,
        VIRTUAL_APPS = NVML_BRAND_NVIDIA_VAPPS,
        VIRTUAL_PC = NVML_BRAND_NVIDIA_VPC,
        VIRTUAL_COMPUTE_SERVER = NVML_BRAND_NVIDIA_VCS,
        VIRTUAL_WORKSTATION = NVML_BRAND_NVIDIA_VWS,
        CLOUD_GAMING = NVML_BRAND_NVIDIA_CLOUD_GAMING,
        QUADRO_RTX = NVML_BRAND_QUADRO_RTX,
        NVIDIA_RTX = NVML_BRAND_NVIDIA_RTX,
        NVIDIA = NVML_BRAND_NVIDIA,
        GEFORCE_RTX = NVML_BRAND_GEFORCE_RTX,
        TITAN_RTX = NVML_BRAND_TITAN_RTX,
    }

    /// A generation of GPUs. Code is built for a [compute capability](Device::compute_capability).
    Architecture {
        KEPLER = NVML_DEVICE_ARCH_KEPLER,
        MAXWELL = NVML_DEVICE_ARCH_MAXWELL,
        PASCAL = NVML_DEVICE_ARCH_PASCAL,
        VOLTA = NVML_DEVICE_ARCH_VOLTA,
        TURING = NVML_DEVICE_ARCH_TURING,
        AMPERE = NVML_DEVICE_ARCH_AMPERE,
        ADA = NVML_DEVICE_ARCH_ADA,
        HOPPER = NVML_DEVICE_ARCH_HOPPER,
        BLACKWELL = NVML_DEVICE_ARCH_BLACKWELL,
        RUBIN = NVML_DEVICE_ARCH_RUBIN,
    }

    /// How a GPU is shared with virtual machines.
    Virtualization: nvmlGpuVirtualizationMode_t {
        NONE = NVML_GPU_VIRTUALIZATION_MODE_NONE,
        PASSTHROUGH = NVML_GPU_VIRTUALIZATION_MODE_PASSTHROUGH,
        VGPU = NVML_GPU_VIRTUALIZATION_MODE_VGPU,
        HOST_VGPU = NVML_GPU_VIRTUALIZATION_MODE_HOST_VGPU,
        HOST_VSGA = NVML_GPU_VIRTUALIZATION_MODE_HOST_VSGA,
    }

    /// A part of the InfoROM, the board's small lasting store.
    InforomObject: nvmlInforomObject_t {
        OEM = NVML_INFOROM_OEM,
        ECC = NVML_INFOROM_ECC,
        POWER = NVML_INFOROM_POWER,
        DRAM_ENCRYPTION = NVML_INFOROM_DEN,
    }
}

records! {
    /// Whether the driver runs on the GPU's system processor.
    #[derive(Copy, Eq)]
    pub struct GspMode {
        /// Whether it does now.
        pub is_enabled: bool,
        /// Whether it does unless it is told otherwise.
        pub is_enabled_by_default: bool,
    }

    /// A write of the black box's data to the InfoROM.
    #[derive(Copy, Eq)]
    pub struct InforomFlush {
        /// When it began.
        pub time: SystemTime,
        /// How long it took.
        pub duration: Duration,
    }
}

impl Device {
    getters! {
        /// The product's name. Bytes that are not UTF-8 are replaced.
        #[doc(alias = "nvmlDeviceGetName")]
        fn name() -> String = nvmlDeviceGetName();

        /// The product line.
        #[doc(alias = "nvmlDeviceGetBrand")]
        fn brand() -> Brand = nvmlDeviceGetBrand();

        /// The generation.
        #[doc(alias = "nvmlDeviceGetArchitecture")]
        fn architecture() -> Architecture = nvmlDeviceGetArchitecture();

        /// How many CUDA cores there are.
        #[doc(alias = "nvmlDeviceGetNumGpuCores")]
        fn core_count() -> u32 = nvmlDeviceGetNumGpuCores();

        /// The name that never changes, with its `GPU-` or `MIG-` prefix.
        #[doc(alias = "nvmlDeviceGetUUID")]
        fn uuid() -> String = nvmlDeviceGetUUID();

        /// The serial number that is printed on the board.
        #[doc(alias = "nvmlDeviceGetSerial")]
        fn serial() -> String = nvmlDeviceGetSerial();

        /// The board's part number.
        #[doc(alias = "nvmlDeviceGetBoardPartNumber")]
        fn part_number() -> String = nvmlDeviceGetBoardPartNumber();

        /// A number that the GPUs on one board share, until the next reboot.
        #[doc(alias = "nvmlDeviceGetBoardId")]
        fn board_id() -> u32 = nvmlDeviceGetBoardId();

        /// The number in `/dev/nvidia0`, on Linux.
        #[doc(alias = "nvmlDeviceGetMinorNumber")]
        fn minor_number() -> u32 = nvmlDeviceGetMinorNumber();

        /// The GPU's place on its baseboard.
        #[doc(alias = "nvmlDeviceGetModuleId")]
        fn module_id() -> u32 = nvmlDeviceGetModuleId();

        /// The NUMA node that the GPU's own memory is, on systems such as Grace Hopper.
        ///
        /// For the nodes that are near it, see [`memory_affinity`](Self::memory_affinity).
        #[doc(alias = "nvmlDeviceGetNumaNodeId")]
        fn numa_node() -> u32 = nvmlDeviceGetNumaNodeId();

        /// The video BIOS's version.
        #[doc(alias = "nvmlDeviceGetVbiosVersion")]
        fn vbios_version() -> String = nvmlDeviceGetVbiosVersion();

        /// How the GPU is shared with virtual machines.
        #[doc(alias = "nvmlDeviceGetVirtualizationMode")]
        fn virtualization() -> Virtualization = nvmlDeviceGetVirtualizationMode();

        /// Whether a display is plugged in.
        #[doc(alias = "nvmlDeviceGetDisplayMode")]
        fn is_display_connected() -> bool = nvmlDeviceGetDisplayMode();

        /// Whether memory is set aside for a display, plugged in or not.
        #[doc(alias = "nvmlDeviceGetDisplayActive")]
        fn is_display_active() -> bool = nvmlDeviceGetDisplayActive();

        /// The version of one part of the InfoROM.
        #[doc(alias = "nvmlDeviceGetInforomVersion")]
        fn inforom_version(object: InforomObject) -> String =
            nvmlDeviceGetInforomVersion(object.to_c());

        /// The version of the InfoROM as a whole.
        #[doc(alias = "nvmlDeviceGetInforomImageVersion")]
        fn inforom_image_version() -> String = nvmlDeviceGetInforomImageVersion();

        /// Whether the board has other GPUs too.
        #[doc(alias = "nvmlDeviceGetMultiGpuBoard")]
        fn is_on_multi_gpu_board() -> bool = nvmlDeviceGetMultiGpuBoard();
    }

    /// The architecture to build code for, such as `sm_90`.
    #[doc = reasons!()]
    #[doc(alias = "nvmlDeviceGetCudaComputeCapability")]
    #[inline]
    pub fn compute_capability(&self) -> Result<Arch> {
        let (major, minor) = get_pair!(self, nvmlDeviceGetCudaComputeCapability())?;
        Ok(Arch::sm(major.saturating_mul(10).saturating_add(minor).unsigned_abs()))
    }

    /// The version of the firmware on the GPU's system processor.
    #[doc = reasons!()]
    #[doc(alias = "nvmlDeviceGetGspFirmwareVersion")]
    pub fn gsp_firmware_version(&self) -> Result<String> {
        Ok(read_text::<256>("nvmlDeviceGetGspFirmwareVersion", |buffer, _| {
            // SAFETY: this version has at most 64 bytes.
            unsafe { call_on!(self, nvmlDeviceGetGspFirmwareVersion(buffer)) }
        })?)
    }

    /// A checksum that boards with the same InfoROM settings share.
    #[doc = reasons!()]
    #[doc(alias = "nvmlDeviceGetInforomConfigurationChecksum")]
    pub fn inforom_checksum(&self) -> Result<u32> {
        // Any number can be a checksum, all ones too.
        let mut checksum = 0;
        ask!(self, nvmlDeviceGetInforomConfigurationChecksum(&mut checksum))?;
        Ok(checksum)
    }

    /// The latest write of the black box's data since the driver was loaded.
    #[doc = reasons!()]
    #[doc(alias = "nvmlDeviceGetLastBBXFlushTime")]
    pub fn inforom_flush(&self) -> Result<InforomFlush> {
        let (time, duration) = get_pair!(self, nvmlDeviceGetLastBBXFlushTime())?;
        #[allow(clippy::useless_conversion, reason = "a C `long` is narrower on Windows")]
        Ok(InforomFlush {
            time: units::time(time),
            duration: Duration::from_micros(duration.into()),
        })
    }

    /// Reads the InfoROM and checks its checksums. Damage is an error with code 14.
    #[doc = reasons!()]
    #[doc(alias = "nvmlDeviceValidateInforom")]
    pub fn validate_inforom(&self) -> Result<()> {
        Ok(ask!(self, nvmlDeviceValidateInforom())?)
    }

    /// Whether the firmware on the GPU's system processor is in use.
    #[doc = reasons!()]
    #[doc(alias = "nvmlDeviceGetGspFirmwareMode")]
    pub fn gsp_mode(&self) -> Result<GspMode> {
        // They start at 0, for a driver that writes only the low byte of a truth value.
        let (mut now, mut by_default) = (0, 0);
        ask!(self, nvmlDeviceGetGspFirmwareMode(&mut now, &mut by_default))?;
        let is_set = |flag: u32| known("nvmlDeviceGetGspFirmwareMode", flag).map(|flag| flag != 0);
        Ok(GspMode { is_enabled: is_set(now)?, is_enabled_by_default: is_set(by_default)? })
    }
}
