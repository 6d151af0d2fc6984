//! Putting other bytes into one section of the host's object file.

use object::LittleEndian as Le;
use object::elf::FileHeader64;
use object::read::elf::{FileHeader, SectionHeader};

/// Where a section's header has its offset, and then its size.
const OFFSET_FIELD: usize = 24;

/// The object with `new` in the one section that holds exactly `old`. The new bytes go at the end
/// of the file, so nothing else moves.
pub(crate) fn replace(object: &[u8], old: &[u8], new: &[u8]) -> Option<Vec<u8>> {
    let file = FileHeader64::<Le>::parse(object).ok()?;
    let sections = file.section_headers(Le, object).ok()?;
    let mut found =
        sections.iter().enumerate().filter(|(_, found)| found.data(Le, object) == Ok(old));
    let ((index, _), None) = (found.next()?, found.next()) else { return None };
    let field = usize::try_from(file.e_shoff(Le)).ok()? + index * size_of_val(&sections[0]);
    let start = object.len().next_multiple_of(16);
    let mut patched = object.to_vec();
    patched.resize(start, 0);
    patched.extend_from_slice(new);
    let place = [start, new.len()].map(|number| (number as u64).to_le_bytes());
    patched.get_mut(field + OFFSET_FIELD..)?.get_mut(..16)?.copy_from_slice(place.as_flattened());
    Some(patched)
}
