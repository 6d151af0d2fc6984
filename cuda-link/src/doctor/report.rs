//! What the doctor found, as data.

use std::fmt;
use std::path::{Path, PathBuf};

use cuda_dyn::{FoundVia, Skipped};

use super::{Finding, Severity};
use crate::driver::health::finding::lossy_path;
use crate::{Arch, Version};

/// What is on a machine, what works there, and what is wrong.
///
/// `Display` gives one screen, fit for a bug report.
#[derive(Clone, Debug, serde::Serialize)]
pub struct Report {
    pub(super) platform: String,
    pub(super) kernel_module: Option<String>,
    pub(super) driver: Option<Entry>,
    #[serde(serialize_with = "as_text")]
    pub(super) driver_release: Option<Version>,
    pub(super) other_drivers: Vec<Entry>,
    pub(super) companions: Vec<Entry>,
    pub(super) gpus: Vec<Gpu>,
    pub(super) installs: Vec<Entry>,
    pub(super) libraries: Vec<Entry>,
    #[serde(serialize_with = "as_map")]
    pub(super) variables: Vec<(String, String)>,
    #[serde(serialize_with = "lossy_path")]
    pub(super) tile_ir_compiler: Option<PathBuf>,
    pub(super) tile_ir_assembler: Entry,
    pub(super) checks: Vec<Check>,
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

    /// One for each [`Ability`].
    pub fn checks(&self) -> &[Check] {
        &self.checks
    }

    /// The version of Linux's kernel module, if it is loaded.
    pub fn kernel_module(&self) -> Option<&str> {
        self.kernel_module.as_deref()
    }

    /// The driver library in use. If the loader would take another, a finding says so.
    pub fn driver(&self) -> Option<&Entry> {
        self.driver.as_ref()
    }

    /// The newest CUDA that the driver runs, if it was asked and told.
    pub fn driver_release(&self) -> Option<Version> {
        self.driver_release
    }

    /// The other files of the driver's name, in the loader's order.
    pub fn other_drivers(&self) -> &[Entry] {
        &self.other_drivers
    }

    /// The libraries that the driver in use loads on demand, under the names that it asks for.
    pub fn companions(&self) -> &[Entry] {
        &self.companions
    }

    /// The driver's Tile IR compiler, if it has one and the file is right. It is not run.
    pub fn tile_ir_compiler(&self) -> Option<&Path> {
        self.tile_ir_compiler.as_deref()
    }

    /// `tileiras`, with which Tile IR runs on a driver that has no compiler for it. That way is open
    /// unless the entry has a [problem](Entry::problem). It is not run.
    pub fn tile_ir_assembler(&self) -> &Entry {
        &self.tile_ir_assembler
    }

    /// The GPUs as CUDA lists them or, if it lists none, as NVML does.
    pub fn gpus(&self) -> &[Gpu] {
        &self.gpus
    }

    /// Every install of CUDA. Each is named by the components that it has.
    pub fn installs(&self) -> &[Entry] {
        &self.installs
    }

    /// The copy of each component that would be used.
    pub fn libraries(&self) -> &[Entry] {
        &self.libraries
    }

    /// The names and values of the variables that are set and bear on CUDA.
    pub fn variables(&self) -> &[(String, String)] {
        &self.variables
    }
}

/// A library or an install in a [`Report`].
#[derive(Clone, Debug, Default, PartialEq, Eq, serde::Serialize)]
pub struct Entry {
    pub(super) name: String,
    #[serde(serialize_with = "lossy_path")]
    pub(super) path: Option<PathBuf>,
    pub(super) version: Option<String>,
    pub(super) found_via: Option<FoundVia>,
    pub(super) problem: Option<String>,
    pub(super) skipped: Vec<Skipped>,
    pub(super) components: Vec<String>,
}

impl Entry {
    /// What it is.
    pub fn name(&self) -> &str {
        &self.name
    }

    /// Where it is, unless it is absent.
    pub fn path(&self) -> Option<&Path> {
        self.path.as_deref()
    }

    /// The driver's version for the driver's files, and the CUDA release for the rest.
    pub fn version(&self) -> Option<&str> {
        self.version.as_deref()
    }

    /// What led to it, such as `LD_LIBRARY_PATH`.
    pub fn found_via(&self) -> Option<&FoundVia> {
        self.found_via.as_ref()
    }

    /// Why it can't be used, if it can't.
    pub fn problem(&self) -> Option<&str> {
        self.problem.as_deref()
    }

    /// The copies that came before it, each with why it was passed over.
    pub fn skipped(&self) -> &[Skipped] {
        &self.skipped
    }

    /// The names of what an install holds. Empty for a library.
    pub fn components(&self) -> &[String] {
        &self.components
    }
}

/// A GPU in a [`Report`].
#[derive(Clone, Debug, PartialEq, Eq, serde::Serialize, serde::Deserialize)]
pub struct Gpu {
    pub(super) name: Option<String>,
    pub(super) arch: Option<Arch>,
}

impl Gpu {
    /// Its product name, if it told.
    pub fn name(&self) -> Option<&str> {
        self.name.as_deref()
    }

    /// Its architecture, if it told.
    pub fn arch(&self) -> Option<Arch> {
        self.arch
    }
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
pub struct Check {
    pub(super) ability: Ability,
    pub(super) outcome: Outcome,
    pub(super) detail: String,
    pub(super) code: Option<i32>,
}

impl Check {
    /// What was to be tried.
    pub fn ability(&self) -> Ability {
        self.ability
    }

    /// How it ended.
    pub fn outcome(&self) -> Outcome {
        self.outcome
    }

    /// What did the work, what failed, or why it was not tried.
    pub fn detail(&self) -> &str {
        &self.detail
    }

    /// The result code of the C function that failed.
    pub fn code(&self) -> Option<i32> {
        self.code
    }
}
