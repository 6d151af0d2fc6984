//! The float options of LTO-IR, as a note in its header.
//!
//! NVRTC and libNVVM leave most of those options to the link, and record none of them. So we add a
//! note after the data of the header's fields. No field points to it, and NVIDIA's tools skip it.

use super::binary::number;
use crate::{Error, FloatOptions, Result};

/// Where the header holds its own size, the end of its fields, and the end of their data.
const SIZE_AT: usize = 12;
const FIELDS_END_AT: usize = 16;
const DATA_END_AT: usize = 20;
/// Bytes 4 and 12 of the only layout that we know.
const KNOWN_LAYOUT: [u8; 2] = [1, 24];
const MARK: &str = "cuda-link:";
/// The IR after the note keeps its alignment.
const ALIGNMENT: usize = 16;

/// The data of the header's fields, and the offset at which the IR starts.
fn field_data(lto_ir: &[u8]) -> Option<(&[u8], usize)> {
    let start = number::<4>(lto_ir, FIELDS_END_AT)? as usize;
    let end = number::<4>(lto_ir, DATA_END_AT)? as usize;
    let is_known = [lto_ir[4], lto_ir[SIZE_AT]] == KNOWN_LAYOUT && start >= DATA_END_AT + 4;
    Some((lto_ir.get(start..end).filter(|_| is_known)?, end))
}

/// The options that differ from CUDA's defaults. LTO-IR without a note has none.
pub(crate) fn read(lto_ir: &[u8]) -> FloatOptions {
    let data = field_data(lto_ir).map_or(&[][..], |(data, _)| data);
    let note = memchr::memmem::rfind(data, MARK.as_bytes()).map(|at| &data[at + MARK.len()..]);
    FloatOptions::of_line(note.unwrap_or_default())
}

/// Leaves `lto_ir` as it is if `float` has only defaults.
pub(crate) fn write(lto_ir: &mut Vec<u8>, float: FloatOptions) -> Result<()> {
    if read(lto_ir) == float.without_defaults() {
        return Ok(());
    }
    let mut note = format!("{MARK} {}", float.line()).into_bytes();
    note.resize(note.len().next_multiple_of(ALIGNMENT), 0);
    let end = field_data(lto_ir).map(|(_, end)| end);
    let new_end = end.and_then(|end| u32::try_from(end + note.len()).ok());
    let Some((end, new_end)) = end.zip(new_end) else {
        let message = "the LTO-IR of this release can't carry float options to the link";
        return Err(Error::unsupported(message).with_fix("compile to PTX, or turn lto off"));
    };
    lto_ir.splice(end..end, note);
    lto_ir[DATA_END_AT..][..4].copy_from_slice(&new_end.to_le_bytes());
    Ok(())
}
