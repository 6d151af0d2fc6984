//! Bounded reads of a file that may be damaged.
//!
//! `object` parses what is read here. Its own `ReadCache` takes any size that a header names, and
//! does not tell a failed read from a damaged file.

use std::fs::{self, File};
use std::io::{self, Read, Seek, SeekFrom};
use std::path::Path;

use object::pod::{self, Pod};

use crate::Reason;

/// No real table of names comes near this, and a damaged size must not exhaust memory.
const LARGEST_READ: u64 = 64 << 20;

pub(crate) struct Reader {
    file: File,
    pub(crate) metadata: fs::Metadata,
}

impl Reader {
    /// `kind` says what the file should be, as in "a shared library".
    pub(crate) fn open(path: &Path, kind: &'static str) -> Result<Self, Reason> {
        let metadata = fs::metadata(path).map_err(|error| match fs::read_link(path) {
            Ok(target) if error.kind() == io::ErrorKind::NotFound => Reason::Dangling(target),
            _ => unreadable(error),
        })?;
        // This is checked first, because opening a pipe would block.
        if !metadata.is_file() {
            return Err(Reason::WrongKind(kind));
        }
        Ok(Self { file: File::open(path).map_err(unreadable)?, metadata })
    }

    pub(crate) fn len(&self) -> u64 {
        self.metadata.len()
    }

    /// Fails unless the file has all of this range.
    pub(crate) fn check(&self, offset: u64, size: u64) -> Result<(), Reason> {
        let fits = offset.checked_add(size).is_some_and(|end| end <= self.len());
        if fits { Ok(()) } else { Err(Reason::Damaged) }
    }

    pub(crate) fn read(&self, offset: u64, size: u64) -> Result<Vec<u8>, Reason> {
        self.check(offset, size)?;
        if size > LARGEST_READ {
            return Err(Reason::Damaged);
        }
        let mut bytes = vec![0; size as usize];
        let mut file = &self.file;
        file.seek(SeekFrom::Start(offset)).map_err(unreadable)?;
        file.read_exact(&mut bytes).map_err(unreadable)?;
        Ok(bytes)
    }

    /// Reads the bytes of `count` records of type `T`.
    pub(crate) fn read_records<T>(&self, offset: u64, count: u64) -> Result<Vec<u8>, Reason> {
        self.read(offset, count.saturating_mul(size_of::<T>() as u64))
    }

    /// Reads as much of the range as the file has.
    pub(crate) fn read_up_to(&self, offset: u64, size: u64) -> Result<Vec<u8>, Reason> {
        self.read(offset, size.min(self.len().saturating_sub(offset)))
    }
}

fn unreadable(error: io::Error) -> Reason {
    match error.kind() {
        io::ErrorKind::NotFound | io::ErrorKind::NotADirectory => Reason::Absent,
        kind => Reason::Unreadable(kind),
    }
}

/// The record that `bytes` starts with.
pub(crate) fn record<T: Pod>(bytes: &[u8]) -> Result<&T, Reason> {
    records(bytes).first().ok_or(Reason::Damaged)
}

/// All the whole records in `bytes`.
pub(crate) fn records<T: Pod>(bytes: &[u8]) -> &[T] {
    pod::slice_from_bytes(bytes, bytes.len() / size_of::<T>()).map_or(&[], |(records, _)| records)
}

/// The C string at `offset`.
pub(crate) fn string(bytes: &[u8], offset: u64) -> Result<&[u8], Reason> {
    let rest = tail(bytes, offset)?;
    // The bound means that many names in one endless string can't take quadratic time or memory.
    let rest = rest.get(..16 << 10).unwrap_or(rest);
    memchr::memchr(0, rest).and_then(|end| rest.get(..end)).ok_or(Reason::Damaged)
}

pub(crate) fn text(bytes: &[u8], offset: u64) -> Result<String, Reason> {
    string(bytes, offset).map(|name| String::from_utf8_lossy(name).into_owned())
}

pub(crate) fn tail(bytes: &[u8], offset: u64) -> Result<&[u8], Reason> {
    usize::try_from(offset).ok().and_then(|offset| bytes.get(offset..)).ok_or(Reason::Damaged)
}

/// A plain file's text. A pipe or a device of that name has none, and is not waited for.
pub(crate) fn read_text(path: &Path) -> Option<String> {
    let file = Reader::open(path, "text").ok()?;
    Some(String::from_utf8_lossy(&file.read(0, file.len()).ok()?).into_owned())
}
