//! The kernel module and the device nodes.

use std::fs::{self, Permissions};
use std::os::unix::fs::PermissionsExt;

use cuda_link::doctor::FindingId;

use crate::stage::*;

#[test]
fn a_container_that_has_lost_a_node() {
    for node in ["nvidiactl", "nvidia0", "nvidia-uvm"] {
        let stage = Stage::with_gpu();
        stage.whole_driver(SYSTEM, HOST, &["-DINIT=100"]);
        stage.write(".dockerenv", "");
        stage.remove("dev", node);
        let (report, path) = (stage.doctor().run(), stage.file("dev", node));
        let found = only(&report, FindingId::DeviceAbsent);
        assert_eq!(found.path(), Some(&*path));
        for code in [100, 999] {
            assert_says(
                stage.explain(code),
                &[text(&path), "does not exist", "start the container"],
            );
        }
        assert!(!path.exists(), "the fix is suggested, and not applied");
    }
}

#[test]
fn a_node_that_is_denied_is_not_called_absent() {
    let stage = Stage::healthy();
    let allow =
        |path: &str, mode| fs::set_permissions(stage.path(path), Permissions::from_mode(mode));
    stage.write("dev/nvidia1", "");
    let modes = [("", 0o755), ("dev/nvidiactl", 0o666), ("dev/nvidia-uvm", 0o666)];
    for (path, mode) in modes.into_iter().chain([("dev/nvidia0", 0), ("dev/nvidia1", 0o666)]) {
        allow(path, mode).unwrap();
    }
    let as_nobody = || tests::as_nobody(|| (stage.look(), stage.explain(100)));
    assert_eq!(problems(&as_nobody().0), [], "one GPU of two is enough");

    allow("dev/nvidia1", 0).unwrap();
    let (report, error) = as_nobody();
    assert_eq!(only(&report, FindingId::DeviceDenied).path(), Some(&*stage.path("dev/nvidia0")));
    assert_says(error, &["exists, but this user is denied", "usermod"]);
}

#[test]
fn a_node_that_the_driver_makes_on_demand_is_no_fault() {
    let stage = Stage::healthy();
    stage.remove("dev", "nvidia-uvm");
    let report = stage.doctor().run();
    assert!(!problems(&report).contains(&FindingId::DeviceAbsent), "{report}");
}

#[test]
fn error_999_is_put_down_to_a_suspend_only_after_one() {
    let stage = Stage::with_gpu();
    stage.whole_driver(SYSTEM, HOST, &["-DINIT=999"]);
    stage.write("sys/power/suspend_stats/success", "0\n");
    only(&stage.doctor().run(), FindingId::UnknownCause);

    stage.write("sys/power/suspend_stats/success", "2\n");
    assert_eq!(problems(&stage.look()), []);
    assert_says(only(&stage.doctor().run(), FindingId::Suspended), &["modprobe nvidia_uvm"]);
}

#[test]
fn a_library_without_a_module_is_a_fault_only_beside_a_gpu() {
    let stage = Stage::empty();
    stage.compat_driver(SYSTEM, HOST, &["-DINIT=100"]);
    stage.nvml(SYSTEM, HOST, &["-DINIT=9"]);
    // The real driver leaves this behind when root starts it on such a machine.
    stage.write("dev/nvidiactl", "");
    let report = stage.doctor().run();
    assert_eq!(problems(&report), [], "{report}");
    finding(&report, FindingId::NoGpu);

    stage.write("sys/bus/pci/devices/0000:3b:00.0/vendor", "0x10de\n");
    stage.write("sys/bus/pci/devices/0000:3b:00.0/class", "0x030200\n");
    assert_says(
        only(&stage.doctor().run(), FindingId::ModuleNotLoaded),
        &["0000:3b:00.0", "modprobe"],
    );
}

#[test]
fn a_variable_that_hides_every_gpu() {
    let mut stage = Stage::healthy();
    stage.set("CUDA_VISIBLE_DEVICES", "-1");
    assert_says(only(&stage.look(), FindingId::GpusHidden), &["CUDA_VISIBLE_DEVICES=\"-1\""]);
    stage.set("CUDA_VISIBLE_DEVICES", "7");
    assert_eq!(problems(&stage.look()), []);
    assert_says(stage.explain(100), &["CUDA_VISIBLE_DEVICES=\"7\"", "unset CUDA_VISIBLE_DEVICES"]);
}
