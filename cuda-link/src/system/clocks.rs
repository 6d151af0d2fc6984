//! Clocks, performance states, and what holds them down.

use std::ops::RangeInclusive;
use std::time::Duration;

use nvml_sys as sys;

use super::call::{filled, known};
use super::fault::{Fallback, Fault};
use super::{Device, Megahertz};
use crate::Result;

open_enums! {
    /// One of a GPU's clocks.
    Clock: nvmlClockType_t {
        GRAPHICS = NVML_CLOCK_GRAPHICS,
        /// The clock of the multiprocessors.
        SM = NVML_CLOCK_SM,
        MEMORY = NVML_CLOCK_MEM,
        VIDEO = NVML_CLOCK_VIDEO,
    }

    /// A level of performance, from `P0`, the fastest, to `P15`.
    PerformanceState: nvmlPstates_t {
        P0 = NVML_PSTATE_0,
        P1 = NVML_PSTATE_1,
        P2 = NVML_PSTATE_2,
        P3 = NVML_PSTATE_3,
        P4 = NVML_PSTATE_4,
        P5 = NVML_PSTATE_5,
        P6 = NVML_PSTATE_6,
        P7 = NVML_PSTATE_7,
        P8 = NVML_PSTATE_8,
        P9 = NVML_PSTATE_9,
        P10 = NVML_PSTATE_10,
        P11 = NVML_PSTATE_11,
        P12 = NVML_PSTATE_12,
        P13 = NVML_PSTATE_13,
        P14 = NVML_PSTATE_14,
        P15 = NVML_PSTATE_15,
    }

    /// A limit that can hold the clocks down.
    ClockLimit: nvmlPerfPolicyType_t {
        POWER = NVML_PERF_POLICY_POWER,
        THERMAL = NVML_PERF_POLICY_THERMAL,
        SYNC_BOOST = NVML_PERF_POLICY_SYNC_BOOST,
        BOARD = NVML_PERF_POLICY_BOARD_LIMIT,
        LOW_UTILIZATION = NVML_PERF_POLICY_LOW_UTILIZATION,
        RELIABILITY = NVML_PERF_POLICY_RELIABILITY,
        /// Any that keeps them below the application clocks.
        BELOW_APPLICATION_CLOCKS = NVML_PERF_POLICY_TOTAL_APP_CLOCKS,
        /// Any that keeps them below the base clocks.
        BELOW_BASE_CLOCKS = NVML_PERF_POLICY_TOTAL_BASE_CLOCKS,
    }
}

const NO_STATE: sys::nvmlPstates_t = sys::nvmlPstates_t::NVML_PSTATE_UNKNOWN;

flags! {
    /// Why the clocks are below their maximum. These were once called throttle reasons.
    ClockEventReasons {
        IDLE = nvmlClocksEventReasonGpuIdle,
        APPLICATION_CLOCKS = nvmlClocksEventReasonApplicationsClocksSetting,
        SOFTWARE_POWER_CAP = nvmlClocksEventReasonSwPowerCap,
        HARDWARE_SLOWDOWN = nvmlClocksThrottleReasonHwSlowdown,
        /// It keeps pace with a slower GPU of its group.
        SYNC_BOOST = nvmlClocksEventReasonSyncBoost,
        SOFTWARE_THERMAL = nvmlClocksEventReasonSwThermalSlowdown,
        HARDWARE_THERMAL = nvmlClocksThrottleReasonHwThermalSlowdown,
        /// The power supply has asked for less.
        HARDWARE_POWER_BRAKE = nvmlClocksThrottleReasonHwPowerBrakeSlowdown,
        DISPLAY_CLOCKS = nvmlClocksEventReasonDisplayClockSetting,
        BOARD_LIMIT = nvmlClocksEventReasonBoardLimit,
        RELIABILITY = nvmlClocksEventReasonReliability,
    }
}

records! {
    /// How far a clock is moved from its stock frequency.
    #[derive(Copy, Eq)]
    pub struct ClockOffset {
        /// The offset now.
        pub megahertz: i32,
        /// The lowest that can be set.
        pub min_megahertz: i32,
        /// The highest that can be set.
        pub max_megahertz: i32,
    }

    /// Whether the GPU raises its clocks by itself when there is room.
    #[derive(Copy, Eq)]
    pub struct AutoBoost {
        /// Whether it does now.
        pub is_enabled: bool,
        /// Whether it does once no process uses it.
        pub is_enabled_by_default: bool,
    }
}

impl Device {
    getters! {
        /// A clock's frequency now.
        #[doc(alias = "nvmlDeviceGetClockInfo")]
        fn clock(clock: Clock) -> Megahertz = nvmlDeviceGetClockInfo(clock.to_c());

        /// A clock's highest frequency.
        #[doc(alias = "nvmlDeviceGetMaxClockInfo")]
        fn max_clock(clock: Clock) -> Megahertz = nvmlDeviceGetMaxClockInfo(clock.to_c());

        /// The highest boost that the board's maker allows.
        #[doc(alias = "nvmlDeviceGetMaxCustomerBoostClock")]
        fn max_boost_clock(clock: Clock) -> Megahertz =
            nvmlDeviceGetMaxCustomerBoostClock(clock.to_c());

        /// A clock's frequencies in one performance state.
        #[doc(alias = "nvmlDeviceGetMinMaxClockOfPState")]
        fn clock_range(clock: Clock, state: PerformanceState) -> RangeInclusive<Megahertz> =
            nvmlDeviceGetMinMaxClockOfPState(clock.to_c(), state.to_c());
    }

    /// A clock's offset in one performance state.
    ///
    /// Drivers before 555 have it only for the graphics and memory clocks, in `P0`.
    #[doc = reasons!()]
    #[doc(
        alias = "nvmlDeviceGetClockOffsets",
        alias = "nvmlDeviceGetGpcClkVfOffset",
        alias = "nvmlDeviceGetGpcClkMinMaxVfOffset",
        alias = "nvmlDeviceGetMemClkVfOffset",
        alias = "nvmlDeviceGetMemClkMinMaxVfOffset"
    )]
    pub fn clock_offset(&self, clock: Clock, state: PerformanceState) -> Result<ClockOffset> {
        let (version, type_, pstate) = (sys::nvmlClockOffset_v1, clock.to_c(), state.to_c());
        let newest = get_record!(self, nvmlDeviceGetClockOffsets(), version, type_, pstate);
        let newest =
            newest.map(|raw| [raw.clockOffsetMHz, raw.minClockOffsetMHz, raw.maxClockOffsetMHz]);
        let [megahertz, min_megahertz, max_megahertz] = newest.or_older(|| {
            let [mut now, mut least, mut most] = [0; 3];
            match (clock, state) {
                (Clock::GRAPHICS, PerformanceState::P0) => {
                    ask!(self, nvmlDeviceGetGpcClkVfOffset(&mut now))?;
                    ask!(self, nvmlDeviceGetGpcClkMinMaxVfOffset(&mut least, &mut most))?;
                }
                (Clock::MEMORY, PerformanceState::P0) => {
                    ask!(self, nvmlDeviceGetMemClkVfOffset(&mut now))?;
                    ask!(self, nvmlDeviceGetMemClkMinMaxVfOffset(&mut least, &mut most))?;
                }
                _ => return newest,
            }
            Ok([now, least, most])
        })?;
        Ok(ClockOffset { megahertz, min_megahertz, max_megahertz })
    }

    /// The frequencies that the memory can run at.
    #[doc = reasons!()]
    #[doc(alias = "nvmlDeviceGetSupportedMemoryClocks")]
    pub fn supported_memory_clocks(&self) -> Result<Vec<Megahertz>> {
        let clocks = get_list!(self, nvmlDeviceGetSupportedMemoryClocks(), room = 256)?;
        Ok(clocks.into_iter().map(Megahertz).collect())
    }

    /// The frequencies that the graphics clock can run at, beside one of the memory's.
    #[doc = reasons!()]
    #[doc(alias = "nvmlDeviceGetSupportedGraphicsClocks")]
    pub fn supported_graphics_clocks(&self, memory: Megahertz) -> Result<Vec<Megahertz>> {
        let clocks = get_list!(self, nvmlDeviceGetSupportedGraphicsClocks(memory.0), room = 256)?;
        Ok(clocks.into_iter().map(Megahertz).collect())
    }

    /// Whether the GPU raises its clocks by itself.
    #[doc = reasons!()]
    #[doc(alias = "nvmlDeviceGetAutoBoostedClocksEnabled")]
    #[inline]
    pub fn auto_boost(&self) -> Result<AutoBoost> {
        let (now, by_default) = get_pair!(self, nvmlDeviceGetAutoBoostedClocksEnabled())?;
        Ok(AutoBoost { is_enabled: now != 0, is_enabled_by_default: by_default != 0 })
    }

    /// The performance state now.
    #[doc = reasons!()]
    #[doc(alias = "nvmlDeviceGetPerformanceState")]
    #[inline]
    pub fn performance_state(&self) -> Result<PerformanceState> {
        match get!(self, nvmlDeviceGetPerformanceState())? {
            state if state == NO_STATE.0 => {
                Err(Fault::no_value("nvmlDeviceGetPerformanceState").into())
            }
            state => Ok(PerformanceState(state)),
        }
    }

    /// The performance states that this GPU has.
    #[doc = reasons!()]
    #[doc(alias = "nvmlDeviceGetSupportedPerformanceStates")]
    pub fn supported_performance_states(&self) -> Result<Vec<PerformanceState>> {
        const MOST: usize = sys::NVML_MAX_GPU_PERF_PSTATES as usize;
        const BYTES: usize = MOST * size_of::<sys::nvmlPstates_t>();
        // The size is in bytes. The buffer would also hold that many items.
        let mut states = [NO_STATE; BYTES];
        let buffer = states.as_mut_ptr();
        // SAFETY: the buffer has at least that size.
        unsafe { call_on!(self, nvmlDeviceGetSupportedPerformanceStates(buffer, BYTES as u32)) }?;
        let states = states.iter().take(MOST).take_while(|&&state| state != NO_STATE);
        Ok(states.map(|state| PerformanceState(state.0)).collect())
    }

    /// Why the clocks are held down now. It is empty if they are not.
    #[doc = reasons!()]
    #[doc(
        alias = "nvmlDeviceGetCurrentClocksEventReasons",
        alias = "nvmlDeviceGetCurrentClocksThrottleReasons"
    )]
    #[inline]
    pub fn clock_event_reasons(&self) -> Result<ClockEventReasons> {
        let bits = get!(self, nvmlDeviceGetCurrentClocksEventReasons())
            .or_older(|| get!(self, nvmlDeviceGetCurrentClocksThrottleReasons()))?;
        Ok(ClockEventReasons(bits))
    }

    /// The reasons that this GPU can report.
    #[doc = reasons!()]
    #[doc(
        alias = "nvmlDeviceGetSupportedClocksEventReasons",
        alias = "nvmlDeviceGetSupportedClocksThrottleReasons"
    )]
    #[inline]
    pub fn supported_clock_event_reasons(&self) -> Result<ClockEventReasons> {
        let bits = get!(self, nvmlDeviceGetSupportedClocksEventReasons())
            .or_older(|| get!(self, nvmlDeviceGetSupportedClocksThrottleReasons()))?;
        Ok(ClockEventReasons(bits))
    }

    /// The frequency that a clock aims for while programs run.
    #[doc = reasons!()]
    #[doc(alias = "nvmlDeviceGetClock", alias = "nvmlDeviceGetApplicationsClock")]
    pub fn application_clock(&self, clock: Clock) -> Result<Megahertz> {
        let target = sys::nvmlClockId_t::NVML_CLOCK_ID_APP_CLOCK_TARGET;
        let newest = get!(self, nvmlDeviceGetClock(clock.to_c(), target));
        Ok(Megahertz(newest.or_older(|| get!(self, nvmlDeviceGetApplicationsClock(clock.to_c())))?))
    }

    /// The [application clock](Self::application_clock) that the board starts with.
    #[doc = reasons!()]
    #[doc(alias = "nvmlDeviceGetClock", alias = "nvmlDeviceGetDefaultApplicationsClock")]
    pub fn default_application_clock(&self, clock: Clock) -> Result<Megahertz> {
        let default = sys::nvmlClockId_t::NVML_CLOCK_ID_APP_CLOCK_DEFAULT;
        let frequency = get!(self, nvmlDeviceGetClock(clock.to_c(), default))
            .or_older(|| get!(self, nvmlDeviceGetDefaultApplicationsClock(clock.to_c())))?;
        Ok(Megahertz(frequency))
    }

    /// How long a limit has held the clocks down so far.
    ///
    /// NVIDIA plans to drop this call. Newer drivers have the times as
    /// [fields](super::FieldId::SOFTWARE_POWER_CAP_NANOSECONDS) too.
    #[doc = reasons!()]
    #[doc(alias = "nvmlDeviceGetViolationStatus")]
    pub fn time_limited_by(&self, limit: ClockLimit) -> Result<Duration> {
        let raw =
            get_record!(self, nvmlDeviceGetViolationStatus(limit.to_c()), violationTime = !0)?;
        Ok(Duration::from_nanos(known("nvmlDeviceGetViolationStatus", raw.violationTime)?))
    }

    /// The clocks of each performance level as the driver words them: `name=value` with commas
    /// between, and a semicolon after each level.
    #[doc = reasons!()]
    #[doc(alias = "nvmlDeviceGetPerformanceModes")]
    pub fn performance_modes(&self) -> Result<String> {
        let version = sys::nvmlDevicePerfModes_v1;
        let raw = get_record!(self, nvmlDeviceGetPerformanceModes(), version)?;
        Ok(filled("nvmlDeviceGetPerformanceModes", &raw.str_)?)
    }
}
