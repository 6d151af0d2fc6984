//! The hash of each tool, worked out once on a machine. The tools of one link take 140 MB.

use std::path::PathBuf;

use super::disk::Disk;
use super::{Key, Visit};
use crate::exec::file::Digest;
use crate::exec::{Memo, ToolFile, decode, encode};

impl Visit<'_> {
    /// Gives a hash that stands for all of `file`, if the file can be read in time.
    pub(crate) fn digest(&self, file: &ToolFile, threads: usize) -> Option<Digest> {
        static KNOWN: Memo<Digest> = Memo::new();
        let cache = self.cache;
        let stamp = encode(file).ok()?;
        if cache.folder.is_none() && cache.layers.is_empty() && cache.store.is_none() {
            // No other process will ask, so the file's stamp will do.
            return Some(blake3::hash(&stamp).into());
        }
        KNOWN.get(file, || self.read_or_hash(Key::new(&stamp), file, threads).ok_or(())).ok()
    }

    fn read_or_hash(&self, key: Key, file: &ToolFile, threads: usize) -> Option<Digest> {
        let local = self.cache.local();
        let in_folder = || local.as_ref()?.read(key, &decode);
        let in_layer = |root: &PathBuf| Disk::local(root).read_shared(key, &decode).ok()?;
        if let Some(digest) = in_folder().or_else(|| self.cache.layers.iter().find_map(in_layer)) {
            return Some(digest);
        }
        let _claim = local.as_ref().map(|local| local.claim(key, &self.deadline));
        in_folder().or_else(|| {
            let digest = file.hash(threads, &self.deadline)?;
            let _ = local.as_ref().map(|local| local.write(key, &digest));
            Some(digest)
        })
    }
}
