//! What an administrator can change. It holds for every user of the GPU.

use nvml_sys as sys;

use super::call::switch;
use super::fault::{Fallback, Fault};
use super::{Device, Fan, FanPolicy, Milliwatts, Percent};
use crate::Result;

open_enums! {
    /// How many processes may run CUDA on a GPU at once.
    ComputeMode: nvmlComputeMode_t {
        /// Any number.
        DEFAULT = NVML_COMPUTEMODE_DEFAULT,
        /// None.
        PROHIBITED = NVML_COMPUTEMODE_PROHIBITED,
        /// One.
        EXCLUSIVE_PROCESS = NVML_COMPUTEMODE_EXCLUSIVE_PROCESS,
    }
}

impl Device {
    getters! {
        /// Whether the driver keeps the GPU ready while nothing uses it, on Linux.
        #[doc(alias = "nvmlDeviceGetPersistenceMode")]
        fn is_persistent() -> bool = nvmlDeviceGetPersistenceMode();

        /// How many processes may run CUDA on the GPU at once.
        #[doc(alias = "nvmlDeviceGetComputeMode")]
        fn compute_mode() -> ComputeMode = nvmlDeviceGetComputeMode();
    }

    /// Sets whether the GPU [is persistent](Self::is_persistent), until the next reboot.
    ///
    /// On a GPU whose memory is a NUMA node, turning it off ends NVML's handle. Every [`Device`]
    /// for the GPU then gets a new one and goes on working, but one from
    /// [`as_raw`](Self::as_raw) does not.
    #[doc = refusals!()]
    #[doc(alias = "nvmlDeviceSetPersistenceMode")]
    pub fn set_persistent(&self, is_persistent: bool) -> Result<()> {
        // SAFETY: the handle is valid, and no one uses it again before it is renewed.
        Ok(self.renewing(|gpu| unsafe {
            call!(self.session(), nvmlDeviceSetPersistenceMode(gpu, switch(is_persistent)))
        })?)
    }

    /// Sets the power limit, within its [range](Self::power_limit_range), until the driver is
    /// unloaded.
    #[doc = refusals!()]
    #[doc(alias = "nvmlDeviceSetPowerManagementLimit")]
    pub fn set_power_limit(&self, limit: Milliwatts) -> Result<()> {
        let mut request = sys::nvmlPowerValue_v2_t {
            version: sys::nvmlPowerValue_v2,
            powerScope: sys::NVML_POWER_SCOPE_GPU as _,
            powerValueMw: limit.0,
        };
        let newest = ask!(self, nvmlDeviceSetPowerManagementLimit_v2(&mut request));
        Ok(newest.or_older(|| ask!(self, nvmlDeviceSetPowerManagementLimit(limit.0)))?)
    }

    /// Turns MIG on or off. If the GPU is in use, this fails and leaves the change
    /// [pending](Self::mig_mode).
    #[doc = refusals!()]
    #[doc(alias = "nvmlDeviceSetMigMode")]
    pub fn set_mig_mode(&self, is_enabled: bool) -> Result<()> {
        let mut activation = sys::nvmlReturn_t::NVML_SUCCESS;
        // SAFETY: it writes one code. It may reset the GPU, whose handle is then renewed.
        self.renewing(|gpu| unsafe {
            call!(self.session(), nvmlDeviceSetMigMode(gpu, is_enabled.into(), &mut activation))
        })?;
        Ok(Fault::check("nvmlDeviceSetMigMode", activation)?)
    }

    setters! {
        /// Sets the [compute mode](Self::compute_mode).
        #[doc(alias = "nvmlDeviceSetComputeMode")]
        fn set_compute_mode(mode: ComputeMode) = nvmlDeviceSetComputeMode(mode.to_c());
    }
}

impl Fan {
    /// Fixes the speed, and makes the policy manual.
    ///
    /// The fan then no longer follows the temperature, even after this process ends. Too low a
    /// speed can overheat the GPU.
    #[doc = refusals!()]
    #[doc(alias = "nvmlDeviceSetFanSpeed")]
    pub fn set_speed(&self, speed: Percent) -> Result<()> {
        Ok(ask!(self.device, nvmlDeviceSetFanSpeed_v2(self.index, speed.0))?)
    }

    /// Undoes [`set_speed`](Self::set_speed).
    #[doc = refusals!()]
    #[doc(alias = "nvmlDeviceSetDefaultFanSpeed")]
    pub fn reset_speed(&self) -> Result<()> {
        Ok(ask!(self.device, nvmlDeviceSetDefaultFanSpeed_v2(self.index))?)
    }

    /// Sets who decides the speed.
    #[doc = refusals!()]
    #[doc(alias = "nvmlDeviceSetFanControlPolicy")]
    pub fn set_policy(&self, policy: FanPolicy) -> Result<()> {
        Ok(ask!(self.device, nvmlDeviceSetFanControlPolicy(self.index, policy.0))?)
    }
}
