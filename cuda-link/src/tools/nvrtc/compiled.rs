//! The result of a compile.

use std::path::PathBuf;

use bytes::Bytes;

use super::SourceFacts;
use crate::cache::{Moves, Stored};
use crate::tools::methods::compiled_methods;
use crate::{Version, output};

/// A result of [`Compiler::compile`](crate::nvrtc::Compiler::compile).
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

    /// What an expression given to [`instantiate`](crate::nvrtc::Compiler::instantiate) is called in the code.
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
}

compiled_methods!(facts.real_names);

impl Stored for Compiled {
    fn relocate(&mut self, moves: &Moves) -> Option<()> {
        moves.path(&mut self.library);
        self.facts.relocate(moves);
        moves.texts(self.options.iter_mut().chain(&mut self.warnings).chain([&mut self.log]))
    }
}
