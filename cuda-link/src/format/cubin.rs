//! Cubins: ELF files, in NVIDIA's ABI 7 (CUDA 12) or 8 (CUDA 13, and `sm_100` on).

use std::collections::{HashMap, HashSet};

use object::LittleEndian as Le;
use object::elf::{FileHeader64, SectionHeader64, Sym64};
use object::read::elf::FileHeader;

use super::{
    Code, InputKind, Linkage, Stamp, Symbol, SymbolKind, damaged, name_budget, number, slice,
};
use crate::{Arch, Error, Result, Version};

// File types.
const EXECUTABLE: u16 = 2;
const EXTENSIBLE: u64 = 0xff00;

// Section types and flags.
const PROGRAM_BITS: u32 = 1;
const SYMBOL_TABLE: u32 = 2;
const STRING_TABLE: u32 = 3;
const RELOCATIONS_WITH_ADDENDS: u32 = 4;
const NO_BITS: u32 = 8;
const RELOCATIONS: u32 = 9;
const FIRST_CUDA_TYPE: u32 = 0x7000_0000;
const INITIALISED_GLOBALS: u32 = 0x7000_0008;
const WRITABLE: u64 = 1;

// A symbol's section, and the bits of its `st_other`.
const FIRST_RESERVED_SECTION: u16 = 0xff00;
const COMMON: u16 = 0xfff2;
const ENTRY: u8 = 0x10;
const SHARED: u8 = 0x40;

/// The attribute of `.nv.compat` that marks the suffix `a`.
const COMPAT_ARCH_SPECIFIC: u8 = 9;

/// The end of a call graph whose lists of taken addresses and of indirect calls are empty. Each
/// list starts with a pair of 0 and its own number.
const NO_POINTERS: [[u8; 4]; 6] = [
    [0; 4],
    (-2_i32).to_le_bytes(),
    [0; 4],
    (-3_i32).to_le_bytes(),
    [0; 4],
    (-4_i32).to_le_bytes(),
];

fn fault(why: impl std::fmt::Display) -> Error {
    damaged(InputKind::Cubin, why)
}

pub(super) fn read(cubin: &Cubin) -> Result<Code> {
    cubin.check_relocations()?;
    Ok(Code {
        arch: cubin.arch(),
        stamp: cubin.release().map(Stamp::Cubin),
        is_linked: cubin.is_linked(),
        symbols: Some(cubin.symbols.iter().filter_map(|(name, raw)| symbol(name, raw)).collect()),
        lacks_pointers: cubin.data(b".nv.callgraph").ends_with(NO_POINTERS.as_flattened()),
        ..Code::default()
    })
}

/// CUDA 13 notes the compiler's options in a cubin. Makes a one-digit count of threads 0 there.
pub(crate) fn forget_thread_count(bytes: &mut [u8]) {
    const OPTION: &[u8] = b"-split-compile ";
    let Ok(Some(cubin)) = Cubin::parse(bytes) else { return };
    let note = cubin.data(b".note.nv.tkinfo");
    let start = note.as_ptr().addr().wrapping_sub(bytes.as_ptr().addr());
    let digits = memchr::memmem::find_iter(note, OPTION).map(|at| at + OPTION.len());
    let digits = digits.filter(|&at| matches!(note[at..], [b'1'..=b'9', b' ' | 0, ..]));
    Vec::from_iter(digits).into_iter().for_each(|at| bytes[start + at] = b'0');
}

/// Whether it is whole-program code that can still be linked, as `ptxas -ewp` writes.
pub(crate) fn is_extensible(bytes: &[u8]) -> bool {
    super::sniff(bytes) == InputKind::Cubin && number::<2>(bytes, 16) == Some(EXTENSIBLE)
}

/// The name and offset of each `__constant__` variable.
pub(crate) fn constants(bytes: &[u8]) -> Result<HashSet<(&[u8], u64)>> {
    let Some(cubin) = Cubin::parse(bytes)? else { return Ok(HashSet::new()) };
    let bank = cubin.sections.iter().position(|section| section.name == b".nv.constant3");
    let in_bank = cubin.symbols.iter().filter(|(name, raw)| {
        Some(usize::from(raw.st_shndx.get(Le).0)) == bank && symbol(name, raw).is_some()
    });
    Ok(in_bank.map(|(name, raw)| (*name, raw.st_value.get(Le))).collect())
}

/// Each function that the cubin defines, with the names that its code refers to.
pub(crate) fn references(bytes: &[u8]) -> Option<Vec<(Symbol, Vec<String>)>> {
    let cubin = Cubin::parse(bytes).ok()??;
    let mut names: HashMap<usize, Vec<String>> = HashMap::new();
    for table in &cubin.sections {
        let records = table.relocation_size().into_iter().flat_map(|size| table.data.chunks(size));
        let targets = records.filter_map(|it| cubin.symbols.get(number::<4>(it, 12)? as usize));
        let of_section = names.entry(table.header.sh_info.get(Le) as usize).or_default();
        of_section.extend(targets.map(|(name, _)| String::from_utf8_lossy(name).into_owned()));
    }
    let functions = cubin.symbols.iter().filter_map(|(name, raw)| {
        let is_function =
            |it: &Symbol| it.kind != SymbolKind::Variable && it.linkage != Linkage::Undefined;
        let function = symbol(name, raw).filter(is_function)?;
        Some((function, names.remove(&raw.st_shndx.get(Le).0.into())?))
    });
    Some(functions.collect())
}

pub(super) fn symbol(name: &[u8], raw: &Sym64<Le>) -> Option<Symbol> {
    let (binding, other, section) = (raw.st_info.0 >> 4, raw.st_other.0, raw.st_shndx.get(Le).0);
    let kind = match raw.st_info.0 & 0xf {
        2 if other & ENTRY != 0 => SymbolKind::Kernel,
        2 => SymbolKind::Function,
        1 | 13 => SymbolKind::Variable,
        _ => return None,
    };
    let linkage = match (binding, section) {
        // The launch sizes `extern __shared__`, and the linker makes the `.nv.` symbols.
        (1, 0) if other & SHARED == 0 && !name.starts_with(b".nv.") => Linkage::Undefined,
        (_, 0) => return None,
        (0, _) => Linkage::Local,
        (1, _) if section != COMMON => Linkage::Strong,
        _ => Linkage::Weak,
    };
    Some(Symbol::new(name, kind, linkage))
}

pub(super) struct Section<'a> {
    pub(super) name: &'a [u8],
    pub(super) header: &'a SectionHeader64<Le>,
    /// Empty if it takes no room in the file.
    pub(super) data: &'a [u8],
}

impl Section<'_> {
    fn kind(&self) -> u32 {
        self.header.sh_type.get(Le).0
    }

    /// The size of each record, if it is a table of relocations.
    fn relocation_size(&self) -> Option<usize> {
        match self.kind() {
            RELOCATIONS => Some(16),
            RELOCATIONS_WITH_ADDENDS => Some(24),
            _ => None,
        }
    }
}

/// A cubin whose tables all point inside it.
pub(super) struct Cubin<'a> {
    header: &'a FileHeader64<Le>,
    length: usize,
    pub(super) sections: Vec<Section<'a>>,
    pub(super) symbols: Vec<(&'a [u8], &'a Sym64<Le>)>,
}

impl<'a> Cubin<'a> {
    /// `None` for a 32-bit cubin.
    pub(super) fn parse(bytes: &'a [u8]) -> Result<Option<Self>> {
        if bytes.get(4) == Some(&1) {
            return Ok(None);
        }
        let header = FileHeader64::<Le>::parse(bytes).map_err(fault)?;
        header.endian().map_err(fault)?;
        header.program_headers(Le, bytes).map_err(fault)?;
        let headers = header.section_headers(Le, bytes).map_err(fault)?;
        let mut sections = Vec::with_capacity(headers.len());
        for (index, header) in headers.iter().enumerate() {
            let data = section_data(header, headers.len(), bytes)
                .ok_or_else(|| fault(format!("section {index} is out of bounds")))?;
            sections.push(Section { name: b"", header, data });
        }
        let strings = |index: u32| {
            let table = sections.get(index as usize).filter(|table| table.kind() == STRING_TABLE);
            table.map(|table| table.data).ok_or_else(|| fault("a string table is missing"))
        };
        let mut budget = name_budget(bytes.len());
        let mut name_at = |table: &'a [u8], offset: u32| {
            let rest = table.get(offset as usize..).unwrap_or_default();
            let length = memchr::memchr(0, rest).filter(|&length| length <= budget);
            let length = length.ok_or_else(|| fault("a name is out of bounds"))?;
            budget -= length;
            Ok::<_, Error>(&rest[..length])
        };

        let table = sections.iter().find(|section| section.kind() == SYMBOL_TABLE);
        let table = table.ok_or_else(|| fault("it has no symbol table"))?;
        let raw = object::pod::slice_from_all_bytes::<Sym64<Le>>(table.data).ok();
        let raw = raw.filter(|_| table.header.sh_entsize.get(Le) == size_of::<Sym64<Le>>() as u64);
        let names = strings(table.header.sh_link.get(Le))?;
        let mut symbols = Vec::new();
        for symbol in raw.ok_or_else(|| fault("its symbol table has the wrong size"))? {
            let section = symbol.st_shndx.get(Le).0;
            if section < FIRST_RESERVED_SECTION && usize::from(section) >= sections.len() {
                return Err(fault("a symbol is in a section that does not exist"));
            }
            symbols.push((name_at(names, symbol.st_name.get(Le))?, symbol));
        }

        let names = strings(header.shstrndx(Le, bytes).map_err(fault)?)?;
        for section in &mut sections {
            section.name = name_at(names, section.header.sh_name.get(Le))?;
        }
        Ok(Some(Self { header, length: bytes.len(), sections, symbols }))
    }

    fn check_relocations(&self) -> Result<()> {
        let mut unclaimed = self.length;
        for section in &self.sections {
            let Some(size) = section.relocation_size() else { continue };
            let target = self.sections.get(section.header.sh_info.get(Le) as usize);
            let is_sound = |record: &[u8]| {
                let fits = |target: &Section| {
                    target.kind() != PROGRAM_BITS
                        || number::<8>(record, 0) <= Some(target.data.len() as u64)
                };
                record.len() == size
                    && target.is_some_and(fits)
                    && number::<4>(record, 12) < Some(self.symbols.len() as u64)
            };
            if section.header.sh_entsize.get(Le) != size as u64
                || section.data.len() > unclaimed
                || !section.data.chunks(size).all(is_sound)
            {
                let name = String::from_utf8_lossy(section.name);
                return Err(fault(format!("the relocations in {name:?} are out of bounds")));
            }
            unclaimed -= section.data.len();
        }
        Ok(())
    }

    /// Each place in the named section that refers to a symbol, and that symbol.
    pub(super) fn relocations(&self, name: &[u8]) -> impl Iterator<Item = (u64, &'a Sym64<Le>)> {
        let tables = [&b".rel"[..], b".rela"].map(|prefix| {
            self.sections.iter().find(|section| section.name.strip_prefix(prefix) == Some(name))
        });
        let records = (tables.into_iter().flatten())
            .filter_map(|table| Some(table.data.chunks(table.relocation_size()?)));
        records.flatten().filter_map(|record| {
            let (_, symbol) = self.symbols.get(number::<4>(record, 12)? as usize)?;
            Some((number::<8>(record, 0)?, *symbol))
        })
    }

    pub(super) fn is_linked(&self) -> bool {
        self.header.e_type.get(Le).0 == EXECUTABLE
    }

    pub(super) fn arch(&self) -> Option<Arch> {
        let flags = self.header.e_flags.get(Le).0;
        let (number, is_specific) = match self.header.e_ident.abi_version {
            7 => (flags & 0xff, flags & 0x800 != 0),
            8 => {
                let is_marked = attributes(self.data(b".nv.compat")).any(|(attribute, value)| {
                    attribute == COMPAT_ARCH_SPECIFIC && value.first() == Some(&1)
                });
                (flags >> 8 & 0xff, flags & 8 != 0 || is_marked)
            }
            _ => return None,
        };
        let arch = Some(Arch::sm(number)).filter(|_| number >= 10)?;
        Some(if is_specific { arch.specific() } else { arch })
    }

    /// The CUDA release that wrote it.
    fn release(&self) -> Option<Version> {
        let from_number = |number: u32| Version::new(number / 10, number % 10);
        match self.header.e_ident.abi_version {
            7 => Some(from_number(self.header.e_version.get(Le))),
            8 => match number::<4>(self.data(b".note.nv.cuinfo"), 28) {
                Some(number) => Some(from_number(number as u32)),
                // CUDA 12 has it only in the tool's banner.
                None => {
                    let note = self.data(b".note.nv.tkinfo");
                    let start = memchr::memmem::find(note, b"release 12.")?;
                    let minor = char::from(*note.get(start + 11)?).to_digit(10)?;
                    Some(Version::new(12, minor))
                }
            },
            _ => None,
        }
    }

    /// The content of the named section. Empty if there is none.
    pub(super) fn data(&self, name: &[u8]) -> &'a [u8] {
        self.sections.iter().find(|section| section.name == name).map_or(&[], |found| found.data)
    }
}

fn section_data<'a>(
    header: &SectionHeader64<Le>,
    sections: usize,
    bytes: &'a [u8],
) -> Option<&'a [u8]> {
    let (kind, alignment) = (header.sh_type.get(Le).0, header.sh_addralign.get(Le));
    if header.sh_link.get(Le) as usize >= sections || alignment.count_ones() > 1 {
        return None;
    }
    // Global, local and shared memory have types of their own, and a size but no content.
    let is_writable = header.sh_flags.get(Le).0 & WRITABLE != 0;
    let is_memory = kind >= FIRST_CUDA_TYPE && kind != INITIALISED_GLOBALS && is_writable;
    if kind == 0 || kind == NO_BITS || is_memory {
        return Some(&[]);
    }
    slice(bytes, header.sh_offset.get(Le), header.sh_size.get(Le))
}

/// The records of `.nv.info` or `.nv.compat`, as attribute and value.
pub(super) fn attributes(mut bytes: &[u8]) -> impl Iterator<Item = (u8, &[u8])> {
    std::iter::from_fn(move || {
        let (head, rest) = bytes.split_at_checked(4)?;
        // The format is 4 where the value follows, and less where two bytes hold it.
        let (value, rest) = match head[0] {
            1..=3 => (&head[2..], rest),
            4 => rest.split_at_checked(number::<2>(head, 2)? as usize)?,
            _ => return None,
        };
        bytes = rest;
        Some((head[1], value))
    })
}
