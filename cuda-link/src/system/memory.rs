//! How much memory there is, and how much is in use.

use nvml_sys as sys;

use super::call::{known, optional};
use super::fault::{Answer, Fallback, Fault};
use super::{Bytes, Device};
use crate::Result;

records! {
    /// The size and use of some memory.
    #[derive(Copy, Eq)]
    pub struct Memory {
        /// All of it.
        pub total: Bytes,
        /// What is allocated. Where `reserved` is `None`, this includes that.
        pub used: Bytes,
        /// What can still be allocated.
        pub free: Bytes,
        /// What the driver and firmware keep. `None` for BAR1, and before driver 510.
        pub reserved: Option<Bytes>,
    }
}

impl Memory {
    #[inline]
    fn new(function: &'static str, sizes: [u64; 3], reserved: Option<u64>) -> Answer<Self> {
        // A GPU that shares the system's memory has none of its own to report.
        if sizes[0] == 0 || sizes.contains(&u64::MAX) {
            return Err(Fault::no_value(function));
        }
        let [total, used, free] = sizes.map(Bytes);
        Ok(Self { total, used, free, reserved: reserved.map(Bytes) })
    }
}

open_enums! {
    /// How a GPU reaches memory that the system allocated.
    AddressingMode: nvmlDeviceAddressingModeType_t {
        NONE = NVML_DEVICE_ADDRESSING_MODE_NONE,
        /// Through page tables that the kernel mirrors.
        HMM = NVML_DEVICE_ADDRESSING_MODE_HMM,
        /// Through the CPU's own page tables.
        ATS = NVML_DEVICE_ADDRESSING_MODE_ATS,
    }
}

impl Device {
    /// The device's own memory, with the figures that `nvidia-smi` shows.
    #[doc = reasons!()]
    #[doc(alias = "nvmlDeviceGetMemoryInfo")]
    #[inline]
    pub fn memory(&self) -> Result<Memory> {
        const NAME: &str = "nvmlDeviceGetMemoryInfo";
        let version = sys::nvmlMemory_v2;
        let newest = get_record!(self, nvmlDeviceGetMemoryInfo_v2(), version).and_then(|raw| {
            Memory::new(NAME, [raw.total, raw.used, raw.free], optional(raw.reserved))
        });
        Ok(newest.or_older(|| {
            let raw = get_record!(self, nvmlDeviceGetMemoryInfo())?;
            Memory::new(NAME, [raw.total, raw.used, raw.free], None)
        })?)
    }

    /// The window through which the CPU and other devices map that memory.
    #[doc = reasons!()]
    #[doc(alias = "nvmlDeviceGetBAR1MemoryInfo")]
    #[inline]
    pub fn bar1_memory(&self) -> Result<Memory> {
        let raw = get_record!(self, nvmlDeviceGetBAR1MemoryInfo())?;
        let sizes = [raw.bar1Total, raw.bar1Used, raw.bar1Free];
        Ok(Memory::new("nvmlDeviceGetBAR1MemoryInfo", sizes, None)?)
    }

    getters! {
        /// The width of the memory bus.
        #[doc(alias = "nvmlDeviceGetMemoryBusWidth")]
        fn memory_bus_bits() -> u32 = nvmlDeviceGetMemoryBusWidth();
    }

    /// How the GPU reaches memory that the system allocated.
    #[doc = reasons!()]
    #[doc(alias = "nvmlDeviceGetAddressingMode")]
    pub fn addressing_mode(&self) -> Result<AddressingMode> {
        let version = sys::nvmlDeviceAddressingMode_v1;
        let raw = get_record!(self, nvmlDeviceGetAddressingMode(), version)?;
        Ok(AddressingMode(known("nvmlDeviceGetAddressingMode", raw.value)?))
    }
}
