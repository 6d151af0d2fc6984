//! Our advice, followed in real virtual environments. These tests install from the package index.

use std::path::Path;
use std::process::Output;

use serde_json::Value;
use tempfile::TempDir;
use tests::python::{Venv, printed, uv};

use crate::stage::assert_says;

fn may_install() -> bool {
    let may = std::env::var_os("CUDA_LINK_TEST_STRICT").is_some();
    if !may {
        tests::skip("it installs wheels, which only `cargo xtask test` allows");
    }
    may
}

fn shell(venv: &Venv, script: &str) {
    let script = format!("PATH=\"$PATH:$0\"; {script}");
    let tools = tests::downloads().join("tools/uv/bin");
    printed(venv.activated("sh".as_ref()).args(["-c", &script]).arg(tools));
}

fn run(venv: &Venv, words: &str, inputs: &[&Path]) -> Output {
    let mut command = venv.activated(&tests::executable());
    command.current_dir(&venv.0).args(words.split(' ')).args(inputs).output().unwrap()
}

/// Each finding about the toolkit, with its fix.
fn findings(venv: &Venv) -> Vec<(String, String)> {
    let report: Value = serde_json::from_slice(&run(venv, "doctor --json", &[]).stdout).unwrap();
    let text = |value: &Value| value.as_str().unwrap().to_owned();
    let all = report["findings"]
        .as_array()
        .unwrap()
        .iter()
        .map(|finding| (text(&finding["id"]), text(&finding["fix"])));
    all.filter(|(id, _)| !["no-gpu", "ptx-too-new"].contains(&id.as_str())).collect()
}

fn command_of(fix: &str) -> &str {
    fix.split('`').nth(1).unwrap_or_else(|| panic!("no command in {fix}"))
}

/// A fatbin of IR that calls libdevice, and of C++ that needs the headers.
fn link(venv: &Venv) -> Output {
    let source = venv.0.join("half.cu");
    std::fs::write(
        &source,
        "#include <mma.h>\n#include <cuda/std/limits>\n__global__ void k(half* p) { *p = 1; }",
    )
    .unwrap();
    let ir = Path::new(env!("CARGO_MANIFEST_DIR")).join("../cuda-link/src/doctor/answer.ll");
    run(venv, "link --no-cache --lto --arch sm_90 --emit fatbin -o out.fatbin", &[&ir, &source])
}

#[test]
fn beside_pytorchs_wheels_an_unpinned_compiler_is_named_and_one_line_mends_it() {
    let folder = TempDir::new().unwrap();
    let venv = may_install().then(|| Venv::new(folder.path().join("env"), &["--without-pip"]));
    let Some(venv) = venv.flatten() else { return };
    // Debian's Python can put pip into an environment only with a package that root installs.
    shell(&venv, "uv pip install pip");
    let pytorch =
        "nvidia-nvjitlink==13.0.88 nvidia-cuda-nvrtc==13.0.88 nvidia-cuda-runtime==13.0.96";
    shell(&venv, &format!("pip install {pytorch} nvidia-cuda-nvcc"));

    let found = findings(&venv);
    let ids = Vec::from_iter(found.iter().map(|(id, _)| id.as_str()));
    assert_eq!(ids, ["linker-too-old", "release-mismatch", "release-mismatch"]);
    let ir = Path::new(env!("CARGO_MANIFEST_DIR")).join("../cuda-link/src/doctor/answer.ll");
    let failed = run(&venv, "link --no-cache --lto --arch sm_90 -o out.cubin", &[&ir]);
    let said = String::from_utf8(failed.stderr).unwrap();
    assert_says(&said, &["libNVVM is from CUDA 13.", "from CUDA 13.0, can't read"]);
    assert!(!said.contains("answer.ll"), "{said}");
    for (_, fix) in &found {
        assert_eq!(command_of(fix), command_of(said.split_once("fix: ").unwrap().1));
    }

    shell(&venv, command_of(&found[0].1));
    assert_eq!(findings(&venv), []);
    assert!(link(&venv).status.success(), "{:?}", link(&venv));
    assert!(venv.site_packages().join("nvidia_nvjitlink-13.0.88.dist-info").exists());
}

#[test]
fn in_uvs_environment_with_one_wheel_of_cuda_12_the_first_error_brings_the_rest() {
    let (folder, Some(uv)) = (TempDir::new().unwrap(), may_install().then(uv).flatten()) else {
        return;
    };
    let venv = Venv(folder.path().join("env"));
    printed(tests::clean_command(&uv).arg("venv").arg(&venv.0));
    shell(&venv, "uv pip install nvidia-cuda-runtime-cu12==12.8.90");
    let said = String::from_utf8(link(&venv).stderr).unwrap();
    let command = command_of(said.split_once("fix: ").unwrap().1);
    assert_says(command, &["uv pip install", "\"nvidia-nvjitlink-cu12==12.8.*\""]);
    shell(&venv, command);
    assert_eq!(findings(&venv), []);
    assert!(link(&venv).status.success(), "{:?}", link(&venv));
}
