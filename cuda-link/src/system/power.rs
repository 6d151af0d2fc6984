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
    getters! {
        /// What the board draws. On most GPUs since Ampere, it is the average over a second.
        ///
        /// For the draw at this moment, ask for
        /// [`POWER_INSTANT_MILLIWATTS`](super::FieldId::POWER_INSTANT_MILLIWATTS).
        #[doc(alias = "nvmlDeviceGetPowerUsage")]
        fn power() -> Milliwatts = nvmlDeviceGetPowerUsage();

        /// The limit that was [set](Self::set_power_limit).
        #[doc(alias = "nvmlDeviceGetPowerManagementLimit")]
        fn power_limit() -> Milliwatts = nvmlDeviceGetPowerManagementLimit();

        /// The limit in effect, which others, such as the board's controller, can lower.
        #[doc(alias = "nvmlDeviceGetEnforcedPowerLimit")]
        fn enforced_power_limit() -> Milliwatts = nvmlDeviceGetEnforcedPowerLimit();

        /// The limit that the board starts with.
        #[doc(alias = "nvmlDeviceGetPowerManagementDefaultLimit")]
        fn default_power_limit() -> Milliwatts = nvmlDeviceGetPowerManagementDefaultLimit();

        /// The energy used since the driver was loaded.
        #[doc(alias = "nvmlDeviceGetTotalEnergyConsumption")]
        fn energy() -> Millijoules = nvmlDeviceGetTotalEnergyConsumption();

        /// Where the power comes from.
        #[doc(alias = "nvmlDeviceGetPowerSource")]
        fn power_source() -> PowerSource = nvmlDeviceGetPowerSource();

        /// Whether the driver holds the board to a power limit.
        #[doc(alias = "nvmlDeviceGetPowerManagementMode")]
        fn is_power_managed() -> bool = nvmlDeviceGetPowerManagementMode();

        /// The limits that can be set.
        #[doc(alias = "nvmlDeviceGetPowerManagementLimitConstraints")]
        fn power_limit_range() -> RangeInclusive<Milliwatts> =
            nvmlDeviceGetPowerManagementLimitConstraints();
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
