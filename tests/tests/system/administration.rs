//! The rarer setters, by the call that each makes. They never run on a real GPU.

use std::time::Duration;

use cuda_link::system::*;
use cuda_link::{ErrorKind, Result};

use crate::stand_in::*;

type Setter = fn(&Device) -> Result<()>;

const ADAPTIVE: Timeslice = Timeslice::Adaptive { frequency: 120, averaging_factor: 33 };

#[rustfmt::skip]
const SETTERS: &[(Setter, &str)] = &[
    (|gpu| gpu.set_accounting(true), "DeviceSetAccountingMode 1"),
    (|gpu| gpu.clear_accounts(), "DeviceClearAccountingPids"),
    (|gpu| gpu.set_ecc_mode(true), "DeviceSetEccMode 1"),
    (|gpu| gpu.clear_ecc_errors(EccPeriod::AGGREGATE), "DeviceClearEccErrorCounts 1"),
    (|gpu| gpu.lock_clock(Clock::GRAPHICS, Megahertz(300)..=Megahertz(900)), "DeviceSetGpuLockedClocks 300 900"),
    (|gpu| gpu.lock_clock(Clock::MEMORY, Megahertz(400)..=Megahertz(800)), "DeviceSetMemoryLockedClocks 400 800"),
    (|gpu| gpu.unlock_clock(Clock::GRAPHICS), "DeviceResetGpuLockedClocks"),
    (|gpu| gpu.unlock_clock(Clock::MEMORY), "DeviceResetMemoryLockedClocks"),
    (|gpu| gpu.set_clock_offset(Clock::MEMORY, PerformanceState::P3, -50), "DeviceSetClockOffsets 2 3 -50"),
    (|gpu| gpu.set_application_clocks(Megahertz(2619), Megahertz(1980)), "DeviceSetApplicationsClocks 2619 1980"),
    (|gpu| gpu.reset_application_clocks(), "DeviceResetApplicationsClocks"),
    (|gpu| gpu.set_auto_boost(true), "DeviceSetAutoBoostedClocksEnabled 1"),
    (|gpu| gpu.set_default_auto_boost(true), "DeviceSetDefaultAutoBoostedClocksEnabled 1 0"),
    (|gpu| gpu.set_driver_model(DriverModel::MCDM, true), "DeviceSetDriverModel 2 1"),
    (|gpu| gpu.set_operation_mode(OperationMode::COMPUTE), "DeviceSetGpuOperationMode 1"),
    (|gpu| gpu.set_restricted(RestrictedApi::AUTO_BOOST, false), "DeviceSetAPIRestriction 1 0"),
    (|gpu| gpu.set_temperature_threshold(TemperatureThreshold::ACOUSTIC_CURRENT, Celsius(70)), "DeviceSetTemperatureThreshold 5 70"),
    (|gpu| gpu.set_power_preference(PowerPreference::AUTOMATIC), "DeviceSetPowerMizerMode_v1 2"),
    (|gpu| gpu.set_gpm_streaming(true), "GpmSetStreamingEnabled 1"),
    (|gpu| gpu.nvlinks()?[1].clear_errors(), "DeviceResetNvLinkErrorCounters 2"),
    (|gpu| gpu.set_vgpu_capability(VgpuHostCapability::MINI_QUARTER_TYPES, true), "DeviceSetVgpuCapabilities 6 1"),
    (|gpu| gpu.set_vgpu_scheduler(VgpuPolicy::BEST_EFFORT, Timeslice::Default), "DeviceSetVgpuSchedulerState 1 0 0 0"),
    (|gpu| gpu.set_vgpu_scheduler(VgpuPolicy::FIXED_SHARE, Timeslice::Fixed(Duration::from_millis(2))), "DeviceSetVgpuSchedulerState 3 1 2000000 0"),
    (|gpu| gpu.set_vgpu_scheduler(VgpuPolicy::EQUAL_SHARE, ADAPTIVE), "DeviceSetVgpuSchedulerState 2 2 33 120"),
    (|gpu| gpu.vgpus()?[1].set_encoder_capacity(Percent(40)), "VgpuInstanceSetEncoderCapacity 22 40"),
    (|gpu| gpu.vgpus()?[0].clear_accounts(), "VgpuInstanceClearAccountingPids 21"),
    (|gpu| gpu.session().set_vgpu_versions(3..=5), "SetVgpuVersion 3 5"),
    (|gpu| gpu.session().set_nvlink_bandwidth_mode(2), "SystemSetNvlinkBwMode 2"),
    (|gpu| gpu.session().set_confidential_ready(true), "SystemSetConfComputeGpusReadyState 1"),
    (|gpu| gpu.session().units()?[0].set_led(LedColor::AMBER), "UnitSetLedState 1"),
    (|gpu| gpu.session().discover_gpus(None), "DeviceDiscoverGpus 0"),
];

#[test]
fn each_setter_makes_its_call_or_is_refused() {
    let (stand_in, user) = (StandIn::new(CURRENT, &[]), StandIn::new(CURRENT, &["USER"]).gpu(0));
    let gpu = stand_in.gpu(0);
    for (set, call) in SETTERS {
        assert_eq!((set(&gpu), &*stand_in.last_call()), (Ok(()), *call));
        assert_eq!(reason(set(&user)), ErrorKind::NoPermission, "{call}");
    }
}

#[test]
fn a_setter_uses_the_form_that_the_driver_has() {
    let (old, future) = (StandIn::new(OLD, &[]), StandIn::new(FUTURE, &[]));
    let gpu = old.gpu(0);
    for (clock, call) in [(Clock::GRAPHICS, "Gpc"), (Clock::MEMORY, "Mem")] {
        gpu.set_clock_offset(clock, PerformanceState::P0, -50).unwrap();
        assert_eq!(old.last_call(), format!("DeviceSet{call}ClkVfOffset -50"));
    }
    let other_state = gpu.set_clock_offset(Clock::MEMORY, PerformanceState::P2, 1);
    assert_eq!(reason(other_state), ErrorKind::MissingFunction);
    let gpu = future.gpu(0);
    gpu.set_vgpu_scheduler(VgpuPolicy::EQUAL_SHARE, ADAPTIVE).unwrap();
    assert_eq!(future.last_call(), "DeviceSetVgpuSchedulerState_v2 1 2 33 120");
}

#[test]
fn what_nvml_would_misread_never_reaches_it() {
    let stand_in = StandIn::new(CURRENT, &[]);
    let gpu = stand_in.gpu(0);
    let turn = |length| gpu.set_vgpu_scheduler(VgpuPolicy::FIXED_SHARE, Timeslice::Fixed(length));
    for refused in [
        gpu.lock_clock(Clock::VIDEO, Megahertz(1)..=Megahertz(2)),
        gpu.unlock_clock(Clock::VIDEO),
        turn(Duration::ZERO),
        turn(Duration::from_secs(5)),
    ] {
        assert_eq!(reason(refused), ErrorKind::InvalidArgument);
    }
    assert_eq!(stand_in.last_call(), "");
}
