//! The header, sections and symbols of a cubin, checked to lie inside it.

use object::elf::{self, FileHeader64, SectionHeader64, Sym64};
use object::read::elf::{FileHeader, SectionHeader, Sym, SymbolTable};
use object::{LittleEndian as Le, SectionIndex};

use crate::format::binary::{NameBudget, damaged, number, slice};
use crate::format::{InputKind, Linkage, Symbol, SymbolKind};
use crate::{Arch, Error, Result, Version};

// NVIDIA's own types of sections and symbols.
const FIRST_CUDA_TYPE: u32 = 0x7000_0000;
const INITIALISED_GLOBALS: u32 = 0x7000_0008;
const CUDA_OBJECT: elf::SymbolType = elf::SymbolType(13);

// The bits of a symbol's `st_other`.
const ENTRY: u8 = 0x10;
const SHARED: u8 = 0x40;

/// The attribute of `.nv.compat` that marks the suffix `a`.
const COMPAT_ARCH_SPECIFIC: u8 = 9;

fn fault(why: impl std::fmt::Display) -> Error {
    damaged(InputKind::Cubin, why)
}

pub(super) struct ElfSymbol<'a> {
    pub(super) name: &'a [u8],
    pub(super) section: u16,
    pub(super) raw: &'a Sym64<Le>,
}

impl ElfSymbol<'_> {
    pub(super) fn text(&self) -> String {
        String::from_utf8_lossy(self.name).into_owned()
    }

    /// The kernel, function or variable that this is to a linker, if it is one.
    pub(super) fn for_link(&self) -> Option<Symbol> {
        let Self { name, raw, .. } = self;
        let kind = match raw.st_type() {
            elf::STT_FUNC if raw.st_other.0 & ENTRY != 0 => SymbolKind::Kernel,
            elf::STT_FUNC => SymbolKind::Function,
            elf::STT_OBJECT | CUDA_OBJECT => SymbolKind::Variable,
            _ => return None,
        };
        // The launch sizes `extern __shared__`, and the linker makes the `.nv.` symbols.
        let is_provided = raw.st_other.0 & SHARED != 0 || name.starts_with(b".nv.");
        let linkage = match (raw.st_bind(), raw.is_undefined(Le)) {
            (elf::STB_GLOBAL, true) if !is_provided => Linkage::Undefined,
            (_, true) => return None,
            (elf::STB_LOCAL, _) => Linkage::Local,
            (elf::STB_GLOBAL, _) if !raw.is_common(Le) => Linkage::Strong,
            _ => Linkage::Weak,
        };
        Some(Symbol::new(name, kind, linkage))
    }
}

pub(super) struct Section<'a> {
    pub(super) name: &'a [u8],
    pub(super) header: &'a SectionHeader64<Le>,
    /// This is empty if the section takes no room in the file.
    pub(super) data: &'a [u8],
}

impl Section<'_> {
    /// The size of each record, if it is a table of relocations.
    fn relocation_size(&self) -> Option<usize> {
        match self.header.sh_type(Le) {
            elf::SHT_REL => Some(size_of::<elf::Rel64<Le>>()),
            elf::SHT_RELA => Some(size_of::<elf::Rela64<Le>>()),
            _ => None,
        }
    }
}

/// A cubin whose tables all point inside it.
pub(super) struct Cubin<'a> {
    header: &'a FileHeader64<Le>,
    pub(super) sections: Vec<Section<'a>>,
    pub(super) symbols: Vec<ElfSymbol<'a>>,
}

impl<'a> Cubin<'a> {
    /// Gives `None` for a 32-bit cubin.
    pub(super) fn parse(bytes: &'a [u8]) -> Result<Option<Self>> {
        if bytes.get(4) == Some(&1) {
            return Ok(None);
        }
        let header = FileHeader64::<Le>::parse(bytes).map_err(fault)?;
        header.endian().map_err(fault)?;
        header.program_headers(Le, bytes).map_err(fault)?;
        let table = header.sections(Le, bytes).map_err(fault)?;
        let names = SectionIndex(header.shstrndx(Le, bytes).map_err(fault)? as usize);
        let names = table.strings(Le, bytes, names).map_err(fault)?;
        let mut budget = NameBudget::of(InputKind::Cubin, bytes);
        let mut sections = Vec::with_capacity(table.len());
        for (index, header) in table.iter().enumerate() {
            let data = section_data(header, table.len(), bytes)
                .ok_or_else(|| fault(format!("section {index} is out of bounds")))?;
            let name = budget.spend(header.name(Le, names).map_err(fault)?)?;
            sections.push(Section { name, header, data });
        }

        let found = table.enumerate().find(|(_, header)| header.sh_type(Le) == elf::SHT_SYMTAB);
        let (index, list) = found.ok_or_else(|| fault("it has no symbol table"))?;
        if list.sh_entsize(Le) != size_of::<Sym64<Le>>() as u64 || list.sh_link(Le) == 0 {
            return Err(fault("its symbol table has the wrong size, or no names"));
        }
        let list = SymbolTable::parse(Le, bytes, &table, index, list).map_err(fault)?;
        let mut symbols = Vec::with_capacity(list.len());
        for raw in list.iter() {
            let section = raw.st_shndx(Le).0;
            if section < elf::SHN_LORESERVE && usize::from(section) >= sections.len() {
                return Err(fault("a symbol is in a section that does not exist"));
            }
            let name = budget.spend(list.symbol_name(Le, raw).map_err(fault)?)?;
            symbols.push(ElfSymbol { name, section, raw });
        }
        Ok(Some(Self { header, sections, symbols }))
    }

    /// Tables that overlap could take quadratic time, so together they must fit in the file.
    pub(super) fn check_relocations(&self, mut unclaimed: usize) -> Result<()> {
        for table in &self.sections {
            let Some(size) = table.relocation_size() else { continue };
            let target = self.sections.get(table.header.sh_info(Le) as usize);
            let fits = |&(offset, _): &(u64, _)| {
                target.is_some_and(|Section { header, data, .. }| {
                    header.sh_type(Le) != elf::SHT_PROGBITS || offset <= data.len() as u64
                })
            };
            if table.header.sh_entsize(Le) != size as u64
                || table.data.len() > unclaimed
                || self.relocations(table).filter(fits).count() * size != table.data.len()
            {
                let name = String::from_utf8_lossy(table.name);
                return Err(fault(format!("the relocations in {name:?} are out of bounds")));
            }
            unclaimed -= table.data.len();
        }
        Ok(())
    }

    /// Each offset that `table` relocates, with its symbol. Any other section gives nothing.
    pub(super) fn relocations(
        &self,
        table: &Section<'a>,
    ) -> impl Iterator<Item = (u64, &ElfSymbol<'a>)> {
        let records = table.relocation_size().map(|size| table.data.chunks_exact(size));
        records.into_iter().flatten().filter_map(|record| {
            Some((number::<8>(record, 0)?, self.symbols.get(number::<4>(record, 12)? as usize)?))
        })
    }

    pub(super) fn is_linked(&self) -> bool {
        self.header.e_type(Le) == elf::ET_EXEC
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
    pub(super) fn release(&self) -> Option<Version> {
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

    pub(super) fn section(&self, name: &[u8]) -> Option<&Section<'a>> {
        self.sections.iter().find(|section| section.name == name)
    }

    /// The content of the named section, which is empty if there is none.
    pub(super) fn data(&self, name: &[u8]) -> &'a [u8] {
        self.section(name).map_or(&[], |section| section.data)
    }
}

fn section_data<'a>(
    header: &SectionHeader64<Le>,
    sections: usize,
    bytes: &'a [u8],
) -> Option<&'a [u8]> {
    if header.sh_link(Le) as usize >= sections || header.sh_addralign(Le).count_ones() > 1 {
        return None;
    }
    // Global, local and shared memory have types of their own, and a size but no content.
    let (kind, is_writable) = (header.sh_type(Le), header.sh_flags(Le).0 & elf::SHF_WRITE.0 != 0);
    let is_memory = kind.0 >= FIRST_CUDA_TYPE && kind.0 != INITIALISED_GLOBALS && is_writable;
    if matches!(kind, elf::SHT_NULL | elf::SHT_NOBITS) || is_memory {
        return Some(&[]);
    }
    slice(bytes, header.sh_offset(Le), header.sh_size(Le))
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
