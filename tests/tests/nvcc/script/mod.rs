//! `cuda_link::build` with nvcc, and its choice of targets.

mod cargo;
mod products;
mod targets;

use std::path::Path;
use std::process::Command;

use cuda_link::link::Inspection;
use cuda_link::{Input, Limits};

use crate::project::{Project, succeed, text};

const HOST: &str = if cfg!(target_arch = "x86_64") {
    "x86_64-unknown-linux-gnu"
} else {
    "aarch64-unknown-linux-gnu"
};

fn kernel(name: &str) -> String {
    format!("extern \"C\" __global__ void {name}(int *p) {{ *p = 1; }}\n")
}

/// The test's script, with what Cargo would set.
pub(crate) fn script(project: &Project, arguments: &[&str]) -> Command {
    std::fs::create_dir_all(project.aside("out")).unwrap();
    let mut script = project.command(tests::built("examples/scripted_build"));
    script
        .args(arguments)
        .env("CUDA_DYN_ROOT", project.root_of_cuda())
        .env("OUT_DIR", project.aside("out"));
    script.envs([("HOST", HOST), ("TARGET", HOST), ("OPT_LEVEL", "0"), ("DEBUG", "true")]);
    script
}

#[track_caller]
fn told(command: &mut Command) -> String {
    text(&succeed(command).stdout)
}

#[track_caller]
fn fails(command: &mut Command, words: &[&str]) {
    let output = command.output().unwrap();
    let log = text(&output.stderr);
    assert!(!output.status.success() && words.iter().all(|word| log.contains(word)), "{log}");
}

fn inspect(path: &Path) -> Inspection {
    Input::read(path).unwrap().inspect(&Limits::default()).unwrap()
}
