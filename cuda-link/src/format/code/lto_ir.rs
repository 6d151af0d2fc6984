//! The header of LTO-IR. All that follows it is opaque.

use super::{Code, InputKind, Stamp, damaged, float_note, number};
use crate::{Arch, Result};

const HEADER_SIZE: u64 = 24;
/// The release of LLVM, in byte 10, that the older NVVM is built on.
const OLDER_LLVM: u64 = 7;
/// The tag of the field that holds ten times the architecture's number.
const ARCH_TAG: u64 = 1;

pub(super) fn read(bytes: &[u8]) -> Result<Code> {
    let cut = || damaged(InputKind::LtoIr, "it ends inside its header");
    let stamp = *bytes.get(4..).and_then(<[u8]>::first_chunk).ok_or_else(cut)?;
    let mut code = Code { stamp: Some(Stamp::LtoIr(stamp)), ..Code::default() };
    if stamp[0] != 1 || number::<2>(bytes, 12).ok_or_else(cut)? != HEADER_SIZE {
        return Ok(code);
    }
    code.is_newest_nvvm = number::<1>(bytes, 10) > Some(OLDER_LLVM);
    // The header gives the end of its tagged fields, then that of their data. The IR comes next.
    for end in [number::<4>(bytes, 16), number::<4>(bytes, 20)] {
        end.filter(|&end| end < bytes.len() as u64).ok_or_else(cut)?;
    }
    code.float = float_note::read(bytes);
    if number::<2>(bytes, 24) == Some(ARCH_TAG) {
        let arch = number::<2>(bytes, 26).filter(|&arch| arch >= 100 && arch % 10 == 0);
        code.arch = arch.map(|arch| Arch::sm(arch as u32 / 10).to_virtual());
    }
    Ok(code)
}
