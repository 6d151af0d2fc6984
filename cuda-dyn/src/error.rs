//! Why a component could not be found or loaded.

use std::fmt;
use std::path::{Path, PathBuf};

use crate::Skipped;

/// A failed search or load. `Display` gives the cause, what was tried, and the fix.
#[derive(Clone, PartialEq, Eq, thiserror::Error)]
#[error("{0}")]
pub struct Error(Box<Details>);

#[derive(Clone, PartialEq, Eq)]
struct Details {
    kind: ErrorKind,
    message: String,
    fix: Option<String>,
    path: Option<PathBuf>,
    skipped: Vec<Skipped>,
    searched: Vec<PathBuf>,
}

/// The kinds of [`Error`].
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum ErrorKind {
    /// Nothing was chosen, and no place has a usable copy.
    NotInstalled,
    /// The caller or a `CUDA_DYN_*` variable chose a file that is unusable, or a root with no CUDA.
    WrongChoice,
    /// The chosen root is an install of CUDA, but lacks this component.
    NotInChosenRoot,
    /// Each component is there, but they don't work together.
    Incompatible,
    /// The system's loader refused the file.
    Load,
    /// This program is linked statically, so it can't load any library.
    StaticProgram,
}

impl Error {
    /// The kind of failure.
    pub fn kind(&self) -> ErrorKind {
        self.0.kind
    }

    /// The cause and the files passed over, without the folders searched or the fix.
    pub fn message(&self) -> &str {
        &self.0.message
    }

    /// What to install or change, where that is known.
    pub fn fix(&self) -> Option<&str> {
        self.0.fix.as_deref()
    }

    /// The file or root at fault, where there is one.
    pub fn path(&self) -> Option<&Path> {
        self.0.path.as_deref()
    }

    /// The files of the right name that were passed over.
    pub fn skipped(&self) -> &[Skipped] {
        &self.0.skipped
    }

    /// The folders that exist and were searched, in order.
    pub fn searched(&self) -> &[PathBuf] {
        &self.0.searched
    }

    pub(crate) fn new(kind: ErrorKind, message: String) -> Self {
        let (skipped, searched) = (Vec::new(), Vec::new());
        Self(Box::new(Details { kind, message, fix: None, path: None, skipped, searched }))
    }

    pub(crate) fn static_program() -> Self {
        let message = "this program is linked statically with musl, so it can't load libraries";
        Self::new(ErrorKind::StaticProgram, message.into())
            .with_fix("build it for a `-linux-gnu` target: NVIDIA's libraries need glibc".into())
    }

    pub(crate) fn with_fix(mut self, fix: String) -> Self {
        self.0.fix = Some(fix);
        self
    }

    pub(crate) fn with_path(mut self, path: &Path) -> Self {
        self.0.path = Some(path.into());
        self
    }

    pub(crate) fn with_tried(mut self, skipped: Vec<Skipped>, searched: Vec<PathBuf>) -> Self {
        self.0.message.extend(skipped.iter().map(|file| format!("\n  passed over {file}")));
        (self.0.skipped, self.0.searched) = (skipped, searched);
        self
    }
}

impl fmt::Display for Details {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.message)?;
        for (index, folder) in self.searched.iter().enumerate() {
            let lead = if index == 0 { "\n  searched: " } else { ", " };
            write!(f, "{lead}{}", folder.display())?;
        }
        self.fix.as_ref().map_or(Ok(()), |fix| write!(f, "\n  fix: {fix}"))
    }
}

/// This is readable too, because `unwrap` and a failing `main` print this form.
impl fmt::Debug for Error {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{:?}: {self}", self.kind())
    }
}
