//! The sources in a folder, and what each is called in Rust.

use std::collections::HashMap;
use std::path::{Path, PathBuf};

use crate::{Error, Result};

/// Only `*` is special. No file's name has the NUL that would stand for one letter.
type Pattern = wildmatch::WildMatchPattern<'*', '\0'>;

const EXTENSIONS: [&str; 5] = ["cu", "ptx", "ll", "bc", "ltoir"];

/// The generated module has this item of its own.
const TAKEN: &str = "ALL";

pub(super) struct Source {
    pub(super) path: PathBuf,
    pub(super) file_name: String,
    pub(super) stem: String,
    pub(super) identifier: String,
}

pub(super) fn check_name(name: &str) -> Result<()> {
    let is_plain = name.chars().all(|letter| letter.is_alphanumeric() || "_-".contains(letter));
    let error = Error::invalid(format!("{name:?} can't name a module"));
    if is_plain && !name.is_empty() {
        Ok(())
    } else {
        Err(error.with_fix("use letters, digits and _"))
    }
}

/// Lists the sources in the order of their names.
pub(super) fn list(folder: &Path, excluded: &[String]) -> Result<Vec<Source>> {
    let paths = folder.read_dir().and_then(|items| items.map(|item| Ok(item?.path())).collect());
    let mut paths: Vec<PathBuf> = paths.map_err(|cause| Error::io("list", folder, &cause))?;
    paths.sort();
    let mut sources = Vec::from_iter(paths.into_iter().filter_map(source));
    for pattern in excluded.iter().map(|text| Pattern::new(text)) {
        sources.retain(|source| !pattern.matches(&source.file_name));
    }

    let mut owners = HashMap::from([(TAKEN, "the list of all modules")]);
    for Source { identifier, file_name, .. } in &sources {
        if let Some(other) = owners.insert(identifier, file_name) {
            let message = format!("{other} and {file_name} would both be called {identifier}");
            return Err(Error::invalid(message).with_fix("rename a file, or exclude it"));
        }
    }
    let fix = "it takes .cu, .ptx, .ll, .bc and .ltoir files, and enters no subfolder";
    let none = Error::invalid(format!("there is nothing to build in {}", folder.display()));
    if sources.is_empty() { Err(none.with_fix(fix)) } else { Ok(sources) }
}

/// Editors and archives leave hidden files with the same endings.
fn source(path: PathBuf) -> Option<Source> {
    let file_name = path.file_name()?.to_string_lossy().into_owned();
    let (stem, extension) = file_name.rsplit_once('.')?;
    let is_source = EXTENSIONS.iter().any(|known| known.eq_ignore_ascii_case(extension));
    if file_name.starts_with('.') || !is_source || path.is_dir() {
        return None;
    }
    let letters = stem.to_ascii_uppercase().replace(|c: char| !c.is_ascii_alphanumeric(), "_");
    let prefix = if letters.starts_with(char::is_alphabetic) { "" } else { "_" };
    Some(Source { identifier: format!("{prefix}{letters}"), stem: stem.into(), path, file_name })
}
