//! The result of a compile.

use std::fmt;
use std::path::{Path, PathBuf};

use bytes::Bytes;

use super::SourceFacts;
use crate::cache::{Moves, Stored};
use crate::tools::Outcome;
use crate::{Version, output};

/// A result of [`Compiler::compile`](super::Compiler::compile).
#[derive(Clone, serde::Serialize, serde::Deserialize)]
pub struct Compiled {
    pub(super) image: Bytes,
    pub(crate) facts: SourceFacts,
    pub(super) log: String,
    pub(super) options: Vec<String>,
    pub(super) left_out: Vec<String>,
    #[serde(with = "crate::any_path")]
    pub(super) library: PathBuf,
    pub(super) release: Version,
    pub(super) warnings: Vec<String>,
    pub(super) is_cached: bool,
}

impl Compiled {
    output::image_methods! {
        /// The PTX, LTO-IR, cubin or OptiX IR. PTX has no NUL at its end.
        #[doc(alias = "nvrtcGetPTX", alias = "nvrtcGetCUBIN", alias = "nvrtcGetLTOIR")]
    }

    /// What an expression given to [`instantiate`](super::Compiler::instantiate) is called in the code.
    #[doc(alias = "nvrtcGetLoweredName", alias = "mangled")]
    pub fn real_name(&self, expression: &str) -> Option<&str> {
        self.facts.real_name(expression)
    }

    /// Every header that was read from a file, CUDA's own too.
    ///
    /// A build script should watch these and the source, and the include folders for new files.
    pub fn included_files(&self) -> &[PathBuf] {
        &self.facts.included_files
    }

    /// NVRTC's warnings, and what it printed if it ran in a worker.
    #[doc(alias = "nvrtcGetProgramLog")]
    pub fn log(&self) -> &str {
        &self.log
    }

    /// The options that NVRTC got.
    pub fn options(&self) -> &[String] {
        &self.options
    }

    /// The optional ones that it did not get.
    pub fn left_out(&self) -> &[String] {
        &self.left_out
    }

    /// The NVRTC that compiled it.
    pub fn library(&self) -> &Path {
        &self.library
    }

    /// The CUDA release of that library.
    pub fn release(&self) -> Version {
        self.release
    }

    /// What the user may want to change, such as why the result is not cached.
    pub fn warnings(&self) -> &[String] {
        &self.warnings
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
        self.facts.relocate(moves);
        moves.texts(self.options.iter_mut().chain(&mut self.warnings).chain([&mut self.log]))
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
            .field("real_names", &self.facts.real_names)
            .field("options", &self.options())
            .field("library", &self.library)
            .field("is_cached", &self.is_cached)
            .finish_non_exhaustive()
    }
}
