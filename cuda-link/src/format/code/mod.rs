//! The device code that a link takes and gives, and the containers that hold it.

mod container;
mod cubin;
mod demangle;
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

use std::collections::HashMap;
use std::sync::Arc;

pub(crate) use self::container::{Parsed, TranslationUnit, parse};
pub use self::cubin::Kernel;
pub(crate) use self::cubin::{constants, forget_thread_count, is_extensible, kernels, references};
pub(crate) use self::demangle::demangle;
pub(crate) use self::image::{Image, LazyOutline};
pub use self::inspect::{ImageInfo, Inspection};
pub(crate) use self::ptx::PtxFacts;
pub(crate) use self::ptx::excerpt::{Excerpt, join};
pub(crate) use self::ptx::outline::{Item, ItemKind, Outline};
pub use self::symbol::{Linkage, Symbol, SymbolKind};
use super::binary::{NameBudget, damaged, number, slice};
use super::{InputKind, Signature, Type, clean_text, float_note, sniff};
use crate::{Arch, FloatOptions, Result, Version};

/// The version that an image declares, which decides who can read it.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Stamp {
    /// The `.version` directive.
    Ptx(Version),
    /// Bytes 4 to 7. A fatbin reveals only the first two; the others are then zero.
    LtoIr([u8; 4]),
    /// The CUDA release that wrote it.
    Cubin(Version),
    /// The version of the bytecode, which is that of the CUDA release that brought it.
    TileIr(Version),
}

/// What reading an image tells. `None` is "not known".
#[derive(Clone, Debug, Default)]
pub(crate) struct Code {
    pub(crate) arch: Option<Arch>,
    pub(crate) stamp: Option<Stamp>,
    /// A finished cubin, which a linker silently ignores.
    pub(crate) is_linked: bool,
    /// LTO-IR that only the newest NVVM reads.
    pub(crate) is_newest_nvvm: bool,
    /// The float options that it was compiled with, and that its next compiler must be told.
    pub(crate) float: FloatOptions,
    pub(crate) symbols: Option<Arc<[Symbol]>>,
    /// The signatures of the functions that it exports or needs, where its form tells them.
    pub(crate) signatures: Arc<HashMap<String, Signature>>,
    /// Whether it surely takes no function's address, and calls through none.
    pub(crate) lacks_pointers: bool,
    pub(crate) ptx: Option<Arc<PtxFacts>>,
}

impl Code {
    /// The symbols that are known. Opaque code has none.
    pub(crate) fn symbols(&self) -> &[Symbol] {
        self.symbols.as_deref().unwrap_or_default()
    }
}

/// Checks one image, and reads what it declares. Nothing is known of a kind that has no reader.
pub(crate) fn read(kind: InputKind, bytes: &[u8]) -> Result<Code> {
    match kind {
        InputKind::Ptx => ptx::read(bytes),
        InputKind::Cubin => cubin::read(bytes),
        InputKind::LtoIr => lto_ir::read(bytes),
        InputKind::TileIr => {
            Ok(Code { stamp: Some(Stamp::TileIr(tile_ir::version(bytes)?)), ..Code::default() })
        }
        _ => Ok(Code::default()),
    }
}
