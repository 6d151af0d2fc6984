//! The result of a link.

use std::fmt;

use bytes::Bytes;

use super::{Kernel, Plan};
use crate::cache::{Moves, Stored};
use crate::output;
use crate::tools::Outcome;
use crate::tools::nvrtc::SourceFacts;

/// A checked result of [`Linker::link`](super::Linker::link).
#[derive(Clone, serde::Serialize, serde::Deserialize)]
pub struct Linked {
    pub(super) image: Bytes,
    pub(super) kernels: Vec<Kernel>,
    pub(super) info_log: String,
    pub(super) error_log: String,
    pub(super) plan: Plan,
    pub(super) facts: SourceFacts,
    pub(super) is_cached: bool,
}

impl Linked {
    output::image_methods! {
        /// The cubin, fatbin, LTO-IR or PTX. PTX has no NUL at its end.
    }

    /// The cubin's kernels, with what each one uses. Empty for PTX and LTO-IR.
    ///
    /// For a fatbin, each kernel is described as in the first architecture that has it.
    pub fn kernels(&self) -> &[Kernel] {
        &self.kernels
    }

    /// What an expression given to [`instantiate`](super::Linker::instantiate) is called in the code.
    #[doc(alias = "nvrtcGetLoweredName", alias = "mangled")]
    pub fn real_name(&self, expression: &str) -> Option<&str> {
        self.facts.real_name(expression)
    }

    #[cfg(feature = "build")]
    pub(crate) fn real_names(&self) -> &[(String, String)] {
        &self.facts.real_names
    }

    /// Every header that was read from a file, CUDA's own too.
    ///
    /// A build script should watch these and the source, and the include folders for new files.
    pub fn included_files(&self) -> &[std::path::PathBuf] {
        &self.facts.included_files
    }

    /// The compilers' and the linker's notes, and what they printed if they ran in a worker.
    #[doc(alias = "nvJitLinkGetInfoLog")]
    pub fn info_log(&self) -> &str {
        &self.info_log
    }

    /// The linker's error log, which a success seldom has.
    #[doc(alias = "nvJitLinkGetErrorLog")]
    pub fn error_log(&self) -> &str {
        &self.error_log
    }

    /// Which backend and file did the link, and why.
    pub fn plan(&self) -> &Plan {
        &self.plan
    }

    /// What the user may want to change: a fallback, a slow path, a cache that can't be written.
    pub fn warnings(&self) -> &[String] {
        self.plan.warnings()
    }
}

impl Outcome for Linked {
    fn note_cache(&mut self, is_hit: bool, warnings: Vec<String>) {
        self.is_cached = is_hit;
        self.plan.warnings.extend(warnings);
    }
}

impl Stored for Linked {
    fn relocate(&mut self, moves: &Moves) -> Option<()> {
        let Plan { library, ptxas, modules, reason, adaptations, warnings, .. } = &mut self.plan;
        ptxas.iter_mut().chain([library]).for_each(|path| moves.path(path));
        modules.iter_mut().for_each(|module| moves.name(&mut module.name));
        self.facts.relocate(moves);
        let lists = warnings.iter_mut().chain(adaptations);
        moves.texts(lists.chain([reason, &mut self.info_log, &mut self.error_log]))
    }
}

impl AsRef<[u8]> for Linked {
    fn as_ref(&self) -> &[u8] {
        self.bytes()
    }
}

impl fmt::Debug for Linked {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Linked")
            .field("bytes", &self.image.len())
            .field("kernels", &self.kernels)
            .field("plan", &self.plan)
            .field("is_cached", &self.is_cached)
            .finish_non_exhaustive()
    }
}
