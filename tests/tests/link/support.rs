//! What these tests share.

use std::fs;
use std::path::{Path, PathBuf};
use std::process::{Command, Output};
use std::time::{Duration, Instant};

use cuda_link::cuda_dyn::{Search, catalog};
use cuda_link::link::{Emit, Linked, Linker, Progress};
use cuda_link::{Arch, Error, ErrorKind, Input, Result, Toolchain};
use serde_json::Value;
use tempfile::TempDir;
use tests::{Release, answer_ptx, build_library, release};

/// Unwraps an `Option`, or ends the test, whose skip has already been reported.
macro_rules! need {
    ($option:expr) => {
        match $option {
            Some(value) => value,
            None => return,
        }
    };
}
pub(crate) use need;

pub(crate) fn linker(release: &Release) -> Linker {
    Linker::new(Arch::SM_90).toolchain(&release.toolchain())
}

pub(crate) fn relocatable(release: &Release, arch: Arch, ptx: &Input) -> Input {
    let linker = Linker::new(arch).toolchain(&release.toolchain()).emit(Emit::Relocatable);
    linker.input(ptx.clone()).link().unwrap().into_input(ptx.name().replace(".ptx", ".cubin"))
}

pub(crate) fn kernel_names(linked: &Linked) -> Vec<&str> {
    let mut names: Vec<_> = linked.kernels().iter().map(|kernel| kernel.name()).collect();
    names.sort_unstable();
    names
}

/// Checks that the link failed with `kind`, and that the error's text has each of `words`.
#[track_caller]
pub(crate) fn refused<T: std::fmt::Debug>(
    result: Result<T>,
    kind: ErrorKind,
    words: &[&str],
) -> Error {
    let error = result.unwrap_err();
    assert_eq!(error.kind(), kind, "{error}");
    for word in words {
        assert!(error.to_string().contains(word), "{word:?} is not in: {error}");
    }
    error
}

/// `input` with each `from` replaced.
pub(crate) fn edited(input: &Input, from: &str, to: &str) -> Input {
    let text = std::str::from_utf8(input.bytes()).unwrap();
    assert!(text.contains(from));
    Input::new(input.name(), text.replace(from, to))
}

/// `input` made long enough for a split link to be worthwhile.
pub(crate) fn padded(input: &Input) -> Input {
    Input::new(input.name(), [input.bytes(), &b"// padding\n".repeat(4000)].concat())
}

/// A kernel that has the answer's name and needs no other module.
pub(crate) fn whole_answer() -> Input {
    edited(&tests::sample("link/fusable.ptx"), "entry fusable", "entry answer")
}

/// The result, and each report of progress.
pub(crate) fn observed<T>(linker: Linker, link: impl FnOnce(Linker) -> T) -> (T, Vec<Progress>) {
    let (sender, reports) = std::sync::mpsc::channel();
    let result = link(linker.on_progress(move |report| _ = sender.send(report)));
    (result, reports.try_iter().collect())
}

/// Checks that each kernel of `linked` has the registers and code size that it has in `plain`.
#[track_caller]
pub(crate) fn assert_shapes_of(plain: &[u8], linked: &Linked) {
    let plain = tests::kernel_shapes(plain);
    assert!(!linked.kernels().is_empty());
    for (name, shape) in tests::kernel_shapes(linked.bytes()) {
        assert_eq!(shape, plain[&name], "{name} with CUDA {}", linked.plan().release());
    }
}

pub(crate) fn wait_until(what: &str, mut condition: impl FnMut() -> bool) {
    let start = Instant::now();
    while !condition() {
        assert!(start.elapsed() < Duration::from_secs(120), "still waiting until {what}");
        std::thread::sleep(Duration::from_millis(10));
    }
}

pub(crate) fn json(command: &mut Command) -> (Value, Output) {
    let output = command.arg("--json").output().unwrap();
    let value = serde_json::from_slice(&output.stdout).unwrap_or_else(|_| panic!("{output:?}"));
    (value, output)
}

/// A temporary folder to stage files in.
pub(crate) struct Scratch(TempDir);

impl Scratch {
    pub(crate) fn new() -> Self {
        Self(TempDir::new().unwrap())
    }

    pub(crate) fn path(&self, name: &str) -> PathBuf {
        self.0.path().join(name)
    }

    pub(crate) fn write(&self, name: &str, bytes: impl AsRef<[u8]>) -> PathBuf {
        let path = self.path(name);
        fs::create_dir_all(path.parent().unwrap()).unwrap();
        fs::write(&path, bytes).unwrap();
        path
    }

    pub(crate) fn save(&self, input: &Input) -> PathBuf {
        self.write(input.name(), input.bytes())
    }

    pub(crate) fn script(&self, name: &str, body: &str) -> PathBuf {
        // Copied by another process: a file that we have open for writing can't be run.
        let source = self.write(&format!("{name}.source"), format!("#!/bin/sh\n{body}\n"));
        assert!(
            Command::new("install").arg(source).arg(self.path(name)).status().unwrap().success()
        );
        self.path(name)
    }

    /// A toolkit that has only a copy of this library.
    pub(crate) fn toolkit_with(&self, library: &Path) -> Search {
        let path = self.path("toolkit/lib64").join(library.file_name().unwrap());
        fs::create_dir_all(path.parent().unwrap()).unwrap();
        fs::copy(library, &path).unwrap();
        // SAFETY: the folder holds one of NVIDIA's libraries.
        unsafe { Search::new().root(self.path("toolkit")) }
    }

    /// Writes the cubin that stand-ins return: a real link of the kernel `answer`.
    fn canned_result(&self) -> Option<PathBuf> {
        let linked = linker(&release("12.9")?).inputs(answer_ptx()).link().unwrap();
        Some(self.write("result.cubin", linked))
    }

    /// Builds `link_driver.c`, under a name that keeps other tests from finding it once loaded.
    pub(crate) fn driver(&self, defines: &[&str]) -> Option<PathBuf> {
        self.canned_result()?;
        let (path, folder) = (self.path("driver.so"), format!("-DFOLDER={:?}", self.0.path()));
        build_library("link_driver.c", &path, &[&[&*folder, "-Wl,-Bsymbolic"], defines].concat());
        Some(path)
    }

    /// The calls that the driver has had since this was last asked.
    pub(crate) fn driver_calls(&self) -> String {
        let calls = fs::read_to_string(self.path("calls")).unwrap_or_default();
        self.write("calls", "");
        calls.lines().collect::<Vec<_>>().join(", ")
    }

    /// Builds `faulty_nvjitlink.c`.
    pub(crate) fn faulty_nvjitlink(&self, defines: &[&str]) -> Option<PathBuf> {
        let result = format!("-DRESULT={:?}", self.canned_result()?);
        let path = self.path("libnvJitLink.so.13");
        build_library("faulty_nvjitlink.c", &path, &[&[&*result], defines].concat());
        Some(path)
    }
}

pub(crate) fn toolchain_of(nvjitlink: &Path, driver: Option<&Path>) -> Toolchain {
    // SAFETY: these are NVIDIA's libraries, or our stand-ins for them.
    Toolchain::new(&unsafe {
        let search = Search::new().file(&catalog::NVJITLINK, nvjitlink);
        driver.into_iter().fold(search, |search, driver| search.file(&catalog::DRIVER, driver))
    })
}
