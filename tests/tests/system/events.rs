//! Waiting for events.

use std::time::Duration;

use cuda_link::ErrorKind;
use cuda_link::system::*;

use crate::stand_in::*;

#[test]
fn an_xid_arrives_although_the_wait_is_interrupted() {
    for (driver, instance) in [(OLDEST, None), (CURRENT, Some(5))] {
        let gpu = StandIn::new(driver, &[]).gpu(1);
        let mut events = gpu.session().event_set().unwrap();
        events.register(&gpu, EventKinds::XID).unwrap();
        let event = events.wait(Duration::MAX).unwrap().unwrap();
        assert_eq!(
            (event.xid(), event.gpu_instance, event.compute_instance),
            (Some(79), instance, None)
        );
        assert_eq!(event.device, Some(gpu));
        assert_eq!(events.wait(Duration::from_millis(5)), Ok(None));
        assert_eq!(events.wait(Duration::ZERO), Ok(None));
    }
}

#[test]
fn an_unknown_event_is_kept_and_is_no_xid() {
    let gpu = StandIn::new(FUTURE, &[]).gpu(0);
    let new_kind = gpu.supported_events().unwrap().iter().last().unwrap();
    let mut events = gpu.session().event_set().unwrap();
    events.register(&gpu, new_kind).unwrap();
    let event = events.wait(Duration::MAX).unwrap().unwrap();
    assert_eq!((event.kind.raw(), event.data, event.xid()), (1 << 40, 79, None));
}

#[test]
fn a_lost_gpu_ends_the_wait() {
    let mut events = StandIn::failing("nvmlEventSetWait", 15, &[]).open().event_set().unwrap();
    assert_eq!(reason(events.wait(Duration::MAX)), ErrorKind::GpuLost);
}

#[test]
fn a_system_event_names_its_gpu() {
    let session = StandIn::new(CURRENT, &[]).open();
    let mut events = session.system_event_set().unwrap();
    events.register(SystemEventKinds::BIND).unwrap();
    let event = events.wait(Duration::MAX).unwrap().unwrap();
    assert_eq!(event.kind, SystemEventKinds::BIND);
    assert_eq!(session.device_by_pci_bus_id(&event.pci_bus_id), session.device(DeviceIndex(1)));
    assert_eq!(events.wait(Duration::from_millis(5)), Ok(None));
    assert_eq!(
        reason(StandIn::new(OLD, &[]).open().system_event_set()),
        ErrorKind::MissingFunction
    );
}
