//! Reading inputs, before any NVIDIA code sees them.
//!
//! Only what is surely wrong is refused. What is merely unknown is passed on.

#![forbid(unsafe_code)]

mod signature;
mod sniff;
mod text;

pub(crate) use signature::{Signature, Type, wrong_signature};
pub use sniff::InputKind;
pub(crate) use sniff::sniff;
pub(crate) use text::clean_text;

macro_rules! for_linking {
    ($($item:item)*) => { $(#[cfg(feature = "link")] $item)* };
}

#[cfg(feature = "link")]
mod container;
#[cfg(feature = "link")]
mod cubin;
#[cfg(feature = "link")]
mod demangle;
#[cfg(feature = "link")]
mod fatbin;
#[cfg(feature = "link")]
mod frames;
#[cfg(all(feature = "link", fuzzing))]
pub mod fuzz;
#[cfg(feature = "link")]
mod image;
#[cfg(feature = "link")]
mod inspect;
#[cfg(feature = "link")]
mod kernel;
#[cfg(feature = "link")]
mod lto_ir;
#[cfg(feature = "link")]
mod ptx;
#[cfg(feature = "link")]
pub(crate) mod releases;
#[cfg(feature = "link")]
mod symbol;
#[cfg(all(feature = "link", test))]
mod tests;

for_linking! {
    pub(crate) use container::{Parsed, Unit, parse};
    pub(crate) use demangle::demangle;
    pub(crate) use image::{Code, Image, Stamp};
    pub(crate) use inspect::inspect;
    pub(crate) use kernel::{Kernel, kernels};
    pub(crate) use cubin::{constants, is_extensible};
    pub(crate) use ptx::PtxFacts;
    pub(crate) use symbol::{Linkage, Symbol, SymbolKind};

    /// What `cuda_link::link` exports.
    pub(crate) mod public {
        pub use super::inspect::{ImageInfo, Inspection};
        pub use super::kernel::Kernel;
        pub use super::symbol::{Linkage, Symbol, SymbolKind};
    }

    /// The error for a binary file whose parts contradict each other.
    fn damaged(kind: InputKind, why: impl std::fmt::Display) -> crate::Error {
        crate::Error::new(crate::ErrorKind::InvalidInput, format!("cut or damaged {kind}: {why}"))
            .with_fix("build or copy the file again, in binary mode")
    }

    /// How many bytes of names a file of `size` bytes may list. Names can share bytes, so a bad
    /// file could take quadratic time or memory. Real ones come nowhere near.
    fn name_budget(size: usize) -> usize {
        size.saturating_mul(8)
    }

    /// The little-endian number of `N` bytes at `offset`.
    fn number<const N: usize>(bytes: &[u8], offset: usize) -> Option<u64> {
        let field = bytes.get(offset..)?.first_chunk::<N>()?;
        Some(field.iter().rev().fold(0, |value, &byte| value << 8 | u64::from(byte)))
    }

    /// The `size` bytes at `offset`.
    fn slice(bytes: &[u8], offset: u64, size: u64) -> Option<&[u8]> {
        bytes.get(usize::try_from(offset).ok()?..)?.get(..usize::try_from(size).ok()?)
    }
}
