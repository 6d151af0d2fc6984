//! The parts of an ELF file that the loader reads.

use object::LittleEndian as LE;
use object::elf::{self, Dyn64, FileHeader64, GnuHashHeader, HashHeader, ProgramHeader64, Sym64};
use object::read::elf::{Dyn, FileHeader, ProgramHeader, Sym};

use super::reader::{Reader, record, records, string, tail, text};
use super::{Image, RunPath};
use crate::platform::Processor;
use crate::{Platform, Reason};

type Segment = ProgramHeader64<LE>;

/// NVIDIA's stubs are under 100 kB, and its smallest real library is over 600 kB.
const LARGEST_STUB: u64 = 384 << 10;
/// Some stubs print one of these warnings.
const STUB_WARNINGS: [&str; 2] = ["is a stub library that", "the stub version of"];
/// Fewer functions than this may be alike by chance.
const FEWEST_ALIKE: usize = 8;
/// The bytes of a function that only returns a constant.
const LONGEST_RETURN: u64 = 16;

/// Follows the segments, as the loader does, because a library need not have sections.
pub(super) fn read(file: &Reader, header: &[u8]) -> Result<Image, Reason> {
    let header: &FileHeader64<LE> = record(header)?;
    let is_64_bit_little_endian = header.is_class_64() && header.is_little_endian();
    let processor = match header.e_machine(LE) {
        elf::EM_X86_64 if is_64_bit_little_endian => Processor::X86_64,
        elf::EM_AARCH64 if is_64_bit_little_endian => Processor::Aarch64,
        _ => Processor::Other,
    };
    let mut image = Image::new(Platform { windows: false, processor });
    image.is_library = header.e_type(LE) == elf::ET_DYN;
    if !is_64_bit_little_endian {
        return Ok(image);
    }

    // The section table comes last, so a cut anywhere loses some of it.
    let sections_size = u64::from(header.e_shentsize(LE)) * u64::from(header.e_shnum(LE));
    file.check(header.e_shoff(LE), sections_size)?;
    let segments = file.read_records::<Segment>(header.e_phoff(LE), header.e_phnum(LE).into())?;
    let (mut loaded, mut dynamic) = (Vec::new(), Vec::new());
    for segment in records::<Segment>(&segments) {
        let (offset, size) = segment.file_range(LE);
        match segment.p_type(LE) {
            elf::PT_LOAD if size > 0 => {
                file.check(offset, size)?;
                loaded.push(*segment);
            }
            elf::PT_DYNAMIC => dynamic = tags(&file.read(offset, size)?),
            _ => {}
        }
    }
    if dynamic.is_empty() {
        return if image.is_library { Err(Reason::Damaged) } else { Ok(image) };
    }

    let tag = |wanted| dynamic.iter().find(|(tag, _)| *tag == wanted).map(|(_, value)| *value);
    let table = |wanted| offset_of(tag(wanted).ok_or(Reason::Damaged)?, &loaded);
    let names = file.read(table(elf::DT_STRTAB)?, tag(elf::DT_STRSZ).ok_or(Reason::Damaged)?)?;
    image.is_library &= tag(elf::DT_FLAGS_1).is_none_or(|flags| flags & elf::DF_1_PIE.0 == 0);
    image.soname = tag(elf::DT_SONAME).map(|name| text(&names, name)).transpose()?;
    for (_, name) in dynamic.iter().filter(|(tag, _)| *tag == elf::DT_NEEDED) {
        image.needed.push(text(&names, *name)?);
    }
    if let Some(list) = tag(elf::DT_RUNPATH).or(tag(elf::DT_RPATH)) {
        let (list, comes_first) = (string(&names, list)?.to_vec(), tag(elf::DT_RUNPATH).is_none());
        image.run_path = Some(RunPath { list, comes_first });
    }
    if !image.is_library {
        return Ok(image);
    }

    let count = if tag(elf::DT_HASH).is_some() {
        let header = file.read_records::<HashHeader<LE>>(table(elf::DT_HASH)?, 1)?;
        record::<HashHeader<LE>>(&header)?.chain_count.get(LE).into()
    } else {
        count_symbols(file, table(elf::DT_GNU_HASH)?)?
    };
    let symbols = file.read_records::<Sym64<LE>>(table(elf::DT_SYMTAB)?, count)?;
    let mut functions = Vec::new();
    for symbol in records::<Sym64<LE>>(&symbols) {
        if !symbol.is_undefined(LE) && !symbol.is_local() {
            let name = string(&names, symbol.st_name(LE).into())?;
            image.add_export(name)?;
            // Old linkers export `_init` and `_fini`, which are not the library's own.
            if symbol.st_type() == elf::STT_FUNC && name != b"_init" && name != b"_fini" {
                functions.push(symbol);
            }
        }
    }
    image.is_stub =
        file.len() <= LARGEST_STUB && is_stub(&file.read(0, file.len())?, &loaded, &functions);
    Ok(image)
}

fn tags(dynamic: &[u8]) -> Vec<(elf::DynamicTag, u64)> {
    let tags = records::<Dyn64<LE>>(dynamic).iter().map(|entry| (entry.tag(LE), entry.val(LE)));
    tags.take_while(|(tag, _)| *tag != elf::DT_NULL).collect()
}

/// Finds where in the file the byte at `address` of the loaded image comes from.
fn offset_of(address: u64, loaded: &[Segment]) -> Result<u64, Reason> {
    let offset = loaded.iter().find_map(|segment| {
        let within = address.checked_sub(segment.p_vaddr(LE))?;
        (within < segment.p_filesz(LE)).then(|| segment.p_offset(LE) + within)
    });
    offset.ok_or(Reason::Damaged)
}

/// A GNU hash table has no count: the symbols end where the last bucket's chain does. `object`
/// can count them only from the whole table, whose size is what we lack.
fn count_symbols(file: &Reader, table: u64) -> Result<u64, Reason> {
    let header = file.read_records::<GnuHashHeader<LE>>(table, 1)?;
    let GnuHashHeader { bucket_count, symbol_base, bloom_count, .. } = record(&header)?;
    let [bucket_count, first_hashed, bloom_count] =
        [bucket_count, symbol_base, bloom_count].map(|field| u64::from(field.get(LE)));
    let buckets = table + header.len() as u64 + bloom_count * 8;
    let starts = file.read(buckets, bucket_count * 4)?;
    let last = starts.as_chunks().0.iter().map(|start| u32::from_le_bytes(*start).into()).max();
    let Some(last) = last.filter(|last: &u64| *last >= first_hashed.max(1)) else {
        return Ok(first_hashed);
    };
    let chain = file.read_up_to(buckets + (bucket_count + last - first_hashed) * 4, 4096)?;
    let ends = |hash: &[u8; 4]| hash[0] & 1 == 1;
    Ok(last + 1 + chain.as_chunks().0.iter().position(ends).ok_or(Reason::Damaged)? as u64)
}

/// A stub either warns that it is one, or does nothing but return one error from nearly every call.
fn is_stub(bytes: &[u8], loaded: &[Segment], functions: &[&Sym64<LE>]) -> bool {
    let short_code = |function: &&Sym64<LE>| {
        let start = tail(bytes, offset_of(function.st_value(LE), loaded).ok()?).ok()?;
        let size = function.st_size(LE);
        (1..=LONGEST_RETURN).contains(&size).then(|| start.get(..size as usize))?
    };
    let mut bodies =
        functions.iter().map(short_code).collect::<Option<Vec<_>>>().unwrap_or_default();
    bodies.sort_unstable();
    let alike = bodies.chunk_by(PartialEq::eq).map(<[_]>::len).max().unwrap_or(0);
    alike >= FEWEST_ALIKE.max(bodies.len() * 9 / 10)
        || STUB_WARNINGS.iter().any(|text| memchr::memmem::find(bytes, text.as_bytes()).is_some())
}
