//! The description of one file that a search can look for.

use crate::Platform;

/// A library, program or data file of CUDA, as a row of data.
///
/// The [`catalog`](crate::catalog) has the ones that this crate knows. Another crate describes its
/// own library in the same way, and gets the same search and a `CUDA_DYN_<NAME>` variable:
///
/// ```
/// use cuda_dyn::{Component, Search};
///
/// // SAFETY: these are NVIDIA's libraries, which are safe to load and unload.
/// const CUBLAS_LT: Component =
///     unsafe { Component::library("cublaslt", &["libcublasLt.so.*"], &["cublasLt64_*.dll"]) }
///         .with_wheel("nvidia-cublas", "cublas");
/// // SAFETY: as above.
/// const CUBLAS: Component =
///     unsafe { Component::library("cublas", &["libcublas.so.*"], &["cublas64_*.dll"]) }
///         .with_wheel("nvidia-cublas", "cublas")
///         .with_export_prefixes(&["cublasCreate"])
///         .with_siblings(&[CUBLAS_LT]);
///
/// match Search::new().find(&CUBLAS) {
///     Ok(found) => println!("{}", found.path().display()),
///     Err(error) => println!("{error}"),
/// }
/// ```
#[derive(Clone, Copy, Debug)]
pub struct Component {
    pub(crate) name: &'static str,
    pub(crate) kind: Kind,
    pub(crate) role: Role,
    linux_files: &'static [&'static str],
    windows_files: &'static [&'static str],
    pub(crate) export_prefixes: &'static [&'static str],
    pub(crate) siblings: &'static [Component],
    pub(crate) wheel: Option<Wheel>,
    /// Whether the numbers in the file's name are its release, and not an ABI's.
    pub(crate) release_in_name: bool,
    /// The highest export of the form `<this>M_N` is the release.
    pub(crate) release_export: Option<&'static str>,
}

/// Decides which folders are searched and what a usable file looks like.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Kind {
    Library,
    /// Comes with the driver, and never with a toolkit.
    DriverLibrary,
    Program,
    Bitcode,
    Archive,
    /// One header that stands for the rest of its folder.
    Header,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Role {
    /// Reads LTO-IR from compilers that are no newer than itself.
    Linker,
    Compiler,
    /// Can't be unloaded once it has run.
    Driver,
    Other,
}

#[derive(Clone, Copy, Debug)]
pub(crate) struct Wheel {
    /// The package from CUDA 13 on.
    pub(crate) package: &'static str,
    /// The CUDA 12 package, less its `-cu12`.
    pub(crate) package_12: &'static str,
    /// Its folder under `nvidia/` in CUDA 12.
    pub(crate) folder_12: &'static str,
}

impl Wheel {
    pub(crate) fn package_for(self, major: u32) -> String {
        if major <= 12 { format!("{}-cu12", self.package_12) } else { self.package.into() }
    }

    /// Safe code names the folder, so it must not lead out of the install.
    pub(crate) fn has_plain_folder(&self) -> bool {
        self.folder_12.bytes().all(|byte| byte.is_ascii_alphanumeric() || byte == b'_')
    }
}

impl Component {
    /// A library of the CUDA toolkit, with its file names on Linux and on Windows, best first.
    ///
    /// A `*` in a file name stands for a version number, and the highest is taken first.
    ///
    /// # Safety
    ///
    /// [`Found::load`](crate::Found::load) is safe, so any library of these names that a search
    /// may come upon must be sound to load and unload, as for [`Library::open`](crate::Library::open).
    pub const unsafe fn library(
        name: &'static str,
        linux_files: &'static [&'static str],
        windows_files: &'static [&'static str],
    ) -> Self {
        Self::new(name, Kind::Library, linux_files, windows_files)
    }

    pub(crate) const fn new(
        name: &'static str,
        kind: Kind,
        linux_files: &'static [&'static str],
        windows_files: &'static [&'static str],
    ) -> Self {
        Self {
            name,
            kind,
            role: Role::Other,
            linux_files,
            windows_files,
            export_prefixes: &[],
            siblings: &[],
            wheel: None,
            release_in_name: matches!(kind, Kind::Library),
            release_export: None,
        }
    }

    /// Names the pip package, without a `-cu12`, and its CUDA 12 folder under `nvidia/`.
    ///
    /// `folder` is one name of letters, digits and `_`. Any other matches no folder.
    #[must_use]
    pub const fn with_wheel(mut self, package: &'static str, folder: &'static str) -> Self {
        self.wheel = Some(Wheel { package, package_12: package, folder_12: folder });
        self
    }

    /// Passes over a file unless one of its exports starts with one of these.
    #[must_use]
    pub const fn with_export_prefixes(mut self, prefixes: &'static [&'static str]) -> Self {
        self.export_prefixes = prefixes;
        self
    }

    /// Libraries that this one asks the loader for by name. Those of its own install are loaded
    /// before it, and unloaded after it.
    #[must_use]
    pub const fn with_siblings(mut self, siblings: &'static [Component]) -> Self {
        self.siblings = siblings;
        self
    }

    /// The short name, as in `"nvjitlink"`.
    pub const fn name(&self) -> &'static str {
        self.name
    }

    /// The variable that chooses this component's file, as in `CUDA_DYN_NVJITLINK`.
    pub fn variable(&self) -> String {
        format!("CUDA_DYN_{}", self.name.to_ascii_uppercase().replace('-', "_"))
    }

    /// The names that the file may have, best first. A `*` stands for a version number.
    pub const fn file_names(&self, platform: Platform) -> &'static [&'static str] {
        if platform.windows { self.windows_files } else { self.linux_files }
    }

    pub(crate) fn is_library(&self) -> bool {
        matches!(self.kind, Kind::Library | Kind::DriverLibrary)
    }
}

/// Two components are the same if they have one name and look for the same files.
impl PartialEq for Component {
    fn eq(&self, other: &Self) -> bool {
        (self.name, self.linux_files, self.windows_files)
            == (other.name, other.linux_files, other.windows_files)
    }
}

impl Eq for Component {}
