//! The result of a compile.

use std::fmt;
use std::path::{Path, PathBuf};

use bytes::Bytes;

use super::settings::Flags;
use crate::cache::{Moves, Stored};
use crate::tools::Outcome;
use crate::{Version, output};

/// A checked result of [`Compiler::compile`](super::Compiler::compile).
#[derive(Clone, serde::Serialize, serde::Deserialize)]
pub struct Compiled {
    pub(super) image: Bytes,
    pub(super) kernels: Vec<String>,
    pub(super) log: String,
    pub(super) flags: Flags,
    #[serde(with = "crate::any_path")]
    pub(super) library: PathBuf,
    pub(super) release: Version,
    pub(super) warnings: Vec<String>,
    pub(super) adaptations: Vec<String>,
    pub(super) is_cached: bool,
}

impl Compiled {
    output::image_methods! {
        /// The PTX or LTO-IR. PTX has no NUL at its end.
        #[doc(alias = "nvvmGetCompiledResult")]
    }

    /// The names of its kernels.
    pub fn kernels(&self) -> &[String] {
        &self.kernels
    }

    /// libNVVM's notes, and what it printed if it ran in a worker.
    #[doc(alias = "nvvmGetProgramLog")]
    pub fn log(&self) -> &str {
        &self.log
    }

    /// The options that libNVVM got.
    pub fn options(&self) -> &[String] {
        &self.flags.passed
    }

    /// The optional ones that it did not get, `-numba-debug` among them.
    pub fn left_out(&self) -> &[String] {
        &self.flags.left_out
    }

    /// The libNVVM that compiled it.
    pub fn library(&self) -> &Path {
        &self.library
    }

    /// The CUDA release of that library.
    pub fn release(&self) -> Version {
        self.release
    }

    /// What the user may want to change, such as a cache that can't be written.
    pub fn warnings(&self) -> &[String] {
        &self.warnings
    }

    /// What was done so that libNVVM takes IR from upstream LLVM, such as adding its version.
    pub fn adaptations(&self) -> &[String] {
        &self.adaptations
    }
}

impl Outcome for Compiled {
    fn note_cache(&mut self, is_hit: bool, warnings: Vec<String>) {
        self.is_cached = is_hit;
        self.warnings.extend(warnings);
    }
}

impl Stored for Compiled {
    fn relocate(&mut self, moves: &Moves) -> Option<()> {
        moves.path(&mut self.library);
        moves.texts(self.warnings.iter_mut().chain(&mut self.adaptations).chain([&mut self.log]))
    }
}

impl AsRef<[u8]> for Compiled {
    fn as_ref(&self) -> &[u8] {
        self.bytes()
    }
}

impl fmt::Debug for Compiled {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Compiled")
            .field("bytes", &self.image.len())
            .field("kernels", &self.kernels)
            .field("options", &self.options())
            .field("library", &self.library)
            .field("is_cached", &self.is_cached)
            .finish_non_exhaustive()
    }
}
