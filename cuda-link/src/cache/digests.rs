//! The hash of each tool, worked out once on a machine. The tools of one link take 140 MB.

use super::disk::Disk;
use super::{Key, Visit};
use crate::Error;
use crate::exec::file::Digest;
use crate::exec::{Deadline, Memo, ToolFile, cores, decode, encode};

impl Visit<'_> {
    /// What stands for all of the content of `file`, if that can be read in time.
    pub(crate) fn digest(&self, file: &ToolFile, threads: usize) -> Option<Digest> {
        static KNOWN: Memo<Digest> = Memo::new();
        let cache = self.cache;
        let stamp = encode(file).ok()?;
        if cache.folder.is_none() && cache.layers.is_empty() && cache.store.is_none() {
            // No other process will ask, so the file's stamp will do.
            return Some(blake3::hash(&stamp).into());
        }
        let (key, local) = (Key::new(&stamp), cache.local());
        let noted = || local.as_ref()?.read(key, &decode);
        let in_layer = |root: &_| Disk::local(root).read_shared(key, &decode).ok()?;
        let learn = || {
            if let Some(digest) =
                noted().or_else(|| cache.layers.iter().find_map(|it| in_layer(it)))
            {
                return Some(digest);
            }
            let _claim = local.as_ref().map(|local| local.claim(key, &self.deadline));
            noted().or_else(|| {
                hash(file, threads, &self.deadline)
                    .inspect(|digest| _ = local.as_ref().map(|it| it.write(key, digest)))
            })
        };
        KNOWN.get(file, || learn().ok_or(())).ok()
    }
}

fn hash(file: &ToolFile, threads: usize, deadline: &Deadline) -> Option<Digest> {
    let hash = |&start: &u64| {
        deadline.check()?;
        file.hash_segment(start).map_err(|cause| Error::io("read", &file.path, &cause))
    };
    let segments = cores::map(&file.segments(), threads, hash).ok()?;
    file.is_on_disk().then(|| blake3::hash(segments.as_flattened()).into())
}
