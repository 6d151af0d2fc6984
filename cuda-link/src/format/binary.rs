//! What the readers of binary files share.

use std::fmt::Display;

use crate::{Error, InputKind, Result};

/// The error for a binary file whose parts contradict each other.
pub(super) fn damaged(kind: InputKind, why: impl Display) -> Error {
    Error::bad_input(format!("cut or damaged {kind}: {why}"))
        .with_fix("build or copy the file again, in binary mode")
}

/// Bounds the bytes of names that a file may list. Names can share bytes, so a bad file could take
/// quadratic time or memory. Real ones come nowhere near.
pub(super) struct NameBudget(InputKind, usize);

impl NameBudget {
    pub(super) fn of(kind: InputKind, file: &[u8]) -> Self {
        Self(kind, file.len().saturating_mul(8))
    }

    pub(super) fn spend<'a>(&mut self, name: &'a [u8]) -> Result<&'a [u8]> {
        let Self(kind, left) = self;
        *left = left.checked_sub(name.len()).ok_or_else(|| damaged(*kind, "its names overlap"))?;
        Ok(name)
    }
}

/// The little-endian number of `N` bytes at `offset`.
pub(super) fn number<const N: usize>(bytes: &[u8], offset: usize) -> Option<u64> {
    let field = bytes.get(offset..)?.first_chunk::<N>()?;
    Some(field.iter().rev().fold(0, |value, &byte| value << 8 | u64::from(byte)))
}

/// The `size` bytes at `offset`.
pub(super) fn slice(bytes: &[u8], offset: u64, size: u64) -> Option<&[u8]> {
    bytes.get(usize::try_from(offset).ok()?..)?.get(..usize::try_from(size).ok()?)
}
