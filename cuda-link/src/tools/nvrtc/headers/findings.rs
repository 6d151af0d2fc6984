//! What a run's listing means for the headers that it was given.

use std::path::PathBuf;

use super::tree::{Header, Headers, SOURCE};
use crate::cache::{Place, Watched};
use crate::format::listing::Findings;
use crate::{Error, Input, Result};

impl Headers<'_> {
    /// The source, and the headers that NVRTC read, with their indices. Without a listing it may
    /// have read any.
    pub(super) fn opened(&self, findings: &Findings) -> impl Iterator<Item = (usize, &Header)> {
        self.all.iter().enumerate().filter(|&(index, header)| {
            index == SOURCE || findings.opened.is_empty() || findings.opened.contains(&header.name)
        })
    }

    pub(crate) fn opened_names(&self, findings: &Findings) -> Vec<&str> {
        let opened = findings.opened.iter().filter_map(|name| self.named(name));
        opened.map(|header| &*header.shown).collect()
    }

    /// Fails if NVRTC came to a header that could not be read.
    pub(crate) fn check_readable(&self, findings: &Findings) -> Result<()> {
        let mut opened = findings.opened.iter().filter_map(|name| self.named(name));
        opened.try_for_each(|header| header.scan.as_ref().map(drop).map_err(Error::clone))
    }

    pub(crate) fn included_files(&self, findings: &Findings) -> Vec<PathBuf> {
        let files = self.opened(findings).skip(1).filter_map(|(_, header)| header.place());
        let mut files = Vec::from_iter(files.map(Place::path));
        files.sort();
        files.dedup();
        files
    }

    /// What a log may call the source and each header, with what the caller does.
    pub(crate) fn names_for_the_caller(&self, source: &Input) -> Vec<(String, String)> {
        let rename = |(index, header): (usize, &Header)| {
            let name = match header.place() {
                _ if index == SOURCE => source.name().into(),
                Some(file) => file.path().to_string_lossy().into_owned(),
                None => header.shown.clone(),
            };
            [(header.name.clone(), name.clone()), (header.shown.clone(), name)]
        };
        self.all.iter().enumerate().flat_map(rename).filter(|(old, new)| old != new).collect()
    }

    /// A line as it was written, counted from one.
    pub(crate) fn line_of(&self, file: &str, line: u32) -> Option<String> {
        let scan = self.all.iter().find(|header| header.shown == file)?.scan.as_ref().ok()?;
        let line = scan.text.split(|&byte| byte == b'\n').nth(line.checked_sub(1)? as usize)?;
        Some(String::from_utf8_lossy(line).into())
    }

    /// All that the result of this run depends on. An error says why that is not known.
    pub(crate) fn watched(&self, findings: &Findings) -> Result<Watched, String> {
        if let Some(doubt) = &findings.doubt {
            return Err(doubt.clone());
        }
        if !findings.is_whole {
            return Err("NVRTC could not list its headers".into());
        }
        let is_foreign = |name: &&String| !(name.starts_with("__nv_") || self.has_name(name));
        if let Some(file) = findings.opened.iter().find(is_foreign) {
            return Err(format!("it is not known how NVRTC came to read {file}"));
        }
        let mut watched = Watched::default();
        watched.searches.extend(self.macro_searches.iter().cloned());
        for (_, header) in self.opened(findings) {
            watched.searches.extend(header.searches.iter().cloned());
            if let Some((place, content)) = header.place().zip(header.content.as_ref()) {
                watched.note_read(place.path(), content);
            }
        }
        let named = findings.named.iter().filter_map(|name| self.named(name)?.place());
        watched.named.extend(named.cloned());
        Ok(watched)
    }
}
