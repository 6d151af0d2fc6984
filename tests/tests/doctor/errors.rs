//! Errors that carry their cause.

use cuda_link::link::{Backend, Linker};
use cuda_link::{Arch, ErrorKind, Toolchain, driver};
use tests::answer_ptx;

use crate::stage::*;

const CODES: [i32; 11] = [34, 35, 100, 209, 218, 221, 222, 223, 803, 804, 999];

#[test]
fn each_code_that_is_explained_has_a_fix() {
    let stage = Stage::healthy();
    for code in [i32::MIN, i32::MAX].into_iter().chain(-1..1100) {
        let error = driver::explain_with(code, &stage.search());
        assert!(error.is_some() || !CODES.contains(&code), "{code}");
        assert!(error.is_none() || (1..1000).contains(&code) && code != 600, "{code}");
        if let Some(error) = error {
            assert_eq!((error.kind(), error.code()), (ErrorKind::Driver, Some(code)));
            assert!(error.fix().is_some_and(|fix| !fix.is_empty()), "{error}");
        }
    }
}

#[test]
fn a_healthy_machine_is_never_blamed() {
    let stage = Stage::healthy();
    for code in [34, 35, 100, 221, 223, 803, 804, 999] {
        assert_says(stage.explain(code), &["the cause is unknown"]);
    }
}

#[test]
fn a_failed_link_carries_the_same_explanation() {
    if !has_no_real_driver() {
        return;
    }
    let cases: [(&str, &[&str]); 3] = [
        ("-DLOAD=209", &["error 209", "the GPU is sm_90", "compile it for sm_90"]),
        ("-DLOAD=218", &["error 218", "the PTX has an error"]),
        ("-DLOAD=222", &["error 222", "driver 580.82.09 reads PTX from CUDA 13.0", "cubin"]),
    ];
    for (flag, parts) in cases {
        let stage = Stage::empty();
        stage.whole_driver(SYSTEM, HOST, &[flag]);
        let linker = Linker::new(Arch::SM_90).toolchain(&Toolchain::new(&stage.search()));
        let linker = linker.worker(&tests::worker()).backend(Backend::Driver).inputs(answer_ptx());
        assert_says(linker.link().unwrap_err(), parts);
    }
}

#[test]
fn the_link_command_names_the_path_entry_behind_803() {
    if !has_no_real_driver() {
        return;
    }
    let stage = Stage::empty();
    stage.whole_driver("host", HOST, &[]);
    stage.compat_driver(COMPAT, OLDER, &["-DINIT=803"]);
    let mut command = tests::command();
    command.env("LD_LIBRARY_PATH", stage.library_path(&[COMPAT, "host"]));
    command
        .args(["link", "--no-cache", "--arch=sm_90", "--backend=driver", "-o"])
        .arg(stage.path("out"));
    let output = command.args(["kernel.ptx", "twice.ptx"].map(tests::input)).output().unwrap();
    assert_eq!(output.status.code(), Some(1));
    let entry = format!("fix: remove {} from LD_LIBRARY_PATH", stage.path(COMPAT).display());
    assert_says(String::from_utf8(output.stderr).unwrap(), &["error 803", OLDER, HOST, &entry]);
}
