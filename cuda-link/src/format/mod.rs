//! The parsers, which read inputs before any NVIDIA code sees them. They do no I/O.
//!
//! Only what is surely wrong is refused. What is merely unknown is passed on.

#![forbid(unsafe_code)]

mod binary;
mod callers;
mod code;
mod container;
mod cubin;
mod demangle;
mod fatbin;
pub(crate) mod float_note;
mod frames;
mod image;
mod inspect;
mod kernel;
pub(crate) mod listing;
mod lto_ir;
pub(crate) mod nvvm_ir;
mod offloading;
mod payload;
pub(crate) mod preprocessor;
mod prototypes;
mod ptx;
pub(crate) mod releases;
mod signature;
mod symbol;
#[cfg(test)]
mod tests;
pub(crate) mod tile_ir;

use self::binary::{damaged, name_budget, number, slice};
pub(crate) use self::code::{Code, PtxFacts, Stamp};
pub(crate) use self::container::{Bundle, Parsed, parse};
pub(crate) use self::cubin::{constants, forget_thread_count, is_extensible, references};
pub(crate) use self::demangle::demangle;
pub(crate) use self::image::{Image, LazyOutline, read};
pub use self::inspect::{ImageInfo, Inspection};
pub use self::kernel::Kernel;
pub(crate) use self::kernel::kernels;
pub(crate) use self::ptx::excerpt::{Excerpt, join};
pub(crate) use self::ptx::outline::{Item, ItemKind, Outline};
pub(crate) use self::signature::{Signature, Type, wrong_signature};
pub use self::symbol::{Linkage, Symbol, SymbolKind};
pub(crate) use crate::input::{InputKind, clean_text, sniff};
