//! The result of a compile.

use std::path::PathBuf;

use bytes::Bytes;

use crate::cache::{Moves, Stored};
use crate::tools::methods::compiled_methods;
use crate::{Version, output};

/// A checked result of [`Compiler::compile`](crate::nvvm::Compiler::compile).
#[derive(Clone, serde::Serialize, serde::Deserialize)]
pub struct Compiled {
    pub(super) image: Bytes,
    pub(super) kernels: Vec<String>,
    pub(super) log: String,
    pub(super) options: Vec<String>,
    pub(super) left_out: Vec<String>,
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

    /// What was done so that libNVVM takes IR from upstream LLVM, such as adding its version.
    pub fn adaptations(&self) -> &[String] {
        &self.adaptations
    }
}

compiled_methods!(kernels);

impl Stored for Compiled {
    fn relocate(&mut self, moves: &Moves) -> Option<()> {
        moves.path(&mut self.library);
        moves.texts(self.warnings.iter_mut().chain(&mut self.adaptations).chain([&mut self.log]))
    }
}
