//! The parts of an ELF file that the loader reads.

use super::reader::{AddressMap, Reader, number, string, tail, text};
use super::{Image, RunPath};
use crate::platform::Processor;
use crate::{Platform, Reason};

const ET_DYN: u64 = 3;
const PT_LOAD: u64 = 1;
const PT_DYNAMIC: u64 = 2;
const DT_NEEDED: u64 = 1;
const DT_HASH: u64 = 4;
const DT_STRTAB: u64 = 5;
const DT_SYMTAB: u64 = 6;
const DT_STRSZ: u64 = 10;
const DT_SONAME: u64 = 14;
const DT_RPATH: u64 = 15;
const DT_RUNPATH: u64 = 29;
const DT_GNU_HASH: u64 = 0x6fff_fef5;
const DT_FLAGS_1: u64 = 0x6fff_fffb;
const DF_1_PIE: u64 = 0x0800_0000;
const STT_FUNC: u64 = 2;
const PROGRAM_HEADER_SIZE: usize = 56;
const SYMBOL_SIZE: usize = 24;

/// NVIDIA's stubs are under 100 kB, and its smallest real library is over 600 kB.
const LARGEST_STUB: u64 = 384 << 10;
/// What the stubs that warn print.
const STUB_WARNINGS: [&str; 2] = ["is a stub library that", "the stub version of"];
/// Fewer functions than this may be alike by chance.
const FEWEST_ALIKE: usize = 8;
/// The bytes of a function that only returns a constant.
const LONGEST_RETURN: u64 = 16;

pub(super) fn read(file: &Reader, header: &[u8]) -> Result<Image, Reason> {
    let is_64_bit_little_endian = number::<2>(header, 4)? == 0x0102;
    let processor = match number::<2>(header, 18)? {
        62 if is_64_bit_little_endian => Processor::X86_64,
        183 if is_64_bit_little_endian => Processor::Aarch64,
        _ => Processor::Other,
    };
    let mut image = Image::new(Platform { windows: false, processor });
    image.is_library = number::<2>(header, 16)? == ET_DYN;
    if !is_64_bit_little_endian {
        return Ok(image);
    }

    // The section table comes last, so a cut anywhere loses some of it.
    file.check(number::<8>(header, 40)?, number::<2>(header, 58)? * number::<2>(header, 60)?)?;
    let size = number::<2>(header, 56)? * PROGRAM_HEADER_SIZE as u64;
    let (mut map, mut dynamic) = (AddressMap::default(), Vec::new());
    for segment in file.read(number::<8>(header, 32)?, size)?.chunks_exact(PROGRAM_HEADER_SIZE) {
        let (offset, size) = (number::<8>(segment, 8)?, number::<8>(segment, 32)?);
        match number::<4>(segment, 0)? {
            PT_LOAD if size > 0 => {
                file.check(offset, size)?;
                map.add(number::<8>(segment, 16)?, offset, size);
            }
            PT_DYNAMIC => dynamic = tags(&file.read(offset, size)?)?,
            _ => {}
        }
    }
    if dynamic.is_empty() {
        return if image.is_library { Err(Reason::Damaged) } else { Ok(image) };
    }

    let tag = |wanted| dynamic.iter().find(|(tag, _)| *tag == wanted).map(|(_, value)| *value);
    let required = |wanted| tag(wanted).ok_or(Reason::Damaged);
    let names = file.read(map.offset(required(DT_STRTAB)?)?, required(DT_STRSZ)?)?;
    image.is_library &= tag(DT_FLAGS_1).is_none_or(|flags| flags & DF_1_PIE == 0);
    image.soname = tag(DT_SONAME).map(|name| text(&names, name)).transpose()?;
    for (_, name) in dynamic.iter().filter(|(tag, _)| *tag == DT_NEEDED) {
        image.needed.push(text(&names, *name)?);
    }
    if let Some(list) = tag(DT_RUNPATH).or(tag(DT_RPATH)) {
        let (list, comes_first) = (string(&names, list)?.to_vec(), tag(DT_RUNPATH).is_none());
        image.run_path = Some(RunPath { list, comes_first });
    }
    if !image.is_library {
        return Ok(image);
    }

    let count = match tag(DT_HASH) {
        Some(table) => number::<4>(&file.read(map.offset(table)?, 8)?, 4)?,
        None => count_symbols(file, map.offset(required(DT_GNU_HASH)?)?)?,
    };
    let symbols = file.read(map.offset(required(DT_SYMTAB)?)?, count * SYMBOL_SIZE as u64)?;
    let mut functions = Vec::new();
    for symbol in symbols.chunks_exact(SYMBOL_SIZE) {
        let info = number::<1>(symbol, 4)?;
        let (is_defined, is_local) = (number::<2>(symbol, 6)? != 0, info >> 4 == 0);
        if is_defined && !is_local {
            let name = string(&names, number::<4>(symbol, 0)?)?;
            image.add_export(name)?;
            // Old linkers export `_init` and `_fini`, which are not the library's own.
            if info & 0xf == STT_FUNC && name != b"_init" && name != b"_fini" {
                functions.push((number::<8>(symbol, 8)?, number::<8>(symbol, 16)?));
            }
        }
    }
    image.is_stub =
        file.len() <= LARGEST_STUB && is_stub(&file.read(0, file.len())?, &map, &functions);
    Ok(image)
}

fn tags(dynamic: &[u8]) -> Result<Vec<(u64, u64)>, Reason> {
    let entries = dynamic.chunks_exact(16);
    let tags = entries.map(|entry| Ok((number::<8>(entry, 0)?, number::<8>(entry, 8)?)));
    tags.take_while(|entry| !matches!(entry, Ok((0, _)))).collect()
}

/// A GNU hash table has no count: the symbols end where the last bucket's chain does.
fn count_symbols(file: &Reader, table: u64) -> Result<u64, Reason> {
    let header = file.read(table, 16)?;
    let (buckets_size, first_hashed) = (number::<4>(&header, 0)? * 4, number::<4>(&header, 4)?);
    let buckets = table + 16 + number::<4>(&header, 8)? * 8;
    let starts = file.read(buckets, buckets_size)?;
    let last = starts.chunks_exact(4).filter_map(|start| number::<4>(start, 0).ok()).max();
    let Some(last) = last.filter(|last| *last >= first_hashed.max(1)) else {
        return Ok(first_hashed);
    };
    let chain = file.read_up_to(buckets + buckets_size + (last - first_hashed) * 4, 4096)?;
    let ends = |hash: &[u8]| hash.first().is_some_and(|low| low & 1 == 1);
    Ok(last + 1 + chain.chunks_exact(4).position(ends).ok_or(Reason::Damaged)? as u64)
}

/// A stub either warns that it is one, or does nothing but return one error from nearly every call.
fn is_stub(bytes: &[u8], map: &AddressMap, functions: &[(u64, u64)]) -> bool {
    let short_code = |&(address, size): &(u64, u64)| {
        let start = tail(bytes, map.offset(address).ok()?).ok()?;
        (1..=LONGEST_RETURN).contains(&size).then(|| start.get(..size as usize))?
    };
    let mut bodies =
        functions.iter().map(short_code).collect::<Option<Vec<_>>>().unwrap_or_default();
    bodies.sort_unstable();
    let alike = bodies.chunk_by(PartialEq::eq).map(<[_]>::len).max().unwrap_or(0);
    alike >= FEWEST_ALIKE.max(bodies.len() * 9 / 10)
        || STUB_WARNINGS.iter().any(|text| memchr::memmem::find(bytes, text.as_bytes()).is_some())
}
