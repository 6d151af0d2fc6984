//! `cuda-link devices`.

use std::io::{BufRead, BufReader};
use std::process::{Command, Stdio};

use serde_json::{Value as Json, json};

use crate::stand_in::*;

fn devices(stand_in: &StandIn, arguments: &str) -> Command {
    let mut command = tests::command();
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
    for arguments in
        ["--count 1", "--watch --count 0", "--watch --interval 0", "--watch --interval inf"]
    {
        assert_eq!(run(&stand_in, arguments), (Some(2), String::new()), "{arguments}");
    }
}
