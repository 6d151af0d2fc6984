//! One pass through the places, and the error when it finds nothing.

use std::path::{Path, PathBuf};

use super::place::{Location, Place};
use super::vet::vet;
use crate::catalog;
use crate::component::Kind;
use crate::inspect::real_path;
use crate::{
    Candidate, Component, Error, ErrorKind, Found, FoundVia, Need, Reason, Search, Skipped,
};

/// The usable copies of a component, each with what was passed over before it.
pub(crate) struct Walk<'a> {
    search: &'a Search,
    component: &'a Component,
    scope: Scope,
    steps: Box<dyn Iterator<Item = (Place, &'static str)> + 'a>,
    pending: std::vec::IntoIter<Candidate>,
    /// Whether the place that `pending` is from is a last resort.
    is_last_resort: bool,
    ready: Option<Found>,
    visited: Vec<(Location, &'static str)>,
    searched: Vec<PathBuf>,
    seen: Vec<PathBuf>,
    skipped: Vec<Skipped>,
}

pub(crate) enum Scope {
    Machine,
    ChosenRoot(Candidate),
    /// The install that has this file.
    Beside(Found),
}

impl Search {
    /// The copies that may be used: those of the explicit choice, if there is one.
    pub(crate) fn usable<'a>(&'a self, component: &'a Component) -> Result<Walk<'a>, Error> {
        if component.is_library() && !self.environment.can_load {
            return Err(Error::static_program());
        }
        if let Some(file) = self.chosen_file(component) {
            let mut walk = self.walk(component, Scope::Machine, Box::new(std::iter::empty()));
            walk.ready = Some(self.accept_chosen(component, file)?);
            return Ok(walk);
        }
        Ok(match self.chosen_root(component) {
            Some(root) => {
                let places = self.places(component).in_chosen_root(&root.path, &root.via);
                self.walk(component, Scope::ChosenRoot(root), Box::new(places.into_iter()))
            }
            None => self.unchosen(component),
        })
    }

    pub(super) fn unchosen<'a>(&'a self, component: &'a Component) -> Walk<'a> {
        self.walk(component, Scope::Machine, Box::new(self.places(component).in_order()))
    }

    pub(crate) fn walk<'a>(
        &'a self,
        component: &'a Component,
        scope: Scope,
        places: Box<dyn Iterator<Item = Place> + 'a>,
    ) -> Walk<'a> {
        let names = component.file_names(self.environment.platform());
        let with_names = move |place: Place| names.iter().map(move |name| (place.clone(), *name));
        let steps: Box<dyn Iterator<Item = _>> = if component.kind == Kind::DriverLibrary {
            // The loader knows only the first name, so that one is tried everywhere first.
            let (first, later): (Vec<_>, Vec<_>) =
                places.flat_map(with_names).partition(|(place, name)| {
                    place.location == Location::Process || Some(name) == names.first()
                });
            Box::new(first.into_iter().chain(later))
        } else {
            Box::new(places.flat_map(with_names))
        };
        Walk {
            search: self,
            component,
            scope,
            steps,
            pending: Vec::new().into_iter(),
            is_last_resort: false,
            ready: None,
            visited: Vec::new(),
            searched: Vec::new(),
            seen: Vec::new(),
            skipped: Vec::new(),
        }
    }

    pub(crate) fn accept_chosen(
        &self,
        component: &Component,
        file: Candidate,
    ) -> Result<Found, Error> {
        self.accept(component, &file, true, &[]).map_err(|reason| {
            let (name, path) = (component.name, file.path.display());
            let message = format!("{} names {path} as {name}, but {reason}", file.via);
            let example =
                component.file_names(self.environment.platform()).first().unwrap_or(&name);
            let fix = match &file.via {
                FoundVia::Variable(variable) => {
                    format!("set {variable} to the path of a usable {example}, or unset it")
                }
                _ => format!("choose a usable {example}, or leave the choice to the search"),
            };
            Error::new(ErrorKind::WrongChoice, message).with_path(&file.path).with_fix(fix)
        })
    }

    fn accept(
        &self,
        component: &Component,
        candidate: &Candidate,
        is_chosen: bool,
        skipped: &[Skipped],
    ) -> Result<Found, Reason> {
        let file = vet(component, &candidate.path, self.environment.platform(), is_chosen)?;
        let found = Found::new(self, component, candidate, file, skipped);
        let mut needs = self.needs.iter().filter(|(of, _)| of == component).map(|(_, need)| *need);
        match needs.find(|need| !found.meets(*need)) {
            Some(need @ Need::Symbol(_)) => Err(Reason::Unmet(need, None)),
            Some(need) => Err(Reason::Unmet(need, found.release())),
            None => Ok(found),
        }
    }
}

impl Iterator for Walk<'_> {
    type Item = Found;

    fn next(&mut self) -> Option<Found> {
        if let Some(found) = self.ready.take() {
            return Some(found);
        }
        loop {
            let candidate = self.next_candidate()?;
            match self.search.accept(self.component, &candidate, false, &self.skipped) {
                Ok(found) => return Some(found.last_resort(self.is_last_resort)),
                Err(reason) => self.skipped.push(Skipped { candidate, reason }),
            }
        }
    }
}

impl Walk<'_> {
    /// The next file that no other name or link has led to.
    fn next_candidate(&mut self) -> Option<Candidate> {
        let environment = self.search.environment();
        loop {
            for candidate in self.pending.by_ref() {
                // A link in `stubs` is refused for where it is, which says nothing of its target.
                let real = match crate::inspect::is_in_stubs(&candidate.path) {
                    true => candidate.path.clone(),
                    false => real_path(&candidate.path),
                };
                if !self.seen.contains(&real) {
                    self.seen.push(real);
                    return Some(candidate);
                }
            }
            let (place, name) = self.steps.next()?;
            let step = (place.location.clone(), name);
            if !self.visited.contains(&step) {
                self.visited.push(step);
                self.searched
                    .extend(place.path(environment).filter(|at| !self.searched.contains(at)));
                self.is_last_resort = place.is_last_resort
                    || matches!(&self.scope, Scope::Beside(found) if found.is_last_resort());
                self.pending = place.candidates(environment, name).into_iter();
            }
        }
    }

    pub(crate) fn first(mut self) -> Result<Found, Error> {
        self.next().ok_or_else(|| self.miss())
    }

    /// The error for a walk that gave nothing.
    pub(crate) fn miss(mut self) -> Error {
        let (search, component) = (self.search, self.component);
        let (name, variable) = (component.name, component.variable());
        // Only a thorough search's error reaches the user.
        let remedy = |release| match search.is_thorough {
            true => search.how_to_install(component, release),
            false => String::new(),
        };
        let names = self.component.file_names(self.search.environment.platform());
        let what = names.first().map_or(name.into(), |file| format!("{name} ({file})"));
        let error = match &self.scope {
            Scope::Machine => {
                let is_driver = component.kind == Kind::DriverLibrary;
                let fix = match (!is_driver).then(|| search.inactive_environment(component)) {
                    Some(Some(prefix)) => format!(
                        "the virtual environment {} has it, but is not active: activate it, or set \
                         CUDA_DYN_ROOT to it",
                        prefix.display()
                    ),
                    Some(None) => format!(
                        "{}, or install a CUDA toolkit. If it is there, set {variable} to its file \
                         or CUDA_DYN_ROOT to its install",
                        remedy(None)
                    ),
                    None => format!("{}. If it is there, set {variable} to its file", remedy(None)),
                };
                Error::new(ErrorKind::NotInstalled, format!("no usable {what} was found"))
                    .with_fix(fix)
            }
            Scope::Beside(found) => {
                let file = found.path().display();
                let message = format!("the install that has {file} has no usable {what}");
                let is_ours = catalog::toolkit().any(|part| part == found.component());
                let remedy = remedy(is_ours.then(|| found.release()).flatten());
                Error::new(ErrorKind::NotInstalled, message)
                    .with_fix(format!("{remedy}; or set {variable} to its file"))
            }
            Scope::ChosenRoot(root) => self.miss_in_root(root, &what, || remedy(None)),
        };
        self.searched.retain(|path| path.exists());
        error.with_tried(self.skipped, self.searched)
    }

    fn miss_in_root(&self, root: &Candidate, what: &str, remedy: impl Fn() -> String) -> Error {
        let (search, Candidate { path, via }) = (self.search, root);
        let has = |other: &Component| {
            let places = search.places(other).in_chosen_root(path, via);
            search.walk(other, Scope::Machine, Box::new(places.into_iter())).next().is_some()
        };
        let change = match via {
            FoundVia::Variable(variable) => format!("set {variable} to"),
            _ => "choose".into(),
        };
        let installs = "a toolkit, a conda prefix, a virtual environment or a folder of wheels";
        let other_install = format!("{change} another install");
        if let Some(denied) = denied_in(path) {
            let (root, denied) = (path.display(), denied.display());
            let message = format!("{via} names {root}, but this user may not read {denied}");
            let fix = format!("have its owner run `chmod -R a+rX` on it; or {other_install}");
            return Error::new(ErrorKind::WrongChoice, message).with_path(path).with_fix(fix);
        }
        let (kind, problem) = if !path.is_dir() {
            (ErrorKind::WrongChoice, "is not a folder".into())
        } else if !self.skipped.is_empty() {
            (ErrorKind::WrongChoice, format!("has no usable {what}"))
        } else if catalog::toolkit().any(has) {
            (ErrorKind::NotInChosenRoot, format!("has no {what}"))
        } else {
            (ErrorKind::WrongChoice, format!("has no {what}, nor any other part of CUDA"))
        };
        let fix = match kind {
            ErrorKind::NotInChosenRoot => format!("{}; or {other_install}", remedy()),
            _ => format!("{change} {installs} that has {}", self.component.name),
        };
        Error::new(kind, format!("{via} names {}, which {problem}", path.display()))
            .with_path(path)
            .with_fix(fix)
    }
}

/// The root, or a folder in which an install starts, if this user may not list it.
fn denied_in(root: &Path) -> Option<PathBuf> {
    let mut folders =
        [root.into()].into_iter().chain(["nvidia", "lib", "lib64"].map(|it| root.join(it)));
    folders.find(|folder: &PathBuf| {
        folder.read_dir().is_err_and(|cause| cause.kind() == std::io::ErrorKind::PermissionDenied)
    })
}

#[cfg(test)]
mod tests {
    use crate::{Environment, ErrorKind, Platform, Search, catalog};

    #[test]
    fn a_static_program_is_told_so_and_not_that_cuda_is_absent() {
        let mut environment = Environment::staged(Platform::LINUX_X86_64, "/nonexistent");
        environment.can_load = false;
        // SAFETY: nothing is loaded.
        let search = unsafe { Search::in_environment(environment) };
        let error = search.find(&catalog::DRIVER).unwrap_err();
        assert_eq!(error.kind(), ErrorKind::StaticProgram);
        assert!(
            error.to_string().contains("statically") && error.to_string().contains("linux-gnu")
        );
        assert_eq!(search.find(&catalog::LIBDEVICE).unwrap_err().kind(), ErrorKind::NotInstalled);
    }

    /// `cargo xtask cross` runs this for musl.
    #[test]
    fn only_a_static_musl_program_is_told_so() {
        let kind = Search::new().find(&catalog::DRIVER).err().map(|error| error.kind());
        let is_static_musl = cfg!(all(target_env = "musl", target_feature = "crt-static"));
        assert_eq!(kind == Some(ErrorKind::StaticProgram), is_static_musl);
    }
}
