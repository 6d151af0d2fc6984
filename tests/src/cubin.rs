//! Reading cubins to the last byte, without the code under test.

use std::collections::BTreeMap;

use object::{Object, ObjectSection, ObjectSymbol, SymbolFlags, SymbolKind};

/// Attributes whose value starts with, or is a list of, numbers of symbols.
const PARAMETER_BANK: u8 = 0x0a;
const CALLS: u8 = 0x0f;
const FRAME_SIZE: u8 = 0x11;
const STACK_SIZE: u8 = 0x12;
const REGISTERS: u8 = 0x2f;

/// All that a cubin holds of one kernel, less what depends on its place in the file.
#[derive(Debug, PartialEq, Eq)]
pub struct KernelImage {
    /// Its instructions.
    pub code: Vec<u8>,
    /// Its own constant banks: that of its parameters, and that of the compiler.
    pub banks: [Vec<u8>; 2],
    /// The size of its shared memory.
    pub shared_bytes: u64,
    /// Each attribute and its value, sorted.
    pub attributes: Vec<(u8, Vec<u8>)>,
}

impl KernelImage {
    /// Its attributes for registers and for the stack.
    pub fn resources(&self) -> Vec<(u8, Vec<u8>)> {
        let is_wanted =
            |(key, _): &&(u8, Vec<u8>)| [FRAME_SIZE, STACK_SIZE, REGISTERS].contains(key);
        self.attributes.iter().filter(is_wanted).cloned().collect()
    }
}

fn attributes(mut bytes: &[u8]) -> impl Iterator<Item = (u8, &[u8])> {
    std::iter::from_fn(move || {
        let (&[format, attribute, low, high], rest) = bytes.split_first_chunk()?;
        let length = usize::from(u16::from_le_bytes([low, high]));
        let value;
        (value, bytes) = if format == 4 { rest.split_at(length) } else { (&bytes[2..4], rest) };
        Some((attribute, value))
    })
}

/// Each kernel by its name.
pub fn kernel_images(cubin: &[u8]) -> BTreeMap<String, KernelImage> {
    let file = object::File::parse(cubin).expect("an ELF file");
    let data = |name: &str| {
        file.section_by_name(name).and_then(|section| section.data().ok()).unwrap_or_default()
    };
    let is_kernel = |symbol: &object::Symbol| matches!(symbol.flags(), SymbolFlags::Elf { st_other, .. } if st_other.0 & 0x10 != 0);
    let image = |symbol: object::Symbol| {
        let name = symbol.name().expect("a name");
        let number = u32::try_from(symbol.index().0).expect("a number").to_le_bytes();
        let listed = attributes(data(".nv.info")).filter(|(attribute, value)| {
            [FRAME_SIZE, STACK_SIZE, REGISTERS].contains(attribute) && value.starts_with(&number)
        });
        let own =
            attributes(data(&format!(".nv.info.{name}"))).filter(|attribute| attribute.0 != CALLS);
        let own =
            own.map(|(key, value)| (key, &value[if key == PARAMETER_BANK { 4 } else { 0 }..]));
        let all = own.chain(listed.map(|(key, value)| (key, &value[4..])));
        let mut attributes = Vec::from_iter(all.map(|(key, value)| (key, value.to_vec())));
        attributes.sort();
        attributes.dedup();
        let image = KernelImage {
            code: data(&format!(".text.{name}")).to_vec(),
            banks: [0, 2].map(|bank| data(&format!(".nv.constant{bank}.{name}")).to_vec()),
            shared_bytes: file
                .section_by_name(&format!(".nv.shared.{name}"))
                .map_or(0, |section| section.size()),
            attributes,
        };
        (name.to_owned(), image)
    };
    file.symbols().filter(is_kernel).map(image).collect()
}

/// The name and first value of each variable in global or constant memory, sorted. Those that a
/// compiler named are left out.
pub fn variables(cubin: &[u8]) -> Vec<(String, Vec<u8>)> {
    let file = object::File::parse(cubin).expect("an ELF file");
    let variable = |symbol: object::Symbol| {
        let (name, section) =
            (symbol.name().ok()?, file.section_by_index(symbol.section_index()?).ok()?);
        let in_memory =
            [".nv.global", ".nv.global.init", ".nv.constant3"].contains(&section.name().ok()?);
        let is_named = symbol.kind() != SymbolKind::Section
            && !name.starts_with(['$', '.'])
            && !name.starts_with("__");
        let (start, size) = (symbol.address() as usize, symbol.size() as usize);
        let value =
            section.data().ok()?.get(start..start + size).map_or(vec![0; size], <[u8]>::to_vec);
        (in_memory && is_named).then(|| (name.to_owned(), value))
    };
    let mut variables = Vec::from_iter(file.symbols().filter_map(variable));
    variables.sort();
    variables
}
