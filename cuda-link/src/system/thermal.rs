//! Temperatures and their limits.

use nvml_sys as sys;

use super::call::{Scalar, known};
use super::fault::{Fallback, Fault};
use super::{Celsius, Device, FieldId};
use crate::Result;

open_enums! {
    /// A temperature at which the GPU acts.
    TemperatureThreshold: nvmlTemperatureThresholds_t {
        /// It turns itself off.
        SHUTDOWN = NVML_TEMPERATURE_THRESHOLD_SHUTDOWN,
        /// The hardware cuts the clocks sharply.
        SLOWDOWN = NVML_TEMPERATURE_THRESHOLD_SLOWDOWN,
        /// The driver lowers the clocks, for the memory's sake.
        MEMORY_MAX = NVML_TEMPERATURE_THRESHOLD_MEM_MAX,
        /// The driver lowers the clocks, for the GPU's sake.
        GPU_MAX = NVML_TEMPERATURE_THRESHOLD_GPU_MAX,
        ACOUSTIC_MIN = NVML_TEMPERATURE_THRESHOLD_ACOUSTIC_MIN,
        ACOUSTIC_CURRENT = NVML_TEMPERATURE_THRESHOLD_ACOUSTIC_CURR,
        ACOUSTIC_MAX = NVML_TEMPERATURE_THRESHOLD_ACOUSTIC_MAX,
        GPS_CURRENT = NVML_TEMPERATURE_THRESHOLD_GPS_CURR,
    }

    /// What a sensor measures.
    ThermalTarget: nvmlThermalTarget_t {
        NONE = NVML_THERMAL_TARGET_NONE,
        GPU = NVML_THERMAL_TARGET_GPU,
        MEMORY = NVML_THERMAL_TARGET_MEMORY,
        POWER_SUPPLY = NVML_THERMAL_TARGET_POWER_SUPPLY,
        BOARD = NVML_THERMAL_TARGET_BOARD,
        VCD_BOARD = NVML_THERMAL_TARGET_VCD_BOARD,
        VCD_INLET = NVML_THERMAL_TARGET_VCD_INLET,
        VCD_OUTLET = NVML_THERMAL_TARGET_VCD_OUTLET,
        UNKNOWN = NVML_THERMAL_TARGET_UNKNOWN,
    }

    /// What reads a sensor. The chips on old boards have numbers and no names here.
    ThermalController: nvmlThermalController_t {
        NONE = NVML_THERMAL_CONTROLLER_NONE,
        GPU = NVML_THERMAL_CONTROLLER_GPU_INTERNAL,
        VBIOS = NVML_THERMAL_CONTROLLER_VBIOSEVT,
        OPERATING_SYSTEM = NVML_THERMAL_CONTROLLER_OS,
        UNKNOWN = NVML_THERMAL_CONTROLLER_UNKNOWN,
    }
}

records! {
    /// One temperature sensor.
    #[derive(Copy, Eq)]
    pub struct ThermalSensor {
        /// What it measures.
        pub target: ThermalTarget,
        /// What reads it.
        pub controller: ThermalController,
        /// Its reading.
        pub temperature: Celsius,
        /// The bottom of its default range.
        pub min: Celsius,
        /// The top of its default range.
        pub max: Celsius,
    }
}

impl Device {
    /// The temperature of the GPU's die.
    #[doc = reasons!()]
    #[doc(alias = "nvmlDeviceGetTemperature")]
    #[inline]
    pub fn temperature(&self) -> Result<Celsius> {
        let version = sys::nvmlTemperature_v1;
        let die = sys::nvmlTemperatureSensors_t::NVML_TEMPERATURE_GPU;
        let temperature = Scalar::UNSET;
        let newest =
            get_record!(self, nvmlDeviceGetTemperatureV(), version, sensorType = die, temperature);
        let degrees = newest
            .and_then(|raw| known("nvmlDeviceGetTemperatureV", raw.temperature))
            .or_older(|| get!(self, nvmlDeviceGetTemperature(die)).map(u32::cast_signed))?;
        Ok(Celsius(degrees))
    }

    /// The temperature of the memory, on GPUs with HBM.
    #[doc = reasons!()]
    pub fn memory_temperature(&self) -> Result<Celsius> {
        let degrees = self.field_number(FieldId::MEMORY_TEMPERATURE_CELSIUS.into())?;
        // A board without the sensor can answer 0.
        let degrees = i32::try_from(degrees).ok().filter(|&degrees| degrees != 0);
        Ok(Celsius(degrees.ok_or(Fault::no_value("nvmlDeviceGetFieldValues"))?))
    }

    getters! {
        /// A temperature at which the GPU acts. From Ada on, prefer the
        /// [margin](Self::temperature_margin).
        #[doc(alias = "nvmlDeviceGetTemperatureThreshold")]
        fn temperature_threshold(threshold: TemperatureThreshold) -> Celsius =
            nvmlDeviceGetTemperatureThreshold(threshold.to_c());
    }

    /// How much hotter the GPU can get before it slows down. It is negative past that point.
    #[doc = reasons!()]
    #[doc(alias = "nvmlDeviceGetMarginTemperature")]
    #[inline]
    pub fn temperature_margin(&self) -> Result<Celsius> {
        let version = sys::nvmlMarginTemperature_v1;
        let raw = get_record!(self, nvmlDeviceGetMarginTemperature(), version)?;
        Ok(Celsius(raw.marginTemperature))
    }

    /// Every temperature sensor.
    #[doc = reasons!()]
    #[doc(alias = "nvmlDeviceGetThermalSettings")]
    pub fn thermal_sensors(&self) -> Result<Vec<ThermalSensor>> {
        let all = sys::nvmlThermalTarget_t::NVML_THERMAL_TARGET_ALL.0.cast_unsigned();
        let raw = get_record!(self, nvmlDeviceGetThermalSettings(all))?;
        let sensors = raw.sensor.iter().take(raw.count as usize).map(|sensor| ThermalSensor {
            target: ThermalTarget(sensor.target.0.cast_unsigned()),
            controller: ThermalController(sensor.controller.0.cast_unsigned()),
            temperature: Celsius(sensor.currentTemp),
            min: Celsius(sensor.defaultMinTemp),
            max: Celsius(sensor.defaultMaxTemp),
        });
        Ok(sensors.collect())
    }

    /// Moves a [threshold](Self::temperature_threshold). Most can't be moved.
    #[doc = refusals!()]
    #[doc(alias = "nvmlDeviceSetTemperatureThreshold")]
    pub fn set_temperature_threshold(
        &self,
        threshold: TemperatureThreshold,
        temperature: Celsius,
    ) -> Result<()> {
        let mut degrees = temperature.0;
        Ok(ask!(self, nvmlDeviceSetTemperatureThreshold(threshold.to_c(), &mut degrees))?)
    }
}
