//! Knowing one of CUDA's files by its content, which is the same on every machine.

use std::fs::File;
use std::io::{self, Read, Seek, SeekFrom};

use crate::Error;
use crate::exec::{Deadline, Memo, ToolFile, cores, note};

pub(crate) type Digest = [u8; 32];

/// This much holds a program's headers and build id.
const HEAD_BYTES: u64 = 4 << 10;

/// A file is hashed in segments, so that several threads can do it.
const SEGMENT_BYTES: u64 = 2 << 20;

impl ToolFile {
    /// A hash of its size and its start. It tells releases apart, but not a copy that was changed.
    ///
    /// There is none if the file can't be read or only runs another, and nothing is then cached.
    pub(crate) fn fingerprint(&self) -> Option<Digest> {
        static KNOWN: Memo<Digest> = Memo::new();
        if self.is_opaque {
            note!("not cached: what this tool runs is unknown", tool = self.path.display());
            return None;
        }
        KNOWN.get(self, || self.hash_part(0, HEAD_BYTES)).ok()
    }

    /// Hashes the whole file, unless it can't be read in time or is replaced meanwhile.
    pub(crate) fn hash(&self, threads: usize, deadline: &Deadline) -> Option<Digest> {
        let starts = Vec::from_iter((0..self.len()).step_by(SEGMENT_BYTES as usize));
        let segments = cores::map(&starts, threads, |&start| {
            deadline.check()?;
            self.hash_part(start, SEGMENT_BYTES).map_err(|why| Error::io("read", &self.path, &why))
        });
        let digest = blake3::hash(segments.ok()?.as_flattened());
        self.is_on_disk().then(|| digest.into())
    }

    fn hash_part(&self, start: u64, bytes: u64) -> io::Result<Digest> {
        let mut file = File::open(&self.path)?;
        file.seek(SeekFrom::Start(start))?;
        let part = blake3::Hasher::new().update_reader(file.take(bytes))?.finalize();
        Ok(blake3::hash(&[&self.len().to_le_bytes()[..], part.as_bytes()].concat()).into())
    }
}
