//! Somewhere to look.

use std::path::PathBuf;

use crate::FoundVia;

#[derive(Clone)]
pub(crate) struct Place {
    pub(super) location: Location,
    pub(super) via: FoundVia,
}

#[derive(Clone, PartialEq, Eq)]
pub(super) enum Location {
    Folder(PathBuf),
    Process,
    LoaderCache,
}

impl Place {
    pub(crate) fn folders(paths: impl IntoIterator<Item = PathBuf>, via: &FoundVia) -> Vec<Self> {
        let place = |path| Self { location: Location::Folder(path), via: via.clone() };
        paths.into_iter().map(place).collect()
    }
}
