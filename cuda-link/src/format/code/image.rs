//! One module in one form: PTX, a cubin or LTO-IR.

use std::collections::HashSet;
use std::sync::Arc;

use once_cell::race::OnceBox;

use super::fatbin::Entry;
use super::{Code, InputKind, Linkage, Outline, Stamp, Symbol, cubin, lto_ir, ptx, tile_ir};
use crate::{Arch, Result};

/// A bare file, or an entry of a fatbin. An entry is unpacked only when asked for, since a link
/// uses one architecture of many.
#[derive(Clone, Debug)]
pub(crate) struct Image {
    pub(crate) kind: InputKind,
    pub(crate) arch: Option<Arch>,
    entry: Option<Entry>,
    /// The bytes of an image that no linker could take out of its object.
    pub(crate) extracted: Option<Arc<[u8]>>,
    code: OnceBox<Result<Code>>,
    /// The outline of PTX is read when a link first needs it. Clones share it.
    pub(crate) outline: LazyOutline,
}

pub(crate) type LazyOutline = Arc<OnceBox<Option<Arc<Outline>>>>;

impl Image {
    fn new(kind: InputKind, arch: Option<Arch>) -> Self {
        let (code, outline) = Default::default();
        Self { kind, arch, entry: None, extracted: None, code, outline }
    }

    pub(super) fn bare(kind: InputKind, code: Code) -> Self {
        let unread = Self::new(kind, code.arch);
        Self { code: OnceBox::with_value(Box::new(Ok(code))), ..unread }
    }

    pub(super) fn loose(kind: InputKind, bytes: &[u8]) -> Result<Self> {
        Ok(Self { extracted: Some(bytes.into()), ..Self::bare(kind, read(kind, bytes)?) })
    }

    pub(super) fn packed(entry: Entry) -> Self {
        let unread = Self::new(entry.kind, entry.arch);
        Self { entry: Some(entry), ..unread }
    }

    pub(crate) fn code(&self) -> Result<&Code> {
        let unpack_and_read = || {
            let Some(entry) = &self.entry else { return Ok(Code::default()) };
            let code =
                entry.unpack()?.map_or(Ok(Code::default()), |bytes| read(self.kind, &bytes))?;
            Ok(Code { stamp: code.stamp.or(entry.stamp), float: entry.float, ..code })
        };
        self.code.get_or_init(|| Box::new(unpack_and_read())).as_ref().map_err(Clone::clone)
    }

    /// The content of a fatbin's entry, where it can be read.
    pub(crate) fn unpack(&self) -> Result<Option<Vec<u8>>> {
        self.entry.as_ref().map_or(Ok(None), Entry::unpack)
    }

    /// Whether both come from one source. Two sources can't share a strong symbol, and where there
    /// is none, the kernels have to tell.
    pub(super) fn has_source_of(&self, other: &Self) -> bool {
        let is_strong = |symbol: &Symbol| symbol.linkage == Linkage::Strong;
        let [ours, theirs] = [self, other].map(|image| image.names(is_strong));
        let kernels = |image| Self::names(image, Symbol::is_defined_kernel);
        !ours.is_disjoint(&theirs) || ours == theirs && kernels(self) == kernels(other)
    }

    fn names(&self, is_wanted: fn(&Symbol) -> bool) -> HashSet<&str> {
        let symbols = self.code().map(Code::symbols).unwrap_or_default();
        symbols.iter().filter(|symbol| is_wanted(symbol)).map(Symbol::name).collect()
    }

    pub(crate) fn is_zstd(&self) -> bool {
        self.entry.as_ref().is_some_and(Entry::is_zstd)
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
