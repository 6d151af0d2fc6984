//! Knowing one of CUDA's files by its content, which is the same on every machine.

use std::fs::File;
use std::io::{self, Read, Seek, SeekFrom};

use crate::exec::trace::note;
use crate::exec::{Memo, ToolFile};

pub(crate) type Digest = [u8; 32];

/// Enough for a program's headers and build id.
const HEAD_BYTES: u64 = 4 << 10;

/// A file is hashed in segments, so that several threads can do it.
const SEGMENT_BYTES: u64 = 2 << 20;

impl ToolFile {
    /// A hash of its size and its start. It tells releases apart, but not a copy that was changed.
    ///
    /// `None` if its content is not known or does not tell what it does. No key is then made.
    pub(crate) fn fingerprint(&self) -> Option<Digest> {
        static KNOWN: Memo<Digest> = Memo::new();
        if self.is_opaque {
            note!("not cached: what this tool runs is unknown", tool = self.path.display());
            return None;
        }
        KNOWN.get(self, || self.hash_part(0, HEAD_BYTES)).ok()
    }

    /// Where each segment starts.
    pub(crate) fn segments(&self) -> Vec<u64> {
        (0..self.len().div_ceil(SEGMENT_BYTES)).map(|index| index * SEGMENT_BYTES).collect()
    }

    pub(crate) fn hash_segment(&self, start: u64) -> io::Result<Digest> {
        self.hash_part(start, SEGMENT_BYTES)
    }

    fn hash_part(&self, start: u64, bytes: u64) -> io::Result<Digest> {
        let mut file = File::open(&self.path)?;
        file.seek(SeekFrom::Start(start))?;
        let part = blake3::Hasher::new().update_reader(file.take(bytes))?.finalize();
        Ok(blake3::hash(&[&self.len().to_le_bytes()[..], part.as_bytes()].concat()).into())
    }
}
