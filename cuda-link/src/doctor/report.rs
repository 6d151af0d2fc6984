//! What the doctor found, as data.

use std::fmt;
use std::path::PathBuf;

use cuda_dyn::{FoundVia, Skipped};

use super::{Finding, Severity};
use crate::driver::health::finding::lossy_path;
use crate::{Arch, Version};

/// What is on a machine, what works there, and what is wrong.
///
/// `Display` gives one screen, fit for a bug report.
#[derive(Clone, Debug, serde::Serialize)]
#[non_exhaustive]
pub struct Report {
    /// The operating system and the processor.
    pub platform: String,
    /// The version of Linux's kernel module, if it is loaded.
    pub kernel_module: Option<String>,
    /// The driver library in use. If the loader would take another, a finding says so.
    pub driver: Option<Entry>,
    /// The newest CUDA that the driver runs, if it was asked and told.
    #[serde(serialize_with = "as_text")]
    pub driver_release: Option<Version>,
    /// The other files of the driver's name, in the loader's order.
    pub other_drivers: Vec<Entry>,
    /// The libraries that the driver in use loads on demand, under the names that it asks for.
    pub companions: Vec<Entry>,
    /// The GPUs as CUDA lists them or, if it lists none, as NVML does.
    pub gpus: Vec<Gpu>,
    /// Every install of CUDA. Each is named by the components that it has.
    pub installs: Vec<Entry>,
    /// The copy of each component that would be used.
    pub libraries: Vec<Entry>,
    /// The names and values of the variables that are set and bear on CUDA.
    #[serde(serialize_with = "as_map")]
    pub variables: Vec<(String, String)>,
    /// The driver's Tile IR compiler, if it has one and the file is right. It is not run.
    #[serde(serialize_with = "lossy_path")]
    pub tile_ir_compiler: Option<PathBuf>,
    /// `tileiras`, with which Tile IR runs on a driver that has no compiler for it. That way is open
    /// unless the entry has a [problem](Entry::problem). It is not run.
    pub tile_ir_assembler: Entry,
    /// One check for each [`Ability`].
    pub checks: Vec<Check>,
    pub(super) findings: Vec<Finding>,
}

fn as_text<S: serde::Serializer>(version: &Option<Version>, to: S) -> Result<S::Ok, S::Error> {
    serde::Serialize::serialize(&version.map(|version| version.to_string()), to)
}

fn as_map<S: serde::Serializer>(pairs: &[(String, String)], to: S) -> Result<S::Ok, S::Error> {
    to.collect_map(pairs.iter().map(|(name, value)| (name, value)))
}

impl Report {
    /// What is wrong or worth knowing, the worst first.
    pub fn findings(&self) -> &[Finding] {
        &self.findings
    }

    /// Whether a finding is an error.
    pub fn has_errors(&self) -> bool {
        self.findings.iter().any(|finding| finding.severity == Severity::Error)
    }
}

/// A library or an install in a [`Report`].
#[derive(Clone, Debug, Default, PartialEq, Eq, serde::Serialize)]
#[non_exhaustive]
pub struct Entry {
    /// What it is.
    pub name: String,
    /// Where it is, unless it is absent.
    #[serde(serialize_with = "lossy_path")]
    pub path: Option<PathBuf>,
    /// The driver's version for the driver's files, and the CUDA release for the rest.
    pub version: Option<String>,
    /// What led to it, such as `LD_LIBRARY_PATH`.
    pub found_via: Option<FoundVia>,
    /// Why it can't be used, if it can't.
    pub problem: Option<String>,
    /// The copies that came before it, each with why it was passed over.
    pub skipped: Vec<Skipped>,
    /// The names of what an install holds. Empty for a library.
    pub components: Vec<String>,
}

/// A GPU in a [`Report`].
#[derive(Clone, Debug, PartialEq, Eq, serde::Serialize, serde::Deserialize)]
#[non_exhaustive]
pub struct Gpu {
    /// Its product name, if it told.
    pub name: Option<String>,
    /// Its architecture, if it told.
    pub arch: Option<Arch>,
}

/// Something that the doctor tries for real.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, serde::Serialize)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum Ability {
    /// Initialising the driver, and finding a GPU.
    StartDriver,
    /// Linking PTX to a cubin.
    LinkPtx,
    /// Linking LTO-IR that the machine's own libNVVM or NVRTC has made.
    LinkLtoIr,
    /// Compiling NVVM IR to PTX.
    CompileNvvmIr,
    /// Having the driver compile and run PTX, with no help from this crate and none from its cache.
    DriverPtxJit,
    /// Loading a cubin and running it.
    RunCubin,
    /// Listing the GPUs through NVML.
    Nvml,
}

impl fmt::Display for Ability {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(match self {
            Self::StartDriver => "start the driver",
            Self::LinkPtx => "link PTX",
            Self::LinkLtoIr => "link LTO-IR",
            Self::CompileNvvmIr => "compile NVVM IR",
            Self::DriverPtxJit => "driver's PTX JIT",
            Self::RunCubin => "run a cubin",
            Self::Nvml => "NVML",
        })
    }
}

/// How a [`Check`] ended.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, serde::Serialize)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum Outcome {
    /// It was tried, and worked.
    Works,
    /// It was tried, and failed. A finding says why.
    Fails,
    /// Something that it needs is missing.
    NotTried,
}

impl fmt::Display for Outcome {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(match self {
            Self::Works => "works",
            Self::Fails => "FAILS",
            Self::NotTried => "not tried",
        })
    }
}

/// One try of an [`Ability`].
#[derive(Clone, Debug, PartialEq, Eq, serde::Serialize)]
#[non_exhaustive]
pub struct Check {
    /// What was to be tried.
    pub ability: Ability,
    /// How it ended.
    pub outcome: Outcome,
    /// What did the work, what failed, or why it was not tried.
    pub detail: String,
    /// The result code of the C function that failed.
    pub code: Option<i32>,
}
