//! Where a compile finds its headers: in memory, in the caller's folders, and in CUDA's.
//!
//! NVRTC takes a header from memory if it has exactly the name that `#include` spells. Otherwise it
//! looks beside the including file, if the name is in quotes, and then in each folder.

mod standard;
mod toolkit;

use std::path::{Path, PathBuf};

#[cfg(feature = "link")]
pub(crate) use self::standard::launches_kernels;
pub(super) use self::standard::names_heavy_headers;
#[cfg(all(feature = "link", feature = "nvvm", feature = "system"))]
pub(crate) use self::toolkit::BUNDLES_HEADERS;
pub(super) use self::toolkit::Toolkit;
use super::Settings;
use super::listing::{Include, Listing, operand_of};
use crate::engine::cache::spell;
use crate::engine::input::clean_text;
use crate::engine::wire_struct;
use crate::{Error, ErrorKind, InputKind, Result};

/// The header that every source starts with.
const PRELUDE: &str = "cuda-link/prelude.h";

#[derive(Clone)]
pub(super) struct Headers {
    /// Names and texts.
    pub(super) in_memory: Vec<(String, Vec<u8>)>,
    /// Those of them that stand in for a standard header, and so must yield to a file of the caller's.
    stand_ins: Vec<String>,
    own_folders: Vec<PathBuf>,
    cuda_folders: Vec<PathBuf>,
}

wire_struct!(Headers { in_memory, stand_ins, own_folders, cuda_folders });

impl Headers {
    pub(super) fn new(settings: &Settings, source: &[u8], toolkit: Toolkit) -> Result<Self> {
        let (cpp, stand_ins) = (&settings.cpp, Vec::new());
        let names = cpp.headers.iter().map(|header| (header.0.name().into(), Vec::new()));
        let (own_folders, cuda_folders) = (cpp.folders.0.clone(), toolkit.folders.clone());
        let mut headers = Self { in_memory: names.collect(), stand_ins, own_folders, cuda_folders };
        let texts = cpp.headers.iter().map(|header| {
            let (name, bytes) = (header.0.name(), header.0.bytes());
            Ok((name.into(), headers.anchored(name, &clean_text(name, InputKind::CudaCpp, bytes)?)))
        });
        headers.in_memory = texts.collect::<Result<_>>()?;

        for (name, text) in standard::stand_ins(&toolkit) {
            if headers.text_of(name).is_none() {
                headers.in_memory.push((name.into(), text.into()));
                headers.stand_ins.push(name.into());
            }
        }
        let prelude = standard::prelude(settings, source, &toolkit);
        headers.in_memory.push((PRELUDE.into(), prelude.into()));
        Ok(headers)
    }

    /// Folders under `base` are given relative to it.
    pub(super) fn flags(&self, base: Option<&Path>) -> Result<Vec<String>> {
        let flag = |folder: &PathBuf| match spell(base, folder).to_str() {
            Some(folder) => Ok(format!("--include-path={folder}")),
            None => Err(Error::new(ErrorKind::InvalidArgument, format!("{folder:?} is not UTF-8"))),
        };
        let prelude = Ok(format!("--pre-include={PRELUDE}"));
        self.own_folders.iter().chain(&self.cuda_folders).map(flag).chain([prelude]).collect()
    }

    pub(super) fn text_of(&self, name: &str) -> Option<&[u8]> {
        self.in_memory.iter().find(|(known, _)| known == name).map(|(_, text)| &**text)
    }

    /// What NVRTC opened for this directive, if that is a file.
    pub(super) fn file_of<'a>(&self, include: &'a Include) -> Option<&'a str> {
        let opened = include.opened.as_deref().filter(|name| !name.starts_with("__nv_"))?;
        let spelled = if include.name.is_empty() { opened } else { &include.name };
        self.text_of(spelled).is_none().then_some(opened)
    }

    /// A text in memory, with each name in quotes resolved beside its own `name`, or else put in
    /// angle brackets. NVRTC would look for them in the working directory.
    pub(super) fn anchored(&self, name: &str, text: &[u8]) -> Vec<u8> {
        let anchor = |line: &[u8]| {
            let operand = operand_of(line, b"include")?;
            let (spelled, rest) =
                str::from_utf8(operand).ok()?.strip_prefix('"')?.split_once('"')?;
            let beside = beside(name, spelled).filter(|it| self.text_of(it).is_some());
            let (head, name) = (line.strip_suffix(operand)?, beside.as_deref().unwrap_or(spelled));
            Some([head, format!("<{name}>{rest}").as_bytes()].concat())
        };
        let lines = text.split_inclusive(|&byte| byte == b'\n');
        lines.flat_map(|line| anchor(line).unwrap_or_else(|| line.into())).collect()
    }

    /// Every path at which a file would change what this directive means, in the order of the search.
    pub(super) fn places(&self, include: &Include) -> Vec<PathBuf> {
        let cuda_folders = match self.text_of(&include.name) {
            None => &self.cuda_folders[..],
            Some(_) if self.stand_ins.contains(&include.name) => &[],
            Some(_) => return Vec::new(),
        };
        let folders = include.beside.iter().chain(&self.own_folders).chain(cuda_folders);
        let place = |folder: &PathBuf| std::path::absolute(folder.join(&include.name)).ok();
        folders.filter_map(place).collect()
    }

    /// Whether this directive would not move with the folders. Windows resolves `..` in a path.
    pub(super) fn is_fixed(&self, Include { name, .. }: &Include) -> bool {
        self.text_of(name).is_none()
            && (Path::new(name).has_root() || cfg!(windows) && name.contains(".."))
    }

    /// The file of the caller's that a stand-in has hidden from this directive, if there is one.
    pub(super) fn hidden_file(&self, include: &Include) -> Option<PathBuf> {
        let places = self.stand_ins.contains(&include.name).then(|| self.places(include))?;
        places.into_iter().find(|place| place.is_file() && !self.is_cudas(place))
    }

    pub(super) fn is_cudas(&self, file: &Path) -> bool {
        self.cuda_folders.iter().any(|folder| file.starts_with(folder))
    }

    /// Changes the prelude if this run showed that another is needed, and tells whether it did.
    pub(super) fn revise_prelude(&mut self, listing: &Listing, error: Option<&Error>) -> bool {
        let opened = listing.includes.iter().filter_map(|include| include.opened.as_deref());
        let prelude = self.text_of(PRELUDE).unwrap_or_default();
        let revised = standard::revised_prelude(prelude, &Vec::from_iter(opened), error);
        revised.map(|text| self.replace(PRELUDE, text)).is_some()
    }

    /// Makes `name` mean the file at `path`, and with `keeps_stand_in` what it meant so far too.
    pub(super) fn redirect(&mut self, name: &str, path: &str, keeps_stand_in: bool) {
        let old = self.text_of(name).filter(|_| keeps_stand_in).unwrap_or_default();
        self.replace(name, [old, format!("#include <{path}>\n").as_bytes()].concat());
    }

    pub(super) fn replace(&mut self, name: &str, text: Vec<u8>) {
        self.stand_ins.retain(|known| known != name);
        self.in_memory.retain(|(known, _)| known != name);
        self.in_memory.push((name.into(), text));
    }
}

/// `lib/b.h`, for `../b.h` in `lib/detail/a.h`.
fn beside(includer: &str, spelled: &str) -> Option<String> {
    let mut parts = Vec::from_iter(includer.split('/'));
    parts.pop();
    for part in spelled.split('/') {
        match part {
            "." => {}
            ".." => drop(parts.pop()?),
            _ => parts.push(part),
        }
    }
    Some(parts.join("/"))
}
