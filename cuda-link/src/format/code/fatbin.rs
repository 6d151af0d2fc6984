//! Fatbins: a header, then entries that each hold one image.

use std::io::Read;
use std::sync::Arc;

use ruzstd::decoding::StreamingDecoder;

use super::{InputKind, Stamp, damaged, number, slice, sniff};
use crate::input::sniff::FATBIN_MAGIC;
use crate::{Arch, Error, FloatOptions, Result, Version};

const HEADER_SIZE: u64 = 16;
/// The fields up to and including the unpacked size.
const ENTRY_HEADER_SIZE: u64 = 64;

// An entry's flags.
const LZ4: u64 = 0x2000;
const ZSTD: u64 = 0x8000;
const ARCH_SPECIFIC: u64 = 0x10_0000;
const FAMILY_SPECIFIC: u64 = 0x20_0000;
/// Other kinds of compression, and the scrambling of LTO-IR.
const UNREADABLE: u64 = 0x1000 | 0x4000 | 0x1_0000;

pub(super) struct Fatbin {
    pub(super) length: usize,
    /// There are none to read in a fatbin of a version that we don't know.
    pub(super) entries: Option<Vec<Entry>>,
    pub(super) decompressed_size: u64,
}

fn fault(why: impl std::fmt::Display) -> Error {
    damaged(InputKind::Fatbin, why)
}

/// Reads the fatbin that `bytes` starts with.
pub(super) fn read(bytes: &[u8]) -> Result<Fatbin> {
    let header = || Some((number::<2>(bytes, 4)?, number::<2>(bytes, 6)?, number::<8>(bytes, 8)?));
    let (version, header_size, size) =
        header().ok_or_else(|| fault("it ends inside its header"))?;
    if !bytes.starts_with(FATBIN_MAGIC) {
        return Err(fault("it does not start with a fatbin's magic number"));
    }
    if version != 1 {
        return Ok(Fatbin { length: bytes.len(), entries: None, decompressed_size: 0 });
    }
    if header_size < HEADER_SIZE {
        return Err(fault("its header is too short"));
    }
    let mut rest = slice(bytes, header_size, size).ok_or_else(|| {
        let declared = size.saturating_add(header_size);
        fault(format!("it declares {declared} bytes and has {}", bytes.len()))
    })?;
    let length = header_size as usize + rest.len();
    let (mut entries, mut decompressed_size) = (Vec::new(), 0u64);
    while !rest.is_empty() {
        let entry = Entry::take(&mut rest)
            .ok_or_else(|| fault(format!("the sizes of image {} don't fit", entries.len() + 1)))?;
        if entry.flags & (LZ4 | ZSTD) != 0 {
            decompressed_size = decompressed_size.saturating_add(entry.unpacked_size);
        }
        entries.push(entry);
    }
    Ok(Fatbin { length, entries: Some(entries), decompressed_size })
}

/// One image as a fatbin stores it, with what its header declares.
#[derive(Clone, Debug)]
pub(super) struct Entry {
    pub(super) kind: InputKind,
    pub(super) arch: Option<Arch>,
    pub(super) stamp: Option<Stamp>,
    pub(super) float: FloatOptions,
    flags: u64,
    unpacked_size: u64,
    /// This is `None` if the image is in a form that we can't read.
    stored: Option<Arc<[u8]>>,
}

impl Entry {
    /// Takes the first entry off `rest`.
    fn take(rest: &mut &[u8]) -> Option<Self> {
        let bytes = *rest;
        let (header_size, size) = (number::<4>(bytes, 4)?, number::<8>(bytes, 8)?);
        let header = slice(bytes, 0, header_size).filter(|_| header_size >= ENTRY_HEADER_SIZE)?;
        let mut payload = slice(bytes, header_size, size)?;
        *rest = bytes.get(header.len() + payload.len()..)?;
        let flags = number::<8>(header, 40)?;
        if flags & (LZ4 | ZSTD) != 0 {
            payload = slice(payload, 0, number::<4>(header, 16)?)?;
        }
        // NVIDIA follows these to the entry's name and its compiler options.
        slice(bytes, number::<4>(header, 32)?, number::<4>(header, 36)?)?;
        let options = match number::<4>(header, 20)? as usize {
            0 => &[],
            at => slice(bytes, number::<4>(bytes, at)?, number::<4>(bytes, at + 4)?)?,
        };
        let sm = Arch::sm(number::<4>(header, 28)? as u32);
        let arch = match flags & (ARCH_SPECIFIC | FAMILY_SPECIFIC) {
            0 => sm,
            FAMILY_SPECIFIC => sm.family(),
            _ => sm.specific(),
        };
        let (major, minor) = (number::<2>(header, 26)? as u32, number::<2>(header, 24)? as u32);
        let (kind, stamp) = match number::<2>(header, 0)? {
            1 => (InputKind::Ptx, Some(Stamp::Ptx(Version::new(major, minor)))),
            2 => (InputKind::Cubin, None),
            8 => (InputKind::LtoIr, Some(Stamp::LtoIr([major as u8, minor as u8, 0, 0]))),
            _ => (InputKind::Unknown, None),
        };
        let is_virtual = matches!(kind, InputKind::Ptx | InputKind::LtoIr);
        let arch = (arch.number() >= 10).then(|| if is_virtual { arch.to_virtual() } else { arch });
        let is_known = matches!(kind, InputKind::Ptx | InputKind::Cubin);
        let stored = (is_known && flags & UNREADABLE == 0).then(|| payload.into());
        let (float, unpacked_size) = (FloatOptions::of_line(options), number::<8>(header, 56)?);
        Some(Self { kind, arch, stamp, float, flags, unpacked_size, stored })
    }

    pub(super) fn is_zstd(&self) -> bool {
        self.flags & ZSTD != 0
    }

    pub(super) fn unpack(&self) -> Result<Option<Vec<u8>>> {
        let Self { kind, stored: Some(stored), .. } = self else { return Ok(None) };
        let bytes = match self.flags & (LZ4 | ZSTD) {
            0 => Some(stored.to_vec()),
            LZ4 => lz4(stored, self.unpacked_size),
            _ => zstd(stored, self.unpacked_size),
        };
        let mut bytes = bytes.ok_or_else(|| fault(format!("its {kind} does not decompress")))?;
        if sniff(&bytes) != *kind {
            return Err(fault(format!("an image that is marked as {kind} is something else")));
        }
        if *kind == InputKind::Ptx {
            // The padding after the text need not be zeros.
            bytes.truncate(memchr::memchr(0, &bytes).unwrap_or(bytes.len()));
        }
        Ok(Some(bytes))
    }
}

fn lz4(stored: &[u8], size: u64) -> Option<Vec<u8>> {
    /// No byte of an LZ4 block stands for more than this many.
    const BEST_RATIO: u64 = 255;
    let possible = (stored.len() as u64).saturating_mul(BEST_RATIO);
    let mut bytes = vec![0; usize::try_from(size).ok().filter(|_| size <= possible)?];
    (lz4_flex::block::decompress_into(stored, &mut bytes).ok()? == bytes.len()).then_some(bytes)
}

/// Memory grows with what really comes out, not with what the header claims.
fn zstd(stored: &[u8], size: u64) -> Option<Vec<u8>> {
    let (decoder, mut bytes) = (StreamingDecoder::new(stored).ok()?, Vec::new());
    decoder.take(size.saturating_add(1)).read_to_end(&mut bytes).ok()?;
    (bytes.len() as u64 == size).then_some(bytes)
}
