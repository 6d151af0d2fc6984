//! One view of the headers on disk.
//!
//! The file system is asked each question once, and the answer stands. A compile and its cache key
//! are both made from those answers, so they agree whatever happens to the files meanwhile.

use std::collections::{BTreeMap, BTreeSet, HashMap};
use std::ffi::OsString;
use std::fs;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use crate::exec::{Shared, encode};
use crate::input::{Input, Limits};
use crate::{Error, Result};

/// Clones share the answers.
#[derive(Clone, Debug, Default)]
pub(crate) struct Snapshot(Arc<Answers>);

#[derive(Debug, Default)]
struct Answers {
    real_folders: ByPath<Option<PathBuf>>,
    listings: ByPath<Option<Arc<[OsString]>>>,
    sizes: ByPath<Option<u64>>,
    contents: ByPath<Result<Content>>,
    searches: Shared<Searches>,
}

type ByPath<T> = Shared<HashMap<OsString, T>>;

/// A header as it was read.
#[derive(Clone)]
pub(crate) struct Content {
    pub(crate) file: Input,
    /// It is equal for all the names of one file, which `#pragma once` takes as one.
    pub(crate) identity: Vec<u8>,
}

/// The include folders, and the names that were looked for in them.
#[derive(Clone, Default)]
pub(crate) struct Searches {
    pub(crate) folders: BTreeSet<PathBuf>,
    pub(crate) names: BTreeSet<String>,
}

/// If two threads ask at once, the first answer stands for both.
fn once<T: Clone>(answers: &ByPath<T>, path: &Path, ask: impl FnOnce() -> T) -> T {
    let known = answers.lock().get(path.as_os_str()).cloned();
    known.unwrap_or_else(|| {
        let answer = ask();
        answers.lock().entry(path.into()).or_insert(answer).clone()
    })
}

impl Snapshot {
    /// The path of a folder with no link in it, if there is such a folder.
    pub(crate) fn real_folder(&self, path: &Path) -> Option<PathBuf> {
        once(&self.0.real_folders, path, || path.canonicalize().ok().filter(|real| real.is_dir()))
    }

    /// The names in a folder. `None` if it is there but can't be listed.
    pub(super) fn listing(&self, folder: &Path) -> Option<Arc<[OsString]>> {
        once(&self.0.listings, folder, || match fs::read_dir(folder) {
            Ok(entries) => entries.map(|entry| Some(entry.ok()?.file_name())).collect(),
            Err(_) if self.real_folder(folder).is_none() => Some(Arc::default()),
            Err(_) => None,
        })
    }

    /// The size of the file at `path`, if a search for a header would stop there.
    pub(crate) fn file_size(&self, path: &Path) -> Option<u64> {
        once(&self.0.sizes, path, || {
            Some(path.metadata().ok().filter(|found| !found.is_dir())?.len())
        })
    }

    pub(crate) fn content(&self, path: &Path, limits: &Limits) -> Result<Content> {
        once(&self.0.contents, path, || read(path, limits))
    }

    pub(super) fn note_folders(&self, folders: &[PathBuf]) {
        self.0.searches.lock().folders.extend(folders.iter().cloned());
    }

    pub(super) fn note_name(&self, name: &str) {
        self.0.searches.lock().names.insert(name.into());
    }

    pub(crate) fn searches(&self) -> Searches {
        self.0.searches.lock().clone()
    }

    /// Each path at which a header was looked for, with whether one was there.
    pub(crate) fn places(&self) -> BTreeMap<PathBuf, bool> {
        self.0.sizes.lock().iter().map(|(path, size)| (path.into(), size.is_some())).collect()
    }
}

fn read(path: &Path, limits: &Limits) -> Result<Content> {
    let metadata = path.metadata().map_err(|cause| Error::io("read", path, &cause))?;
    // Reading a pipe might never end, and the `#include` may be one that `#if` leaves out.
    if !metadata.is_file() && path != Path::new("/dev/null") {
        return Err(Error::bad_input("a header must be a regular file")
            .with_input(path.to_string_lossy())
            .with_fix("save its text in a file, or give it with `header`"));
    }
    let file = Input::read_within(path, limits)?;
    #[cfg(unix)]
    let number = {
        use std::os::unix::fs::MetadataExt;
        (metadata.dev(), metadata.ino())
    };
    #[cfg(windows)]
    let number = path.canonicalize().unwrap_or_else(|_| path.into()).into_os_string();
    // The system soon gives a deleted file's number to another.
    Ok(Content { identity: encode(&(number, file.digest()))?, file })
}
