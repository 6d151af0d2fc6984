//! The device code that a link takes and gives, and the containers that hold it.

mod container;
mod cubin;
mod demangle;
mod facts;
mod fatbin;
mod image;
mod inspect;
mod lto_ir;
mod offloading;
mod ptx;
pub(crate) mod releases;
mod symbol;
#[cfg(test)]
mod tests;
pub(crate) mod tile_ir;

pub(crate) use self::container::{Parsed, TranslationUnit, parse};
pub use self::cubin::Kernel;
pub(crate) use self::cubin::{
    calls_warp_helpers, constants, forget_thread_count, is_extensible, kernels, references,
};
pub(crate) use self::demangle::demangle;
pub(crate) use self::facts::{Code, PtxFacts, Stamp};
pub(crate) use self::image::{Image, LazyOutline, read};
pub use self::inspect::{ImageInfo, Inspection};
pub(crate) use self::ptx::details::{source_files, source_lines};
pub(crate) use self::ptx::excerpt::{Excerpt, Lines, join};
pub(crate) use self::ptx::merge::{Mergeable, Part, merge};
pub(crate) use self::ptx::outline::{Item, ItemKind, Outline};
pub use self::symbol::{Linkage, Symbol, SymbolKind};
use super::binary::{NameBudget, damaged, number, slice};
use super::{InputKind, Signature, Type, clean_text, float_note, sniff};
