//! From a file to the others that go with it, and loading it after those that it needs.

use std::path::Path;

use super::Found;
use super::layout::{Root, site_packages_of};
use super::place::Place;
use super::python::{Python, prefix_of};
use super::walk::{Scope, Walk};
use crate::component::Role;
use crate::inspect::real_path;
use crate::{
    Candidate, Component, Error, ErrorKind, FoundVia, Library, LibraryFile, Reason, Version,
};

/// Siblings may have siblings, but a cycle among them must end.
const DEEPEST_SIBLING: u32 = 4;

impl Found {
    /// Another component from the same install, and from nowhere else. An explicit choice of that
    /// component's file still comes first.
    ///
    /// The wheels that one Python would import are one install, whichever folders they are in.
    /// pip lets wheels of different minor releases share an install: compare
    /// [releases](Self::release) where that matters.
    ///
    /// # Errors
    ///
    /// [`ErrorKind::NotInstalled`] if this install lacks it, or [`ErrorKind::WrongChoice`].
    pub fn beside(&self, component: &Component) -> Result<Self, Error> {
        match self.0.search.chosen_file(component) {
            Some(file) => self.0.search.accept_chosen(component, file),
            None => self.walk_beside(component).first(),
        }
    }

    /// The other copy that the system's loader would give to a library that asks for this one by
    /// name, unless this one is loaded first. An old toolkit on `LD_LIBRARY_PATH` is the usual case.
    pub fn shadowed_by(&self) -> Option<Candidate> {
        let file = self.file()?;
        let name = file.soname().or(self.path().file_name()?.to_str())?;
        let is_taken = |candidate: &Candidate| match LibraryFile::inspect(&candidate.path) {
            Ok(other) => other.platform() == file.platform(),
            Err(reason) => matches!(reason, Reason::Damaged | Reason::WrongKind(_)),
        };
        let taken = self.0.search.loader_candidates(name).into_iter().find(is_taken)?;
        (real_path(&taken.path) != self.real_path()).then_some(taken)
    }

    /// Loads the library, after any siblings that it needs, and takes a reference of our own to it.
    ///
    /// # Errors
    ///
    /// If the component is no library, or the system's loader refuses it.
    pub fn load(&self) -> Result<Library, Error> {
        self.load_at_depth(0)
    }

    fn load_at_depth(&self, depth: u32) -> Result<Library, Error> {
        let Some(file) = self.0.file.clone() else {
            let message = format!("could not load {}: it is not a library", self.path().display());
            return Err(Error::new(ErrorKind::Load, message).with_path(self.path()));
        };
        // One that this install lacks is left for the loader to find.
        let siblings = self.component().siblings.iter().filter(|_| depth < DEEPEST_SIBLING);
        let siblings = siblings.filter_map(|sibling| self.sibling(sibling).transpose());
        let siblings = siblings.map(|found| found?.load_at_depth(depth + 1));
        let siblings = siblings.collect::<Result<_, _>>()?;
        // SAFETY: the real environment is trusted, and every other way to steer a search to a file
        // is an unsafe function whose caller vouched for it.
        let library = unsafe { Library::open_inspected(self.path(), file, siblings) }?;
        if self.component().role == Role::Driver {
            library.keep_loaded();
        }
        Ok(library)
    }

    /// One folder may hold several releases of a sibling, and ours is the one that will be asked for.
    fn sibling(&self, component: &Component) -> Result<Option<Self>, Error> {
        if let Some(file) = self.0.search.chosen_file(component) {
            return self.0.search.accept_chosen(component, file).map(Some);
        }
        let copies: Vec<_> = self.walk_beside(component).collect();
        let ours = if copies.len() > 1 { self.release() } else { None };
        let is_ours = |copy: &&Self| {
            let name = copy.real_path().file_name().unwrap_or_default().to_string_lossy();
            ours.is_some_and(|ours| {
                let (major, minor) = (ours.major(), ours.minor());
                copy.release().map(Version::without_patch) == Some(ours.without_patch())
                    || name.ends_with(&format!("_{major}{minor}.dll"))
            })
        };
        let same_major = || copies.iter().find(|copy| copy.major() == ours.map(Version::major));
        Ok(copies.iter().find(is_ours).or_else(same_major).or(copies.first()).cloned())
    }

    fn walk_beside<'a>(&'a self, component: &'a Component) -> Walk<'a> {
        let (search, via) = (&self.0.search, FoundVia::SameInstall);
        // A link's own install comes first, and then that of its target.
        let places = [self.path(), self.real_path()].into_iter().flat_map(move |file| {
            let folder = Place::folders(file.parent().map(Path::to_path_buf), &via);
            [folder, search.places(component).in_roots(&[self.root_of(file)], &via)].concat()
        });
        let elsewhere = std::iter::once_with(move || {
            search
                .places(component)
                .in_roots(&self.rest_of_wheels(component), &FoundVia::SameInstall)
        });
        search.walk(
            component,
            Scope::Beside(self.clone()),
            Box::new(places.chain(elsewhere.flatten())),
        )
    }

    /// Python joins the `nvidia` folders along its path into one package, and so one install.
    fn rest_of_wheels(&self, wanted: &Component) -> Vec<Root> {
        let (search, root) = (&self.0.search, self.root_of(self.path()));
        let Some(site) = root.site_packages() else { return Vec::new() };
        // The other of `lib` and `lib64`, for the same version of Python.
        let mut folders = prefix_of(site).map(site_packages_of).unwrap_or_default();
        folders.retain(|folder| folder.iter().rev().take(2).eq(site.iter().rev().take(2)));
        if search.chosen_root(wanted).is_none() {
            let listed = search.environment.folders("PYTHONPATH");
            let pythons = Python::all(&search.environment);
            let mut paths = pythons
                .map(|python| [listed.clone(), python.import_path(&search.environment)].concat());
            folders.extend(
                paths.find(|path| path.iter().any(|folder| folder == site)).into_iter().flatten(),
            );
        }
        folders.iter().filter_map(|folder| root.in_other(folder)).collect()
    }
}
