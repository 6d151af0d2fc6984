//! Reading a library without loading it.
//!
//! Loading a file to try it changes the process, and reading all of it takes too long. These
//! readers take only the headers and the table of exports: a few pages of a 100 MB file.

mod elf;
mod image;
mod pe;
pub(crate) mod reader;

use std::fmt;
use std::path::{Path, PathBuf};

use crate::{Platform, Reason, Version};
pub(crate) use image::{Image, RunPath};
use reader::Reader;

const LIBRARY: &str = "a shared library";

/// What the headers of a Linux or Windows library say. Reading them runs none of its code.
#[derive(Clone)]
pub struct LibraryFile {
    real_path: PathBuf,
    pub(crate) image: Image,
}

impl Image {
    /// `kind` says what the file should be, as in "a shared library".
    pub(crate) fn read(file: &Reader, kind: &'static str) -> Result<Self, Reason> {
        match file.read_up_to(0, 64)? {
            header if header.starts_with(b"\x7fELF") => elf::read(file, &header),
            header if header.starts_with(b"MZ") => pe::read(file, &header),
            _ => Err(Reason::WrongKind(kind)),
        }
    }
}

impl LibraryFile {
    /// Reads a library of any platform.
    ///
    /// # Errors
    ///
    /// If the file is absent, a dangling link, unreadable, damaged or no library. A stub, or a
    /// library for another processor, is not an error here.
    pub fn inspect(path: impl AsRef<Path>) -> Result<Self, Reason> {
        let path = path.as_ref();
        let image = Image::read(&Reader::open(path, LIBRARY)?, LIBRARY)?;
        if !image.is_library {
            return Err(Reason::WrongKind(LIBRARY));
        }
        Ok(Self { real_path: real_path(path), image })
    }

    /// The file, with every link resolved.
    pub fn real_path(&self) -> &Path {
        &self.real_path
    }

    /// What it was built for.
    pub fn platform(&self) -> Platform {
        self.image.platform
    }

    /// Whether it is a stub for linking against, by its code or by lying in a `stubs` folder.
    pub fn is_stub(&self) -> bool {
        self.image.is_stub || is_in_stubs(&self.real_path)
    }

    /// The name that Linux's loader knows it by once it is loaded.
    #[doc(alias = "DT_SONAME")]
    pub fn soname(&self) -> Option<&str> {
        self.image.soname.as_deref()
    }

    /// The libraries that the loader must find before it can load this one.
    #[doc(alias = "DT_NEEDED")]
    pub fn needed(&self) -> impl Iterator<Item = &str> {
        self.image.needed.iter().map(String::as_str)
    }

    /// The names that it exports, in no particular order.
    pub fn exports(&self) -> impl Iterator<Item = &str> {
        self.image.exports.split_terminator('\0')
    }

    /// The version of the driver that this file belongs to, spelt as NVIDIA does: `"580.82.09"`.
    ///
    /// It comes from the real file's name on Linux and from its description on Windows. It is
    /// `None` where that has no driver version, as in WSL's and Jetson's `libcuda.so.1.1`.
    pub fn driver_version(&self) -> Option<&str> {
        let version =
            self.image.described_version.as_deref().or(version_in_name(&self.real_path))?;
        Version::parse(version).filter(|numbers| numbers.major() >= 100).map(|_| version)
    }
}

pub(crate) fn is_in_stubs(file: &Path) -> bool {
    file.parent().is_some_and(|folder| folder.ends_with("stubs"))
}

/// What follows `.so.` in a file's name.
pub(crate) fn version_in_name(file: &Path) -> Option<&str> {
    Some(file.file_name()?.to_str()?.split_once(".so.")?.1)
}

/// `path` with its links resolved, or as it is where that fails.
pub(crate) fn real_path(path: &Path) -> PathBuf {
    let Ok(real) = path.canonicalize() else { return path.into() };
    // Windows answers `\\?\C:\...`, which is no form to show to people or to compare with.
    let plain = real.to_str().and_then(|text| text.strip_prefix(r"\\?\"));
    plain.filter(|plain| plain.get(1..2) == Some(":")).map_or_else(|| real.clone(), Into::into)
}

impl fmt::Debug for LibraryFile {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let mut fields = f.debug_struct("LibraryFile");
        fields.field("real_path", &self.real_path).field("platform", &self.platform());
        fields.finish_non_exhaustive()
    }
}
