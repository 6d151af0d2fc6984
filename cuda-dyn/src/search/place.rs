//! Somewhere to look.

use std::path::PathBuf;

use crate::FoundVia;

#[derive(Clone)]
pub(crate) struct Place {
    pub(super) location: Location,
    pub(super) via: FoundVia,
    pub(super) is_last_resort: bool,
}

#[derive(Clone, PartialEq, Eq)]
pub(super) enum Location {
    Folder(PathBuf),
    Process,
    LoaderCache,
}

impl Place {
    pub(super) fn new(location: Location, via: FoundVia) -> Self {
        Self { location, via, is_last_resort: false }
    }

    pub(crate) fn folders(paths: impl IntoIterator<Item = PathBuf>, via: &FoundVia) -> Vec<Self> {
        let place = |path| Self::new(Location::Folder(path), via.clone());
        paths.into_iter().map(place).collect()
    }
}
