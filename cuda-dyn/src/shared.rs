//! The process's default copy of each library.

use crate::list::List;
use crate::{Component, Error, Library, Search};

static SHARED: List<(Component, Library)> = List::new();

impl Library {
    /// The process's default copy of a component: what [`Search::new`] finds the first time that
    /// this succeeds. It stays loaded for the life of the process.
    ///
    /// # Errors
    ///
    /// As for [`Search::find`] and [`Found::load`](crate::Found::load).
    pub fn shared(component: &Component) -> Result<Self, Error> {
        let is_wanted = |(key, _): &(Component, Self)| key == component;
        if let Some((_, library)) = SHARED.iter().find(|entry| is_wanted(entry)) {
            return Ok(library.clone());
        }
        // The first thread to finish wins.
        let library = Search::new().find(component)?.load()?;
        Ok(SHARED.find_or_add(is_wanted, || (*component, library.clone())).1.clone())
    }
}
