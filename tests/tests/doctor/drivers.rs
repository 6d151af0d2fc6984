//! Which driver library is in use, and whether it suits the kernel module.

use cuda_link::doctor::{FindingId, Severity};

use crate::stage::*;

#[test]
fn an_older_compat_driver_before_the_hosts() {
    let mut stage = Stage::healthy();
    // Its lack of companions is beside the point.
    let old = stage.driver(COMPAT, OLDER, &[]);
    stage.set_library_path(&["opt/mine", COMPAT]);
    let report = stage.look();
    let found = only(&report, FindingId::OldDriverFirst);
    assert_eq!(found.path(), Some(&*old));
    let entry = format!("remove {} from LD_LIBRARY_PATH", stage.path(COMPAT).display());
    assert_says(found, &[OLDER, HOST, "803", &entry]);
    for code in [803, 35] {
        assert_says(stage.explain(code), &[text(&old), &entry]);
    }

    apply(&mut stage, found.fix());
    let mended = stage.look();
    assert_eq!(
        (problems(&mended), mended.driver.as_ref().unwrap().version.as_deref()),
        (vec![], Some(HOST))
    );
    assert_eq!(
        mended.variables,
        [("LD_LIBRARY_PATH".into(), text(&stage.path("opt/mine")).into())]
    );
}

#[test]
fn where_the_module_does_not_show_only_the_drivers_refusal_proves_it_too_old() {
    let mut stage = Stage::healthy();
    stage.remove("proc/driver/nvidia", "version");
    let old = stage.compat_driver(COMPAT, OLDER, &["-DINIT=803"]);
    stage.set_library_path(&[COMPAT]);
    assert_eq!(problems(&stage.look()), []);
    assert_eq!(only(&stage.doctor().run(), FindingId::OldDriverFirst).path(), Some(&*old));
}

#[test]
fn an_entry_in_the_loaders_cache_is_traced_to_its_list() {
    let stage = Stage::healthy();
    stage.compat_driver(COMPAT, OLDER, &[]);
    let list = stage.write("etc/ld.so.conf.d/00-compat.conf", &format!("/{COMPAT}\n"));
    let abi = if cfg!(target_arch = "aarch64") { 0x0a03 } else { 0x0303 };
    let (name, path) = ("libcuda.so.1\0", format!("/{COMPAT}/libcuda.so.1\0"));
    let fields = [1, 0, 0, 0, 0, 0, 0, abi, 72, 72 + name.len() as u32, 0, 0, 0];
    let fields = fields.map(u32::to_le_bytes).concat();
    let cache = [b"glibc-ld.so.cache1.1", &fields[..], name.as_bytes(), path.as_bytes()].concat();
    std::fs::write(stage.path("etc/ld.so.cache"), cache).unwrap();
    let report = stage.look();
    let fix = finding(&report, FindingId::OldDriverFirst).fix();
    assert_says(fix, &[text(&stage.path(COMPAT)), text(&list), "sudo ldconfig"]);
}

#[test]
fn a_newer_compat_driver_is_a_fault_only_on_a_consumer_card() {
    let mut stage = Stage::healthy();
    let compat = stage.compat_driver(COMPAT, NEWER, &[]);
    stage.set_library_path(&[COMPAT]);
    let information = "proc/driver/nvidia/gpus/0000:01:00.0/information";
    stage.write(information, "Model: \t\t NVIDIA H100 80GB HBM3\nIRQ: 16\n");
    let report = stage.look();
    assert_eq!(problems(&report), []);
    assert_eq!(finding(&report, FindingId::CompatDriver).severity(), Severity::Info);

    stage.write(information, "Model: \t\t NVIDIA GeForce RTX 4090\nIRQ: 16\n");
    let report = stage.look();
    let found = only(&report, FindingId::CompatUnsupported);
    assert_eq!(found.path(), Some(&*compat));
    let entry = format!("remove {} from LD_LIBRARY_PATH", stage.path(COMPAT).display());
    assert_says(found, &["GeForce RTX 4090", "804", &entry]);
    assert_says(stage.explain(804), &[&entry]);
}

#[test]
fn a_compat_driver_that_refuses_the_gpu_is_named() {
    let mut stage = Stage::healthy();
    let compat = stage.compat_driver(COMPAT, NEWER, &["-DINIT=804"]);
    stage.set_library_path(&[COMPAT]);
    assert_eq!(only(&stage.doctor().run(), FindingId::CompatUnsupported).path(), Some(&*compat));
}

#[test]
fn an_upgrade_without_a_reboot() {
    let stage = Stage::with_gpu();
    stage.compat_driver(SYSTEM, NEWER, &["-DINIT=803"]);
    let nvml = stage.nvml(SYSTEM, NEWER, &["-DINIT=18"]);
    for report in [stage.look(), stage.doctor().run()] {
        assert_eq!(problems(&report), [FindingId::RebootNeeded, FindingId::NvmlMismatch]);
        let found = finding(&report, FindingId::NvmlMismatch);
        assert_eq!(found.path(), Some(&*nvml));
        assert_says(found.message(), &[HOST, NEWER, "version mismatch"]);
        assert!(found.fix().starts_with("reboot"), "{found}");
    }
}

#[test]
fn driver_files_baked_into_an_image() {
    let stage = Stage::with_gpu();
    stage.write(".dockerenv", "");
    stage.whole_driver(SYSTEM, OLDER, &[]);
    let report = stage.look();
    assert_eq!(problems(&report), [FindingId::DriverMismatch, FindingId::NvmlMismatch]);
    let found = finding(&report, FindingId::NvmlMismatch);
    assert_says(found.message(), &[HOST, OLDER]);
    assert_says(
        found.fix(),
        &["a reboot will not help", text(&stage.file(SYSTEM, "libnvidia-ml.so.1"))],
    );
}

#[test]
fn a_link_to_the_images_nvml_beside_the_hosts() {
    let mut stage = Stage::healthy();
    stage.nvml(SYSTEM, NEWER, &[]);
    let fix = only(&stage.look(), FindingId::NvmlMismatch).fix().to_owned();
    assert_says(&fix, &["a reboot will not help", "libnvidia-ml.so.580.82.09"]);
    apply(&mut stage, &fix);
    assert_eq!(problems(&stage.look()), []);
}

#[test]
fn a_stub_under_either_name() {
    for name in ["libcuda.so.1", "libcuda.so"] {
        let mut stage = Stage::healthy();
        let stub = stage.file("cuda/lib64/stubs", name);
        tests::build_library("named.c", &stub, &["-DNAME=cuInit"]);
        assert_eq!(problems(&stage.look()), []);
        stage.set_library_path(&["cuda/lib64/stubs"]);
        let report = stage.look();
        let found = only(&report, FindingId::DriverStub);
        assert_eq!(found.path(), Some(&*stub));
        assert_says(stage.explain(34), &[text(&stub), found.fix()]);
        apply(&mut stage, found.fix());
        assert_eq!(problems(&stage.look()), []);
    }
}

#[test]
fn a_stub_for_nvml() {
    let mut stage = Stage::healthy();
    let stub = stage.nvml("stubs", HOST, &[]);
    stage.set_library_path(&["stubs"]);
    assert_eq!(only(&stage.look(), FindingId::NvmlStub).path(), Some(&*stub));
}

#[test]
fn a_damaged_driver_first_on_the_path() {
    let mut stage = Stage::healthy();
    let empty = stage.write("first/libcuda.so.1", "");
    stage.set_library_path(&["first"]);
    assert_eq!(only(&stage.look(), FindingId::DriverUnusable).path(), Some(&*empty));
}

#[test]
fn a_driver_that_only_discovery_finds() {
    let mut stage = Stage::with_gpu();
    stage.whole_driver("usr/local/nvidia/lib64", HOST, &[]);
    let fix = finding(&stage.look(), FindingId::DriverNotOnPath).fix().to_owned();
    apply(&mut stage, &fix);
    assert_eq!(problems(&stage.look()), []);
}

#[test]
fn under_wsl_a_native_package_hides_the_driver() {
    let stage = Stage::empty();
    stage.driver("usr/lib/wsl/lib", "1.1", &[]);
    let native = stage.driver(SYSTEM, OLDER, &[]);
    assert_eq!(only(&stage.look(), FindingId::DriverNotOnPath).path(), Some(&*native));
}

#[test]
fn a_module_without_its_library() {
    let stage = Stage::with_gpu();
    assert_says(only(&stage.look(), FindingId::DriverMissing), &["error", HOST, "libcuda.so.1"]);
    assert_says(stage.explain(35), &["driver-missing", HOST]);
}

#[test]
fn a_wrong_choice_is_told_once() {
    let mut stage = Stage::healthy();
    stage.set("CUDA_DYN_ROOT", stage.path("nowhere"));
    let report = stage.look();
    assert_eq!(only(&report, FindingId::BadChoice).path(), Some(&*stage.path("nowhere")));
}
