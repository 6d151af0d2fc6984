//! What each process has used over its life, which the driver remembers after it ends.

use std::time::{Duration, SystemTime};

use nvml_sys as sys;

use super::call::{optional, switch};
use super::{Bytes, Device, Percent, units};
use crate::Result;

records! {
    /// What one process has used so far.
    #[derive(Copy, Eq)]
    pub struct ProcessAccount {
        /// The share of its life in which one of its kernels ran.
        pub gpu: Option<Percent>,
        /// The share of its life in which memory was read or written.
        pub memory: Option<Percent>,
        /// The most memory that it has held.
        pub peak_memory: Option<Bytes>,
        /// When it started.
        pub start: SystemTime,
        /// How long it used the GPU. `None` while it still runs.
        pub duration: Option<Duration>,
    }
}

impl ProcessAccount {
    pub(super) fn new(raw: sys::nvmlAccountingStats_t) -> Self {
        Self {
            gpu: optional(raw.gpuUtilization).map(Percent),
            memory: optional(raw.memoryUtilization).map(Percent),
            peak_memory: optional(raw.maxMemoryUsage).map(Bytes),
            start: units::time(raw.startTime),
            duration: (raw.isRunning == 0).then(|| Duration::from_millis(raw.time)),
        }
    }
}

impl Device {
    getters! {
        /// Whether the driver keeps an account for each process.
        #[doc(alias = "nvmlDeviceGetAccountingMode")]
        fn is_accounting() -> bool = nvmlDeviceGetAccountingMode();

        /// How many accounts the driver keeps before it drops the oldest.
        #[doc(alias = "nvmlDeviceGetAccountingBufferSize")]
        fn max_account_count() -> u32 = nvmlDeviceGetAccountingBufferSize();

        /// The account of the latest process with this id.
        #[doc(alias = "nvmlDeviceGetAccountingStats")]
        fn account(pid: u32) -> ProcessAccount = nvmlDeviceGetAccountingStats(pid);
    }

    /// The processes that have an account, whether they still run or not.
    #[doc = reasons!()]
    #[doc(alias = "nvmlDeviceGetAccountingPids")]
    pub fn accounted_pids(&self) -> Result<Vec<u32>> {
        Ok(get_list!(self, nvmlDeviceGetAccountingPids(), room = 4096)?)
    }

    setters! {
        /// Turns accounting on or off, until the driver is unloaded.
        #[doc(alias = "nvmlDeviceSetAccountingMode")]
        fn set_accounting(is_enabled: bool) = nvmlDeviceSetAccountingMode(switch(is_enabled));

        /// Drops the accounts of the processes that have ended.
        #[doc(alias = "nvmlDeviceClearAccountingPids")]
        fn clear_accounts() = nvmlDeviceClearAccountingPids();
    }
}
