//! Loaded libraries and their lifetime.

use std::ffi::{CStr, c_void};
use std::fmt;
use std::path::{Path, PathBuf};
use std::ptr::NonNull;
use std::sync::Arc;

use crate::list::List;
use crate::{Error, ErrorKind, LibraryFile, Platform, Reason, process};

/// One reference to a loaded library, shared by its clones.
///
/// `dlclose` or `FreeLibrary` runs when the last clone goes. The library leaves the process then,
/// unless someone else holds a reference of their own.
#[derive(Clone)]
pub struct Library(Arc<Loaded>);

struct Loaded {
    handle: libloading::Library,
    path: PathBuf,
    file: Option<Arc<LibraryFile>>,
    /// Declared after `handle`, so that they are closed after it.
    _siblings: Vec<Library>,
}

static NEVER_UNLOADED: List<Library> = List::new();

impl Library {
    /// Loads a file, with its symbols kept out of the global scope. A bare file name is left to
    /// the system's loader to find.
    ///
    /// # Errors
    ///
    /// If the file is damaged or for another platform, or the loader refuses it.
    ///
    /// # Safety
    ///
    /// Loading runs the library's initialisers, and dropping the last clone runs its finalisers.
    /// Both must be sound to run, on any thread.
    #[doc(alias = "dlopen", alias = "LoadLibrary")]
    pub unsafe fn open(path: impl AsRef<Path>) -> Result<Self, Error> {
        let path = path.as_ref();
        if path.file_name() == Some(path.as_os_str()) {
            // SAFETY: the caller vouches for the library.
            let handle = unsafe { open_handle(path) }?;
            let mut loaded = process::loaded_libraries().into_iter();
            let path = loaded.find(|file| file.ends_with(path)).unwrap_or_else(|| path.into());
            let file = LibraryFile::inspect(&path).ok().map(Arc::new);
            return Ok(Self(Arc::new(Loaded { handle, path, file, _siblings: Vec::new() })));
        }
        let path = std::path::absolute(path).unwrap_or_else(|_| path.into());
        // The loader maps a cut file without complaint, and then dies of SIGBUS.
        let file = LibraryFile::inspect(&path).map_err(|reason| refused(&path, &reason))?;
        // SAFETY: the caller vouches for the library.
        unsafe { Self::open_inspected(&path, Arc::new(file), Vec::new()) }
    }

    /// # Safety
    ///
    /// As for [`open`](Self::open).
    pub(crate) unsafe fn open_inspected(
        path: &Path,
        file: Arc<LibraryFile>,
        siblings: Vec<Self>,
    ) -> Result<Self, Error> {
        if file.platform() != Platform::HOST {
            return Err(refused(path, &Reason::WrongPlatform(file.platform())));
        }
        // SAFETY: the caller vouches for the library.
        let handle = unsafe { open_handle(path) }?;
        let (path, file) = (path.into(), Some(file));
        Ok(Self(Arc::new(Loaded { handle, path, file, _siblings: siblings })))
    }

    /// The file that was loaded.
    pub fn path(&self) -> &Path {
        &self.0.path
    }

    /// The address of a symbol, or `None` if the library lacks it.
    ///
    /// It is valid only while this library, or a clone of it, lives.
    #[doc(alias = "dlsym", alias = "GetProcAddress")]
    pub fn address(&self, name: &CStr) -> Option<NonNull<c_void>> {
        // SAFETY: the symbol is taken as a bare address, which is never read here.
        let symbol = unsafe { self.0.handle.get::<*mut c_void>(name) }.ok()?;
        NonNull::new(*symbol)
    }

    /// The exported names that start with `prefix`, in no particular order.
    pub fn exports<'a>(&'a self, prefix: &'a str) -> impl Iterator<Item = &'a str> {
        let names = self.0.file.iter().flat_map(|file| file.exports());
        names.filter(move |name| name.starts_with(prefix))
    }

    /// Keeps the library loaded for the life of the process.
    pub fn keep_loaded(&self) {
        // The loader gives one copy for one path, so one reference to it is enough.
        NEVER_UNLOADED.find_or_add(
            |library| library.path().as_os_str() == self.path().as_os_str(),
            || self.clone(),
        );
    }
}

fn refused(path: &Path, cause: &dyn fmt::Display) -> Error {
    Error::new(ErrorKind::Load, format!("could not load {}: {cause}", path.display()))
        .with_path(path)
}

/// # Safety
///
/// As for [`Library::open`].
unsafe fn open_handle(path: &Path) -> Result<libloading::Library, Error> {
    if !process::CAN_LOAD {
        return Err(Error::static_program());
    }
    #[cfg(unix)]
    let opened = {
        use libloading::os::unix::{Library, RTLD_LAZY, RTLD_LOCAL};
        // SAFETY: the caller vouches for the library.
        unsafe { Library::open(Some(path), RTLD_LAZY | RTLD_LOCAL) }
    };
    #[cfg(windows)]
    let opened = {
        use libloading::os::windows::{
            LOAD_LIBRARY_SEARCH_DEFAULT_DIRS, LOAD_LIBRARY_SEARCH_DLL_LOAD_DIR, Library,
        };
        // Dependencies come from the library's folder and the system's, never the working one.
        let (path, own_folder) = match path.is_absolute() {
            // These flags take backslashes only, which collecting the parts gives.
            true => (path.components().collect(), LOAD_LIBRARY_SEARCH_DLL_LOAD_DIR),
            false => (path.to_path_buf(), 0),
        };
        // SAFETY: the caller vouches for the library.
        unsafe { Library::load_with_flags(&path, LOAD_LIBRARY_SEARCH_DEFAULT_DIRS | own_folder) }
    };
    opened.map(Into::into).map_err(|error| {
        refused(path, &std::error::Error::source(&error).unwrap_or(&error))
            .with_fix("install what the loader says is missing, or reinstall the library".into())
    })
}

impl fmt::Debug for Library {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_tuple("Library").field(&self.0.path).finish()
    }
}
