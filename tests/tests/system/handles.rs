//! Calls that end NVML's handles. The stand-in aborts if one is used afterwards.

use std::sync::atomic::{AtomicBool, Ordering};
use std::time::Duration;

use cuda_link::ErrorKind;
use cuda_link::system::*;

use crate::stand_in::*;

#[test]
fn every_device_goes_on_working_after_persistence_is_turned_off() {
    let stand_in = StandIn::new(CURRENT, &["FRAGILE"]);
    let (gpu, of_another_session, other) = (stand_in.gpu(0), stand_in.gpu(0), stand_in.gpu(1));
    let (fan, before) = (gpu.fans().unwrap().remove(1), [gpu.as_raw(), other.as_raw()]);
    gpu.clone().set_persistent(false).unwrap();
    assert!(gpu.as_raw() != before[0] && other.as_raw() == before[1]);
    assert_eq!([gpu.is_persistent(), of_another_session.is_persistent()], [Ok(false), Ok(false)]);
    assert_eq!((fan.speed(), &gpu), (Ok(Percent(42)), &of_another_session));

    let parent = stand_in.gpu(2);
    let part = parent.mig_devices().unwrap().remove(1).unwrap();
    parent.set_persistent(false).unwrap();
    assert_eq!((part.gpu_instance(), part.mig_parent()), (Ok(14), Ok(parent)));
}

#[test]
fn a_reader_on_another_thread_never_meets_an_ended_handle() {
    let (gpu, is_done) = (StandIn::new(CURRENT, &["FRAGILE"]).gpu(0), AtomicBool::new(false));
    std::thread::scope(|scope| {
        scope.spawn(|| {
            while !is_done.load(Ordering::Relaxed) {
                let found = gpu.session().device(DeviceIndex(0)).unwrap();
                assert_eq!((found.temperature(), &found), (Ok(Celsius(45)), &gpu));
            }
        });
        let answers: cuda_link::Result<()> = (0..2000).try_for_each(|_| gpu.set_persistent(false));
        is_done.store(true, Ordering::Relaxed);
        answers.unwrap();
    });
}

#[test]
fn events_and_samples_from_before_bring_back_no_ended_handle() {
    let gpu = StandIn::new(CURRENT, &["FRAGILE"]).gpu(0);
    let (mut events, earlier) = (gpu.session().event_set().unwrap(), gpu.gpm_sample().unwrap());
    events.register(&gpu, EventKinds::XID).unwrap();
    gpu.set_persistent(false).unwrap();
    let event = events.wait(Duration::from_secs(5)).unwrap().unwrap();
    assert_eq!(event.device.unwrap().index(), Ok(DeviceIndex(0)));
    let metrics = gpu.gpm_sample().unwrap().metrics_since(&earlier, &[GpmMetric::SM_PERCENT]);
    assert_eq!(reason(metrics), ErrorKind::InvalidArgument);
}

#[test]
fn a_removed_gpu_is_not_found_until_it_is_back() {
    let stand_in = StandIn::new(CURRENT, &[]);
    let (session, gone, next) = (stand_in.open(), stand_in.gpu(0), stand_in.gpu(1));
    let address = "1:a0:3.0";
    session.set_draining(address, true).unwrap();
    assert_eq!(stand_in.last_call(), "DeviceModifyDrainState 00000001:A0:03.0 0001:A0:03.0 1");
    assert_eq!(session.is_draining(address), Ok(true));
    for (removal, states) in
        [(Removal::FromDriver, "0 0"), (Removal::FromSystem, "1 0"), (Removal::WithLink, "1 1")]
    {
        session.remove_gpu(address, removal).unwrap();
        assert_eq!(stand_in.last_call(), format!("DeviceRemoveGpu_v2 {states}"));
        assert_eq!(
            [reason(gone.power()), reason(gone.set_persistent(true))],
            [ErrorKind::NotFound; 2]
        );
        assert_eq!(reason(next.topology_level(&gone)), ErrorKind::NotFound);
        assert!(gone.as_raw().is_null() && gone != next && gone == gone.clone());
        assert_eq!(next.index(), Ok(DeviceIndex(1)));
        session.discover_gpus(Some(address)).unwrap();
        assert_eq!(stand_in.last_call(), "DeviceDiscoverGpus a0");
        assert_eq!(gone.name().unwrap(), "Stand-in 0");
    }
}

#[test]
fn what_is_no_address_never_reaches_the_driver() {
    let stand_in = StandIn::new(CURRENT, &[]);
    let session = stand_in.open();
    for address in ["", "A0:03.0", "1:1A0:03.0", "1:A0:03.1", "1:A0:zz.0"] {
        assert_eq!(reason(session.discover_gpus(Some(address))), ErrorKind::InvalidArgument);
    }
    assert_eq!(stand_in.last_call(), "");
}

#[test]
fn only_known_start_flags_are_passed_on() {
    let stand_in = StandIn::new(CURRENT, &[]);
    let passed = stand_in.counter(c"stand_in_flags");
    let open = |flags| Session::open_with_flags(&stand_in.search(), flags);
    open(StartFlags::ALLOW_NO_GPUS | StartFlags::NO_ATTACH).unwrap();
    assert_eq!((reason(open(StartFlags::from_raw(4))), passed()), (ErrorKind::InvalidArgument, 3));
}

#[test]
fn an_event_set_follows_a_renewed_handle() {
    let gpu = StandIn::new(CURRENT, &["FRAGILE"]).gpu(0);
    let mut events = gpu.session().event_set().unwrap();
    events.register(&gpu, EventKinds::XID).unwrap();
    let mut source = || events.wait(Duration::from_secs(5)).unwrap().unwrap().device;
    assert_eq!(source().as_ref(), Some(&gpu));
    // The stand-in gives one event for each registration.
    gpu.set_persistent(false).unwrap();
    assert_eq!(source().as_ref(), Some(&gpu));
}
