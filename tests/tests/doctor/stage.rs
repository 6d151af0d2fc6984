//! A machine in a folder.

use std::ffi::OsString;
use std::fs;
use std::path::{Path, PathBuf};

use cuda_link::Error;
use cuda_link::cuda_dyn::{Environment, Platform, Search};
use cuda_link::doctor::{Ability, Check, Doctor, Finding, FindingId, Report, Severity};
use tempfile::TempDir;
use tests::build_library;

pub(crate) const HOST: &str = "580.82.09";
pub(crate) const NEWER: &str = "590.44.01";
pub(crate) const OLDER: &str = "575.57.08";

/// A folder that the loader always searches.
pub(crate) const SYSTEM: &str = "usr/lib64";
pub(crate) const COMPAT: &str = "usr/local/cuda/compat";
pub(crate) const JIT: &str = "libnvidia-ptxjitcompiler.so.1";

pub(crate) struct Stage {
    folder: TempDir,
    variables: Vec<(&'static str, OsString)>,
}

pub(crate) fn branch(version: &str) -> u32 {
    version.split('.').next().unwrap().parse().unwrap()
}

impl Stage {
    pub(crate) fn empty() -> Self {
        Self { folder: TempDir::new().unwrap(), variables: Vec::new() }
    }

    /// The kernel's side of a machine with one GPU.
    pub(crate) fn with_gpu() -> Self {
        let stage = Self::empty();
        let banner = format!("NVRM version: NVIDIA UNIX x86_64 Kernel Module  {HOST}  Tue Sep 2\n");
        stage.write("proc/driver/nvidia/version", &banner);
        for node in ["dev/nvidiactl", "dev/nvidia0", "dev/nvidia-uvm"] {
            stage.write(node, "");
        }
        stage
    }

    pub(crate) fn healthy() -> Self {
        let stage = Self::with_gpu();
        stage.whole_driver(SYSTEM, HOST, &[]);
        stage
    }

    pub(crate) fn path(&self, relative: &str) -> PathBuf {
        self.folder.path().join(relative)
    }

    pub(crate) fn file(&self, folder: &str, name: &str) -> PathBuf {
        self.path(folder).join(name)
    }

    pub(crate) fn write(&self, relative: &str, text: &str) -> PathBuf {
        let path = self.path(relative);
        fs::create_dir_all(path.parent().unwrap()).unwrap();
        fs::write(&path, text).unwrap();
        path
    }

    pub(crate) fn remove(&self, folder: &str, name: &str) {
        fs::remove_file(self.file(folder, name)).unwrap();
    }

    pub(crate) fn link(&self, folder: &str, name: &str, target: impl AsRef<Path>) -> PathBuf {
        let link = self.file(folder, name);
        fs::create_dir_all(self.path(folder)).unwrap();
        let _ = fs::remove_file(&link);
        std::os::unix::fs::symlink(target, &link).unwrap();
        link
    }

    pub(crate) fn set(&mut self, name: &'static str, value: impl Into<OsString>) {
        self.variables.push((name, value.into()));
    }

    pub(crate) fn library_path(&self, folders: &[&str]) -> OsString {
        std::env::join_paths(folders.iter().map(|folder| self.path(folder))).unwrap()
    }

    pub(crate) fn set_library_path(&mut self, folders: &[&str]) {
        self.set("LD_LIBRARY_PATH", self.library_path(folders));
    }

    /// `<stem>.so.<version>`, and a link to it under the name that the loader is asked for.
    fn library(
        &self,
        source: &str,
        at: (&str, &str, &str),
        number: &str,
        flags: &[&str],
    ) -> PathBuf {
        let (folder, stem, version) = at;
        let (full, soname) = (format!("{stem}.so.{version}"), format!("{stem}.so.{number}"));
        let named = format!("-Wl,-soname,{soname}");
        build_library(source, &self.file(folder, &full), &[&[&*named], flags].concat());
        if full != soname {
            self.link(folder, &soname, &full);
        }
        self.file(folder, &soname)
    }

    pub(crate) fn driver(&self, folder: &str, version: &str, flags: &[&str]) -> PathBuf {
        let mut names = vec![JIT.to_owned(), format!("libnvidia-gpucomp.so.{version}")];
        names.extend(["libnvidia-nvvm.so.4".into(), "libnvidia-nvvm70.so.4".into()]);
        names.extend((branch(version) >= 590).then(|| format!("libnvidia-tileiras.so.{version}")));
        let names = format!("-DNAMES=\"{}\"", names.join("\\0"));
        self.library(
            "doctor_driver.c",
            (folder, "libcuda", version),
            "1",
            &[&[&*names], flags].concat(),
        )
    }

    pub(crate) fn companion(
        &self,
        folder: &str,
        name: &str,
        version: &str,
        flags: &[&str],
    ) -> PathBuf {
        let number = match name {
            "ptxjitcompiler" => "1",
            "nvvm" | "nvvm70" => "4",
            _ => version,
        };
        let (stem, branch) = (format!("libnvidia-{name}"), format!("-DBRANCH={}", branch(version)));
        self.library(
            "doctor_companion.c",
            (folder, &stem, version),
            number,
            &[&[&*branch], flags].concat(),
        )
    }

    pub(crate) fn nvml(&self, folder: &str, version: &str, flags: &[&str]) -> PathBuf {
        self.library("doctor_nvml.c", (folder, "libnvidia-ml", version), "1", flags)
    }

    /// What a forward-compatibility package holds.
    pub(crate) fn compat_driver(&self, folder: &str, version: &str, flags: &[&str]) -> PathBuf {
        for name in ["ptxjitcompiler", "nvvm", "gpucomp"] {
            self.companion(folder, name, version, &[]);
        }
        self.driver(folder, version, flags)
    }

    /// What a healthy host has.
    pub(crate) fn whole_driver(&self, folder: &str, version: &str, flags: &[&str]) -> PathBuf {
        self.nvml(folder, version, &[]);
        self.compat_driver(folder, version, flags)
    }

    pub(crate) fn search(&self) -> Search {
        let staged = Environment::staged(Platform::HOST, self.folder.path());
        let environment = self
            .variables
            .iter()
            .fold(staged, |machine, (name, value)| machine.with_variable(name, value));
        // SAFETY: the tree holds our stand-ins, and the variables lead to NVIDIA's wheels.
        unsafe { Search::in_environment(environment) }
    }

    /// From the files alone.
    pub(crate) fn look(&self) -> Report {
        Doctor::new().search(&self.search()).run()
    }

    pub(crate) fn doctor(&self) -> Doctor {
        let patient = std::time::Duration::from_secs(600);
        Doctor::new().search(&self.search()).worker(&tests::worker()).timeout(patient)
    }

    pub(crate) fn explain(&self, code: i32) -> Error {
        cuda_link::driver::explain_with(code, &self.search()).unwrap()
    }
}

/// The errors and warnings.
pub(crate) fn problems(report: &Report) -> Vec<FindingId> {
    let findings = report.findings().iter().filter(|finding| finding.severity() > Severity::Info);
    findings.map(Finding::id).collect()
}

/// The finding of this id, which must be the only error or warning.
#[track_caller]
pub(crate) fn only(report: &Report, id: FindingId) -> &Finding {
    assert_eq!(problems(report), [id], "{report}");
    finding(report, id)
}

#[track_caller]
pub(crate) fn finding(report: &Report, id: FindingId) -> &Finding {
    report
        .findings()
        .iter()
        .find(|finding| finding.id() == id)
        .unwrap_or_else(|| panic!("no {id}: {report}"))
}

pub(crate) fn check(report: &Report, ability: Ability) -> &Check {
    report.checks.iter().find(|check| check.ability == ability).unwrap()
}

pub(crate) fn text(path: &Path) -> &str {
    path.to_str().unwrap()
}

#[track_caller]
pub(crate) fn assert_says(said: impl ToString, parts: &[&str]) {
    let said = said.to_string();
    for part in parts {
        assert!(said.contains(part), "{part:?} is not in:\n{said}");
    }
}

/// Runs the commands of a fix in a shell, on the stage, and keeps the library path that it leaves.
pub(crate) fn apply(stage: &mut Stage, fix: &str) {
    let commands = fix.split('`').nth(1).unwrap_or_else(|| panic!("no command in {fix}"));
    let before = stage.search().environment().variable("LD_LIBRARY_PATH").map(OsString::from);
    let script = format!("{} && printf %s \"$LD_LIBRARY_PATH\"", commands.replace("sudo ", ""));
    let mut shell = std::process::Command::new("sh");
    shell.args(["-c", &script]).env("LD_LIBRARY_PATH", before.unwrap_or_default());
    let output = shell.output().unwrap();
    assert!(output.status.success(), "{script}");
    stage.set("LD_LIBRARY_PATH", String::from_utf8(output.stdout).unwrap());
}

/// Tests that run outside a stage see the machine's own driver too.
pub(crate) fn has_no_real_driver() -> bool {
    let has_one = !Search::new().loader_candidates("libcuda.so.1").is_empty()
        || Path::new("/proc/driver/nvidia").exists();
    let is_own_process = std::env::var_os("CUDA_LINK_TEST_CHILD").is_some();
    if has_one && !is_own_process {
        tests::skip("this machine has a driver, which would mix with the stand-in");
    }
    !has_one || is_own_process
}
