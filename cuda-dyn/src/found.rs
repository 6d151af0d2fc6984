//! The result of a search.

use std::fmt;
use std::path::{Path, PathBuf};
use std::sync::{Arc, OnceLock};

use crate::component::Role;
use crate::inspect::real_path;
use crate::search::layout::Root;
use crate::search::places::Place;
use crate::search::walk::{Scope, Walk};
use crate::{
    Candidate, Component, Error, ErrorKind, FoundVia, Library, LibraryFile, Need, Reason, Search,
    Skipped, Version, release,
};

/// Siblings may have siblings, but a cycle among them must end.
const DEEPEST_SIBLING: u32 = 4;

/// A usable copy of a component. Nothing has been loaded yet.
#[derive(Clone)]
pub struct Found(Arc<Details>);

#[derive(Clone)]
struct Details {
    search: Search,
    component: Component,
    candidate: Candidate,
    real_path: PathBuf,
    file: Option<Arc<LibraryFile>>,
    skipped: Vec<Skipped>,
    release: OnceLock<Option<Version>>,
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
            search: search.clone(),
            component: *component,
            candidate: candidate.clone(),
            real_path: real.unwrap_or_else(|| real_path(&candidate.path)),
            file: file.map(Arc::new),
            skipped: skipped.to_vec(),
            release: OnceLock::new(),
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

    /// The files of the right name that came before it, and why each was passed over.
    pub fn skipped(&self) -> &[Skipped] {
        &self.0.skipped
    }

    /// What the file's headers say, if it is a library.
    pub fn file(&self) -> Option<&LibraryFile> {
        self.0.file.as_deref()
    }

    /// The CUDA release that the file belongs to, learnt without loading it, and remembered.
    ///
    /// nvJitLink's comes from its exports, and has two numbers. For the others, the file's name,
    /// its description or its package usually tells. If none does, the file is scanned, which takes
    /// tens of milliseconds. The driver's libraries have no release, but a
    /// [driver version](LibraryFile::driver_version).
    pub fn release(&self) -> Option<Version> {
        *self.0.release.get_or_init(|| release::of(self))
    }

    /// Another component from the same install, and from nowhere else. An explicit choice of that
    /// component's file still comes first.
    ///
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
        search.walk(component, Scope::Beside(self.path().into()), places)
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

    /// Known for more files than the release is, and often at less cost.
    pub(crate) fn major(&self) -> Option<u32> {
        let soname = self.file().filter(|_| self.component().release_in_name);
        let number = soname.and_then(|file| file.soname()?.split_once(".so.")?.1.parse().ok());
        number.or_else(|| self.release().map(Version::major))
    }

    pub(crate) fn meets(&self, need: Need) -> bool {
        match need {
            Need::Symbol(name) => self.file().is_some_and(|file| file.exports().any(|n| n == name)),
            Need::Major(major) => self.major() == Some(major),
            Need::AtLeast(lowest) => {
                // Two numbers can't show that a third is high enough, but a scan may.
                let release = self.release().map(|release| match release.patch() {
                    None if release < lowest && release == lowest.without_patch() => {
                        release::scan(self.real_path()).unwrap_or(release)
                    }
                    _ => release,
                });
                let release = release.or_else(|| Some(Version::new(self.major()?, 0)));
                release.is_some_and(|release| release >= lowest)
            }
        }
    }
}

impl fmt::Debug for Found {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let mut fields = f.debug_struct("Found");
        fields.field("component", &self.component().name).field("path", &self.path());
        fields.field("found_via", self.found_via()).field("skipped", &self.skipped()).finish()
    }
}
