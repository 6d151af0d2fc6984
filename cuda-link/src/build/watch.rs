//! Has Cargo run the script again when a search for a header would end differently, and not before.
//!
//! Cargo compares modification times. It takes a folder with all that is in it, and counts a path
//! that does not exist as changed. It follows links, and passes over those that lead nowhere.

use std::collections::{BTreeMap, BTreeSet, HashSet};
use std::path::{Component, Path, PathBuf};
use std::time::{Duration, SystemTime};
use std::{fs, io};

use super::cargo::Cargo;
use crate::cache::Searches;

/// Cargo walks a watched folder on every build. One that the script did not name may be a whole disk.
const MOST_ENTRIES: usize = 200_000;

/// The system follows no more than this in one path.
const MOST_LINKS: usize = 40;

pub(super) struct Watcher<'a> {
    cargo: &'a Cargo,
    out_dir: PathBuf,
    /// A folder in `OUT_DIR` that Cargo watches, and that never seems to change by itself.
    trap_folder: PathBuf,
    /// The links that lead to a folder above `OUT_DIR`, and have been dealt with.
    handled_links: HashSet<PathBuf>,
    /// The folders above `OUT_DIR`. Something in them changes with every build.
    ever_changing: HashSet<PathBuf>,
    /// What Cargo has been told to watch. Only the last part of each path may be a link.
    watched: HashSet<PathBuf>,
    /// The paths at which there is nothing yet.
    awaited: BTreeSet<PathBuf>,
}

impl<'a> Watcher<'a> {
    pub(super) fn new(cargo: &'a Cargo, product: &str) -> Self {
        let real = |path: &Path| real_path(path).unwrap_or_else(|absent| absent);
        let out_dir = real(&cargo.out_dir);
        let mut ever_changing = HashSet::new();
        for folder in cargo.out_dir.ancestors().map(real) {
            ever_changing.extend(folder.ancestors().map(PathBuf::from));
        }
        let trap_folder = out_dir.join(format!("{product}.awaited"));
        let handled_links = cargo.out_dir.ancestors().map(PathBuf::from).collect();
        let (watched, awaited) = Default::default();
        Self { cargo, out_dir, trap_folder, handled_links, ever_changing, watched, awaited }
    }

    /// Watches a tool or another file as it is spelled.
    pub(super) fn input(&mut self, path: &Path) {
        let real = real_path(path).unwrap_or_else(|absent| absent);
        if !real.starts_with(&self.out_dir) {
            self.cargo.watch(path);
            self.watched.insert(real);
        }
    }

    /// Watches for sources that come to a folder, or leave it.
    pub(super) fn entries_of(&mut self, folder: &Path) {
        if let Some(real) = self.follow(folder) {
            self.watch_entries(&real, folder);
        }
    }

    /// Watches all that decides what these searches find. `seen` has each path that was tried, with
    /// whether a file was there.
    pub(super) fn headers(
        mut self,
        searches: &[Searches],
        seen: &BTreeMap<PathBuf, bool>,
        sources: &[&Path],
    ) {
        let mut places = BTreeSet::from_iter(seen.keys().cloned());
        for Searches { folders, names } in searches {
            for folder in folders {
                match self.follow(folder) {
                    Some(real) if self.covers(&real) && !real.starts_with(&self.out_dir) => {}
                    Some(real)
                        if real.starts_with(&self.out_dir) || !self.can_watch_whole(&real) =>
                    {
                        places.extend(names.iter().map(|name| folder.join(name)));
                    }
                    Some(real) => self.watch(real),
                    None => {}
                }
            }
        }
        for place in places.iter().map(PathBuf::as_path).chain(sources.iter().copied()) {
            if let Some(file) = self.follow(place).filter(|real| !real.is_dir()) {
                self.watch(file);
            }
        }
        // A header that came or went during the build may have left no time that tells of it.
        let has_file = |path: &Path| path.metadata().is_ok_and(|found| !found.is_dir());
        if seen.iter().any(|(path, &was_there)| has_file(path) != was_there) {
            self.cargo.always_run_again();
        }
        let mut awaited = std::mem::take(&mut self.awaited);
        awaited.retain(|path| !self.covers(path));
        match set_traps(&self.trap_folder, &awaited) {
            Ok(()) => self.cargo.watch(&self.trap_folder),
            Err(_) => awaited.iter().for_each(|path| self.watch_folder_of(path)),
        }
    }

    /// Where `path` leads, if there is something. The links on the way are watched.
    fn follow(&mut self, path: &Path) -> Option<PathBuf> {
        let mut links = Vec::new();
        let end = resolve(path, &mut links);
        for link in links {
            if self.covers(&link) || self.handled_links.contains(&link) {
                continue;
            }
            // A path through the link to this script's own files is gone once it leads elsewhere.
            if cfg!(unix)
                && let Ok(real) = real_path(&link)
                && let Ok(within) = self.trap_folder.strip_prefix(real)
            {
                self.cargo.watch(&link.join(within));
                self.handled_links.insert(link);
                continue;
            }
            // Cargo sees a link's own time only as that of a folder, or of an entry in one.
            match link.is_dir() && self.can_watch_whole(&link) {
                true => self.watch(link),
                false => self.watch_folder_of(&link),
            }
        }
        end.map_err(|absent| self.awaited.insert(absent)).ok()
    }

    /// What lies in `OUT_DIR` is the script's own work, and changes only when it runs.
    fn covers(&self, path: &Path) -> bool {
        path.starts_with(&self.out_dir)
            || path.ancestors().any(|above| self.watched.contains(above))
    }

    fn watch(&mut self, path: PathBuf) {
        if !self.covers(&path) {
            self.cargo.watch(&path);
            self.watched.insert(path);
        }
    }

    fn watch_folder_of(&mut self, path: &Path) {
        if !self.covers(path) {
            self.watch_entries(path.parent().unwrap_or(path), path);
        }
    }

    fn watch_entries(&mut self, real_folder: &Path, for_the_sake_of: &Path) {
        if self.covers(real_folder) || self.can_watch_whole(real_folder) {
            self.watch(real_folder.into());
        } else if !self.cargo.watch_names_in(real_folder) {
            self.cargo.always_run_again();
            let warning = format!(
                "Cargo can't watch {} apart from its own output, so this script runs on every build; \
                 keep kernels, headers and links to them in a folder of their own",
                for_the_sake_of.display()
            );
            self.cargo.warn("", &warning);
        }
    }

    /// Whether Cargo's walk through `folder` is short, and comes to nothing that builds change. On
    /// Linux, where we can watch less, it must not come to Rust either.
    fn can_watch_whole(&self, folder: &Path) -> bool {
        let real = |path: &Path| real_path(path).ok();
        let (mut folders, mut seen, mut count) = (Vec::from_iter(real(folder)), HashSet::new(), 0);
        while let Some(folder) = folders.pop() {
            if self.ever_changing.contains(&folder) || count > MOST_ENTRIES {
                return false;
            }
            let entries = folder.read_dir().ok().filter(|_| seen.insert(folder));
            for entry in entries.into_iter().flatten().flatten() {
                count += 1;
                if cfg!(target_os = "linux")
                    && entry.file_name().as_encoded_bytes().ends_with(b".rs")
                {
                    return false;
                }
                match entry.file_type() {
                    Ok(kind) if kind.is_dir() => folders.push(entry.path()),
                    Ok(kind) if kind.is_symlink() => folders.extend(real(&entry.path())),
                    _ => {}
                }
            }
        }
        true
    }
}

fn real_path(path: &Path) -> Result<PathBuf, PathBuf> {
    resolve(path, &mut Vec::new())
}

/// Follows the links in `path`, and notes each in `links`. The error is the first missing part.
fn resolve(path: &Path, links: &mut Vec<PathBuf>) -> Result<PathBuf, PathBuf> {
    let mut rest = std::path::absolute(path).unwrap_or_else(|_| path.into());
    let mut real = PathBuf::new();
    loop {
        let mut parts = rest.components();
        match parts.next() {
            None => return Ok(real),
            Some(Component::CurDir) => {}
            Some(Component::ParentDir) => drop(real.pop()),
            Some(part @ (Component::Prefix(_) | Component::RootDir)) => real.push(part),
            Some(Component::Normal(name)) => {
                real.push(name);
                if let Ok(target) = real.read_link() {
                    links.push(real.clone());
                    if links.len() > MOST_LINKS {
                        return Err(real);
                    }
                    real.pop();
                    rest = target.join(parts.as_path());
                    continue;
                }
                if !real.exists() {
                    return Err(real);
                }
            }
        }
        rest = parts.as_path().into();
    }
}

/// Fills `trap_folder` with a link to each `awaited` path. Once one leads somewhere, Cargo sees
/// that it is newer than this run's start, however old the file may be.
fn set_traps(trap_folder: &Path, awaited: &BTreeSet<PathBuf>) -> io::Result<()> {
    let _ = fs::remove_dir_all(trap_folder);
    fs::create_dir(trap_folder)?;
    #[cfg(unix)]
    for (number, path) in awaited.iter().enumerate() {
        std::os::unix::fs::symlink(path, trap_folder.join(number.to_string()))?;
    }
    if cfg!(windows) && !awaited.is_empty() {
        return Err(io::Error::other("on Windows a link takes rights that few users have"));
    }
    fs::File::open(trap_folder)?.set_modified(SystemTime::UNIX_EPOCH + Duration::from_secs(1))
}
