//! What the compiles of one build have read, and where they looked for it.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};
use std::sync::Mutex;

use super::sources::Source;
use super::watch::Watcher;
use crate::cache::{Searches, Snapshot};
use crate::exec::lock;

#[derive(Default)]
pub(super) struct Headers {
    /// The links look through it, so it knows their searches.
    pub(super) snapshot: Snapshot,
    /// The tools, and other files that are named and not searched for.
    pub(super) inputs: Mutex<BTreeSet<PathBuf>>,
    read_by_nvcc: Mutex<BTreeSet<PathBuf>>,
    include_folders: Mutex<BTreeSet<PathBuf>>,
}

fn absolute(path: &Path) -> PathBuf {
    std::path::absolute(path).unwrap_or_else(|_| path.into())
}

impl Headers {
    /// nvcc's dependency file has a target and then one path on each line.
    pub(super) fn add_rule(&self, rule: &str, include_folders: &[PathBuf]) {
        let paths = rule.split_once(" : ").map_or("", |(_, paths)| paths).lines();
        let paths = paths.map(|line| line.trim().trim_end_matches(" \\").replace("\\ ", " "));
        let paths = paths.take_while(|path| !path.is_empty()).map(|path| absolute(path.as_ref()));
        // A `#line` may name a file that is not there.
        lock(&self.read_by_nvcc).extend(paths.filter(|path| path.exists()));
        lock(&self.include_folders).extend(include_folders.iter().map(|folder| absolute(folder)));
    }

    pub(super) fn watch(self, mut watcher: Watcher, sources: &[Source]) {
        lock(&self.inputs).iter().for_each(|file| watcher.input(file));
        let paths = Vec::from_iter(sources.iter().map(|source| &*source.path));
        let mut seen = self.snapshot.places();
        seen.extend(lock(&self.read_by_nvcc).iter().map(|file| (file.clone(), true)));
        let [in_folders, beside] = self.searches_of_nvcc(&paths);
        watcher.headers(&[self.snapshot.searches(), in_folders, beside], &seen, &paths);
    }

    /// nvcc tells only where it found each header, so the names that were asked for are inferred.
    /// Any header may be hidden by a new one in an include folder, and one of the project's own also
    /// by a new one beside another.
    fn searches_of_nvcc(&self, sources: &[&Path]) -> [Searches; 2] {
        let (read, include_folders) =
            (lock(&self.read_by_nvcc), lock(&self.include_folders).clone());
        let of_sources =
            sources.iter().filter_map(|source| Some(absolute(source).parent()?.into()));
        let roots =
            BTreeSet::<PathBuf>::from_iter(include_folders.iter().cloned().chain(of_sources));
        let (own, others): (Vec<_>, Vec<_>) =
            read.iter().partition(|file| file.ancestors().any(|above| roots.contains(above)));
        let folders = BTreeSet::<PathBuf>::from_iter(
            own.iter().filter_map(|file| Some(file.parent()?.into())),
        );
        let names_within = |files: &[&PathBuf], is_base: &dyn Fn(&Path) -> bool| {
            let names = files.iter().flat_map(|file| {
                let bases = file.ancestors().skip(1).filter(|above| is_base(above));
                bases.filter_map(|base| Some(file.strip_prefix(base).ok()?.to_str()?.to_owned()))
            });
            BTreeSet::from_iter(names)
        };
        let own_names =
            names_within(&own, &|above| roots.contains(above) || folders.contains(above));
        let mut names =
            names_within(&others, &|above| above.ends_with("include") || above.ends_with("cccl"));
        names.extend(own_names.iter().cloned());
        [Searches { folders: include_folders, names }, Searches { folders, names: own_names }]
    }
}
