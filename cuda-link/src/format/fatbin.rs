//! Fatbins: a header, then entries that each hold one image.

use super::payload::{LZ4, Payload, ZSTD};
use super::{Image, InputKind, Stamp, damaged, number, slice};
use crate::input::sniff::FATBIN_MAGIC;
use crate::{Arch, Error, FloatOptions, Result, Version};

const HEADER_SIZE: u64 = 16;
/// The fields up to and including the unpacked size.
const ENTRY_HEADER_SIZE: u64 = 64;

// An entry's flags.
const ARCH_SPECIFIC: u64 = 0x10_0000;
const FAMILY_SPECIFIC: u64 = 0x20_0000;
/// Other kinds of compression, and the scrambling of LTO-IR.
const UNREADABLE: u64 = 0x1000 | 0x4000 | 0x1_0000;

pub(super) struct Fatbin {
    pub(super) length: usize,
    /// `None` for a version that is not known.
    pub(super) images: Option<Vec<Image>>,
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
        return Ok(Fatbin { length: bytes.len(), images: None, decompressed_size: 0 });
    }
    if header_size < HEADER_SIZE {
        return Err(fault("its header is too short"));
    }
    let mut rest = slice(bytes, header_size, size).ok_or_else(|| {
        let declared = size.saturating_add(header_size);
        fault(format!("it declares {declared} bytes and has {}", bytes.len()))
    })?;
    let length = header_size as usize + rest.len();
    let (mut images, mut decompressed_size) = (Vec::new(), 0u64);
    while !rest.is_empty() {
        let entry = Entry::read(rest)
            .ok_or_else(|| fault(format!("the sizes of image {} don't fit", images.len() + 1)))?;
        if entry.flags & (LZ4 | ZSTD) != 0 {
            decompressed_size = decompressed_size.saturating_add(entry.unpacked_size);
        }
        rest = entry.rest;
        images.push(entry.into_image());
    }
    Ok(Fatbin { length, images: Some(images), decompressed_size })
}

struct Entry<'a> {
    kind: InputKind,
    version: (u32, u32),
    arch: u32,
    flags: u64,
    float: FloatOptions,
    unpacked_size: u64,
    payload: &'a [u8],
    rest: &'a [u8],
}

impl<'a> Entry<'a> {
    fn read(bytes: &'a [u8]) -> Option<Self> {
        let (header_size, size) = (number::<4>(bytes, 4)?, number::<8>(bytes, 8)?);
        let header = slice(bytes, 0, header_size).filter(|_| header_size >= ENTRY_HEADER_SIZE)?;
        let mut payload = slice(bytes, header_size, size)?;
        let rest = bytes.get(header.len() + payload.len()..)?;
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
        Some(Self {
            kind: match number::<2>(header, 0)? {
                1 => InputKind::Ptx,
                2 => InputKind::Cubin,
                8 => InputKind::LtoIr,
                _ => InputKind::Unknown,
            },
            version: (number::<2>(header, 26)? as u32, number::<2>(header, 24)? as u32),
            arch: number::<4>(header, 28)? as u32,
            flags,
            float: FloatOptions::of_line(options),
            unpacked_size: number::<8>(header, 56)?,
            payload,
            rest,
        })
    }

    fn into_image(self) -> Image {
        let mut arch = Arch::sm(self.arch);
        if self.flags & ARCH_SPECIFIC != 0 {
            arch = arch.specific();
        } else if self.flags & FAMILY_SPECIFIC != 0 {
            arch = arch.family();
        }
        let (major, minor) = self.version;
        let (arch, stamp) = match self.kind {
            InputKind::Ptx => (arch.to_virtual(), Some(Stamp::Ptx(Version::new(major, minor)))),
            InputKind::LtoIr => {
                (arch.to_virtual(), Some(Stamp::LtoIr([major as u8, minor as u8, 0, 0])))
            }
            _ => (arch, None),
        };
        let is_readable =
            self.flags & UNREADABLE == 0 && matches!(self.kind, InputKind::Ptx | InputKind::Cubin);
        let bytes = is_readable.then(|| self.payload.into());
        let payload = Payload { bytes, flags: self.flags, unpacked_size: self.unpacked_size };
        let arch = Some(arch).filter(|arch| arch.number() >= 10);
        Image::packed(self.kind, arch, (stamp, self.float), payload)
    }
}
