//! `cuda-link compile` and `cuda-link probe`.

use serde_json::{Value, json};

use super::*;

/// The exit status and the JSON, from a folder of inputs.
fn run(release: &Release, cache: &Path, arguments: &[&str]) -> (i32, Value) {
    let mut command = tests::command();
    command.env("CUDA_DYN_ROOT", &release.root).env("CUDA_LINK_CACHE_DIR", cache);
    let output =
        command.current_dir(tests::input("")).arg("--json").args(arguments).output().unwrap();
    (output.status.code().unwrap(), serde_json::from_slice(&output.stdout).unwrap_or_default())
}

#[test]
fn compile_writes_lto_ir_that_a_later_link_keeps_the_kernel_of() {
    let Some(release) = tests::release("13.1") else { return };
    let folder = tempfile::tempdir().unwrap();
    let run = |arguments: &[&str]| run(&release, folder.path(), arguments);
    let out = folder.path().join("out");
    let out = out.to_str().unwrap();

    let (status, debug) = run(&["compile", "--arch=sm_90", "-g", "-o", out, KERNEL]);
    assert_eq!(debug["options"], json!(["-arch=compute_90", "-g", "-opt=0", "-numba-debug"]));
    assert!(status == 0 && debug["version"].as_str().unwrap().starts_with("13.1."));
    assert!(debug["library"].as_str().unwrap().contains("nvvm"));
    assert!(std::fs::read_to_string(out).unwrap().contains(".entry grow("));

    for cached in [false, true] {
        let (_, ir) = run(&["compile", "--arch=90", "--emit=ltoir", "-o", out, KERNEL_BITCODE]);
        assert_eq!(ir["cached"], cached);
    }
    let (_, linked) = run(&["link", "--arch=sm_90", "-o", &format!("{out}.cubin"), out]);
    assert_eq!(linked["kernels"][0]["name"], "grow");
}

#[test]
fn a_failed_compile_leaves_the_older_output() {
    let Some(release) = tests::release("13.0") else { return };
    let folder = tempfile::tempdir().unwrap();
    let out = folder.path().join("out");
    std::fs::write(&out, "older").unwrap();
    let arguments = ["compile", "--arch=90", "-o", out.to_str().unwrap(), "nvvm/marked.ll"];
    let (status, report) = run(&release, folder.path(), &arguments);
    assert_eq!((status, &report["error"]["line"]), (1, &json!(5)));
    assert_eq!(std::fs::read(out).unwrap(), b"older");
}

#[test]
fn probe_has_three_answers() {
    let (Some(old), Some(new)) = (tests::release("13.0"), tests::release("13.1")) else { return };
    let folder = tempfile::tempdir().unwrap();
    let probe = |release| {
        let (status, report) = run(release, folder.path(), &["probe", "--", "-g", "-numba-debug"]);
        (status, report["supported"].as_bool())
    };
    let absent = Release { root: folder.path().into(), ..old.clone() };
    assert_eq!([&old, &new, &absent].map(probe), [(0, Some(false)), (0, Some(true)), (1, None)]);
    assert_eq!(run(&new, folder.path(), &["probe"]).0, 2);

    let (_, all) = run(&new, folder.path(), &["probe", "--capabilities"]);
    let first = json!({ "arch": "compute_75", "ptx_version": "9.1", "llvm_version": 7, "opaque_pointers": false });
    assert_eq!((&all["architectures"][0], &all["debug_version"]), (&first, &json!("3.2")));
}
