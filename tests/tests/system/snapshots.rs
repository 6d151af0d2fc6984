//! The usual metrics at once, and their stored form.

use cuda_link::ErrorKind;
use cuda_link::system::*;
use serde_json::json;

use crate::stand_in::*;

#[test]
fn a_lost_gpu_costs_only_its_own_entry() {
    // NVML may refuse the handle, or give it and still remember the name.
    for functions in ["nvmlDevice", "nvmlDeviceGetName", "nvmlDeviceGetMemory"] {
        let snapshot = StandIn::failing(functions, 15, &["FAIL_ON=1"]).open().snapshot().unwrap();
        let names = snapshot.devices.into_iter().map(|entry| {
            (entry.index.0, entry.metrics.and_then(|gpu| gpu.name).map_err(|error| error.kind()))
        });
        let expected = [
            (0, Ok("Stand-in 0".into())),
            (1, Err(ErrorKind::GpuLost)),
            (2, Ok("Stand-in 2".into())),
        ];
        assert_eq!(names.collect::<Vec<_>>(), expected);
    }
}

#[test]
fn a_name_that_is_not_utf_8_is_kept_as_far_as_it_goes() {
    assert_eq!(StandIn::new(CURRENT, &[]).gpu(1).name().unwrap(), "Stand-in \u{fffd}\u{fffd}");
}

#[test]
fn a_snapshot_is_stored_with_units_names_and_reasons() {
    let mut stored = json!(StandIn::new(CURRENT, &[]).open().snapshot().unwrap());
    let processes = stored["devices"][0]["processes"].take();
    let expected = json!({
        "index": 0,
        "name": "Stand-in 0",
        "uuid": "GPU-f0e1d2c3-b4a5-9687-7869-5a4b3c2d1e00",
        "pci_bus_id": "00000001:A0:03.0",
        "architecture": "hopper",
        "compute_capability": "sm_90",
        "memory": { "total": 80_u64 << 30, "used": 1000 << 20, "free": 80420_u64 << 20, "reserved": 500 << 20 },
        "utilization": { "gpu": 87, "memory": 33 },
        "temperature": 45,
        "fan_speed": 41,
        "power": 123_456,
        "enforced_power_limit": 600_000,
        "sm_clock": 1001,
        "memory_clock": 1002,
        "performance_state": "p2",
        "clock_event_reasons": ["software_power_cap", "software_thermal"],
        "processes": null,
        "mig_devices": [],
        "unavailable": {},
    });
    assert_eq!(stored["devices"][0], expected);
    assert_eq!(stored["cuda_version"], "13.2");
    assert_eq!([&processes[0]["pid"], &processes[0]["memory"]], [4000, 1 << 20]);
    assert_eq!(processes[1].get("memory"), Some(&json!(null)));
    assert_eq!(processes[1]["unavailable"]["memory"]["kind"], "not_supported");
    assert_eq!(stored["devices"][2].get("utilization"), Some(&json!(null)));
    assert_eq!(stored["devices"][2]["unavailable"]["utilization"]["code"], 3);
}

#[test]
fn an_old_driver_has_a_reason_for_each_null() {
    let stored = json!(StandIn::new(OLDEST, &[]).gpu(0).snapshot().unwrap());
    let reasons = stored["unavailable"].as_object().unwrap();
    assert!(reasons.keys().eq(["architecture", "memory.reserved"]));
    assert!(reasons.values().all(|reason| reason["kind"] == "missing_function"));
}

#[test]
fn a_snapshot_comes_back_from_json_as_it_was() {
    let lost = StandIn::failing("nvmlDevice", 15, &["FAIL_ON=1"]);
    for stand_in in [StandIn::new(OLDEST, &[]), StandIn::new(FUTURE, &[]), lost] {
        let snapshot = stand_in.open().snapshot().unwrap();
        let text = serde_json::to_string(&snapshot).unwrap();
        assert_eq!(serde_json::from_str::<Snapshot>(&text).unwrap(), snapshot);
    }
}

#[test]
fn a_user_who_may_not_read_a_mig_gpu_reads_its_instances() {
    let stand_in = StandIn::new(CURRENT, &["MIG_USER"]);
    let gpu = stand_in.gpu(2).snapshot().unwrap();
    assert_eq!([reason(gpu.memory), reason(gpu.processes)], [ErrorKind::NoPermission; 2]);
    let parts = gpu.mig_devices.unwrap();
    let rows = parts.iter().cloned().map(|part| {
        let pids = Vec::from_iter(part.processes.unwrap().iter().map(|process| process.pid));
        (part.gpu_instance.unwrap(), part.memory.unwrap().used, pids)
    });
    assert_eq!(
        Vec::from_iter(rows),
        [(13, Bytes(3 << 20), vec![4000]), (14, Bytes(4 << 20), vec![])]
    );
    let part = stand_in.open().device_by_uuid(parts[0].uuid.as_ref().unwrap()).unwrap();
    assert_eq!(part.snapshot().unwrap().mig_devices, Ok(Vec::new()));
}

#[test]
fn json_from_before_mig_devices_is_still_read() {
    let snapshot = StandIn::new(CURRENT, &[]).open().snapshot().unwrap();
    let mut stored = json!(snapshot);
    stored["devices"][2].as_object_mut().unwrap().remove("mig_devices").unwrap();
    let gpu =
        serde_json::from_value::<Snapshot>(stored).unwrap().devices.remove(2).metrics.unwrap();
    assert_eq!((gpu.temperature, reason(gpu.mig_devices)), (Ok(Celsius(45)), ErrorKind::NotFound));
}
