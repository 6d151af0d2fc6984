//! The outcome of choosing a backend.

use std::fmt;
use std::path::{Path, PathBuf};

use super::Feature;
use crate::Version;
use crate::wire::{wire_enum, wire_struct};

/// What does the linking.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[cfg_attr(feature = "serde", derive(serde::Serialize, serde::Deserialize))]
#[cfg_attr(feature = "serde", serde(rename_all = "lowercase"))]
#[non_exhaustive]
pub enum Backend {
    /// The nvJitLink library and its `ptxas`. Needs no GPU.
    NvJitLink,
    /// The driver's linker. Uses the current context, or else the first GPU's primary one.
    #[doc(alias = "cuLink")]
    Driver,
}

wire_enum!(Backend { NvJitLink = 0, Driver = 1 });

impl Backend {
    /// Whether this backend has `feature` in that CUDA release.
    pub fn supports(self, feature: Feature, release: Version) -> bool {
        feature.releases(self).contains(release)
    }
}

impl fmt::Display for Backend {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(match self {
            Self::NvJitLink => "nvJitLink",
            Self::Driver => "the driver",
        })
    }
}

/// How a link is done, and why.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Plan {
    pub(super) backend: Backend,
    pub(super) library: PathBuf,
    pub(super) release: Version,
    pub(super) reason: String,
    pub(super) lto: bool,
    pub(super) is_split: bool,
    pub(super) warnings: Vec<String>,
}

wire_struct!(Plan { backend, library, release, reason, lto, is_split, warnings });

impl Plan {
    /// The backend.
    pub fn backend(&self) -> Backend {
        self.backend
    }

    /// The backend's library file.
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

    /// Whether each PTX module is compiled by `ptxas`, on a core of its own.
    pub fn is_split(&self) -> bool {
        self.is_split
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
