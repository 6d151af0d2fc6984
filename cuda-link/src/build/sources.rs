//! The sources that files, folders and patterns name.

use std::collections::{BTreeSet, HashSet};
use std::path::{Component, Path, PathBuf};

use crate::{Error, Result};

/// Only `*` is special. No file's name has the NUL that would stand for one letter.
type Pattern = wildmatch::WildMatchPattern<'*', '\0'>;

const ANY_FOLDERS: &str = "**";

pub(super) struct Source {
    pub(super) path: PathBuf,
    pub(super) file_name: String,
    pub(super) stem: String,
}

impl Source {
    fn new(path: PathBuf) -> Self {
        let [file_name, stem] = [path.file_name(), path.file_stem()]
            .map(|name| name.unwrap_or_default().to_string_lossy().into_owned());
        Self { path, file_name, stem }
    }

    pub(super) fn is_cuda(&self) -> bool {
        has_ending(&self.path, &["cu"])
    }

    /// `files` is its name, or with a `/` some part of its path.
    pub(super) fn is_among(&self, files: &str) -> bool {
        if !files.contains('/') {
            return Pattern::new(files).matches(&self.file_name);
        }
        let any = [ANY_FOLDERS.to_owned()];
        matches(&[&any[..], &names(files.as_ref()), &any].concat(), &names(&self.path))
    }
}

fn names(path: &Path) -> Vec<String> {
    let parts = path.components().filter(|part| *part != Component::CurDir);
    parts.map(|part| part.as_os_str().to_string_lossy().into()).collect()
}

fn matches(patterns: &[String], names: &[String]) -> bool {
    match (patterns, names) {
        ([any, rest @ ..], _) if any == ANY_FOLDERS => {
            (0..=names.len()).any(|skipped| matches(rest, &names[skipped..]))
        }
        ([pattern, rest @ ..], [name, others @ ..]) => {
            Pattern::new(pattern).matches(name) && matches(rest, others)
        }
        _ => patterns.is_empty() && names.is_empty(),
    }
}

fn has_ending(path: &Path, endings: &[&str]) -> bool {
    path.extension()
        .is_some_and(|found| endings.iter().any(|ending| found.eq_ignore_ascii_case(ending)))
}

/// Gives the sources, each once and those of one place by name, and the folders that it listed. A
/// folder gives the files with the `endings`. A pattern also gives those with the `others`.
pub(super) fn list(
    places: &[PathBuf],
    endings: &[&str],
    others: &[&str],
) -> Result<(Vec<Source>, Vec<PathBuf>)> {
    let (mut sources, mut seen, mut folders) = (Vec::new(), HashSet::new(), BTreeSet::new());
    for place in places {
        let (mut paths, is_pattern) =
            (BTreeSet::new(), !place.exists() && names(place).concat().contains('*'));
        if place.is_file() {
            paths.insert(place.clone());
        } else if is_pattern {
            expand(
                Path::new(""),
                &Vec::from_iter(place.iter().map(Path::new)),
                &mut paths,
                &mut folders,
            )?;
            paths.retain(|path| has_ending(path, endings) || has_ending(path, others));
        } else {
            paths.extend(
                entries(place, &mut folders)?.into_iter().filter(|path| has_ending(path, endings)),
            );
        }
        paths.retain(|path| !path.is_dir());
        if paths.is_empty() && (is_pattern || places.len() == 1) {
            let fix = format!(
                "it takes .{} files, and enters subfolders only for a pattern such as src/**/*.cu",
                endings.join(", .")
            );
            return Err(Error::invalid(format!(
                "there is nothing to build in {}",
                place.display()
            ))
            .with_fix(fix));
        }
        sources.extend(
            paths
                .into_iter()
                .filter(|path| seen.insert(std::path::absolute(path).ok()))
                .map(Source::new),
        );
    }
    Ok((sources, folders.into_iter().collect()))
}

/// Editors and archives leave hidden files with the same endings, so those are left out.
fn entries(folder: &Path, listed: &mut BTreeSet<PathBuf>) -> Result<Vec<PathBuf>> {
    let spelled = if folder == Path::new("") { Path::new(".") } else { folder };
    let names =
        spelled.read_dir().and_then(|items| items.map(|item| Ok(item?.file_name())).collect());
    let names: Vec<_> = names.map_err(|cause| Error::io("read", spelled, &cause))?;
    listed.insert(spelled.into());
    let shown = names.into_iter().filter(|name| !name.as_encoded_bytes().starts_with(b"."));
    Ok(shown.map(|name| folder.join(name)).collect())
}

fn expand(
    start: &Path,
    parts: &[&Path],
    found: &mut BTreeSet<PathBuf>,
    listed: &mut BTreeSet<PathBuf>,
) -> Result<()> {
    let Some((part, rest)) = parts.split_first() else {
        found.extend(start.exists().then(|| start.into()));
        return Ok(());
    };
    let text = part.to_string_lossy();
    if !text.contains('*') {
        let next = start.join(part);
        // It may yet appear.
        listed.extend((!next.exists() && start.is_dir()).then(|| start.into()));
        return expand(&next, rest, found, listed);
    }
    if start != Path::new("") && !start.is_dir() {
        return Ok(());
    }
    if text == ANY_FOLDERS {
        let any_file = [Path::new("*")];
        expand(start, if rest.is_empty() { &any_file } else { rest }, found, listed)?;
    }
    let pattern = Pattern::new(&text);
    // Cargo marks its `target` so. It may hold a copy of the sources.
    for entry in entries(start, listed)?.iter().filter(|entry| !entry.join("CACHEDIR.TAG").exists())
    {
        match text == ANY_FOLDERS {
            // As in a shell, it follows no link, which might lead in a circle.
            true if entry.is_symlink() => {}
            true => expand(entry, parts, found, listed)?,
            false if pattern.matches(&entry.file_name().unwrap_or_default().to_string_lossy()) => {
                expand(entry, rest, found, listed)?
            }
            false => {}
        }
    }
    Ok(())
}

#[test]
fn files_are_named_by_name_or_by_a_part_of_their_path() {
    let source = Source::new("./src/moe/sm90/mmq[4].cu".into());
    for files in ["mmq[4].cu", "mmq*", "sm90/", "src/moe", "moe/*/*.cu", "./src/**/mmq*.cu"] {
        assert!(source.is_among(files), "{files}");
    }
    for files in ["moe", "mmq?4?.cu", "src/*.cu", "oe/sm90", "src/sm90/"] {
        assert!(!source.is_among(files), "{files}");
    }
}
