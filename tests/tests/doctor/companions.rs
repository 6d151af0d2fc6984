//! Error 221, and the other libraries that the driver loads on demand.

use std::fs;

use cuda_link::doctor::{FindingId, Severity};

use crate::stage::*;

fn full_name(version: &str) -> String {
    format!("libnvidia-ptxjitcompiler.so.{version}")
}

/// Host driver 580.82.09, and a 590.44.01 compat driver without its Tile IR compiler. Copies of
/// the PTX compiler for both lie in the system's folder, and the one link leads to `linked`.
fn container(linked: &str) -> Stage {
    let mut stage = Stage::healthy();
    stage.write(".dockerenv", "");
    stage.compat_driver(COMPAT, NEWER, &[]);
    stage.companion(SYSTEM, "tileiras", HOST, &[]);
    stage.remove(COMPAT, JIT);
    fs::rename(stage.file(COMPAT, &full_name(NEWER)), stage.file(SYSTEM, &full_name(NEWER)))
        .unwrap();
    stage.link(SYSTEM, JIT, full_name(linked));
    stage.set_library_path(&[COMPAT]);
    stage
}

#[test]
fn a_healthy_host_has_only_information() {
    let report = Stage::healthy().look();
    assert_eq!(problems(&report), [], "{report}");
    let absent = finding(&report, FindingId::CompanionAbsent);
    assert_says(absent, &["info", "libnvidia-nvvm70.so.4", "LTO-IR"]);
    assert_eq!(report.kernel_module.as_deref(), Some(HOST));
    // This driver does not name a Tile IR compiler, so none is missed.
    assert_eq!(report.companions.len(), 4);
    assert_says(&report, &["this driver has none", "0 errors, 0 warnings"]);
}

#[test]
fn the_container_whose_link_leads_to_the_hosts_compiler() {
    let mut stage = container(HOST);
    let report = stage.look();
    assert_eq!(report.driver.as_ref().unwrap().version.as_deref(), Some(NEWER));
    assert_eq!(report.other_drivers[0].version.as_deref(), Some(HOST));
    let (link, right) = (stage.file(SYSTEM, JIT), stage.file(SYSTEM, &full_name(NEWER)));
    let wrong = only(&report, FindingId::CompanionWrongVersion);
    assert_eq!((wrong.path(), wrong.severity()), (Some(&*link), Severity::Error));
    assert_says(wrong, &[HOST, NEWER, text(&right), "221"]);
    assert_says(stage.explain(221), &[text(&link), text(&right), wrong.fix()]);

    apply(&mut stage, wrong.fix());
    let mended = stage.look();
    assert_eq!((problems(&mended), &mended.driver), (vec![], &report.driver), "{mended}");
}

#[test]
fn the_container_whose_link_leads_to_the_compat_drivers_compiler() {
    let stage = container(NEWER);
    let report = stage.look();
    assert_eq!(problems(&report), [], "{report}");
    assert_eq!(report.tile_ir_compiler.as_deref(), None);
    let missing = stage.file(COMPAT, "libnvidia-tileiras.so.590.44.01");
    let tile = report.findings().iter().find(|finding| finding.path() == Some(&missing)).unwrap();
    assert_eq!((tile.id(), tile.severity()), (FindingId::CompanionAbsent, Severity::Info));
    assert_says(tile, &["Tile IR", "libnvidia-tileiras.so.580.82.09 is for another driver"]);
    assert_says(
        stage.explain(221),
        &["for PTX the cause is unknown", "libnvidia-tileiras.so.590.44.01 is absent"],
    );

    stage.companion(COMPAT, "tileiras", NEWER, &[]);
    assert_eq!(stage.look().tile_ir_compiler.as_deref(), Some(&*missing));
}

#[test]
fn the_same_link_is_wrong_once_the_hosts_driver_is_in_use() {
    let mut stage = container(NEWER);
    stage.set("LD_LIBRARY_PATH", "");
    let report = stage.look();
    let wrong = only(&report, FindingId::CompanionWrongVersion);
    assert_says(wrong, &["is for driver 590.44.01, but the driver in use is 580.82.09"]);
    apply(&mut stage, wrong.fix());
    assert_eq!(problems(&stage.look()), []);
}

/// Damages a healthy host, and checks the finding, the error, and that the fix works.
#[track_caller]
fn assert_mendable(id: FindingId, folder: &str, damage: impl FnOnce(&Stage)) {
    let mut stage = Stage::healthy();
    stage.set_library_path(&["it's first"]);
    damage(&stage);
    let report = stage.look();
    let found = only(&report, id);
    assert_eq!(
        (found.path(), found.severity()),
        (Some(&*stage.file(folder, JIT)), Severity::Error)
    );
    assert_says(stage.explain(221), &[found.message(), found.fix(), id.as_str()]);
    apply(&mut stage, found.fix());
    assert_eq!(problems(&stage.look()), [], "after {found}");
}

#[test]
fn an_absent_link() {
    assert_mendable(FindingId::CompanionAbsent, SYSTEM, |stage| stage.remove(SYSTEM, JIT));
}

#[test]
fn a_dangling_link() {
    assert_mendable(FindingId::CompanionDangling, SYSTEM, |stage| {
        stage.link(SYSTEM, JIT, full_name("570.1.2"));
    });
}

#[test]
fn another_version_first_on_the_path() {
    assert_mendable(FindingId::CompanionWrongVersion, "it's first", |stage| {
        stage.companion("it's first", "ptxjitcompiler", OLDER, &[]);
    });
}

#[test]
fn no_library_or_some_other_first_on_the_path() {
    assert_mendable(FindingId::CompanionUnusable, "it's first", |stage| {
        stage.write(&format!("it's first/{JIT}"), "text");
    });
    assert_mendable(FindingId::CompanionUnusable, "it's first", |stage| {
        tests::build_library("named.c", &stage.file("it's first", JIT), &["-DNAME=other"]);
    });
}

fn for_another_processor(stage: &Stage, folder: &str) {
    let mut bytes = fs::read(stage.file(SYSTEM, &full_name(HOST))).unwrap();
    bytes[18] = if bytes[18] == 62 { 183 } else { 62 };
    stage.link(folder, JIT, "foreign");
    fs::write(stage.file(folder, "foreign"), bytes).unwrap();
}

#[test]
fn another_processors_file() {
    assert_mendable(FindingId::CompanionWrongProcessor, SYSTEM, |stage| {
        for_another_processor(stage, SYSTEM)
    });
}

#[test]
fn what_the_loader_passes_over_is_no_fault() {
    let mut stage = Stage::healthy();
    stage.link("dangling", JIT, "nothing");
    for_another_processor(&stage, "foreign");
    stage.set_library_path(&["dangling", "foreign"]);
    assert_eq!(problems(&stage.look()), []);
}

#[test]
fn a_missing_dependency_is_named() {
    let stage = Stage::healthy();
    let needed = stage.file("elsewhere", "libneeded.so.7");
    tests::build_library("named.c", &needed, &["-DNAME=needed", "-Wl,-soname,libneeded.so.7"]);
    let jit =
        stage.companion(SYSTEM, "ptxjitcompiler", HOST, &["-Wl,--no-as-needed", text(&needed)]);
    let report = stage.look();
    let found = only(&report, FindingId::CompanionLacksDependency);
    assert_eq!((found.path(), found.fix()), (Some(&*jit), "install libneeded.so.7"));

    stage.link(SYSTEM, "libneeded.so.7", needed);
    assert_eq!(problems(&stage.look()), []);
}

#[test]
fn each_companion_is_held_to_the_drivers_version() {
    let stage = Stage::healthy();
    let wrong = ["nvvm", "nvvm70"].map(|name| stage.companion(SYSTEM, name, OLDER, &[]));
    stage.remove(SYSTEM, "libnvidia-gpucomp.so.580.82.09");
    let report = stage.look();
    let warnings =
        report.findings().iter().filter(|finding| finding.severity() == Severity::Warning);
    let named =
        Vec::from_iter(warnings.map(|finding| (finding.id(), finding.path().unwrap().to_owned())));
    let [nvvm, nvvm70] = wrong.map(|path| (FindingId::CompanionWrongVersion, path));
    let gpucomp =
        (FindingId::CompanionAbsent, stage.file(SYSTEM, "libnvidia-gpucomp.so.580.82.09"));
    assert_eq!(named, [nvvm, nvvm70, gpucomp]);
}

#[test]
fn a_renamed_driver_tells_its_version_from_within() {
    let stage = Stage::healthy();
    fs::rename(stage.file(SYSTEM, "libcuda.so.580.82.09"), stage.file(SYSTEM, "libcuda.so.1"))
        .unwrap();
    stage.companion(SYSTEM, "ptxjitcompiler", OLDER, &[]);
    assert_says(only(&stage.look(), FindingId::CompanionWrongVersion), &["in use is 580.82.09"]);
}

#[test]
fn with_every_file_right_the_cause_is_unknown() {
    let stage = Stage::with_gpu();
    stage.whole_driver(SYSTEM, HOST, &["-DLOAD=221"]);
    assert_says(stage.explain(221), &["the cause is unknown", "libnvidia-nvvm70.so.4 is absent"]);
    stage.companion(SYSTEM, "nvvm70", HOST, &[]);
    let error = stage.explain(221);
    assert!(error.message().ends_with("the cause is unknown"), "{error}");
    let report = stage.doctor().run();
    assert!(problems(&report).iter().all(|id| *id == FindingId::UnknownCause), "{report}");
    assert_says(finding(&report, FindingId::UnknownCause), &["the cause is unknown", "error 221"]);
}
