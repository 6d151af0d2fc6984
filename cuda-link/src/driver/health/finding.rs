//! What a check has to say.

use std::fmt;
use std::path::{Path, PathBuf};

/// How much a [`Finding`] matters. The least comes first.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
#[cfg_attr(feature = "serde", derive(serde::Serialize), serde(rename_all = "lowercase"))]
#[non_exhaustive]
pub enum Severity {
    /// Nothing is wrong, but it may explain a surprise.
    Info,
    /// Some programs will fail.
    Warning,
    /// Something that CUDA programs commonly do fails.
    Error,
}

impl fmt::Display for Severity {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(match self {
            Self::Info => "info",
            Self::Warning => "warning",
            Self::Error => "error",
        })
    }
}

macro_rules! ids {
    ($($(#[$doc:meta])* $name:ident = $text:literal,)*) => {
        /// The kinds of [`Finding`]. Each keeps its meaning and its [text](Self::as_str) for ever.
        #[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
        #[cfg_attr(feature = "serde", derive(serde::Serialize))]
        #[non_exhaustive]
        pub enum FindingId {
            $($(#[$doc])* #[cfg_attr(feature = "serde", serde(rename = $text))] $name,)*
        }

        impl FindingId {
            /// Every id.
            pub const ALL: &[Self] = &[$(Self::$name),*];

            /// The id as reports and the troubleshooting page spell it, as in `driver-stub`.
            pub const fn as_str(self) -> &'static str {
                match self {
                    $(Self::$name => $text,)*
                }
            }
        }
    };
}

ids! {
    /// There is no GPU to use.
    NoGpu = "no-gpu",
    /// The program is linked statically, and can load no library.
    StaticProgram = "static-program",
    /// A `CUDA_DYN_*` variable, or the program, chose something unusable.
    BadChoice = "bad-choice",
    /// The kernel module is loaded, but the driver's library is not there.
    DriverMissing = "driver-missing",
    /// The loader takes the toolkit's stub for the driver.
    DriverStub = "driver-stub",
    /// The driver's library is damaged, or does not load.
    DriverUnusable = "driver-unusable",
    /// The loader does not lead other programs to the driver that works.
    DriverNotOnPath = "driver-not-on-path",
    /// An older driver library comes before the one that suits the kernel module.
    OldDriverFirst = "old-driver-first",
    /// The driver's library does not suit the kernel module, and a reboot will not help.
    DriverMismatch = "driver-mismatch",
    /// The installed driver is not the one that the kernel is running.
    RebootNeeded = "reboot-needed",
    /// A forward-compatibility driver is in use.
    CompatDriver = "compat-driver",
    /// A forward-compatibility driver is in use where it can't work.
    CompatUnsupported = "compat-unsupported",
    /// There is a GPU, but its kernel module is not loaded.
    ModuleNotLoaded = "module-not-loaded",
    /// A device node is missing.
    DeviceAbsent = "device-absent",
    /// A device node may not be opened.
    DeviceDenied = "device-denied",
    /// `CUDA_VISIBLE_DEVICES` leaves no GPU.
    GpusHidden = "gpus-hidden",
    /// The driver fails, and the machine was suspended.
    Suspended = "suspended",
    /// A library that the driver loads on demand is not where the loader looks.
    CompanionAbsent = "companion-absent",
    /// A library that the driver loads on demand is a link to nothing.
    CompanionDangling = "companion-dangling",
    /// A library that the driver loads on demand belongs to another version of the driver.
    CompanionWrongVersion = "companion-wrong-version",
    /// A library that the driver loads on demand was built for another processor.
    CompanionWrongProcessor = "companion-wrong-processor",
    /// A library that the driver loads on demand is damaged, unreadable or not that library.
    CompanionUnusable = "companion-unusable",
    /// A library that the driver loads on demand needs another that is missing.
    CompanionLacksDependency = "companion-lacks-dependency",
    /// A variable turns the driver's PTX compiler off.
    JitDisabled = "jit-disabled",
    /// NVML is not there.
    NvmlMissing = "nvml-missing",
    /// The loader takes the toolkit's stub for NVML.
    NvmlStub = "nvml-stub",
    /// NVML and the kernel module are of different versions.
    NvmlMismatch = "nvml-mismatch",
    /// The driver can't run this major release of CUDA.
    CudaTooNew = "cuda-too-new",
    /// A compiler writes PTX that is newer than the driver reads.
    PtxTooNew = "ptx-too-new",
    /// This release of CUDA has dropped the GPU.
    GpuTooOld = "gpu-too-old",
    /// nvJitLink can't read the LTO-IR that the compiler writes.
    LinkerTooOld = "linker-too-old",
    /// nvJitLink or libNVVM is not installed.
    LibraryMissing = "library-missing",
    /// Other programs get an older copy of a library than this one does.
    LibraryShadowed = "library-shadowed",
    /// Variables such as `CUDA_HOME` and `CUDA_PATH` name different toolkits.
    VariablesDisagree = "variables-disagree",
    /// NVIDIA's code crashed in a live check.
    CheckCrashed = "check-crashed",
    /// NVIDIA's code did not answer in time in a live check.
    CheckHung = "check-hung",
    /// The process for a live check could not be started.
    CheckNotRun = "check-not-run",
    /// A live check failed, and nothing that was looked at explains it.
    UnknownCause = "unknown-cause",
    /// nvcc has no host compiler, or refuses the one that it has.
    HostCompiler = "host-compiler",
    /// Another kernel driver, such as nouveau, holds the GPU.
    OtherKernelDriver = "other-kernel-driver",
    /// The NVLink fabric is not up, as when Fabric Manager does not run.
    FabricNotReady = "fabric-not-ready",
    /// The GPU's compute mode lets no further process in.
    ComputeMode = "compute-mode",
    /// MIG is on, and there is no instance to use.
    MigWithoutInstance = "mig-without-instance",
    /// The name of one of the driver's libraries leads to an empty file, and the right one is there.
    EmptyDriverFile = "empty-driver-file",
    /// The driver gave a code whose usual causes are known, but can't be seen from here.
    DriverRefused = "driver-refused",
    /// Two parts of the toolkit that work together are from releases that don't.
    ReleaseMismatch = "release-mismatch",
    /// There is a `ptxas`, but it does not run.
    PtxasUnusable = "ptxas-unusable",
    /// NVRTC lacks CUDA's own headers.
    HeadersMissing = "headers-missing",
    /// NVRTC lacks the library that holds its built-in functions.
    BuiltinsMissing = "builtins-missing",
    /// A GPU has fallen off the bus, or needs a reset.
    GpuLost = "gpu-lost",
}

impl fmt::Display for FindingId {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(self.as_str())
    }
}

/// One thing that is wrong with a machine, or worth knowing about it.
#[derive(Clone, Debug, PartialEq, Eq)]
#[cfg_attr(feature = "serde", derive(serde::Serialize))]
pub struct Finding {
    pub(crate) id: FindingId,
    pub(crate) severity: Severity,
    pub(crate) message: String,
    #[cfg_attr(feature = "serde", serde(serialize_with = "lossy_path"))]
    pub(crate) path: Option<PathBuf>,
    pub(crate) evidence: Vec<String>,
    pub(crate) fix: String,
}

/// JSON has no room for bytes that are not UTF-8.
#[cfg(feature = "serde")]
pub(crate) fn lossy_path<S: serde::Serializer>(
    path: &Option<PathBuf>,
    to: S,
) -> Result<S::Ok, S::Error> {
    serde::Serialize::serialize(&path.as_deref().map(Path::to_string_lossy), to)
}

impl Finding {
    /// Its kind.
    pub fn id(&self) -> FindingId {
        self.id
    }

    /// How much it matters.
    pub fn severity(&self) -> Severity {
        self.severity
    }

    /// What is wrong, and what fails because of it.
    pub fn message(&self) -> &str {
        &self.message
    }

    /// The file or folder at fault. For a missing file, where it should be.
    pub fn path(&self) -> Option<&Path> {
        self.path.as_deref()
    }

    /// The further facts that it rests on.
    pub fn evidence(&self) -> &[String] {
        &self.evidence
    }

    /// What to do. Commands are between backticks.
    pub fn fix(&self) -> &str {
        &self.fix
    }

    pub(crate) fn new(
        id: FindingId,
        severity: Severity,
        message: impl Into<String>,
        fix: impl Into<String>,
    ) -> Self {
        let (message, fix) = (message.into(), fix.into());
        Self { id, severity, message, path: None, evidence: Vec::new(), fix }
    }

    pub(crate) fn error(id: FindingId, message: impl Into<String>, fix: impl Into<String>) -> Self {
        Self::new(id, Severity::Error, message, fix)
    }

    pub(crate) fn warning(
        id: FindingId,
        message: impl Into<String>,
        fix: impl Into<String>,
    ) -> Self {
        Self::new(id, Severity::Warning, message, fix)
    }

    pub(crate) fn info(id: FindingId, message: impl Into<String>, fix: impl Into<String>) -> Self {
        Self::new(id, Severity::Info, message, fix)
    }

    pub(crate) fn at(mut self, path: impl Into<PathBuf>) -> Self {
        self.path = Some(path.into());
        self
    }

    pub(crate) fn with_evidence(mut self, facts: impl IntoIterator<Item = String>) -> Self {
        self.evidence.extend(facts);
        self
    }
}

impl fmt::Display for Finding {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{} [{}]: {}", self.severity, self.id, self.message)?;
        for line in self.evidence.iter().flat_map(|fact| fact.lines()) {
            write!(f, "\n  | {}", line.trim())?;
        }
        write!(f, "\n  fix: {}", self.fix)
    }
}
