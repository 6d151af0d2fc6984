//! A crate outside the workspace, under the real Cargo.

use std::fs;
use std::process::Command;

use super::kernel;
use crate::project::{Project, need, succeed, text};

const MANIFEST: &str = r#"package = { name = "user", version = "1.2.3", edition = "2021" }
[workspace]"#;

/// It hands over to the example, so that Cargo need not build cuda-link again.
const SCRIPT: &str = r#"use std::{env::var, os::unix::process::CommandExt, process::Command};
fn main() {
    let flags = "flags=-rdc=true -Iinclude -Isrc -O2";
    let error = Command::new(var("SCRIPT").unwrap()).args(["src/**/*.cu", "source=src/*.cpp", "library=own", flags]).exec();
    panic!("{error}");
}"#;

const MAIN: &str = r#"extern "C" { fn launch() -> i32; fn letters() -> i32; }
fn main() { unsafe { println!("{} {}", launch(), letters()) } }
"#;

const LAUNCHER: &str = r#"#include <value.h>
__device__ int twice(int);
__global__ void kernel(int *p) { int unused; *p = twice(*p); }
extern "C" int launch() {
    int version = 0;
    cudaRuntimeGetVersion(&version);
    kernel<<<0, 0>>>(nullptr);
    return version + VALUE;
}"#;

fn project() -> Option<Project> {
    let project = Project::new("13.0")?;
    for (name, content) in [
        ("Cargo.toml", MANIFEST),
        ("build.rs", SCRIPT),
        ("src/main.rs", MAIN),
        ("src/launcher.cu", LAUNCHER),
        ("src/value.h", "#define VALUE 1"),
        ("include/other.h", ""),
        ("src/nested/deep/launcher.cu", "__device__ int twice(int x) { return 2 * x; }"),
        (
            "src/letters.cpp",
            "#include <string>\nextern \"C\" int letters() { return std::to_string(12345).size(); }",
        ),
    ] {
        project.write(name, content);
    }
    Some(project)
}

fn with_variables(project: &Project, mut command: Command) -> Command {
    command.env("CUDA_DYN_ROOT", project.root_of_cuda()).env("CUDA_COMPUTE_CAP", "86");
    command
        .env("SCRIPT", tests::built("examples/scripted_build"))
        .env("CARGO_TARGET_DIR", project.path("target"));
    command
}

fn cargo(project: &Project, action: &str) -> Command {
    let mut cargo = with_variables(project, project.command(env!("CARGO")));
    cargo.args([action, "--verbose", "--offline", "--color=never"]);
    cargo
}

/// What the program prints, whether the script ran, and whether the warning was shown.
#[track_caller]
fn run(project: &Project) -> (String, bool, bool) {
    let output = succeed(&mut cargo(project, "run"));
    let log = text(&output.stderr);
    let has_run =
        log.lines().any(|line| line.contains("Running") && line.ends_with("build-script-build`"));
    let warning = "warning: user@1.2.3: src/launcher.cu(3): warning #177-D: variable \"unused\"";
    assert!(log.matches(warning).count() <= 1, "{log}");
    (text(&output.stdout).trim().into(), has_run, log.contains(warning))
}

#[test]
fn a_library_links_and_its_script_runs_only_for_what_counts() {
    let project = need!(project());
    assert_eq!(run(&project), ("13001 5".into(), true, true));
    assert_eq!(run(&project), ("13001 5".into(), false, false));

    project.write("src/main.rs", MAIN.replace("{} {}", "{}, {}"));
    assert_eq!(run(&project), ("13001, 5".into(), false, false), "an edit to Rust");
    project.write("src/value.h", "#define VALUE 2");
    assert_eq!(run(&project), ("13002, 5".into(), true, true), "an edit to a header");
    project.write("include/value.h", "#define VALUE 3");
    assert_eq!(run(&project).0, "13003, 5", "a header that hides another");
    project.write("src/added.cu", kernel("added") + "#error it is seen");
    assert!(text(&cargo(&project, "run").output().unwrap().stderr).contains("it is seen"));
    fs::remove_file(project.path("src/added.cu")).unwrap();

    let misses = || cuda_link::Cache::at(project.aside("cache")).folder_counters().misses;
    let before = misses();
    succeed(&mut cargo(&project, "clean"));
    assert_eq!((run(&project), misses()), (("13003, 5".into(), true, true), before));
    assert!(!run(&project).1);
}

#[test]
fn a_long_build_shows_progress_on_a_terminal() {
    let project = need!(project());
    let slow = project.write_script(
        "slow/g++",
        "case \"$*\" in *letters.cpp*) sleep 1.2;; esac\nexec g++ \"$@\"",
    );
    let mut python = with_variables(&project, project.command("python3"));
    let in_terminal =
        "import os, pty, sys; sys.exit(os.waitstatus_to_exitcode(pty.spawn(sys.argv[1:])))";
    python.args(["-c", in_terminal, env!("CARGO"), "check", "--offline"]).env("CXX", slow);
    let shown =
        text(&succeed(python.env("TERM", "xterm").env_remove("CARGO_TERM_PROGRESS_WHEN")).stdout);
    assert!(
        shown.split('\r').any(|line| line.contains("/3 sources, ") && line.contains("letters.cpp")),
        "{shown}"
    );
}
