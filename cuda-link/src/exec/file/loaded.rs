//! The libraries that jobs have loaded. They stay for the life of the process.

use cuda_dyn::{Component, Library, Search};

use super::{Variables, variables};
use crate::Result;
use crate::exec::{Memo, Shared, ToolFile};

/// Each file is noted with the variables at its loading, because a library may read them only once.
static FILES: Shared<Vec<(ToolFile, Variables)>> = Shared::new(Vec::new());

/// The table of functions of each loaded copy of one library.
pub(crate) struct Loaded<T: 'static>(Memo<&'static T>);

impl<T: Send + Sync> Loaded<T> {
    pub(crate) const fn new() -> Self {
        // The loader gives one copy for every path to a file, and that copy's state is ours to guard.
        Self(Memo::shared_where(|known, file| known.path == file.path || known.loads_as(file)))
    }

    /// Gives the table of that library. The first call loads it, and has `make` build the table.
    pub(crate) fn get(
        &self,
        file: &ToolFile,
        make: impl FnOnce(Library) -> T,
    ) -> Result<&'static T> {
        // SAFETY: a job's file comes from discovery, here or in the parent, and so is trusted.
        self.load(file, &|| Ok(unsafe { Library::open(&file.path) }?), make)
    }

    /// Works as [`get`](Self::get), but first loads the libraries that this one needs.
    pub(crate) fn get_with_siblings(
        &self,
        (component, file): (&Component, &ToolFile),
        make: impl FnOnce(Library) -> T,
    ) -> Result<&'static T> {
        // SAFETY: a job's file comes from discovery, and so is trusted.
        let search = || unsafe { Search::new().file(component, &file.path) };
        self.load(file, &|| Ok(search().find(component)?.load()?), make)
    }

    fn load(
        &self,
        file: &ToolFile,
        open: &dyn Fn() -> Result<Library>,
        make: impl FnOnce(Library) -> T,
    ) -> Result<&'static T> {
        self.0.get(file, || {
            let library = open()?;
            FILES.lock().push((file.clone(), variables()));
            Ok(Box::leak(Box::new(make(library))))
        })
    }
}

/// Whether `file` is still the one on disk and, `in_process`, the one that runs, under
/// today's variables.
pub(crate) fn is_current(file: &ToolFile, in_process: bool) -> bool {
    let is_earlier = |(known, then): &(ToolFile, Variables)| {
        (known.path == file.path && !known.loads_as(file))
            || (known.loads_as(file) && *then != variables())
    };
    file.is_on_disk() && !(in_process && FILES.lock().iter().any(is_earlier))
}
