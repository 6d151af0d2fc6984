//! Bounded reads of a file that may be damaged.

use std::fs::{self, File};
use std::io::{self, Read, Seek, SeekFrom};
use std::path::Path;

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
        // Checked before opening, which would block on a pipe.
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

    /// As much of the range as the file has.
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

/// The little-endian number of `N` bytes at `offset`.
pub(crate) fn number<const N: usize>(bytes: &[u8], offset: u64) -> Result<u64, Reason> {
    let field = tail(bytes, offset)?.first_chunk::<N>().ok_or(Reason::Damaged)?;
    Ok(field.iter().rev().fold(0, |value, byte| value << 8 | u64::from(*byte)))
}

/// The C string at `offset`.
pub(crate) fn string(bytes: &[u8], offset: u64) -> Result<&[u8], Reason> {
    let rest = tail(bytes, offset)?;
    // Bounded, so that many names in one endless string can't take quadratic time or memory.
    let rest = rest.get(..16 << 10).unwrap_or(rest);
    memchr::memchr(0, rest).and_then(|end| rest.get(..end)).ok_or(Reason::Damaged)
}

pub(crate) fn text(bytes: &[u8], offset: u64) -> Result<String, Reason> {
    string(bytes, offset).map(|name| String::from_utf8_lossy(name).into_owned())
}

pub(crate) fn tail(bytes: &[u8], offset: u64) -> Result<&[u8], Reason> {
    usize::try_from(offset).ok().and_then(|offset| bytes.get(offset..)).ok_or(Reason::Damaged)
}

/// Which part of the file each part of the loaded image comes from.
#[derive(Default)]
pub(crate) struct AddressMap(Vec<Span>);

struct Span {
    address: u64,
    offset: u64,
    size: u64,
}

impl AddressMap {
    pub(crate) fn add(&mut self, address: u64, offset: u64, size: u64) {
        self.0.push(Span { address, offset, size });
    }

    pub(crate) fn offset(&self, address: u64) -> Result<u64, Reason> {
        let offset = self.0.iter().find_map(|span| {
            let within = address.checked_sub(span.address).filter(|within| *within < span.size)?;
            span.offset.checked_add(within)
        });
        offset.ok_or(Reason::Damaged)
    }
}

/// A plain file's text. A pipe or a device of that name has none, and is not waited for.
pub(crate) fn read_text(path: &Path) -> Option<String> {
    let file = Reader::open(path, "text").ok()?;
    Some(String::from_utf8_lossy(&file.read(0, file.len()).ok()?).into_owned())
}
