//! The examples in the command's help, and its completions.

use std::process::Command;

use crate::support::{Scratch, need};

const COMMANDS: [&str; 11] = [
    "exec",
    "link",
    "compile",
    "probe",
    "inspect",
    "install",
    "which",
    "devices",
    "doctor",
    "cache",
    "completions",
];

#[test]
fn every_page_has_an_example_that_runs() {
    let (release, scratch) = (need!(tests::release("13.0")), Scratch::new());
    for name in ["scale.cu", "kernel.ptx", "twice.ptx", "unpinned-kernel.ll"] {
        std::fs::copy(tests::input(name), scratch.path(name)).unwrap();
    }
    for page in [&[][..]].into_iter().chain(COMMANDS.iter().map(std::slice::from_ref)) {
        let help = tests::python::printed(tests::command().args(page).arg("--help"));
        let (_, examples) = help.split_once("\nExample").unwrap_or_else(|| panic!("{help}"));
        // Watching never ends, and needs a GPU.
        for line in examples.lines().skip(1).filter(|line| !line.contains("--watch")) {
            let script = format!("cuda-link() {{ \"$0\" \"$@\"; }}; set -e\n{line}");
            let mut shell = tests::clean_command("bash".as_ref());
            shell.args(["-c", &script]).arg(tests::executable()).current_dir(scratch.path(""));
            shell.env("CUDA_DYN_ROOT", &release.root).env("CUDA_LINK_CACHE_DIR", "cache");
            tests::python::printed(&mut shell);
        }
    }
}

#[test]
fn bash_completes_a_flag() {
    let script = r#"source <("$0" completions bash); COMP_WORDS=(cuda-link link --inst); COMP_CWORD=2
        function=$(complete -p cuda-link); function=${function#*-F }
        ${function%% *} cuda-link --inst link; echo "${COMPREPLY[@]}""#;
    let mut shell = Command::new("bash");
    assert_eq!(
        tests::python::printed(shell.args(["-c", script]).arg(tests::executable())),
        "--instantiate\n"
    );
}
