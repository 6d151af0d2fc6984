//! Unchanged projects build under `cuda-link exec`, from wheels alone and from conda.

use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;

use crate::project::{Project, need, succeed, text};

const MAIN: &str = "#include <cuda.h>\nint launch(int*);\nint main(int count, char**) { return count > 9 ? cuInit(0) + launch(0) : 0; }";

/// Runs a build where only discovery knows of CUDA.
fn exec(project: &Project, program: impl AsRef<Path>) -> Command {
    let root = project.root_of_cuda();
    let mut command = project.command(tests::executable());
    command.env("CUDA_DYN_ROOT", root).args(["exec", "--"]).arg(program.as_ref());
    command
}

#[track_caller]
fn assert_summary(command: &mut Command, start: &str) {
    let log = text(&succeed(command).stderr);
    let last = log.lines().last().unwrap_or_default();
    assert!(last.starts_with(start) && last.ends_with(" of CPU time saved"), "{log}");
}

/// The first build compiles both kernels, and the second reuses them.
#[track_caller]
fn assert_built_twice(build: impl Fn() -> Command, clean: impl Fn()) {
    assert_summary(&mut build(), "cuda-link: 2 kernels compiled, 0 reused, 0.0 s");
    clean();
    assert_summary(&mut build(), "cuda-link: 0 kernels compiled, 2 reused, ");
}

#[test]
fn a_makefile_builds_with_wheels_and_with_conda() {
    for release in ["12.9", "13.0", "13.5"] {
        let Some(project) = Project::new(release) else { continue };
        project.write(
            "main.cpp",
            "#include <cuda_runtime.h>\nint main() { int v; return cudaRuntimeGetVersion(&v); }",
        );
        let rules = "all: by_nvcc by_gcc\n\t./by_gcc\nsmall.o: small.cu\n\tnvcc -arch=sm_90 -c $<\n\
            by_nvcc: small.o\n\t$(NVCC) -arch=sm_90 $< main.cpp -o $@\n\
            by_gcc: small.o\n\tg++ -I$(CUDA_HOME)/include $< main.cpp -L$(CUDA_HOME)/lib64 -lcudart -Wl,-rpath,$(CUDA_HOME)/lib64 -o $@\n";
        project.write("Makefile", rules);
        let build = || {
            let mut make = exec(&project, tests::program("make"));
            make.arg("-j4");
            make
        };
        assert_built_twice(build, || fs::remove_file(project.path("small.o")).unwrap());
    }
}

#[test]
fn cmake_finds_the_compiler_the_runtime_and_the_driver_in_wheels() {
    let project = need!(Project::new("13.0"));
    project.write("main.cpp", MAIN);
    let lists = "cmake_minimum_required(VERSION 3.18)\nproject(p CXX CUDA)\nfind_package(CUDAToolkit REQUIRED)\n\
        add_executable(p main.cpp small.cu)\ntarget_link_libraries(p CUDA::cudart CUDA::cuda_driver)\n";
    project.write("CMakeLists.txt", lists);
    let (cmake, make) = (tests::program("cmake"), tests::program("make"));
    succeed(
        exec(&project, &cmake)
            .args(["-B", "../build", "-DCMAKE_CUDA_ARCHITECTURES=90"])
            .arg(format!("-DCMAKE_MAKE_PROGRAM={}", make.display())),
    );
    let build = || {
        let mut build = exec(&project, &cmake);
        build.args(["--build", "../build"]);
        build
    };
    assert_built_twice(build, || drop(succeed(build().args(["--target", "clean"]))));
    assert_summary(&mut build(), "cuda-link: 0 kernels compiled, 0 reused");
    // The dependency file brings an edited header to CMake's notice.
    project.write("small.cuh", "#define WEIGHT 15");
    assert_summary(&mut build(), "cuda-link: 1 kernels compiled, 1 reused");
}

#[test]
fn crates_on_cc_cudaforge_and_bindgen_cuda_build() {
    let project = need!(Project::new("13.0"));
    let manifest = "[workspace]\n[package]\nname = \"user\"\nedition = \"2024\"\n\
        [build-dependencies]\ncc = \"1\"\ncudaforge = \"=0.1.6\"\nbindgen_cuda = \"=0.1.6\"\n[profile.dev]\ndebug = false\n";
    let script = r#"fn main() {
        let out = std::path::PathBuf::from(std::env::var("OUT_DIR").unwrap());
        cc::Build::new().cuda(true).cudart("shared").file("small.cu").compile("by_cc");
        cudaforge::KernelBuilder::new().source_files(["small.cu"]).build_lib(out.join("libforged.a")).unwrap();
        bindgen_cuda::Builder::default().kernel_paths(vec!["small.cu"]).build_ptx().unwrap();
    }"#;
    let main = r#"unsafe extern "C" { #[link_name = "_Z6launchPi"] safe fn launch(out: usize) -> i32; }
        fn main() { assert!(launch(0) == 14 && include_str!(concat!(env!("OUT_DIR"), "/small.ptx")).contains(".entry")); }"#;
    for (name, content) in [("Cargo.toml", manifest), ("build.rs", script), ("src/main.rs", main)] {
        project.write(name, content);
    }
    // The dependencies stay built from run to run.
    let target = PathBuf::from(env!("CARGO_TARGET_TMPDIR")).join("exec");
    let cargo = |arguments: &[&str]| {
        let mut cargo = exec(&project, env!("CARGO"));
        cargo.args(arguments).env("CARGO_TARGET_DIR", &target).env("CUDA_COMPUTE_CAP", "90");
        cargo
    };
    for start in
        ["cuda-link: 6 kernels compiled, 0 reused", "cuda-link: 0 kernels compiled, 6 reused"]
    {
        succeed(&mut cargo(&["clean", "--package", "user"]));
        assert_summary(&mut cargo(&["run"]), start);
    }
}

#[test]
fn the_builds_status_is_ours_and_a_build_within_a_build_uses_the_same_toolkit() {
    let project = need!(Project::new("13.0"));
    assert_eq!(
        exec(&project, "sh").args(["-c", "exit 7"]).output().unwrap().status.code(),
        Some(7)
    );
    assert_eq!(exec(&project, "no-such-program").output().unwrap().status.code(), Some(127));
    let named = |command: &mut Command| succeed(command.args(["-c", "echo $NVCC"])).stdout;
    let nested = named(exec(&project, tests::executable()).args(["exec", "--", "sh"]));
    assert_eq!(text(&nested), text(&named(&mut exec(&project, "sh"))));
}

#[test]
fn as_a_launcher_for_our_own_nvcc_we_do_not_wait_for_ourselves() {
    let project = need!(Project::new("13.0"));
    let script = "timeout 100 \"$0\" $NVCC -ptx small.cu -Xcompiler -flto";
    let mut command = exec(&project, "sh");
    succeed(command.args(["-c", script]).arg(tests::executable()).env("CUDA_LINK_JOBS", "1"));
    assert!(project.path("small.ptx").exists());
}
