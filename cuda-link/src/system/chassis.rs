//! S-class units: enclosures of GPUs, with a power supply and fans of their own.

use std::ptr;

use nvml_sys as sys;

use super::call::{known, optional, read_list, text};
use super::fault::Answer;
use super::{Celsius, Device, Milliwatts, Rpm, Session};
use crate::Result;

/// These lists refuse a null buffer, so their length can't be asked for first.
const FIRST_ROOM: u32 = 16;

/// An S-class enclosure, from [`Session::units`].
#[derive(Clone, Debug)]
pub struct Unit {
    session: Session,
    index: u32,
}

/// Where a [`Unit`] measures its temperature.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum UnitSensor {
    /// The air that comes in.
    Intake = 0,
    /// The air that goes out.
    Exhaust = 1,
    /// The board.
    Board = 2,
}

open_enums! {
    /// The colour of a unit's light.
    LedColor: nvmlLedColor_t {
        GREEN = NVML_LED_COLOR_GREEN,
        /// Something is wrong.
        AMBER = NVML_LED_COLOR_AMBER,
    }
}

records! {
    /// What a unit is.
    #[derive(Eq)]
    pub struct UnitInfo {
        /// The product's name.
        pub name: String,
        /// The product's id.
        pub id: String,
        /// Its serial number.
        pub serial: String,
        /// Its firmware's version.
        pub firmware_version: String,
    }

    /// A unit's light.
    #[derive(Eq)]
    pub struct Led {
        /// Its colour.
        pub color: LedColor,
        /// What is wrong, if the unit says.
        pub cause: Option<String>,
    }

    /// A unit's power supply.
    #[derive(Eq)]
    pub struct PowerSupply {
        /// Its condition, in the unit's own words.
        pub state: String,
        /// Its current.
        pub amperes: Option<u32>,
        /// Its voltage.
        pub volts: Option<u32>,
        /// What it draws.
        pub power: Option<Milliwatts>,
    }

    /// One of a unit's fans.
    #[derive(Copy, Eq)]
    pub struct UnitFan {
        /// Its speed.
        pub speed: Option<Rpm>,
        /// Whether it is broken.
        pub has_failed: bool,
    }

    /// A card that joins this machine to a unit.
    #[derive(Eq)]
    pub struct InterfaceCard {
        /// The driver's number for it.
        pub id: u32,
        /// Its firmware's version.
        pub firmware_version: String,
    }
}

impl Session {
    /// The S-class enclosures. Most machines have none.
    #[doc = reasons!()]
    #[doc(alias = "nvmlUnitGetCount", alias = "nvmlUnitGetHandleByIndex")]
    pub fn units(&self) -> Result<Vec<Unit>> {
        const MOST_UNITS: u32 = 1024;
        // SAFETY: it writes one number.
        let count = unsafe { call_for_number!(self, nvmlUnitGetCount()) }?;
        Ok((0..count.min(MOST_UNITS)).map(|index| Unit { session: self.clone(), index }).collect())
    }

    /// The cards that join this machine to its [units](Self::units).
    #[doc = reasons!()]
    #[doc(alias = "nvmlSystemGetHicVersion")]
    pub fn interface_cards(&self) -> Result<Vec<InterfaceCard>> {
        // SAFETY: the buffer has room for `count` items.
        let fill = |count: &mut u32, buffer| unsafe {
            call!(self, nvmlSystemGetHicVersion(count, buffer))
        };
        let cards = read_list("nvmlSystemGetHicVersion", FIRST_ROOM, fill)?;
        let cards = cards.iter().map(|raw| InterfaceCard {
            id: raw.hwbcId,
            firmware_version: text(&raw.firmwareVersion),
        });
        Ok(cards.collect())
    }
}

impl Unit {
    /// Its number, from 0.
    pub fn index(&self) -> u32 {
        self.index
    }

    /// What it is.
    #[doc = reasons!()]
    #[doc(alias = "nvmlUnitGetUnitInfo")]
    pub fn info(&self) -> Result<UnitInfo> {
        let raw = get_record!(self, nvmlUnitGetUnitInfo())?;
        let [name, id, serial, firmware_version] =
            [raw.name, raw.id, raw.serial, raw.firmwareVersion].map(|field| text(&field));
        Ok(UnitInfo { name, id, serial, firmware_version })
    }

    /// The GPUs in it.
    #[doc = reasons!()]
    #[doc(alias = "nvmlUnitGetDevices")]
    pub fn devices(&self) -> Result<Vec<Device>> {
        // SAFETY: the buffer has room for `count` items.
        self.session.read_devices("nvmlUnitGetDevices", FIRST_ROOM, |_, count, buffer| unsafe {
            call_on!(self, nvmlUnitGetDevices(count, buffer))
        })
    }

    getters! {
        /// The temperature at one of its sensors.
        #[doc(alias = "nvmlUnitGetTemperature")]
        fn temperature(sensor: UnitSensor) -> Celsius = nvmlUnitGetTemperature(sensor as u32);
    }

    /// Its fans.
    #[doc = reasons!()]
    #[doc(alias = "nvmlUnitGetFanSpeedInfo")]
    pub fn fans(&self) -> Result<Vec<UnitFan>> {
        let raw = get_record!(self, nvmlUnitGetFanSpeedInfo())?;
        let count = known("nvmlUnitGetFanSpeedInfo", raw.count)?;
        let fans = raw.fans.iter().take(count as usize).map(|fan| UnitFan {
            speed: optional(fan.speed).map(Rpm),
            has_failed: fan.state != sys::nvmlFanState_t::NVML_FAN_NORMAL,
        });
        Ok(fans.collect())
    }

    /// Its power supply.
    #[doc = reasons!()]
    #[doc(alias = "nvmlUnitGetPsuInfo")]
    pub fn power_supply(&self) -> Result<PowerSupply> {
        let raw = get_record!(self, nvmlUnitGetPsuInfo())?;
        Ok(PowerSupply {
            state: text(&raw.state),
            amperes: optional(raw.current),
            volts: optional(raw.voltage),
            power: raw.power.checked_mul(1000).map(Milliwatts),
        })
    }

    /// Its light.
    #[doc = reasons!()]
    #[doc(alias = "nvmlUnitGetLedState")]
    pub fn led(&self) -> Result<Led> {
        let raw = get_record!(self, nvmlUnitGetLedState())?;
        let cause = Some(text(&raw.cause)).filter(|cause| !cause.is_empty());
        Ok(Led { color: LedColor(raw.color.0), cause })
    }

    setters! {
        /// Sets the colour of its light.
        #[doc(alias = "nvmlUnitSetLedState")]
        fn set_led(color: LedColor) = nvmlUnitSetLedState(color.to_c());
    }

    /// Gives `call` a fresh handle for this unit.
    fn with_handle(
        &self,
        call: impl FnOnce(&Session, sys::nvmlUnit_t) -> Answer<()>,
    ) -> Answer<()> {
        let mut handle = ptr::null_mut();
        // SAFETY: it checks the index, and writes one handle.
        unsafe { call!(self.session, nvmlUnitGetHandleByIndex(self.index, &mut handle)) }?;
        call(&self.session, handle)
    }
}
