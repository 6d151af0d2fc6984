//! A metric is a value or a reason.

use cuda_link::ErrorKind::*;

use crate::readings::read;
use crate::stand_in::*;

#[test]
fn each_failure_has_its_kind_and_code_in_every_getter() {
    let kinds = [
        (3, NotSupported),
        (4, NoPermission),
        (10, TimedOut),
        (13, MissingFunction),
        (15, GpuLost),
        (16, GpuLost),
        (999, Driver),
        (4321, Driver),
    ];
    for (code, kind) in kinds {
        // A MIG device is found by UUID, which is a function of no one GPU, and so still works.
        let session = StandIn::failing("nvml", code, &["FAIL_ON=3"]).open();
        let gpu = session.device_by_uuid("MIG-f0e1d2c3-b4a5-9687-7869-5a4b3c2d1e03").unwrap();
        let mut answered = Vec::new();
        for (name, reading) in read(&gpu) {
            match reading {
                Err(error) => {
                    assert_eq!((error.kind(), error.code()), (kind, Some(code)), "{name}")
                }
                Ok(_) if name == "nvlinks" => {
                    assert_eq!(kind, NotSupported)
                }
                Ok(_) if name.starts_with("unit.") => {}
                Ok(_) => answered.push(name),
            }
        }
        let of_the_system = "confidential_capabilities confidential_settings cuda_version \
            device_count devices_near_cpu driver_branch driver_version excluded_devices \
            has_vgpu_capability interface_cards is_confidential_ready nvlink_bandwidth_mode \
            nvml_version process_name units vgpu_versions";
        assert_eq!(answered.join(" "), of_the_system);
    }
}

#[test]
fn all_ones_is_never_a_value() {
    for driver in [OLDEST, CURRENT] {
        let usual = read(&StandIn::new(driver, &[]).gpu(0));
        let mut refused = 0;
        for (name, reading) in read(&StandIn::new(driver, &["ALL_ONES"]).gpu(0)) {
            match reading {
                // These show an index, or are numbers for which all ones is fair.
                Ok(_)
                    if [
                        "inforom_checksum",
                        "devices_near_cpu",
                        "devices_within",
                        "unit.devices",
                    ]
                    .contains(&name) => {}
                Err(error) if error.kind() == NotSupported && error.code().is_none() => {
                    refused += 1
                }
                Err(error) => assert_eq!(Err(error), usual[name], "{name}"),
                value => assert_eq!(value, usual[name], "{name}"),
            }
        }
        assert!(refused >= 45, "{refused}");
    }
}

#[test]
fn what_a_gpu_lacks_is_not_zero() {
    let stand_in = StandIn::new(CURRENT, &[]);
    let (fanless, mig_parent) = (stand_in.gpu(1), stand_in.gpu(2));
    assert_eq!(reason(fanless.fan_speed()), NotSupported);
    assert!(fanless.fans().unwrap().is_empty());
    assert_eq!(reason(fanless.memory_temperature()), NotSupported);
    assert_eq!(reason(mig_parent.utilization()), NotSupported);
}

#[test]
fn a_missing_function_is_named_with_the_fix() {
    let error = StandIn::new(OLD, &[]).gpu(0).temperature_margin().unwrap_err();
    let text = "not in this driver (nvmlDeviceGetMarginTemperature)\n  fix: install a newer driver";
    assert_eq!(error.to_string(), text);
}

#[test]
fn a_failed_start_has_its_code_library_and_fix() {
    for (code, fix) in [(9, "load the driver"), (18, "reboot")] {
        let stand_in = StandIn::failing("nvmlInit", code, &[]);
        let error = stand_in.try_open().unwrap_err();
        assert_eq!((error.kind(), error.code()), (Driver, Some(code)));
        assert_eq!(error.library(), Some(&*stand_in.path()));
        assert!(error.fix().unwrap().contains(fix));
        assert!(!stand_in.is_loaded());
    }
}
