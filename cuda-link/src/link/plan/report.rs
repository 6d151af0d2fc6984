//! What the caller is told of how a link is done.

use std::path::{Path, PathBuf};

use crate::Version;
use crate::options::{Backend, Feature};

/// How one module becomes machine code.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, serde::Serialize, serde::Deserialize)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum Compilation {
    /// As a program of its own, which gives the kernels that plain `ptxas` gives.
    WholeProgram,
    /// So that other modules can call it, and it them. Its kernels may be slower.
    Relocatable,
    /// Together with the other IR, by link-time optimisation.
    Lto,
    /// It is machine code already.
    Precompiled,
}

/// One module of a [`Plan`]. An object or an archive may hold several.
#[derive(Clone, Debug, PartialEq, Eq, Hash, serde::Serialize, serde::Deserialize)]
pub struct PlannedModule {
    pub(crate) name: String,
    pub(crate) compilation: Compilation,
}

impl PlannedModule {
    /// The input's name, or for a member of an archive `libm.a(sin.o)`.
    pub fn name(&self) -> &str {
        &self.name
    }

    /// How it is compiled.
    pub fn compilation(&self) -> Compilation {
        self.compilation
    }
}

/// How a link is done, and why.
#[derive(Clone, Debug, PartialEq, Eq, serde::Serialize, serde::Deserialize)]
pub struct Plan {
    pub(crate) backend: Backend,
    #[serde(with = "crate::any_path")]
    pub(crate) library: PathBuf,
    pub(crate) release: Version,
    pub(crate) reason: String,
    pub(crate) lto: bool,
    pub(crate) is_split: bool,
    #[serde(with = "crate::any_path::option")]
    pub(crate) ptxas: Option<PathBuf>,
    pub(crate) modules: Vec<PlannedModule>,
    pub(crate) adaptations: Vec<String>,
    pub(crate) warnings: Vec<String>,
}

impl Plan {
    pub(crate) fn new(backend: Backend, library: PathBuf, release: Version) -> Self {
        let (reason, lto, is_split, ptxas, modules, adaptations, warnings) = Default::default();
        Self {
            backend,
            library,
            release,
            reason,
            lto,
            is_split,
            ptxas,
            modules,
            adaptations,
            warnings,
        }
    }

    /// The backend.
    pub fn backend(&self) -> Backend {
        self.backend
    }

    /// The backend's library file. It is [`ptxas`](Self::ptxas) itself where that does all the
    /// work, and has no nvJitLink of its release beside it.
    pub fn library(&self) -> &Path {
        &self.library
    }

    /// The CUDA release of that library.
    pub fn release(&self) -> Version {
        self.release
    }

    /// Why this backend was chosen.
    pub fn reason(&self) -> &str {
        &self.reason
    }

    /// Whether link-time optimisation is on.
    pub fn is_lto(&self) -> bool {
        self.lto
    }

    /// Whether modules or kernels are compiled side by side, before they are linked.
    ///
    /// With LTO only the link itself finds that out, so [`Linker::plan`](crate::link::Linker::plan)
    /// can't tell.
    pub fn is_split(&self) -> bool {
        self.is_split
    }

    /// The `ptxas` that compiles some or all of the modules.
    pub fn ptxas(&self) -> Option<&Path> {
        self.ptxas.as_deref()
    }

    /// Each module that joins the link, in the order of the inputs, and how it is compiled.
    pub fn modules(&self) -> &[PlannedModule] {
        &self.modules
    }

    /// What was done so that libNVVM takes IR from upstream LLVM, such as adding its version.
    pub fn adaptations(&self) -> &[String] {
        &self.adaptations
    }

    /// What the user may want to change: a fallback, a slow path, an input that was left out.
    pub fn warnings(&self) -> &[String] {
        &self.warnings
    }

    /// Whether the chosen backend has `feature` in its release.
    pub fn supports(&self, feature: Feature) -> bool {
        self.backend.supports(feature, self.release)
    }
}
