//! The stack frames that a cubin's `.debug_frame` describes. Every cubin has one.

use std::collections::HashMap;

use object::read::Bytes;

use super::{Cubin, number, slice};

/// An entry starts with four bytes of ones and its length.
const HEAD_BYTES: usize = 12;
/// A common entry, which describes no function, has this where the others have a link to it.
const COMMON_ENTRY: u64 = u64::MAX;

/// R1 and R2, as the rules number them.
const STACK_POINTER: u64 = 0x0500_0001;
const FRAME_POINTER: u64 = 0x0500_0002;

/// What the frames in one code section tell of the stack.
#[derive(Clone, Copy, Default)]
pub(super) struct Frames {
    /// The frame size of the function that starts the section.
    own_bytes: u64,
    /// In whole-program code, a kernel's functions follow it in its section.
    largest_other_bytes: u64,
    /// Whether a function keeps a frame pointer, which only `alloca` makes it do.
    pub(super) can_grow: bool,
}

impl Frames {
    pub(super) fn least_stack(self) -> u64 {
        self.own_bytes.saturating_add(self.largest_other_bytes)
    }
}

pub(super) fn by_section(cubin: &Cubin) -> HashMap<u16, Frames> {
    let tables = [&b".rel.debug_frame"[..], b".rela.debug_frame"].map(|name| cubin.section(name));
    let relocations = tables.into_iter().flatten().flat_map(|table| cubin.relocations(table));
    let section_at: HashMap<u64, u16> =
        relocations.map(|(at, symbol)| (at, symbol.section)).collect();
    let mut sections: HashMap<u16, Frames> = HashMap::new();
    let (table, mut at, mut common) = (cubin.data(b".debug_frame"), 0, &[][..]);
    while let Some(entry) = entry_at(table, at) {
        // After the link come the function's address, its size, and the rules for its frame.
        let section = section_at.get(&((at + HEAD_BYTES + 8) as u64));
        at += HEAD_BYTES + entry.len();
        if number::<8>(entry, 0) == Some(COMMON_ENTRY) {
            common = common_rules(entry).unwrap_or_default();
            continue;
        }
        let Some(&section) = section else { continue };
        let is_first = !sections.contains_key(&section);
        let frames = sections.entry(section).or_default();
        let bytes = if is_first { &mut frames.own_bytes } else { &mut frames.largest_other_bytes };
        for rule in rules(entry.get(24..).unwrap_or_default()) {
            if let Rule::Base { register, offset } = rule {
                *bytes = offset.max(*bytes);
                frames.can_grow |= register != STACK_POINTER;
            }
        }
        // The functions inside a kernel's section may use that register for anything, and debug
        // code has a rule for every register, used or not.
        frames.can_grow |= is_first
            && rules(common).any(|rule| rule == Rule::Preserved(FRAME_POINTER))
            && rules(common).all(|rule| rule != Rule::Lost);
    }
    sections
}

fn entry_at(table: &[u8], at: usize) -> Option<&[u8]> {
    let length = number::<8>(table, at + 4).filter(|_| number::<4>(table, at) == Some(0xffff_ffff));
    slice(table, (at + HEAD_BYTES) as u64, length?)
}

/// The rules of a common entry, which follow its mark, its version, an empty name, two factors
/// and the return address's register.
fn common_rules(entry: &[u8]) -> Option<&[u8]> {
    let mut rest = Bytes(entry.get(10..)?);
    (0..3).try_for_each(|_| rest.read_uleb128().map(drop)).ok()?;
    Some(rest.0)
}

#[derive(PartialEq)]
enum Rule {
    /// The frame starts this far from a register.
    Base {
        register: u64,
        offset: u64,
    },
    /// The function's caller gets this register back as it was.
    Preserved(u64),
    /// Some register is not preserved.
    Lost,
    Other,
}

/// DWARF's rules, up to the first one that we don't know.
fn rules(bytes: &[u8]) -> impl Iterator<Item = Rule> {
    let mut bytes = Bytes(bytes);
    std::iter::from_fn(move || {
        let code = *bytes.read::<u8>().ok()?;
        let mut operand = || bytes.read_uleb128().ok();
        match code {
            // advance_loc4
            0x04 => bytes.skip(4).ok()?,
            // offset_extended, register
            0x05 | 0x09 => _ = (operand()?, operand()?),
            // restore_extended
            0x06 => _ = operand()?,
            // undefined
            0x07 => return operand().map(|_| Rule::Lost),
            // same_value
            0x08 => return Some(Rule::Preserved(operand()?)),
            // def_cfa
            0x0c => return Some(Rule::Base { register: operand()?, offset: operand()? }),
            // expression, val_expression
            0x10 | 0x16 => {
                let (_register, length) = (operand()?, operand()?);
                bytes.skip(length.try_into().ok()?).ok()?;
            }
            _ => return None,
        }
        Some(Rule::Other)
    })
}
