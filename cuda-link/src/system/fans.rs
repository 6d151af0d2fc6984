//! Fans and coolers.

use std::ops::RangeInclusive;

use nvml_sys as sys;

use super::call::known;
use super::fault::{Fallback, Fault};
use super::{Device, Percent, Rpm};
use crate::Result;

/// One of a board's fans, from [`Device::fans`].
#[derive(Clone, Debug)]
pub struct Fan {
    pub(super) device: Device,
    pub(super) index: u32,
}

open_enums! {
    /// Who decides a fan's speed.
    FanPolicy {
        /// The driver, by the temperature.
        AUTOMATIC = NVML_FAN_POLICY_TEMPERATURE_CONTINOUS_SW,
        MANUAL = NVML_FAN_POLICY_MANUAL,
    }

    /// How a cooler is driven.
    CoolerSignal: nvmlCoolerControl_t {
        NONE = NVML_THERMAL_COOLER_SIGNAL_NONE,
        /// It is either on or off.
        TOGGLE = NVML_THERMAL_COOLER_SIGNAL_TOGGLE,
        VARIABLE = NVML_THERMAL_COOLER_SIGNAL_VARIABLE,
    }
}

flags! {
    /// What a cooler cools.
    CoolerTargets: nvmlCoolerTarget_t {
        NOTHING = NVML_THERMAL_COOLER_TARGET_NONE,
        GPU = NVML_THERMAL_COOLER_TARGET_GPU,
        MEMORY = NVML_THERMAL_COOLER_TARGET_MEMORY,
        POWER_SUPPLY = NVML_THERMAL_COOLER_TARGET_POWER_SUPPLY,
    }
}

records! {
    /// A fan's part in cooling the board.
    #[derive(Copy, Eq)]
    pub struct Cooler {
        /// How it is driven.
        pub signal: CoolerSignal,
        /// What it cools.
        pub targets: CoolerTargets,
    }
}

impl Device {
    /// The board's own fans. Most boards for servers have none.
    #[doc = reasons!()]
    #[doc(alias = "nvmlDeviceGetNumFans")]
    pub fn fans(&self) -> Result<Vec<Fan>> {
        const MOST_FANS: u32 = 64;
        // A driver that can't count them still refuses the first one past the end.
        let count = get!(self, nvmlDeviceGetNumFans()).or_older(|| {
            get!(self, nvmlDeviceGetFanSpeed())?;
            let is_absent = |&index: &u32| get!(self, nvmlDeviceGetFanSpeed_v2(index)).is_err();
            Ok((1..MOST_FANS).find(is_absent).unwrap_or(1))
        })?;
        Ok((0..count.min(MOST_FANS)).map(|index| Fan { device: self.clone(), index }).collect())
    }

    /// The [speed](Fan::speed) of the first fan, which is the one that `nvidia-smi` shows.
    #[doc = reasons!()]
    #[doc(alias = "nvmlDeviceGetFanSpeed")]
    #[inline]
    pub fn fan_speed(&self) -> Result<Percent> {
        let newest = get!(self, nvmlDeviceGetFanSpeed_v2(0));
        let speed = match newest {
            // There is no fan 0.
            Err(fault) if fault.is(sys::nvmlReturn_t::NVML_ERROR_INVALID_ARGUMENT) => {
                Err(Fault::no_value("nvmlDeviceGetFanSpeed_v2"))
            }
            _ => newest.or_older(|| get!(self, nvmlDeviceGetFanSpeed())),
        };
        Ok(Percent(speed?))
    }
}

impl Fan {
    /// Its number on the board, from 0.
    pub fn index(&self) -> u32 {
        self.index
    }

    /// The speed that it is driven at, which a blocked fan does not reach.
    #[doc = reasons!()]
    #[doc(alias = "nvmlDeviceGetFanSpeed")]
    #[inline]
    pub fn speed(&self) -> Result<Percent> {
        match self.index {
            0 => self.device.fan_speed(),
            index => Ok(Percent(get!(self.device, nvmlDeviceGetFanSpeed_v2(index))?)),
        }
    }

    /// That speed in revolutions.
    #[doc = reasons!()]
    #[doc(alias = "nvmlDeviceGetFanSpeedRPM")]
    #[inline]
    pub fn rpm(&self) -> Result<Rpm> {
        let (version, fan) = (sys::nvmlFanSpeedInfo_v1, self.index);
        let raw = get_record!(self.device, nvmlDeviceGetFanSpeedRPM(), version, fan, speed = !0)?;
        Ok(Rpm(known("nvmlDeviceGetFanSpeedRPM", raw.speed)?))
    }

    /// The speed that it is heading for.
    #[doc = reasons!()]
    #[doc(alias = "nvmlDeviceGetTargetFanSpeed")]
    #[inline]
    pub fn target_speed(&self) -> Result<Percent> {
        Ok(Percent(get!(self.device, nvmlDeviceGetTargetFanSpeed(self.index))?))
    }

    /// The speeds that can be [set](Self::set_speed).
    #[doc = reasons!()]
    #[doc(alias = "nvmlDeviceGetMinMaxFanSpeed")]
    #[inline]
    pub fn speed_range(&self) -> Result<RangeInclusive<Percent>> {
        let (least, most) = get_pair!(self.device, nvmlDeviceGetMinMaxFanSpeed())?;
        Ok(Percent(least)..=Percent(most))
    }

    /// Who decides its speed.
    #[doc = reasons!()]
    #[doc(alias = "nvmlDeviceGetFanControlPolicy")]
    #[inline]
    pub fn policy(&self) -> Result<FanPolicy> {
        Ok(FanPolicy(get!(self.device, nvmlDeviceGetFanControlPolicy_v2(self.index))?))
    }

    /// How it is driven, and what it cools.
    #[doc = reasons!()]
    #[doc(alias = "nvmlDeviceGetCoolerInfo")]
    pub fn cooler(&self) -> Result<Cooler> {
        let version = sys::nvmlCoolerInfo_v1;
        let raw = get_record!(self.device, nvmlDeviceGetCoolerInfo(), version, index = self.index)?;
        Ok(Cooler {
            signal: CoolerSignal(raw.signalType.0),
            targets: CoolerTargets(raw.target.0.into()),
        })
    }
}
