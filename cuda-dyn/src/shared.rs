//! The process's default copy of each library.

use std::sync::Mutex;

use crate::library::lock;
use crate::{Component, Error, Library, Search};

static SHARED: Mutex<Vec<(Component, Library)>> = Mutex::new(Vec::new());

impl Library {
    /// The process's default copy of a component: what [`Search::new`] finds the first time that
    /// this succeeds. It stays loaded for the life of the process.
    ///
    /// # Errors
    ///
    /// As for [`Search::find`] and [`Found::load`](crate::Found::load).
    pub fn shared(component: &Component) -> Result<Self, Error> {
        let among = |shared: &[(Component, Self)]| {
            shared.iter().find(|(key, _)| key == component).map(|(_, library)| library.clone())
        };
        if let Some(library) = among(&lock(&SHARED)) {
            return Ok(library);
        }
        // Loading runs foreign code, so no lock is held. The first thread to finish wins.
        let library = Search::new().find(component)?.load()?;
        let mut shared = lock(&SHARED);
        Ok(among(&shared).unwrap_or_else(|| {
            shared.push((*component, library.clone()));
            library.clone()
        }))
    }
}
