//! Codes whose cause lies in the host's set-up, and not in the driver's files.

use cuda_link::doctor::{Ability, FindingId, Outcome, Severity};

use crate::stage::*;

fn failing(driver: &[&str], nvml: &[&str]) -> Stage {
    let stage = Stage::with_gpu();
    stage.compat_driver(SYSTEM, HOST, driver);
    stage.nvml(SYSTEM, HOST, nvml);
    stage
}

fn on_bus(stage: &Stage, address: &str, class: &str, holder: Option<&str>) {
    let device = format!("sys/bus/pci/devices/0000:{address}:00.0");
    stage.write(&format!("{device}/vendor"), "0x10de\n");
    stage.write(&format!("{device}/class"), class);
    if let Some(holder) = holder {
        stage.link(&device, "driver", format!("../../../bus/pci/drivers/{holder}"));
    }
}

#[test]
fn fabric_manager() {
    let stage = failing(&["-DINIT=802"], &[]);
    assert_says(stage.explain(802), &["fabric-not-ready", "no NVSwitch", "conf-compute"]);
    on_bus(&stage, "c1", "0x068000\n", None);
    let report = stage.doctor().run();
    let found = only(&report, FindingId::FabricNotReady);
    assert_says(found, &["802", "1 NVSwitch", "nvidia-fabricmanager", HOST]);
    assert!(!found.fix().contains("conf-compute"));
}

#[test]
fn compute_modes() {
    for (mode, words) in [
        ("-DMODE=2", ["prohibited", "-c DEFAULT"]),
        ("-DMODE=3", ["exclusive", "end process 4321"]),
    ] {
        let stage = failing(&["-DON_CONTEXT=return 46"], &[mode]);
        assert_says(only(&stage.doctor().run(), FindingId::ComputeMode), &words);
        assert_says(stage.explain(46), &["compute mode", "nvidia-smi -c DEFAULT"]);
    }
}

#[test]
fn the_doctor_does_not_shut_itself_out_of_an_exclusive_gpu() {
    let Some(release) = tests::release("13.0") else { return };
    let mut stage = Stage::with_gpu();
    let lock = format!("-DEXCLUSIVE=\"{}\"", text(&stage.write("lock", "")));
    stage.whole_driver(SYSTEM, HOST, &[&lock]);
    stage.set("CUDA_DYN_ROOT", &release.root);
    let report = stage.doctor().run();
    assert_eq!(problems(&report), [], "{report}");
    for ability in [Ability::DriverPtxJit, Ability::RunCubin] {
        assert_eq!(check(&report, ability).outcome, Outcome::Works);
    }
}

#[test]
fn mig_with_no_instance() {
    let report = failing(&["-DINIT=100"], &["-DMIG=1"]).doctor().run();
    assert_says(only(&report, FindingId::MigWithoutInstance), &["100", "-cgi", "-mig 0"]);
    only(&failing(&["-DINIT=100"], &["-DMIG=0"]).doctor().run(), FindingId::UnknownCause);
}

#[test]
fn another_kernel_driver_holds_every_gpu() {
    for (holder, fix) in [("nouveau", "blacklist nouveau"), ("vfio-pci", "virtual machine")] {
        let stage = Stage::empty();
        on_bus(&stage, "01", "0x030000\n", Some(holder));
        assert_says(
            only(&stage.look(), FindingId::OtherKernelDriver),
            &["install NVIDIA's driver", fix],
        );
        stage.compat_driver(SYSTEM, HOST, &["-DINIT=100"]);
        stage.nvml(SYSTEM, HOST, &["-DINIT=9"]);
        let report = stage.doctor().run();
        let found = only(&report, FindingId::OtherKernelDriver);
        assert_eq!(found.severity(), Severity::Error);
        assert_says(found, &[holder, "0000:01:00.0", fix]);
        assert_says(stage.explain(100), &[holder]);
        on_bus(&stage, "02", "0x030200\n", None);
        only(&stage.look(), FindingId::ModuleNotLoaded);
    }
}

#[test]
fn an_empty_file_beside_the_right_one() {
    for stem in ["libcuda", "libnvidia-ml"] {
        for is_link in [true, false] {
            let mut stage = Stage::healthy();
            let name = format!("{stem}.so.1");
            stage.remove(SYSTEM, &name);
            let empty = if is_link { format!("{stem}.so.{NEWER}") } else { name.clone() };
            let empty = stage.write(&format!("{SYSTEM}/{empty}"), "");
            if is_link {
                stage.link(SYSTEM, &name, &empty);
            }
            let report = stage.look();
            let found = only(&report, FindingId::EmptyDriverFile);
            assert_eq!(found.path(), Some(&*empty));
            apply(&mut stage, found.fix());
            assert_eq!(problems(&stage.look()), []);
            let report = stage.doctor().run();
            for ability in [Ability::StartDriver, Ability::Nvml] {
                assert_eq!(check(&report, ability).outcome, Outcome::Works, "{report}");
            }
        }
    }
}

/// The codes that the driver's manual gives for these calls, and those that reports add.
#[test]
fn no_code_of_a_start_a_context_or_a_load_is_unknown() {
    let stage = Stage::healthy();
    let codes = [
        1, 2, 3, 4, 36, 46, 101, 102, 200, 201, 214, 301, 302, 303, 304, 500, 700, 800, 801, 805,
        808,
    ];
    for code in codes {
        let error = stage.explain(code);
        assert!(error.fix().is_some() && !error.to_string().contains("unknown"), "{error}");
    }
    for flag in ["-DINIT=304", "-DON_CONTEXT=return 2", "-DLOAD=303"] {
        let report = failing(&[flag], &[]).doctor().run();
        let code = flag.rsplit(['=', ' ']).next().unwrap();
        assert_says(
            only(&report, FindingId::DriverRefused),
            &[&format!("error {code} "), "usually"],
        );
    }
}
