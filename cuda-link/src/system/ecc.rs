//! Memory errors, and what the GPU did about them.

use nvml_sys as sys;

use super::call::{known, optional, read_list, switch};
use super::fault::Fallback;
use super::{Device, Pending};
use crate::Result;

open_enums! {
    /// How bad a memory error was.
    EccError: nvmlMemoryErrorType_t {
        CORRECTED = NVML_MEMORY_ERROR_TYPE_CORRECTED,
        UNCORRECTED = NVML_MEMORY_ERROR_TYPE_UNCORRECTED,
    }

    /// Since when errors are counted.
    EccPeriod: nvmlEccCounterType_t {
        /// Since the driver was loaded.
        VOLATILE = NVML_VOLATILE_ECC,
        /// Over the life of the GPU.
        AGGREGATE = NVML_AGGREGATE_ECC,
    }

    /// A memory that has error counters.
    MemoryLocation: nvmlMemoryLocation_t {
        L1_CACHE = NVML_MEMORY_LOCATION_L1_CACHE,
        L2_CACHE = NVML_MEMORY_LOCATION_L2_CACHE,
        DRAM = NVML_MEMORY_LOCATION_DRAM,
        REGISTER_FILE = NVML_MEMORY_LOCATION_REGISTER_FILE,
        TEXTURE_MEMORY = NVML_MEMORY_LOCATION_TEXTURE_MEMORY,
        TEXTURE_SHARED = NVML_MEMORY_LOCATION_TEXTURE_SHM,
        CBU = NVML_MEMORY_LOCATION_CBU,
        SRAM = NVML_MEMORY_LOCATION_SRAM,
    }

    /// Why a page was taken out of use.
    RetirementCause: nvmlPageRetirementCause_t {
        SINGLE_BIT_ERRORS = NVML_PAGE_RETIREMENT_CAUSE_MULTIPLE_SINGLE_BIT_ECC_ERRORS,
        DOUBLE_BIT_ERROR = NVML_PAGE_RETIREMENT_CAUSE_DOUBLE_BIT_ECC_ERROR,
    }
}

records! {
    /// A page that is, or is about to be, out of use.
    #[derive(Copy, Eq)]
    pub struct RetiredPage {
        /// Its address in hardware, as Xid 63 gives it.
        pub address: u64,
        /// When it was retired, in the driver's own count, whose unit NVIDIA does not state.
        pub timestamp: Option<u64>,
    }

    /// Rows of memory that were replaced by spare ones.
    #[derive(Copy, Eq)]
    pub struct RemappedRows {
        /// How many, for errors that were corrected.
        pub corrected: u32,
        /// How many, for errors that were not.
        pub uncorrected: u32,
        /// Whether a replacement waits for the next reset.
        pub is_pending: bool,
        /// Whether a replacement has ever failed.
        pub has_failed: bool,
    }

    /// Which repairs wait for the next reset.
    #[derive(Copy, Eq)]
    pub struct RepairStatus {
        /// Whether a memory channel waits for repair.
        pub is_channel_pending: bool,
        /// Whether a texture processing cluster waits for repair.
        pub is_tpc_pending: bool,
    }
}

impl Device {
    getters! {
        /// How many memory errors there were in all.
        #[doc(alias = "nvmlDeviceGetTotalEccErrors")]
        fn ecc_errors(error: EccError, period: EccPeriod) -> u64 =
            nvmlDeviceGetTotalEccErrors(error.to_c(), period.to_c());

        /// Whether a page waits for the next reboot to be retired.
        #[doc(alias = "nvmlDeviceGetRetiredPagesPendingStatus")]
        fn is_retirement_pending() -> bool = nvmlDeviceGetRetiredPagesPendingStatus();

        /// Whether memory errors are detected and corrected.
        #[doc(alias = "nvmlDeviceGetEccMode")]
        fn ecc_mode() -> Pending<bool> = nvmlDeviceGetEccMode();

        /// How many errors there were in one memory.
        #[doc(alias = "nvmlDeviceGetMemoryErrorCounter")]
        fn ecc_errors_in(location: MemoryLocation, error: EccError, period: EccPeriod) -> u64 =
            nvmlDeviceGetMemoryErrorCounter(error.to_c(), period.to_c(), location.to_c());
    }

    /// The pages that were retired for this cause. From Ampere on, GPUs [remap
    /// rows](Self::remapped_rows) instead.
    #[doc = reasons!()]
    #[doc(alias = "nvmlDeviceGetRetiredPages")]
    pub fn retired_pages(&self, cause: RetirementCause) -> Result<Vec<RetiredPage>> {
        let cause = cause.to_c();
        let mut times = Vec::new();
        let addresses = read_list("nvmlDeviceGetRetiredPages", 64, |count, addresses| {
            times = vec![u64::MAX; *count as usize];
            let times = times.as_mut_ptr();
            // SAFETY: both buffers have room for `count` items.
            unsafe {
                call_on!(self, nvmlDeviceGetRetiredPages_v2(cause, count, addresses, times))
                    .or_older(|| call_on!(self, nvmlDeviceGetRetiredPages(cause, count, addresses)))
            }
        })?;
        let page = |(address, time)| RetiredPage { address, timestamp: optional::<u64>(time) };
        Ok(addresses.into_iter().zip(times).map(page).collect())
    }

    /// The rows that were replaced by spare ones.
    #[doc = reasons!()]
    #[doc(alias = "nvmlDeviceGetRemappedRows")]
    pub fn remapped_rows(&self) -> Result<RemappedRows> {
        let newest = get_record!(self, nvmlDeviceGetRemappedRows_v2()).map(|raw| {
            [raw.corrActiveRemaps, raw.uncActiveRemaps, raw.bPending, raw.bFailureOccurred]
        });
        let numbers = newest.or_older(|| {
            let mut numbers = [u32::MAX; 4];
            let [corrected, uncorrected, pending, failed] = &mut numbers;
            ask!(self, nvmlDeviceGetRemappedRows(corrected, uncorrected, pending, failed))?;
            Ok(numbers)
        })?;
        let [corrected, uncorrected, pending, failed] =
            numbers.map(|number| known("nvmlDeviceGetRemappedRows", number));
        Ok(RemappedRows {
            corrected: corrected?,
            uncorrected: uncorrected?,
            is_pending: pending? != 0,
            has_failed: failed? != 0,
        })
    }

    /// Which repairs wait for the next reset.
    #[doc = reasons!()]
    #[doc(alias = "nvmlDeviceGetRepairStatus")]
    pub fn repair_status(&self) -> Result<RepairStatus> {
        let version = sys::nvmlRepairStatus_v1;
        let raw = get_record!(self, nvmlDeviceGetRepairStatus(), version)?;
        let is_set = |flag: u32| known("nvmlDeviceGetRepairStatus", flag).map(|flag| flag != 0);
        Ok(RepairStatus {
            is_channel_pending: is_set(raw.bChannelRepairPending)?,
            is_tpc_pending: is_set(raw.bTpcRepairPending)?,
        })
    }

    setters! {
        /// Turns ECC on or off, from the next reset or reboot.
        #[doc(alias = "nvmlDeviceSetEccMode")]
        fn set_ecc_mode(is_enabled: bool) = nvmlDeviceSetEccMode(switch(is_enabled));

        /// Sets the counts of memory errors for this period back to 0.
        #[doc(alias = "nvmlDeviceClearEccErrorCounts")]
        fn clear_ecc_errors(period: EccPeriod) = nvmlDeviceClearEccErrorCounts(period.to_c());
    }
}
