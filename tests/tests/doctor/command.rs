//! `cuda-link doctor`.

use std::ffi::OsStr;
use std::os::unix::ffi::OsStrExt;
use std::process::Command;

use serde_json::{Value, json};
use tests::{command, release};

use crate::stage::*;

fn doctor(command: &mut Command) -> (Option<i32>, Value) {
    let output = command.args(["doctor", "--json", "--timeout=inf"]).output().unwrap();
    (output.status.code(), serde_json::from_slice(&output.stdout).unwrap())
}

fn with<'a>(list: &'a Value, key: &str, value: &str) -> &'a Value {
    list.as_array()
        .unwrap()
        .iter()
        .find(|item| item[key] == value)
        .unwrap_or_else(|| panic!("{list:#}"))
}

#[test]
fn a_broken_compiler_fails_its_own_check_alone_and_the_command() {
    let (true, Some(release)) = (has_no_real_driver(), release("13.0")) else { return };
    let stage = Stage::empty();
    stage.whole_driver("driver", HOST, &["-DBRANCH=580"]);
    let wrong = stage.companion("first", "ptxjitcompiler", NEWER, &[]);
    let on_path = |folders| {
        let mut command = command();
        command
            .env("LD_LIBRARY_PATH", stage.library_path(folders))
            .env("CUDA_DYN_ROOT", &release.root);
        command.env("CUDA_LINK_CACHE_DIR", stage.path("cache"));
        command
    };
    let failing = |report: &Value| {
        let checks =
            report["checks"].as_array().unwrap().iter().filter(|check| check["outcome"] != "works");
        Value::from_iter(checks.map(|check| json!([check["ability"], check["code"]])))
    };
    let (status, report) = doctor(&mut on_path(&["driver"]));
    assert_eq!((status, failing(&report)), (Some(0), json!([])), "{report:#}");

    let (status, report) = doctor(&mut on_path(&["first", "driver"]));
    assert_eq!((status, failing(&report)), (Some(1), json!([["driver_ptx_jit", 221]])));
    let found = &report["findings"][0];
    assert_eq!([&found["id"], &found["severity"]], ["companion-wrong-version", "error"]);
    assert_eq!(found["path"], text(&wrong));
    assert!(found["message"].is_string() && found["fix"].is_string());
    assert_eq!(report["findings"][1]["severity"], "info");

    let (status, report) = doctor(on_path(&["driver"]).env("CUDA_DISABLE_PTX_JIT", "1"));
    assert_eq!((status, failing(&report)), (Some(1), json!([["driver_ptx_jit", 223]])));
    assert_eq!(report["findings"][0]["id"], "jit-disabled");

    stage.driver("driver", HOST, &["-DBRANCH=580", "-DTRUSTING"]);
    let (_, report) = doctor(&mut on_path(&["first", "driver"]));
    assert_eq!(failing(&report), json!([["driver_ptx_jit", null]]));
    assert_eq!(report["findings"][0]["id"], "companion-wrong-version");
    assert_eq!(report["findings"][1]["severity"], "info", "the crash is accounted for");
    assert!(!stage.path("cache").exists());
}

#[test]
fn only_variables_that_bear_on_cuda_are_shown() {
    let mut command = command();
    command.env("CUDA_API_TOKEN", "hunter2").env("CUDA_VISIBLE_DEVICES", "").arg("doctor");
    let screen = String::from_utf8(command.output().unwrap().stdout).unwrap();
    assert_says(&screen, &["\n  CUDA_VISIBLE_DEVICES=\n"]);
    assert!(!screen.contains("hunter2") && !screen.contains(" PATH="), "{screen}");
}

#[test]
fn a_path_that_is_not_utf_8_still_gives_json() {
    let stage = Stage::empty();
    let folder = stage.path("").join(OsStr::from_bytes(b"\xff"));
    std::fs::create_dir(&folder).unwrap();
    std::fs::write(folder.join("libcuda.so.1"), "").unwrap();
    let (status, report) = doctor(command().env("LD_LIBRARY_PATH", &folder));
    assert_eq!(status, Some(1));
    let path = &with(&report["findings"], "id", "driver-unusable")["path"];
    assert!(path.as_str().unwrap().ends_with("\u{fffd}/libcuda.so.1"));
}
