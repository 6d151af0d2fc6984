//! `cuda-link devices`.

use std::collections::BTreeSet;
use std::io::{BufRead, BufReader};
use std::process::{Command, Stdio};

use cuda_link::system::{Pause, Snapshot};
use serde_json::{Value as Json, json};

use crate::stand_in::*;

fn devices(stand_in: &StandIn, arguments: &str) -> Command {
    let (mut command, staging) = (tests::command(), stand_in.root().join("staged.so"));
    if !staging.exists() {
        tests::build_library("nvml/staged.c", &staging, &[]);
    }
    command.env("LD_PRELOAD", staging).env("STAGED_ROOT", stand_in.root());
    command.env("CUDA_DYN_NVML", stand_in.path()).arg("devices").args(arguments.split_whitespace());
    command
}

fn run(stand_in: &StandIn, arguments: &str) -> (Option<i32>, String) {
    let output = devices(stand_in, arguments).output().unwrap();
    (output.status.code(), String::from_utf8(output.stdout).unwrap())
}

fn with_a_lost_gpu() -> StandIn {
    StandIn::failing("nvmlDeviceGetMemory", 15, &["FAIL_ON=1"])
}

#[test]
fn the_table_has_gpus_processes_and_reasons() {
    assert_eq!(run(&with_a_lost_gpu(), ""), (Some(0), include_str!("devices.txt").into()));
}

#[test]
fn json_is_the_snapshot() {
    let stand_in = with_a_lost_gpu();
    let (status, text) = run(&stand_in, "--json");
    let printed: Json = serde_json::from_str(&text).unwrap();
    assert_eq!((status, &printed), (Some(0), &json!(stand_in.open().snapshot().unwrap())));
    assert!(printed["devices"][1].as_object().unwrap().keys().eq(["index", "error"]));
    assert_eq!(printed["devices"][1]["error"]["kind"], "gpu_lost");
}

#[test]
fn a_failed_start_is_status_1_with_its_code() {
    let (status, text) = run(&StandIn::failing("nvmlInit", 18, &[]), "--json");
    assert_eq!(status, Some(1));
    assert_eq!(serde_json::from_str::<Json>(&text).unwrap()["error"]["code"], 18);
}

#[test]
fn watch_repeats_the_view() {
    let stand_in = with_a_lost_gpu();
    let (status, text) = run(&stand_in, "--watch --interval 0.01 --count 2");
    assert_eq!((status, text), (Some(0), format!("{}\n", include_str!("devices.txt")).repeat(2)));
    let (_, text) = run(&stand_in, "--watch --interval 0.01 --count 3 --json");
    let views = text.lines().map(|line| serde_json::from_str::<Json>(line).unwrap());
    assert!(views.map(|view| view["devices"][0]["temperature"].clone()).eq([45; 3]));
}

#[test]
fn watch_ends_when_its_reader_does() {
    let stand_in = StandIn::new(CURRENT, &[]);
    let mut command = devices(&stand_in, "--watch --interval 0.01");
    let mut child = command.stdout(Stdio::piped()).spawn().unwrap();
    let first = BufReader::new(child.stdout.take().unwrap()).lines().next().unwrap().unwrap();
    assert_eq!(first, "Driver 580.95.05, CUDA 13.2");
    assert!(child.wait().unwrap().success());
}

#[test]
fn wrong_usage_is_status_2() {
    let stand_in = StandIn::new(CURRENT, &[]);
    for arguments in [
        "--count 1",
        "--wake",
        "--watch --count 0",
        "--watch --interval 0",
        "--watch --interval inf",
    ] {
        assert_eq!(run(&stand_in, arguments), (Some(2), String::new()), "{arguments}");
    }
}

#[test]
fn a_failed_start_has_the_doctors_cause_and_fix() {
    let stand_in = StandIn::failing("nvmlInit", 18, &[]);
    // NVML's file is of one version and the kernel module of another.
    std::fs::rename(stand_in.path(), stand_in.root().join("libnvidia-ml.so.570.86.15")).unwrap();
    stand_in.link("libnvidia-ml.so.1", "libnvidia-ml.so.570.86.15");
    let module = "NVRM version: NVIDIA UNIX x86_64 Kernel Module  580.95.05  Tue Sep 23 2025";
    stand_in.write("proc/driver/nvidia/version", module);
    for arguments in ["--json", "--json --watch"] {
        let output = devices(&stand_in, arguments).output().unwrap();
        let error = serde_json::from_slice::<Json>(&output.stdout).unwrap()["error"].take();
        let findings = error["findings"].as_array().unwrap();
        let finding = findings.iter().find(|finding| finding["id"] == "nvml-mismatch").unwrap();
        let (cause, fix) = (finding["message"].as_str().unwrap(), finding["fix"].as_str().unwrap());
        assert!(cause.contains("is 570.86.15 and the kernel module is 580.95.05"), "{cause}");
        let said = String::from_utf8(output.stderr).unwrap();
        assert!(said.contains(&format!("cause [nvml-mismatch]: {cause}\n  fix: {fix}")), "{said}");
        assert_eq!((output.status.code(), &error["code"]), (Some(1), &json!(18)));
    }
}

#[test]
fn a_missing_nvml_has_the_fields_of_every_error_and_a_cause() {
    let error = |command: &mut Command| {
        let output = command.output().unwrap();
        serde_json::from_slice::<Json>(&output.stdout).unwrap()["error"]
            .as_object()
            .unwrap()
            .clone()
    };
    let stand_in = StandIn::new(CURRENT, &[]);
    std::fs::remove_file(stand_in.path()).unwrap();
    let mut ours = error(&mut devices(&stand_in, "--json"));
    let findings = ours.remove("findings").unwrap();
    assert!(
        findings.as_array().unwrap().iter().any(|finding| finding["id"] == "bad-choice"),
        "{findings}"
    );
    let usual = error(tests::command().args(["inspect", "--json"]).arg(stand_in.path()));
    assert_eq!(BTreeSet::from_iter(ours.keys()), BTreeSet::from_iter(usual.keys()));
}

#[test]
fn mig_instances_are_shown_to_a_user_who_may_not_read_their_gpu() {
    let (_, text) = run(&StandIn::new(CURRENT, &["MIG_USER"]), "");
    for line in [
        "2    13/1  Stand-in 3  3 MiB / 9856 MiB",
        "2 (13/1)  4000  compute           1 MiB   /usr/bin/train",
        "GPU 2: memory, processes: no permission",
    ] {
        assert!(text.lines().any(|shown| shown == line), "{line}\n{text}");
    }
}

#[test]
fn watch_wakes_a_gpu_only_when_told_to() {
    // Any start of this NVML fails.
    let stand_in = StandIn::failing("nvmlInit", 18, &[]);
    stand_in.set_power(0, "suspended");
    let (status, text) = run(&stand_in, "--watch --count 1");
    assert!(status == Some(0) && text.contains("\n0    (asleep)\n"), "{text}");
    assert_eq!(run(&stand_in, "--watch --count 1 --wake").0, Some(1));
}

#[test]
fn watch_leaves_an_idle_gpu_alone() {
    let stand_in = StandIn::new(CURRENT, &["IDLE"]);
    stand_in.set_power(1, "active");
    let (_, text) = run(&stand_in, "--watch --interval 0.01 --count 3 --json");
    let views = text.lines().map(|line| serde_json::from_str::<Snapshot>(line).unwrap());
    let pauses = Vec::from_iter(views.map(|view| view.devices[0].pause));
    assert_eq!(pauses, [None, Some(Pause::Idle), Some(Pause::Idle)]);
}
