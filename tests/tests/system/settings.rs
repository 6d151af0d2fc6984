//! Setters. They are tested here only, and never on a real GPU.

use cuda_link::ErrorKind;
use cuda_link::system::*;

use crate::stand_in::*;

#[test]
fn settings_take_effect_on_old_and_current_drivers() {
    for driver in [OLDEST, CURRENT] {
        let stand_in = StandIn::new(driver, &[]);
        let gpu = stand_in.gpu(1);
        gpu.set_persistent(false).unwrap();
        gpu.set_compute_mode(ComputeMode::EXCLUSIVE_PROCESS).unwrap();
        gpu.set_power_limit(Milliwatts(300_000)).unwrap();
        assert_eq!(reason(gpu.set_power_limit(Milliwatts(300))), ErrorKind::InvalidArgument);
        assert_eq!(gpu.is_persistent(), Ok(false));
        assert_eq!(gpu.compute_mode(), Ok(ComputeMode::EXCLUSIVE_PROCESS));
        assert_eq!(gpu.power_limit(), Ok(Milliwatts(300_000)));
        assert_eq!(stand_in.gpu(0).power_limit(), Ok(Milliwatts(650_000)));
    }
}

#[test]
fn a_fan_is_set_and_given_back_to_the_driver() {
    let fans = StandIn::new(CURRENT, &[]).gpu(0).fans().unwrap();
    let state = |fan: &Fan| (fan.speed().unwrap(), fan.policy().unwrap());
    fans[1].set_speed(Percent(80)).unwrap();
    assert_eq!(state(&fans[0]), (Percent(41), FanPolicy::AUTOMATIC));
    assert_eq!(state(&fans[1]), (Percent(80), FanPolicy::MANUAL));
    fans[1].reset_speed().unwrap();
    assert_eq!(state(&fans[1]), (Percent(42), FanPolicy::AUTOMATIC));
    fans[1].set_policy(FanPolicy::MANUAL).unwrap();
    assert_eq!(fans[1].policy(), Ok(FanPolicy::MANUAL));
}

#[test]
fn a_mig_mode_that_does_not_take_effect_is_no_success() {
    let stand_in = StandIn::new(CURRENT, &[]);
    let (busy, idle) = (stand_in.gpu(0), stand_in.gpu(1));
    assert_eq!(idle.set_mig_mode(true), Ok(()));
    assert_eq!(busy.set_mig_mode(true).unwrap_err().code(), Some(19));
    assert_eq!(busy.mig_mode().map(|mode| (mode.current, mode.pending)), Ok((false, true)));
}

#[test]
fn a_counter_is_cleared_by_the_number_that_the_driver_has_for_it() {
    let gpu = StandIn::reporting("575.57.08", &[]).gpu(0);
    let field = [FieldId::HARDWARE_THERMAL_NANOSECONDS.into()];
    gpu.clear_fields(&field).unwrap();
    assert_eq!(gpu.fields(&field).unwrap().remove(0).unwrap().value, Value::Unsigned(0));
    assert_eq!(reason(gpu.clear_fields(&[FieldId::from_raw(999).into()])), ErrorKind::NotSupported);
}

#[test]
fn a_thread_is_bound_and_unbound() {
    let stand_in = StandIn::new(CURRENT, &[]);
    let (gpu, bound) = (stand_in.gpu(0), stand_in.counter(c"stand_in_bound"));
    assert_eq!((gpu.bind_thread(), bound()), (Ok(()), 1));
    assert_eq!((gpu.unbind_thread(), bound()), (Ok(()), 0));
}

#[test]
fn no_permission_is_its_own_error() {
    let gpu = StandIn::new(CURRENT, &["USER"]).gpu(0);
    let fan = gpu.fans().unwrap().remove(0);
    for refused in [
        gpu.set_persistent(false),
        gpu.set_compute_mode(ComputeMode::PROHIBITED),
        gpu.set_power_limit(Milliwatts(300_000)),
        gpu.set_mig_mode(true),
        gpu.clear_fields(&[FieldId::PCIE_REPLAYS.into()]),
        fan.set_speed(Percent(80)),
        fan.reset_speed(),
        fan.set_policy(FanPolicy::MANUAL),
    ] {
        assert_eq!(reason(refused), ErrorKind::NoPermission);
    }
}
