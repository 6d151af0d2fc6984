//! Power draw, its limits, and energy.

use std::ops::RangeInclusive;

use super::{Device, Millijoules, Milliwatts};
use crate::Result;

open_enum! {
    /// Where the power comes from.
    PowerSource {
        MAINS = NVML_POWER_SOURCE_AC,
        BATTERY = NVML_POWER_SOURCE_BATTERY,
        /// A supply that is too weak for this GPU.
        UNDERSIZED = NVML_POWER_SOURCE_UNDERSIZED,
    }
}

impl Device {
    /// What the board draws. On most GPUs since Ampere, it is the average over a second.
    ///
    /// For the draw at this moment, ask for
    /// [`POWER_INSTANT_MILLIWATTS`](super::FieldId::POWER_INSTANT_MILLIWATTS).
    #[doc = reasons!()]
    #[doc(alias = "nvmlDeviceGetPowerUsage")]
    #[inline]
    pub fn power(&self) -> Result<Milliwatts> {
        Ok(Milliwatts(get!(self, nvmlDeviceGetPowerUsage())?))
    }

    /// The limit that was [set](Self::set_power_limit).
    #[doc = reasons!()]
    #[doc(alias = "nvmlDeviceGetPowerManagementLimit")]
    #[inline]
    pub fn power_limit(&self) -> Result<Milliwatts> {
        Ok(Milliwatts(get!(self, nvmlDeviceGetPowerManagementLimit())?))
    }

    /// The limit in effect, which others, such as the board's controller, can lower.
    #[doc = reasons!()]
    #[doc(alias = "nvmlDeviceGetEnforcedPowerLimit")]
    #[inline]
    pub fn enforced_power_limit(&self) -> Result<Milliwatts> {
        Ok(Milliwatts(get!(self, nvmlDeviceGetEnforcedPowerLimit())?))
    }

    /// The limit that the board starts with.
    #[doc = reasons!()]
    #[doc(alias = "nvmlDeviceGetPowerManagementDefaultLimit")]
    #[inline]
    pub fn default_power_limit(&self) -> Result<Milliwatts> {
        Ok(Milliwatts(get!(self, nvmlDeviceGetPowerManagementDefaultLimit())?))
    }

    /// The limits that can be set.
    #[doc = reasons!()]
    #[doc(alias = "nvmlDeviceGetPowerManagementLimitConstraints")]
    #[inline]
    pub fn power_limit_range(&self) -> Result<RangeInclusive<Milliwatts>> {
        let (least, most) = get_pair!(self, nvmlDeviceGetPowerManagementLimitConstraints())?;
        Ok(Milliwatts(least)..=Milliwatts(most))
    }

    /// The energy used since the driver was loaded.
    #[doc = reasons!()]
    #[doc(alias = "nvmlDeviceGetTotalEnergyConsumption")]
    #[inline]
    pub fn energy(&self) -> Result<Millijoules> {
        Ok(Millijoules(get!(self, nvmlDeviceGetTotalEnergyConsumption())?))
    }

    /// Where the power comes from.
    #[doc = reasons!()]
    #[doc(alias = "nvmlDeviceGetPowerSource")]
    #[inline]
    pub fn power_source(&self) -> Result<PowerSource> {
        Ok(PowerSource(get!(self, nvmlDeviceGetPowerSource())?))
    }
}
