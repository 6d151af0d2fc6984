//! The stack frames that a cubin's `.debug_frame` describes. Every cubin has one.

use std::collections::HashMap;

use object::LittleEndian as Le;
use object::read::Bytes;

use super::cubin::Cubin;
use super::number;

/// An entry starts with four bytes of ones and its length.
const HEAD_BYTES: usize = 12;
/// In place of the link to its common entry, which describes no function.
const COMMON_ENTRY: u64 = u64::MAX;

/// For each code section, the frame of its kernel and the largest of its other functions together.
///
/// In whole-program code a kernel's functions follow it in its section, so it needs at least this.
pub(super) fn least_stacks(cubin: &Cubin) -> HashMap<u16, u64> {
    let section_at: HashMap<u64, u16> = (cubin.relocations(b".debug_frame"))
        .map(|(offset, symbol)| (offset, symbol.st_shndx.get(Le).0))
        .collect();
    let mut frames: HashMap<u16, (u64, u64)> = HashMap::new();
    let (table, mut at) = (cubin.data(b".debug_frame"), 0);
    while let Some(entry) = entry_at(table, at) {
        // After the link come the function's address, its size, and the rules for its frame.
        let section = section_at.get(&((at + HEAD_BYTES + 8) as u64));
        if let Some(&section) = section.filter(|_| number::<8>(entry, 0) != Some(COMMON_ENTRY)) {
            let bytes = frame_bytes(entry.get(24..).unwrap_or_default());
            let largest = |(_, others): &mut (u64, u64)| *others = bytes.max(*others);
            frames.entry(section).and_modify(largest).or_insert((bytes, 0));
        }
        at += HEAD_BYTES + entry.len();
    }
    frames.into_iter().map(|(section, (own, other))| (section, own.saturating_add(other))).collect()
}

fn entry_at(table: &[u8], at: usize) -> Option<&[u8]> {
    let length = number::<8>(table, at + 4).filter(|_| number::<4>(table, at) == Some(0xffff_ffff));
    super::slice(table, (at + HEAD_BYTES) as u64, length?)
}

/// The furthest that DWARF's rules move the stack pointer, up to the first rule that we don't know.
fn frame_bytes(rules: &[u8]) -> u64 {
    let mut rules = Bytes(rules);
    let mut next_offset = || {
        match *rules.read::<u8>().ok()? {
            // advance_loc4
            0x04 => rules.skip(4).ok()?,
            // offset_extended, register
            0x05 | 0x09 => {
                rules.read_uleb128().and_then(|_| rules.read_uleb128()).map(drop).ok()?
            }
            // restore_extended, undefined, same_value
            0x06..=0x08 => rules.read_uleb128().map(drop).ok()?,
            // def_cfa
            0x0c => return rules.read_uleb128().and_then(|_| rules.read_uleb128()).ok(),
            _ => return None,
        }
        Some(0)
    };
    std::iter::from_fn(&mut next_offset).max().unwrap_or(0)
}
