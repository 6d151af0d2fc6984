//! `cuda-link which`, and real work with what discovery finds. These run on every platform.

use std::path::Path;
use std::process::Command;

use cuda_dyn::Platform;
use cuda_link::link::Linker;
use cuda_link::{Arch, Input, Toolchain};
use serde_json::Value;
use tests::{Release, input};

use crate::machine::Machine;
use crate::real_wheels::{TWO_MAJORS, search};

/// The exit status and the JSON.
fn run(command: &mut Command) -> (Option<i32>, Value) {
    let output = command.arg("--json").output().unwrap();
    let json = serde_json::from_slice(&output.stdout).unwrap_or_else(|_| panic!("{output:?}"));
    (output.status.code(), json)
}

fn command(release: &Release, arguments: &str) -> Command {
    let mut command = tests::command();
    command.env("CUDA_DYN_ROOT", &release.root).args(arguments.split(' '));
    command
}

fn two_majors() -> impl Iterator<Item = Release> {
    TWO_MAJORS.into_iter().filter_map(tests::release)
}

#[test]
fn which_names_each_file_and_its_release() {
    for release in two_majors() {
        for name in ["nvjitlink", "nvvm", "cudart", "nvrtc", "libdevice", "ptxas", "cudadevrt"] {
            let (status, json) = run(command(&release, "which").arg(name));
            assert_eq!(status, Some(0), "{json}");
            assert!(Path::new(json["path"].as_str().unwrap()).starts_with(&release.root), "{json}");
            assert!(json["version"].as_str().unwrap().starts_with(release.name), "{json}");
            assert_eq!(json["skipped"], Value::Array(Vec::new()));
        }
        assert_eq!(run(&mut command(&release, "which nvvm")).1["found_via"], "CUDA_DYN_ROOT");
    }
}

#[test]
fn which_reports_what_it_passed_over_and_what_shadows_its_choice() {
    let machine = Machine::new(Platform::HOST);
    let (name, folder, path_variable) = match cfg!(windows) {
        true => ("nvJitLink_120_0.dll", "bin", "PATH"),
        false => ("libnvJitLink.so.12", "lib", "LD_LIBRARY_PATH"),
    };
    let junk = machine.write(Path::new("conda").join(folder).join(name), "junk");
    let chosen = machine.add_as(Path::new("home").join(folder).join(name), Platform::HOST, "12.8");
    let old = machine.add_as(Path::new("old").join(name), Platform::HOST, "12.1");
    let mut which = tests::command();
    which.args(["which", "nvjitlink"]).env(path_variable, machine.path("old"));
    which.env("CONDA_PREFIX", machine.path("conda")).env("CUDA_HOME", machine.path("home"));

    let text = String::from_utf8(which.output().unwrap().stdout).unwrap();
    assert_eq!(text.lines().next().map(Path::new), Some(chosen.as_path()));
    assert!(
        text.contains(&format!("{} (via {path_variable})", machine.path("old").display())),
        "{text}"
    );
    let (_, json) = run(&mut which);
    assert_eq!((&json["version"], &json["found_via"]), (&"12.8".into(), &"CUDA_HOME".into()));
    assert_eq!(json["skipped"][0]["path"].as_str(), junk.to_str());
    assert_eq!(json["skipped"][0]["reason"], "it is not a shared library");
    assert_eq!(json["shadowed_by"]["path"].as_str(), old.to_str());
}

#[test]
fn which_fails_on_a_wrong_choice_and_an_unknown_name() {
    let absent = Machine::linux().path("absent");
    let (status, json) =
        run(tests::command().args(["which", "nvvm"]).env("CUDA_DYN_NVVM", &absent));
    let message = json["error"]["message"].as_str().unwrap();
    assert_eq!(status, Some(1));
    assert!(message.contains("CUDA_DYN_NVVM") && message.contains(absent.to_str().unwrap()));
    assert_eq!(
        tests::command().args(["which", "nonsense"]).output().unwrap().status.code(),
        Some(2)
    );
}

#[test]
fn which_asks_a_runtime_that_is_away_from_its_package() {
    let Some(release) = tests::release("12.9") else { return };
    let original = search(&release).find(&cuda_dyn::catalog::CUDART).unwrap();
    let machine = Machine::new(Platform::HOST);
    let copy = machine
        .write(original.path().file_name().unwrap(), std::fs::read(original.path()).unwrap());
    let (_, json) = run(tests::command().args(["which", "cudart"]).env("CUDA_DYN_CUDART", copy));
    assert!(json["version"].as_str().unwrap().starts_with("12.9"), "{json}");
}

#[test]
fn a_link_in_process() {
    for release in two_majors() {
        let inputs = ["kernel.ptx", "twice.ptx"].map(|name| Input::read(input(name)).unwrap());
        let linker = Linker::new(Arch::SM_90).inputs(inputs).child_processes(false);
        let linked = linker.toolchain(&Toolchain::new(&search(&release))).link().unwrap();
        assert!(linked.bytes().starts_with(b"\x7fELF") && linked.kernels().len() == 1);
        assert_eq!(linked.plan().release().without_patch(), release.version);
    }
}

#[test]
fn a_link_by_the_command_whole_split_and_from_the_cache() {
    for release in two_majors() {
        let folder = tempfile::tempdir().unwrap();
        for (is_split, is_cached) in [(false, false), (true, false), (true, true)] {
            let out = folder.path().join(format!("{is_split} {is_cached} é.cubin"));
            let mut link =
                command(&release, &format!("link --arch sm_90 -j 2 --split={is_split} -o"));
            link.arg(&out).args(["kernel.ptx", "twice.ptx"].map(input));
            let (status, json) = run(link.env("CUDA_LINK_CACHE_DIR", folder.path().join("cache")));
            assert_eq!(status, Some(0), "{json}");
            assert_eq!((&json["split"], &json["cached"]), (&is_split.into(), &is_cached.into()));
            assert_eq!(json["kernels"].as_array().unwrap().len(), 1);
            assert!(std::fs::read(out).unwrap().starts_with(b"\x7fELF"));
        }
    }
}

#[test]
fn a_damaged_input_is_a_failed_job_with_no_output() {
    for release in two_majors() {
        let folder = tempfile::tempdir().unwrap();
        let [part, out] = ["part", "out"].map(|name| folder.path().join(name));
        let mut compile = command(&release, "link --arch sm_90 --no-cache --emit relocatable -o");
        let (status, json) = run(compile.arg(&part).arg(input("twice.ptx")));
        assert_eq!(status, Some(0), "{json}");
        let cubin = std::fs::read(&part).unwrap();
        let ptx = std::fs::read_to_string(input("twice.ptx")).unwrap().replace("ret;", "nonsense;");
        for damaged in [&cubin[..cubin.len() / 2], ptx.as_bytes()] {
            std::fs::write(&part, damaged).unwrap();
            let mut link = command(&release, "link --arch sm_90 --no-cache -o");
            let (status, json) = run(link.args([&out, &input("kernel.ptx"), &part]));
            assert_eq!((status, out.exists()), (Some(1), false), "{json}");
            assert!(json["error"]["input"].as_str().unwrap().ends_with("part"), "{json}");
        }
    }
}

#[test]
fn ir_is_compiled_and_linked_and_damage_to_it_is_a_failed_job() {
    for release in two_majors() {
        let folder = tempfile::tempdir().unwrap();
        let [ir, cubin] = ["kernel.ltoir", "kernel.cubin"].map(|name| folder.path().join(name));
        let mut compile = command(&release, "compile --arch sm_90 --no-cache --emit ltoir -o");
        let (status, json) = run(compile.arg(&ir).arg(input("unpinned-kernel.ll")));
        assert_eq!(status, Some(0), "{json}");
        let link =
            || run(command(&release, "link --arch sm_90 --no-cache -o").arg(&cubin).arg(&ir));
        let (status, json) = link();
        assert_eq!((status, &json["kernels"][0]["name"]), (Some(0), &"grow".into()), "{json}");

        std::fs::remove_file(&cubin).unwrap();
        let mut bytes = std::fs::read(&ir).unwrap();
        let half = bytes.len() / 2;
        bytes[half..].fill(0xff);
        std::fs::write(&ir, bytes).unwrap();
        let (status, json) = link();
        assert_eq!((status, cubin.exists()), (Some(1), false), "{json}");
        assert!(json["error"]["message"].is_string(), "{json}");
    }
}
