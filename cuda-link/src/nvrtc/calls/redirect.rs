//! Headers that NVRTC takes wrongly: a file of the caller's that one of our stand-ins hides, and one
//! that is saved in a way that NVRTC can't read. The next run gets a clean copy from memory.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use super::run::Run;
use crate::engine::input::clean_text;
use crate::nvrtc::headers::Headers;
use crate::nvrtc::listing::Include;
use crate::{Error, ErrorKind, Input, InputKind, Limits, Result};

pub(super) struct Redirects<'a> {
    /// As they were before any redirection.
    original: &'a Headers,
    limits: &'a Limits,
    /// Names, each with the file that it must mean.
    pub(super) files: BTreeMap<String, PathBuf>,
}

impl<'a> Redirects<'a> {
    pub(super) fn new(original: &'a Headers, limits: &'a Limits) -> Self {
        Self { original, limits, files: BTreeMap::new() }
    }

    /// Mends in `headers` what this run showed to be wrong, and tells whether there was any such thing.
    pub(super) fn add(&mut self, run: &Run, headers: &mut Headers) -> Result<bool> {
        let (includes, before) = (&run.listing.includes, self.files.len());
        for include @ Include { name, .. } in includes {
            if let Some(meant) = self.files.get(name) {
                self.check_meaning(include, meant)?;
                continue;
            }
            let hidden = self.original.hidden_file(include);
            let opened = headers.file_of(include).and_then(|it| std::path::absolute(it).ok());
            let opened = opened.filter(|it| !headers.is_cudas(it));
            let Some(file) = hidden.clone().or(opened).filter(|it| it.is_file()) else { continue };
            let (path, saved) = (file.to_string_lossy(), Input::read_within(&file, self.limits)?);
            if hidden.is_none() && is_readable(saved.bytes()) {
                continue;
            }
            if *name != path {
                let wants_stand_in =
                    |it: &Include| it.name == *name && self.original.hidden_file(it).is_none();
                headers.redirect(
                    name,
                    &path,
                    hidden.is_some() && includes.iter().any(wants_stand_in),
                );
            }
            headers
                .replace(&path, clean_text(&path, InputKind::CudaCpp, saved.bytes())?.into_owned());
            self.files.insert(name.clone(), file);
        }
        Ok(self.files.len() > before)
    }

    /// Where a file could change what a redirected name should mean.
    pub(super) fn places(&self, run: &Run) -> Vec<PathBuf> {
        let redirected = run.listing.includes.iter().filter(|it| self.files.contains_key(&it.name));
        redirected.flat_map(|include| self.original.places(include)).collect()
    }

    /// A name in memory has one meaning, wherever it is spelled.
    fn check_meaning(&self, include: &Include, meant: &Path) -> Result<()> {
        let found = self.original.places(include).into_iter().find(|place| place.is_file());
        let Some(other) = found.filter(|it| it.canonicalize().ok() != meant.canonicalize().ok())
        else {
            return Ok(());
        };
        let message = format!(
            "{} means both {} and {}, which NVRTC can't tell apart where one has a byte-order \
             mark, is UTF-16 or has the name of a standard header",
            include.name,
            meant.display(),
            other.display()
        );
        Err(Error::new(ErrorKind::InvalidInput, message)
            .with_fix("save them as plain UTF-8, or rename one"))
    }
}

/// NVRTC knows no byte-order mark and no wide encoding, and a lone carriage return ends no line.
fn is_readable(bytes: &[u8]) -> bool {
    !bytes.starts_with("\u{feff}".as_bytes())
        && !bytes.contains(&0)
        && memchr::memchr_iter(b'\r', bytes).all(|at| bytes.get(at + 1) == Some(&b'\n'))
}
