//! The installs of CUDA on a machine.

use std::path::{Path, PathBuf};

use crate::inspect::real_path;
use crate::{Component, Found, FoundVia, Search, Version, catalog};

/// A toolkit, a conda prefix, a distribution's packages, or one major release of wheels.
#[derive(Clone, Debug)]
pub struct Install {
    root: PathBuf,
    via: FoundVia,
    components: Vec<Found>,
}

impl Search {
    /// Every install that has a usable part of the toolkit. Those with nvJitLink come first, in
    /// the order of the search.
    pub fn installs(&self) -> Vec<Install> {
        Install::all(self)
    }
}

impl Install {
    fn all(search: &Search) -> Vec<Self> {
        let mut installs: Vec<(PathBuf, Self)> = Vec::new();
        for found in catalog::toolkit().flat_map(|component| search.find_all(component)) {
            let root = found.root_of(found.path()).path().to_path_buf();
            let real = real_path(found.root_of(found.real_path()).path());
            match installs.iter_mut().find(|(known, other)| *known == real || other.root == root) {
                Some((_, install)) => install.components.push(found),
                None => {
                    let via = found.found_via().clone();
                    installs.push((real, Self { root, via, components: vec![found] }));
                }
            }
        }
        installs.into_iter().map(|(_, install)| install).collect()
    }

    /// The install's folder.
    pub fn root(&self) -> &Path {
        &self.root
    }

    /// What led to it.
    pub fn found_via(&self) -> &FoundVia {
        &self.via
    }

    /// The release of its first component that has a known one, in two numbers.
    pub fn release(&self) -> Option<Version> {
        self.components.iter().find_map(Found::release).map(Version::without_patch)
    }

    /// Its usable files, in the order of [`catalog::ALL`].
    pub fn components(&self) -> &[Found] {
        &self.components
    }

    /// Its copy of one of the catalogue's components.
    pub fn get(&self, component: &Component) -> Option<&Found> {
        self.components.iter().find(|found| found.component() == component)
    }
}
