//! A set-up that can compile nothing gets its cause and its fix: from a compile, `exec` and the doctor.

use std::fs;

use crate::project::{Project, need, succeed, text};

/// Gives the project wheels of its own, as links to the real ones.
fn own_wheels(project: &mut Project) {
    let root = project.nvcc.ancestors().nth(4).unwrap();
    succeed(project.command("cp").arg("-Rs").arg(root).arg("../site"));
    project.nvcc = project.aside("site/nvidia/cu13/bin/nvcc");
    // Discovery follows links to the install that they lead to.
    for name in ["bin/nvcc", "include/crt/mma.hpp", "include/crt/host_config.h"] {
        let path = project.aside("site/nvidia/cu13").join(name);
        let real = path.canonicalize().unwrap();
        fs::remove_file(&path).unwrap();
        succeed(project.command("cp").arg(real).arg(path));
    }
}

#[track_caller]
fn assert_told(project: &Project, finding: &str, words: &[&str]) {
    let run = |arguments: &[&str]| {
        let mut command = project.command(tests::executable());
        let path = format!("{}:{}", project.path("bin").display(), std::env::var("PATH").unwrap());
        command
            .env("CUDA_DYN_ROOT", project.aside("site"))
            .env("PATH", path)
            .args(arguments)
            .output()
            .unwrap()
    };
    let (compile, exec, doctor) = (
        run(&["nvcc", "-c", "small.cu"]),
        run(&["exec", "--", "true"]),
        run(&["doctor", "--json"]),
    );
    assert!(!compile.status.success() && exec.status.success());
    let report: serde_json::Value = serde_json::from_slice(&doctor.stdout).unwrap();
    let findings =
        report["findings"].as_array().unwrap().iter().filter(|found| found["id"] == finding);
    let findings = String::from_iter(findings.map(|found| {
        format!("{} {}", found["message"].as_str().unwrap(), found["fix"].as_str().unwrap())
    }));
    for told in [text(&compile.stderr), text(&exec.stderr), findings] {
        assert!(words.iter().all(|words| told.contains(words)), "{words:?}: {told}");
    }
}

#[test]
fn headers_of_another_release_get_the_pip_line() {
    let (mut project, newer) = (need!(Project::new("13.0")), need!(tests::release("13.5")));
    own_wheels(&mut project);
    let script = "rm -r ../site/nvidia_cuda_crt-* ../site/nvidia/cu13/include/crt && cp -R \"$0\"/nvidia_cuda_crt-* ../site \
        && cp -R \"$0\"/nvidia/cu13/include/crt ../site/nvidia/cu13/include";
    succeed(project.command("sh").args(["-c", script]).arg(newer.root));
    assert_told(
        &project,
        "release-mismatch",
        &["nvidia-cuda-crt is from CUDA 13.5", "pip install \"nvidia-cuda-crt==13.0.*\""],
    );
}

#[test]
fn a_refused_host_compiler_gets_one_that_is_installed() {
    let mut project = need!(Project::new("13.0"));
    own_wheels(&mut project);
    project.write_script("bin/gcc", "exec g++ -U__GNUC__ -D__GNUC__=99 \"$@\"");
    project.write_script("bin/g++-15", "exec g++ \"$@\"");
    assert_told(&project, "host-compiler", &["later than 15 are not supported", "-ccbin g++-15"]);
    project.write_script("bin/gcc", "exit 127");
    assert_told(&project, "host-compiler", &["can't run its host compiler", "install g++"]);
}

#[test]
fn a_missing_nvcc_gets_the_line_that_installs_one() {
    let (project, wheels) = (need!(Project::new("13.0")), need!(tests::release("12.9")));
    for arguments in [&["nvcc", "--version"][..], &["exec", "--", "true"]] {
        let output = project
            .command(tests::executable())
            .env("CUDA_DYN_ROOT", &wheels.root)
            .args(arguments)
            .output()
            .unwrap();
        assert!(
            output.status.code() == Some(1) && text(&output.stderr).contains("conda"),
            "{output:?}"
        );
    }
}
