//! The headers, exports and version resource of a Windows DLL or program.

use object::LittleEndian as LE;
use object::pe::{self, ImageDosHeader, ImageImportDescriptor, ImageNtHeaders64};
use object::read::pe::{ExportTable, ImageNtHeaders};

use super::Image;
use super::reader::{Reader, record, records, text};
use crate::platform::Processor;
use crate::{Platform, Reason};

/// This holds the headers of twice the 96 sections that Windows allows.
const HEADERS_BYTES: u64 = 8 << 10;

pub(super) fn read(file: &Reader, dos_header: &[u8]) -> Result<Image, Reason> {
    let damaged = |_: object::Error| Reason::Damaged;
    let start = ImageDosHeader::parse(dos_header).map_err(damaged)?.nt_headers_offset();
    let headers = file.read_up_to(start.into(), HEADERS_BYTES)?;
    // The fields that are read before the check for 64 bits are the same in a 32-bit file.
    let header: &ImageNtHeaders64 = record(&headers)?;
    if header.signature() != pe::IMAGE_NT_SIGNATURE {
        return Err(Reason::Damaged);
    }
    let processor = match header.file_header.machine.get(LE) {
        pe::IMAGE_FILE_MACHINE_AMD64 => Processor::X86_64,
        pe::IMAGE_FILE_MACHINE_ARM64 => Processor::Aarch64,
        _ => Processor::Other,
    };
    let mut image = Image::new(Platform { windows: true, processor });
    image.is_library = header.file_header.characteristics.get(LE).contains(pe::IMAGE_FILE_DLL);
    if !header.is_valid_optional_magic() {
        return Ok(image);
    }

    let mut end = 0;
    let (_, directories) = ImageNtHeaders64::parse(&*headers, &mut end).map_err(damaged)?;
    let sections = header.sections(&*headers, end).map_err(damaged)?;
    for section in sections.iter() {
        let (offset, size) = (section.pointer_to_raw_data, section.size_of_raw_data);
        file.check(offset.get(LE).into(), size.get(LE).into())?;
    }
    // `object` would read the whole section around a table, and that is most of the file.
    let read_at = |address, size: u32| {
        let (offset, _) = sections.pe_file_range_at(address).ok_or(Reason::Damaged)?;
        file.read_up_to(offset.into(), size.into())
    };
    let directory = |index, most| match directories.get(index).map(|entry| entry.address_range()) {
        None | Some((_, 0)) => Ok((0, Vec::new())),
        Some((address, size)) => read_at(address, size.min(most)).map(|bytes| (address, bytes)),
    };

    let (address, exports) = directory(pe::IMAGE_DIRECTORY_ENTRY_EXPORT, u32::MAX)?;
    if !exports.is_empty() {
        let exports = ExportTable::parse(&exports, address).map_err(damaged)?;
        for pointer in exports.name_pointers() {
            image.add_export(exports.name_from_pointer(pointer.get(LE)).map_err(damaged)?)?;
        }
    }
    let (_, imports) = directory(pe::IMAGE_DIRECTORY_ENTRY_IMPORT, 16 << 10)?;
    let names = records::<ImageImportDescriptor>(&imports).iter().map(|dll| dll.name.get(LE));
    for name in names.take_while(|&address| address != 0) {
        image.needed.push(text(&read_at(name, 512)?, 0)?);
    }
    let (_, resources) = directory(pe::IMAGE_DIRECTORY_ENTRY_RESOURCE, 64 << 10)?;
    image.described_version = described_version(&resources);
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
