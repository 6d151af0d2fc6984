//! The headers, exports and version resource of a Windows DLL or program.

use super::Image;
use super::reader::{AddressMap, Reader, number, string, tail, text};
use crate::platform::Processor;
use crate::{Platform, Reason};

const IMAGE_FILE_DLL: u64 = 0x2000;
const PE32_PLUS: u64 = 0x20b;
const SECTION_SIZE: usize = 40;
const IMPORT_SIZE: usize = 20;
const EXPORTS: u64 = 0;
const IMPORTS: u64 = 1;
const RESOURCES: u64 = 2;

pub(super) fn read(file: &Reader, dos_header: &[u8]) -> Result<Image, Reason> {
    let start = number::<4>(dos_header, 0x3c)?;
    let header = file.read(start, 24)?;
    if !header.starts_with(b"PE\0\0") {
        return Err(Reason::Damaged);
    }
    let processor = match number::<2>(&header, 4)? {
        0x8664 => Processor::X86_64,
        0xaa64 => Processor::Aarch64,
        _ => Processor::Other,
    };
    let mut image = Image::new(Platform { windows: true, processor });
    image.is_library = number::<2>(&header, 22)? & IMAGE_FILE_DLL != 0;
    let optional_size = number::<2>(&header, 20)?;
    let optional = file.read(start + 24, optional_size)?;
    if number::<2>(&optional, 0)? != PE32_PLUS {
        return Ok(image);
    }

    let size = number::<2>(&header, 6)? * SECTION_SIZE as u64;
    let mut map = AddressMap::default();
    for section in file.read(start + 24 + optional_size, size)?.chunks_exact(SECTION_SIZE) {
        let (size, offset) = (number::<4>(section, 16)?, number::<4>(section, 20)?);
        file.check(offset, size)?;
        map.add(number::<4>(section, 12)?, offset, size);
    }
    let directory = |index: u64, most: u64| -> Result<(u64, Vec<u8>), Reason> {
        let address = number::<4>(&optional, 112 + index * 8).unwrap_or(0);
        match number::<4>(&optional, 116 + index * 8).unwrap_or(0) {
            0 => Ok((address, Vec::new())),
            size => Ok((address, file.read_up_to(map.offset(address)?, size.min(most))?)),
        }
    };

    let (address, exports) = directory(EXPORTS, u64::MAX)?;
    if !exports.is_empty() && number::<4>(&exports, 24)? > 0 {
        let within = |other: u64| other.checked_sub(address).ok_or(Reason::Damaged);
        let names = tail(&exports, within(number::<4>(&exports, 32)?)?)?;
        for index in 0..number::<4>(&exports, 24)? {
            image.add_export(string(&exports, within(number::<4>(names, index * 4)?)?)?)?;
        }
    }
    for import in directory(IMPORTS, 16 << 10)?.1.chunks_exact(IMPORT_SIZE) {
        let name = number::<4>(import, 12)?;
        if name == 0 {
            break;
        }
        image.needed.push(text(&file.read_up_to(map.offset(name)?, 512)?, 0)?);
    }
    image.described_version = described_version(&directory(RESOURCES, 64 << 10)?.1);
    Ok(image)
}

/// NVIDIA's descriptions end as in "NVIDIA CUDA Runtime, Version 13.0.96". The numeric file
/// version is no use: it is the same in every release of most libraries.
fn described_version(resources: &[u8]) -> Option<String> {
    let mark: Vec<u8> = ", Version ".encode_utf16().flat_map(u16::to_le_bytes).collect();
    let after = resources.get(memchr::memmem::find(resources, &mark)? + mark.len()..)?;
    let characters = after.chunks_exact(2).map_while(|unit| match unit {
        [byte @ (b'0'..=b'9' | b'.'), 0] => Some(char::from(*byte)),
        _ => None,
    });
    Some(characters.collect())
}
