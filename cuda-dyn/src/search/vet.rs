//! Deciding whether a file is a usable copy of a component.

use std::path::Path;

use crate::component::Kind;
use crate::inspect::reader::Reader;
use crate::inspect::{Image, is_in_stubs};
use crate::{Component, LibraryFile, Platform, Reason};

/// Gives a library's headers, and `None` for a usable file of another kind.
pub(super) fn vet(
    component: &Component,
    path: &Path,
    platform: Platform,
    is_chosen: bool,
) -> Result<Option<LibraryFile>, Reason> {
    match component.kind {
        Kind::Library | Kind::DriverLibrary => return library(component, path, platform).map(Some),
        Kind::Program => program(path, platform, is_chosen),
        Kind::Bitcode => data(path, "LLVM bitcode", &[b"BC\xc0\xde", b"\xde\xc0\x17\x0b"]),
        Kind::Archive => data(path, "an archive", &[b"!<arch>\n"]),
        Kind::Header => header(component, path, platform),
    }
    .map(|()| None)
}

fn library(component: &Component, path: &Path, platform: Platform) -> Result<LibraryFile, Reason> {
    let file = LibraryFile::inspect(path)?;
    if file.platform() != platform {
        return Err(Reason::WrongPlatform(file.platform()));
    }
    if file.is_stub() || is_in_stubs(path) {
        return Err(Reason::Stub);
    }
    let prefixes = component.export_prefixes;
    let is_ours = |name: &str| prefixes.iter().any(|prefix| name.starts_with(prefix));
    match prefixes.first() {
        Some(prefix) if !file.exports().any(is_ours) => Err(Reason::OtherLibrary(prefix)),
        _ => Ok(file),
    }
}

/// A script counts only if it was chosen: one wheel installs a Python launcher named `ptxas`.
fn program(path: &Path, platform: Platform, is_chosen: bool) -> Result<(), Reason> {
    const KIND: &str = "a native program";
    let file = Reader::open(path, KIND)?;
    #[cfg(unix)]
    if !platform.windows && std::os::unix::fs::MetadataExt::mode(&file.metadata) & 0o111 == 0 {
        return Err(Reason::WrongKind("executable"));
    }
    if is_chosen && file.read_up_to(0, 2)? == b"#!" {
        return Ok(());
    }
    match Image::read(&file, KIND)?.platform {
        built_for if built_for == platform => Ok(()),
        built_for => Err(Reason::WrongPlatform(built_for)),
    }
}

/// A header's content can't tell which it is, but its name does.
fn header(component: &Component, path: &Path, platform: Platform) -> Result<(), Reason> {
    const KIND: &str = "the header that stands for this folder";
    Reader::open(path, KIND)?;
    let is_right = component.file_names(platform).iter().any(|name| path.ends_with(name));
    if is_right { Ok(()) } else { Err(Reason::WrongKind(KIND)) }
}

fn data(path: &Path, kind: &'static str, magics: &[&[u8]]) -> Result<(), Reason> {
    let start = Reader::open(path, kind)?.read_up_to(0, 8)?;
    let is_right = magics.iter().any(|magic| start.starts_with(magic));
    if is_right { Ok(()) } else { Err(Reason::WrongKind(kind)) }
}
