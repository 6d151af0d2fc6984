//! The section in which clang's newer driver puts device code, for its own linker to find.

use super::{InputKind, damaged, number, slice};
use crate::{Error, Result};

pub(super) const SECTION: &[u8] = b".llvm.offloading";

const MAGIC: &[u8] = b"\x10\xff\x10\xad";
const KNOWN_VERSION: u64 = 1;
const HEADER_SIZE: u64 = 32;
/// The number for CUDA among the languages. OpenMP and HIP have runtimes of their own.
const CUDA: u64 = 2;

/// CUDA's images, each with its offset in `section`.
pub(super) fn images(section: &[u8]) -> Result<Vec<(usize, &[u8])>> {
    let (mut found, mut end) = (Vec::new(), 0);
    // Zeros pad each record to its alignment.
    while let Some(padding) = section[end..].iter().position(|&byte| byte != 0) {
        let start = end + padding;
        let rest = &section[start..];
        if rest.starts_with(MAGIC)
            && number::<4>(rest, 4).is_some_and(|version| version != KNOWN_VERSION)
        {
            let message = "its device code is in a form of clang's that this crate can't read";
            return Err(refusal(message, "--no-offload-new-driver"));
        }
        let cut = || damaged(InputKind::Object, "its .llvm.offloading section is cut");
        let size =
            number::<8>(rest, 8).filter(|&size| size >= HEADER_SIZE && rest.starts_with(MAGIC));
        let record = size.and_then(|size| slice(rest, 0, size)).ok_or_else(cut)?;
        let (language, offset, image) = entry(record).ok_or_else(cut)?;
        found.extend((language == CUDA).then_some((start + offset, image)));
        end = start + record.len();
    }
    Ok(found)
}

/// A record's language, and its image with the offset of that.
fn entry(record: &[u8]) -> Option<(u64, usize, &[u8])> {
    let entry = slice(record, number::<8>(record, 16)?, number::<8>(record, 24)?)?;
    let offset = number::<8>(entry, 24)?;
    let image = slice(record, offset, number::<8>(entry, 32)?)?;
    Some((number::<2>(entry, 2)?, offset as usize, image))
}

/// The error for an image that is no PTX, cubin or fatbin.
pub(super) fn unlinkable(kind: InputKind) -> Error {
    match kind {
        InputKind::NvvmIr => {
            refusal("its device code is bitcode for clang's own linker", "-fno-offload-lto")
        }
        _ => damaged(InputKind::Object, "an image in its .llvm.offloading section is no GPU code"),
    }
}

fn refusal(message: &str, clang_flag: &str) -> Error {
    Error::unsupported(message).with_fix(format!("compile it with {clang_flag}"))
}
