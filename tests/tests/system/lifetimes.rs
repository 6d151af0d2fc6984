//! When NVML is started, shut down and unloaded.

use cuda_dyn::{Search, catalog};
use cuda_link::ErrorKind;
use cuda_link::system::*;

use crate::stand_in::*;

#[test]
fn a_device_outlives_its_session_and_moves_between_threads() {
    fn is_shareable<T: Send + Sync + 'static>() {}
    is_shareable::<(Session, Device, Fan, NvLink, EventSet, SystemEventSet, GpmSample, Snapshot)>();

    let stand_in = StandIn::new(CURRENT, &[]);
    let starts = stand_in.counter(c"stand_in_starts");
    let gpu = stand_in.gpu(0);
    let threads = [gpu.clone(), gpu].map(|gpu| std::thread::spawn(move || gpu.fans().unwrap()));
    let fans = threads.map(|thread| thread.join().unwrap());
    assert_eq!((starts(), fans[0][1].speed()), (1, Ok(Percent(42))));
    drop(fans);
    assert_eq!(starts(), 0);
}

#[test]
fn other_users_of_nvml_are_not_disturbed() {
    let stand_in = StandIn::new(CURRENT, &[]);
    let other = stand_in.gpu(0);
    assert_eq!(stand_in.gpu(0), other);
    assert_eq!(other.temperature(), Ok(Celsius(45)));
    assert_eq!(stand_in.counter(c"stand_in_starts")(), 1);
}

#[test]
fn a_new_session_gets_the_driver_that_was_installed_meanwhile() {
    let installed = StandIn::new(OLD, &[]);
    assert_eq!(installed.open().driver_version().unwrap(), "470.95.05");
    assert!(!installed.is_loaded());
    std::fs::rename(StandIn::new(CURRENT, &[]).path(), installed.path()).unwrap();
    assert_eq!(installed.open().driver_version().unwrap(), "580.95.05");
}

#[test]
fn a_library_that_fails_to_shut_down_is_not_unloaded() {
    let stand_in = StandIn::failing("nvmlShutdown", 999, &[]);
    drop(stand_in.open());
    assert!(stand_in.is_loaded());
}

#[test]
fn finding_and_loading_do_not_start_nvml() {
    let stand_in = StandIn::new(CURRENT, &[]);
    // SAFETY: the stand-in keeps NVML's contract.
    let search = unsafe { Search::new().file(&catalog::NVML, stand_in.path()) };
    let _library = search.find(&catalog::NVML).unwrap().load().unwrap();
    assert_eq!(stand_in.counter(c"stand_in_starts")(), 0);
}

#[test]
fn sets_and_samples_are_freed_before_the_shutdown() {
    let stand_in = StandIn::new(CURRENT, &[]);
    let (objects, starts) =
        (stand_in.counter(c"stand_in_objects"), stand_in.counter(c"stand_in_starts"));
    let all = (
        stand_in.open().event_set().unwrap(),
        stand_in.open().system_event_set().unwrap(),
        stand_in.gpu(0).gpm_sample().unwrap(),
    );
    assert_eq!((objects(), starts()), (3, 3));
    drop(all);
    assert_eq!((objects(), starts()), (0, 0));

    let stand_in = StandIn::failing("nvmlGpmSampleGet", 3, &[]);
    let objects = stand_in.counter(c"stand_in_objects");
    assert_eq!((reason(stand_in.gpu(0).gpm_sample()), objects()), (ErrorKind::NotSupported, 0));
}

#[test]
fn a_handle_never_reaches_another_copy_of_nvml() {
    let stand_in = StandIn::new(CURRENT, &[]);
    let (gpu, foreign) = (stand_in.gpu(0), StandIn::new(CURRENT, &[]).gpu(0));
    assert_eq!(gpu.topology_level(&stand_in.gpu(1)), Ok(TopologyLevel::HOST_BRIDGE));
    assert_ne!(gpu, foreign);
    for refused in [
        gpu.topology_level(&foreign).map(drop),
        gpu.is_on_board_with(&foreign).map(drop),
        gpu.p2p_status(&foreign, P2pCapability::READ).map(drop),
        gpu.session().event_set().unwrap().register(&foreign, EventKinds::XID),
        gpu.gpm_sample().unwrap().metrics_since(&foreign.gpm_sample().unwrap(), &[]).map(drop),
    ] {
        assert_eq!(reason(refused), ErrorKind::InvalidArgument);
    }
}
