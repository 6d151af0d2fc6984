//! Cubins: ELF files, in NVIDIA's ABI 7 (CUDA 12) or 8 (CUDA 13, and `sm_100` on).

mod callers;
mod frames;
mod kernel;
mod prototypes;
mod tables;

use std::collections::{HashMap, HashSet};

use object::LittleEndian as Le;
use object::read::elf::{SectionHeader, Sym};

pub use self::kernel::Kernel;
pub(crate) use self::kernel::kernels;
use self::tables::{Cubin, ElfSymbol, attributes};
use super::{Code, InputKind, Linkage, Stamp, Symbol, SymbolKind, number, slice};
use crate::Result;

/// NVIDIA's own type of file for whole-program code that can still be linked.
const EXTENSIBLE: u64 = 0xff00;

pub(super) fn read(bytes: &[u8]) -> Result<Code> {
    let Some(cubin) = Cubin::parse(bytes)? else { return Ok(Code::default()) };
    cubin.check_relocations(bytes.len())?;
    Ok(Code {
        arch: cubin.arch(),
        stamp: cubin.release().map(Stamp::Cubin),
        is_linked: cubin.is_linked(),
        symbols: Some(cubin.symbols.iter().filter_map(ElfSymbol::for_link).collect()),
        signatures: prototypes::signatures(&cubin).into(),
        lacks_pointers: callers::lacks_pointers(&cubin),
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
    let in_bank = cubin.symbols.iter().filter(|symbol| Some(symbol.section.into()) == bank);
    let variables = in_bank.filter(|symbol| symbol.for_link().is_some());
    Ok(variables.map(|symbol| (symbol.name, symbol.raw.st_value(Le))).collect())
}

/// Each function that the cubin defines, with the names that its code refers to.
pub(crate) fn references(bytes: &[u8]) -> Option<Vec<(Symbol, Vec<String>)>> {
    let cubin = Cubin::parse(bytes).ok()??;
    let mut names: HashMap<u32, Vec<String>> = HashMap::new();
    for table in &cubin.sections {
        let used = cubin.relocations(table).map(|(_, symbol)| symbol.text());
        names.entry(table.header.sh_info(Le)).or_default().extend(used);
    }
    let is_function = |symbol: &Symbol| {
        symbol.kind != SymbolKind::Variable && symbol.linkage != Linkage::Undefined
    };
    let functions = cubin.symbols.iter().filter_map(|symbol| {
        Some((symbol.for_link().filter(is_function)?, names.remove(&symbol.section.into())?))
    });
    Some(functions.collect())
}

/// Whether code calls one of the functions that `ptxas -ewp` has for a warp that may have diverged.
/// Before `sm_90` it adds such calls to kernels for which plain `ptxas` needs none.
pub(crate) fn calls_warp_helpers(bytes: &[u8]) -> bool {
    let is_helper = |name: &String| name.starts_with("__cuda_sm70_");
    references(bytes).is_some_and(|all| all.iter().any(|(_, used)| used.iter().any(is_helper)))
}
