//! What the tests, benchmarks and GPU checks share.

pub mod clang;
mod compiled;
mod conv2d;
mod cubin;
mod gpu;
mod likeness;
pub mod measure;
#[cfg(target_os = "linux")]
pub mod mutation;
mod nvrtc;
pub mod processes;
#[cfg(unix)]
pub mod python;
mod release;
mod samples;
#[cfg(target_os = "linux")]
pub mod servers;
mod stand_in;
pub mod workload;

use std::io::Write;
use std::path::{Path, PathBuf};
use std::process::Command;

pub use compiled::{compiled_folder, made_with};
pub use conv2d::Conv2d;
pub use cubin::{KernelImage, kernel_images, variables};
pub use gpu::{gpu, has_gpu, launch};
pub use likeness::Likeness;
pub use nvrtc::{compile_cuda, compile_cuda_file};
pub use release::{RELEASES, Release, downloads, release, releases, some_releases};
pub use samples::{
    Shape, answer_lto_ir, answer_ptx, code_and_data, heavy_kernels, kernel_shapes, module_pair,
    ptx_module, sample,
};
pub use stand_in::{build_library, build_program, c_compiler, hook_ptxas};

/// Says that the running test, or a part of it, was skipped, and why.
pub fn skip(reason: &str) {
    say("SKIPPED", reason);
}

/// Shows a figure that the running test gathered.
pub fn report(figure: &str) {
    say("REPORT", figure);
}

fn say(label: &str, text: &str) {
    let thread = std::thread::current();
    // Straight to stderr, because the harness hides what a passing test prints.
    let line = format!("{label} {}: {text}\n", thread.name().unwrap_or("?"));
    let _ = std::io::stderr().write_all(line.as_bytes());
}

/// Skips for want of something that `cargo xtask test` installs. Under that task it fails instead.
pub fn skip_unless_strict(reason: &str) {
    assert!(std::env::var_os("CUDA_LINK_TEST_STRICT").is_none(), "{reason}");
    skip(reason);
}

/// The folder of this package, or the copy of it in a GPU bundle.
pub fn folder() -> PathBuf {
    std::env::var_os("CUDA_LINK_TEST_FOLDER").map_or(env!("CARGO_MANIFEST_DIR").into(), Into::into)
}

/// The path of a file in `tests/inputs`.
pub fn input(name: &str) -> PathBuf {
    folder().join("inputs").join(name)
}

/// A file that Cargo built for this package: beside the running test, or one folder up.
pub fn built(file_name: &str) -> PathBuf {
    let exe = std::env::current_exe().expect("the test's own path");
    let mut candidates = exe.ancestors().skip(1).take(2).map(|folder| folder.join(file_name));
    candidates.find(|path| path.exists()).unwrap_or_else(|| panic!("{file_name} was not built"))
}

/// A program that `cargo xtask test` has fetched, or else its name, for `PATH` to find.
pub fn program(name: &str) -> PathBuf {
    let fetched = std::path::absolute(downloads().join("tools").join(name).join("bin").join(name));
    fetched.ok().filter(|path| path.exists()).unwrap_or(name.into())
}

/// A package that `cargo xtask test` has fetched. Skips if it has not.
pub fn fetched(name: &str) -> Option<PathBuf> {
    let folder = std::path::absolute(downloads().join("tools").join(name)).ok()?;
    if !folder.is_dir() {
        skip_unless_strict(&format!("run `cargo xtask test`, which fetches {name}"));
    }
    folder.is_dir().then_some(folder)
}

/// The counts that a compile has left in the file that `CUDA_LINK_TALLY` named. A command that
/// compiles nothing leaves none.
#[cfg(target_os = "linux")]
pub fn tally(file: &Path) -> Option<cuda_link::nvcc::Tally> {
    let text = std::fs::read_to_string(file).expect("a tally");
    let mut lines = text.lines().flat_map(serde_json::from_str::<serde_json::Value>);
    lines.find_map(|mut line| serde_json::from_value(line["Tally"].take()).ok())
}

/// The `cuda-link` executable.
pub fn executable() -> PathBuf {
    built(&format!("cuda-link-tested{}", std::env::consts::EXE_SUFFIX))
}

/// Runs `work` without root's rights over files. For other users it changes nothing.
#[cfg(target_os = "linux")]
pub fn as_nobody<T>(work: impl FnOnce() -> T) -> T {
    unsafe extern "C" {
        /// It holds for this one thread.
        safe fn setfsuid(user: u32) -> u32;
    }
    let user = setfsuid(65_534);
    let outcome = work();
    setfsuid(user);
    outcome
}

/// Workers that are that executable.
pub fn worker() -> cuda_link::Worker {
    cuda_link::Worker::executable(executable())
}

/// `program`, without the variables that point discovery at this machine's CUDA.
pub fn clean_command(program: &Path) -> Command {
    let mut command = Command::new(program);
    for (name, _) in std::env::vars_os() {
        let text = name.to_string_lossy();
        let is_ours = text.starts_with("CUDA_LINK_TEST") || text == "CUDA_LINK_DOWNLOADS";
        let is_pythons = ["VIRTUAL_ENV", "CONDA_PREFIX", "PYTHONPATH"].contains(&&*text);
        let is_of_builds =
            ["NVCC", "CUDACXX", "CUDAARCHS", "TORCH_CUDA_ARCH_LIST"].contains(&&*text);
        if !is_ours && (text.starts_with("CUDA_") || is_pythons || is_of_builds) {
            command.env_remove(name);
        }
    }
    // It hides what `cuda-link install` has fetched for this user.
    command.env("XDG_DATA_HOME", "/nonexistent");
    command
}

/// The `cuda-link` command, in a clean environment, with a cache that is not the user's.
pub fn command() -> Command {
    let mut command = clean_command(&executable());
    command.env("CUDA_LINK_CACHE_DIR", executable().with_file_name("tested-cache"));
    command
}

/// Runs the calling test again in a process of its own, set up by `configure`, and checks that it
/// passes. Returns `true` in that process and `false` in the first one.
///
/// For tests that need their own environment, or that watch which libraries are loaded.
pub fn in_own_process(configure: impl FnOnce(&mut Command)) -> bool {
    const MARK: &str = "CUDA_LINK_TEST_CHILD";
    if std::env::var_os(MARK).is_some() {
        return true;
    }
    let thread = std::thread::current();
    let name = thread.name().expect("called from a test's own thread");
    let mut command = clean_command(&std::env::current_exe().expect("the test's own path"));
    command.args([name, "--exact", "--nocapture", "--test-threads=2"]).env(MARK, "1");
    configure(&mut command);
    let output = command.output().expect("the test starts again");
    let [stdout, stderr] =
        [&output.stdout, &output.stderr].map(|text| String::from_utf8_lossy(text));
    assert!(output.status.success() && stdout.contains(" 1 passed"), "{stdout}\n{stderr}");
    for line in
        stderr.lines().filter(|line| line.starts_with("SKIPPED") || line.starts_with("REPORT"))
    {
        let _ = writeln!(std::io::stderr(), "{line}");
    }
    false
}
