//! How a search tells where it looked and what it passed over.

use std::fmt;
use std::path::{Path, PathBuf};

use crate::{Platform, Version};

/// What a copy must have to be of use. See [`Search::require`](crate::Search::require).
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Need {
    /// It exports this name.
    Symbol(&'static str),
    /// Its release is this one or later.
    AtLeast(Version),
    /// Its release has this first number.
    Major(u32),
}

/// What led a search to a file.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum FoundVia {
    /// [`Search::file`](crate::Search::file) or [`Search::root`](crate::Search::root).
    Caller,
    /// The environment variable of this name. For a list such as `LD_LIBRARY_PATH`, the entry is
    /// the file's folder.
    Variable(String),
    /// The process had already loaded it.
    AlreadyLoaded,
    /// The run path of the program, or of the shared library that this code is built into. On
    /// Windows, the folder of either.
    RunPath,
    /// `/etc/ld.so.cache`.
    LoaderCache,
    /// A folder that the loader always searches, such as `/usr/lib` or `System32`.
    SystemFolder,
    /// A folder where an installer, WSL, NixOS or a container runtime puts it.
    DefaultRoot,
    /// Wheels that were installed for the user or the system.
    SitePackages,
    /// [`Found::beside`](crate::Found::beside).
    SameInstall,
    /// Wheels of the Python environment that holds the program, or this code's shared library.
    OwnEnvironment,
    /// What `cuda-link install` has fetched.
    Installed,
}

impl FoundVia {
    /// A name for programs, which never changes: a variable's own, or one such as `loader_cache`.
    pub fn as_str(&self) -> &str {
        match self {
            Self::Caller => "caller",
            Self::Variable(name) => name,
            Self::AlreadyLoaded => "already_loaded",
            Self::RunPath => "run_path",
            Self::LoaderCache => "loader_cache",
            Self::SystemFolder => "system_folder",
            Self::DefaultRoot => "default_root",
            Self::SitePackages => "site_packages",
            Self::SameInstall => "same_install",
            Self::OwnEnvironment => "own_environment",
            Self::Installed => "installed",
        }
    }
}

impl fmt::Display for FoundVia {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self {
            Self::Caller => "the program's own choice",
            Self::Variable(name) => name,
            Self::AlreadyLoaded => "a copy already loaded",
            Self::RunPath => "the program's run path",
            Self::LoaderCache => "the loader's cache",
            Self::SystemFolder => "a system folder",
            Self::DefaultRoot => "a default root",
            Self::SitePackages => "site-packages",
            Self::SameInstall => "the same install",
            Self::OwnEnvironment => "the program's own environment",
            Self::Installed => "`cuda-link install`",
        })
    }
}

/// Why a file can't be used.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[non_exhaustive]
pub enum Reason {
    /// There is no such file.
    #[error("it does not exist")]
    Absent,
    /// It is a link to this file, which does not exist.
    #[error("it is a dangling link to {}", .0.display())]
    Dangling(PathBuf),
    /// Reading it failed.
    #[error("it could not be read: {0}")]
    Unreadable(std::io::ErrorKind),
    /// It is not the kind of file that this describes, as in "a shared library".
    #[error("it is not {0}")]
    WrongKind(&'static str),
    /// It is cut short, or its headers contradict each other.
    #[error("it is damaged or cut short")]
    Damaged,
    /// It was built for this other system or processor.
    #[error("it was built for {0}")]
    WrongPlatform(Platform),
    /// It is one of the stubs that a toolkit has for linking against.
    #[error("it is a stub, meant only for linking against")]
    Stub,
    /// It exports none of the component's functions.
    #[error("it is some other library: none of its exports starts with {0}")]
    OtherLibrary(&'static str),
    /// It does not meet what the caller [requires](crate::Search::require). Its release follows.
    #[error("{}", unmet(.0, *.1))]
    Unmet(Need, Option<Version>),
    /// [`Search::find_set`](crate::Search::find_set) left it out, for this cause.
    #[error("{0}")]
    Mismatched(String),
}

fn unmet(need: &Need, release: Option<Version>) -> String {
    let release = release.map_or("unknown".into(), |release| release.to_string());
    match need {
        Need::Symbol(name) => format!("it does not export {name}"),
        Need::AtLeast(lowest) => {
            format!("its release is {release}, and {lowest} or later is needed")
        }
        Need::Major(major) => format!("its release is {release}, and {major}.x is needed"),
    }
}

/// A file of the right name in one of the places searched. It may be unusable.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Candidate {
    pub(crate) path: PathBuf,
    pub(crate) via: FoundVia,
}

impl Candidate {
    /// The file, with links left unresolved.
    pub fn path(&self) -> &Path {
        &self.path
    }

    /// What led to it.
    pub fn found_via(&self) -> &FoundVia {
        &self.via
    }
}

/// A file that a search passed over.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Skipped {
    pub(crate) candidate: Candidate,
    pub(crate) reason: Reason,
}

impl Skipped {
    /// The file, with links left unresolved.
    pub fn path(&self) -> &Path {
        &self.candidate.path
    }

    /// What led to it.
    pub fn found_via(&self) -> &FoundVia {
        &self.candidate.via
    }

    /// Why it was not used.
    pub fn reason(&self) -> &Reason {
        &self.reason
    }
}

impl fmt::Display for Skipped {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{} (via {}): {}", self.path().display(), self.found_via(), self.reason)
    }
}
