//! Setting clocks. It holds for every user of the GPU, until the driver is unloaded.

use std::ops::RangeInclusive;

use nvml_sys as sys;

use super::call::switch;
use super::fault::Fallback;
use super::{Clock, Device, Megahertz, PerformanceState};
use crate::{Error, Result};

impl Device {
    /// Keeps the graphics clock or the memory clock within a range.
    #[doc = refusals!()]
    #[doc(alias = "nvmlDeviceSetGpuLockedClocks", alias = "nvmlDeviceSetMemoryLockedClocks")]
    pub fn lock_clock(&self, clock: Clock, range: RangeInclusive<Megahertz>) -> Result<()> {
        let (Megahertz(least), Megahertz(most)) = range.into_inner();
        Ok(match clock {
            Clock::GRAPHICS => ask!(self, nvmlDeviceSetGpuLockedClocks(least, most)),
            Clock::MEMORY => ask!(self, nvmlDeviceSetMemoryLockedClocks(least, most)),
            _ => return Err(not_lockable(clock)),
        }?)
    }

    /// Undoes [`lock_clock`](Self::lock_clock).
    #[doc = refusals!()]
    #[doc(alias = "nvmlDeviceResetGpuLockedClocks", alias = "nvmlDeviceResetMemoryLockedClocks")]
    pub fn unlock_clock(&self, clock: Clock) -> Result<()> {
        Ok(match clock {
            Clock::GRAPHICS => ask!(self, nvmlDeviceResetGpuLockedClocks()),
            Clock::MEMORY => ask!(self, nvmlDeviceResetMemoryLockedClocks()),
            _ => return Err(not_lockable(clock)),
        }?)
    }

    /// Moves a clock from its stock frequency, within the range of its
    /// [offset](Self::clock_offset). Too high a frequency makes the GPU compute wrongly.
    #[doc = refusals!()]
    #[doc(
        alias = "nvmlDeviceSetClockOffsets",
        alias = "nvmlDeviceSetGpcClkVfOffset",
        alias = "nvmlDeviceSetMemClkVfOffset"
    )]
    pub fn set_clock_offset(
        &self,
        clock: Clock,
        state: PerformanceState,
        megahertz: i32,
    ) -> Result<()> {
        let mut request = sys::nvmlClockOffset_t {
            version: sys::nvmlClockOffset_v1,
            type_: clock.to_c(),
            pstate: state.to_c(),
            clockOffsetMHz: megahertz,
            ..Default::default()
        };
        let newest = ask!(self, nvmlDeviceSetClockOffsets(&mut request));
        Ok(newest.or_older(|| match (clock, state) {
            (Clock::GRAPHICS, PerformanceState::P0) => {
                ask!(self, nvmlDeviceSetGpcClkVfOffset(megahertz))
            }
            (Clock::MEMORY, PerformanceState::P0) => {
                ask!(self, nvmlDeviceSetMemClkVfOffset(megahertz))
            }
            _ => newest,
        })?)
    }

    setters! {
        /// Sets the [application clocks](Self::application_clock) to a
        /// [supported pair](Self::supported_graphics_clocks).
        ///
        /// NVIDIA plans to drop these. From Volta on, prefer [`lock_clock`](Self::lock_clock).
        #[doc(alias = "nvmlDeviceSetApplicationsClocks")]
        fn set_application_clocks(memory: Megahertz, graphics: Megahertz) =
            nvmlDeviceSetApplicationsClocks(memory.0, graphics.0);

        /// Undoes [`set_application_clocks`](Self::set_application_clocks).
        #[doc(alias = "nvmlDeviceResetApplicationsClocks")]
        fn reset_application_clocks() = nvmlDeviceResetApplicationsClocks();

        /// Turns [auto boost](Self::auto_boost) on or off, until no process uses the GPU.
        #[doc(alias = "nvmlDeviceSetAutoBoostedClocksEnabled")]
        fn set_auto_boost(is_enabled: bool) =
            nvmlDeviceSetAutoBoostedClocksEnabled(switch(is_enabled));

        /// Sets what [auto boost](Self::auto_boost) goes back to when no process uses the GPU.
        #[doc(alias = "nvmlDeviceSetDefaultAutoBoostedClocksEnabled")]
        fn set_default_auto_boost(is_enabled: bool) =
            nvmlDeviceSetDefaultAutoBoostedClocksEnabled(switch(is_enabled), sys::nvmlFlagDefault);
    }
}

fn not_lockable(clock: Clock) -> Error {
    Error::invalid(format!("the {clock} clock can't be locked"))
        .with_fix("name the graphics clock or the memory clock")
}
