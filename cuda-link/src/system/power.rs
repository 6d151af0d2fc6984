//! Power draw, its limits, and energy.

use std::ops::RangeInclusive;

use nvml_sys as sys;

use super::call::known;
use super::{Device, Millijoules, Milliwatts};
use crate::Result;

open_enums! {
    /// Where the power comes from.
    PowerSource {
        MAINS = NVML_POWER_SOURCE_AC,
        BATTERY = NVML_POWER_SOURCE_BATTERY,
        /// A supply that is too weak for this GPU.
        UNDERSIZED = NVML_POWER_SOURCE_UNDERSIZED,
    }

    /// How the driver trades speed for power, which NVIDIA calls PowerMizer.
    PowerPreference {
        ADAPTIVE = NVML_POWER_MIZER_MODE_ADAPTIVE,
        MAXIMUM_PERFORMANCE = NVML_POWER_MIZER_MODE_PREFER_MAXIMUM_PERFORMANCE,
        AUTOMATIC = NVML_POWER_MIZER_MODE_AUTO,
        CONSISTENT_PERFORMANCE = NVML_POWER_MIZER_MODE_PREFER_CONSISTENT_PERFORMANCE,
    }
}

records! {
    /// A GPU's [`PowerPreference`], and the choices for it.
    #[derive(Eq)]
    pub struct PowerPreferences {
        /// The preference in effect.
        pub current: PowerPreference,
        /// The preferences that can be set.
        pub supported: Vec<PowerPreference>,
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

    /// Whether the driver holds the board to a power limit.
    #[doc = reasons!()]
    #[doc(alias = "nvmlDeviceGetPowerManagementMode")]
    pub fn is_power_managed(&self) -> Result<bool> {
        Ok(get!(self, nvmlDeviceGetPowerManagementMode())? != 0)
    }

    /// How the driver trades speed for power.
    #[doc = reasons!()]
    #[doc(alias = "nvmlDeviceGetPowerMizerMode")]
    pub fn power_preferences(&self) -> Result<PowerPreferences> {
        let raw = get_record!(self, nvmlDeviceGetPowerMizerMode_v1())?;
        let supported = (0..u32::BITS).filter(|bit| raw.supportedPowerMizerModes >> bit & 1 == 1);
        Ok(PowerPreferences {
            current: PowerPreference(known("nvmlDeviceGetPowerMizerMode_v1", raw.currentMode)?),
            supported: supported.map(PowerPreference).collect(),
        })
    }

    /// Chooses one of the [supported preferences](Self::power_preferences).
    #[doc = refusals!()]
    #[doc(alias = "nvmlDeviceSetPowerMizerMode")]
    pub fn set_power_preference(&self, preference: PowerPreference) -> Result<()> {
        let mut request =
            sys::nvmlDevicePowerMizerModes_v1_t { mode: preference.0, ..Default::default() };
        Ok(ask!(self, nvmlDeviceSetPowerMizerMode_v1(&mut request))?)
    }
}
