//! Looking for a component.

mod advice;
mod beside;
mod found;
mod layout;
mod loader;
mod pattern;
mod place;
mod places;
mod python;
mod query;
mod release;
mod set;
mod vet;
mod walk;

pub use self::found::Found;
use self::places::Places;
pub use self::query::Search;
use crate::{Candidate, Component, Error};

impl Search {
    /// The first usable copy of a component.
    ///
    /// # Errors
    ///
    /// If there is none, or an explicit choice is wrong. [`Error::kind`] tells which.
    pub fn find(&self, component: &Component) -> Result<Found, Error> {
        self.usable(component)?.first()
    }

    /// Every usable copy of a component, in the order of the search: first what was chosen
    /// explicitly, if that is usable, and then all that a choice would hide.
    pub fn find_all(&self, component: &Component) -> Vec<Found> {
        let chosen = self.usable(component).into_iter().flatten();
        let mut copies: Vec<Found> = Vec::new();
        for found in chosen.chain(self.unchosen(component)) {
            if copies.iter().all(|earlier| earlier.real_path() != found.real_path()) {
                copies.push(found);
            }
        }
        copies
    }

    /// Every file of this name in the places of the system's loader, in the loader's order, and
    /// whether usable or not. A `*` in the name stands for a version number.
    ///
    /// The loader passes over dangling links and other processors' files, and takes the next one
    /// even if it is a stub or damaged. [`LibraryFile::inspect`](crate::LibraryFile::inspect) tells
    /// which is which. A file that several entries lead to is listed once for each.
    pub fn loader_candidates(&self, file_name: &str) -> Vec<Candidate> {
        let places = loader::places(&self.environment, loader::Origin::Expanded);
        places.iter().flat_map(|place| place.candidates(&self.environment, file_name)).collect()
    }

    pub(crate) fn places<'a>(&'a self, component: &'a Component) -> Places<'a> {
        Places { environment: &self.environment, component, is_thorough: self.is_thorough }
    }
}
