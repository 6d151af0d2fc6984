//! `cuda_link::build`, run as Cargo runs a build script.

use std::collections::BTreeMap;
use std::fs;
use std::process::Command;

use tests::{Release, clean_command, release};

use crate::support::{Scratch, need, whole_answer};

const TIMES: &str = "#include \"../shared/unit.h\"
template <int N> __global__ void times(int* v) { int unused; *v *= N * UNIT; }";

struct Project(Scratch);

impl Project {
    fn new() -> Self {
        let scratch = Scratch::new();
        scratch.write("kernels/times.cu", TIMES);
        scratch.write("kernels/3d-answer.ptx", whole_answer().bytes());
        scratch.write("kernels/._times.cu", [0, 5, 22, 7]);
        scratch.write("shared/unit.h", "#define UNIT 1\n");
        fs::create_dir(scratch.path("out")).unwrap();
        Self(scratch)
    }

    fn script(&self, release: Option<&Release>) -> Command {
        let mut command = clean_command(&tests::built("examples/build_script"));
        command.current_dir(self.0.path("")).arg("kernels").env("OUT_DIR", self.0.path("out"));
        command.env(
            "CUDA_DYN_ROOT",
            release.map_or(self.0.path("out"), |release| release.root.clone()),
        );
        command.env("CUDA_LINK_CACHE_DIR", self.0.path("cache")).env_remove("CARGO_MAKEFLAGS");
        command.env("CUDA_LINK_ARCH", "sm_80, sm_90;compute_90");
        command
    }

    fn outputs(&self) -> BTreeMap<&str, Vec<u8>> {
        let names = ["kernels.rs", "kernels/times.fatbin", "kernels/_3d_answer.fatbin"];
        names.map(|name| (name, fs::read(self.0.path("out").join(name)).unwrap())).into()
    }

    /// What a program prints that has the generated module.
    fn run_dependant(&self) -> String {
        let program = r#"#![deny(warnings, missing_docs)] //! A dependant.
            pub mod kernels { //! Its kernels.
                include!(concat!(env!("OUT_DIR"), "/kernels.rs")); }
            fn main() {
                for it in kernels::ALL {
                    let is_aligned = it.fatbin.as_ptr().cast::<u64>().is_aligned();
                    println!("{} {:?} {:x?} {is_aligned}", it.name, it.kernels, it.fatbin.get(..4));
                }
                println!("{:?}", kernels::TIMES.real_name("times<3>"));
            }"#;
        let mut rustc = Command::new("rustc");
        rustc.env("OUT_DIR", self.0.path("out")).arg(self.0.write("main.rs", program));
        succeeds(rustc.args(["--edition=2021", "-o"]).arg(self.0.path("main")));
        succeeds(&mut Command::new(self.0.path("main")))
    }
}

#[track_caller]
fn succeeds(command: &mut Command) -> String {
    let output = command.output().unwrap();
    assert!(output.status.success(), "{}", String::from_utf8_lossy(&output.stderr));
    String::from_utf8(output.stdout).unwrap()
}

#[track_caller]
fn fails(command: &mut Command, words: &[&str]) {
    let output = command.output().unwrap();
    let text = String::from_utf8_lossy(&output.stderr);
    assert!(!output.status.success() && words.iter().all(|word| text.contains(word)), "{text}");
}

#[test]
fn a_folder_becomes_a_module_and_cargo_is_told_what_counts() {
    let (project, release) = (Project::new(), need!(release("13.0")));
    // No host compiler is in reach.
    let told = succeeds(project.script(Some(&release)).env("PATH", ""));
    assert_eq!(
        project.run_dependant(),
        "3d-answer [\"answer\"] Some([50, ed, 55, ba]) true
times [\"_Z5timesILi3EEvPi\"] Some([50, ed, 55, ba]) true
Some(\"_Z5timesILi3EEvPi\")\n"
    );
    for (what, end) in [
        ("rerun-if-changed", "/kernels"),
        ("rerun-if-changed", "shared/unit.h"),
        ("rerun-if-changed", "libnvrtc.so.13"),
        ("rerun-if-changed", "ptxas"),
        ("rerun-if-env-changed", "=CUDA_LINK_ARCH"),
        ("rerun-if-env-changed", "=CUDA_DYN_NVFATBIN"),
        ("rerun-if-env-changed", "=VIRTUAL_ENV"),
        ("rerun-if-env-changed", "=NVRTC_APPEND_FLAGS"),
    ] {
        let is_directive =
            |line: &str| line.starts_with(&format!("cargo:{what}=")) && line.ends_with(end);
        assert!(told.lines().any(is_directive), "{end}: {told}");
    }
    let warnings = Vec::from_iter(told.lines().filter(|line| line.starts_with("cargo:warning=")));
    assert!(
        matches!(warnings[..], [warning] if warning.contains("times.cu") && warning.contains("unused")),
        "{told}"
    );
    assert!(told.lines().all(|line| line.starts_with("cargo:")));
    // Cargo would run the script on every build for a path that is not there.
    let mut watched = told.lines().filter_map(|line| line.strip_prefix("cargo:rerun-if-changed="));
    assert!(watched.all(|path| project.0.path(path).exists()));

    let sorted = |text: &str| std::collections::BTreeSet::from_iter(text.lines().map(String::from));
    assert_eq!(sorted(&succeeds(&mut project.script(Some(&release)))), sorted(&told));
    assert_eq!(cuda_link::Cache::at(project.0.path("cache")).folder_counters().hits, 2);
}

#[test]
fn two_folders_give_the_same_bytes_whatever_the_target() {
    for release in ["12.9", "13.5"].into_iter().filter_map(release) {
        let [here, there] =
            ["x86_64-unknown-linux-gnu", "aarch64-unknown-linux-gnu"].map(|target| {
                let project = Project::new();
                let mut script = project.script(Some(&release));
                succeeds(script.env("HOST", "x86_64-unknown-linux-gnu").env("TARGET", target));
                project
            });
        assert!(here.outputs() == there.outputs(), "{}", release.name);
    }
}

#[test]
fn a_cross_build_has_the_types_of_its_target() {
    let uses = "#include <cuda/std/cmath>\n#include <cuda/std/limits>\n#include <cstdint>\n#include <limits>
        template <int> __global__ void times(long* v, char* c, float* x) {
            *v = max(labs(v[1]), lroundf(*x)) + __ldg(v) + __shfl_sync(1, v[2], *c) + clock();
        }\n";
    let windows =
        "sizeof(long) == 4 && LONG_MAX == INT_MAX && sizeof(wchar_t) == 2 && char(-1) < 0";
    let arm = "sizeof(long) == 8 && CHAR_MIN == 0 && wchar_t(-1) > 0 && char(-1) > 0";
    for release in ["12.9", "13.5"].into_iter().filter_map(release) {
        for (target, condition) in
            [("x86_64-pc-windows-msvc", windows), ("aarch64-unknown-linux-gnu", arm)]
        {
            let project = Project::new();
            let check = format!(
                "static_assert({condition} && sizeof(int64_t) == 8 && sizeof(size_t) == 8);"
            );
            project.0.write("kernels/times.cu", format!("{uses}{check}"));
            let told = succeeds(
                project
                    .script(Some(&release))
                    .env("TARGET", target)
                    .env("CUDA_LINK_ARCH", "compute_90"),
            );
            assert!(!told.contains("cargo:warning"), "{told}");
        }
    }
    let (project, release) = (Project::new(), need!(release("13.0")));
    let mut script = project.script(Some(&release));
    fails(script.env("TARGET", "i686-unknown-linux-gnu"), &["can't be compiled for i686"]);
}

#[test]
fn on_docs_rs_the_module_has_its_names_with_no_cuda() {
    let project = Project::new();
    let failed = project.script(None).output().unwrap();
    // So a script that goes on without CUDA runs again, and sees it once it is installed.
    assert!(!failed.status.success() && failed.stdout.ends_with(b"out/absent\n"), "{failed:?}");
    succeeds(project.script(None).env("DOCS_RS", "1").env_remove("CUDA_LINK_ARCH"));
    assert_eq!(project.run_dependant(), "3d-answer [] None true\ntimes [] None true\nNone\n");
}

#[test]
fn a_switch_that_is_off_a_capital_ending_and_a_second_build_lose_nothing() {
    let (project, release) = (Project::new(), need!(release("13.0")));
    project.0.write("kernels/K.CU", "extern \"C\" __global__ void shouted() {}");
    let script = || project.script(Some(&release));
    succeeds(script().env("DOCS_RS", "0").env("SECOND_MODULE", "more"));
    assert!(
        project.run_dependant().starts_with(
            "3d-answer [\"answer\"] Some([50, ed, 55, ba]) true\nK [\"shouted\"] Some"
        )
    );
    assert!(project.0.path("out/more/k.fatbin").is_file());
    fails(script().env("SECOND_MODULE", "kernels"), &["already built", "module_name"]);
}

#[test]
fn mistakes_name_their_cause() {
    let (project, release) = (Project::new(), need!(release("13.0")));
    let script = || project.script(Some(&release));
    fails(script().env("CUDA_LINK_ARCH", "sm_80,ampere"), &["CUDA_LINK_ARCH", "ampere"]);
    let mut cross = script();
    cross.env_remove("CUDA_LINK_ARCH").env("HOST", "x86_64-a-b").env("TARGET", "aarch64-a-b");
    fails(&mut cross, &["another machine", "set CUDA_LINK_ARCH"]);
    fails(script().env_remove("OUT_DIR"), &["build.rs"]);
    fails(script().args(["*.cu", "3d*"]), &["nothing to build in kernels"]);

    project.0.write("kernels/TIMES.ptx", whole_answer().bytes());
    fails(&mut script(), &["TIMES.ptx", "times.cu"]);
    project.0.write("kernels/bad.cu", "\n__global__ void k() { nonsense; }");
    fails(script().arg("TIMES.ptx"), &["bad.cu", "nonsense"]);
}

#[test]
fn it_takes_its_cores_from_the_jobserver_and_gives_them_back() {
    let release = need!(release("13.0"));
    if std::thread::available_parallelism().map_or(1, usize::from) < 2 {
        return tests::skip("it needs two cores");
    }
    for tokens in ["", "+"] {
        let project = Project::new();
        let [busy, met, pipe] = ["busy", "met", "pipe"].map(|name| project.0.path(name));
        // A run notes if it meets another. Where one may come, the first waits for it.
        let turns = if tokens.is_empty() { 2 } else { 600 };
        let wait = format!("for _ in $(seq {turns}); do [ -e {met:?} ] || sleep 0.05; done");
        let meet = format!("if mkdir {busy:?}; then {wait}; rmdir {busy:?}; else : > {met:?}; fi");
        let body = format!("[ $1 = --version ] || {meet} 2>&-\nexec {:?} \"$@\"", release.ptxas());
        succeeds(Command::new("mkfifo").arg(&pipe));
        let mut jobserver = fs::File::options().read(true).write(true).open(&pipe).unwrap();
        std::io::Write::write_all(&mut jobserver, tokens.as_bytes()).unwrap();

        let mut script = project.script(Some(&release));
        script.env("NUM_JOBS", "2").env("CUDA_DYN_PTXAS", project.0.script("ptxas", &body));
        succeeds(
            script.env("CARGO_MAKEFLAGS", format!("--jobserver-auth=fifo:{}", pipe.display())),
        );
        assert_eq!(met.exists(), !tokens.is_empty());
        std::io::Write::write_all(&mut jobserver, b".").unwrap();
        let mut left = [0; 8];
        let count = std::io::Read::read(&mut jobserver, &mut left).unwrap();
        assert_eq!(&left[..count], format!("{tokens}.").as_bytes());
    }
}
