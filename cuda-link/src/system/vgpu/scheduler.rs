//! How a GPU's time is shared between its vGPUs.

use std::ops::RangeInclusive;
use std::time::Duration;

use nvml_sys as sys;

use crate::system::Device;
use crate::system::fault::Fallback;
use crate::{Error, Result};

open_enums! {
    /// Who gets the GPU's time.
    VgpuPolicy {
        UNKNOWN = NVML_VGPU_SCHEDULER_POLICY_UNKNOWN,
        /// Whichever vGPU has work.
        BEST_EFFORT = NVML_VGPU_SCHEDULER_POLICY_BEST_EFFORT,
        /// The vGPUs that run share it equally.
        EQUAL_SHARE = NVML_VGPU_SCHEDULER_POLICY_EQUAL_SHARE,
        /// Each gets the share that it would have on a full GPU.
        FIXED_SHARE = NVML_VGPU_SCHEDULER_POLICY_FIXED_SHARE,
    }
}

/// How long each turn of a vGPU lasts, for [`Device::set_vgpu_scheduler`].
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum Timeslice {
    /// The driver chooses.
    Default,
    /// Always this long.
    Fixed(Duration),
    /// The driver makes up for turns that ran over, which NVIDIA calls adaptive round robin.
    Adaptive {
        /// How often the turns come round.
        frequency: u32,
        /// How widely an overrun is spread over later turns.
        averaging_factor: u32,
    },
}

records! {
    /// How the GPU's time is shared now.
    #[derive(Copy, Eq)]
    pub struct VgpuScheduler {
        /// Who gets it.
        pub policy: VgpuPolicy,
        /// The length of a turn. `None` where there are no turns.
        pub timeslice: Option<Duration>,
        /// The averaging factor, if turns are [adaptive](Timeslice::Adaptive).
        pub averaging_factor: Option<u32>,
    }

    /// What the scheduler can be set to.
    #[derive(Eq)]
    pub struct VgpuSchedulerLimits {
        /// Its policies.
        pub policies: Vec<VgpuPolicy>,
        /// The lengths of a [fixed](Timeslice::Fixed) turn.
        pub timeslice: RangeInclusive<Duration>,
        /// The frequencies of [adaptive](Timeslice::Adaptive) turns, if it has those.
        pub frequency: Option<RangeInclusive<u32>>,
        /// Their averaging factors, if it has those.
        pub averaging_factor: Option<RangeInclusive<u32>>,
    }

    /// One turn in the scheduler's log.
    #[derive(Copy, Eq)]
    pub struct VgpuRun {
        /// The driver's number for the list of work whose turn it was.
        pub runlist: u32,
        /// When the turn ended, by the driver's own clock.
        pub end: Duration,
        /// How long it lasted.
        pub duration: Duration,
        /// How long it was meant to last.
        pub target: Duration,
        /// How long that list has run in all.
        pub total: Duration,
        /// How long stopping that list has taken in all.
        pub total_preemption: Duration,
    }
}

const ENGINE: u32 = sys::NVML_VGPU_SCHEDULER_ENGINE_TYPE_GRAPHICS;

/// The turns in either of C's logs, which share these names.
macro_rules! runs {
    ($log:expr) => {
        Vec::from_iter($log.logEntries.iter().take($log.entriesCount as usize).map(|raw| VgpuRun {
            runlist: raw.swRunlistId,
            end: Duration::from_nanos(raw.timestamp),
            duration: Duration::from_nanos(raw.timeRun),
            target: Duration::from_nanos(raw.targetTimeSlice),
            total: Duration::from_nanos(raw.timeRunTotal),
            total_preemption: Duration::from_nanos(raw.cumulativePreemptionTime),
        }))
    };
}

fn nanoseconds(count: u32) -> Duration {
    Duration::from_nanos(count.into())
}

impl Device {
    /// How the time of the graphics engine is shared between vGPUs.
    #[doc = reasons!()]
    #[doc(alias = "nvmlDeviceGetVgpuSchedulerState")]
    pub fn vgpu_scheduler(&self) -> Result<VgpuScheduler> {
        let newest = get_record!(self, nvmlDeviceGetVgpuSchedulerState_v2(), engineId = ENGINE);
        let newest = newest.map(|raw| (raw.schedulerPolicy, raw.timeslice, raw.avgFactor));
        let (policy, timeslice, factor) = newest.or_older(|| {
            let raw = get_record!(self, nvmlDeviceGetVgpuSchedulerState())?;
            // SAFETY: the union was zeroed before NVML filled it, and holds only numbers.
            let (adaptive, fixed) = unsafe {
                (raw.schedulerParams.vgpuSchedDataWithARR, raw.schedulerParams.vgpuSchedData)
            };
            Ok(match raw.arrMode {
                sys::NVML_VGPU_SCHEDULER_ARR_ENABLE => {
                    (raw.schedulerPolicy, adaptive.timeslice, adaptive.avgFactor)
                }
                _ => (raw.schedulerPolicy, fixed.timeslice, 0),
            })
        })?;
        let policy = VgpuPolicy(policy);
        let in_use = |number| (policy != VgpuPolicy::BEST_EFFORT && number != 0).then_some(number);
        Ok(VgpuScheduler {
            policy,
            timeslice: in_use(timeslice).map(nanoseconds),
            averaging_factor: in_use(factor),
        })
    }

    /// What the scheduler can be set to.
    #[doc = reasons!()]
    #[doc(alias = "nvmlDeviceGetVgpuSchedulerCapabilities")]
    pub fn vgpu_scheduler_limits(&self) -> Result<VgpuSchedulerLimits> {
        let raw = get_record!(self, nvmlDeviceGetVgpuSchedulerCapabilities())?;
        let policies = raw.supportedSchedulers.into_iter().map(VgpuPolicy);
        let can_adapt = raw.isArrModeSupported != 0;
        Ok(VgpuSchedulerLimits {
            policies: policies.filter(|&policy| policy != VgpuPolicy::UNKNOWN).collect(),
            timeslice: nanoseconds(raw.minTimeslice)..=nanoseconds(raw.maxTimeslice),
            frequency: can_adapt.then_some(raw.minFrequencyForARR..=raw.maxFrequencyForARR),
            averaging_factor: can_adapt.then_some(raw.minAvgFactorForARR..=raw.maxAvgFactorForARR),
        })
    }

    /// The scheduler's latest turns, 200 at most.
    #[doc = reasons!()]
    #[doc(alias = "nvmlDeviceGetVgpuSchedulerLog")]
    pub fn vgpu_scheduler_log(&self) -> Result<Vec<VgpuRun>> {
        let newest = get_record!(self, nvmlDeviceGetVgpuSchedulerLog_v2(), engineId = ENGINE);
        Ok(newest.map(|log| runs!(log)).or_older(|| {
            get_record!(self, nvmlDeviceGetVgpuSchedulerLog()).map(|log| runs!(log))
        })?)
    }

    /// Sets the scheduler within its [limits](Self::vgpu_scheduler_limits), while no vGPU runs.
    #[doc = refusals!()]
    #[doc(alias = "nvmlDeviceSetVgpuSchedulerState")]
    pub fn set_vgpu_scheduler(&self, policy: VgpuPolicy, timeslice: Timeslice) -> Result<()> {
        let mut old =
            sys::nvmlVgpuSchedulerSetState_t { schedulerPolicy: policy.0, ..Default::default() };
        let mut new = sys::nvmlVgpuSchedulerState_v2_t {
            engineId: ENGINE,
            schedulerPolicy: policy.0,
            ..Default::default()
        };
        match timeslice {
            Timeslice::Default => {}
            Timeslice::Fixed(length) => {
                // NVML would take 0 as a request for its default.
                let count = u32::try_from(length.as_nanos()).ok().filter(|&count| count != 0);
                old.enableARRMode = sys::NVML_VGPU_SCHEDULER_ARR_DISABLE;
                old.schedulerParams.vgpuSchedData.timeslice =
                    count.ok_or_else(|| Error::invalid(format!("no turn can last {length:?}")))?;
                // The newer form has no fixed turns.
                return Ok(ask!(self, nvmlDeviceSetVgpuSchedulerState(&mut old))?);
            }
            Timeslice::Adaptive { frequency, averaging_factor } => {
                (new.frequency, new.avgFactor) = (frequency, averaging_factor);
                old.enableARRMode = sys::NVML_VGPU_SCHEDULER_ARR_ENABLE;
                old.schedulerParams.vgpuSchedDataWithARR.frequency = frequency;
                old.schedulerParams.vgpuSchedDataWithARR.avgFactor = averaging_factor;
            }
        }
        let newest = ask!(self, nvmlDeviceSetVgpuSchedulerState_v2(&mut new));
        Ok(newest.or_older(|| ask!(self, nvmlDeviceSetVgpuSchedulerState(&mut old)))?)
    }
}
