//! The result of a search.

use std::fmt;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use once_cell::race::OnceBox;

use super::Search;
use super::layout::Root;
use crate::inspect::real_path;
use crate::{Candidate, Component, FoundVia, LibraryFile, Skipped, Version};

/// A usable copy of a component. Nothing has been loaded yet.
#[derive(Clone)]
pub struct Found(pub(super) Arc<Details>);

#[derive(Clone)]
pub(super) struct Details {
    pub(super) search: Search,
    component: Component,
    candidate: Candidate,
    real_path: PathBuf,
    pub(super) file: Option<Arc<LibraryFile>>,
    skipped: Vec<Skipped>,
    is_last_resort: bool,
    pub(super) release: OnceBox<Option<Version>>,
}

impl Found {
    pub(crate) fn new(
        search: &Search,
        component: &Component,
        candidate: &Candidate,
        file: Option<LibraryFile>,
        skipped: &[Skipped],
    ) -> Self {
        let real = file.as_ref().map(|file| file.real_path().into());
        Self(Arc::new(Details {
            search: search.clone().thorough(true),
            component: *component,
            candidate: candidate.clone(),
            real_path: real.unwrap_or_else(|| real_path(&candidate.path)),
            file: file.map(Arc::new),
            skipped: skipped.to_vec(),
            is_last_resort: false,
            release: OnceBox::new(),
        }))
    }

    /// What this is a copy of.
    pub fn component(&self) -> &Component {
        &self.0.component
    }

    /// The file's absolute path, with links left unresolved.
    pub fn path(&self) -> &Path {
        &self.0.candidate.path
    }

    /// What led to it.
    pub fn found_via(&self) -> &FoundVia {
        &self.0.candidate.via
    }

    /// Whether only steps 8 to 10 of the [search](Search) led to it, or to its install. Such a copy
    /// should not displace one that the user has pointed to.
    pub fn is_last_resort(&self) -> bool {
        self.0.is_last_resort
    }

    pub(super) fn last_resort(mut self, is_last_resort: bool) -> Self {
        Arc::make_mut(&mut self.0).is_last_resort = is_last_resort;
        self
    }

    /// The files of the right name that came before it, and why each was passed over.
    pub fn skipped(&self) -> &[Skipped] {
        &self.0.skipped
    }

    /// What the file's headers say, if it is a library.
    pub fn file(&self) -> Option<&LibraryFile> {
        self.0.file.as_deref()
    }

    pub(crate) fn root_of(&self, file: &Path) -> Root {
        let platform = self.0.search.environment().platform();
        Root::around(file.parent().unwrap_or(file), self.component(), platform)
    }

    pub(crate) fn real_path(&self) -> &Path {
        &self.0.real_path
    }

    pub(crate) fn candidate(&self) -> &Candidate {
        &self.0.candidate
    }

    pub(crate) fn add_skipped(&mut self, more: impl Iterator<Item = Skipped>) {
        Arc::make_mut(&mut self.0).skipped.extend(more);
    }
}

impl fmt::Debug for Found {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let mut fields = f.debug_struct("Found");
        fields.field("component", &self.component().name).field("path", &self.path());
        fields.field("found_via", self.found_via()).field("skipped", &self.skipped()).finish()
    }
}
