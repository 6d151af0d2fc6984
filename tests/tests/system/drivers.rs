//! Every getter on every driver.
//!
//! `pynvml.json` is what `peers/nvml_readings.py` prints for the current stand-in.

use std::time::{Duration, UNIX_EPOCH};

use cuda_link::ErrorKind;
use cuda_link::system::*;
use serde_json::{Map, Value as Json, json};

use crate::readings::{outcome, read};
use crate::stand_in::*;

/// Checks every reading against pynvml's, with `changes`. Gives those that this driver lacks.
fn check(driver: u32, changes: Json) -> Vec<&'static str> {
    let mut expected: Map<_, _> = serde_json::from_str(include_str!("pynvml.json")).unwrap();
    expected["driver_version"]["value"] = json!(format!("{driver}.95.05"));
    expected["nvml_version"]["value"] = json!(format!("13.{driver}.95.05"));
    for (name, value) in changes.as_object().unwrap() {
        expected[name] = json!({ "value": value });
    }
    if driver < CURRENT {
        expected["thermal_slowdown_time"] = json!({ "code": 3 });
    }
    let readings = read(&StandIn::new(driver, &[]).gpu(0));
    assert_eq!(readings.len(), expected.len());
    let mut missing = Vec::new();
    for (name, reading) in readings {
        match &reading {
            Err(error) if error.kind() == ErrorKind::MissingFunction => missing.push(name),
            _ => assert_eq!(outcome(&reading), expected[name], "{name}"),
        }
    }
    missing
}

const CLUSTER: [u8; 16] = [1, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 2];

/// What differs where only the old records exist.
fn old_answers() -> Json {
    json!({
        "memory": [1500_u64 << 20, 80420_u64 << 20],
        "memory_size": [81920_u64 << 20, null],
        "pci_class": [null, null],
        "confidential_settings": [1, 2, 0, null],
        "fabric": [3, null, CLUSTER, 77, null, 0xAA],
        "mig_profile": [19, null, 7, 1, 16, 2, 3, 4, 5, 6, 1, 9856_u64 << 20],
        "vgpu.license": [1, null, { "at": { "date": [2031, 2, 3], "time": [4, 5, 6] } }],
    })
}

const SINCE_470: &str = "addressing_mode bus_kind clock_range core_count domain_loads driver_branch \
    fan.cooler fan.policy fan.rpm fan.speed_range fan.target_speed gsp_firmware_version \
    inforom_flush is_c2c_enabled is_gpm_supported jpeg_utilization memory_bus_bits module_id \
    numa_node optical_flow_utilization power_source repair_status supported_pcie_generation \
    supported_performance_states temperature_margin thermal_sensors";

const SINCE_418: &str = "architecture compute_instance gpu_instance graphics_clock_offset \
    is_mig_device max_mig_device_count memory_affinity memory_clock_offset mig_attributes mig_mode \
    mig_parent mps_processes nvlink.remote remapped_rows";

#[test]
fn a_current_driver_gives_what_pynvml_reads() {
    assert_eq!(check(CURRENT, json!({})), [""; 0]);
}

#[test]
fn an_old_driver_lacks_only_what_has_no_older_form() {
    assert_eq!(check(OLD, old_answers()).join(" "), SINCE_470);
}

#[test]
fn the_first_form_of_each_function_is_enough() {
    let mut changes = old_answers();
    changes["cuda_version"] = json!(10010);
    changes["retired_pages"] = json!([[4097, null]]);
    changes["fabric"][5] = json!(null);
    changes["fans"] = json!(1);
    changes["fan.speed"] = json!(41);
    let mut expected: Vec<_> = SINCE_470.split(' ').chain(SINCE_418.split(' ')).collect();
    expected.sort();
    assert_eq!(check(OLDEST, changes), expected);
}

#[test]
fn a_future_driver_keeps_its_new_values() {
    let changes = json!({
        "brand": 77,
        "architecture": 42,
        "compute_capability": [15, 0],
        "clock_event_reasons": 36 | 1_u64 << 50,
        "supported_events": 8 | 1_u64 << 40,
        "samples": { "kind": 60, "bits": 1 },
        "thermal_sensors": [[1, 1, 45, -40, 127], [0, 0, 0, 0, 0], [0, 0, 0, 0, 0]],
        "nvlinks": (0..40).filter(|&link| link != 1).collect::<Vec<_>>(),
        "nvlink.version": 50,
        "nvlink.errors": 411,
        "nvlink.traffic": [138_039 * 1024, 139_039 * 1024],
    });
    assert_eq!(check(FUTURE, changes), [""; 0]);
}

#[test]
fn unknown_values_are_shown_and_stored_as_numbers() {
    let gpu = StandIn::new(FUTURE, &[]).gpu(0);
    let (brand, reasons) = (gpu.brand().unwrap(), gpu.clock_event_reasons().unwrap());
    assert_eq!(format!("{brand} {:?}", Brand::GEFORCE_RTX), "77 Brand(geforce_rtx)");
    assert_eq!(reasons.to_string(), "software_power_cap | software_thermal | 1125899906842624");
    assert!(reasons.contains(ClockEventReasons::SOFTWARE_THERMAL));
    assert!(!reasons.contains(ClockEventReasons::SOFTWARE_THERMAL | ClockEventReasons::IDLE));
    let stored = json!((brand, Brand::TESLA, reasons));
    assert_eq!(
        stored,
        json!([77, "tesla", ["software_power_cap", "software_thermal", 1_u64 << 50]])
    );
    assert_eq!((brand, Brand::TESLA, reasons), serde_json::from_value(stored).unwrap());
    assert!(serde_json::from_value::<Brand>(json!("nonsense")).is_err());
}

#[test]
fn idle_memory_leaves_out_what_the_driver_reserves() {
    let memory = StandIn::new(CURRENT, &[]).gpu(0).memory().unwrap();
    assert_eq!((memory.used, memory.reserved), (Bytes(1000 << 20), Some(Bytes(500 << 20))));
}

#[test]
fn a_symbol_that_refuses_our_record_counts_as_missing() {
    for code in [13, 25] {
        let memory = StandIn::failing("nvmlDeviceGetMemoryInfo_v2", code, &[]).gpu(0).memory();
        assert_eq!(
            memory.map(|memory| (memory.used, memory.reserved)),
            Ok((Bytes(1500 << 20), None))
        );
    }
}

#[test]
fn an_old_driver_has_no_offset_for_other_states() {
    let offset = StandIn::new(OLD, &[]).gpu(0).clock_offset(Clock::MEMORY, PerformanceState::P2);
    assert_eq!(reason(offset), ErrorKind::MissingFunction);
}

#[test]
fn samples_are_those_after_the_time_given() {
    let gpu = StandIn::new(CURRENT, &[]).gpu(0);
    let since = |time| gpu.samples(SampleKind::DECODER_PERCENT, time).unwrap();
    let all = since(UNIX_EPOCH);
    assert_eq!(all[0].time, UNIX_EPOCH + Duration::from_secs(1_700_000_000));
    assert_eq!([all[0].value, all[1].value], [Value::Unsigned(40), Value::Unsigned(41)]);
    assert_eq!(since(all[0].time), all[1..]);
    assert_eq!(since(all[1].time), []);
    assert_eq!(gpu.process_utilization(all[0].time).unwrap(), []);
}
